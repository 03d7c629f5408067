"""Opens a session's saved steps for `hdr diff`, `undo` and `fork`, and finds those that are missing."""

from collections.abc import Sequence

import click

from hdr.cli.common import resolve_argument
from hdr.cli.logged_steps import snapshot_settings, step_records
from hdr.cli.scope import find_session
from hdr.snapshots.git_store import SnapshotStore
from hdr.snapshots.recovery.last_step import EARLIER_STEP_HINT, unknown_changes
from hdr.snapshots.recovery.session_steps import SessionSteps
from hdr.state.proposals import Proposal, proposal_of
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.util.paths import is_under
from hdr.util.text import pluralize
from hdr.workspace import Workspace
from hdr.worktree.calls import UnrecordedCalls


def open_steps(workspace: Workspace, name: str | None, *, with_changes: bool = False) -> SessionSteps:
    """With `with_changes` and no `name`, a latest session that has changed no file is skipped."""
    workspace.require_tree()
    session, settings = find_session(workspace, name), snapshot_settings(workspace)
    steps = SessionSteps(workspace, session, settings)
    may_have_changes = any(record.changes or unknown_changes(steps, record) for record in steps.records)
    if with_changes and name is None and not may_have_changes and not unrecorded_steps(steps):
        require_saved(steps, 0, steps.last_step)
        earlier = [record.session for record in SnapshotStore(workspace).log.read() if record.changes]
        if earlier:
            return SessionSteps(workspace, Session(workspace.state, earlier[-1]), settings)
    return steps


def stopped_proposal(session: Session, step: int) -> Proposal | None:
    """What a step proposed, if it was stopped and did not run after all."""
    proposal = proposal_of(session, step)
    results = (line for line in step_records(session) if line["type"] == "result" and line["step"] == step)
    return None if proposal and any(line.get("status") != "refused" for line in results) else proposal


def require_saved(steps: SessionSteps, first: int, last: int) -> None:
    """Raise if a step needs a snapshot and has none, so that it is not taken for one that changed nothing."""
    saved = {record.step for record in steps.records}
    missing = [
        record["step"]
        for record in step_records(steps.session)
        if record.get("changes") or record.get("snapshot") == "failed"
        if record["root"] == steps.workspace.root
        if first <= record["step"] <= last and record["step"] not in saved
    ]
    if missing:
        raise HdrError(
            f"there is no snapshot of step {missing[-1]}: it failed, has expired, or was removed",
            hint="Nothing was changed. `hdr log` lists the steps.",
        )


def unrecorded_steps(steps: SessionSteps) -> list[int]:
    """The steps that may have written, although no snapshot and no result says what."""
    if not snapshot_settings(steps.workspace)["enabled"]:
        return []
    unknown: set[int] = set()
    for line in step_records(steps.session):
        if line["type"] == "undo" or line.get("read_only") or line["root"] != steps.workspace.root:
            continue
        if line["type"] == "call" and line.get("verdict") != "deny":
            unknown.add(line["step"])
        elif (line["type"] == "result" and line.get("snapshot") in ("complete", "partial")) or (
            line["type"] == "result" and line.get("status") == "refused"
        ):
            unknown.discard(line["step"])
    return sorted(unknown - steps.compared_open_steps - {record.step for record in steps.records})


def require_no_later_gap(steps: SessionSteps, step: int) -> None:
    """Raise if a call after `step` was not recorded: that call is the one that a person means to undo."""
    if UnrecordedCalls(steps.workspace.tree_state).steps():
        raise HdrError("hdr could not record the last call, so nothing was changed", hint=EARLIER_STEP_HINT)
    require_saved(steps, step, steps.last_step)
    if later := [number for number in unrecorded_steps(steps) if number > step]:
        raise HdrError(
            f"what step {later[-1]} changed is unknown: it was not recorded", hint=EARLIER_STEP_HINT
        )


def split_arguments(
    workspace: Workspace, words: Sequence[str], max_steps: int
) -> tuple[list[int], list[str]]:
    """Return up to `max_steps` leading step numbers, and the paths after them as a snapshot names them."""
    numbers: list[int] = []
    while len(numbers) < len(words) and (word := words[len(numbers)]).isascii() and word.isdigit():
        if len(numbers) == max_steps:
            limit = pluralize(max_steps, "step")
            raise click.UsageError(f"Give at most {limit}. For a file, write ./{word}.")
        numbers.append(int(word[:18]))
    paths = [resolve_argument(workspace, word) for word in words[len(numbers) :]]
    return numbers, ["" if is_under(workspace.root, path) else workspace.relative(path) for path in paths]
