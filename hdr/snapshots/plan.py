"""What an undo would do. Making a plan changes nothing."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from stat import S_ISDIR, S_ISLNK, S_ISREG
from typing import TYPE_CHECKING, Any

from hdr.path_kinds import TEMP_FOLDERS
from hdr.snapshots.disk import MEGABYTE, Disk
from hdr.snapshots.history import content_of
from hdr.snapshots.merge import merge
from hdr.snapshots.model import Record, is_stored, is_unsaved, is_within, parents
from hdr.snapshots.store import blob_id
from hdr.snapshots.timeline import Timeline, chains
from hdr.snapshots.writer import DRAFT
from hdr.util.errors import HdrError
from hdr.util.paths import is_under
from hdr.util.text import shell_word
from hdr.worktree.file_stat import signature

if TYPE_CHECKING:
    from hdr.snapshots.model import Pair, Version


@dataclass
class Action:
    path: str
    current: "Version | None"
    wanted: "Version | None"
    merged: bytes | None = None  # the bytes of `wanted`, where no step had them

    @property
    def verb(self) -> str:
        return "remove" if self.wanted is None else "restore" if self.merged is None else "merge"


@dataclass
class UndoPlan:
    records: Sequence[Record]
    scope: Sequence[str]
    actions: list[Action] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)  # by path, why it is left alone
    doubts: dict[str, str] = field(default_factory=dict)  # changes that may be a person's, and stay
    # By folder, its mode now and the mode wanted; None is no folder. One is removed only if empty.
    folders: dict[str, tuple[int | None, int | None]] = field(default_factory=dict)

    @property
    def steps(self) -> list[int]:
        return sorted({record.step for record in self.records})

    @property
    def is_empty(self) -> bool:
        return not self.actions and not self.folders

    @property
    def gaps(self) -> dict[str, str]:
        """What the steps may have changed unseen."""
        gaps = {path: why for record in self.records for path, why in record.gaps.items()}
        changed = {path for record in self.records for path in record.changes}
        return {
            path: why
            for path, why in gaps.items()
            if path not in changed and (not self.scope or is_within(path, self.scope))
        }

    @property
    def head_command(self) -> str | None:
        """The git command that would put HEAD back, where the steps moved it."""
        moves = [record.moved for record in self.records if record.moved]
        if not moves or self.scope or moves[0][0] == moves[-1][1]:
            return None
        (branch, commit), (branch_now, _) = moves[0][0], moves[-1][1]
        has_files = any(record.changes for record in self.records)
        if commit is None:
            return "git update-ref -d HEAD" if branch == branch_now else None
        reset = f"git reset --{'mixed' if has_files else 'soft'} {commit[:12]}"
        if branch == branch_now:
            return reset
        # With the files already as they were, a plain switch would refuse.
        back = f"git switch {shell_word(branch)}" if branch else f"git switch --detach {commit[:12]}"
        return f"git switch --detach && {reset} && {back}" if has_files or len(moves) > 1 else back


class _Kept(Exception):
    """The file is left alone, for this reason."""


def last_change(timeline: Timeline, scope: Sequence[str]) -> tuple[list[Record], list[str]]:
    """The last call that changed files and has not been taken back, and the paths at which it has.

    A call that only wrote temporary files comes last.
    """
    workspace, taken = timeline.workspace, timeline.taken_back()
    scratch = [os.path.realpath(folder) for folder in (*TEMP_FOLDERS, tempfile.gettempdir())]
    passed_over = None
    for record in reversed(timeline.records):
        done = list(taken.get(record.step, {}))
        if record.undoes or "" in done:
            continue
        if record.status == "failed":
            raise HdrError(
                f"what step {record.step} changed is unknown: {', '.join(record.gaps.values())}",
                hint="`hdr undo STEP` takes back an earlier step, and `hdr log` lists them.",
            )
        paths = [path for path in chains([_certain(record)], scope) if not is_within(path, done)]
        if any(
            not any(is_under(path, folder) for folder in scratch) or is_under(path, workspace.home)
            for path in paths
        ):
            return timeline.between(record.step, record.step), done
        if paths:
            passed_over = passed_over or (timeline.between(record.step, record.step), done)
    return passed_over or ([], [])


def _certain(record: Record, *, edits: bool = False, additions: bool = False) -> Record:
    """Where a person may have made some of a record's changes, only bringing files back is safe."""
    if not record.unsure:
        return record
    changes = {
        path: (old, new)
        for path, (old, new) in record.changes.items()
        if new is None or (edits if old else additions)
    }
    return Record.of({**vars(record), "changes": changes})


class Planner:
    def __init__(self, timeline: Timeline, settings: Mapping[str, Any]) -> None:
        self._workspace, self._store = timeline.workspace, timeline.store
        self._disk = Disk(self._workspace.root)
        self._largest = settings["max_file_mb"] * MEGABYTE
        self._contents: dict[str, bytes] = {}  # of the file in hand: now, and merged

    def plan(
        self, records: Sequence[Record], scope: Sequence[str], *, named: bool, done: Sequence[str] = ()
    ) -> UndoPlan:
        """`named`: a person gave the step's number. Paths within `done` are passed over."""
        plan = UndoPlan(records, scope)
        certain = [_certain(record, edits=named, additions=named and bool(scope)) for record in records]
        for record, part in zip(records, certain, strict=True):
            for path in sorted(chains([record], scope).keys() - part.changes.keys()):
                command = f"hdr undo {record.step} {shell_word(path)}"
                plan.doubts[path] = (
                    f"a person may have changed it; if step {record.step} did, run `{command}`"
                )
        for path, chain in sorted(chains(certain, scope).items()):
            try:
                action = None if is_within(path, done) else self._action(path, chain)
                plan.actions += [action] if action else []
            except _Kept as kept:
                plan.kept[path] = str(kept)
            except OSError as error:
                plan.kept[path] = f"it cannot be read: {error.strerror}"
        removed = {action.path for action in plan.actions if action.wanted is None}
        for action in plan.actions:
            if action.wanted and (why := self._obstacle(action.path, removed)):
                plan.kept[action.path] = why
        plan.actions = [action for action in plan.actions if action.path not in plan.kept]
        self._plan_folders(plan, removed)
        return plan

    def _action(self, path: str, chain: Sequence["Pair"]) -> Action | None:
        if all(old == new for old, new in chain):
            return None
        self._contents = {}
        state = current = self._current(path)
        for old, new in reversed(chain):
            state = self._take_back(path, state, old, new)
        if state == current:
            return None
        if is_unsaved(current):
            raise _Kept("it cannot be set aside first: it is larger than max_file_mb, or no regular file")
        is_merged = state and state[1] in self._contents and not (current and current[1] == state[1])
        if state and is_stored(state) and state[1] not in self._contents:
            self._store.get(state[1])  # a store that is damaged stops the undo before it begins
        merged = self._contents[state[1]] if state and is_merged else None
        return Action(path, current, state, merged)

    def _current(self, path: str) -> "Version | None":
        status = self._disk.stat(path)
        if status is None or S_ISDIR(status.st_mode):
            return None
        is_readable = (S_ISREG(status.st_mode) or S_ISLNK(status.st_mode)) and status.st_size <= self._largest
        content = self._disk.read(path, status) if is_readable else None
        return status.st_mode, "?" + signature(status) if content is None else self._hold(content)

    def _hold(self, content: bytes) -> str:
        id = blob_id(content)
        self._contents[id] = content
        return id

    def _content(self, path: str, version: "Version") -> bytes:
        if version[1] in self._contents:
            return self._contents[version[1]]
        return content_of(self._workspace, self._store, path, version)

    def _is(self, path: str, state: "Version | None", version: "Version | None") -> bool:
        if state == version or not state or not version or state[0] != version[0]:
            return state == version
        if is_unsaved(version):
            status = self._disk.stat(path)
            return status is not None and version[1] == "?" + signature(status)
        is_comparable = "git:" in (state[1][:4], version[1][:4]) and not is_unsaved(state)
        return is_comparable and self._content(path, state) == self._content(path, version)

    def _take_back(
        self, path: str, state: "Version | None", old: "Version | None", new: "Version | None"
    ) -> "Version | None":
        """What a file in `state` would be without the change from `old` to `new`."""
        is_as_left = self._is(path, state, new)
        if old == new or (not is_as_left and self._is(path, state, old)):
            return state
        if is_unsaved(old):
            raise _Kept("what it was before is not saved")
        if is_as_left or (state is None and is_unsaved(new)):
            return old
        if state is None:
            raise _Kept("it was deleted later")
        if old is None or new is None:
            raise _Kept("it was changed later" if new else "it was written again later")
        merged = None
        if all(S_ISREG(version[0]) and not is_unsaved(version) for version in (state, old, new)):
            merged = merge(*[self._content(path, version) for version in (new, state, old)])
        if merged is None:
            raise _Kept("later changes conflict with taking it back")
        mode = old[0] if state[0] == new[0] else state[0]
        return mode, old[1] if blob_id(merged) == old[1] else self._hold(merged)

    def _obstacle(self, path: str, removed: set[str]) -> str | None:
        for folder in parents(path):
            if self._mode(folder) and not self._disk.is_folder(folder) and folder not in removed:
                return f"{folder} is no longer a folder"
        if S_ISDIR(self._mode(path) or 0) and not self._becomes_empty(path, removed):
            return "a folder with other files is in its place"
        return None

    def _mode(self, path: str) -> int | None:
        try:
            status = self._disk.stat(path)
        except OSError:
            return None
        return status and status.st_mode

    def _becomes_empty(
        self, folder: str, removed: set[str], *, created: Mapping[str, Any] | None = None
    ) -> bool:
        """With `created`, other folders count as content."""
        try:
            paths = [f"{folder}/{name}" for name in os.listdir(self._disk.absolute(folder)) if name != DRAFT]
        except OSError:
            return False
        return all(
            path in removed
            or (
                self._disk.is_folder(path)
                and (created is None or path in created)
                and self._becomes_empty(path, removed, created=created)
            )
            for path in paths
        )

    def _plan_folders(self, plan: UndoPlan, removed: set[str]) -> None:
        modes: dict[str, tuple[int | None, int | None]] = {}
        for record in plan.records:
            for folder, (old, new) in record.folders.items():
                if not record.unsure or new is None or any(is_under(path, folder) for path in removed):
                    modes[folder] = (modes.get(folder, (old,))[0], new)
        created = {folder: None for folder, (old, _) in modes.items() if old is None}
        around = {folder for action in plan.actions for folder in parents(action.path)}
        for folder, (old, new) in sorted(modes.items()):
            now = self._mode(folder) if folder not in removed else None
            if (
                old == new
                or now == old
                or (plan.scope and folder not in around and not is_within(folder, plan.scope))
            ):
                continue
            if old is None:
                is_due = S_ISDIR(now or 0) and self._becomes_empty(folder, removed, created=created)
            else:
                is_due = now == new and (now is not None or not self._obstacle(folder, removed))
            if is_due:
                plan.folders[folder] = (now, old)
