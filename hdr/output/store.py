"""The originals of shortened output, without their secrets, for `hdr expand`.

Each is one private file, named by its reference: a line with the format's version, then the bytes.
"""

from __future__ import annotations

import os
import stat
import time

from hdr.state.folder import Folder
from hdr.state.home import digest
from hdr.util.errors import HdrError, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.workspace import Workspace

KEEP_DAYS = 7
MOST_BYTES = 200_000_000
MOST_FILES = 2000
_HEADER = b"hdr-output 1\n"
_REF_LENGTH = 8


def as_bytes(text: str) -> bytes:
    """Bytes that were not UTF-8 come back as they were."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def ref_of(original: bytes) -> str:
    return digest(original)[:_REF_LENGTH]


def marker(what: str, size: int, arguments: str) -> str:
    """The line that stands for a cut."""
    unit, scale = ("MB", 1e6) if size >= 1e6 else ("KB", 1e3)
    amount = f"{size} B" if size < scale else f"{size / scale:.1f} {unit}"
    return f"[cut {what}, {amount}: hdr expand {arguments}]"


def save(workspace: Workspace, original: bytes, *, may_use_temp: bool = False) -> bool:
    """Whether `hdr expand` will find it. A sandbox that shuts hdr's state often leaves a temporary folder."""
    if _save_in(workspace.state.output, original):
        return True
    spare = _spare_folder(workspace, make=True) if may_use_temp else None
    return spare is not None and _save_in(spare, original)


def load(workspace: Workspace, ref: str) -> bytes:
    is_ref = len(ref) == _REF_LENGTH and not ref.strip("0123456789abcdef")
    for folder in filter(None, [workspace.state.output, _spare_folder(workspace)]) if is_ref else ():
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
        _prune(folder, room=len(original))
        folder.write_bytes(ref_of(original), _HEADER + original)
    except OSError:
        return False
    return True


def _prune(folder: Folder, room: int) -> None:
    """Remove what has expired, and then the oldest until there is room."""
    files = []
    for name in folder.names():
        try:
            facts = os.stat(folder.file(name))
        except FileNotFoundError:
            continue
        files.append((facts.st_mtime, facts.st_size, name))
    for place, (written, size, name) in enumerate(sorted(files, reverse=True), 2):
        room += size
        if room > MOST_BYTES or place > MOST_FILES or _has_expired(written):
            folder.remove(name)


def _has_expired(written: float) -> bool:
    return time.time() - written > KEEP_DAYS * 86400


def _spare_folder(workspace: Workspace, *, make: bool = False) -> Folder | None:
    """None unless the folder is the user's alone: anyone can make a name in a temporary folder first."""
    path = f"{workspace.environ.get('TMPDIR') or '/tmp'}/hdr-output-{os.getuid()}"
    try:
        if make and not os.path.lexists(path):
            os.mkdir(path, 0o700)
        facts = os.lstat(path)
    except OSError:
        return None
    is_private = stat.S_ISDIR(facts.st_mode) and facts.st_uid == os.getuid() and not facts.st_mode & 0o077
    return Folder(path) if is_private else None
