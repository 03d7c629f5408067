"""What changed between the snapshot before a step and the disk after it."""

from __future__ import annotations

import os
from stat import S_ISDIR, S_ISREG

from hdr.repo import GitError
from hdr.snapshots import commits
from hdr.snapshots.model import UNKNOWN, VANISHED, git_mode, is_stored, is_unsaved, is_within, parents
from hdr.worktree.file_stat import changed_before, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from hdr.snapshots.disk import Saver
    from hdr.snapshots.model import Record, Snapshot, Version
    from hdr.workspace import Workspace


class Comparison:
    """Fills a record with changes, folders and gaps. With `scope`, only what lies in it counts."""

    def __init__(
        self,
        workspace: Workspace,
        saver: Saver,
        record: Record,
        before: Snapshot,
        after: Snapshot,
        scope: Mapping[str, None] | None,
    ) -> None:
        self._workspace, self._saver, self._record = workspace, saver, record
        self._before, self._after, self._scope = before, after, scope

    def run(self) -> None:
        record, before, after = self._record, self._before, self._after
        record.gaps |= {path: why for path, why in (before.gaps | after.gaps).items() if self._counts(path)}
        paths = [path for path in self._candidates() if self._counts(path)]
        new = {path: after.files[path] for path in paths if path in after.files}
        new |= self._saver.save([path for path in paths if path not in new])
        old, committed = before.versions(paths)
        old |= commits.versions(self._workspace, self._saver, before, committed)
        if not before.has_all_folders:
            # Their permissions were not looked at, and a private file must not come back public.
            for path in committed:
                if (was := old[path]) and (now := new[path]) and git_mode(was[0]) == git_mode(now[0]):
                    old[path] = (now[0] if S_ISREG(now[0]) else was[0], was[1])
        for path in sorted(paths):
            if old[path] != new[path] and not self._is_untouched(path, old[path], new[path]):
                record.changes[path] = (old[path], new[path])
        self._doubt_old_files()
        for path, (was, now) in record.changes.items():
            if is_unsaved(was) or is_unsaved(now):
                record.gaps.setdefault(path, self._saver.gaps.get(path, "it was not saved before"))
        record.gaps |= {path: why for path, why in self._saver.gaps.items() if path in committed}
        self._name_what_vanished()
        self._compare_folders()
        if (was_at := before.position()) and (now_at := after.position()) and was_at != now_at:
            record.moved = [was_at, now_at]

    def _counts(self, path: str) -> bool:
        return self._scope is None or is_within(path, self._scope)

    def _candidates(self) -> set[str]:
        before, after = self._before, self._after
        paths = {path for path, version in before.files.items() if after.files.get(path, 0) != version}
        # A new ignored file is a build's business, unless the call named it.
        paths |= after.files.keys() - before.files.keys() - after.ignored.keys() - after.spares.keys()
        # Editors and servers write in ignored folders all the time.
        paths -= {path for path in paths & before.spares.keys() if self._status(path)}
        if before.repositories and after.repositories:
            for folder in before.repositories | after.repositories:
                old, new = before.repositories.get(folder), after.repositories.get(folder)
                try:
                    found = commits.differing(self._workspace, old, new)
                    paths |= {f"{folder}/{path}" if folder else path for path in found}
                except GitError as error:
                    is_gone = old and folder and not os.path.exists(old["objects"])
                    if is_gone:
                        self._record.gaps[folder + "/.git"] = "a repository's history is not saved"
                    else:
                        self._record.gaps[folder] = error.message
        return paths

    def _status(self, path: str) -> os.stat_result | None:
        try:
            return self._saver.stat(path)
        except OSError:
            return None

    def _is_old(self, path: str) -> bool:
        status = self._status(path)
        return status is not None and changed_before(status, self._record.started)

    def _is_untouched(self, path: str, old: Version | None, new: Version | None) -> bool:
        """Where the bytes cannot be compared, the file's times still can."""
        if old == UNKNOWN and new is None:
            return True
        if old is None or new is None or (is_stored(old) and is_stored(new)):
            return False
        if is_unsaved(old) and old != UNKNOWN:
            status = self._status(path)
            return status is not None and old[1] == "?" + signature(status)
        return self._is_old(path)

    def _doubt_old_files(self) -> None:
        """A file that is older than the step was moved, or hidden from git. It was not created."""
        changes = self._record.changes
        displaced = {old[1] for old, _ in changes.values() if old}
        if any(name.startswith("git:") for name in displaced):
            return
        for path, (old, new) in list(changes.items()):
            is_named = is_within(path, self._before.covered)
            if old is None and new and new[1] not in displaced and not is_named and self._is_old(path):
                changes[path] = (UNKNOWN, new)
                self._record.gaps[path] = "it is older than the step, and came from where hdr did not look"

    def _name_what_vanished(self) -> None:
        for path in self._before.exposed:
            if self._counts(path) and self._status(path) is None:
                self._record.gaps[path] = VANISHED

    def _compare_folders(self) -> None:
        record, before, after = self._record, self._before, self._after
        added = [path for path, (old, _) in record.changes.items() if old is None]
        # Where folders are not listed, one that gains a file may be new. Undo removes it only if empty.
        around = {folder for path in (*added, *before.covered) for folder in (path, *parents(path))}
        for folder in sorted(before.folders.keys() | after.folders.keys() | around):
            old, status = before.folders.get(folder), self._status(folder) if folder else None
            new = status.st_mode if status and S_ISDIR(status.st_mode) else None
            is_seen = before.has_all_folders or folder in around or is_within(folder, before.covered)
            if old is None and (not is_seen or is_within(folder, before.unseen)):
                continue
            if old != new and (self._counts(folder) or folder in around):
                record.folders[folder] = (old, new)


def yield_to(record: Record, others: Sequence[Record]) -> None:
    """Take out of a record what the steps that ended while it ran have already accounted for."""
    for path, (old, new) in list(record.changes.items()):
        claims = [other for other in others if path in other.changes]
        # A call that names its file knows better than one that only ran at the same time.
        claims = [c for c in claims if record.opaque or not c.opaque or c.started > record.started]
        if not claims:
            continue
        first, last = claims[0].changes[path][0], claims[-1].changes[path][1]
        if claims[0].started <= record.started or first == old:
            old = last
        elif last == new:
            new, record.overtaken = first, True
        if old == new:
            del record.changes[path]
        else:
            record.changes[path] = (old, new)
    for other in others:
        record.folders = {path: pair for path, pair in record.folders.items() if path not in other.folders}
        if other.moved and record.moved and list(other.moved[1]) == record.moved[1]:
            record.moved = []
