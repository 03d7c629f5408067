"""Finds the folders of local data in which nothing has changed, with one `lstat` for each file.

With many files that takes as long as `git status`, so a hook has a child process do it while it loads code.
"""

from __future__ import annotations

import marshal
import os
import time

from hdr.state import tables
from hdr.state.home import Folder
from hdr.util.hints import Iterable, Mapping
from hdr.worktree.file_stat import signature, signature_at

LISTINGS_FILE = "listings"
NAMED_BY_GIT = "*"  # in place of a folder's signature: git ignores only some of its files, and names them

# One folder: its signature, its files' names joined by NUL, `stamp_of` their change times (None if it must be
# read again), its subfolders, and its mode.
Listing = tuple[str, bytes, int | None, list[str], int]

_BYTES_WORTH_A_CHILD = 12_000  # the size of the listings of about 1,000 files
_MAX_ANSWER_AGE_SECONDS = 1.0
_children: dict[str, tuple[int, int, float, str]] = {}  # by index: pid, pipe, start, the listings' signature


def stamp_of(change_times: Iterable[int]) -> int:
    return hash(tuple(change_times))


def start_early(root: str, index: Folder) -> None:
    """Start the check in a child process, if there are enough files. The caller holds no lock."""
    try:
        status = os.stat(index.file(LISTINGS_FILE))
        if status.st_size < _BYTES_WORTH_A_CHILD or index.path in _children:
            return
        reading, writing = os.pipe()
        pid = os.fork()
    except OSError:
        return
    if pid:
        os.close(writing)
        _children[index.path] = (pid, reading, time.monotonic(), signature(status))
        return
    try:
        # A harness waits until every copy of the hook's output is closed.
        os.closerange(0, writing)
        os.closerange(writing + 1, 256)
        with open(writing, "wb") as answer:
            answer.write(marshal.dumps(_check(root, tables.load(index, LISTINGS_FILE)["folders"])))
    finally:
        os._exit(0)


def changed_folders(root: str, index: Folder, listings: Mapping[str, Listing]) -> set[str]:
    """The folders whose listing may be out of date."""
    if child := _children.pop(index.path, None):
        pid, reading, started, checked = child
        is_recent = time.monotonic() - started < _MAX_ANSWER_AGE_SECONDS
        with open(reading, "rb") as pipe:
            answer = pipe.read() if is_recent and checked == signature_at(index.file(LISTINGS_FILE)) else b""
        try:
            os.waitpid(pid, os.WNOHANG)
            return set(marshal.loads(answer))
        except (OSError, EOFError, ValueError):
            pass  # the child failed, or its answer is out of date
    return set(_check(root, listings))


def _check(root: str, listings: Mapping[str, Listing]) -> list[str]:
    return [folder for folder, listing in listings.items() if not _is_unchanged(f"{root}/{folder}", listing)]


def _is_unchanged(path: str, listing: Listing) -> bool:
    folder_signature, names, stamp, _, _ = listing
    if stamp is None:
        return False
    try:
        folder, lstat = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW), os.lstat
        try:
            if folder_signature not in (NAMED_BY_GIT, signature(os.fstat(folder))):
                return False
            files = names.split(b"\0") if names else []
            return stamp == stamp_of([lstat(name, dir_fd=folder).st_ctime_ns for name in files])
        finally:
            os.close(folder)
    except OSError:
        return False
