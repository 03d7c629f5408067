"""Works out what an undo would do, without changing anything."""

import os
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from stat import S_ISDIR, S_ISREG

from hdr.gate.policy_data import SnapshotSettings
from hdr.path_kinds import database_files, is_output
from hdr.snapshots.disk import MEGABYTE, Disk, is_file_or_symlink, unsaved_id
from hdr.snapshots.file_history import content_of
from hdr.snapshots.git_store import ContentUnavailable, blob_id
from hdr.snapshots.local_data.saving import limits_of
from hdr.snapshots.model import (
    DISPOSABLE_AND_LARGE,
    ModePair,
    StepRecord,
    Version,
    VersionPair,
    content_id_of,
    is_in_git,
    is_stored,
    is_unsaved,
)
from hdr.snapshots.recovery.birth_time import birth_time_ns
from hdr.snapshots.recovery.merge import merge
from hdr.snapshots.recovery.session_steps import (
    SessionSteps,
    changes_by_path,
    with_changes,
    without_gits_changes,
)
from hdr.snapshots.recovery.undo_databases import plan_databases
from hdr.snapshots.recovery.writer import DRAFT_NAME
from hdr.util.paths import is_under, is_within, parent_folders
from hdr.util.text import folded, shell_word
from hdr.worktree.file_stat import is_before
from hdr.worktree.files import ignored_or_cached


@dataclass
class FileAction:
    path: str
    current: Version | None
    wanted: Version | None
    merged: bytes | None = None  # the content of `wanted`, if it comes from a merge

    @property
    def verb(self) -> str:
        return "remove" if self.wanted is None else "restore" if self.merged is None else "merge"


@dataclass
class UndoPlan:
    records: Sequence[StepRecord]
    scope: Sequence[str]
    actions: list[FileAction] = field(default_factory=list)
    # The paths that are left alone, each with the reason.
    cannot_undo: dict[str, str] = field(default_factory=dict)
    maybe_by_person: dict[str, str] = field(default_factory=dict)
    maybe_only_copy: dict[str, str] = field(default_factory=dict)
    left_to_git: set[str] = field(default_factory=set)  # the paths whose changes came with commits
    # Each folder's current and wanted mode. A folder is removed only if it is empty.
    folders: dict[str, ModePair] = field(default_factory=dict)

    @property
    def steps(self) -> list[int]:
        return sorted({record.step for record in self.records})

    @property
    def left_alone(self) -> dict[str, str]:
        return self.maybe_by_person | self.maybe_only_copy | self.cannot_undo

    def includes(self, path: str) -> bool:
        return not self.scope or is_within(path, self.scope)

    @property
    def is_empty(self) -> bool:
        return not self.actions and not self.folders

    @property
    def unsaved(self) -> dict[str, str]:
        """The paths that the steps may have changed without a record of it, each with the reason."""
        unsaved = {path: why for record in self.records for path, why in record.unsaved.items()}
        changed = {path for record in self.records for path in record.changes}
        return {path: why for path, why in unsaved.items() if path not in changed and self.includes(path)}


class _CannotUndo(Exception):
    """The file is left alone. The message is the reason."""


def safe_to_undo(record: StepRecord, *, edits: bool = False, additions: bool = False) -> StepRecord:
    """Of the changes that a person had time to make, keep only deletions and the kinds that are asked for.

    Those are the changes of unknown origin in a step that waited for an answer, or whose end was not seen.
    """
    if not (record.end_not_seen or record.was_asked):
        return record
    return with_changes(
        record,
        lambda path, old, new: (
            record.origin_of(path) != "unknown" or new is None or (edits if old else additions)
        ),
    )


class UndoPlanner:
    def __init__(self, steps: SessionSteps, settings: SnapshotSettings) -> None:
        self._steps, self._store, self._disk = steps, steps.store, Disk(steps.workspace.root)
        self._max_file_bytes = max(settings["max_file_mb"] * MEGABYTE, limits_of(settings)[0])
        self._contents: dict[str, bytes] = {}  # by id, the current and merged contents of one file

    def plan(
        self,
        records: Sequence[StepRecord],
        scope: Sequence[str],
        *,
        by_number: bool,
        whole_session: bool,
        undone: Container[str],
    ) -> UndoPlan:
        """`by_number` says that a person gave the step's number. Paths within `undone` are skipped."""
        logs = [
            file for path in scope for file in database_files(path) if any(file in r.changes for r in records)
        ]
        scope = list(dict.fromkeys([*scope, *logs]))
        plan = UndoPlan(records, scope)
        if whole_session:
            brought = [path for record in records for path, by in record.origins.items() if by == "git"]
            brought += [path for record in records for path in record.after_git]
            plan.left_to_git = set(filter(plan.includes, brought))
            records = list(map(without_gits_changes, records))
        by_path = by_number and bool(scope)
        safe = [safe_to_undo(record, edits=by_number, additions=by_path) for record in records]
        for record, safe_part in zip(records, safe, strict=True):
            for path in sorted(changes_by_path([record], scope).keys() - safe_part.changes.keys()):
                advice = f"if step {record.step} did, run `hdr undo {record.step} {shell_word(path)}`"
                plan.maybe_by_person[path] = f"a person may have changed it; {advice}"
        to_undo = {
            p: changes for p, changes in changes_by_path(safe, scope).items() if not is_within(p, undone)
        }
        for database in plan_databases(self._store, records, to_undo, self._current_version):
            for path in database.files:
                if to_undo.pop(path, None) and database.why_not:
                    plan.cannot_undo[path] = database.why_not
            if plan.maybe_by_person.keys().isdisjoint(database.files):
                plan.actions += [FileAction(path, *pair) for path, pair in database.changes.items()]
        for path, changes in sorted(to_undo.items()):
            try:
                if action := self._plan_file(path, changes):
                    plan.actions.append(action)
            except _CannotUndo as reason:
                plan.cannot_undo[path] = str(reason)
            except ContentUnavailable:
                if not ignored_or_cached(self._store.workspace, [path]):
                    raise
                plan.cannot_undo[path] = "its copy was removed to make room, or is damaged"
            except OSError as error:
                plan.cannot_undo[path] = f"it cannot be read: {error.strerror}"
        self._keep_respelled_files(plan, records)
        if not by_path:
            self._keep_only_copies(plan, records)
        removed = {action.path for action in plan.actions if action.wanted is None}
        for action in plan.actions:
            if action.wanted and (obstacle := self._obstacle(action.path, removed)):
                plan.cannot_undo[action.path] = obstacle
        plan.actions = [action for action in plan.actions if action.path not in plan.cannot_undo]
        self._plan_folders(plan, records, removed)
        return plan

    def _keep_respelled_files(self, plan: UndoPlan, records: Sequence[StepRecord]) -> None:
        """After `git mv a A` on a disk that ignores case, to remove `A` would remove `a` too."""
        workspace = self._steps.workspace
        removals = {folded(action.path): action.path for action in plan.actions if action.wanted is None}
        if not (removals and workspace.tree and workspace.ignores_case):
            return
        earlier = [path for record in records for path, (old, _) in record.changes.items() if old]
        earlier += [entry.path for entry in workspace.tree.status().entries if entry.head_mode]
        for path in earlier:
            if (removal := removals.get(folded(path), path)) != path:
                plan.cannot_undo[removal] = f"on this disk it is the same file as {path}; rename it back"
        plan.actions = [action for action in plan.actions if action.path not in plan.cannot_undo]

    def _keep_only_copies(self, plan: UndoPlan, records: Sequence[StepRecord]) -> None:
        """Leave a new file alone if it may have been moved or made from one that does not come back."""
        removals = {action.path: action.current for action in plan.actions if action.wanted is None}
        restored = {content_id_of(action.wanted) for action in plan.actions}
        for record in [record for record in records if not record.undoes]:
            lost = [p for p in self._steps.gone_unsaved(record) if record.unsaved[p] != DISPOSABLE_AND_LARGE]
            replaced = {old.content_id: path for path, (old, _) in record.changes.items() if old}
            added = [path for path, (old, _) in record.changes.items() if old is None and path in removals]
            moved_and_edited = _count_of_vanished_files(record)
            for path in added:
                id, status = content_id_of(removals[path]), self._disk.try_stat(path)
                if id in restored or status is None or not status.st_size:
                    continue
                born = birth_time_ns(self._disk.absolute(path), status)
                if lost or replaced.get(id) in plan.cannot_undo:
                    why = f"it may be all that is left of {lost[0] if lost else replaced[id]}"
                elif record.opaque and id not in replaced and is_before(born, record.started):
                    if (moved_and_edited := moved_and_edited - 1) >= 0:
                        continue
                    why = "it is older than the step, so it may have been moved here"
                else:
                    continue
                plan.maybe_only_copy[path] = f"{why}; `hdr undo {record.step} {shell_word(path)}` removes it"
        plan.actions = [action for action in plan.actions if action.path not in plan.maybe_only_copy]

    def _plan_file(self, path: str, changes: Sequence[VersionPair]) -> FileAction | None:
        if all(old == new for old, new in changes):
            return None
        self._contents = {}
        wanted = current = self._current_version(path)
        for old, new in reversed(changes):
            wanted = self._revert(path, wanted, old, new)
        if wanted == current:
            return None
        if is_unsaved(current):
            cause = "it is too large, or no regular file"
            raise _CannotUndo(f"it cannot be set aside first: {cause}")
        action = FileAction(path, current, wanted)
        if wanted and not (current and current.content_id == wanted.content_id):
            action.merged = self._contents.get(wanted.content_id)
            if action.merged is None and is_stored(wanted):
                self._store.get(wanted.content_id)  # so that a damaged store stops the undo before it begins
        return action

    def _current_version(self, path: str) -> Version | None:
        status = self._disk.stat(path)
        if status is None or S_ISDIR(status.st_mode):
            return None
        is_readable = is_file_or_symlink(status) and status.st_size <= self._max_file_bytes
        content = self._disk.read(path, status) if is_readable else None
        return Version(status.st_mode, unsaved_id(status) if content is None else self._remember(content))

    def _remember(self, content: bytes) -> str:
        id = blob_id(content)
        self._contents[id] = content
        return id

    def _content(self, path: str, version: Version) -> bytes:
        if version.content_id in self._contents:
            return self._contents[version.content_id]
        return content_of(self._store, path, version)

    def _is_same(self, path: str, state: Version | None, recorded: Version | None) -> bool:
        """Whether two versions are the same file, even if their content ids are of different kinds."""
        if state == recorded or not state or not recorded or state.mode != recorded.mode:
            return state == recorded
        if is_unsaved(recorded):
            status = self._disk.stat(path)
            return status is not None and recorded.content_id == unsaved_id(status)
        must_read = (is_in_git(state) or is_in_git(recorded)) and not is_unsaved(state)
        return must_read and self._content(path, state) == self._content(path, recorded)

    def _revert(
        self, path: str, state: Version | None, old: Version | None, new: Version | None
    ) -> Version | None:
        """What a file in `state` would be without the change from `old` to `new`."""
        is_unchanged_since = self._is_same(path, state, new)
        if old == new or (not is_unchanged_since and self._is_same(path, state, old)):
            return state
        if is_unsaved(old):
            raise _CannotUndo("what it was before is not saved")
        if is_unchanged_since or (state is None and is_unsaved(new)):
            return old
        if state is None:
            raise _CannotUndo("it was deleted later")
        if old is None or new is None:
            raise _CannotUndo("it was changed later" if new else "it was written again later")
        merged = None
        if all(S_ISREG(version.mode) and not is_unsaved(version) for version in (state, old, new)):
            merged = merge(*[self._content(path, version) for version in (new, state, old)])
        if merged is None:
            raise _CannotUndo("later changes conflict with taking it back")
        mode = old.mode if state.mode == new.mode else state.mode
        return Version(mode, old.content_id if blob_id(merged) == old.content_id else self._remember(merged))

    def _obstacle(self, path: str, removed: set[str]) -> str | None:
        """Why nothing can be written at a path, even after the files in `removed` are gone."""
        for folder in parent_folders(path):
            if self._disk.try_stat(folder) and not self._disk.is_folder(folder) and folder not in removed:
                return f"{folder} is no longer a folder"
        if self._disk.folder_mode(path) and not self._becomes_empty(path, removed):
            return "a folder with other files is in its place"
        return None

    def _becomes_empty(self, folder: str, removed: set[str], created: Container[str] | None = None) -> bool:
        """Whether only empty subfolders would remain. With `created`, those must all be among it."""
        try:
            names = [name for name in os.listdir(self._disk.absolute(folder)) if name != DRAFT_NAME]
        except OSError:
            return False
        return all(
            self._disk.is_folder(path)
            and (created is None or path in created)
            and self._becomes_empty(path, removed, created)
            for name in names
            if (path := f"{folder}/{name}") not in removed
        )

    def _plan_folders(self, plan: UndoPlan, records: Sequence[StepRecord], removed: set[str]) -> None:
        net_modes: dict[str, ModePair] = {}
        for record in records:
            for folder, (old, new) in record.folders.items():
                if not record.end_not_seen or new is None or any(is_under(path, folder) for path in removed):
                    net_modes[folder] = (net_modes[folder][0] if folder in net_modes else old, new)
        created = {folder for folder, (old, _) in net_modes.items() if old is None}
        enclosing = {folder for action in plan.actions for folder in parent_folders(action.path)}
        for folder, (old, new) in sorted(net_modes.items()):
            status = None if folder in removed else self._disk.try_stat(folder)
            current = status.st_mode if status else None
            if old in (new, current) or not (plan.includes(folder) or folder in enclosing):
                continue
            if old is None:
                can_undo = S_ISDIR(current or 0) and self._becomes_empty(folder, removed, created)
            else:
                can_undo = current == new and (current is not None or not self._obstacle(folder, removed))
            if can_undo:
                plan.folders[folder] = (current, old)


def _count_of_vanished_files(record: StepRecord) -> int:
    """Files that are gone from their path and appear nowhere unchanged. Each may be renamed and edited."""
    now = {new.content_id for _, new in record.changes.values() if new}
    gone = [old for path, (old, new) in record.changes.items() if old and not new and not is_output(path)]
    return sum(old.content_id not in now for old in gone)
