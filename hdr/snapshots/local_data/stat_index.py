"""Writes a Git index that holds only the status of each file, so that git can say which have changed.

`git update-index` would read every file to hash it. The format is version 2 of gitformat-index(5).
"""

import hashlib
import os
import stat
import struct
from collections.abc import Mapping

from hdr.snapshots.git_store import blob_id
from hdr.state.home import Folder

_ENTRY = struct.Struct(">10I20sH")
_MAX_NAME_LENGTH = 0xFFF  # a longer name has this in its flags
# Git reads the content of a file that is not older than the index. With this time, none is.
_LATEST_TIME = 2**31 - 1
# With any other id, git would take an empty file for a changed one.
_EMPTY_BLOB = bytes.fromhex(blob_id(b""))


def write_stat_index(folder: Folder, name: str, files: Mapping[bytes, os.stat_result]) -> None:
    """`files` has their paths from the root of the work tree."""
    entries = [_entry(path, files[path]) for path in sorted(files)]
    content = b"".join([b"DIRC", struct.pack(">II", 2, len(entries)), *entries])
    folder.write_bytes(name, content + hashlib.sha1(content, usedforsecurity=False).digest())
    os.utime(folder.file(name), (_LATEST_TIME, _LATEST_TIME))


def _entry(path: bytes, file: os.stat_result) -> bytes:
    permissions = 0o755 if file.st_mode & stat.S_IXUSR else 0o644
    mode = stat.S_IFLNK if stat.S_ISLNK(file.st_mode) else stat.S_IFREG | permissions
    times = (*divmod(file.st_ctime_ns, 10**9), *divmod(file.st_mtime_ns, 10**9))
    numbers = (*times, file.st_dev, file.st_ino, mode, file.st_uid, file.st_gid, file.st_size)
    entry = _ENTRY.pack(*(each % 2**32 for each in numbers), _EMPTY_BLOB, min(len(path), _MAX_NAME_LENGTH))
    entry += path
    return entry + bytes(8 - len(entry) % 8)
