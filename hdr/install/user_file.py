"""A file that belongs to the user: read once, and replaced only if it is still as it was read."""

import codecs
import os
from contextlib import suppress
from pathlib import Path

from hdr.state.home import State, digest
from hdr.state.installed import note_installer_write
from hdr.util.errors import HdrError
from hdr.util.paths import write_atomically

UNTOUCHED_HINT = "hdr left the file as it is."


class UserFile:
    """Writes go to a symlink's target, and keep the file's mode and its byte-order mark."""

    def __init__(self, path: str, state: State) -> None:
        self.path, self._state = path, state
        self._target = Path(os.path.realpath(path))
        self._backups = state.folder / "backups"
        self._backup_name = f"{digest(str(self._target))[:12]}-{self._target.name}"
        self._raw = self._read()
        self.text = None if self._raw is None else self._decode(self._raw)

    @property
    def has_backup(self) -> bool:
        return self._backups.has(self._backup_name)

    def back_up(self) -> None:
        """Save a copy of the file as it is now in hdr's state."""
        if self._raw is not None:
            self._backups.write_bytes(self._backup_name, self._raw)

    @property
    def backup_path(self) -> str:
        return self._backups.file(self._backup_name)

    def write(self, text: str, *, by_installer: bool = False, mode: int | None = None) -> None:
        if self._raw is not None and not os.access(self._target, os.W_OK):
            raise HdrError(f"{self.path} is read-only", hint=UNTOUCHED_HINT)
        has_byte_order_mark = (self._raw or b"").startswith(codecs.BOM_UTF8)
        content = text.encode("utf-8-sig" if has_byte_order_mark else "utf-8", "surrogateescape")
        self._target.parent.mkdir(parents=True, exist_ok=True)
        self._require_unchanged()
        if by_installer:  # first, since a harness may start a hook as soon as the file changes
            with suppress(OSError):  # in an agent's sandbox, the state is read-only
                note_installer_write(self._state, self.path, self._raw, content)
        write_atomically(str(self._target), content, mode=mode)
        self._raw, self.text = content, text
        self._require_unchanged()

    def delete(self) -> None:
        """Remove the file, or the link to it, and its folder if nothing else is there."""
        self._require_unchanged()
        os.unlink(self.path)
        with suppress(OSError):
            os.rmdir(os.path.dirname(self.path))

    def _read(self) -> bytes | None:
        try:
            if self._target.exists() and not self._target.is_file():
                raise HdrError(f"{self.path} is not a regular file", hint=UNTOUCHED_HINT)
            return self._target.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise HdrError(f"cannot read {self.path}: {error.strerror}", hint=UNTOUCHED_HINT) from None

    def _decode(self, raw: bytes) -> str:
        if b"\0" not in raw:
            with suppress(UnicodeDecodeError):
                return raw.decode("utf-8-sig")
        encoding = "UTF-16" if b"\0" in raw else "another encoding"
        hint = f"{UNTOUCHED_HINT} Save it as UTF-8."
        raise HdrError(f"{self.path} is saved as {encoding}, not UTF-8", hint=hint)

    def _require_unchanged(self) -> None:
        if self._read() != self._raw:
            raise HdrError(f"another program changed {self.path} meanwhile", hint="Run the command again.")
