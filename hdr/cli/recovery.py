"""`hdr diff`, `hdr undo` and `hdr fork`: the commands that read a session's snapshots."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import click

from hdr.cli.common import (
    confirmed,
    current_workspace,
    json_option,
    print_json,
    resolve_argument,
    say,
    yes_option,
)
from hdr.cli.log import find_session, session_option, snapshot_settings
from hdr.cli.saved_steps import (
    open_steps,
    require_no_later_gap,
    require_saved,
    stopped_proposal,
    unrecorded_steps,
)
from hdr.report.recheck import build_output_among
from hdr.snapshots.model import StepRecord, change_kind
from hdr.snapshots.recovery import clone
from hdr.snapshots.recovery.head_advice import HeadAdvice, head_advice
from hdr.snapshots.recovery.last_step import EARLIER_STEP_HINT, last_undoable_step
from hdr.snapshots.recovery.patch import make_patch, proposed_patch
from hdr.snapshots.recovery.session_steps import (
    SessionSteps,
    changes_by_path,
    net_changes,
    without_gits_changes,
)
from hdr.snapshots.recovery.undo_apply import UndoResult, apply_undo
from hdr.snapshots.recovery.undo_plan import UndoPlan, UndoPlanner
from hdr.state.proposals import Proposal, proposed_change
from hdr.util.errors import HdrError, Refusal
from hdr.util.paths import is_under, is_within, parent_folders
from hdr.util.text import pluralize, printable, shell_word, short_list
from hdr.workspace import Workspace

_MAX_LISTED = 40
_PATCH_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_ACTION_COLOURS = {"restore": "green", "merge": "cyan", "remove": "red"}


def _split_arguments(
    workspace: Workspace, words: Sequence[str], max_steps: int
) -> tuple[list[int], list[str]]:
    """Return up to `max_steps` leading step numbers, and the paths after them as a snapshot names them."""
    numbers: list[int] = []
    while len(numbers) < len(words) and (word := words[len(numbers)]).isascii() and word.isdigit():
        if len(numbers) == max_steps:
            limit = pluralize(max_steps, "step")
            raise click.UsageError(f"Give at most {limit}. For a file, write ./{word}.")
        numbers.append(int(word[:18]))
    paths = [resolve_argument(workspace, word) for word in words[len(numbers) :]]
    return numbers, ["" if is_under(workspace.root, path) else workspace.relative(path) for path in paths]


def _say_reasons(title: str, reasons: Mapping[str, str], *, err: bool = False) -> None:
    if reasons:
        say(title, colour="yellow", err=err)
    for path, why in list(reasons.items())[:_MAX_LISTED]:
        say(f"  {printable(path) or 'the work tree'}: {printable(why)}", err=err)
    if len(reasons) > _MAX_LISTED:
        say(f"  and {len(reasons) - _MAX_LISTED:,} more; --json lists all", err=err)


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

    With no STEP, it shows the last step that changed files. A B is the way from the files after step A
    to the files after step B; step 0 is the session's start. For a call that was stopped, it shows what
    that proposed.
    """
    workspace = current_workspace()
    numbers, scope = _split_arguments(workspace, words, 2)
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
    if sys.stdout.isatty():
        _show_patch(patch.text)
    else:
        click.echo(patch.text, nl=False)
    _say_reasons("Not in the patch:", left_out, err=True)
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
    elif sys.stdout.isatty():
        _show_patch(patch.text)
    else:
        click.echo(patch.text, nl=False)
    _say_reasons("Not in the patch:", patch.left_out, err=True)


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


def _show_patch(patch: bytes) -> None:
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
            say(line.expandtabs(), colour=None if in_header else _PATCH_COLOURS.get(line[:1]), bold=in_header)


@click.command()
@click.argument("words", nargs=-1, metavar="[STEP] [PATH]...", type=click.Path(readable=False))
@click.option("--all", "everything", is_flag=True, help="Take back the whole session.")
@session_option
@yes_option
@json_option
def undo(words: Sequence[str], everything: bool, session: str | None, yes: bool, as_json: bool) -> None:
    """Take back what a call changed, keeping later edits.

    With no STEP, it is the last call that changed files and has not been taken back yet. The plan comes
    first. An undo is a step itself, so `hdr undo STEP` takes it back too. HEAD and the index never move.
    """
    workspace = current_workspace()
    numbers, scope = _split_arguments(workspace, words, 1)
    if everything and numbers:
        raise click.UsageError("Give a step or --all, not both.")
    steps = open_steps(workspace, session, with_changes=not numbers and not everything)
    plan = _plan_undo(steps, numbers, everything, scope)
    is_default = steps.session.key == find_session(workspace, None).key
    session_argument = "" if is_default else f" --session {shell_word(steps.session.data.get('id', ''))}"
    if not as_json:
        _show_plan(steps, plan, everything, is_default)
    outcome = None
    if not plan.is_empty and (yes or (not as_json and confirmed("Carry this out?"))):
        with workspace.tree_state.lock():
            outcome = apply_undo(steps, plan)
    head = head_advice(workspace.require_tree(), plan)
    if as_json:
        print_json(_undo_json(plan, outcome, head))
    else:
        _show_outcome(plan, outcome, head, session_argument)
    if outcome and outcome.failures:
        sys.exit(2)
    if plan.cannot_undo or plan.maybe_only_copy or (not outcome and (plan.left_alone or not plan.is_empty)):
        sys.exit(1)


def _plan_undo(
    steps: SessionSteps, numbers: Sequence[int], everything: bool, scope: Sequence[str]
) -> UndoPlan:
    done: set[str] = set()
    if everything or numbers:
        first, last = (0, steps.last_step) if everything else (numbers[0], numbers[0])
        records = steps.between(first, last)
        require_saved(steps, first, last)
        unrecorded = [number for number in unrecorded_steps(steps) if first <= number <= last]
        if unrecorded and numbers:
            raise HdrError(
                f"what step {first} changed is unknown: it was not recorded", hint=EARLIER_STEP_HINT
            )
        reasons = {f"step {number}": "it was not recorded" for number in unrecorded}
        _say_reasons("What these changed is unknown, so it is not taken back:", reasons, err=True)
    else:
        records, done = last_undoable_step(steps, scope)
        require_no_later_gap(steps, records[0].step if records else 0)
        _warn_of_later_steps(steps, records)
        if not records:
            about = f" to {short_list(scope)}" if any(scope) else ""
            is_on = snapshot_settings(steps.workspace)["enabled"]
            hint = "`hdr log` lists the steps." if is_on else "The policy switches snapshots off."
            if steps.records and steps.records[-1].undoes:
                hint = f"`hdr undo {steps.records[-1].step}` takes back the last undo."
            raise Refusal(f"there is no change{about} left to take back", hint=hint)
    touched = {path for record in records for path in (*record.changes, *record.folders)}
    touched |= {path for record in records for path in record.database_files}
    unchanged = [place or "." for place in scope if not any(is_within(path, [place]) for path in touched)]
    if unchanged:
        subject = "the session" if everything else f"step {records[0].step if records else numbers[0]}"
        message = f"{subject} did not change {short_list(unchanged)}"
        raise Refusal(message, hint="`hdr log` lists each step's files.")
    planner = UndoPlanner(steps, snapshot_settings(steps.workspace))
    return planner.plan(records, scope, by_number=bool(numbers), whole_session=everything, undone=done)


def _warn_of_later_steps(steps: SessionSteps, chosen: Sequence[StepRecord]) -> None:
    """A later step that is skipped may have changed unsaved files, or hdr may not have seen it end."""
    known = {path for record in chosen for path in record.unsaved}
    taken = steps.undone_steps()
    reasons: dict[str, str] = {}
    for record in steps.records:
        if record.step > (chosen[0].step if chosen else 0) and record.step not in taken:
            gaps = {path: why for path, why in record.unsaved.items() if path not in known}
            if record.end_not_seen:
                gaps |= dict.fromkeys(record.changes, f"a person may have; see `hdr undo {record.step}`")
            reasons |= {path: f"step {record.step}, {why}" for path, why in gaps.items()}
    _say_reasons("A call may have changed these, which this undo passes over:", reasons, err=True)


def _plan_rows(plan: UndoPlan) -> list[tuple[str, str]]:
    """Return a verb and a path for each action. A folder is listed only if no file implies it."""
    implied = {folder for action in plan.actions for folder in (action.path, *parent_folders(action.path))}
    lines = [(action.verb, action.path) for action in plan.actions]
    for folder, (now, wanted) in plan.folders.items():
        if folder not in implied or (now and wanted):
            lines.append(("restore" if wanted else "remove", folder + "/"))
    return lines


def _show_plan(steps: SessionSteps, plan: UndoPlan, everything: bool, is_default: bool) -> None:
    name = f"session {printable(steps.session.data.get('id', steps.session.key))}"
    if everything:
        say(f"Undo all of {name}", bold=True)
    elif plan.records:
        where = "" if is_default else f" of {name}"
        say(f"Undo step {plan.steps[0]}{where}: {printable(plan.records[0].label)}", bold=True)
    lines = _plan_rows(plan)
    # Removals and merges are picked first, so that a long list never hides them.
    shown = sorted(lines, key=lambda line: line[0] == "restore")[:_MAX_LISTED]
    unsure = {path for record in plan.records for path, by in record.origins.items() if by == "unknown"}
    for verb, path in sorted(shown, key=lambda line: line[1]):
        note = "  (keeps later edits)" if verb == "merge" else ""
        note += "  (by the call or a person)" if path in unsure else ""
        say(f"  {verb:<8}{printable(path)}{note}", colour=_ACTION_COLOURS[verb])
    if len(lines) > len(shown):
        say(f"  and {len(lines) - len(shown):,} more; --json lists all")
    _say_reasons("Left alone:", plan.left_alone)
    if plan.left_to_git:
        say(f"What Git brought stays: {printable(short_list(sorted(plan.left_to_git)))}")
    _say_reasons("Not saved, so not taken back:", plan.unsaved)


def _show_outcome(
    plan: UndoPlan, outcome: UndoResult | None, head: HeadAdvice, session_argument: str
) -> None:
    if outcome:
        _say_reasons("Failed; run the command again once that is mended:", outcome.failures, err=True)
        if outcome.record.finished:
            step, files = outcome.record.step, len(outcome.record.changes)
            changed = pluralize(files, "file") if files else pluralize(len(outcome.record.folders), "folder")
            say(f"Changed {changed}, as step {step}. `hdr undo {step}{session_argument}` takes this back.")
    elif not plan.is_empty:
        say("Nothing was changed. Add --yes to carry out this plan.")
    elif plan.left_alone:
        say(f"Nothing was changed. {EARLIER_STEP_HINT}")
    elif not any(record.changes for record in plan.records):
        say("No change of a file is recorded, so nothing was changed.")
    else:
        say("The files are already as they were. `hdr undo STEP` takes back another step.")
    if head.command:
        say(f"HEAD was moved, and hdr never moves it. To move it back:\n  {printable(head.command)}")
    elif head.why_none:
        say(f"HEAD was moved, and stays there: {printable(head.why_none)}. See `git reflog`.")


def _undo_json(plan: UndoPlan, outcome: UndoResult | None, head: HeadAdvice) -> dict[str, object]:
    return {
        "undoes": plan.steps,
        "plan": [{"path": path, "action": verb} for verb, path in _plan_rows(plan)],
        "kept": plan.left_alone,
        "gaps": plan.unsaved,
        "head_command": head.command,
        "applied": bool(outcome and outcome.record.finished),
        "step": outcome.record.step if outcome else None,
        "failures": outcome.failures if outcome else {},
    }


@click.command()
@click.argument("step", type=click.IntRange(0))
@click.argument("folder", metavar="DIR", type=click.Path(readable=False))
@session_option
@json_option
def fork(step: int, folder: str, session: str | None, as_json: bool) -> None:
    """Make a new clone with the files as they were after a step.

    Step 0 is the session's start. What was uncommitted is uncommitted in the clone.
    """
    workspace = current_workspace()
    steps = open_steps(workspace, session)
    require_saved(steps, step, step)
    made = clone.fork(steps, step, os.path.realpath(os.path.join(workspace.cwd, folder)))
    if as_json:
        print_json(asdict(made))
        return
    at = f" on {made.branch or 'a detached HEAD'}" + (f" at {made.commit[:12]}" if made.commit else "")
    say(printable(f"{made.folder} has the files as they were after step {step},{at}."))
    _say_reasons("Not saved, so missing or as committed:", made.left_out)
