"""The options that choose sessions: several for a report, or one for the commands about steps."""

from collections.abc import Callable
from functools import wraps

import click

from hdr.cli.common import parse_since
from hdr.report.sessions import SessionFilter, find_key
from hdr.state.session import Session, latest_session, sessions_of
from hdr.util.errors import Refusal
from hdr.workspace import Workspace

session_option = click.option("--session", metavar="ID", help="One session, by the start of its id.")


def scope_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that choose sessions. The command gets them as one argument, `wanted`."""

    @click.option("--session", metavar="ID", help="One session, by the start of its id.")
    @click.option("--since", metavar="WHEN", help="Only from this time on: 12h, 7d, today, 2025-03-09.")
    @click.option("--all", "everywhere", is_flag=True, help="Every repository's sessions.")
    @wraps(command)
    def with_filter(session: str | None, since: str | None, everywhere: bool, **others: object) -> None:
        earliest = 0 if since is None else parse_since(since)
        command(wanted=SessionFilter(session, earliest, everywhere), **others)

    return with_filter


def find_session(workspace: Workspace, name: str | None) -> Session:
    sessions = sessions_of(workspace.state, workspace.tree_state)
    if name is not None:
        return Session(workspace.state, find_key([session.key for session in sessions], name))
    latest = latest_session(workspace.state, workspace.tree_state)
    if latest is None:
        raise Refusal(f"hdr has seen no session in {workspace.root}", hint="`hdr doctor` checks the hooks.")
    # A session that has only just begun has nothing to show.
    return next((session for session in (latest, *reversed(sessions)) if session.data.get("steps")), latest)
