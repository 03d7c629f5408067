"""Writes files to disk, each one atomically and never through a symlink."""

import errno
import os
from stat import S_IMODE, S_ISDIR, S_ISLNK

from hdr.snapshots.disk import Disk
from hdr.snapshots.model import ModePair

DRAFT_NAME = ".hdr-undo-draft"


class FileWriter:
    def __init__(self, root: str) -> None:
        self._root = root
        self.changed_folders: dict[str, ModePair] = {}

    def write(self, path: str, mode: int, content: bytes) -> None:
        self.make_folder(path.rpartition("/")[0])
        draft = self._absolute(os.path.join(os.path.dirname(path), DRAFT_NAME))
        self.remove_draft_beside(path)
        try:
            if S_ISLNK(mode):
                os.symlink(os.fsdecode(content), draft)
            else:
                with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                    file.write(content)
                    file.flush()
                    os.fchmod(file.fileno(), S_IMODE(mode))
            if S_ISDIR(self._mode(path) or 0):
                self._remove_empty_tree(path)
            os.replace(draft, self._absolute(path))
        finally:
            self.remove_draft_beside(path)

    def remove(self, path: str) -> None:
        if (mode := self._mode(path)) and not S_ISDIR(mode):
            os.unlink(self._absolute(path))

    def remove_draft_beside(self, path: str) -> None:
        self.remove(os.path.join(os.path.dirname(path), DRAFT_NAME))

    def make_folder(self, path: str) -> None:
        if path and not S_ISDIR(self._mode(path) or 0):
            self.make_folder(path.rpartition("/")[0])
            os.mkdir(self._absolute(path))
            self._record_folder_change(path, None)

    def set_folder_mode(self, path: str, mode: int) -> None:
        if (old_mode := self._mode(path)) and S_ISDIR(old_mode) and old_mode != mode:
            os.chmod(self._absolute(path), S_IMODE(mode))
            self._record_folder_change(path, old_mode)

    def remove_folder_if_empty(self, path: str) -> None:
        if (old_mode := self._mode(path)) and S_ISDIR(old_mode):
            try:
                os.rmdir(self._absolute(path))
            except OSError as error:
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise
            self._record_folder_change(path, old_mode)

    def _remove_empty_tree(self, path: str) -> None:
        for name in os.listdir(self._absolute(path)):
            if S_ISDIR(self._mode(f"{path}/{name}") or 0):
                self._remove_empty_tree(f"{path}/{name}")
        self.remove_folder_if_empty(path)

    def _record_folder_change(self, path: str, old_mode: int | None) -> None:
        first_mode, _ = self.changed_folders.pop(path, (old_mode, None))
        if first_mode != (mode := self._mode(path)):
            self.changed_folders[path] = (first_mode, mode)

    def _absolute(self, path: str) -> str:
        return os.path.join(self._root, path)

    def _mode(self, path: str) -> int | None:
        status = Disk(self._root).stat(path)  # a new `Disk`, because it caches which paths are folders
        return status and status.st_mode
