"""Describes where in a script a command stands."""

from __future__ import annotations

from hdr.effects.model import InScript, Run
from hdr.effects.plan_state import PlanState
from hdr.shell.model import Command, ScriptLine


def place_of(command: Command, line: ScriptLine, caller: Run | None, state: PlanState) -> InScript:
    is_changed = line.path in state.written and any(
        (effect.kind, effect.path) == ("write", line.path) and effect.name != "mode"
        for effect in state.effects
        if effect.by and effect.by.is_typed
    )
    has_unknown_words = not all(word.known for word in command.words)
    # hdr takes a test of `find` that it cannot resolve to select every file.
    finds = [each for word in command.words for each in (command, *word.origin) if each.name == "find"]
    may_not_run = command.may_not_run or not all(word.known for each in finds for word in each.words)
    return InScript(line, caller, may_not_run, has_unknown_words, is_changed or not line.digest)
