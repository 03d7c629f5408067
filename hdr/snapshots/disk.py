"""Looking at files as they are now, and saving them within the caps."""

from __future__ import annotations

import os
import time
from stat import S_ISDIR, S_ISLNK, S_ISREG

from hdr.snapshots.model import UNKNOWN
from hdr.snapshots.store import blob_id
from hdr.worktree.file_stat import changed_before, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable, Mapping
    from typing import Any

    from hdr.snapshots.model import Version
    from hdr.snapshots.store import Store

MEGABYTE = 1 << 20
SAVING_SECONDS = 3.0
_MOST_HASHED = 256 * MEGABYTE


class Disk:
    """Follows no symlink: a path that leads through one is absent, as it is to git."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._folders = {"": True}

    def absolute(self, path: str) -> str:
        return path if path.startswith("/") else f"{self.root}/{path}"

    def stat(self, path: str) -> os.stat_result | None:
        """None where nothing is there. Raises `OSError` where that cannot be told."""
        try:
            return os.lstat(self.absolute(path)) if self.is_folder(path.rpartition("/")[0]) else None
        except (FileNotFoundError, NotADirectoryError):
            return None

    def is_folder(self, path: str) -> bool:
        if path not in self._folders:
            status = self.stat(path)
            self._folders[path] = status is not None and S_ISDIR(status.st_mode)
        return self._folders[path]

    def read(self, path: str, status: os.stat_result) -> bytes | None:
        """A file's bytes or a symlink's target; None where it changed meanwhile."""
        if S_ISLNK(status.st_mode):
            return os.fsencode(os.readlink(self.absolute(path)))
        with open(os.open(self.absolute(path), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            content = file.read(status.st_size)
            return content if signature(os.fstat(file.fileno())) == signature(status) else None

    def holds(self, path: str, names: Container[str]) -> bool:
        """Whether a file's bytes are those of one of these versions. The empty name is an absent file."""
        try:
            status = self.stat(path)
            if status is None or S_ISDIR(status.st_mode):
                return "" in names
            if "?" + signature(status) in names:
                return True
            if status.st_size > _MOST_HASHED or not (S_ISREG(status.st_mode) or S_ISLNK(status.st_mode)):
                return False
            content = self.read(path, status)
        except OSError:
            return False
        return content is not None and blob_id(content) in names


class Saver(Disk):
    """Turns files into versions. What it leaves out is in `gaps`, with the reason."""

    def __init__(
        self, root: str, store: Store, settings: Mapping[str, Any], known: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(root)
        self.store = store
        self.gaps: dict[str, str] = {}
        self.cache: dict[str, tuple[str, str]] = {}  # signature and blob, to be the next `known`
        self._known = known or {}
        self._settings = settings
        self._room = settings["max_snapshot_mb"] * MEGABYTE
        self._seconds = SAVING_SECONDS

    def save(self, paths: Iterable[str], *, most: float = float("inf")) -> dict[str, Version | None]:
        """Small files come first, so that a cap leaves out few. Beyond `most` bytes, none is looked at."""
        versions: dict[str, Version | None] = {}
        present = []
        for path in paths:
            try:
                status = self.stat(path)
            except OSError as error:
                versions[path], self.gaps[path] = UNKNOWN, _cause(error)
                continue
            if status is None or S_ISDIR(status.st_mode):
                versions[path] = None
            elif S_ISREG(status.st_mode) or S_ISLNK(status.st_mode):
                present.append((status.st_size, path, status))
            else:
                versions[path] = (status.st_mode, "?")
        for size, path, status in sorted(present):
            if (most := most - size) < 0:
                break
            versions[path] = (status.st_mode, self._name(path, status))
        return versions

    def admit(self, size: int) -> str | None:
        """Count bytes that are about to be saved, or give the reason why they may not be."""
        if size > self._settings["max_file_mb"] * MEGABYTE:
            return f"larger than max_file_mb, {self._settings['max_file_mb']:g} MB"
        if size > self._room:
            return f"beyond max_snapshot_mb, {self._settings['max_snapshot_mb']:g} MB"
        if self.store.size + size > self._settings["max_store_mb"] * MEGABYTE:
            return f"the store is at max_store_mb, {self._settings['max_store_mb']:g} MB"
        if self._seconds < 0:
            return "the time for a snapshot ran out"
        self._room -= size
        return None

    def spend(self, since: float) -> None:
        self._seconds -= time.monotonic() - since

    def _name(self, path: str, status: os.stat_result) -> str:
        mark = signature(status)
        if (known := self._known.get(path)) and known[0] == mark:
            self._room -= status.st_size
            self.cache[path] = known
            return str(known[1])
        began, now = time.monotonic(), time.time_ns()
        content, why = None, self.admit(status.st_size)
        try:
            content = None if why else self.read(path, status)
        except OSError as error:
            why = _cause(error)
        if content is None:
            self.gaps[path] = why or "it was being written"
            return "?" + mark
        id = self.store.put(content)
        # A file that changed within this tick of the clock could change again, unseen by `stat`.
        if changed_before(status, now):
            self.cache[path] = (mark, id)
        self.spend(began)
        return id


def _cause(error: OSError) -> str:
    return (error.strerror or "unreadable").lower()
