"""After a call: note what it changed, and how its runs of each check's command ended."""

from __future__ import annotations

from hdr.checks.done.commands import (
    is_same_command,
    is_whole_run,
    may_run,
    plan_of,
    required_runs,
    why_incomplete,
)
from hdr.checks.done.progress import BY_AGENT, BY_GIT, UNCONFIRMED, Progress, checks_in_force
from hdr.checks.done.task import report_changes_outside
from hdr.checks.protocol import EndedCall, Notes
from hdr.effects.model import Run
from hdr.events import Call, Result
from hdr.gate.compiled_policy import Done
from hdr.policy.active import active_policy
from hdr.programs.catalogue import word_list
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING
from hdr.util.paths import is_under
from hdr.workspace import Workspace
from hdr.worktree.files import may_write_anywhere
from hdr.worktree.movement import MOVES_HEAD, git_subcommand

if TYPE_CHECKING:
    from hdr.checks.done.progress import Outcome

_STATUS_HIDDEN = "a pipe, `;` or `||` hid the last run's exit status"


def after_call(workspace: Workspace, session: Session, ended: EndedCall, notes: Notes) -> None:
    progress, step, paths = Progress(workspace, session), ended.step, ended.changes.paths()
    if paths:
        by_agent = ended.changes.paths("call", "unknown")
        progress.note_changes(by_agent, BY_AGENT)
        progress.note_changes(ended.changes.paths("git"), BY_GIT)
        report_changes_outside(workspace, step, by_agent, notes)
    elif not active_policy(workspace).settings["snapshots"]["enabled"]:
        paths = [workspace.relative(target) for target in step.targets if is_under(target, workspace.root)]
        progress.note_changes(paths, UNCONFIRMED)
    if ended.call is None or not step.runs:
        return
    for check in checks_in_force(workspace):
        if may_run(check.command, step.runs) and _note_runs(progress, check, ended, ended.call, paths):
            state = progress.state_of(check)
            notes.records.append(progress.journal_record(state, step.number))
            if state.paths and state.why.startswith(_STATUS_HIDDEN) and progress.is_first_hint(state):
                notes.agent.append(
                    f"hdr ({check.id}): that run of `{check.command}` does not count: {state.why}. "
                    "Run it with nothing after it. To keep a pipe, start the command with `set -o pipefail;`."
                )
            progress.save()


def _note_runs(progress: Progress, check: Done, ended: EndedCall, call: Call, paths: list[str]) -> bool:
    """Note the call's runs of a check's command, and return whether it had any. It changed `paths`."""
    workspace, step, found = progress.workspace, ended.step, False
    all_required = required_runs(workspace, check.command)
    for required in all_required:
        for index, run in enumerate(step.runs):
            if not is_same_command(required, run):
                continue
            covered = progress.changed_files(check)
            why = why_incomplete(workspace, required, run, list(covered))
            if not why and _is_in_background(ended, run):
                why = "the last run went to the background"
            own = [path for path in paths if path in covered]
            if not why and own and _changed_after_run(workspace, call, index, own, all_required):
                why = "files changed after it in the same call"
            if not why and progress.changed_during(step, covered.keys() - own):
                why = "files changed while it ran"
            outcome: Outcome = ("not-run", why)
            is_certain = False
            if not why:
                outcome, is_certain = _outcome_of(workspace, ended, index, required)
            progress.note_run(check, required, outcome, is_certain=is_certain)
            found = True
    return found


def _is_in_background(ended: EndedCall, run: Run) -> bool:
    is_running = ended.result is not None and ended.result.still_running
    return is_running or (ended.step.background and not run.status_visible)


def _outcome_of(workspace: Workspace, ended: EndedCall, index: int, required: Run) -> tuple[Outcome, bool]:
    """How the call's `index`th run ended, and whether that is certain."""
    result, run = ended.result or Result(), ended.step.runs[index]
    is_hidden = required.status_visible and not run.status_visible
    has_failed = result.failed or bool(result.exit_status)
    if not is_hidden and not has_failed and result.exit_status == 0:
        return ("passed", ""), True
    failed: Outcome = ("failed", f"exit status {result.exit_status}" if result.exit_status else "")
    # In `pytest && git push`, the failure may be the later command's.
    later = [each.words[0] for each in ended.step.runs[index + 1 :]]
    if not is_hidden and has_failed and set(later).issubset(word_list("commands_that_hardly_fail")):
        return failed, True
    status, why = "unknown", ""
    if run.opaque and ended.call:
        from hdr.checks.test_runs.outcome import EndedCommands

        shown = EndedCommands(workspace, ended.call, result).of_run(run)
        status, why = shown.status, shown.why
    if status == "failed":
        return ("failed", "its output says so"), True
    # A run that fails after its summary, as on too little coverage, shows that only in its status.
    if status == "passed" and (is_hidden or not has_failed):
        return ("passed", ""), True
    if is_hidden:
        return ("not-run", f"{_STATUS_HIDDEN}, and {why}" if why else _STATUS_HIDDEN), False
    return (failed if has_failed else ("unknown", "the harness gave no exit status")), False


def _changed_after_run(
    workspace: Workspace, call: Call, number: int, changed: list[str], required: list[Run]
) -> bool:
    """Whether a part of the call that follows its `number`th run may have made one of the changes."""
    effects = plan_of(workspace, call).effects
    starts = [
        index
        for index, effect in enumerate(effects)
        if effect.kind == "run" and effect.by and effect.by.is_typed
    ]
    if number >= len(starts):
        return False
    own, files = effects[starts[number]].by, [f"{workspace.root}/{path}" for path in changed]
    earlier = {effect.path for effect in effects[: starts[number]] if effect.kind in ("write", "delete")}
    for effect in effects[starts[number] :]:
        run = effect.by and effect.by.with_callers[-1]  # what a script does counts as its caller's
        if run is own or (run and any(is_whole_run(workspace, wanted, run) for wanted in required)):
            continue
        if effect.kind in ("write", "delete", "discard") and effect.path:
            # `pytest | tee log` writes the check's own output.
            if any(is_under(file, effect.path) for file in files) and not (run and run.words[:1] == ["tee"]):
                return True
        elif (may_write_anywhere(effect) and not earlier.issuperset(files)) or (run and _checks_out(run)):
            return True
    return False


def _checks_out(run: Run) -> bool:
    makes_branch = not {"-b", "-c"}.isdisjoint(run.flags)
    return not makes_branch and git_subcommand(run) in (*MOVES_HEAD, "stash")
