"""Describes an error in one line. The traceback of an unexpected one goes to a log, not to the agent."""

from __future__ import annotations

import errno
import os

from hdr.state.home import State
from hdr.util.errors import HdrError

_REMEDIES = {
    errno.ENOSPC: "Free some disk space.",
    errno.EFBIG: "Free some disk space, or raise the limit on file size.",
    errno.EDQUOT: "Free some disk space.",
    errno.EACCES: "Make it writable, or point XDG_STATE_HOME elsewhere.",
    errno.EPERM: "Make it writable, or point XDG_STATE_HOME elsewhere.",  # from macOS's sandbox
    errno.ENOTDIR: "Remove the file that is where a folder should be.",
    errno.EEXIST: "Remove the file that is where a folder should be.",
    errno.EROFS: "Make it writable, or point XDG_STATE_HOME elsewhere.",
}


def describe(error: BaseException, state: State) -> str:
    """Return one line with the cause and the remedy."""
    if isinstance(error, HdrError):
        return str(error)
    if isinstance(error, MemoryError):
        return "hdr ran out of memory. Split the call into smaller ones."
    if isinstance(error, OSError) and error.errno:
        where = os.fsdecode(error.filename) if isinstance(error.filename, str | bytes) else state.folder.path
        return f"{error.strerror}: {where}. {_REMEDIES.get(error.errno, 'Run `hdr doctor`.')}"
    import traceback

    # The error's message is left out, because it may quote a secret from the payload.
    frames = "".join(traceback.format_tb(error.__traceback__))
    try:
        state.folder.write_bytes("crash.log", f"{frames}{type(error).__name__}\n".encode(errors="replace"))
    except OSError:
        return f"hdr failed with {type(error).__name__}. Run `hdr doctor`."
    return f"hdr failed with {type(error).__name__}. Please report it, with {state.folder.file('crash.log')}."
