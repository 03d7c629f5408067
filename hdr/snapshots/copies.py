"""Plain copies of files in the snapshot store, each named by its blob id.

Local data is kept this way, and not as compressed objects, because that is several times faster and lets the
file system share the blocks with the original. Small files of settings and keys are compressed, so that a
search of hdr's state shows no secret.
"""

from __future__ import annotations

import fcntl
import os
import sys
import time
import zlib

from hdr.path_kinds import SQLITE_ENDINGS, is_local_data
from hdr.snapshots.git_store import SnapshotStore, blob_id, size_on_disk
from hdr.util.hints import TYPE_CHECKING, Callable
from hdr.worktree.file_stat import signature

if TYPE_CHECKING:
    from typing import IO

_CHUNK_BYTES = 1 << 20
_FICLONE = 0x40049409  # Linux's ioctl for a reflink
_AT_FDCWD_ON_MACOS = -2


def is_compressed(path: str, size: int) -> bool:
    return size <= _CHUNK_BYTES and is_local_data(path) and not path.endswith(SQLITE_ENDINGS)


def save_bytes(store: SnapshotStore, content: bytes) -> str:
    id = blob_id(content)
    if not _has_whole_copy(store, id, len(content)):
        store.copies_folder.write_bytes(id, content)
        store.copies_size += size_on_disk(len(content))
    return id


def save_file(store: SnapshotStore, path: str, status: os.stat_result, until: float, *, may_add: bool) -> str:
    """Return the content id, or "" if the file has changed since `status` or may not be added.

    Raises `TimeoutError` at the monotonic time `until`.
    """
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as source:
        if is_compressed(path, status.st_size):
            return _save_compressed(store, source, status, may_add=may_add)
        id = blob_id_of_file(source, status.st_size, until)
        if _has_whole_copy(store, id, status.st_size):
            return id if signature(os.fstat(source.fileno())) == signature(status) else ""
        if not may_add:
            return ""
        try:
            copy_file(source, store.draft_path, until)
            if signature(os.fstat(source.fileno())) != signature(status):
                return ""
            store.copies_folder.make()
            os.replace(store.draft_path, store.copies_folder.file(id))
        finally:
            store.remove_draft()
    store.copies_size += size_on_disk(status.st_size)
    return id


def _save_compressed(
    store: SnapshotStore, source: IO[bytes], status: os.stat_result, *, may_add: bool
) -> str:
    content = source.read(status.st_size)
    id, compressed = blob_id(content), zlib.compress(content)
    is_stored = _has_whole_copy(store, id, len(compressed))
    if signature(os.fstat(source.fileno())) != signature(status) or not (is_stored or may_add):
        return ""
    if not is_stored:
        store.copies_folder.write_bytes(id, compressed)
        store.copies_size += size_on_disk(len(compressed))
    return id


def blob_id_of_file(source: IO[bytes], size: int, until: float = float("inf")) -> str:
    if size <= _CHUNK_BYTES:
        return blob_id(source.read(size))
    import hashlib

    digest = hashlib.sha1(b"blob %d\0" % size)
    _read_chunks(source, digest.update, until)
    return digest.hexdigest()


def copy_file(source: IO[bytes], path: str, until: float = float("inf")) -> None:
    """Copy an open file to a new private one: as a reflink, where the file system has them."""
    if sys.platform == "darwin" and _clone_on_macos(source.fileno(), path):
        os.chflags(path, 0)  # a clone has the flags and mode of its original
        os.chmod(path, 0o600)
        return
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as copy:
        if sys.platform != "linux" or not _clone_on_linux(source.fileno(), copy.fileno()):
            source.seek(0)
            _read_chunks(source, copy.write, until)


def _clone_on_linux(source: int, copy: int) -> bool:
    try:
        fcntl.ioctl(copy, _FICLONE, source)
    except OSError:
        return False
    return True


def _clone_on_macos(source: int, path: str) -> bool:
    if os.fstat(source).st_size <= _CHUNK_BYTES // 16:
        return False  # copying is quicker than loading ctypes
    try:
        import ctypes

        return not ctypes.CDLL(None).fclonefileat(source, _AT_FDCWD_ON_MACOS, os.fsencode(path), 0)
    except (ImportError, OSError, AttributeError):
        return False


def _read_chunks(source: IO[bytes], use: Callable[[bytes], object], until: float) -> None:
    while chunk := source.read(_CHUNK_BYTES):
        use(chunk)
        if len(chunk) == _CHUNK_BYTES and time.monotonic() > until:
            raise TimeoutError


def _has_whole_copy(store: SnapshotStore, id: str, size: int) -> bool:
    try:
        return os.stat(store.copies_folder.file(id)).st_size == size  # a power cut can leave a short file
    except FileNotFoundError:
        return False
