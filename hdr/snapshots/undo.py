"""Carrying out an undo's plan, as a step of its own.

The present bytes are in the store, and the step is in the ledger, before the first file changes.
So an undo that is killed or fills the disk loses nothing, and running it again finishes it.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from hdr.snapshots.disk import Disk
from hdr.snapshots.history import content_of, note_changes
from hdr.snapshots.ledger import Ledger
from hdr.snapshots.model import Record, is_stored, kind_of, name_of
from hdr.snapshots.plan import Action, UndoPlan
from hdr.snapshots.store import Missing, Store
from hdr.snapshots.timeline import Timeline
from hdr.snapshots.writer import Writer
from hdr.util.errors import HdrError

_MOST_JOURNALLED = 200


@dataclass
class Outcome:
    record: Record
    failures: dict[str, str] = field(default_factory=dict)  # by path, why it is not as planned

    @contextmanager
    def attempt(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failures[path] = error.strerror or str(error)
        except Missing as error:
            self.failures[path] = str(error)


def carry_out(timeline: Timeline, plan: UndoPlan) -> Outcome:
    """The caller holds the work tree's lock."""
    workspace, session = timeline.workspace, timeline.session
    store = Store(workspace, durable=True)
    try:
        record = _write_ahead(timeline, store, plan)
    except OSError as error:
        raise HdrError(
            f"the files cannot be set aside first ({error.strerror}), so nothing was changed",
            hint=f"Make room in {store.folder.path}, or make it writable, and run the command again.",
        ) from None
    outcome, writer = Outcome(record), Writer(workspace.root)
    for unfinished in [earlier for earlier in timeline.records if not earlier.finished]:
        for path in unfinished.changes:
            with suppress(OSError):
                writer.remove_draft(path)
    _change_files(timeline, plan, writer, outcome)
    record.changes = {path: pair for path, pair in record.changes.items() if path not in outcome.failures}
    record.folders, record.ended = writer.folders, time.time_ns()
    if outcome.failures:
        record.scope = sorted([*record.changes, *record.folders])  # the rest is still to be taken back
    record.finished = bool(record.changes or record.folders)
    changes = [{"path": path, "change": kind_of(pair)} for path, pair in record.changes.items()]
    entry = {"step": record.step, "undoes": record.undoes, "changes": changes[:_MOST_JOURNALLED]}
    # On a full disk, the record that was written ahead stands.
    with suppress(OSError):
        Ledger(store).append(record)
        note_changes(store, record)
        session.record(workspace.root, [{"type": "undo", **entry, "changed": len(changes)}])
    return outcome


def _write_ahead(timeline: Timeline, store: Store, plan: UndoPlan) -> Record:
    store.make()
    disk, ledger = Disk(timeline.workspace.root), Ledger(store)
    for action in plan.actions:
        status = disk.stat(action.path) if action.current else None
        if status and (content := disk.read(action.path, status)) is not None:
            store.put(content)
        if action.merged is not None:
            store.put(action.merged)
        if action.current and not store.has(action.current[1]):
            raise HdrError(f"{action.path} has just changed", hint="Run the command again.")
    for pending in [record for record in timeline.pending if record in plan.records]:
        store.keep_changes(pending)
        ledger.append(pending)
    steps = plan.steps
    label = f"hdr undo {steps[0] if len(steps) == 1 else '--all'}"
    record = Record(timeline.session.key, timeline.session.next_step(), label, time.time_ns())
    record.changes = {action.path: (action.current, action.wanted) for action in plan.actions}
    record.undoes, record.scope, record.finished = steps, list(plan.scope), False
    store.keep_changes(record)
    ledger.append(record)
    return record


def _change_files(timeline: Timeline, plan: UndoPlan, writer: Writer, outcome: Outcome) -> None:
    folders = sorted(plan.folders.items())
    for folder, (now, _) in folders:
        if now is not None:
            with outcome.attempt(folder):
                writer.set_folder_mode(folder, now | 0o700)
    # Removals make room for folders. What git checks out comes last, after any .gitattributes.
    for action in sorted(plan.actions, key=lambda a: (a.wanted is not None, not is_stored(a.wanted))):
        with outcome.attempt(action.path):
            _change_file(timeline, action, writer)
    for folder, (_, wanted) in folders:
        if wanted is not None:
            with outcome.attempt(folder):
                writer.make_folder(folder)
    for folder, (_, wanted) in reversed(folders):
        with outcome.attempt(folder):
            if wanted is None:
                writer.remove_folder(folder)
            else:
                writer.set_folder_mode(folder, wanted)


def _change_file(timeline: Timeline, action: Action, writer: Writer) -> None:
    workspace, wanted = timeline.workspace, action.wanted
    content = content_of(workspace, timeline.store, action.path, wanted) if wanted else b""
    if not Disk(workspace.root).holds(action.path, [name_of(action.current)]):
        raise Missing("it changed while the undo ran")
    if wanted:
        writer.write(action.path, wanted[0], content)
    else:
        writer.remove(action.path)
