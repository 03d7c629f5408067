"""Tells local data from build output, and lists one folder of it."""

from __future__ import annotations

import os
from stat import S_ISDIR, S_IXUSR

from hdr.path_kinds import (
    MIXED_FOLDERS,
    SQLITE_ENDINGS,
    UPLOAD_FOLDERS,
    database_files,
    has_marker,
    is_output,
    is_program,
)
from hdr.snapshots.disk import Disk, is_file_or_symlink
from hdr.util.hints import Container, Iterable, fast_dataclass

TOO_MANY_FILES = "there are too many ignored files to watch them all"
NOT_LISTED_YET = "there was no time to list it yet"
OWN_REPOSITORY = "it is a repository of its own"
UNREADABLE = "it cannot be listed"
_MIXED_ENDINGS = tuple([f"/{name}/" for name in MIXED_FOLDERS])


class NotListed(Exception):
    """hdr does not look into a folder. The message is the reason."""


@fast_dataclass
class FolderContents:
    files: dict[str, os.stat_result] = {}  # by name
    subfolders: list[str] = []  # their paths


def data_in_mixed_folders(disk: Disk, ignored: Iterable[str]) -> list[str]:
    """The databases and uploads at the top of ignored folders such as `tmp/`, as git would list them."""
    found = []
    for folder in [path for path in ignored if f"/{path}".endswith(_MIXED_ENDINGS)]:
        try:
            names = os.listdir(disk.absolute(folder))
        except OSError:
            continue
        found += [f"{folder}{name}/" for name in UPLOAD_FOLDERS if name in names]
        databases = [name for name in names if name.endswith(SQLITE_ENDINGS)]
        found += [
            folder + file for name in sorted(databases) for file in database_files(name) if file in names
        ]
    return found


def select_data(ignored: Iterable[str]) -> tuple[list[str], dict[str, bytes]]:
    """Of the paths that git lists as ignored: the folders of data, and by folder the names of other files."""
    folders: list[str] = []
    names: dict[str, list[str]] = {}
    for path in [path for path in ignored if not is_output(path)]:
        if path.endswith("/"):
            folders.append(path[:-1])
        else:
            folder, _, name = path.rpartition("/")
            names.setdefault(folder, []).append(name)
    return folders, {folder: join_names(its_names) for folder, its_names in names.items()}


def join_names(names: Iterable[str]) -> bytes:
    return os.fsencode("\0".join(names))


def read_files(disk: Disk, folder: str, names: bytes, known: Container[str]) -> FolderContents:
    """Those of the named files that are data. The `known` names are."""
    contents = FolderContents()
    for name in os.fsdecode(names).split("\0"):
        path = os.path.join(folder, name)
        if (status := disk.try_stat(path)) and (name in known or _is_data_file(disk, path, status)):
            contents.files[name] = status
    return contents


def read_folder(disk: Disk, folder: str, known: Container[str], max_entries: int) -> FolderContents | None:
    """None if the folder is gone, holds a tool's output or is a linked work tree. Raises `NotListed`."""
    contents, absolute = FolderContents(), disk.absolute(folder)
    if has_marker(absolute) or os.path.isfile(f"{absolute}/.git"):
        return None
    if os.path.isdir(f"{absolute}/.git"):
        raise NotListed(OWN_REPOSITORY)
    try:
        with os.scandir(absolute) as entries:
            for entry in entries:
                if (max_entries := max_entries - 1) < 0:
                    raise NotListed(TOO_MANY_FILES)
                try:
                    status = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                path = f"{folder}/{entry.name}"
                if S_ISDIR(status.st_mode):
                    contents.subfolders += [] if is_output(path) else [path]
                elif entry.name in known or _is_data_file(disk, path, status):
                    contents.files[entry.name] = status
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        raise NotListed(UNREADABLE) from None
    return contents


def _is_data_file(disk: Disk, path: str, status: os.stat_result) -> bool:
    if not is_file_or_symlink(status) or is_output(path):
        return False
    return not (status.st_mode & S_IXUSR and is_program(disk.absolute(path)))
