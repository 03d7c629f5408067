"""The events of a session that are no tool call: its start, its stops and its end."""

from __future__ import annotations

import time

from hdr.engine.ending import end_calls
from hdr.events import Reply
from hdr.policy.active import active_policy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.engine.turn import Turn

# Some harnesses obey any number of blocked stops in a row.
MOST_BLOCKS = 5
_ECHO_SECONDS = 2.0


def session_start(turn: Turn) -> Reply:
    from hdr.checks.guarded import watch
    from hdr.engine.briefing import briefing
    from hdr.snapshots.prune import prune
    from hdr.state.questions import Questions

    workspace, text, is_first = turn.workspace, "", True
    if turn.event.start_reason != "compact":
        end_foreground_calls(turn)
    with turn.guard("journal"), turn.books():
        if workspace.tree:
            with turn.guard("baseline"):
                watch.look(workspace, turn.session, turn.notes)
            with turn.guard("snapshots"):
                prune(workspace, active_policy(workspace).settings["snapshots"])
        Questions(workspace.state).remove_expired()
    with turn.guard("briefing"):
        text = briefing(workspace)
    with turn.guard("journal"), turn.books(tree=False):
        is_known = "lifecycle" in turn.session.data or turn.session.data.get("steps")
        is_first = not _is_echo(turn, f"start {turn.event.start_reason} {text}")
        if is_first and is_known:
            turn.record_start()
    if is_first and text:
        turn.notes.agent.insert(0, text)
    return Reply()


def end_foreground_calls(turn: Turn) -> None:
    """An interrupted turn sends no Stop. A subagent's calls may go on beside the next prompt."""
    with turn.guard("journal"):
        end_calls(turn, [opened for opened in turn.calls.all() if not opened.get("agent")])


def stop(turn: Turn) -> Reply:
    event, workspace, notes = turn.event, turn.workspace, turn.notes
    with turn.guard("journal"):
        calls = [
            opened for opened in turn.calls.all() if not (opened.get("agent") and event.background_running)
        ]
        end_calls(turn, calls, background_too=not event.background_running)
    _stop_elsewhere(turn)
    blocks: list[str] = []
    with turn.guard("journal"), turn.books():
        if workspace.tree:
            _review(turn)
        memory = turn.session.data
        memory["blocks"] = memory.get("blocks", 0) + 1 if notes.blocks else 0
        blocks = notes.blocks if memory["blocks"] <= MOST_BLOCKS else []
        if not _is_echo(turn, f"stop {event.stop_was_blocked}") or notes.records or blocks:
            notes.record("stop", blocked=bool(blocks), reasons=notes.blocks, ms=turn.milliseconds)
    if blocks:
        reason, notes.agent = "\n".join(dict.fromkeys([*blocks, *notes.agent])), []
        return Reply("deny", reason)
    with turn.guard("report"):
        from hdr.report.card import card

        notes.person += filter(None, [card(workspace, turn.session)])
    return Reply()


def _stop_elsewhere(turn: Turn) -> None:
    with turn.guard("baseline"):
        if turn.session.data.get("elsewhere"):
            from hdr.engine import elsewhere

            elsewhere.stop(turn)


def _review(turn: Turn) -> None:
    from hdr.checks.done import progress
    from hdr.checks.guarded import watch

    with turn.guard("baseline"):
        watch.stop(turn.workspace, turn.session, turn.notes, background_running=turn.event.background_running)
    with turn.guard("checks"):
        progress.at_stop(turn.workspace, turn.session, turn.notes)


def session_end(turn: Turn) -> Reply:
    from hdr.checks.guarded import watch

    with turn.guard("journal"):
        end_calls(turn, turn.calls.all(), background_too=True)
    _stop_elsewhere(turn)
    with turn.guard("journal"), turn.books():
        if not turn.session.data.get("ended"):
            turn.session.data["ended"] = True
            if turn.workspace.tree:
                with turn.guard("baseline"):
                    watch.leave(turn.workspace, turn.session, turn.notes)
            turn.notes.record("end")
    return Reply()


def config_change(turn: Turn) -> Reply:
    from hdr.checks.self_protection.check import config_change

    reason = config_change(turn.workspace, turn.event.harness, turn.event.settings_file)
    return Reply("deny", reason) if reason else Reply()


def _is_echo(turn: Turn, mark: str) -> bool:
    """Whether a second registration is repeating the event. These events have no id."""
    from hdr.state.home import digest

    memory = turn.session.data
    mark = digest(f"{mark} {memory.get('steps', 0)}")[:12]
    last_mark, last_time = memory.get("lifecycle", ("", 0.0))
    memory["lifecycle"] = (mark, time.time())
    return bool(mark == last_mark and time.time() - last_time < _ECHO_SECONDS)
