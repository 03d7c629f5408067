"""`hdr compare`."""

import sys
from dataclasses import asdict

import click

from hdr.cli.common import current_workspace, full_option, json_option, print_json, say, show_patch
from hdr.report.compare import display, model
from hdr.report.formatting import ReaderShell
from hdr.util.text import pluralize

_MAX_ROWS, _MAX_PATCH_LINES = 15, 200


@click.command()
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@json_option
@full_option
def compare(first: str, second: str, as_json: bool, full: bool) -> None:
    """Put two sessions side by side, and show how their files differ.

    A and B are session ids, or their first characters. The sessions may be in different repositories,
    as after `hdr fork`. `hdr report --all` lists the sessions.
    """
    workspace = current_workspace()
    shell = ReaderShell(workspace.cwd, workspace.home)
    comparison = model.compare(workspace, first, second, shell)
    if as_json:
        print_json(asdict(comparison))
        return
    display.print_comparison(comparison, shell, sys.maxsize if full else _MAX_ROWS)
    if lines := comparison.files.patch.split("\n")[:-1]:
        shown = lines if full else lines[:_MAX_PATCH_LINES]
        say("\nFrom A's files to B's", bold=True)
        show_patch("\n".join([*shown, ""]).encode(errors="replace"))
        if more := len(lines) - len(shown):
            say(f"and {pluralize(more, 'more line')} (see --full)")
