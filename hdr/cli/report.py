"""`hdr report`. Its modules are imported on use, so that `hdr --help` stays quick."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from hdr.cli.common import current_workspace, json_option, print_json, say
from hdr.report.suggest import Place
from hdr.report.times import parse_since
from hdr.util.errors import HdrError
from hdr.util.paths import write_atomically
from hdr.util.text import pluralize, printable

if TYPE_CHECKING:
    from hdr.report.selection import Selection
    from hdr.workspace import Workspace

Command = TypeVar("Command", bound=Callable[..., Any])
ROWS = {"terminal": 10, "markdown": 25, "page": 200}

full_option = click.option("--full", is_flag=True, help="Do not cut long lists short.")


def scope_options(command: Command) -> Command:
    """The options that choose sessions, which `replay` and `export` share."""
    command = click.option("--all", "everywhere", is_flag=True, help="Every repository's sessions.")(command)
    command = click.option(
        "--since",
        metavar="WHEN",
        callback=lambda _context, _option, text: 0 if text is None else parse_since(text),
        help="From then on: 12h, 7d, today, 2025-03-09.",
    )(command)
    return click.option("--session", metavar="ID", help="One session, by the start of its id.")(command)


def shell_place(workspace: Workspace) -> Place:
    """Where the person's shell is, which `--root` does not change."""
    try:
        return Place(os.getcwd(), workspace.home)
    except FileNotFoundError:
        return Place(None, workspace.home)


@click.command("report")
@click.argument("bundles", nargs=-1, metavar="[BUNDLE]...", type=click.Path(dir_okay=False))
@scope_options
@json_option
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@click.option(
    "--html", metavar="FILE", type=click.Path(dir_okay=False), help="Write one self-contained page."
)
@click.option("--follow", "-f", is_flag=True, help="Go on to print each event as it happens.")
@click.option("--verify", is_flag=True, help="Exit 1 if a journal was edited, reordered or shortened.")
@full_option
def command(
    bundles: tuple[str, ...],
    session: str | None,
    since: float,
    everywhere: bool,
    as_json: bool,
    markdown: bool,
    html: str | None,
    follow: bool,
    verify: bool,
    full: bool,
) -> None:
    """Show what needs you, what changed and what was stopped.

    The report is about this repository's latest session, unless options or the bundles of
    `hdr export` name others. --verify checks all of this repository's sessions.
    """
    from hdr.report.selection import select

    modes = {"--markdown": markdown, "--html": html is not None, "--follow": follow, "--verify": verify}
    given = [name for name, is_given in modes.items() if is_given]
    given += ["--json"] * (as_json and markdown) + ["a bundle"] * (follow and bool(bundles))
    if len(given) > 1:
        raise click.UsageError(f"{given[0]} and {given[1]} do not go together.")
    workspace = current_workspace()
    if bundles:
        from hdr.report.bundle import read_bundles

        selection = read_bundles(bundles, session=session, since=since, every_copy=verify)
    else:
        selection = select(workspace, session=session, since=since, everywhere=everywhere, latest=not verify)
    if verify:
        _verify(selection, as_json)
    elif follow:
        _follow(workspace, selection, as_json)
    else:
        _report(
            workspace,
            selection,
            "page" if html is not None else "markdown" if markdown else "terminal",
            html or "",
            as_json,
            full,
        )


def _report(
    workspace: Workspace, selection: Selection, form: str, file: str, as_json: bool, full: bool
) -> None:
    from hdr.report.build import build_report
    from hdr.report.progress import progress
    from hdr.report.sections import Outline

    page = None
    if form == "page":
        from hdr.report.page.render import Page

        page = Page(workspace)
    # A page or a pull request is read elsewhere, so it is redacted, and its commands are for the root.
    place = shell_place(workspace) if form == "terminal" else Place(workspace.root, workspace.home)
    with progress("Reading") as selection.progress:
        report = build_report(workspace, selection, place, page.watch if page else None)
        if form != "terminal":
            from hdr.report.redaction import Redactor

            report = Redactor(workspace).value(report)
        outline = Outline(report, place, sys.maxsize if full else ROWS[form])
        if page:
            _write(file, page.html(outline))
    if as_json:
        print_json(report)
    elif page:
        say(f"Wrote {printable(file)}")
    elif form == "markdown":
        from hdr.report.markdown import markdown

        click.echo(markdown(outline).encode(), nl=False)
    else:
        from hdr.report.terminal import print_report

        print_report(outline)


def _write(file: str, text: str) -> None:
    try:
        if os.path.exists(file) and not os.path.isfile(file):
            with open(file, "wb") as device:
                device.write(text.encode())
        else:
            write_atomically(os.path.realpath(file), text.encode())
    except OSError as error:
        raise HdrError(f"{file} cannot be written ({error.strerror})") from None


def _verify(selection: Selection, as_json: bool) -> None:
    from hdr.report.journals import HARMLESS
    from hdr.report.progress import progress
    from hdr.report.verify import verify

    with progress("Verifying") as selection.progress:
        result = verify(selection)
    checked = f"{pluralize(result['journals'], 'journal')}, {pluralize(result['lines'], 'line')}"
    damaged = {problem["file"] for problem in result["problems"] if problem["kind"] not in HARMLESS}
    if as_json:
        print_json(result)
    else:
        for problem in result["problems"]:
            line = printable("{file}:{line}: {kind}: {message}".format(**problem))
            say(line, colour="yellow" if problem["kind"] in HARMLESS else "red")
        if not result["journals"]:
            say("There is no journal to verify.")
        else:
            say(f"{checked}: {f'{len(damaged):,} not as hdr wrote it' if damaged else 'intact'}.")
    if damaged:
        raise click.exceptions.Exit(1)


def _follow(workspace: Workspace, selection: Selection, as_json: bool) -> None:
    from hdr.report.follow import Follower
    from hdr.report.terminal import Screen, print_event

    only = selection.keys[0] if selection.kind == "session" and selection.keys else None
    follower, screen = Follower(workspace, only, selection.kind == "all"), Screen()
    try:
        if not as_json:
            _report(workspace, selection, "terminal", "", False, False)
            screen.heading("Live")
        say("Waiting for events. Ctrl-C ends this.", err=True)
        for key, record in follower.records():
            if as_json:
                click.echo(json.dumps(record))
            else:
                print_event(screen, record, key[:16] if selection.kind == "all" else "")
    except KeyboardInterrupt:
        return
