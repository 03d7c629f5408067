"""`hdr fork`."""

import os
from dataclasses import asdict

import click

from hdr.cli.common import current_workspace, json_option, print_json, reason_lines, say, say_lines
from hdr.cli.saved_steps import open_steps, require_saved
from hdr.cli.scope import session_option
from hdr.snapshots.recovery import clone
from hdr.util.text import printable


@click.command()
@click.argument("step", type=click.IntRange(0))
@click.argument("folder", metavar="DIR", type=click.Path(readable=False))
@session_option
@json_option
def fork(step: int, folder: str, session: str | None, as_json: bool) -> None:
    """Make a new clone with the files as they were after a step.

    Step 0 is the session's start. What was uncommitted is uncommitted in the clone.
    """
    workspace = current_workspace()
    steps = open_steps(workspace, session)
    require_saved(steps, step, step)
    made = clone.fork(steps, step, os.path.realpath(os.path.join(workspace.cwd, folder)))
    if as_json:
        print_json(asdict(made))
        return
    at = f" on {made.branch or 'a detached HEAD'}" + (f" at {made.commit[:12]}" if made.commit else "")
    say(printable(f"{made.folder} has the files as they were after step {step},{at}."))
    say_lines(reason_lines("Not saved, so missing or as committed:", made.left_out))
