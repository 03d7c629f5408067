"""Which ignored files a whole snapshot holds: small ones, of which there is no other copy."""

from __future__ import annotations

import os
from stat import S_ISDIR, S_IXUSR

from hdr.path_kinds import is_output, is_program, marked_folder
from hdr.snapshots.disk import MEGABYTE
from hdr.snapshots.model import is_git_data

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from hdr.snapshots.disk import Disk

MOST_FILES = 200  # that are ignored by name, and in one ignored folder
MOST_FOLDERS = 10
MOST_BYTES = MEGABYTE  # in one file


class LocalData:
    def __init__(self, disk: Disk, ignored: Iterable[str]) -> None:
        self.places: list[str] = []  # the files and folders that no tool makes again, whatever their size
        self.files: list[str] = []  # the small files, such as `.env`
        self.contents: dict[str, list[str]] = {}  # all the files of a small folder, such as `data`
        self.folders: dict[str, int] = {}  # the modes of those folders, and of the ones in them
        self._disk = disk
        self._folders_left = MOST_FOLDERS
        paths = [path for path in ignored if not is_output(path)]
        for path in sorted(paths, key=lambda path: path.count("/"))[:MOST_FILES]:
            try:
                self._add(path)
            except OSError:
                continue

    def _add(self, path: str) -> None:
        status = self._disk.stat(path)
        if status and S_ISDIR(status.st_mode):
            if not is_output(path + "/") and not marked_folder(self._disk.root, path):
                self.places.append(path)
                self._folders_left -= 1
                if self._folders_left >= 0:
                    self._add_if_small(path, status.st_mode)
        elif status and not (status.st_mode & S_IXUSR and is_program(self._disk.absolute(path))):
            self.places.append(path)
            self.files += [path] if status.st_size <= MOST_BYTES else []

    def _add_if_small(self, top: str, mode: int) -> None:
        files: list[str] = []
        folders, waiting = {top: mode}, [top]
        while waiting:
            folder = waiting.pop()
            with os.scandir(self._disk.absolute(folder)) as entries:
                for entry in entries:
                    path, status = f"{folder}/{entry.name}", entry.stat(follow_symlinks=False)
                    is_full = len(files) + len(folders) > MOST_FILES
                    if is_full or status.st_size > MOST_BYTES or is_git_data(entry.name):
                        return
                    if S_ISDIR(status.st_mode):
                        folders[path] = status.st_mode
                        waiting.append(path)
                    else:
                        files.append(path)
        self.contents[top] = files
        self.folders |= folders
