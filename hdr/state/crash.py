"""Keeps a surprise's traceback away from the agent."""

from __future__ import annotations

import errno
import os

from hdr.util.errors import HdrError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.state.home import State

_CURES = {
    errno.ENOSPC: "Free some disk space.",
    errno.EFBIG: "Free some disk space, or raise the limit on file size.",
    errno.EDQUOT: "Free some disk space.",
    errno.EACCES: "Make it writable, or point XDG_STATE_HOME elsewhere.",
    errno.ENOTDIR: "Remove the file that stands in a folder's place.",
    errno.EEXIST: "Remove the file that stands in a folder's place.",
    errno.EROFS: "Make it writable, or point XDG_STATE_HOME elsewhere.",
}


def describe(error: BaseException, state: State) -> str:
    """One line with the cause and the cure."""
    if isinstance(error, HdrError):
        return str(error)
    if isinstance(error, MemoryError):
        return "hdr ran out of memory. Split the call into smaller ones."
    if isinstance(error, OSError) and error.errno:
        where = os.fsdecode(error.filename) if isinstance(error.filename, str | bytes) else state.home.path
        return f"{error.strerror}: {where}. {_CURES.get(error.errno, 'Run `hdr doctor`.')}"
    import traceback

    # The error's own text may quote the payload, and so a secret.
    frames = "".join(traceback.format_tb(error.__traceback__))
    try:
        state.home.write_bytes("crash.log", f"{frames}{type(error).__name__}\n".encode(errors="replace"))
    except OSError:
        return f"hdr failed with {type(error).__name__}. Run `hdr doctor`."
    return f"hdr failed with {type(error).__name__}. Please report it, with {state.home.file('crash.log')}."
