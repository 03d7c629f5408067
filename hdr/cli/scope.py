"""The options with which `hdr report`, `review`, `replay` and `export` choose sessions."""

from collections.abc import Callable
from functools import wraps

import click

from hdr.cli.common import parse_since
from hdr.report.sessions import SessionFilter


def scope_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that choose sessions. The command gets them as one argument, `wanted`."""

    @click.option("--session", metavar="ID", help="One session, by the start of its id.")
    @click.option("--since", metavar="WHEN", help="From then on: 12h, 7d, today, 2025-03-09.")
    @click.option("--all", "everywhere", is_flag=True, help="Every repository's sessions.")
    @wraps(command)
    def with_filter(session: str | None, since: str | None, everywhere: bool, **others: object) -> None:
        earliest = 0 if since is None else parse_since(since)
        command(wanted=SessionFilter(session, earliest, everywhere), **others)

    return with_filter
