"""Options, output and other helpers that several commands use."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

import click

from hdr.harnesses import all_facts
from hdr.secrets.masking import redact_record
from hdr.state.records import Record
from hdr.state.session import latest_session
from hdr.util.errors import HdrError, Refusal
from hdr.util.paths import as_stored
from hdr.util.text import printable
from hdr.workspace import Workspace

GIT_TIMEOUT = 300.0
MAX_LISTED = 40
# Harnesses set these for the commands that their agents run.
_AGENT_VARIABLES = tuple(facts.agent_variable for facts in all_facts().values())
VERDICT_COLOURS = {"pass": "green", "warn": "yellow", "rewrite": "cyan", "ask": "magenta", "deny": "red"}
_TIME_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAYS_BACK = {"today": 0, "yesterday": 1}

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Carry out the plan without asking.")
full_option = click.option("--full", is_flag=True, help="Do not cut long lists short.")
PATCH_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def current_workspace() -> Workspace:
    try:
        start = click.get_current_context().find_root().obj or os.getcwd()
    except FileNotFoundError:
        raise HdrError("the current directory no longer exists", hint="Change to one that does.") from None
    workspace = Workspace(start, os.environ, GIT_TIMEOUT)
    click.get_current_context().call_on_close(workspace.find_state)
    return workspace


def resolve_argument(workspace: Workspace, path: str) -> str:
    """Return the absolute form of a path that a person typed. A symlink at its end is not followed."""
    folder, name = os.path.split(os.path.normpath(os.path.join(workspace.cwd, path)))
    return as_stored(os.path.join(os.path.realpath(folder), name))


def parse_since(text: str) -> float:
    """Return the time that a `--since` option names, in seconds since the epoch."""
    word, now = text.strip().lower(), datetime.now()
    try:
        if word in _DAYS_BACK:
            moment = datetime(now.year, now.month, now.day) - timedelta(days=_DAYS_BACK[word])
        elif word[:-1].isdigit() and word[-1] in _TIME_UNITS:
            moment = now - timedelta(**{_TIME_UNITS[word[-1]]: int(word[:-1])})
        else:
            moment = datetime.fromisoformat(word.upper())
        return max(moment.timestamp(), 1.0)
    except (ValueError, OverflowError, OSError):
        hint = "Give a span (30m, 12h, 7d, 4w), today, yesterday, or a time (2025-03-09T14:00)."
        raise HdrError(f"--since does not understand {text!r}", hint=hint) from None


def say(text: str = "", *, colour: str | None = None, bold: bool = False, err: bool = False) -> None:
    """Print text in which control characters are spelled out."""
    shown = printable(text, keep="\n")
    if (colour or bold) and not os.environ.get("NO_COLOR"):
        shown = click.style(shown, fg=colour, bold=bold)
    click.echo(shown, err=err)


class Line(NamedTuple):
    """A line of a command's output, as the arguments of `say`."""

    text: str
    colour: str | None = None
    bold: bool = False
    err: bool = False


def say_lines(lines: Iterable[Line]) -> None:
    for line in lines:
        say(line.text, colour=line.colour, bold=line.bold, err=line.err)


def reason_lines(title: str, reasons: Mapping[str, str], *, err: bool = False) -> Iterator[Line]:
    """List paths with a reason each, under a title."""
    if reasons:
        yield Line(title, colour="yellow", err=err)
    for path, why in list(reasons.items())[:MAX_LISTED]:
        yield Line(f"  {printable(path) or 'the work tree'}: {printable(why)}", err=err)
    if len(reasons) > MAX_LISTED:
        yield Line(f"  and {len(reasons) - MAX_LISTED:,} more; --json lists all", err=err)


def say_error(error: HdrError) -> None:
    say(f"hdr: {error.message}" + (f"\n{error.hint}" if error.hint else ""), err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def agent_variable() -> str | None:
    """Return the name of a variable which shows that this is a coding agent's shell, if one is set."""
    return next((name for name in _AGENT_VARIABLES if os.environ.get(name)), None)


def require_person(action: str) -> None:
    if name := agent_variable():
        raise Refusal(
            f"`{action}` loosens the policy, so it does not run in a coding agent's shell ({name} is set)",
            hint="A person runs it in another terminal.",
        )


def confirmed(question: str) -> bool:
    """Ask whether to carry out a plan that was shown. Without a terminal, the answer is no."""
    return sys.stdin.isatty() and sys.stdout.isatty() and click.confirm(question)


def write_to_journal(workspace: Workspace, record: Record) -> None:
    """Write what a command did to the latest session's journal, where there is one and it can be written."""
    with suppress(OSError, HdrError):
        if session := latest_session(workspace.state, workspace.tree_state):
            session.record(workspace.root, [redact_record(record, workspace)])


def show_patch(patch: bytes) -> None:
    """Print the patch in colour, with control characters spelled out and binary data left out."""
    in_header = is_binary = False
    for line in patch.decode(errors="backslashreplace").split("\n")[:-1]:
        if line.startswith("diff --git "):
            in_header, is_binary = True, False
        elif line.startswith("@@"):
            in_header = False
        if line == "GIT binary patch":
            is_binary = True
            say("Binary files differ; the patch is whole when piped.")
        elif not is_binary:
            say(line.expandtabs(), colour=None if in_header else PATCH_COLOURS.get(line[:1]), bold=in_header)
