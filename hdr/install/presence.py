"""Which harnesses a machine or a project uses."""

import os
import shutil

from hdr.harnesses.adapters import NAMES
from hdr.harnesses.registration import project_files, user_folder
from hdr.workspace import Workspace

_OTHER_PROGRAMS = {"cursor": ("cursor-agent",)}
# `.github` says nothing about Copilot.
_PROJECT_MARKS = {"copilot": (".github/hooks", ".github/copilot"), "opencode": (".opencode", "opencode.json")}


def is_present(workspace: Workspace, harness: str) -> bool:
    """Whether its program is on PATH, or it has a folder in the home directory or the project."""
    programs = (harness, *_OTHER_PROGRAMS.get(harness, ()))
    marks = _PROJECT_MARKS.get(harness) or [project_files(harness)[0].partition("/")[0]]
    return (
        any(shutil.which(program, path=workspace.environ.get("PATH", "")) for program in programs)
        or os.path.isdir(user_folder(harness, workspace.environ))
        or any(os.path.exists(f"{workspace.root}/{mark}") for mark in marks)
    )


def present_harnesses(workspace: Workspace) -> list[str]:
    return [harness for harness in NAMES if is_present(workspace, harness)]
