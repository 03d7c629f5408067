"""Everything that hdr knows about harnesses. Each one has a folder here and its name in `NAMES`.

A harness's folder holds:

    harness.toml   its data. The keys are described in the class that gets them as attributes:
                   `HarnessFacts` gets [facts], `Adapter` gets [events], [tools] and [adapter], and
                   `Profile` gets [profile]. [docs] has its cells of the table in docs/harnesses.md.
    __init__.py    its adapter: payloads to events, and replies back (`adapter.Adapter`)
    profile.py     how hdr is registered in it, and what turns hooks off (`profile.Profile`)
    transcript.py  optional: reads its own record of past sessions (`transcript.TranscriptReader`)

`cursor/` is the smallest example. A new harness also needs payloads in tests/harnesses/payloads, and a row in
the first table of docs/harnesses.md. `python -m tests.harnesses.test_docs` writes the other tables.
tests/harnesses/test_registry.py fails if a step is missing.
"""

from __future__ import annotations

import os

from hdr.events import Event, Reply
from hdr.harnesses.adapter import Adapter
from hdr.path_kinds import is_editor_state
from hdr.util.hints import Any, Mapping, Sequence
from hdr.util.jsontext import JsonObject
from hdr.util.paths import home_of, is_under, xdg_folder

# `hdr init` assumes the first if it finds none on the machine.
NAMES = ("claude", "codex", "opencode", "pi", "gemini", "cursor", "copilot", "qwen")
MCP_PROXY = "mcp"  # `hdr mcp` calls the hook under this name. It has an adapter, and no folder or profile
# A harness that is started with one of these changed runs hdr without the user's policy or hdr's state.
HDR_VARIABLES = ("XDG_STATE_HOME", "XDG_CONFIG_HOME")

_toml_texts: dict[str, str] = {}
_facts: dict[str, HarnessFacts] = {}
_adapters: dict[str, Adapter] = {}


def toml_text(harness: str) -> str:
    if harness not in _toml_texts:
        # `open` would make twice as many system calls, and a hook reads the file of every harness.
        descriptor = os.open(f"{__path__[0]}/{harness}/harness.toml", os.O_RDONLY)
        _toml_texts[harness] = os.read(descriptor, 1 << 16).decode()
        os.close(descriptor)
    return _toml_texts[harness]


def read_table(harness: str, table: str) -> JsonObject:
    """A table of `harness.toml` that holds only booleans, strings without escapes, and lists of strings.

    `tomllib` is too slow to import in a hook. A test checks that both give the same result.
    """
    body = toml_text(harness).partition(f"\n[{table}]")[2].partition("\n[")[0]
    values: JsonObject = {}
    for line in body.replace("\n  ", " ").split("\n"):  # an indented line continues a list
        key, _, value = line.partition(" = ")
        if value and not key.startswith("#"):
            strings = value.split('"')[1::2]
            if value[0] == "[":
                values[key] = strings
            else:
                values[key] = strings[0] if strings else value.startswith("true")
    return values


class HarnessFacts:
    """The names of a harness's programs, files and variables. A hook needs them for every harness."""

    title: str
    programs: Sequence[str]  # the commands and npm packages that start it
    agent_variable: str  # set for the commands that its agent runs
    # Settings files, from the project's root and from the user folder. `hdr install` writes the first.
    project_files: Sequence[str]
    user_files: Sequence[str]
    project_switch_files: Sequence[str] = ()  # these cannot register hdr, but can turn it off
    default_user_folder: str  # from the home directory
    moved_user_folder = ""  # `$VARIABLE` or `$VARIABLE/FOLDER`
    # Folders in the home directory that hold only caches and the agent's notes; `A/**/B` is any B in A.
    scratch_folders: Sequence[str] = ()
    output_file = ""  # `FOLDER/*SUFFIX`, if it collects a command's output in a file and not through a pipe

    def __init__(self, name: str) -> None:
        self.name = name
        vars(self).update(read_table(name, "facts"))

    def user_folder(self, environ: Mapping[str, str]) -> str:
        variable, slash, below = self.moved_user_folder.removeprefix("$").partition("/")
        if variable.startswith("XDG_"):
            return xdg_folder(environ, variable, os.path.dirname(self.default_user_folder)) + slash + below
        if moved := environ.get(variable):
            return os.path.abspath(moved + slash + below)
        return f"{home_of(environ)}/{self.default_user_folder}"

    def user_paths(self, environ: Mapping[str, str]) -> list[str]:
        folder = self.user_folder(environ)
        return [f"{folder}/{name}" for name in self.user_files]


def all_facts() -> dict[str, HarnessFacts]:
    if not _facts:
        _facts.update({name: HarnessFacts(name) for name in NAMES})
    return _facts


def load_from(harness: str, submodule: str, name: str) -> Any:
    """A name from a harness's code, which is imported only now. `submodule` is empty or starts with a dot."""
    if harness not in NAMES:
        raise ValueError(f"{harness!r} is none of {', '.join(NAMES)}")
    # `importlib` would import `warnings` too.
    return getattr(__import__(f"{__name__}.{harness}{submodule}", fromlist=[name]), name)


def adapter_of(harness: str) -> Adapter:
    if harness == MCP_PROXY:
        from hdr.harnesses.mcp_proxy import McpProxyAdapter

        return McpProxyAdapter(harness)
    if harness not in _adapters:
        adapter_class = load_from(harness, "", "ADAPTER_CLASS")  # such as `ClaudeAdapter`
        tables = [read_table(harness, table) for table in ("events", "tools", "adapter")]
        _adapters[harness] = adapter_class(harness, *tables)
    return _adapters[harness]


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


def is_editor_or_harness_state(path: str) -> bool:
    """Whether a path in a project lies in a folder whose files an editor or a harness keeps rewriting."""
    return is_editor_state(path, [f".{name}" for name in NAMES])
