"""Plans what a command would run from files: scripts, the targets of task runners, and SQL.

Nothing is run to find out. The command stays opaque, so what cannot be read is simply left out.
"""

from __future__ import annotations

import time

from hdr.effects.invocation import Invocation
from hdr.effects.scripts.files import ScriptFiles, input_files, printed_files
from hdr.shell.model import Unreadable
from hdr.util.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from hdr.effects.scripts.model import Reading

# Limits for one call.
MAX_DEPTH = 6
MAX_SCRIPTS = 60
MAX_COMMANDS = 600
MAX_SECONDS = 1.5  # after these no further script is read, so that the hook meets its deadline


def plan_scripts(invocation: Invocation) -> None:
    command, state = invocation.command, invocation.state
    files, inputs = ScriptFiles(state), input_files(command)
    if command.runs_unknown_code:  # `eval "$(cat FILE)"`
        inputs = printed_files(command.runs_unknown_code.origin)
        if not inputs:
            return
    is_client = command.entry.handler.startswith("databases.")
    is_console = command.entry.handler.startswith("tasks.") and "task-runner" not in command.entry.traits
    if is_client or is_console or (inputs and command.entry.handler.startswith(("tasks.", "python"))):
        from hdr.effects.scripts.queries import plan_query_files

        plan_query_files(invocation, files, inputs)
    is_past_limit = len(state.running_scripts) >= MAX_DEPTH or state.scripts_read >= MAX_SCRIPTS
    if is_client or is_past_limit or not (command.cwd or inputs or "/" in "".join(invocation.texts[:1])):
        return
    from hdr.effects.scripts.cache import CacheEntry

    entry = CacheEntry(invocation, inputs)
    if entry.key in state.running_scripts:
        return
    state.scripts_read += 1
    reading = entry.load(files)
    if reading is None:
        if state.seconds_reading_scripts > MAX_SECONDS:
            return
        from hdr.effects.scripts.reader import read_command

        started = time.process_time()
        reading = read_command(invocation, files, inputs)
        state.seconds_reading_scripts += time.process_time() - started
        entry.store(files, reading)
    state.running_scripts.append(entry.key)
    try:
        _plan_reading(invocation, reading)
    except Unreadable:
        pass
    finally:
        state.running_scripts.pop()


def _plan_reading(invocation: Invocation, reading: Reading) -> None:
    state = invocation.state
    commands = reading.commands[: max(0, MAX_COMMANDS - state.script_commands)]
    state.script_commands += len(commands)
    invocation.planner.plan_script_commands(commands, invocation)
    for code in reading.code:
        from hdr.effects.handlers.interpreters import plan_code_effects

        command = invocation.command.replace(source=code.source, may_not_run=code.may_not_run)
        inner = invocation.planner.inside_script(command, invocation)
        plan_code_effects(inner, code.effects)
        for started in code.effects.commands:
            started.source, started.may_not_run = code.source, code.may_not_run
        invocation.planner.plan_script_commands(code.effects.commands, invocation)
