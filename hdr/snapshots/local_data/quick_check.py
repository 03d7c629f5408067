"""Finds the folders of local data in which nothing has changed, with one `lstat` for each file.

Python takes five times as long for that as git does. So where there are many files, hdr lists them in a Git
index of its own (`stat_index.py`), and `git diff-files` checks them while the hook loads its code.
"""

from __future__ import annotations

import os
import time

from hdr.repo import GitError, WorkTree
from hdr.state import tables
from hdr.state.home import Folder
from hdr.util.hints import Iterable, Mapping
from hdr.worktree.file_stat import file_time_ns, is_before, signature

NAMED_BY_GIT = "*"  # in place of a folder's signature: git ignores only some of its files, and names them
# The Git index; and the table of its `folders` with their stamps, and of its `marker`.
STAT_INDEX_FILE, INDEXED_FILE = "stat-index", "indexed"

# One folder: its signature, its files' names joined by NUL, `stamp_of` their change times (None if it must be
# read again), its subfolders, and its mode.
Listing = tuple[str, bytes, int | None, list[str], int]

_FILES_WORTH_AN_INDEX = 500
_SECOND = 1_000_000_000
# Both are of the index, which has about 100 bytes for each file.
_BYTES_WORTH_THREADS = 1_500_000  # with fewer, git's threads would only slow the hook
_BYTES_WRITTEN_PER_SECOND = 100_000  # on average, so that a large index is written less often


def stamp_of(change_times: Iterable[int]) -> int:
    return hash(tuple(change_times))


def start_early(tree: WorkTree, index: Folder) -> None:
    if index.has(STAT_INDEX_FILE):
        arguments, variables = _git_command(index)
        tree.start(*arguments, variables=variables)


def changed_folders(tree: WorkTree, index: Folder, listings: Mapping[str, Listing]) -> set[str]:
    """The folders whose listing may be out of date. The caller holds the work tree's lock."""
    files_to_index, started = 0, file_time_ns()
    changed = {
        folder
        for folder, listing in listings.items()
        if listing[2] is None or not _has_same_names(f"{tree.root}/{folder}", listing)
    }
    indexed, named_by_git = _ask_git(tree, index)
    for folder, listing in listings.items():
        is_indexed = indexed.get(folder) == listing[2]
        if folder not in changed and (folder in named_by_git or not is_indexed):
            files = _unchanged_files(f"{tree.root}/{folder}", listing)
            if files is None:
                changed.add(folder)
            elif not is_indexed and _are_old_enough_for_git(files, started):
                files_to_index += len(files)
    if files_to_index >= _FILES_WORTH_AN_INDEX and _may_write_index(index):
        _write_index(tree.root, index, listings)
    return changed


def _has_same_names(path: str, listing: Listing) -> bool:
    try:
        return listing[0] == NAMED_BY_GIT or listing[0] == signature(os.lstat(path))
    except OSError:
        return False


def _unchanged_files(path: str, listing: Listing) -> dict[bytes, os.stat_result] | None:
    """The status of each of a folder's files. None if any has changed."""
    _, names, stamp, _, _ = listing
    try:
        folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            files = {name: os.lstat(name, dir_fd=folder) for name in names.split(b"\0") if name}
        finally:
            os.close(folder)
    except OSError:
        return None
    return files if stamp == stamp_of([file.st_ctime_ns for file in files.values()]) else None


def _are_old_enough_for_git(files: Mapping[bytes, os.stat_result], read_at: int) -> bool:
    """Git compares whole seconds, so it would miss a second change within the same one."""
    latest = max([file.st_ctime_ns for file in files.values()], default=0)
    return is_before(latest + _SECOND, read_at)


def _index_size(index: Folder) -> int:
    return os.path.getsize(index.file(STAT_INDEX_FILE)) if index.has(STAT_INDEX_FILE) else 0


def _may_write_index(index: Folder) -> bool:
    written = os.path.getmtime(index.file(INDEXED_FILE)) if index.has(INDEXED_FILE) else 0
    return abs(time.time() - written) > _index_size(index) / _BYTES_WRITTEN_PER_SECOND


def _git_command(index: Folder) -> tuple[list[str], dict[str, str]]:
    """It runs in the snapshot store, so that the settings of the user's repository do not apply."""
    arguments = [f"--git-dir={os.path.dirname(index.path)}", "--work-tree=."]
    use_threads = _index_size(index) > _BYTES_WORTH_THREADS
    for setting in ("trustctime=true", "checkStat=default", "fsmonitor=", f"preloadIndex={use_threads}"):
        arguments += ["-c", f"core.{setting}"]
    variables = {"GIT_INDEX_FILE": index.file(STAT_INDEX_FILE)}
    return [*arguments, "diff-files", "--name-only", "-z"], variables


def _ask_git(tree: WorkTree, index: Folder) -> tuple[dict[str, int], set[str]]:
    """The indexed folders' stamps, and the folders in which git finds a change. Empty if git fails."""
    if not (table := tables.load(index, INDEXED_FILE)):
        return {}, set()
    arguments, variables = _git_command(index)
    try:
        paths = set(tree.paths(*arguments, variables=variables))
    except GitError:
        return {}, set()
    # The marker is an entry with no file. Without it git has read another index, or none.
    if table["marker"] not in paths:
        return {}, set()
    return table["folders"], {path.rpartition("/")[0] for path in paths - {table["marker"]}}


def _write_index(root: str, index: Folder, listings: Mapping[str, Listing]) -> None:
    from hdr.snapshots.local_data.stat_index import write_stat_index

    marker, started, stamps = f"hdr-{os.urandom(8).hex()}", file_time_ns(), {}
    statuses: dict[bytes, os.stat_result] = {}
    for folder, listing in listings.items():
        files = _unchanged_files(f"{root}/{folder}", listing)
        if files is not None and _are_old_enough_for_git(files, started):
            stamps[folder] = listing[2]
            statuses |= {os.path.join(os.fsencode(folder), name): file for name, file in files.items()}
    try:
        write_stat_index(index, STAT_INDEX_FILE, statuses | {marker.encode(): os.lstat(index.path)})
        tables.save(index, INDEXED_FILE, {"marker": marker, "folders": stamps})
    except OSError:
        pass  # the index only saves time
