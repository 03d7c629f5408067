"""Ends the calls that the harness refused after hdr had seen them. It sends no event for those.

An approved call whose after-hook never starts, and which changed none of its targets, counts as refused.
"""

from __future__ import annotations

from hdr.engine.context import EventContext
from hdr.harnesses import adapter_of


def end_refused_calls(context: EventContext) -> None:
    """Until then they pass for running, and a person's edits could be taken for theirs."""
    event = context.event
    with context.catch_faults("journal"):
        own_id = event.call.id if event.call else ""
        others = [
            call
            for call in context.open_calls.all()
            if call.step.call_id != own_id and not call.in_background
        ]
        # Reads often run side by side, and can wait for the end of the turn.
        others = [call for call in others if call.was_asked or not call.step.read_only]
        for subagent in dict.fromkeys([call.subagent for call in others]):
            calls = {call.step.call_id: call for call in others if call.subagent == subagent}
            # An agent that goes on has had its answer. The harness may not have written it down yet.
            wait = subagent == event.subagent and any(call.was_asked for call in calls.values())
            ended = adapter_of(event.harness).calls_that_ended(event, list(calls), subagent, wait=wait)
            for id, by_person in ended.items():
                from hdr.engine.after import end_calls

                event.person_answered = by_person
                end_calls(context, [calls[id]])
    event.person_answered = False
