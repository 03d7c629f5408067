"""Which ignored files a whole snapshot holds: small ones, of which there is no other copy."""

from __future__ import annotations

import os
from stat import S_ISDIR

from hdr.snapshots.disk import MEGABYTE
from hdr.snapshots.model import is_git_data

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from hdr.snapshots.disk import Disk

MOST_FILES = 200  # that are ignored by name, and in one ignored folder
MOST_FOLDERS = 10
MOST_BYTES = MEGABYTE  # in one file
_GENERATED_FOLDERS = frozenset(
    "__pycache__ node_modules build dist target out obj coverage htmlcov venv .venv .tox .nox .next .nuxt"
    " .gradle .turbo .hypothesis".split()
)
_GENERATED_ENDINGS = tuple(
    "cache .egg-info .pyc .pyo .o .d .a .so .obj .class .log .tmp .swp .pid .lock .map .out .aux"
    " .coverage .tsbuildinfo .DS_Store".split()
)
# Their files change at every run, and each version would be kept.
_BUSY_FOLDERS = ("log", "logs", "tmp", "temp")


def is_generated(path: str) -> bool:
    """Whether an ignored path looks like something that a tool makes again."""
    return any(name in _GENERATED_FOLDERS or name.endswith(_GENERATED_ENDINGS) for name in path.split("/"))


class LocalData:
    def __init__(self, disk: Disk, ignored: Iterable[str]) -> None:
        self.files: list[str] = []  # such as `.env`
        self.contents: dict[str, list[str]] = {}  # all the files of a folder such as `data`
        self.folders: dict[str, int] = {}  # the modes of those folders, and of the ones in them
        self._disk = disk
        folders = []
        paths = [path for path in ignored if not is_generated(path)]
        for path in sorted(paths, key=lambda path: path.count("/"))[:MOST_FILES]:
            try:
                status = disk.stat(path)
            except OSError:
                continue
            if status and S_ISDIR(status.st_mode):
                folders += [] if path.rpartition("/")[2] in _BUSY_FOLDERS else [(path, status.st_mode)]
            elif status and status.st_size <= MOST_BYTES:
                self.files.append(path)
        for path, mode in folders[:MOST_FOLDERS]:
            try:
                self._add_if_small(path, mode)
            except OSError:
                continue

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
