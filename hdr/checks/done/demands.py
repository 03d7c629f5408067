"""What the agent is told of the checks: at the start of a session, and when it stops with one unmet."""

from __future__ import annotations

from hdr.checks.done.progress import CheckState, Progress, checks_in_force
from hdr.checks.done.task import current_task
from hdr.checks.protocol import Notes
from hdr.policy.active import active_policy
from hdr.state.session import Session
from hdr.util.text import short_list, truncate
from hdr.workspace import Workspace

_MAX_BRIEFED_CHECKS = 12


def briefing(workspace: Workspace) -> list[str]:
    lines = []
    for check in active_policy(workspace).done[:_MAX_BRIEFED_CHECKS]:
        files = short_list(check.when.texts) if check.when else "files"
        also = "".join([f" or run `{' '.join(words)}`" for words in check.before])
        demand = f"After changing {files}, `{check.command}` must pass before you stop{also}."
        lines.append(f"{demand} Do not hide its exit status.")
    if task := current_task(workspace):
        checks = "".join([f" `{check}` must pass." for check in task["checks"]])
        scope = f" Write only in {short_list(task['scope'], 8)}." if task["scope"] else ""
        lines.append(f"Task: {truncate(task['goal'], 200)}.{scope}{checks}")
    return lines


def at_stop(workspace: Workspace, session: Session, notes: Notes) -> None:
    progress = Progress(workspace, session)
    # The journal must also learn that a check is no longer due, since the changes were taken back.
    states = map(progress.state_of, checks_in_force(workspace))
    noted = [state for state in states if state.paths or progress.was_due(state.check)]
    notes.records += [progress.journal_record(state, None) for state in noted]
    due = [state for state in noted if state.paths]
    reasons: dict[str, str] = {}  # by command, since a task may repeat a check of the policy
    for state in filter(progress.should_block, due):
        reasons.setdefault(state.check.command, _block_reason(state))
    if active_policy(workspace).accepted.mode != "warn":
        notes.blocks += reasons.values()
    if noted:
        progress.save()


def _block_reason(state: CheckState) -> str:
    check, why = state.check, f" ({state.why})" if state.why else ""
    if state.status == "failed":
        advice = "Fix the cause and run it again, or tell the user that it fails."
        return f"hdr ({check.id}): `{check.command}` failed on the files as they now are{why}. {advice}"
    return (
        f"hdr ({check.id}): you changed {short_list(state.paths)}, and `{check.command}` has not passed "
        f"since{why}. Run it in full, with no pipe after it, or tell the user why you cannot."
    )
