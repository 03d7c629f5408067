"""`hdr undo`: its plan and its outcome in words, which `hdr review` shows too."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

import click

from hdr.cli.common import (
    MAX_LISTED,
    Line,
    confirmed,
    current_workspace,
    json_option,
    print_json,
    reason_lines,
    say_lines,
    yes_option,
)
from hdr.cli.logged_steps import snapshot_settings
from hdr.cli.saved_steps import (
    open_steps,
    require_no_later_gap,
    require_saved,
    split_arguments,
    unrecorded_steps,
)
from hdr.cli.scope import find_session, session_option
from hdr.snapshots.model import StepRecord
from hdr.snapshots.recovery.head_advice import HeadAdvice, head_advice
from hdr.snapshots.recovery.last_step import EARLIER_STEP_HINT, last_undoable_step
from hdr.snapshots.recovery.session_steps import SessionSteps
from hdr.snapshots.recovery.undo_apply import UndoResult, apply_undo
from hdr.snapshots.recovery.undo_plan import UndoPlan, UndoPlanner
from hdr.util.errors import HdrError, Refusal
from hdr.util.paths import is_within, parent_folders
from hdr.util.text import pluralize, printable, shell_word, short_list

_ACTION_COLOURS = {"restore": "green", "merge": "cyan", "remove": "red"}


@click.command()
@click.argument("words", nargs=-1, metavar="[STEP] [PATH]...", type=click.Path(readable=False))
@click.option("--all", "everything", is_flag=True, help="Take back the whole session.")
@session_option
@yes_option
@json_option
def undo(words: Sequence[str], everything: bool, session: str | None, yes: bool, as_json: bool) -> None:
    """Take back what a call changed, keeping later edits.

    With no STEP, it takes the last call that changed files and is not yet undone. It shows its plan and asks.
    An undo is a step itself, so it can be undone too. HEAD and the index never move. The exit status is 1
    if the plan was not carried out, or something cannot be undone.
    """
    workspace = current_workspace()
    numbers, scope = split_arguments(workspace, words, 1)
    if everything and numbers:
        raise click.UsageError("Give a step or --all, not both.")
    steps = open_steps(workspace, session, with_changes=not numbers and not everything)
    plan = plan_undo(steps, numbers, everything, scope, say_lines)
    if not as_json:
        say_lines(plan_lines(steps, plan, everything))
    outcome = None
    if not plan.is_empty and (yes or (not as_json and confirmed("Carry this out?"))):
        with workspace.tree_state.lock():
            outcome = apply_undo(steps, plan)
    if as_json:
        print_json(_undo_json(plan, outcome, head_advice(workspace.require_tree(), plan)))
    else:
        say_lines(outcome_lines(steps, plan, outcome))
    if outcome and outcome.failures:
        sys.exit(2)
    if plan.cannot_undo or plan.maybe_only_copy or (not outcome and (plan.left_alone or not plan.is_empty)):
        sys.exit(1)


def plan_undo(
    steps: SessionSteps,
    numbers: Sequence[int],
    everything: bool,
    scope: Sequence[str],
    warn: Callable[[Iterable[Line]], None],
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
        warn(reason_lines("What these changed is unknown, so it is not taken back:", reasons, err=True))
    else:
        records, done = last_undoable_step(steps, scope)
        require_no_later_gap(steps, records[0].step if records else 0)
        warn(_later_step_lines(steps, records))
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


def _later_step_lines(steps: SessionSteps, chosen: Sequence[StepRecord]) -> Iterator[Line]:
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
    return reason_lines("A call may have changed these, which this undo passes over:", reasons, err=True)


def _plan_rows(plan: UndoPlan) -> list[tuple[str, str]]:
    """Return a verb and a path for each action. A folder is listed only if no file implies it."""
    implied = {folder for action in plan.actions for folder in (action.path, *parent_folders(action.path))}
    lines = [(action.verb, action.path) for action in plan.actions]
    for folder, (now, wanted) in plan.folders.items():
        if folder not in implied or (now and wanted):
            lines.append(("restore" if wanted else "remove", folder + "/"))
    return lines


def _is_default_session(steps: SessionSteps) -> bool:
    return steps.session.key == find_session(steps.workspace, None).key


def plan_lines(steps: SessionSteps, plan: UndoPlan, everything: bool) -> Iterator[Line]:
    name = f"session {printable(steps.session.data.get('id', steps.session.key))}"
    if everything:
        yield Line(f"Undo all of {name}", bold=True)
    elif plan.records:
        where = "" if _is_default_session(steps) else f" of {name}"
        yield Line(f"Undo step {plan.steps[0]}{where}: {printable(plan.records[0].label)}", bold=True)
    lines = _plan_rows(plan)
    # Removals and merges are picked first, so that a long list never hides them.
    shown = sorted(lines, key=lambda line: line[0] == "restore")[:MAX_LISTED]
    unsure = {path for record in plan.records for path, by in record.origins.items() if by == "unknown"}
    for verb, path in sorted(shown, key=lambda line: line[1]):
        note = "  (keeps later edits)" if verb == "merge" else ""
        note += "  (by the call or a person)" if path in unsure else ""
        yield Line(f"  {verb:<8}{printable(path)}{note}", colour=_ACTION_COLOURS[verb])
    if len(lines) > len(shown):
        yield Line(f"  and {len(lines) - len(shown):,} more; --json lists all")
    yield from reason_lines("Left alone:", plan.left_alone)
    if plan.left_to_git:
        yield Line(f"What Git brought stays: {printable(short_list(sorted(plan.left_to_git)))}")
    yield from reason_lines("Not saved, so not taken back:", plan.unsaved)


def outcome_lines(steps: SessionSteps, plan: UndoPlan, outcome: UndoResult | None) -> Iterator[Line]:
    head = head_advice(steps.workspace.require_tree(), plan)
    id = shell_word(steps.session.data.get("id", ""))
    session_argument = "" if _is_default_session(steps) else f" --session {id}"
    if outcome:
        yield from reason_lines(
            "Failed; run the command again once that is fixed:", outcome.failures, err=True
        )
        if outcome.record.finished:
            step, files = outcome.record.step, len(outcome.record.changes)
            changed = pluralize(files, "file") if files else pluralize(len(outcome.record.folders), "folder")
            yield Line(
                f"Changed {changed}, as step {step}. `hdr undo {step}{session_argument}` takes this back."
            )
    elif not plan.is_empty:
        yield Line("Nothing was changed. Add --yes to carry out this plan.")
    elif plan.left_alone:
        yield Line(f"Nothing was changed. {EARLIER_STEP_HINT}")
    elif not any(record.changes for record in plan.records):
        yield Line("No change of a file is recorded, so nothing was changed.")
    else:
        yield Line("The files are already as they were. `hdr undo STEP` takes back another step.")
    if head.command:
        yield Line(f"HEAD was moved, and hdr never moves it. To move it back:\n  {printable(head.command)}")
    elif head.why_none:
        yield Line(f"HEAD was moved, and stays there: {printable(head.why_none)}. See `git reflog`.")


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
