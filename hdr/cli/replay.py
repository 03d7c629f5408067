"""`hdr replay`."""

import sys

import click

from hdr.cli.common import current_workspace, full_option, json_option, print_json
from hdr.cli.progress import progress_bar
from hdr.cli.scope import scope_options
from hdr.report.replay.model import ReplayPolicies
from hdr.report.replay.recorded import replay_journals
from hdr.report.replay.transcripts import replay_transcripts
from hdr.report.sessions import SessionFilter, select

_ROW_LIMIT = 25


@click.command()
@click.option("--policy", metavar="FILE", help="Judge by this file, in place of the project's policy.")
@click.option("--transcripts", is_flag=True, help="Read the harnesses' own histories, of every project.")
@click.option("--here", is_flag=True, help="With --transcripts: only this repository's sessions.")
@scope_options
@json_option
@full_option
def replay(
    policy: str | None, transcripts: bool, here: bool, wanted: SessionFilter, as_json: bool, full: bool
) -> None:
    """Judge past calls again, and list the verdicts that change.

    It reads this repository's sessions, with what hdr knew at the time. With --transcripts it reads the
    histories of Claude Code, Codex, opencode, pi and Gemini CLI, so it works before hdr is
    set up. It runs nothing and writes nothing.
    """
    if here and wanted.everywhere:
        raise click.UsageError("--here and --all do not go together.")
    workspace = current_workspace()
    policies = ReplayPolicies(workspace, policy)
    with progress_bar("Judging") as progress:
        if transcripts:
            root = workspace.root if here else None
            result = replay_transcripts(workspace, policies, wanted, root, progress)
        else:
            selection = select(workspace, wanted)
            selection.progress = progress
            result = replay_journals(selection, policies)
    if as_json:
        print_json(result)
    else:
        from hdr.report.replay.display import print_replay  # rich is slow to import

        print_replay(result, sys.maxsize if full else _ROW_LIMIT)
