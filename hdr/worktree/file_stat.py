"""The one rule by which hdr tells, without reading a file, that it has not changed."""

import os
import sys
import time

_MILLISECOND = 1_000_000  # in nanoseconds
_FILE_CLOCK = 5 if sys.platform == "linux" else time.CLOCK_REALTIME  # 5 is CLOCK_REALTIME_COARSE


def file_time_ns() -> int:
    """The time that a file would get now. On a busy Linux machine it lags behind `time.time_ns`."""
    return time.clock_gettime_ns(_FILE_CLOCK)


def signature(status: os.stat_result) -> str:
    """Changes whenever the file does: a program can set the mtime back, but not the ctime."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def without_change_time(file_signature: str) -> str:
    """The part of a signature that stays when the file is moved."""
    parts = file_signature.split(":")
    return ":".join(parts[:2] + parts[3:])


def signature_at(path: str) -> str:
    """Empty where there is no file."""
    try:
        return signature(os.stat(path))
    except OSError:
        return ""


def changed_before(status: os.stat_result, moment_ns: int) -> bool:
    """Whether a file surely last changed before a moment."""
    return is_before(status.st_ctime_ns, moment_ns)


def is_before(file_time: int, moment_ns: int) -> bool:
    """A round time suggests a file system with coarse times."""
    resolution = 25 * _MILLISECOND if file_time % (10 * _MILLISECOND) else 2000 * _MILLISECOND
    return file_time + resolution < moment_ns


def reliable_signature(status: os.stat_result) -> str:
    """Empty while another write could still get the same timestamps. Take it before reading the file."""
    return signature(status) if changed_before(status, file_time_ns()) else ""
