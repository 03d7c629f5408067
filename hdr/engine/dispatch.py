"""Takes an event to the function that handles it."""

from __future__ import annotations

import os

from hdr.engine.turn import Turn
from hdr.events import Reply, Result
from hdr.state.home import is_off

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from hdr.events import Event


def handle(event: Event, environ: Mapping[str, str], settle: Callable[[Reply], None]) -> Reply:
    """`settle` is given the reply as soon as it is known, in case the rest outlasts the deadline."""
    if event.kind == "other":
        return Reply()
    turn = Turn(event, environ, settle)
    if is_off(turn.workspace.tree_state):
        return _while_off(turn)
    # A verdict need not wait for the first baseline, but a linked work tree inherits its policy with it.
    verdict_first = event.kind == "before" and not os.path.isfile(f"{turn.workspace.root}/.git")
    if not verdict_first:
        _keep_watch(turn)
    try:
        reply = _dispatch(turn)
    finally:
        turn.close()
    if verdict_first:
        _keep_watch(turn)
    if event.kind in ("session_start", "before"):
        turn.mention_policy()
    if turn.notes.records:
        with turn.guard("journal"), turn.books(tree=False):
            pass
    return turn.reply(reply)


def _keep_watch(turn: Turn) -> None:
    """The first event of any kind makes the baseline."""
    workspace = turn.workspace
    if workspace.tree and not (workspace.tree_state / "baseline").has("baseline.json"):
        from hdr.checks.guarded import watch

        with turn.guard("baseline"), turn.books():
            watch.ensure(workspace, turn.notes)


def _dispatch(turn: Turn) -> Reply:
    event = turn.event
    if event.kind == "before" and event.call:
        from hdr.engine.before import before

        return before(turn, event.call)
    if event.kind in ("after", "batch_end"):
        from hdr.engine.ending import end_calls

        reply = Reply()
        if event.call:
            from hdr.engine.after import after

            reply = after(turn, event.call, event.result or Result())
        with turn.guard("journal"):
            if event.kind == "batch_end" and not event.ended_calls:
                end_calls(
                    turn, [each for each in turn.calls.all() if each.get("agent", "") == event.subagent]
                )
            end_calls(turn, filter(None, map(turn.calls.get, event.ended_calls)))
        return reply
    from hdr.engine import lifecycle

    if event.kind == "prompt":
        lifecycle.end_foreground_calls(turn)
        return Reply()
    handlers = {
        "session_start": lifecycle.session_start,
        "stop": lifecycle.stop,
        "session_end": lifecycle.session_end,
        "config": lifecycle.config_change,
    }
    return handlers[event.kind](turn)


def _while_off(turn: Turn) -> Reply:
    """The journal says that hdr looked away, so that no report calls the session clean."""
    with turn.guard("journal"), turn.books(tree=False):
        if turn.is_news("off"):
            turn.notes.record("switch", on=False)
            turn.notes.person.append("hdr is off in this project. `hdr on` turns it on.")
    return turn.reply()
