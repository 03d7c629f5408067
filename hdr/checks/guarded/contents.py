"""What a guarded file holds, and hdr's copies of what was accepted.

A *version* is `MODE:DIGEST`, or empty for no file. MODE is the permissions in octal, `link` for a
symlink, `via` for a file read through one, or `unreadable`.
"""

from __future__ import annotations

import os
import stat
from hashlib import file_digest

from hdr.state.home import digest
from hdr.worktree.file_stat import reliable_signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from hdr.state.folder import Folder

ABSENT = ""
LARGEST_COPY = 16 << 20
_LARGEST_HASHED = 256 << 20
_COPIES_AT_ONCE = 256 << 20
_HELD_IN_MEMORY = 2 << 20
_SWEPT_AT_ONCE = 40
_UNREAD = "unread-"


def mode_of(version: str) -> str:
    return version.partition(":")[0]


def digest_of(version: str) -> str:
    return version.partition(":")[2]


def is_same(one: str, other: str) -> bool:
    """As in Git, only the owner's execute bit counts of the permissions."""
    return digest_of(one) == digest_of(other) and _kind(one) == _kind(other)


def _kind(version: str) -> str:
    mode = mode_of(version)
    if mode.isdigit():
        return "program" if int(mode, 8) & stat.S_IXUSR else "file"
    return "file" if mode == "via" else mode


def version_in_git(mode: str, content: bytes | None) -> str:
    if content is None:
        return ABSENT
    return f"{'link' if mode == '120000' else mode[-3:]}:{digest(content)}"


class Sight:
    """One look at a path. With `follow`, a symlink stands for the file that it leads to."""

    def __init__(self, path: str, *, follow: bool, hurry: bool = False, previous: str = ABSENT) -> None:
        self.version = ABSENT
        self.signature = ""
        self.content: bytes | None = None  # None also for a file that is too large to copy
        try:
            status = os.lstat(path)
            self.changed_at = status.st_ctime
            through_link = follow and stat.S_ISLNK(status.st_mode)
            if through_link:
                status = os.stat(path)
                self.changed_at = max(self.changed_at, status.st_ctime)
        except OSError:
            self.changed_at = _last_change_above(path)
            return
        if stat.S_ISDIR(status.st_mode):
            return
        # The signature of a link says nothing of the file behind it.
        self.signature = "" if through_link else reliable_signature(status)
        mode = "via" if through_link else f"{status.st_mode & 0o777:03o}"
        unread = f"{_UNREAD}{status.st_size}-{status.st_mtime_ns}"
        try:
            if stat.S_ISLNK(status.st_mode):
                self.content = os.fsencode(os.readlink(path))
                self.version = f"link:{digest(self.content)}"
            elif not stat.S_ISREG(status.st_mode):
                self.version = "unreadable:special"
            elif hurry or status.st_size > _LARGEST_HASHED or digest_of(previous) == unread:
                self.version = f"{mode}:{unread}"
            else:
                self.version = f"{mode}:{self._read(path, status.st_size)}"
        except OSError:
            self.version = f"unreadable:{unread}"

    def _read(self, path: str, size: int) -> str:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            if size > LARGEST_COPY:
                return file_digest(file, "sha256").hexdigest()
            self.content = file.read()
            return digest(self.content)


def _last_change_above(path: str) -> float:
    """The latest moment at which a path can have been removed."""
    while not os.path.isdir(path):
        path = os.path.dirname(path)
    return os.stat(path).st_ctime


class Copies:
    """Accepted contents, each in a file named by its digest. Nothing is written unless `writable`."""

    def __init__(self, folder: Folder, *, writable: bool) -> None:
        self._folder = folder
        self._writable = writable
        self._unwritten: dict[str, bytes] = {}
        self._held = self._total = 0

    def add(self, version: str, content: bytes | None) -> None:
        if content is None or self._total > _COPIES_AT_ONCE:
            return
        self._unwritten[digest_of(version)] = content
        self._held += len(content)
        self._total += len(content)
        if self._writable and self._held > _HELD_IN_MEMORY:
            self.write()

    def write(self) -> None:
        for name, content in self._unwritten.items():
            if self._folder.read_bytes(name) != content:
                self._folder.write_bytes(name, content)
        self._unwritten, self._held = {}, 0

    def get(self, version: str) -> bytes | None:
        """None where there is no copy, or a damaged one."""
        name = digest_of(version)
        content = self._unwritten.get(name) if name in self._unwritten else self._folder.read_bytes(name)
        return content if content is not None and digest(content) == name else None

    def sweep(self, versions: Iterable[str]) -> None:
        """Remove the copies of all other versions: a few at a time, as some file systems are slow at it."""
        for name in list(set(self._folder.names()).difference(map(digest_of, versions)))[:_SWEPT_AT_ONCE]:
            self._folder.remove(name)
