"""Runs a comparison at each event of a session, and keeps the list of running calls up to date.

The caller holds the work tree's lock, except where a function says otherwise.
"""

from __future__ import annotations

from hdr.checks.guarded.guarded_paths import GuardedPaths
from hdr.checks.protocol import Notes
from hdr.policy.active import active_policy, adopt_policy
from hdr.state.baseline_files import has_baseline, is_baseline_idle
from hdr.state.session import latest_session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.checks.guarded.baseline import Baseline
    from hdr.checks.guarded.compare_files import BaselineComparison
    from hdr.workspace import Workspace
    from hdr.worktree.calls import Step


def between_calls(workspace: Workspace, session: str, notes: Notes) -> None:
    """Compare, or make the baseline if there is none. `session` is a session's key, here and below."""
    comparison = _prepare(workspace, session)
    comparison.run()
    comparison.calls.remove_expired(session)
    _finish(comparison, session, notes)


def before_call(workspace: Workspace, step: Step, notes: Notes) -> None:
    """Compare first, so that earlier changes are not blamed on this call."""
    if _can_skip_comparison(workspace, step):
        return
    comparison = _prepare(workspace, step.session)
    try:
        comparison.run()
    finally:
        comparison.calls.remove_expired(step.session)
        comparison.calls.start(step)
        _finish(comparison, step.session, notes)


def after_call(workspace: Workspace, step: Step, notes: Notes, *, ran: bool | None) -> None:
    """`ran` is None if no event says whether the call ran."""
    if _can_skip_comparison(workspace, step):
        return
    comparison = _prepare(workspace, step.session)
    if ran:
        # It was running until now, even if it had expired or hdr missed its start.
        comparison.calls.start(step)
    elif ran is False:
        comparison.calls.finish(step)
    comparison.run()
    if step.background:
        comparison.calls.send_to_background(step)
    else:
        comparison.calls.finish(step)
    _finish(comparison, step.session, notes)


def after_all_calls(
    workspace: Workspace, session: str, notes: Notes, *, background_running: bool | None, at_stop: bool
) -> None:
    """At Stop, where a finding blocks the agent, and at the end of the session."""
    comparison = _prepare(workspace, session)
    comparison.run()
    comparison.calls.finish_all(session, background_running=background_running)
    _finish(comparison, session, notes, at_stop=at_stop)


def compare_for_command(workspace: Workspace, *, end_calls: bool = False) -> None:
    """Compare outside a hook, if there is a baseline. `end_calls` ends all running calls afterwards."""
    if has_baseline(workspace.tree_state):
        comparison = _prepare(workspace, "")
        comparison.run()
        if end_calls:
            comparison.baseline.calls.clear()
        finish_for_command(comparison)


def notice_policy_from_git(workspace: Workspace) -> None:
    """Before a command uses the policy, adopt one that Git has checked out. This takes the lock itself."""
    can_compare = workspace.tree and has_baseline(workspace.tree_state)
    if can_compare and active_policy(workspace).has_unaccepted_changes:
        try:
            with workspace.tree_state.lock():
                compare_for_command(workspace)
        except OSError:  # the state is read-only
            pass


def finish_for_command(comparison: BaselineComparison) -> None:
    """Store a comparison that no hook made. Its results go to the journal of the latest session."""
    workspace, notes = comparison.baseline.workspace, Notes()
    _finish(comparison, "", notes)
    if notes.records and (session := latest_session(workspace.state, workspace.tree_state)):
        session.record(workspace.root, notes.records)


def _can_skip_comparison(workspace: Workspace, step: Step) -> bool:
    """An edit tool that touches no guarded file cannot cause a finding."""
    if step.opaque or step.runs or not is_baseline_idle(workspace.tree_state):
        return False
    guarded = GuardedPaths(workspace)
    return not guarded.policy.has_unaccepted_changes and not any(map(guarded.may_cover, step.targets))


def _prepare(workspace: Workspace, session: str) -> BaselineComparison:
    from hdr.checks.guarded.compare_files import BaselineComparison

    comparison = BaselineComparison(workspace)
    comparison.calls.renew(session)
    return comparison


def _finish(comparison: BaselineComparison, session: str, notes: Notes, *, at_stop: bool = False) -> None:
    if comparison.attribution or comparison.baseline.is_newly_lost:
        from hdr.checks.guarded.findings import report_comparison

        report_comparison(comparison, session, notes, at_stop=at_stop)
    _adopt_policy_from_git(comparison.baseline)
    comparison.save()


def _adopt_policy_from_git(baseline: Baseline) -> None:
    """A policy that Git checked out becomes the accepted one, once no edit is mixed in with it."""
    if not baseline.guarded.policy.has_unaccepted_changes:
        baseline.has_policy_from_git, baseline.edited_policies = False, []
    is_edited = baseline.edited_policies or any(map(baseline.guarded.is_policy, baseline.findings))
    if baseline.has_policy_from_git and not is_edited:
        adopt_policy(baseline.workspace)
        baseline.has_policy_from_git = False
