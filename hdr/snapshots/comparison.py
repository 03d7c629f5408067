"""Works out what changed between the snapshots before and after a step."""

from __future__ import annotations

import os
from stat import S_ISREG

from hdr.path_kinds import database_files
from hdr.repo import GitError
from hdr.snapshots.committed_files import committed_versions, paths_between_commits
from hdr.snapshots.disk import FileCopier, unsaved_id
from hdr.snapshots.model import (
    HISTORY_NOT_SAVED,
    UNKNOWN,
    DataChanges,
    Snapshot,
    StepRecord,
    Version,
    git_mode,
    is_in_git,
    is_stored,
    is_unsaved,
)
from hdr.util.hints import Sequence, fast_dataclass
from hdr.util.paths import is_within, parent_folders
from hdr.worktree.file_stat import changed_before


@fast_dataclass
class SnapshotComparison:
    """Fills in a record's files, folders and unsaved paths. With a `scope`, it ignores other paths."""

    copier: FileCopier
    record: StepRecord
    before: Snapshot
    after: Snapshot
    scope: set[str] | None
    data: DataChanges

    def run(self) -> None:
        record, before, after, copier = self.record, self.before, self.after, self.copier
        record.unsaved |= {p: why for p, why in (before.unsaved | after.unsaved).items() if self._in_scope(p)}
        paths = [path for path in self._possibly_changed() | self._add_local_data() if self._in_scope(path)]
        known = self.data.after | after.files
        new = {path: known[path] for path in paths if path in known}
        new |= copier.copy([path for path in paths if path not in new])
        old, committed = before.look_up(paths)
        old |= committed_versions(copier, before, committed)
        if not before.has_all_folders:
            # Permissions were not read in a large repository. Use the current ones, so that a private file
            # stays private.
            for path in committed:
                if (was := old[path]) and (now := new[path]) and git_mode(was.mode) == git_mode(now.mode):
                    old[path] = Version(now.mode if S_ISREG(now.mode) else was.mode, was.content_id)
        for path in sorted(paths):
            if old[path] != new[path] and not self._is_unchanged_by_stat(path, old[path], new[path]):
                record.changes[path] = (old[path], new[path])
        self._correct_old_files_that_look_new()
        for path, (was, now) in record.changes.items():
            if is_unsaved(was) or (is_unsaved(now) and path not in self.data.after):
                why = self.data.why_unsaved.get(path) or copier.unsaved.get(path, "it was not saved before")
                record.unsaved.setdefault(path, why)
        record.unsaved |= {path: why for path, why in copier.unsaved.items() if path in committed}
        record.unsaved |= {path: why for path, why in self.data.unseen.items() if self._in_scope(path)}
        self._note_database_files()
        self._compare_folders()
        old_head, new_head = before.branch_and_commit(), after.branch_and_commit()
        if old_head and new_head and old_head != new_head:
            record.head_move = [old_head, new_head]

    def _in_scope(self, path: str) -> bool:
        return self.scope is None or is_within(path, self.scope)

    def _add_local_data(self) -> set[str]:
        """Add the earlier versions of changed local data to `before`, and return their paths."""
        before, data, paths = self.before, self.data, set()
        for path, old in data.before.items():
            if path not in data.after and path not in self.after.files and self._is_older_than_step(path):
                continue  # it has only stopped being watched
            paths.add(path)
            # Where git did not ignore the path before, the snapshot knows better what was there.
            if old or is_within(path, before.unscanned):
                before.files.setdefault(path, old)
        return paths

    def _note_database_files(self) -> None:
        """Undo must know all the files of a database, or it could put together ones that do not match."""
        changes = self.record.changes
        others = {file for path in changes for file in database_files(path) if file not in changes}
        present = [path for path in others if self.copier.try_stat(path)]
        self.record.database_files = {
            p: version for p, version in self.copier.copy(present).items() if version
        }

    def _possibly_changed(self) -> set[str]:
        before, after = self.before, self.after
        paths = {path for path, _ in before.files.items() - after.files.items()}
        paths |= after.files.keys() - before.files.keys()
        if before.repositories and after.repositories:
            for folder in before.repositories | after.repositories:
                old, new = before.repositories.get(folder), after.repositories.get(folder)
                try:
                    differing = paths_between_commits(self.copier.workspace, old, new)
                    paths |= {f"{folder}/{path}" if folder else path for path in differing}
                except GitError as error:
                    if old and folder and not os.path.exists(old["objects"]):
                        self.record.unsaved[folder + "/.git"] = HISTORY_NOT_SAVED
                    else:
                        self.record.unsaved[folder] = error.message
        return paths

    def _is_older_than_step(self, path: str) -> bool:
        status = self.copier.try_stat(path)
        return status is not None and changed_before(status, self.record.started)

    def _is_unchanged_by_stat(self, path: str, old: Version | None, new: Version | None) -> bool:
        """Decide by the file's times, for versions whose contents cannot be compared."""
        if old == UNKNOWN and new is None:
            return True
        if old is None or new is None or (is_stored(old) and is_stored(new)):
            return False
        if is_unsaved(old) and old != UNKNOWN:
            status = self.copier.try_stat(path)
            return status is not None and old.content_id == unsaved_id(status)
        return self._is_older_than_step(path)

    def _correct_old_files_that_look_new(self) -> None:
        """A file that is older than the step was moved or was hidden from git, so undo must not remove it."""
        changes, unsaved = self.record.changes, self.record.unsaved
        replaced = {old.content_id for old, _ in changes.values() if old}
        if any(old and is_in_git(old) for old, _ in changes.values()):
            return  # the file may be one of these under a new name, and their ids cannot be compared
        for path, (old, new) in list(changes.items()):
            looks_new = old is None and new and new.content_id not in replaced
            if looks_new and not is_within(path, self.before.scanned) and self._is_older_than_step(path):
                changes[path] = (UNKNOWN, new)
                unsaved[path] = "it is older than the step, and came from where hdr did not look"

    def _compare_folders(self) -> None:
        record, before, after = self.record, self.before, self.after
        added = [path for path, (old, _) in record.changes.items() if old is None]
        # If folders were not listed, one that gains a file may be new. Undo removes it only if it is empty.
        enclosing = {folder for path in (*added, *before.scanned) for folder in (path, *parent_folders(path))}
        for folder in sorted(before.folders.keys() | after.folders.keys() | enclosing):
            old, new = before.folders.get(folder), self.copier.folder_mode(folder)
            was_checked = before.has_all_folders or folder in enclosing or is_within(folder, before.scanned)
            if old is None and (not was_checked or is_within(folder, before.unscanned)):
                continue
            if old != new and (self._in_scope(folder) or folder in enclosing):
                record.folders[folder] = (old, new)
        for folder, old in self.data.folders.items():
            new = self.copier.folder_mode(folder)
            is_known = old or (is_within(folder, before.unscanned) and not self._is_older_than_step(folder))
            if old != new and is_known and self._in_scope(folder):
                record.folders.setdefault(folder, (old, new))


def subtract_concurrent_changes(record: StepRecord, others: Sequence[StepRecord]) -> None:
    """Remove from a record what other steps, which ended while it ran, have already recorded."""
    for path, (old, new) in list(record.changes.items()):
        writers = [other for other in others if path in other.changes]
        # A call that names the file is better evidence than an opaque one that was already running.
        if not record.opaque:
            writers = [other for other in writers if not other.opaque or record.started_before(other)]
        if not writers:
            continue
        before_others, after_others = writers[0].changes[path][0], writers[-1].changes[path][1]
        if not record.started_before(writers[0]) or before_others == old:
            old = after_others
        elif after_others == new:
            new, record.changed_again_later = before_others, True
        if old == new:
            del record.changes[path]
        else:
            record.changes[path] = (old, new)
    for other in others:
        record.folders = {path: modes for path, modes in record.folders.items() if path not in other.folders}
        if other.head_move and record.head_move and other.head_move[1] == record.head_move[1]:
            record.head_move = []
