"""`hdr log`."""

import click

from hdr.cli.common import current_workspace, json_option, print_json, say
from hdr.cli.logged_steps import (
    CHANGE_LETTERS,
    ORIGIN_NOTES,
    STEP_COLOURS,
    LoggedStep,
    logged_steps,
    snapshot_settings,
)
from hdr.cli.scope import find_session, session_option
from hdr.report.formatting import local_minute
from hdr.snapshots.recovery.session_steps import SessionSteps
from hdr.util.errors import Refusal
from hdr.util.text import pluralize, printable

_MAX_FILES = 8


@click.command()
@session_option
@click.option("--changed", is_flag=True, help="List only the steps that changed files.")
@click.option("--limit", "-n", type=click.IntRange(1), metavar="N", help="List only the last N steps.")
@json_option
def log(session: str | None, changed: bool, limit: int | None, as_json: bool) -> None:
    """List a session's steps, with verdicts and changed files.

    The numbers are what `hdr diff`, `hdr undo` and `hdr fork` take. Without --session, all four commands
    use the latest session.
    """
    workspace = current_workspace()
    try:
        found = find_session(workspace, session)
    except Refusal as no_session:
        if as_json:
            print_json({"session": None, "steps": []})
        else:
            say(str(no_session))
        return
    steps = logged_steps(
        SessionSteps(workspace, found, snapshot_settings(workspace) if workspace.tree else None)
    )
    shown = [step for step in steps if step.changes or not changed][-(limit or len(steps)) :]
    name, harness = found.data.get("id", found.key), found.data.get("harness", "")
    if as_json:
        rows = [step.as_json() for step in shown]
        print_json({"session": name, "harness": harness, "root": workspace.root, "steps": rows})
        return
    began = f", from {local_minute(steps[0].time)}" if steps and steps[0].time else ""
    say(f"Session {printable(name)} ({harness}): {pluralize(len(steps), 'step')}{began}", bold=True)
    for step in shown:
        _show(step, len(str(steps[-1].step)) + 1)


def _show(step: LoggedStep, width: int) -> None:
    verdict, notes = step.label, step.notes
    call = printable(" ".join(step.call.split())) + (f"  [{', '.join(notes)}]" if notes else "")
    say(f"{step.step:>{width}}  {verdict:<7}  {call}", colour=STEP_COLOURS.get(verdict))
    indent = " " * (width + 11)
    for change in step.changes[:_MAX_FILES]:
        letter, colour = CHANGE_LETTERS[change["change"]]
        note = ORIGIN_NOTES.get(change.get("origin", ""), "")
        say(f"{indent}{letter} {printable(change['path'])}{note}", colour=colour)
    if len(step.changes) > _MAX_FILES:
        say(f"{indent}and {len(step.changes) - _MAX_FILES:,} more: hdr diff {step.step} --name-status")
    if step.snapshot in ("partial", "failed"):
        gaps = "; ".join(step.gaps[:3]) + ("; ..." if len(step.gaps) > 3 else "")
        missing = printable(gaps) or "anything"
        say(f"{indent}snapshot {step.snapshot}, not saved: {missing}", colour="yellow")
