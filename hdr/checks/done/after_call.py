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
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING
from hdr.util.paths import is_under
from hdr.workspace import Workspace
from hdr.worktree.files import may_write_anywhere
from hdr.worktree.movement import MOVES_HEAD, git_subcommand

if TYPE_CHECKING:
    from hdr.checks.done.progress import Outcome

_NEVER_FAIL = ("echo", "tee", "tail", "head", "exit")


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
            notes.records.append(progress.state_of(check).journal_record(step.number))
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
            why = why or _why_status_hidden(ended, run, required)
            own = [path for path in paths if path in covered]
            if not why and own and _changed_after_run(workspace, call, index, own, all_required):
                why = "files changed after it in the same call"
            if not why and progress.changed_during(step, covered.keys() - own):
                why = "files changed while it ran"
            outcome: Outcome = ("not-run", why) if why else _outcome_of(ended.result)
            # In `pytest && git push`, the failure may be the later command's.
            is_last = all(later.words[0] in _NEVER_FAIL for later in step.runs[index + 1 :])
            is_certain = outcome[0] == "passed" or (outcome[0] == "failed" and is_last)
            progress.note_run(check, required, outcome, is_certain=is_certain)
            found = True
    return found


def _why_status_hidden(ended: EndedCall, run: Run, required: Run) -> str:
    if (ended.result and ended.result.still_running) or (ended.step.background and not run.status_visible):
        return "the last run went to the background"
    if required.status_visible and not run.status_visible:
        return "a pipe, `;` or `||` hid the last run's exit status"
    return ""


def _outcome_of(result: Result | None) -> Outcome:
    if result and (result.failed or result.exit_status):
        return "failed", f"exit status {result.exit_status}" if result.exit_status else ""
    if result is None or result.exit_status is None:
        return "unknown", "the harness gave no exit status"
    return "passed", ""


def _changed_after_run(
    workspace: Workspace, call: Call, number: int, changed: list[str], required: list[Run]
) -> bool:
    """Whether a part of the call that follows its `number`th run may have made one of the changes."""
    effects = plan_of(workspace, call).effects
    starts = [index for index, effect in enumerate(effects) if effect.kind == "run"]
    if number >= len(starts):
        return False
    own, files = effects[starts[number]].by, [f"{workspace.root}/{path}" for path in changed]
    earlier = {effect.path for effect in effects[: starts[number]] if effect.kind in ("write", "delete")}
    for effect in effects[starts[number] :]:
        run = effect.by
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
