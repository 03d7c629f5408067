"""Chooses the step that a plain `hdr undo` takes back. It never passes a step whose changes are unknown."""

import os
import tempfile
from collections.abc import Sequence

from hdr.path_kinds import TEMP_FOLDERS
from hdr.snapshots.model import ROOT, StepRecord, describe_unsaved
from hdr.snapshots.recovery.session_steps import SessionSteps, changes_by_path
from hdr.snapshots.recovery.undo_plan import safe_to_undo
from hdr.util.errors import HdrError, Refusal
from hdr.util.paths import is_under, is_within
from hdr.util.text import short_list

EARLIER_STEP_HINT = "`hdr undo STEP` takes back an earlier step, and `hdr log` lists them."


def last_undoable_step(steps: SessionSteps, scope: Sequence[str]) -> tuple[list[StepRecord], set[str]]:
    """The records of the last call with changes left to undo, and its paths that are undone already.

    A call that only wrote temporary files is chosen only if there is no other.
    """
    home, undone_steps = steps.workspace.home, steps.undone_steps()
    temporary = [os.path.realpath(folder) for folder in (*TEMP_FOLDERS, tempfile.gettempdir())]

    def is_temporary(path: str) -> bool:
        return not is_under(path, home) and any(is_under(path, folder) for folder in temporary)

    # `unsure` has only changes that a person may have made. It counts if no later call has others.
    chosen = unsure = fallback = 0
    for record in reversed(steps.records):
        undone = undone_steps.get(record.step, {})
        if record.undoes or ROOT in undone:
            continue
        paths = [path for path in changes_by_path([record], scope) if not is_within(path, undone)]
        lasting = [path for path in paths if not is_temporary(path)]
        if not safe_to_undo(record).changes.keys().isdisjoint(lasting):
            chosen = record.step
            break
        unknown = {p: why for p, why in unknown_changes(steps, record, scope).items() if not is_temporary(p)}
        if unknown and record.step > unsure:
            message = f"what step {record.step} changed is unknown: {short_list(describe_unsaved(unknown))}"
            raise (HdrError if record.status == "failed" else Refusal)(message, hint=EARLIER_STEP_HINT)
        unsure = max(unsure, record.step if lasting else 0)
        fallback = fallback or (record.step if paths else 0)
    step = max(chosen, unsure) or fallback
    return (steps.between(step, step), set(undone_steps.get(step, {}))) if step else ([], set())


def unknown_changes(steps: SessionSteps, record: StepRecord, scope: Sequence[str] = ()) -> dict[str, str]:
    """The places that a step may have changed or removed without a record of it, each with the reason."""
    if record.status == "failed" or ROOT in record.unsaved:
        return record.unsaved or {ROOT: "its snapshot failed"}
    gone = steps.gone_unsaved(record)
    return {
        path: record.unsaved[path]
        for path in gone
        if not scope or is_within(path, scope) or any(is_under(place, path) for place in scope)
    }
