"""`hdr report` and `hdr export`, and what `hdr replay` shares with them.

The modules that load rich, jinja2, pygit2 or jsonschema are imported on use, for a quick start.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Literal

import click

from hdr.cli.common import current_workspace, json_option, print_json, say
from hdr.cli.scope import scope_options
from hdr.report.formatting import ReaderShell, quote
from hdr.report.journals import is_damage
from hdr.report.model import JournalProblem
from hdr.report.redaction import Redactor
from hdr.report.sections import Outline
from hdr.report.sessions import Follower, ProgressCallback, SessionFilter, SessionSelection, select
from hdr.report.summary import build_report
from hdr.util.errors import HdrError
from hdr.util.paths import write_atomically
from hdr.util.text import pluralize, printable
from hdr.workspace import Workspace

Format = Literal["terminal", "markdown", "html"]
_ROW_LIMITS = {"terminal": 10, "markdown": 25, "html": 200}
_PROGRESS_DELAY_SECONDS = 0.5
_FILE = click.Path(dir_okay=False)

full_option = click.option("--full", is_flag=True, help="Do not cut long lists short.")


@contextmanager
def progress_bar(label: str) -> Iterator[ProgressCallback | None]:
    """Show a bar during long work if stderr is a terminal, and remove it afterwards."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, color_system=None if os.environ.get("NO_COLOR") else "auto")
    bar = Progress(console=console, transient=True, redirect_stdout=False)
    task, show_after = bar.add_task(label), time.monotonic() + _PROGRESS_DELAY_SECONDS
    with ExitStack() as shown:

        def update(total: int, done: int, share_of_next: float) -> None:
            bar.update(task, completed=done + share_of_next, total=total)
            if not bar.live.is_started and time.monotonic() > show_after:
                shown.enter_context(bar)

        yield update


@click.command()
@click.argument("bundles", nargs=-1, metavar="[BUNDLE]...", type=_FILE)
@scope_options
@json_option
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@click.option("--html", metavar="FILE", type=_FILE, help="Write one self-contained page.")
@click.option("--follow", "-f", is_flag=True, help="Go on to print each event as it happens.")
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


@click.command()
@click.argument("file", required=False, type=click.Path())
@click.option("--output", "-o", metavar="FILE", type=click.Path(), help="The same as FILE.")
@scope_options
@click.option("--otlp", metavar="URL", help="Send traces to this OTLP/HTTP receiver, in place of a bundle.")
@click.option(
    "--messages", is_flag=True, help="Keep the prompts and the agent's last messages in the bundle."
)
@json_option
def export(
    file: str | None,
    output: str | None,
    wanted: SessionFilter,
    otlp: str | None,
    messages: bool,
    as_json: bool,
) -> None:
    """Write sessions to a redacted, verifiable bundle.

    It takes this repository's sessions, unless options name others. Without FILE, the bundle goes
    to hdr's own folder. `hdr report FILE...` reads bundles. Nothing is sent anywhere without --otlp.
    """
    from hdr.report.bundle import write_bundle

    if sum(target is not None for target in (file, output, otlp)) > 1:
        raise click.UsageError("Give one of FILE, --output and --otlp.")
    if messages and otlp is not None:
        raise click.UsageError("--messages is for bundles. Traces never hold prompts or messages.")
    workspace = current_workspace()
    selection = select(workspace, wanted)
    if not selection.keys:
        raise HdrError("there is no session to export", hint="`hdr report --all` lists the sessions.")
    sessions = pluralize(len(selection.keys), "session")
    result: dict[str, object]
    with progress_bar("Exporting") as selection.progress:
        if otlp is not None:
            spans = _send(workspace, selection, otlp)
            result, lines = {"spans": spans}, [f"Sent {sessions} as {pluralize(spans, 'span')}."]
        else:
            path = _bundle_path(workspace, file or output)
            written = write_bundle(workspace, selection, path, with_messages=messages)["sessions"]
            damaged = [each["key"] for each in written if any(map(is_damage, each["problems"]))]
            result = {"bundle": path, "damaged": damaged}
            lines = [f"Wrote {sessions}. To read the bundle: hdr report {quote(path)}"]
            for key in damaged:
                lines.append(f"The journal of {key} is not as hdr wrote it, and the bundle says so.")
    if as_json:
        print_json({"version": 1, "sessions": len(selection.keys), **result})
    else:
        say("\n".join(lines))


def _send(workspace: Workspace, selection: SessionSelection, url: str) -> int:
    try:
        from hdr.report.otlp import send
    except ImportError:
        hint = "Install hdr with its extra `otlp`: pip install '.[otlp]' in hdr's checkout."
        raise HdrError("--otlp needs the OpenTelemetry SDK", hint=hint) from None
    return send(workspace, selection, url)


def _bundle_path(workspace: Workspace, given: str | None) -> str:
    """The default is outside the work tree, so that the next `git add` does not pick the bundle up."""
    if not given:
        folder = workspace.state.folder / "exports"
        folder.make()
        given = folder.path
    return os.path.join(given, time.strftime("hdr-%Y%m%d-%H%M%S.zip")) if os.path.isdir(given) else given
