"""Putting versions on disk, one whole file at a time and never through a symlink."""

import errno
import os
from stat import S_IMODE, S_ISDIR, S_ISLNK

from hdr.snapshots.disk import Disk
from hdr.snapshots.model import parents

DRAFT = ".hdr-undo-draft"


class Writer:
    def __init__(self, root: str) -> None:
        self._root = root
        self.folders: dict[str, tuple[int | None, int | None]] = {}  # the modes of those that it changed

    def write(self, path: str, mode: int, content: bytes) -> None:
        folder = path.rpartition("/")[0]
        self.make_folder(folder)
        draft = self._absolute(os.path.join(os.path.dirname(path), DRAFT))
        self.remove_draft(path)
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
            self.remove_draft(path)

    def remove(self, path: str) -> None:
        if (mode := self._mode(path)) and not S_ISDIR(mode):
            os.unlink(self._absolute(path))

    def remove_draft(self, beside: str) -> None:
        self.remove(os.path.join(os.path.dirname(beside), DRAFT))

    def make_folder(self, path: str) -> None:
        if not path or S_ISDIR(self._mode(path) or 0):
            return
        self.make_folder(next(parents(path), ""))
        os.mkdir(self._absolute(path))
        self._note(path, None)

    def set_folder_mode(self, path: str, mode: int) -> None:
        if (was := self._mode(path)) and S_ISDIR(was) and was != mode:
            os.chmod(self._absolute(path), S_IMODE(mode))
            self._note(path, was)

    def remove_folder(self, path: str) -> None:
        """Only an empty one goes."""
        if (was := self._mode(path)) and S_ISDIR(was):
            try:
                os.rmdir(self._absolute(path))
            except OSError as error:
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise
            self._note(path, was)

    def _remove_empty_tree(self, path: str) -> None:
        for name in os.listdir(self._absolute(path)):
            if S_ISDIR(self._mode(f"{path}/{name}") or 0):
                self._remove_empty_tree(f"{path}/{name}")
        self.remove_folder(path)

    def _note(self, path: str, was: int | None) -> None:
        first, now = self.folders.pop(path, (was,))[0], self._mode(path)
        if first != now:
            self.folders[path] = (first, now)

    def _absolute(self, path: str) -> str:
        return os.path.join(self._root, path)

    def _mode(self, path: str) -> int | None:
        status = Disk(self._root).stat(path)
        return status and status.st_mode
