"""`hdr undo`."""

from collections.abc import Sequence

import click

from hdr.cli.common import confirmed, current_workspace, json_option, print_json, say, yes_option
from hdr.cli.steps import (
    MAX_LISTED,
    find_session,
    open_timeline,
    require_saved,
    say_reasons,
    session_option,
    snapshot_settings,
    split_arguments,
)
from hdr.snapshots.model import StepRecord
from hdr.snapshots.recovery.session_steps import SessionSteps
from hdr.snapshots.recovery.undo_apply import UndoResult, apply_undo
from hdr.snapshots.recovery.undo_plan import UndoPlan, UndoPlanner, last_undoable_step
from hdr.util.errors import Refusal
from hdr.util.paths import is_within, parent_folders
from hdr.util.text import pluralize, printable, shell_word, short_list

_COLOURS = {"restore": "green", "merge": "cyan", "remove": "red"}


@click.command()
@click.argument("words", nargs=-1, metavar="[STEP] [PATH]...", type=click.Path(readable=False))
@click.option("--all", "everything", is_flag=True, help="Take back the whole session.")
@session_option
@yes_option
@json_option
def command(words: Sequence[str], everything: bool, session: str | None, yes: bool, as_json: bool) -> None:
    """Take back what a call changed, keeping later edits.

    With no STEP, it is the last call that changed files and has not been taken back yet. The plan comes
    first. An undo is a step itself, so `hdr undo STEP` takes it back too. HEAD and the index never move.
    """
    workspace = current_workspace()
    numbers, scope = split_arguments(workspace, words, 1)
    if everything and numbers:
        raise click.UsageError("Give a step or --all, not both.")
    timeline = open_timeline(workspace, session, with_changes=not numbers and not everything)
    plan = _plan(timeline, numbers, everything, scope)
    is_default = timeline.session.key == find_session(workspace, None).key
    session_argument = "" if is_default else f" --session {shell_word(timeline.session.data.get('id', ''))}"
    if not as_json:
        _show_plan(timeline, plan, everything, is_default)
    outcome = None
    if not plan.is_empty and (yes or (not as_json and confirmed("Carry this out?", yes))):
        with workspace.tree_state.lock():
            outcome = apply_undo(timeline, plan)
    if as_json:
        print_json(_as_json(plan, outcome))
    else:
        _show_outcome(plan, outcome, session_argument)
    if outcome and outcome.failures:
        raise click.exceptions.Exit(2)
    if plan.cannot_undo or (not outcome and (plan.maybe_by_person or not plan.is_empty)):
        raise click.exceptions.Exit(1)


def _plan(timeline: SessionSteps, numbers: Sequence[int], everything: bool, scope: Sequence[str]) -> UndoPlan:
    done: Sequence[str] = ()
    if everything or numbers:
        first, last = (0, timeline.last_step) if everything else (numbers[0], numbers[0])
        records = timeline.between(first, last)
        require_saved(timeline, first, last)
    else:
        records, done = last_undoable_step(timeline, scope)
        require_saved(timeline, records[0].step if records else 0, timeline.last_step)
        _warn_of_later_steps(timeline, records)
        if not records:
            about = f" to {short_list(scope)}" if any(scope) else ""
            is_on = snapshot_settings(timeline.workspace)["enabled"]
            hint = "`hdr log` lists the steps." if is_on else "The policy switches snapshots off."
            if timeline.records and timeline.records[-1].undoes:
                hint = f"`hdr undo {timeline.records[-1].step}` takes back the last undo."
            raise Refusal(f"there is no change{about} left to take back", hint=hint)
    touched = {path for record in records for path in (*record.changes, *record.folders)}
    unchanged = [place or "." for place in scope if not any(is_within(path, [place]) for path in touched)]
    if unchanged:
        subject = "the session" if everything else f"step {records[0].step if records else numbers[0]}"
        message = f"{subject} did not change {short_list(unchanged)}"
        raise Refusal(message, hint="`hdr log` lists each step's files.")
    planner = UndoPlanner(timeline, snapshot_settings(timeline.workspace))
    return planner.plan(records, scope, by_number=bool(numbers), undone=done)


def _warn_of_later_steps(timeline: SessionSteps, chosen: Sequence[StepRecord]) -> None:
    """A later step that is skipped may have changed unsaved files, or hdr may not have seen it end."""
    known = {path for record in chosen for path in record.unsaved}
    taken = timeline.undone_steps()
    reasons: dict[str, str] = {}
    for record in timeline.records:
        if record.step > (chosen[0].step if chosen else 0) and record.step not in taken:
            gaps = {path: why for path, why in record.unsaved.items() if path not in known}
            if record.end_not_seen:
                gaps |= dict.fromkeys(record.changes, f"a person may have; see `hdr undo {record.step}`")
            reasons |= {path: f"step {record.step}, {why}" for path, why in gaps.items()}
    say_reasons("A call may have changed these, session_argument this undo passes over:", reasons, err=True)


def _plan_rows(plan: UndoPlan) -> list[tuple[str, str]]:
    """Return a verb and a path for each action. A folder is listed only if no file implies it."""
    implied = {folder for action in plan.actions for folder in (action.path, *parent_folders(action.path))}
    lines = [(action.verb, action.path) for action in plan.actions]
    for folder, (now, wanted) in plan.folders.items():
        if folder not in implied or (now and wanted):
            lines.append(("restore" if wanted else "remove", folder + "/"))
    return lines


def _show_plan(timeline: SessionSteps, plan: UndoPlan, everything: bool, is_default: bool) -> None:
    name = f"session {printable(timeline.session.data.get('id', timeline.session.key))}"
    if everything:
        say(f"Undo all of {name}", bold=True)
    elif plan.records:
        where = "" if is_default else f" of {name}"
        say(f"Undo step {plan.steps[0]}{where}: {printable(plan.records[0].label)}", bold=True)
    lines = _plan_rows(plan)
    # Removals and merges are picked first, so that a long list never hides them.
    shown = sorted(lines, key=lambda line: line[0] == "restore")[:MAX_LISTED]
    for verb, path in sorted(shown, key=lambda line: line[1]):
        note = "  (keeps later edits)" if verb == "merge" else ""
        say(f"  {verb:<8}{printable(path)}{note}", colour=_COLOURS[verb])
    if len(lines) > len(shown):
        say(f"  and {len(lines) - len(shown):,} more; --json lists all")
    say_reasons("Left alone:", plan.maybe_by_person | plan.cannot_undo)
    say_reasons("Not saved, so not taken back:", plan.unsaved)


def _show_outcome(plan: UndoPlan, outcome: UndoResult | None, session_argument: str) -> None:
    if outcome:
        say_reasons("Failed; run the command again once that is mended:", outcome.failures, err=True)
        if outcome.record.finished:
            step, files = outcome.record.step, len(outcome.record.changes)
            changed = pluralize(files, "file") if files else pluralize(len(outcome.record.folders), "folder")
            say(f"Changed {changed}, as step {step}. `hdr undo {step}{session_argument}` takes this back.")
    elif not plan.is_empty:
        say("Nothing was changed. Add --yes to carry out this plan.")
    elif plan.cannot_undo or plan.maybe_by_person:
        say("Nothing was changed.")
    elif not any(record.changes for record in plan.records):
        say("No change of a file is recorded, so nothing was changed.")
    else:
        say("The files are already as they were. `hdr undo STEP` takes back another step.")
    if command := plan.head_command:
        say(f"HEAD was moved, and hdr never moves it. To move it back:\n  {printable(command)}")


def _as_json(plan: UndoPlan, outcome: UndoResult | None) -> dict[str, object]:
    return {
        "undoes": plan.steps,
        "plan": [{"path": path, "action": verb} for verb, path in _plan_rows(plan)],
        "kept": plan.maybe_by_person | plan.cannot_undo,
        "gaps": plan.unsaved,
        "head_command": plan.head_command,
        "applied": bool(outcome and outcome.record.finished),
        "step": outcome.record.step if outcome else None,
        "failures": outcome.failures if outcome else {},
    }
