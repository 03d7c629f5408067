"""The baseline at each event of a session. The engine holds the work tree's lock."""

from __future__ import annotations

from hdr.checks.guarded.guards import Guards
from hdr.checks.guarded.ledger import has_baseline, is_at_rest
from hdr.checks.protocol import Notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.checks.guarded.compare import Comparison
    from hdr.state.session import Session
    from hdr.workspace import Workspace
    from hdr.worktree.calls import RunningCalls, Step


def look(workspace: Workspace, session: Session, notes: Notes) -> None:
    comparison, calls = _open(workspace, session)
    comparison.run()
    calls.remove_expired(session.key)
    _conclude(comparison, session.key, notes)


def begin(workspace: Workspace, session: Session, step: Step, notes: Notes) -> None:
    """Compare first, so that earlier changes are not blamed on this call."""
    if _is_beside_the_point(workspace, step):
        return
    comparison, calls = _open(workspace, session)
    try:
        comparison.run()
    finally:
        calls.remove_expired(session.key)
        calls.start(step)
        _conclude(comparison, session.key, notes)


def end(workspace: Workspace, session: Session, step: Step, notes: Notes, *, ran: bool | None) -> None:
    if _is_beside_the_point(workspace, step):
        return
    comparison, calls = _open(workspace, session)
    if ran:
        calls.start(step)  # it ran until now, even if hdr missed its start or it had expired
    elif ran is False:
        calls.finish(step)
    comparison.run()
    if step.background:
        calls.send_to_background(step)
    else:
        calls.finish(step)
    _conclude(comparison, session.key, notes)


def stop(workspace: Workspace, session: Session, notes: Notes, *, background_running: bool | None) -> None:
    comparison, calls = _open(workspace, session)
    comparison.run()
    calls.finish_all(session.key, background_running=background_running)
    _conclude(comparison, session.key, notes, stopping=True)


def leave(workspace: Workspace, session: Session, notes: Notes) -> None:
    comparison, calls = _open(workspace, session)
    comparison.run()
    calls.finish_all(session.key, background_running=False)
    _conclude(comparison, session.key, notes)


def pause(workspace: Workspace) -> None:
    """`hdr off`: the running calls answer for what has changed so far, and for nothing later."""
    if has_baseline(workspace):
        comparison = _compared(workspace)
        comparison.ledger.calls.clear()
        conclude_command(comparison)


def resume(workspace: Workspace) -> None:
    """`hdr on`: what changed meanwhile is the person's."""
    if has_baseline(workspace):
        settle(workspace)


def catch_up(workspace: Workspace) -> None:
    """Before a command uses the policy: one that Git has brought since the last event is first found."""
    from hdr.policy.active import active_policy

    if workspace.tree and has_baseline(workspace) and active_policy(workspace).has_unaccepted_changes:
        try:
            with workspace.tree_state.lock():
                settle(workspace)
        except OSError:  # the state is read-only
            pass


def settle(workspace: Workspace) -> None:
    """Compare for a command, and store the result."""
    conclude_command(_compared(workspace))


def conclude_command(comparison: Comparison) -> None:
    """Store a comparison that a command made. What it found goes to the latest session's journal."""
    from hdr.state.session import latest_session

    workspace, notes = comparison.workspace, Notes()
    _conclude(comparison, "", notes)
    if notes.records and (session := latest_session(workspace.state, workspace.tree_state)):
        session.record(workspace.root, notes.records)


def _is_beside_the_point(workspace: Workspace, step: Step) -> bool:
    """An edit tool that touches no guarded file can cause no finding, so the comparison can wait."""
    if step.opaque or step.runs or not is_at_rest(workspace):
        return False
    guards = Guards(workspace)
    return not guards.in_force.has_unaccepted_changes and not any(map(guards.may_cover, step.targets))


def _open(workspace: Workspace, session: Session) -> tuple[Comparison, RunningCalls]:
    from hdr.checks.guarded.compare import Comparison
    from hdr.worktree.calls import RunningCalls

    comparison = Comparison(workspace)
    calls = RunningCalls(comparison.ledger.calls)
    calls.renew(session.key)
    return comparison, calls


def _compared(workspace: Workspace) -> Comparison:
    from hdr.checks.guarded.compare import Comparison

    comparison = Comparison(workspace)
    comparison.run()
    return comparison


def _conclude(comparison: Comparison, session: str, notes: Notes, *, stopping: bool = False) -> None:
    ledger = comparison.ledger
    if comparison.outcome or ledger.just_lost:
        from hdr.checks.guarded.telling import tell

        tell(comparison, session, notes, stopping=stopping)
    if ledger.policy_arrived or ledger.unaccepted:
        _adopt_arrived_policy(comparison)
    comparison.save()


def _adopt_arrived_policy(comparison: Comparison) -> None:
    """A policy that Git brought counts as first found, once no edit is mixed in with it."""
    from hdr.policy.active import adopt_policy

    ledger, guards = comparison.ledger, comparison.guards
    if not guards.in_force.has_unaccepted_changes:
        ledger.policy_arrived, ledger.unaccepted = False, []
    elif ledger.policy_arrived and not ledger.unaccepted and not any(map(guards.is_policy, ledger.findings)):
        adopt_policy(comparison.workspace)
        ledger.policy_arrived = False
