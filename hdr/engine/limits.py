"""The policy's `[limits]`: how many calls, subagents, minutes and dollars one session may use."""

from __future__ import annotations

import time

from hdr.effects.model import Effect
from hdr.engine.context import EventContext
from hdr.events import Call
from hdr.state.session import MAX_IDLE_SECONDS
from hdr.util.hints import Mapping

_COST_FILE = "cost.json"
_PAUSE_FACTOR = 20  # reading a harness's history for the cost takes at most a twentieth of the time


def limit_effects(context: EventContext, call: Call, limits: Mapping[str, float]) -> list[Effect]:
    """An effect for each limit that the session would be past with this call."""
    session = context.session
    is_counted = bool(context.open_calls.get(call.id))  # by a second registration of the hook
    used = {
        "calls": session.data.get("steps", 0) + (not is_counted),
        "subagents": session.data.get("subagents", 0) + (call.tool == "subagent" and not is_counted),
        "minutes": session.working_seconds(context.event.kind) / 60,
        "cost_usd": _cost(context, limits["cost_usd"]) if "cost_usd" in limits else 0,
    }
    return [
        Effect("act", name="session.limit", detail=f"[limits] has {name} = {limit:g}")
        for name, limit in limits.items()
        if used[name] > limit
    ]


def _cost(context: EventContext, limit: float) -> float:
    """The session's cost as last seen. If hdr cannot know it, the person is told so."""
    folder = context.session.folder
    stored = folder.read_or_empty(_COST_FILE)
    cost: float = stored.get("cost_usd", 0.0)
    if time.time() < stored.get("next", 0.0):
        return cost
    from hdr.report.histories import usage_of_session

    event, started = context.event, time.time()
    transcript = context.session.data.get("transcript") or event.transcript
    since = started - MAX_IDLE_SECONDS
    usage = usage_of_session(context.workspace.environ, event.harness, event.session, transcript, since)
    with context.catch_faults("limits"):
        if usage and usage["cost_usd"] is not None:
            cost = usage["cost_usd"]
        elif usage or context.session.data.get("steps"):  # the first response may not be written down yet
            _say_cost_is_unknown(context, limit)
        next_reading = time.time() + _PAUSE_FACTOR * (time.time() - started)
        folder.write(_COST_FILE, {"cost_usd": cost, "next": next_reading})
    return cost


def _say_cost_is_unknown(context: EventContext, limit: float) -> None:
    from hdr.checks.notify import notify
    from hdr.state.notices import Notice

    message = (
        f"The limit of ${limit:g} is not enforced: {context.event.harness} does not record what this "
        "session costs while it runs. The limits on calls, subagents and minutes work everywhere."
    )
    notice = Notice("session.limit", "cost_usd", "Cost limit not enforced", message)
    notify(context.workspace, context.session, context.notes, notice)
    if context.once_per_session(message):
        context.notes.person.append(f"hdr: {message}")
