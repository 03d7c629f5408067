"""Ends a call whose command went on in the background, when the harness shows how that command ended."""

from hdr.engine.after import CallEnding
from hdr.engine.context import EventContext
from hdr.events import Call, Result


def end_background_command(context: EventContext, result: Result) -> None:
    """Its exit status then counts as that of a command which the agent waited for."""
    with context.catch_faults("journal"):
        for running in context.open_calls.all():
            if running.background_command and running.background_command[0] == result.background_id:
                _, command, folder = running.background_command
                running.step.background = False
                call = Call(running.step.call_id, "shell", "", folder, command)
                ending = CallEnding(context, running, call, result)
                with context.locks(ending.workspace):
                    if context.open_calls.get(call.id):  # a second registration may have ended it
                        ending.finish(take_snapshot=True)
