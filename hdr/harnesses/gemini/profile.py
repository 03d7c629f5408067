"""Gemini CLI's profile."""

import os
from collections.abc import Iterator, Mapping

from hdr.harnesses.gemini import transcript
from hdr.harnesses.profile import Profile
from hdr.util.jsontext import JsonObject, strings_in, value_at


class GeminiProfile(Profile):
    def switches_in(self, settings: JsonObject) -> Iterator[str]:
        yield from super().switches_in(settings)
        for key in ("hooksConfig", "hooks"):
            if any("hdr" in name for name in strings_in(value_at(settings, key, "disabled"))):
                yield f"{key}.disabled"

    def trusted_folders(self, environ: Mapping[str, str]) -> list[str]:
        levels = self.read_user_file("trustedFolders.json", environ)
        parents = [os.path.dirname(path.rstrip("/")) for path in levels if levels[path] == "TRUST_PARENT"]
        return parents + [path for path in levels if levels[path] == "TRUST_FOLDER"]


PROFILE = GeminiProfile("gemini", transcript)
