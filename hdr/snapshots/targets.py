"""Turns the paths that a call is known to change into the targets of its snapshot."""

from __future__ import annotations

import os
from stat import S_ISDIR

from hdr.path_kinds import SQLITE_ENDINGS, database_files, is_git_data
from hdr.snapshots.disk import MEGABYTE
from hdr.snapshots.model import ROOT
from hdr.util.hints import TYPE_CHECKING, Sequence
from hdr.util.paths import is_under
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.gate.policy_data import SnapshotSettings

_DEVICE_FOLDERS = ("/dev", "/proc", "/sys")


def is_folder_or_large(path: str, settings: SnapshotSettings) -> bool:
    """A large file is saved only as local data, and it takes `git status` to tell whether it is that."""
    try:
        status = os.stat(path)
    except OSError:
        return False
    return S_ISDIR(status.st_mode) or status.st_size > settings["max_file_mb"] * MEGABYTE


def _with_database_logs(targets: Sequence[str]) -> list[str]:
    """A call that names one file of a SQLite database may change any of them."""
    groups = [database_files(path) for path in targets]
    databases = [files for files in groups if files[0].endswith(SQLITE_ENDINGS) or os.path.exists(files[1])]
    return list(dict.fromkeys([*targets, *[file for files in databases for file in files]]))


def snapshot_paths(workspace: Workspace, targets: Sequence[str]) -> list[str]:
    """Absolute paths as a snapshot names them, without devices, hdr's own state and Git's data."""
    state = workspace.state.folder.path
    paths = []
    for target in _with_database_logs(targets):
        if is_under(workspace.root, target):
            paths.append(ROOT)
        elif is_under(target, workspace.root) and not is_under(target, state):
            paths.append(workspace.relative(target))
        elif not any(is_under(target, folder) for folder in (*_DEVICE_FOLDERS, state)):
            paths.append(target)
    return [path for path in paths if not is_git_data(path)]
