"""Tells the processes that a session started from a person's.

One that a person starts in the background while a call runs can be taken for the agent's.
"""

import json
import math
from contextlib import suppress
from datetime import datetime

from hdr.harnesses import all_facts
from hdr.processes.table import (
    Process,
    Table,
    ancestors,
    has_variable,
    own_ancestors,
    start_precision,
    working_folder,
)
from hdr.programs.catalogue import built_in_catalogue, word_list
from hdr.state.session import Session
from hdr.util.paths import is_under
from hdr.worktree.calls import OpenCalls


def harness_of_hook(table: Table) -> Process | None:
    """The nearest ancestor of this process that is no shell or wrapper. Only a hook may ask."""
    for process in own_ancestors(table)[1:]:
        if {"shell", "transparent"}.isdisjoint(built_in_catalogue().find(process.name).traits):
            return process
    return None


class SessionProcesses:
    """A process is the session's if it, or an ancestor, began during one of the session's calls, and that
    one is below the harness or has lost its parent, as after `nohup` or `&`.

    An orphan that began between calls counts if it has the harness's variable and works in the project.
    """

    def __init__(self, session: Session, table: Table, harness: Process | None = None) -> None:
        self._session, self._table, self._harness = session, table, harness
        self._calls = _call_times(session)

    def all(self) -> list[Process]:
        return [process for process in self._table.values() if self.includes(process)]

    def includes(self, process: Process) -> bool:
        if not self._calls or process == self._harness:
            return False
        chain = ancestors(process, self._table)
        if self._harness and self._harness in chain:
            chain = chain[: chain.index(self._harness)]
            return any(self._began_in_call(each) or self._looks_like_the_agents(each) for each in chain)
        return any(
            self._is_orphan(each) and (self._began_in_call(each) or self._looks_like_the_agents(each))
            for each in chain
        )

    def _began_in_call(self, process: Process) -> bool:
        margin = start_precision()
        return any(start - margin <= process.started <= end + margin for start, end in self._calls)

    def _is_orphan(self, process: Process) -> bool:
        parent = self._table.get(process.parent)
        return process.parent == 1 or (parent is not None and parent.name in word_list("adopting_programs"))

    def _looks_like_the_agents(self, process: Process) -> bool:
        data = self._session.data
        facts = all_facts().get(data.get("harness", ""))
        if (
            not facts
            or process.started < self._calls[0][0]
            or not has_variable(process, facts.agent_variable)
        ):
            return False
        return is_under(working_folder(process), data.get("root", "/"))


def _call_times(session: Session) -> list[tuple[float, float]]:
    """When each call that could start a process began and ended. One that still runs has no end."""
    times: dict[int, tuple[float, float]] = {}
    with suppress(FileNotFoundError), open(session.journal_path, "rb") as journal:
        for line in journal:
            with suppress(ValueError, KeyError, TypeError):  # a damaged line, or one about no call
                record = json.loads(line)
                step, moment = record["step"], datetime.fromisoformat(record["time"]).timestamp()
                if record["type"] == "result" and times[step][1] == math.inf:  # a background call has two
                    times[step] = times[step][0], moment
                elif record["type"] == "call" and record["tool"].startswith(("shell", "mcp:")):
                    times[step] = moment, math.inf
    open_steps = {call.step.number for call in OpenCalls(session).all() if not call.in_background}
    return [
        (start, end if end < math.inf or step in open_steps else start)
        for step, (start, end) in times.items()
    ]
