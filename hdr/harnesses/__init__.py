"""Everything that hdr knows about harnesses. Each one has a folder here and its name in `registry.py`.

A harness's folder holds:

    harness.toml   its data. The keys are described in the class that gets them as attributes:
                   `HarnessFacts` gets [facts], `Adapter` gets [events], [tools] and [adapter], and
                   `Profile` gets [profile]. [docs] has its cells of the table in docs/harnesses.md.
    __init__.py    its adapter: payloads to events, and replies back (`adapter.Adapter`)
    profile.py     how hdr is registered in it, and what turns hooks off (`profile.Profile`)
    transcript.py  optional: reads its own record of past sessions (`transcript.TranscriptReader`)
"""

from __future__ import annotations

import os

from hdr.util.hints import Mapping, Sequence
from hdr.util.jsontext import JsonObject
from hdr.util.paths import home_of, xdg_folder

# A harness that is started with one of these changed runs hdr without the user's policy or hdr's state.
HDR_VARIABLES = ("XDG_STATE_HOME", "XDG_CONFIG_HOME")

_toml_texts: dict[str, str] = {}


def toml_text(harness: str) -> str:
    if harness not in _toml_texts:
        with open(f"{__path__[0]}/{harness}/harness.toml", "rb", buffering=0) as file:
            _toml_texts[harness] = file.read().decode()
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
