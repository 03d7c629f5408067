"""Copies new versions of local data to the store, within the limits on size, disk space and time."""

from __future__ import annotations

import os
import time
from stat import S_ISLNK

from hdr.events import deadline_seconds
from hdr.path_kinds import database_files, is_local_data
from hdr.snapshots.disk import MEGABYTE, Disk, describe_error, unsaved_id
from hdr.snapshots.git_store import SnapshotStore
from hdr.snapshots.local_data.index import DataIndex, Entry
from hdr.snapshots.model import UNSAVED_PREFIX
from hdr.util.hints import TYPE_CHECKING, Container, Iterable
from hdr.util.paths import is_within
from hdr.worktree.file_stat import changed_before, file_time_ns, signature, without_change_time

if TYPE_CHECKING:
    from hdr.gate.policy_data import SnapshotSettings

NOT_SAVED_YET = "there was no time to save it yet"
BEING_WRITTEN = "it was being written"
_JUST_WRITTEN = "it is saved, but could change again with the same signature"
TRY_AGAIN = (NOT_SAVED_YET, BEING_WRITTEN, _JUST_WRITTEN)

_DEFAULT_MAX_FILE_MB = 16
_SHARE_OF_STORE = 0.5
_SHARE_FOR_NEW_FILES = 0.75  # the rest is kept for later versions of the files that are saved
_MIN_FREE_BYTES, _MIN_FREE_SHARE = 1024 * MEGABYTE, 0.1  # the smaller of the two stays free on the disk
# Shares of the hook's deadline. After the first no copy is begun, and after the second one is given up.
_SHARE_TO_BEGIN, _SHARE_TO_FINISH = 0.125, 0.35
_SHARE_AT_LEAST = 0.01  # so that saving advances even where the rest of the hook is slow


def limits_of(settings: SnapshotSettings) -> tuple[float, float]:
    """In bytes: the largest file of local data that is saved, and the space for all copies."""
    return _file_limit(settings)[1] * MEGABYTE, settings["max_store_mb"] * MEGABYTE * _SHARE_OF_STORE


def _file_limit(settings: SnapshotSettings) -> tuple[str, float]:
    """Someone who lowers `max_file_mb` wants no larger file in the store, whatever its kind."""
    if settings["max_file_mb"] < min(_DEFAULT_MAX_FILE_MB, settings["max_data_file_mb"]):
        return "max_file_mb", settings["max_file_mb"]
    return "max_data_file_mb", settings["max_data_file_mb"]


def why_no_room(store: SnapshotStore, settings: SnapshotSettings, size: int, *, is_new: bool) -> str:
    """Why a file of local data cannot be copied now, or "" if it can. `is_new`: no version of it is saved."""
    key, megabytes = _file_limit(settings)
    if size > megabytes * MEGABYTE:
        return f"larger than {key}, {megabytes:g} MB"
    if _bytes_over_limit(store, settings, size, is_new=is_new) > 0:
        return f"no room within max_store_mb, {settings['max_store_mb']:g} MB"
    disk = os.statvfs(store.folder.path if os.path.isdir(store.folder.path) else store.workspace.home)
    to_keep_free = min(_MIN_FREE_BYTES, _MIN_FREE_SHARE * disk.f_blocks * disk.f_frsize)
    is_full = size > MEGABYTE // 16 and disk.f_bavail * disk.f_frsize - size < to_keep_free
    return "the disk is nearly full" if is_full and disk.f_blocks else ""


def _bytes_over_limit(store: SnapshotStore, settings: SnapshotSettings, size: int, *, is_new: bool) -> float:
    space = limits_of(settings)[1] * (_SHARE_FOR_NEW_FILES if is_new else 1)
    return store.copies_size + size - min(space, settings["max_store_mb"] * MEGABYTE - store.size)


class DataSaver:
    """Saves the files that are given to `add`, and fills in their entries in the index."""

    def __init__(self, store: SnapshotStore, index: DataIndex, settings: SnapshotSettings) -> None:
        self._store, self._index, self._settings = store, index, settings
        self._disk = Disk(store.workspace.root)
        self._files: dict[str, tuple[os.stat_result, bool]] = {}
        self._has_made_room = False
        self._deadline = deadline_seconds(store.workspace.environ)
        self._finish_by = store.workspace.opened + _SHARE_TO_FINISH * self._deadline

    def add(self, path: str, status: os.stat_result, *, is_new: bool) -> None:
        self._files[path] = (status, is_new)

    def is_too_late(self) -> bool:
        return time.monotonic() > self._finish_by

    def save_all(self, targets: Container[str], vanished: Iterable[Entry]) -> None:
        """First the call's targets, then settings and databases, and then the rest, small files first."""

        def order(path: str) -> tuple[bool, bool, int]:
            is_vital = is_local_data(database_files(path)[0])
            return not is_within(path, targets), not is_vital, self._files[path][0].st_size

        if not self._files:
            return
        # A file that was only moved is not read again.
        moved = {without_change_time(entry[0]): entry[2] for entry in vanished if not entry[3]}
        for path, (status, _) in list(self._files.items()) if moved else ():
            if id := moved.get(without_change_time(signature(status))):
                self._set_entry(path, (signature(status), status.st_mode, id, ""))
                del self._files[path]
        paths = sorted(self._files, key=order)
        begin_by = self._store.workspace.opened + _SHARE_TO_BEGIN * self._deadline
        begin_by = max(begin_by, time.monotonic() + _SHARE_AT_LEAST * self._deadline)
        try:
            for path in paths:
                if time.monotonic() > begin_by and not is_within(path, targets):
                    break
                # A database's files are copied one after another, so that they are from one moment.
                for file in [file for file in database_files(path) if file in self._files]:
                    self._save(file, *self._files.pop(file), is_first=path == paths[0])
                self._drop_if_database_changed(path)
        finally:
            self._store.save_size()

    def _save(self, path: str, status: os.stat_result, is_new: bool, *, is_first: bool) -> None:
        started, id = file_time_ns(), ""
        try:
            id, why = self._copy(path, status, is_new)
        except TimeoutError:
            why = "copying it takes too long" if is_first else NOT_SAVED_YET
        except OSError as error:
            why = describe_error(error)
        if id and not changed_before(status, started):
            why = _JUST_WRITTEN
        self._set_entry(path, (signature(status), status.st_mode, id or unsaved_id(status), why))

    def _set_entry(self, path: str, entry: Entry) -> None:
        folder, _, name = path.rpartition("/")
        self._index.entries[folder] = entries = self._index.entries.get(folder) or {}
        entries[name] = entry

    def _copy(self, path: str, status: os.stat_result, is_new: bool) -> tuple[str, str]:
        """The content id, or else the reason why there is none."""
        from hdr.snapshots import copies

        store, settings, size = self._store, self._settings, status.st_size
        if S_ISLNK(status.st_mode):
            return copies.save_bytes(store, os.fsencode(os.readlink(self._disk.absolute(path)))), ""
        if size > limits_of(settings)[0]:
            return "", why_no_room(store, settings, size, is_new=is_new)
        if not self._has_made_room and _bytes_over_limit(store, settings, size, is_new=is_new) > 0:
            from hdr.snapshots.local_data.cleanup import remove_old_copies

            self._has_made_room = True
            waiting = size + sum([each.st_size for each, _ in self._files.values()])
            remove_old_copies(store, self._index, _bytes_over_limit(store, settings, waiting, is_new=is_new))
        why = why_no_room(store, settings, size, is_new=is_new)
        # A file that was only touched needs no room, but a new one is not read just to find that out.
        if why and is_new:
            return "", why
        id = copies.save_file(store, self._disk.absolute(path), status, self._finish_by, may_add=not why)
        return id, "" if id else why or BEING_WRITTEN

    def _drop_if_database_changed(self, path: str) -> None:
        """Copies of a database and its log from different moments would be a corrupt database."""
        files = database_files(path)
        entries = {file: entry for file in files if (entry := self._index.entry(file))}
        if len(entries) < 2:
            return
        now = {file: signature(status) for file in files if (status := self._disk.try_stat(file))}
        if any(entry[0] != now.get(file) for file, entry in entries.items()):
            for file, (was, mode, _, _) in entries.items():
                self._set_entry(file, (was, mode, UNSAVED_PREFIX + was, BEING_WRITTEN))
