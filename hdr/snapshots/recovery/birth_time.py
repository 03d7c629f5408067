"""When a file was made. A rename keeps that time, and a copy or an unpacked file gets a new one."""

import ctypes
import os
import struct

# From <linux/fcntl.h> and <linux/stat.h>. Python has no binding for `statx`.
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX_SIZE, _BTIME_OFFSET = 256, 80
_statx = getattr(ctypes.CDLL(None), "statx", None)


def birth_time_ns(path: str, status: os.stat_result) -> int:
    """Where the system does not record it, this is the time of the last write."""
    if seconds := getattr(status, "st_birthtime", 0):
        return int(seconds * 1e9)
    buffer = ctypes.create_string_buffer(_STATX_SIZE)
    if _statx and _statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, buffer) == 0:
        (known_fields,) = struct.unpack_from("I", buffer)
        seconds, nanoseconds = struct.unpack_from("qI", buffer, _BTIME_OFFSET)
        if known_fields & _STATX_BTIME and seconds:
            return int(seconds * 10**9 + nanoseconds)
    return status.st_mtime_ns
