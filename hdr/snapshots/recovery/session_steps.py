"""A session's step records in order, and the combined changes of several steps."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from copy import copy

from hdr.gate.policy_data import SnapshotSettings
from hdr.snapshots.capture import Snapshotter
from hdr.snapshots.disk import Disk
from hdr.snapshots.git_store import ContentUnavailable, SnapshotStore
from hdr.snapshots.model import NOT_LISTED, StepRecord, Version, VersionPair
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.util.paths import is_within, parent_folders
from hdr.workspace import Workspace

_MAX_OPEN_STEPS = 8


class SessionSteps:
    """With `settings`, it includes what steps whose end is not recorded have changed so far."""

    def __init__(self, workspace: Workspace, session: Session, settings: SnapshotSettings | None) -> None:
        self.workspace, self.session = workspace, session
        self.store = SnapshotStore(workspace)
        logged = [record for record in self.store.log.read() if record.session == session.key]
        finished = {record.step for record in logged if record.finished}
        logged = [record for record in logged if record.finished or record.step not in finished]
        self.compared_open_steps: set[int] = set()  # whether or not they have changed anything
        self.not_logged = self._compare_open_steps(settings) if settings else []
        self.records = _in_order_of_changes([*logged, *self.not_logged])
        self.last_step: int = max([session.data.get("steps", 0), *[record.step for record in self.records]])

    def between(self, first: int, last: int) -> list[StepRecord]:
        """The records of these steps. An interrupted undo is included only if it is asked for alone."""
        for number in (first, last):
            self.require_step(number)
        records = [r for r in self.records if first <= r.step <= last and (r.finished or first == last)]
        # If the session's counter and its journal were both lost, a number can have come twice.
        return [r for r in records if first != last or r.started == records[-1].started]

    def require_step(self, number: int) -> None:
        if not 0 <= number <= self.last_step:
            message = f"there is no step {number}: the session has {self.last_step}"
            raise HdrError(message, hint="`hdr log` lists them.")

    def undone_steps(self) -> dict[int, dict[str, list[int]]]:
        """By step and then by path, the undos that took it back and have not been undone themselves."""
        undone: dict[int, dict[str, list[int]]] = {}
        for undo in reversed(self.records):
            for path in undo.scope or [""]:
                if undo.finished and not is_within(path, undone.get(undo.step, {})):
                    for step in undo.undoes:
                        undone.setdefault(step, {}).setdefault(path, []).append(undo.step)
        return undone

    def gone_unsaved(self, record: StepRecord) -> list[str]:
        """The paths of which a step's snapshot has no copy, and which that step may have removed."""
        disk = Disk(self.workspace.root)
        paths = [path for path, why in record.unsaved.items() if path and why != NOT_LISTED]
        gone = [path for path in paths if not disk.try_stat(path)]
        # A later step that knew the path shows that it was still there.
        later = [other for other in self.records if other.step > record.step] if gone else []
        return [path for path in gone if not any(path in other.unsaved for other in later)]

    def _compare_open_steps(self, settings: SnapshotSettings) -> list[StepRecord]:
        """An interrupted call sends no event, and is the one that a person most wants to undo."""
        key = self.session.key
        numbers = sorted(map(int, self.store.step_starts(key).names()), reverse=True)[:_MAX_OPEN_STEPS]
        records: list[StepRecord] = []
        # If the state is read-only, full or damaged, only the steps that ended are known.
        with suppress(OSError, ContentUnavailable), self.workspace.tree_state.lock():
            for start in filter(None, [self.store.load_step_start(key, number) for number in numbers]):
                record, _ = Snapshotter(self.workspace, key, settings).changes_since(start, records)
                record.end_not_seen = True
                self.compared_open_steps.add(record.step)
                if record.changes or record.status == "failed":
                    records.append(record)
        return records


def _in_order_of_changes(records: Iterable[StepRecord]) -> list[StepRecord]:
    """The log has the steps as they ended. No clock is asked, since one can be set back."""
    ordered: list[StepRecord] = []
    for record in records:
        later = (index for index, other in enumerate(ordered) if other.step > record.step)
        ordered.insert(next(later, len(ordered)) if record.changed_again_later else len(ordered), record)
    return ordered


def with_changes(
    record: StepRecord, keep: Callable[[str, Version | None, Version | None], bool]
) -> StepRecord:
    part = copy(record)
    part.changes = {path: (old, new) for path, (old, new) in record.changes.items() if keep(path, old, new)}
    return part


def without_gits_changes(record: StepRecord) -> StepRecord:
    brought = {path for path in record.changes if record.origin_of(path) == "git"}
    part = with_changes(record, lambda path, _old, _new: path not in brought)
    part.changes |= {path: (version, record.changes[path][1]) for path, version in record.after_git.items()}
    gits, own = (
        {folder for path in each for folder in parent_folders(path)} for each in (brought, part.changes)
    )
    part.folders = {
        folder: modes for folder, modes in record.folders.items() if folder in own or folder not in gits
    }
    return part


def changes_by_path(records: Iterable[StepRecord], scope: Sequence[str] = ()) -> dict[str, list[VersionPair]]:
    """Each path's changes in order. Two changes are joined if nothing else changed the file between them."""
    by_path: dict[str, list[VersionPair]] = {}
    places = set(scope)
    for record in records:
        for path, (old, new) in record.changes.items():
            if places and not is_within(path, places):
                continue
            changes = by_path.setdefault(path, [])
            if changes and changes[-1][1] == old:
                changes[-1] = (changes[-1][0], new)
            else:
                changes.append((old, new))
    return by_path


def net_changes(records: Iterable[StepRecord], scope: Sequence[str] = ()) -> dict[str, VersionPair]:
    """Each path's version before the first change and after the last, if they differ."""
    by_path = sorted(changes_by_path(records, scope).items())
    pairs = {path: (changes[0][0], changes[-1][1]) for path, changes in by_path}
    return {path: (old, new) for path, (old, new) in pairs.items() if old != new}
