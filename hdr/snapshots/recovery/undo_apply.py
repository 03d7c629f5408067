"""Applies an undo's plan, as a step of its own.

The current contents are in the store, and the step is in the log, before the first file changes.
So an undo that is killed or fills the disk loses nothing, and running it again finishes it.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from hdr.path_kinds import database_files
from hdr.snapshots.disk import Disk
from hdr.snapshots.file_history import add_to_history, content_of
from hdr.snapshots.git_store import ContentUnavailable, SnapshotStore
from hdr.snapshots.model import StepRecord, change_kind, content_id_of, is_stored
from hdr.snapshots.recovery.session_steps import SessionSteps
from hdr.snapshots.recovery.undo_plan import FileAction, UndoPlan
from hdr.snapshots.recovery.writer import FileWriter
from hdr.state.records import ChangedFile, UndoRecord
from hdr.util.errors import HdrError
from hdr.util.paths import parent_folders

_MAX_CHANGES_IN_JOURNAL = 200


@dataclass
class UndoResult:
    record: StepRecord
    failures: dict[str, str] = field(default_factory=dict)  # by path, why it is not as planned

    @contextmanager
    def noting_failure(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failures[path] = error.strerror or str(error)
        except ContentUnavailable as error:
            self.failures[path] = str(error)


def apply_undo(steps: SessionSteps, plan: UndoPlan) -> UndoResult:
    """The caller holds the work tree's lock."""
    workspace = steps.workspace
    store = SnapshotStore(workspace, durable=True)
    try:
        record = _write_ahead(steps, store, plan)
    except OSError as error:
        raise HdrError(
            f"the files cannot be set aside first ({error.strerror}), so nothing was changed",
            hint=f"Make room in {store.folder.path}, or make it writable, and run the command again.",
        ) from None
    result, writer = UndoResult(record), FileWriter(workspace.root)
    for path in [path for earlier in steps.records if not earlier.finished for path in earlier.changes]:
        with suppress(OSError):
            writer.remove_draft_beside(path)
    _change_files(steps, plan, writer, result)
    record.changes = {path: pair for path, pair in record.changes.items() if path not in result.failures}
    record.folders, record.ended = writer.changed_folders, time.time_ns()
    record.finished = bool(record.changes or record.folders)
    if left := [*result.failures, *plan.cannot_undo]:
        # Only what was done counts as undone, so the next undo goes on with this step.
        unfinished = {folder for path in left for folder in (path, *parent_folders(path))}
        record.scope = sorted({*record.changes, *record.folders} - unfinished)
        record.finished = bool(record.scope)
    changes: list[ChangedFile] = [{"path": p, "change": change_kind(v)} for p, v in record.changes.items()]
    entry: UndoRecord = {
        "type": "undo",
        "step": record.step,
        "undoes": record.undoes,
        "changes": changes[:_MAX_CHANGES_IN_JOURNAL],
        "changed": len(changes),
    }
    # If the disk is full, the record that was written ahead remains.
    with suppress(OSError):
        store.log.append(record)
        add_to_history(store, record)
        steps.session.record(workspace.root, [entry])
    return result


def _write_ahead(steps: SessionSteps, store: SnapshotStore, plan: UndoPlan) -> StepRecord:
    """Save everything that the undo will replace, and log the undo as unfinished."""
    store.prepare_for_writing()
    disk = Disk(steps.workspace.root)
    for action in plan.actions:
        status = disk.stat(action.path) if action.current else None
        if status and (content := disk.read(action.path, status)) is not None:
            store.put(content)
        if action.merged is not None:
            store.put(action.merged)
        if action.current and not store.has(action.current.content_id):
            raise HdrError(f"{action.path} has just changed", hint="Run the command again.")
    for open_step in [record for record in steps.not_logged if record in plan.records]:
        store.commit_changes(open_step)
        store.log.append(open_step)
    label = f"hdr undo {plan.steps[0] if len(plan.steps) == 1 else '--all'}"
    record = StepRecord(steps.session.key, steps.session.next_step(), label, time.time_ns(), finished=False)
    record.changes = {action.path: (action.current, action.wanted) for action in plan.actions}
    record.undoes, record.scope = plan.steps, list(plan.scope)
    store.commit_changes(record)
    store.log.append(record)
    return record


def _change_files(steps: SessionSteps, plan: UndoPlan, writer: FileWriter, result: UndoResult) -> None:
    folders = sorted(plan.folders.items())
    for folder, (current, _) in folders:
        if current is not None:
            with result.noting_failure(folder):
                writer.set_folder_mode(folder, current | 0o700)  # writable until the final mode is set
    restored = {content_id_of(action.wanted): action.path for action in plan.actions if action.wanted}
    places = {path for action in plan.actions if action.wanted for path in parent_folders(action.path)}
    files = {action.path for action in plan.actions if action.wanted}

    def moved_from(action: FileAction) -> str:
        """Where a file that is to be removed came from, unless it is in the way of what comes back."""
        is_in_the_way = action.path in places or not files.isdisjoint(parent_folders(action.path))
        return "" if action.wanted or is_in_the_way else restored.get(content_id_of(action.current), "")

    def order(action: FileAction) -> tuple[bool, bool, bool]:
        """Removals make room for folders, git checks out after any .gitattributes, and moves end last."""
        return bool(moved_from(action)), action.wanted is not None, not is_stored(action.wanted)

    for action in sorted(plan.actions, key=order):
        with result.noting_failure(action.path):
            if moved_from(action) in result.failures:
                raise ContentUnavailable(f"it stays until {moved_from(action)} is back")
            if not result.failures.keys().isdisjoint(database_files(action.path)):
                raise ContentUnavailable("another file of its database could not be changed")
            _change_file(steps, action, writer)
    for folder, (_, wanted) in folders:
        if wanted is not None:
            with result.noting_failure(folder):
                writer.make_folder(folder)
    for folder, (_, wanted) in reversed(folders):
        with result.noting_failure(folder):
            if wanted is None:
                writer.remove_folder_if_empty(folder)
            else:
                writer.set_folder_mode(folder, wanted)


def _change_file(steps: SessionSteps, action: FileAction, writer: FileWriter) -> None:
    wanted = action.wanted
    content = content_of(steps.store, action.path, wanted) if wanted else b""
    if not Disk(steps.workspace.root).has_content(action.path, [content_id_of(action.current)], math.inf):
        raise ContentUnavailable("it changed while the undo ran")
    if wanted:
        writer.write(action.path, wanted.mode, content)
    else:
        writer.remove(action.path)
