"""After a call: the output that the model gets to read, and the end of the step."""

from __future__ import annotations

from hdr.engine.ending import Ending
from hdr.engine.turn import expect_snapshot
from hdr.events import Reply
from hdr.output.treat import treat
from hdr.policy.active import active_policy
from hdr.state.home import digest
from hdr.step import Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hdr.engine.turn import Turn
    from hdr.events import Call, Result


def after(turn: Turn, call: Call, result: Result) -> Reply:
    opened = None
    with turn.guard("journal"):
        opened = turn.calls.get(call.id) or _opened_before_rewrite(turn, call)
    step = Step.from_json(opened["step"]) if opened else _unannounced(turn, call)
    ending = Ending(turn, step, opened or {}, call, result)
    if opened and step.opaque:
        expect_snapshot(ending.workspace)
    reply, sizes = Reply(), {}
    with turn.guard("output"):
        settings = active_policy(turn.workspace).settings["output"]
        settings = {**settings, "shorten": False} if result.replacing_is_lossy else settings
        treated = treat(turn.workspace, settings, step, call, result)
        reply.output = treated.text
        sizes = {key: getattr(treated, key) for key in ("bytes_before", "bytes_after", "masked")}
        if treated.fault:
            turn.notes.record("fault", part="output", message=treated.fault)
    turn.settle(reply)
    if result.exit_status is None and any("hdr" in run.words[:1] for run in step.runs):
        from hdr.output.status import reported_status

        result.exit_status = reported_status(step, result.output)
    with turn.guard("journal"), turn.books(ending.workspace, tree=not step.read_only):
        if turn.is_first(f"after {call.id} {turn.event.call_nonce}"):
            if opened is None:
                _announce(turn, step)
            ending.close(sizes)
    ending.close_elsewhere()
    return reply


def _opened_before_rewrite(turn: Turn, call: Call) -> dict[str, Any] | None:
    """Where ids are made from the input, a rewritten call comes back under another."""
    if not (turn.event.call_nonce and call.command):
        return None
    command = digest(call.command)
    return next((opened for opened in turn.calls.all() if opened.get("rewritten") == command), None)


def _unannounced(turn: Turn, call: Call) -> Step:
    """A call whose before-event hdr missed, or that another registration has closed already."""
    from hdr.effects.plan import plan_call
    from hdr.engine.steps import step_of

    return step_of(turn, call, plan_call(call, turn.workspace), 0)


def _announce(turn: Turn, step: Step) -> None:
    step.number = turn.session.next_step()
    if not step.read_only:
        turn.notes.record("fault", part="gate", message=f"step {step.number} ran unjudged: {step.label}")
