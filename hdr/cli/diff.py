"""`hdr diff`."""

import sys
from collections.abc import Sequence

import click

from hdr.cli.common import (
    current_workspace,
    json_option,
    print_json,
    reason_lines,
    say,
    say_lines,
    show_patch,
)
from hdr.cli.saved_steps import open_steps, require_saved, split_arguments, stopped_proposal
from hdr.cli.scope import find_session, session_option
from hdr.report.recheck import build_output_among
from hdr.snapshots.model import change_kind
from hdr.snapshots.recovery.patch import make_patch, proposed_patch
from hdr.snapshots.recovery.session_steps import (
    SessionSteps,
    changes_by_path,
    net_changes,
    without_gits_changes,
)
from hdr.state.proposals import Proposal, proposed_change
from hdr.util.paths import is_within
from hdr.util.text import pluralize, printable


@click.command()
@click.argument("words", nargs=-1, metavar="[STEP | A B] [PATH]...", type=click.Path(readable=False))
@click.option("--all", "everything", is_flag=True, help="Show what the whole session changed.")
@click.option("--name-status", is_flag=True, help="List the files, without the patch.")
@session_option
@json_option
def diff(
    words: Sequence[str], everything: bool, name_status: bool, session: str | None, as_json: bool
) -> None:
    """Show what steps changed, as a patch that `git apply` takes.

    With no STEP, it shows the last step that changed files. With two, it compares the files after step A
    with those after step B; step 0 is the session's start. For a stopped call, it shows what the call
    would have changed.
    """
    workspace = current_workspace()
    numbers, scope = split_arguments(workspace, words, 2)
    if everything and numbers:
        raise click.UsageError("Give a step or --all, not both.")
    if len(numbers) == 1 and (proposal := stopped_proposal(find_session(workspace, session), numbers[0])):
        _show_proposal(numbers[0], proposal, scope, name_status, as_json)
        return
    steps = open_steps(workspace, session, with_changes=not numbers and not everything)
    first, last = _step_range(steps, numbers, everything, scope)
    records = steps.between(first, last)
    require_saved(steps, first, last if numbers else steps.last_step)
    changes = net_changes(map(without_gits_changes, records) if everything else records, scope)
    if len(numbers) == 2:
        # A person may have edited a file between step A and the next step that changed it.
        earlier = changes_by_path(steps.between(0, min(numbers)), scope)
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
    _print_patch(patch.text)
    say_lines(reason_lines("Not in the patch:", left_out, err=True))
    if hidden:
        files_hidden = pluralize(len(hidden), "deleted file")
        say(f"Left out: {files_hidden} of build output. Name a path to see it.", err=True)
    elif not patch.text and not left_out:
        say("No file changed.", err=True)


def _show_proposal(
    step: int, proposal: Proposal, scope: Sequence[str], name_status: bool, as_json: bool
) -> None:
    files = [file for file in proposal["files"] if not scope or is_within(file["path"], scope)]
    patch = proposed_patch({**proposal, "files": files})
    changes = [{"path": file["path"], "change": proposed_change(file)} for file in files]
    if as_json:
        result = {"steps": [step, step], "changes": changes, "left_out": patch.left_out}
        print_json({**result, "patch": patch.text.decode(errors="replace"), "proposed": proposal["call"]})
        return
    # With no patch to keep apart, the call itself is the output.
    say(
        f"Step {step} was stopped, and changed nothing. It proposed:\n{proposal['call']}",
        err=bool(patch.text),
    )
    if name_status:
        for change in changes:
            say(f"{change['change'][0].upper()} {change['path']}")
    else:
        _print_patch(patch.text)
    say_lines(reason_lines("Not in the patch:", patch.left_out, err=True))


def _print_patch(patch: bytes) -> None:
    if sys.stdout.isatty():
        show_patch(patch)
    else:
        click.echo(patch, nl=False)


def _step_range(
    steps: SessionSteps, numbers: Sequence[int], everything: bool, scope: Sequence[str]
) -> tuple[int, int]:
    """Return the first and the last step to show."""
    for number in numbers:
        steps.require_step(number)
    if everything:
        return 0, steps.last_step
    if len(numbers) == 2:
        return (min(numbers) + 1, max(numbers)) if numbers[0] != numbers[1] else (0, 0)
    changing = (r.step for r in reversed(steps.records) if r.finished and net_changes([r], scope))
    step = numbers[0] if numbers else next(changing, 0)
    return step, step
