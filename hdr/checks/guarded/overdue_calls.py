"""Changes to guarded files that were made while a call was overdue: it had not ended after a long silence.

Its harness may have crashed, or it may still be running, so the origin of such a change is unknown. A notice
holds the earlier versions. If the call reports its end after all, they are accepted again and it is judged.
"""

from __future__ import annotations

from hdr.checks import notify
from hdr.checks.guarded.baseline import UNKNOWN_ORIGIN, Baseline
from hdr.checks.guarded.file_change import GuardedChange
from hdr.checks.protocol import Notes
from hdr.state.notices import Notice, OpenNotices
from hdr.state.session import Session, latest_session
from hdr.util.text import short_list
from hdr.worktree.calls import Step


def describe(change: GuardedChange) -> str:
    calls = " or ".join([f"`{step.label}`" for step in change.overdue_calls[:2]])
    return f"it changed while {calls} had not reported its end, so hdr cannot tell who changed it"


def report(baseline: Baseline, changes: list[GuardedChange], session_key: str, notes: Notes) -> None:
    """Open one notice for these changes. `session_key` is empty outside a hook."""
    workspace, state = baseline.workspace, baseline.workspace.state
    session = Session(state, session_key) if session_key else latest_session(state, workspace.tree_state)
    versions = {change.path: change.old_version for change in changes}
    calls = sorted({(step.session, step.number) for change in changes for step in change.overdue_calls})
    paths = sorted(versions)
    # If the files change again, the versions from before the first change still count.
    for earlier in OpenNotices(workspace.tree_state).all(UNKNOWN_ORIGIN):
        known = earlier.details["versions"]
        versions |= {path: known[path] for path in paths if path in known}
    message = f"{changes[0].rule_ids[0]}: {describe(changes[0])}."
    notice = Notice(
        UNKNOWN_ORIGIN, short_list(paths), "A guarded file changed, by an unknown author", message
    )
    notice.needs_person, notice.paths = True, paths
    notice.details = {"versions": versions, "calls": [list(call) for call in calls]}
    if session:
        notify.notify(workspace, session, notes, notice)


def judge_again(baseline: Baseline, step: Step) -> list[Notice]:
    """The call was running after all. Return the notices to close once the baseline is saved."""
    notices = OpenNotices(baseline.workspace.tree_state).all(UNKNOWN_ORIGIN)
    notices = [notice for notice in notices if [step.session, step.number] in notice.details["calls"]]
    for notice in notices:
        for path, version in notice.details["versions"].items():
            baseline.set_version(path, version)
    return notices
