"""Reads files as they are now, and copies them to the store within the size and time limits."""

from __future__ import annotations

import os
import time
from stat import S_ISDIR, S_ISLNK, S_ISREG

from hdr.path_kinds import is_sandbox_placeholder
from hdr.snapshots.git_store import SnapshotStore, blob_id
from hdr.snapshots.model import UNKNOWN, UNSAVED_PREFIX, Version
from hdr.util.hints import TYPE_CHECKING, Callable, Container, Iterable
from hdr.worktree.file_stat import changed_before, file_time_ns, signature

if TYPE_CHECKING:
    from hdr.gate.policy_data import SnapshotSettings


StatCache = dict[str, tuple[str, str]]  # by path, a file's `stat` signature and its blob

MEGABYTE = 1 << 20
_MAX_SAVING_SECONDS = 3.0
_MAX_HASHED_BYTES = 256 * MEGABYTE


def unsaved_id(status: os.stat_result) -> str:
    """The content id of a file whose content is not saved."""
    return UNSAVED_PREFIX + signature(status)


def is_file_or_symlink(status: os.stat_result) -> bool:
    return S_ISREG(status.st_mode) or S_ISLNK(status.st_mode)


class Disk:
    """Follows no symlink: a path that leads through one is absent, as it is to git."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._is_folder = {"": True}

    def absolute(self, path: str) -> str:
        return path if path.startswith("/") else f"{self.root}/{path}"

    def stat(self, path: str) -> os.stat_result | None:
        """None if nothing is there. Raises `OSError` if that cannot be determined."""
        try:
            status = os.lstat(self.absolute(path)) if self.is_folder(path.rpartition("/")[0]) else None
        except (FileNotFoundError, NotADirectoryError):
            return None
        return None if status and not status.st_size and is_sandbox_placeholder(path, status) else status

    def try_stat(self, path: str) -> os.stat_result | None:
        try:
            return self.stat(path)
        except OSError:
            return None

    def folder_mode(self, path: str) -> int | None:
        """The mode of a folder other than the root, or None if the path is not such a folder."""
        status = self.try_stat(path) if path else None
        return status.st_mode if status and S_ISDIR(status.st_mode) else None

    def is_folder(self, path: str) -> bool:
        if path not in self._is_folder:
            status = self.stat(path)
            self._is_folder[path] = status is not None and S_ISDIR(status.st_mode)
        return self._is_folder[path]

    def read(self, path: str, status: os.stat_result) -> bytes | None:
        """A file's bytes or a symlink's target; None if the file has changed since `status`."""
        if S_ISLNK(status.st_mode):
            return os.fsencode(os.readlink(self.absolute(path)))
        with open(os.open(self.absolute(path), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            content = file.read(status.st_size)
            return content if signature(os.fstat(file.fileno())) == signature(status) else None

    def has_content(
        self, path: str, content_ids: Container[str], max_bytes: float = _MAX_HASHED_BYTES
    ) -> bool:
        """Whether a file has one of these contents. The empty id matches an absent file."""
        try:
            status = self.stat(path)
            if status is None or S_ISDIR(status.st_mode):
                return "" in content_ids
            if unsaved_id(status) in content_ids:
                return True
            if status.st_size > max_bytes or not is_file_or_symlink(status):
                return False
            content = self.read(path, status)
        except OSError:
            return False
        return content is not None and blob_id(content) in content_ids


class FileCopier(Disk):
    """Copies the files of one snapshot to the store, and counts their size and time against the limits."""

    def __init__(self, store: SnapshotStore, settings: SnapshotSettings, cache: StatCache) -> None:
        super().__init__(store.workspace.root)
        self.store, self.workspace = store, store.workspace
        self.unsaved: dict[str, str] = {}  # by path, why it was not copied
        self.new_cache: StatCache = {}
        # Gives the content id of a file that is saved as local data, and "" for any other.
        self.find_copy: Callable[[str, os.stat_result], str] = lambda path, status: ""
        self._cache = cache
        self._settings = settings
        self._bytes_left = settings["max_snapshot_mb"] * MEGABYTE
        self._seconds_left = _MAX_SAVING_SECONDS

    def copy(self, paths: Iterable[str], *, max_bytes: float = float("inf")) -> dict[str, Version | None]:
        """Small files come first, so that a limit excludes few. Those beyond `max_bytes` get no entry."""
        versions: dict[str, Version | None] = {}
        present = []
        for path in paths:
            try:
                status = self.stat(path)
            except OSError as error:
                versions[path], self.unsaved[path] = UNKNOWN, describe_error(error)
                continue
            if status is None or S_ISDIR(status.st_mode):
                versions[path] = None
            elif is_file_or_symlink(status):
                present.append((status.st_size, path, status))
            else:
                versions[path] = Version(status.st_mode, UNSAVED_PREFIX)
        for size, path, status in sorted(present):
            if (max_bytes := max_bytes - size) < 0:
                break
            versions[path] = Version(status.st_mode, self._copy_content(path, status))
        return versions

    def reserve(self, size: int) -> str | None:
        """Count bytes that are about to be copied, or return the reason why they may not be."""
        if size > self._settings["max_file_mb"] * MEGABYTE:
            return f"larger than max_file_mb, {self._settings['max_file_mb']:g} MB"
        if size > self._bytes_left:
            return f"beyond max_snapshot_mb, {self._settings['max_snapshot_mb']:g} MB"
        if self.store.size + self.store.copies_size + size > self._settings["max_store_mb"] * MEGABYTE:
            return f"the store is at max_store_mb, {self._settings['max_store_mb']:g} MB"
        if self._seconds_left < 0:
            return "the time for a snapshot ran out"
        self._bytes_left -= size
        return None

    def count_time_since(self, start: float) -> None:
        self._seconds_left -= time.monotonic() - start

    def _copy_content(self, path: str, status: os.stat_result) -> str:
        """Return the content id."""
        cached_signature, id = self._cache.get(path, ("", ""))
        if cached_signature == signature(status):
            self._bytes_left -= status.st_size
            self.new_cache[path] = self._cache[path]
            return id
        if id := self.find_copy(path, status):
            return id
        start, now = time.monotonic(), file_time_ns()
        content, reason = None, self.reserve(status.st_size)
        try:
            content = None if reason else self.read(path, status)
        except OSError as error:
            reason = describe_error(error)
        if content is None:
            self.unsaved[path] = reason or "it was being written"
            return unsaved_id(status)
        id = self.store.put(content)
        # A file that changed within this tick of the clock could change again with the same signature.
        if changed_before(status, now):
            self.new_cache[path] = (signature(status), id)
        self.count_time_since(start)
        return id


def describe_error(error: OSError) -> str:
    return (error.strerror or "unreadable").lower()
