"""`hdr diff`."""

import sys
from collections.abc import Sequence

import click

from hdr.cli.common import current_workspace, json_option, print_json, say
from hdr.cli.steps import open_timeline, require_saved, say_reasons, session_option, split_arguments
from hdr.report.recheck import build_output_among
from hdr.snapshots.model import change_kind
from hdr.snapshots.recovery.patch import make_patch
from hdr.snapshots.recovery.session_steps import SessionSteps, changes_by_path, net_changes
from hdr.util.text import pluralize, printable

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command()
@click.argument("words", nargs=-1, metavar="[STEP | A B] [PATH]...", type=click.Path(readable=False))
@click.option("--all", "everything", is_flag=True, help="Show what the whole session changed.")
@click.option("--name-status", is_flag=True, help="List the files, without the patch.")
@session_option
@json_option
def command(
    words: Sequence[str], everything: bool, name_status: bool, session: str | None, as_json: bool
) -> None:
    """Show what steps changed, as a patch that `git apply` takes.

    With no STEP, it shows the last step that changed files. A B is the way from the files after step A
    to the files after step B; step 0 is the session's start.
    """
    workspace = current_workspace()
    numbers, scope = split_arguments(workspace, words, 2)
    if everything and numbers:
        raise click.UsageError("Give a step or --all, not both.")
    timeline = open_timeline(workspace, session, with_changes=not numbers and not everything)
    first, last = _step_range(timeline, numbers, everything, scope)
    records = timeline.between(first, last)
    require_saved(timeline, first, last if numbers else timeline.last_step)
    changes = net_changes(records, scope)
    if len(numbers) == 2:
        # A person may have edited a file between step A and the next step that changed it.
        earlier = changes_by_path(timeline.between(0, min(numbers)), scope)
        changes |= {path: (earlier[path][-1][1], changes[path][1]) for path in changes.keys() & earlier}
    deleted = [path for path, (_, new) in changes.items() if not new]
    hidden = set() if scope else build_output_among(workspace, deleted)
    changes = {path: pair for path, pair in changes.items() if path not in hidden and pair[0] != pair[1]}
    if len(numbers) == 2 and numbers[0] > numbers[1]:
        changes = {path: (new, old) for path, (old, new) in changes.items()}
    if name_status and not as_json:
        for path, pair in changes.items():
            say(f"{change_kind(pair)[0].upper()} {printable(path)}")
        return
    patch = make_patch(workspace, changes)
    left_out = patch.left_out | {path: why for record in records for path, why in record.unsaved.items()}
    if as_json:
        files = [{"path": path, "change": change_kind(pair)} for path, pair in changes.items()]
        text = patch.text.decode(errors="surrogateescape")
        print_json({"steps": [first, last], "changes": files, "left_out": left_out, "patch": text})
        return
    if sys.stdout.isatty():
        _show(patch.text)
    else:
        click.echo(patch.text, nl=False)
    say_reasons("Not in the patch:", left_out, err=True)
    if hidden:
        files_hidden = pluralize(len(hidden), "deleted file")
        say(f"Left out: {files_hidden} of build output. Name a path to see it.", err=True)
    elif not patch.text and not left_out:
        say("No file changed.", err=True)


def _step_range(
    timeline: SessionSteps, numbers: Sequence[int], everything: bool, scope: Sequence[str]
) -> tuple[int, int]:
    """Return the first and the last step to show."""
    for number in numbers:
        timeline.require_step(number)
    if everything:
        return 0, timeline.last_step
    if len(numbers) == 2:
        return (min(numbers) + 1, max(numbers)) if numbers[0] != numbers[1] else (0, 0)
    changing = (r.step for r in reversed(timeline.records) if r.finished and net_changes([r], scope))
    step = numbers[0] if numbers else next(changing, 0)
    return step, step


def _show(patch: bytes) -> None:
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
            say(line.expandtabs(), colour=None if in_header else _COLOURS.get(line[:1]), bold=in_header)
