"""`hdr report`.

The modules that load rich, jinja2, pygit2 or jsonschema are imported on use, for a quick start.
"""

import json
import os
import sys
from contextlib import suppress
from typing import Literal

import click

from hdr.cli.common import current_workspace, full_option, json_option, print_json, say
from hdr.cli.progress import progress_bar
from hdr.cli.scope import scope_options
from hdr.report.build import build_report
from hdr.report.formatting import ReaderShell
from hdr.report.journals import is_damage
from hdr.report.model import JournalProblem
from hdr.report.redaction import Redactor
from hdr.report.sections import Outline
from hdr.report.sessions import Follower, SessionFilter, SessionSelection, select
from hdr.util.errors import HdrError
from hdr.util.paths import write_atomically
from hdr.util.text import pluralize, printable
from hdr.workspace import Workspace

Format = Literal["terminal", "markdown", "html"]
_ROW_LIMITS = {"terminal": 10, "markdown": 25, "html": 200}
_FILE = click.Path(dir_okay=False)


@click.command()
@click.argument("bundles", nargs=-1, metavar="[BUNDLE]...", type=_FILE)
@scope_options
@json_option
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@click.option("--html", metavar="FILE", type=_FILE, help="Write one self-contained page.")
@click.option("--follow", "-f", is_flag=True, help="Then keep printing each event as it happens.")
@click.option("--verify", is_flag=True, help="Exit 1 if a journal was edited, reordered or shortened.")
@full_option
def report(
    bundles: tuple[str, ...],
    wanted: SessionFilter,
    as_json: bool,
    markdown: bool,
    html: str | None,
    follow: bool,
    verify: bool,
    full: bool,
) -> None:
    """Show what needs you, and what the agent was asked and did.

    The report is about this repository's latest session, unless options or the bundles of
    `hdr export` name others. --verify checks all of this repository's sessions.
    """
    exclusive = {"--markdown": markdown, "--html": html is not None, "--follow": follow, "--verify": verify}
    exclusive |= {"--json": as_json and markdown, "a bundle": follow and bool(bundles)}
    given = [name for name, is_given in exclusive.items() if is_given]
    if len(given) > 1:
        raise click.UsageError(f"{given[0]} and {given[1]} do not go together.")
    workspace = current_workspace()
    if bundles:
        from hdr.report.bundle import read_bundles

        selection = read_bundles(bundles, wanted, every_copy=verify)
    else:
        selection = select(workspace, wanted, latest=not verify)
    if verify:
        _verify(selection, as_json)
    elif follow:
        _follow(workspace, selection, as_json)
    elif html is not None:
        _report(workspace, selection, "html", as_json, full, html)
    else:
        _report(workspace, selection, "markdown" if markdown else "terminal", as_json, full)


def _report(
    workspace: Workspace,
    selection: SessionSelection,
    format: Format,
    as_json: bool,
    full: bool,
    file: str = "",
) -> None:
    page = None
    if format == "html":
        from hdr.report.page.render import Page

        page = Page(workspace)
    # A page or a pull request is read elsewhere, so it is redacted, and its commands are for the root.
    shell = ReaderShell(_shell_directory() if format == "terminal" else workspace.root, workspace.home)
    with progress_bar("Reading") as selection.progress:
        result = build_report(workspace, selection, shell, page.add if page else None)
        if format != "terminal":
            result = Redactor(workspace).value(result)
        outline = Outline(result, shell, sys.maxsize if full else _ROW_LIMITS[format])
        if page:
            _write(file, page.html(outline))
    if as_json:
        print_json(result)
    elif page:
        say(f"Wrote {printable(file)}")
    elif format == "markdown":
        from hdr.report.markdown import markdown

        click.echo(markdown(outline).encode(), nl=False)
    else:
        from hdr.report.console import print_report

        print_report(outline)


def _shell_directory() -> str | None:
    """Return the directory of the person's shell, which `--root` does not change."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return None


def _write(file: str, text: str) -> None:
    try:
        if os.path.exists(file) and not os.path.isfile(file):
            with open(file, "wb") as device:
                device.write(text.encode())
        else:
            write_atomically(os.path.realpath(file), text.encode())
    except OSError as error:
        raise HdrError(f"{file} cannot be written ({error.strerror})") from None


def _verify(selection: SessionSelection, as_json: bool) -> None:
    problems: list[JournalProblem] = []
    journals, lines = len(selection.keys), 0
    with progress_bar("Verifying") as selection.progress:
        for journal in selection.journals():
            journal.verify()
            lines += journal.lines
            problems += [{"session": journal.key, "file": journal.location, **p} for p in journal.problems]
    damaged = {problem["file"] for problem in problems if is_damage(problem)}
    if as_json:
        counts = {"journals": journals, "lines": lines}
        print_json({"version": 1, "intact": not damaged, **counts, "problems": problems})
    elif not journals:
        say("There is no journal to verify.")
    else:
        for problem in problems:
            line = printable("{file}:{line}: {kind}: {message}".format(**problem))
            say(line, colour="red" if is_damage(problem) else "yellow")
        state = f"{len(damaged):,} not as hdr wrote it" if damaged else "intact"
        say(f"{pluralize(journals, 'journal')}, {pluralize(lines, 'line')}: {state}.")
    sys.exit(1 if damaged else 0)


def _follow(workspace: Workspace, selection: SessionSelection, as_json: bool) -> None:
    from hdr.report.console import ConsolePrinter, print_event

    follower, printer = Follower(workspace, selection), ConsolePrinter()
    with suppress(KeyboardInterrupt):
        if not as_json:
            _report(workspace, selection, "terminal", as_json=False, full=False)
            printer.heading("Live")
        say("Waiting for events. Ctrl-C ends this.", err=True)
        for key, record in follower.records():
            if as_json:
                click.echo(json.dumps(record))
            else:
                print_event(printer, record, key[:16] if selection.kind == "all" else "")
