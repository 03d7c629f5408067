"""Qwen Code's profile."""

from collections.abc import Iterator, Mapping

from hdr.harnesses.profile import Profile
from hdr.util.jsontext import JsonObject, object_at


class QwenProfile(Profile):
    def bypasses_in(self, settings: JsonObject, environ: Mapping[str, str]) -> Iterator[str]:
        variables = object_at(settings, "env")
        return (f"env.{name}={variables[name]}" for name in self.env_variables if variables.get(name))


PROFILE = QwenProfile("qwen")
