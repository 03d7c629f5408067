"""Saves long outputs with their secrets masked, for `hdr expand` and to compare with a later run.

Each is one private file, named by its reference: a line with the format's version, then the bytes.
"""

from __future__ import annotations

import os
import stat
import time

from hdr.state.home import Folder, digest
from hdr.util.errors import HdrError, Refusal
from hdr.workspace import Workspace

KEEP_DAYS = 7
MAX_BYTES = 200_000_000
MAX_FILES = 2000
_HEADER = b"hdr-output 1\n"
_REF_LENGTH = 8


def as_bytes(text: str) -> bytes:
    """Encodes text that was decoded with `surrogateescape`, which restores the bytes that were not UTF-8."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def size_of(text: str) -> int:
    """In bytes."""
    return len(text.encode(errors="replace"))


def ref_of(original: bytes) -> str:
    """The short name by which `hdr expand` finds it."""
    return digest(original)[:_REF_LENGTH]


def cut_marker(description: str, size: int, arguments: str) -> str:
    """The line that replaces cut output. `arguments` are those of the `hdr expand` that shows it."""
    unit, scale = ("MB", 1e6) if size >= 1e6 else ("KB", 1e3)
    amount = f"{size} B" if size < scale else f"{size / scale:.1f} {unit}"
    return f"[cut {description}, {amount}: hdr expand {arguments}]"


def save(workspace: Workspace, original: bytes, *, may_use_temp: bool = False) -> bool:
    """Returns whether it was saved. A sandbox that blocks hdr's state often allows a temporary folder."""
    if _save_in(workspace.state.output, original):
        return True
    spare_folder = temp_folder(workspace, create=True) if may_use_temp else None
    return spare_folder is not None and _save_in(spare_folder, original)


def load(workspace: Workspace, ref: str) -> bytes:
    is_ref = len(ref) == _REF_LENGTH and not ref.strip("0123456789abcdef")
    folders = [workspace.state.output, temp_folder(workspace)] if is_ref else []
    for folder in filter(None, folders):
        stored = folder.read_bytes(ref)
        if stored is None or _has_expired(os.stat(folder.file(ref)).st_mtime):
            continue
        original = stored.removeprefix(_HEADER)
        if stored.startswith(b"hdr-output ") and not stored.startswith(_HEADER):
            raise HdrError(f"the output {ref} was saved by a newer hdr", hint="Upgrade hdr.")
        if ref_of(original) != ref:
            raise HdrError(f"the saved output {ref} is damaged", hint="Run the command again.")
        return original
    raise Refusal(
        f"no saved output is named {ref!r}",
        hint=f"Copy the name from a `[cut ...]` line. Output is kept for {KEEP_DAYS} days at most.",
    )


def _save_in(folder: Folder, original: bytes) -> bool:
    try:
        _prune(folder, new_bytes=len(original))
        folder.write_bytes(ref_of(original), _HEADER + original)
    except OSError:
        return False
    return True


def _prune(folder: Folder, new_bytes: int) -> None:
    """Removes expired files, and then the oldest until one more of `new_bytes` fits."""
    files = []
    for name in folder.names():
        try:
            status = os.stat(folder.file(name))
        except FileNotFoundError:
            continue
        files.append((status.st_mtime, status.st_size, name))
    # Newest first. The totals include the file that is about to be saved.
    total_bytes = new_bytes
    for file_count, (modified, size, name) in enumerate(sorted(files, reverse=True), 2):
        total_bytes += size
        if total_bytes > MAX_BYTES or file_count > MAX_FILES or _has_expired(modified):
            folder.remove(name)


def _has_expired(modified: float) -> bool:
    return time.time() - modified > KEEP_DAYS * 86400


def temp_folder(workspace: Workspace, *, create: bool = False) -> Folder | None:
    """None unless the folder is private to this user, since anyone could have created it first."""
    path = f"{workspace.environ.get('TMPDIR') or '/tmp'}/hdr-output-{os.getuid()}"
    try:
        if create and not os.path.lexists(path):
            os.mkdir(path, 0o700)
        status = os.lstat(path)
    except OSError:
        return None
    is_private = stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077
    return Folder(path) if is_private else None
