"""Decides whether a command starts the installed program of its name, or another file with that name."""

from __future__ import annotations

import os

from hdr.effects.plan_state import PathContext
from hdr.programs.catalogue import word_list
from hdr.shell.model import UNKNOWN, Word
from hdr.util.hints import Sequence
from hdr.util.paths import is_under, real_path

SYSTEM = "system"  # the program that the catalogue describes
LIKELY = "likely"  # probably that program, but it may do anything
OTHER = "other"  # a file that only shares its name

_PROGRAM_FOLDERS = ("/bin", "/sbin", "/gnubin")


def locate_program(call: PathContext, project_path: Sequence[str]) -> str:
    """Return `SYSTEM`, `LIKELY` or `OTHER`. `project_path` has the folders of `PATH` in the work tree."""
    command = call.command
    first = command.words[0]
    if "/" in first.text:
        return _classify(call, first)
    if "PATH" in command.variables:
        # An entry that is wholly unknown is mostly `$PATH`.
        added = [folder for folder in command.variables["PATH"].split(":") if folder != UNKNOWN]
        folders = [*added, *project_path]
    else:
        folders = [] if "builtin" in command.entry.traits else list(project_path)
    for folder in folders:
        file = Word(f"{folder or '.'}/{first.text}")
        path = call.path(file)
        may_exist = path is None or os.path.lexists(path) or real_path(path) in call.state.written
        if may_exist and _classify(call, file) != SYSTEM:
            return LIKELY
    return SYSTEM


def script_on_path(call: PathContext) -> str | None:
    """Return the file that `PATH` finds, if it is in the project, `~/bin` or a folder that the call adds."""
    command, workspace = call.command, call.state.workspace
    name, inherited = command.words[0].text, workspace.environ.get("PATH", "").split(":")
    if "/" in name or command.is_wrapper or command.is_python_module or "builtin" in command.entry.traits:
        return None
    given = command.variables.get("PATH", UNKNOWN).split(":")
    for folder in [each for entry in given for each in (inherited if entry == UNKNOWN else [entry])]:
        path = call.path(Word(f"{folder or '.'}/{name}"))
        if path and (os.path.isfile(path) or real_path(path) in call.state.written):
            is_own = is_under(path, workspace.root) or folder == f"{workspace.home}/bin"
            is_installed = _is_package_folder(os.path.dirname(path))
            return path if (is_own or folder not in inherited) and not is_installed else None
    return None


def _is_package_folder(folder: str) -> bool:
    """Whether a package manager puts a project's tools there."""
    is_virtual_environment = os.path.isfile(f"{os.path.dirname(folder)}/pyvenv.cfg")
    return is_virtual_environment or folder.endswith(("/node_modules/.bin", "/.venv/bin"))


def _classify(call: PathContext, program: Word) -> str:
    workspace, path = call.state.workspace, call.path(program)
    if path is None:  # on another machine, or in an unknown folder
        folder = os.path.dirname(program.text)
        is_plausible = folder.startswith(("/", "~", UNKNOWN)) and folder.endswith(_PROGRAM_FOLDERS)
        return LIKELY if is_plausible or folder.endswith("node_modules/.bin") else OTHER
    folder, target = real_path(os.path.dirname(path)), real_path(path)
    if _is_package_folder(folder):
        return LIKELY
    if workspace.root != "/" and is_under(target, workspace.root):
        return OTHER
    if not folder.endswith(_PROGRAM_FOLDERS):
        return LIKELY if os.path.islink(path) else OTHER
    prefixes = [prefix.replace("~", workspace.home) for prefix in word_list("system_prefixes")]
    is_system = any(is_under(folder, prefix) for prefix in prefixes) and target not in call.state.written
    return SYSTEM if is_system else LIKELY
