"""What `log`, `diff`, `undo` and `fork` share: finding the session, and reading steps and paths."""

from collections.abc import Iterator, Mapping, Sequence

import click

from hdr.cli.common import resolve_argument, say
from hdr.gate.policy_data import SnapshotSettings
from hdr.policy.active import active_policy
from hdr.report.journals import records_after
from hdr.report.sessions import find_key
from hdr.snapshots.git_store import SnapshotStore
from hdr.snapshots.model import StepRecord
from hdr.snapshots.recovery.session_steps import SessionSteps
from hdr.state.records import CallRecord, ResultRecord, UndoRecord
from hdr.state.session import Session, latest_session, sessions_of
from hdr.util.errors import HdrError, Refusal
from hdr.util.paths import is_under
from hdr.util.text import pluralize, printable
from hdr.workspace import Workspace

MAX_LISTED = 40

session_option = click.option(
    "--session", metavar="ID", help="A session's id, or the start of it. The default is the latest session."
)


def snapshot_settings(workspace: Workspace) -> SnapshotSettings:
    return active_policy(workspace).settings["snapshots"]


def open_timeline(workspace: Workspace, name: str | None, *, with_changes: bool = False) -> SessionSteps:
    """With `with_changes` and no `name`, a latest session that has changed no file is skipped."""
    workspace.require_tree()
    session = find_session(workspace, name)
    timeline = SessionSteps(workspace, session, snapshot_settings(workspace))
    if (
        with_changes
        and name is None
        and not any(_may_have_changed_files(record) for record in timeline.records)
    ):
        require_saved(timeline, 0, timeline.last_step)
        earlier = [record.session for record in SnapshotStore(workspace).log.read() if record.changes]
        if earlier:
            return SessionSteps(
                workspace, Session(workspace.state, earlier[-1]), snapshot_settings(workspace)
            )
    return timeline


def _may_have_changed_files(record: StepRecord) -> bool:
    return bool(record.changes) or record.status == "failed"


def find_session(workspace: Workspace, name: str | None) -> Session:
    sessions = sessions_of(workspace.state, workspace.tree_state)
    if name is not None:
        return Session(workspace.state, find_key([session.key for session in sessions], name))
    latest = latest_session(workspace.state, workspace.tree_state)
    if latest is None:
        raise Refusal(f"hdr has seen no session in {workspace.root}", hint="`hdr doctor` checks the hooks.")
    # A session that has only just begun has nothing to show.
    return next((session for session in (latest, *reversed(sessions)) if session.data.get("steps")), latest)


def step_records(session: Session) -> Iterator[CallRecord | ResultRecord | UndoRecord]:
    """Yield the journal's records that begin or end a step."""
    for record, _ in records_after(session.journal_path, 0):
        if not record or "step" not in record:
            continue
        if record["type"] == "call" or record["type"] == "result" or record["type"] == "undo":
            yield record


def require_saved(timeline: SessionSteps, first: int, last: int) -> None:
    """Raise if a step needs a snapshot and has none, so that it is not taken for one that changed nothing."""
    saved = {record.step for record in timeline.records}
    missing = [
        record["step"]
        for record in step_records(timeline.session)
        if record.get("changes") or record.get("snapshot") == "failed"
        if record["root"] == timeline.workspace.root
        if first <= record["step"] <= last and record["step"] not in saved
    ]
    if missing:
        raise HdrError(
            f"there is no snapshot of step {missing[-1]}: it failed, has expired, or was removed",
            hint="Nothing was changed. `hdr log` lists the steps.",
        )


def split_arguments(
    workspace: Workspace, words: Sequence[str], max_steps: int
) -> tuple[list[int], list[str]]:
    """Return up to `max_steps` leading step numbers, and the paths after them as a snapshot names them."""
    numbers: list[int] = []
    while len(numbers) < len(words) and (word := words[len(numbers)]).isascii() and word.isdigit():
        if len(numbers) == max_steps:
            raise click.UsageError(
                f"Give at most {pluralize(max_steps, 'step')}. For a file, write ./{word}."
            )
        numbers.append(int(word[:18]))
    paths = [resolve_argument(workspace, word) for word in words[len(numbers) :]]
    return numbers, ["" if is_under(workspace.root, path) else workspace.relative(path) for path in paths]


def say_reasons(title: str, reasons: Mapping[str, str], *, err: bool = False) -> None:
    if reasons:
        say(title, colour="yellow", err=err)
    for path, why in list(reasons.items())[:MAX_LISTED]:
        say(f"  {printable(path) or 'the work tree'}: {printable(why)}", err=err)
    if len(reasons) > MAX_LISTED:
        say(f"  and {len(reasons) - MAX_LISTED:,} more; --json lists all", err=err)
