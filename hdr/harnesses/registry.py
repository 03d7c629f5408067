"""The list of harnesses, and access to their code. Only the code that is asked for is imported."""

from __future__ import annotations

import sys

from hdr.events import Event, Reply
from hdr.harnesses import HarnessFacts
from hdr.util.hints import TYPE_CHECKING, Mapping
from hdr.util.paths import is_under

if TYPE_CHECKING:
    from types import ModuleType

    from hdr.harnesses.adapter import Adapter
    from hdr.harnesses.profile import Profile
    from hdr.util.jsontext import JsonObject


# Each is a folder beside this file. `hdr init` assumes the first if it finds none on the machine.
NAMES = ("claude", "codex", "opencode", "pi", "gemini", "cursor", "copilot")
_facts: dict[str, HarnessFacts] = {}


def all_facts() -> dict[str, HarnessFacts]:
    if not _facts:
        _facts.update({name: HarnessFacts(name) for name in NAMES})
    return _facts


def adapter_of(harness: str) -> Adapter:
    adapter: Adapter = _import(harness).ADAPTER
    return adapter


def profile_of(harness: str) -> Profile:
    profile: Profile = _import(harness, ".profile").PROFILE
    return profile


def all_profiles() -> list[Profile]:
    return [profile_of(name) for name in NAMES]


def _import(harness: str, submodule: str = "") -> ModuleType:
    if harness not in NAMES:
        raise ValueError(f"{harness!r} is none of {', '.join(NAMES)}")
    name = f"hdr.harnesses.{harness}{submodule}"
    __import__(name)  # `importlib` would import `warnings` too
    return sys.modules[name]


def decode(harness: str, payload: object, environ: Mapping[str, str]) -> Event:
    """The event for a payload, or `ValueError`. `Event.harness` is the harness that really sent it."""
    if not isinstance(payload, dict):
        raise ValueError("the payload is not a JSON object")
    return adapter_of(adapter_of(harness).sender(payload)).decode(payload, environ)


def encode(event: Event, reply: Reply) -> JsonObject | None:
    """The JSON to print for a reply, or None to print nothing."""
    return adapter_of(event.harness).encode(event, reply)


def encode_failure(harness: str, reason: str) -> JsonObject | None:
    """The JSON to print for a payload that cannot be read. It may be a call, which must not just run."""
    reply = Reply("ask" if adapter_of(harness).can_ask else "deny", reason)
    return encode(Event("before", harness, "", ""), reply)


def project_settings() -> dict[str, str]:
    """Maps each file of a project that can register hdr or turn it off, from the root, to its harness."""
    return {
        path: facts.name
        for facts in all_facts().values()
        for path in (*facts.project_files, *facts.project_switch_files)
    }


def user_settings(environ: Mapping[str, str]) -> dict[str, str]:
    """Maps each of the user's files that can register hdr or turn it off, absolute, to its harness."""
    return {path: facts.name for facts in all_facts().values() for path in facts.user_paths(environ)}


def is_harness_scratch(path: str, home: str) -> bool:
    """Whether the path is in one of a harness's `scratch_folders`."""
    for facts in all_facts().values():
        for pattern in facts.scratch_folders:
            folder, _, inner = pattern.partition("/**")
            if is_under(path, f"{home}/{folder}") and f"{inner}/" in path:
                return True
    return False


def harness_collecting_in(path: str, environ: Mapping[str, str]) -> str | None:
    """The harness that collects the running command's output in this file, if any does."""
    for facts in all_facts().values():
        if facts.output_file and facts.agent_variable in environ:
            folder, _, suffix = facts.output_file.partition("/*")
            if path.endswith(suffix) and path.rpartition("/")[0].endswith(f"/{folder}"):
                return facts.name
    return None
