"""The loss of files that are in no repository: outside the project, or in a project without git."""

from __future__ import annotations

import os

from hdr.effects.model import NO_LOSS, Loss
from hdr.losses import places
from hdr.path_kinds import is_cache, is_output, is_program, marked_folder
from hdr.workspace import Workspace

_MOST_LISTED_FILES = 2_000


def files_in(path: str) -> list[str]:
    """The regular files at or under a path, except caches. Folders that were not entered are listed too."""
    if os.path.islink(path) or not os.path.isdir(path):
        return [path] if os.path.isfile(path) and not os.path.islink(path) else []
    files: list[str] = []
    pending = [path]
    while pending and len(files) < _MOST_LISTED_FILES:
        folder = pending.pop()
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            files.append(folder)
            continue
        for entry in [entry for entry in entries if not is_cache(entry.name)]:
            if entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)
            elif entry.is_file(follow_symlinks=False):
                files.append(entry.path)
    return files + pending


def loss_without_git(path: str, workspace: Workspace, session_key: str) -> Loss:
    from hdr.snapshots.file_history import agent_made

    if places.in_project(path, workspace):
        files = [file for file in files_in(path) if not is_output(workspace.relative(file))]
        if not files or is_program(path) or marked_folder(workspace.root, workspace.relative(path)):
            return NO_LOSS
        return Loss("person", files, "There is no repository to hold a copy")
    files = [] if is_cache(os.path.basename(path)) else files_in(path)
    if not files:
        return NO_LOSS
    all_by_agents = len(agent_made(workspace, session_key, files)) == len(files)
    return Loss("agent" if all_by_agents else "outside", [path])
