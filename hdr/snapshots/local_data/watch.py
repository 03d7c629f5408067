"""Brings the index of local data up to date, and tells what has changed since a step started."""

from __future__ import annotations

import os
import zlib

from hdr.snapshots.disk import Disk, unsaved_id
from hdr.snapshots.git_store import SnapshotStore
from hdr.snapshots.local_data import listing
from hdr.snapshots.local_data.index import DataIndex, EarlierState, Entry, Position, version_of
from hdr.snapshots.local_data.quick_check import NAMED_BY_GIT, Listing, changed_folders, stamp_of
from hdr.snapshots.local_data.saving import NOT_SAVED_YET, TRY_AGAIN, DataSaver, limits_of
from hdr.snapshots.model import UNKNOWN, UNSAVED_PREFIX, is_unsaved
from hdr.util.hints import TYPE_CHECKING, Sequence
from hdr.util.paths import is_under, is_within
from hdr.worktree.file_stat import changed_before, file_time_ns, signature

if TYPE_CHECKING:
    from hdr.gate.policy_data import SnapshotSettings

MAX_WATCHED_FILES = 100_000
_CHANGES_BETWEEN_CLEANUPS = 32
_UNSAVED_NAMED_PER_FOLDER = 4


class LocalData:
    """The local data of a work tree. `update` comes first. The caller holds the work tree's lock."""

    def __init__(self, store: SnapshotStore, settings: SnapshotSettings, *, retry_all: bool = False) -> None:
        """With `retry_all`, files that a limit has left out are tried again."""
        self.index = DataIndex(store.workspace)
        self._store, self._disk = store, Disk(store.workspace.root)
        self._saver = DataSaver(store, self.index, settings)
        self._stored = self.index.load_listings()
        self._listings = self._stored.copy()
        self._listings["limits"] = limits_of(settings)
        self._retry_all = retry_all or self._stored["limits"] != self._listings["limits"]
        self._earlier = EarlierState()
        self._read: dict[str, dict[str, Entry]] = {}  # for each folder that was read, its entries before
        self._files_left = MAX_WATCHED_FILES
        self._started = file_time_ns()

    def update(self, ignored: Sequence[str], targets: Sequence[str] = ()) -> None:
        """`ignored` is what `git status` lists. Files within `targets` are saved first."""
        listings = self._listings
        ignored = [*ignored, *listing.data_in_mixed_folders(self._disk, ignored)]
        checksum = zlib.crc32(listing.join_names(ignored))
        if checksum != listings["ignored_checksum"]:
            listings["whole_folders"], listings["single_files"] = listing.select_data(ignored)
            listings["ignored_checksum"] = checksum
        if not (listings["id"] or listings["whole_folders"] or listings["single_files"]):
            return
        listings["id"] = listings["id"] or str(self._started)
        self._list_all()
        self._saver.save_all(set(targets), self._vanished())
        self._note_changes()
        if listings != self._stored or self._read:
            self.index.save(listings, self._earlier)
            if self._earlier.files and self.index.latest_change() % _CHANGES_BETWEEN_CLEANUPS == 0:
                from hdr.snapshots.local_data.cleanup import forget_old_changes

                forget_old_changes(self._store, self.index)

    @property
    def position(self) -> Position:
        return self._listings["id"], self.index.latest_change() if self._listings["id"] else 0

    @property
    def places(self) -> list[str]:
        """The outermost folders and files that hold data."""
        files = self._listings["single_files"].items()
        names = [(folder, name) for folder, joined in files for name in os.fsdecode(joined).split("\0")]
        return self._listings["whole_folders"] + [os.path.join(*each) for each in names]

    @property
    def unwatched(self) -> dict[str, str]:
        """The folders in which a call can change files unseen, each with the reason."""
        unlisted, reasons = self._listings["unlisted"], (listing.TOO_MANY_FILES, listing.NOT_LISTED_YET)
        return {folder: why for folder, (_, why) in unlisted.items() if why in reasons}

    @property
    def unsaved(self) -> dict[str, str]:
        """The folders that are not listed, and of each other folder a few unsaved files, with the reason."""
        unlisted = {folder: why for folder, (_, why) in self._listings["unlisted"].items()}
        files = {path: why for some in self._listings["unsaved"].values() for path, why in some.items()}
        return files | {folder: why for folder, why in unlisted.items() if why != listing.OWN_REPOSITORY}

    def watches(self, folder: str) -> bool:
        return folder in self._listings["folders"] and self._listings["folders"][folder][0] != NAMED_BY_GIT

    def saved_id(self, path: str, status: os.stat_result) -> str:
        """The content id of a file, if it is local data and is saved as it is now."""
        entry = self.index.entry(path) if path.rpartition("/")[0] in self._listings["folders"] else None
        is_saved = entry and entry[0] == signature(status) and not entry[2].startswith(UNSAVED_PREFIX)
        return entry[2] if entry and is_saved else ""

    def state_at(self, position: Position) -> EarlierState | None:
        """What has changed since a position. None if the index was lost meanwhile."""
        id, number = position
        return self.index.state_at(number) if id in ("", self._listings["id"]) else None

    # Listing

    def _list_all(self) -> None:
        listings, before = self._listings, self._stored["folders"]
        changed = changed_folders(self._store.workspace.require_tree(), self.index.folder, before)
        changed |= listings["unsaved"].keys() if self._retry_all else set()
        listings["folders"], listings["unlisted"] = {}, {}
        for folder, names in listings["single_files"].items():
            is_same = self._stored["single_files"].get(folder) == names
            if is_same and folder in before and folder not in changed:
                listings["folders"][folder] = before[folder]
            else:
                contents = listing.read_files(self._disk, folder, names, self._entries_before(folder))
                self._add_listing(folder, None, contents)
        state = self._store.workspace.relative(self._store.workspace.state.folder.path)
        # Shallow folders come first, so that one huge tree does not keep the others from being watched.
        to_list = [folder for folder in listings["whole_folders"] if not is_under(folder, state)]
        for folder in to_list:
            if folder in before and folder not in changed and before[folder][0] != NAMED_BY_GIT:
                listings["folders"][folder] = before[folder]
            else:
                self._list_folder(folder)
            if found := listings["folders"].get(folder):
                self._files_left -= found[1].count(b"\0") + 1
                to_list += [subfolder for subfolder in found[3] if subfolder != state]
        for folder in before.keys() - listings["folders"].keys():
            self._read[folder], self.index.entries[folder] = self._entries_before(folder), {}

    def _list_folder(self, folder: str) -> None:
        status = self._disk.try_stat(folder)
        if status is None or not self._disk.is_folder(folder):
            return
        was_signature, why = self._stored["unlisted"].get(folder, ("", ""))
        try:
            if why == listing.TOO_MANY_FILES and was_signature == signature(status) and not self._retry_all:
                raise listing.NotListed(why)
            if folder not in self._stored["folders"] and self._saver.is_too_late():
                raise listing.NotListed(listing.NOT_LISTED_YET)
            known = self._entries_before(folder)
            if contents := listing.read_folder(self._disk, folder, known, self._files_left):
                self._add_listing(folder, status, contents)
        except listing.NotListed as reason:
            self._listings["unlisted"][folder] = (signature(status), str(reason))

    def _entries_before(self, folder: str) -> dict[str, Entry]:
        return (self.index.entries.get(folder) or {}) if folder in self._stored["folders"] else {}

    def _add_listing(self, folder: str, status: os.stat_result | None, found: listing.FolderContents) -> None:
        """`status` is that of a folder which git ignores whole."""
        before = self._read[folder] = self._entries_before(folder)
        entries = self.index.entries[folder] = {}
        for name, file in found.files.items():
            entry = before.get(name)
            is_same = entry is not None and entry[0] == signature(file)
            if entry and is_same and not (entry[3] in TRY_AGAIN or (entry[3] and self._retry_all)):
                entries[name] = entry
                continue
            unsaved = (signature(file), file.st_mode, unsaved_id(file), NOT_SAVED_YET)
            entries[name] = entry if entry and is_same else unsaved
            self._saver.add(
                os.path.join(folder, name), file, is_new=not entry or is_unsaved(version_of(entry))
            )
        statuses = [*found.files.values(), *filter(None, [status])]
        is_settled = all(changed_before(each, self._started) for each in statuses)
        self._listings["folders"][folder] = (
            signature(status) if status else NAMED_BY_GIT,
            listing.join_names(found.files),
            stamp_of([file.st_ctime_ns for file in found.files.values()]) if is_settled else None,
            found.subfolders,
            status.st_mode if status else 0,
        )

    # What has changed

    def _vanished(self) -> list[Entry]:
        now = {folder: self.index.entries.get(folder) or {} for folder in self._read}
        return [old[name] for folder, old in self._read.items() for name in old.keys() - now[folder].keys()]

    def _note_changes(self) -> None:
        folders, was_unlisted = self._listings["folders"], self._stored["unlisted"]
        self._listings["unsaved"] = {
            f: some for f, some in self._stored["unsaved"].items() if f not in self._read
        }
        for folder, before in self._read.items():
            entries = self.index.entries.get(folder) or {}
            was_unseen = is_within(folder, was_unlisted)
            absent = ("", UNKNOWN.mode, UNKNOWN.content_id, listing.NOT_LISTED_YET) if was_unseen else None
            for name in before.keys() | entries.keys():
                old, new = before.get(name), entries.get(name)
                if _has_changed(old, new):
                    self._earlier.files[os.path.join(folder, name)] = old or absent
            unsaved = [(name, each[3]) for name, each in entries.items() if each[2][0] == UNSAVED_PREFIX]
            some = {os.path.join(folder, name): why for name, why in unsaved[:_UNSAVED_NAMED_PER_FOLDER]}
            self._listings["unsaved"] |= {folder: some} if some else {}
            if any(entry[3] in TRY_AGAIN for entry in entries.values()):
                folders[folder] = (*folders[folder][:2], None, *folders[folder][3:])
            old_mode, new_mode = _mode_of(self._stored["folders"].get(folder)), _mode_of(folders.get(folder))
            if old_mode != new_mode and not was_unseen:
                self._earlier.folders[folder] = old_mode
        for folder, (was_signature, why) in was_unlisted.items():
            status = self._disk.try_stat(folder)
            if status is None or signature(status) != was_signature:
                self._earlier.unlisted[folder] = why


def _has_changed(old: Entry | None, new: Entry | None) -> bool:
    if old and new and old[0] == new[0] and UNSAVED_PREFIX in (old[2][0], new[2][0]):
        return False  # the same version, which is saved on one side only
    return version_of(old) != version_of(new)


def _mode_of(found: Listing | None) -> int | None:
    return (found[4] or None) if found else None
