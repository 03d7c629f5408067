"""After a call: what it changed, and the output that the model gets to read."""

from __future__ import annotations

from hdr.events import Reply, Result
from hdr.output.treat import treat
from hdr.policy.inforce import policy_in_force
from hdr.state.home import digest
from hdr.step import Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from hdr.engine.turn import Turn
    from hdr.events import Call
    from hdr.step import Change
    from hdr.workspace import Workspace

_MOST_CHANGES = 200
# Of calls that never reported back, only the latest are compared: each comparison costs the same.
_MOST_LATE = 8


def after(turn: Turn, call: Call, result: Result) -> Reply:
    opened = None
    with turn.guard("journal"):
        opened = turn.calls.get(call.id) or _opened_before_rewrite(turn, call)
    step = Step.from_json(opened["step"]) if opened else _unannounced(turn, call)
    reply, sizes = Reply(), {}
    with turn.guard("output"):
        settings = policy_in_force(turn.workspace).settings["output"]
        settings = {**settings, "shorten": False} if result.costly else settings
        treated = treat(turn.workspace, settings, step, call, result)
        reply.output = treated.text
        sizes = {key: getattr(treated, key) for key in ("bytes_before", "bytes_after", "masked")}
    turn.settle(reply)
    if result.exit_status is None and any(run.words[:1] == ["hdr"] for run in step.runs):
        from hdr.output.status import reported_status

        result.exit_status = reported_status(step, result.output)
    workspace = turn.workspace_at(opened["root"]) if opened else turn.workspace
    with turn.guard("journal"), turn.books(workspace, tree=not step.read_only):
        if turn.is_first(f"after {call.id} {turn.event.stamp}"):
            if opened is None:
                _announce(turn, step)
            _close(turn, workspace, step, opened or {}, call, result, sizes)
    return reply


def end_calls(turn: Turn, calls: Iterable[dict[str, Any]], *, background_too: bool = False) -> None:
    """End calls that had no after-event."""
    due = [opened for opened in calls if background_too or not opened.get("launched")]
    for number, opened in enumerate(due):
        step, workspace = Step.from_json(opened["step"]), turn.workspace_at(opened["root"])
        with turn.guard("journal"), turn.books(workspace, tree=not step.read_only):
            if turn.calls.get(step.call):
                _close(turn, workspace, step, opened, compare=number >= len(due) - _MOST_LATE)


def _opened_before_rewrite(turn: Turn, call: Call) -> dict[str, Any] | None:
    """Where ids are made from the input, a rewritten call comes back under another."""
    if not (turn.event.stamp and call.command):
        return None
    return next(
        (opened for opened in turn.calls.all() if opened.get("rewritten") == digest(call.command)), None
    )


def _unannounced(turn: Turn, call: Call) -> Step:
    """A call whose before-event hdr missed, or that another registration has closed already."""
    from hdr.effects.plan import plan_call
    from hdr.engine.steps import step_of

    return step_of(turn, call, plan_call(call, turn.workspace), 0)


def _announce(turn: Turn, step: Step) -> None:
    step.number = turn.session.next_step()
    if not step.read_only:
        turn.notes.record("fault", part="gate", message=f"step {step.number} ran unjudged: {step.label}")


def _close(
    turn: Turn,
    workspace: Workspace,
    step: Step,
    opened: dict[str, Any],
    call: Call | None = None,
    result: Result | None = None,
    sizes: dict[str, int] | None = None,
    *,
    compare: bool = True,
) -> None:
    # A refusal at the prompt sends no after-event.
    refused = result is None and opened.get("asked", False)
    if result and opened.get("asked"):
        step.approved = step.asked
    step.background = (step.background or bool(result and result.still_running)) and not refused
    turn.calls.remove(step.call)
    if opened.get("code") and result:
        from hdr.state.asks import Asks

        Asks(workspace.state).close(opened["code"])
    if step.background and result and not step.read_only:
        turn.calls.put(
            step.call,
            {**opened, "root": workspace.root, "step": step.to_json(), "launched": True, "asked": False},
        )
    outcome: dict[str, Any] = {"changes": [], "changed": 0, "snapshot": "none", "gaps": []}
    if workspace.tree and not step.read_only:
        outcome |= _compare(
            turn, workspace, step, call, result, ran=not refused, captured=compare and bool(opened)
        )
    elif workspace.tree and result and step.runs:
        _observe(turn, workspace, step, call, result, [])
    turn.notes.record(
        "result",
        step=step.number,
        call=step.call,
        read_only=step.read_only,
        status="refused" if refused else _status(result),
        exit=result.exit_status if result else None,
        approved=bool(result and opened.get("asked")),
        **outcome,
        **(sizes or {}),
        ms=turn.milliseconds,
    )


def _status(result: Result | None) -> str:
    if result is None:
        return "unknown"
    return "running" if result.still_running else "failed" if result.failed or result.exit_status else "ok"


def _compare(
    turn: Turn,
    workspace: Workspace,
    step: Step,
    call: Call | None,
    result: Result | None,
    *,
    ran: bool,
    captured: bool,
) -> dict[str, Any]:
    from hdr.baseline import watch
    from hdr.snapshots import capture

    session, notes = turn.session, turn.notes
    outcome: dict[str, Any] = {"snapshot": "failed"} if ran and captured else {}
    changes: list[Change] = []
    with turn.guard("snapshots"):
        if ran and captured:
            found = capture.after(
                workspace, session, step, policy_in_force(workspace).settings["snapshots"], notes
            )
            changes = found.changes
            listed = [{"path": change.path, "change": change.kind} for change in changes[:_MOST_CHANGES]]
            outcome = {
                "changes": listed,
                "changed": len(changes),
                "snapshot": found.status,
                "gaps": found.gaps[:20],
            }
        else:
            capture.abandon(workspace, session, step)
    with turn.guard("baseline"):
        watch.end(workspace, session, step, notes, ran=ran)
    if changes:
        from hdr.baseline.tests import review

        with turn.guard("watch on the tests"):
            review.review(workspace, session, step, changes, notes)
    if ran:
        _observe(turn, workspace, step, call, result, changes)
    return outcome


def _observe(
    turn: Turn,
    workspace: Workspace,
    step: Step,
    call: Call | None,
    result: Result | None,
    changes: list[Change],
) -> None:
    with turn.guard("checks"):
        if changes or policy_in_force(workspace).done or workspace.folder.has("task.json"):
            from hdr.baseline import done

            done.observe(workspace, turn.session, step, result, changes, turn.notes, call=call)
