"""`hdr review`. Textual loads only once it is known that there is a person at a terminal."""

import sys

import click

from hdr.cli.common import current_workspace, require_person, say_lines
from hdr.cli.scope import scope_options
from hdr.report.sessions import SessionFilter, select
from hdr.util.errors import HdrError


@click.command()
@scope_options
def review(wanted: SessionFilter) -> None:
    """Answer what needs you, in a full-screen view.

    It lists what needs you and this repository's sessions, with the reason and the diff of each. One key
    approves, declines, restores, keeps or undoes, after showing the plan. ? lists the keys.
    """
    workspace = current_workspace()
    require_person("hdr review")
    if not (sys.stdin.isatty() and sys.stdout.isatty()) or workspace.environ.get("TERM") == "dumb":
        hint = "`hdr report` prints what needs you, with the command for each answer."
        raise HdrError("hdr review needs a terminal", hint=hint)
    if wanted.session is not None:
        select(workspace, wanted)  # an unknown session is an error before the screen changes
    # Keys wait this long while the worker's thread computes.
    sys.setswitchinterval(0.0005)
    from hdr.cli.review.app import ReviewApp

    app = ReviewApp(workspace, wanted)
    try:
        app.run()
    finally:
        app.worker.finish()
    say_lines(app.outcomes)
    sys.exit(2 if app.return_code else 0)
