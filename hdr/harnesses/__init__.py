"""Everything that hdr knows about harnesses. Each one has a folder here and a line in `registry.py`.

A harness's folder holds:

    facts.ini      the names of its programs, files and variables (`HarnessFacts`, below)
    __init__.py    its adapter: payloads to events, and replies back (`adapter.Adapter`)
    profile.py     how hdr is registered in it, and what turns hooks off (`profile.Profile`)
    transcript.py  optional: reads its own record of past sessions (`transcript.TranscriptReader`)
"""

from __future__ import annotations

import os

from hdr.util.hints import Mapping
from hdr.util.paths import home_of, xdg_folder

# A harness that is started with one of these changed runs hdr without the user's policy or hdr's state.
HDR_VARIABLES = ("XDG_STATE_HOME", "XDG_CONFIG_HOME")


class HarnessFacts:
    """A harness's `facts.ini`, whose lines are `key = value`.

    An ordinary hook needs these facts about every harness. They are not in Python, because reading
    all these files takes less time than importing one module.
    """

    def __init__(self, name: str) -> None:
        with open(f"{__path__[0]}/{name}/facts.ini", "rb", buffering=0) as file:
            lines = file.read().decode().splitlines()
        values = dict([line.split(" = ") for line in lines if " = " in line])
        self.name = name
        self.title = values["title"]
        self.programs = values["programs"].split()  # the commands and npm packages that start it
        self.agent_variable = values["agent_variable"]  # set for the commands that its agent runs
        # Settings files, from the project's root and from `user_folder`. `hdr install` writes the first.
        self.project_files = values["project_files"].split()
        self.user_files = values["user_files"].split()
        # A project's files that cannot register hdr, but can turn it off.
        self.project_switch_files = values.get("project_switch_files", "").split()
        # Folders in the home directory that hold only caches and the agent's notes; `A/**/B` is any B in A.
        self.scratch_folders = values.get("scratch_folders", "").split()
        # `FOLDER/*SUFFIX`, if it collects a command's output in a file and not through a pipe.
        self.output_file = values.get("output_file", "")
        self._user_folder = values["user_folder"]  # from the home directory
        self._moved_user_folder = values.get("moved_user_folder", "")  # `$VARIABLE` or `$VARIABLE/FOLDER`

    def user_folder(self, environ: Mapping[str, str]) -> str:
        variable, slash, below = self._moved_user_folder.removeprefix("$").partition("/")
        if variable.startswith("XDG_"):
            return xdg_folder(environ, variable, os.path.dirname(self._user_folder)) + slash + below
        if moved := environ.get(variable):
            return os.path.abspath(moved + slash + below)
        return f"{home_of(environ)}/{self._user_folder}"
