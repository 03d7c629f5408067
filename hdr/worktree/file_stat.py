"""The one rule by which hdr tells, without reading a file, that it has not changed."""

import os
import time

_MILLISECOND = 1_000_000  # in nanoseconds


def signature(status: os.stat_result) -> str:
    """Changes whenever the file does: a program can set the mtime back, but not the ctime."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def signature_at(path: str) -> str:
    """Empty where there is no file."""
    try:
        return signature(os.stat(path))
    except OSError:
        return ""


def changed_before(status: os.stat_result, moment_ns: int) -> bool:
    """Whether a file surely last changed before a moment. A round time suggests a coarse file system."""
    resolution = 25 * _MILLISECOND if status.st_ctime_ns % (10 * _MILLISECOND) else 2000 * _MILLISECOND
    return status.st_ctime_ns + resolution < moment_ns


def reliable_signature(status: os.stat_result) -> str:
    """Empty while another write could still get the same timestamps. Take it before reading the file."""
    return signature(status) if changed_before(status, time.time_ns()) else ""
