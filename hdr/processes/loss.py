"""What ending processes would cost: nothing, the agent's own processes, or a person's."""

import os

from hdr.effects.model import NO_LOSS, Loss, ProcessEnding
from hdr.processes.line_filters import UnknownSelection
from hdr.processes.ownership import SessionProcesses, harness_of_hook
from hdr.processes.selection import Selector
from hdr.processes.table import own_ancestors, running_processes
from hdr.state.session import Session
from hdr.util.text import short_list
from hdr.workspace import Workspace


def loss_of_processes(ending: ProcessEnding, workspace: Workspace, session_key: str) -> Loss:
    table = running_processes()
    harness = harness_of_hook(table)
    # The hook, its helpers and the shells that started it will have ended by the time the command runs.
    chain = own_ancestors(table)
    hook = chain[: chain.index(harness)] if harness and harness in chain else chain[:1]
    hook += [each for each in table.values() if each.parent == os.getpid() and each.name in ("git", "ps")]
    others = {pid: each for pid, each in table.items() if each not in hook}
    try:
        ended = Selector(others, harness).ended_by(ending.command)
    except UnknownSelection as cause:
        return Loss("unknown", (), f"hdr cannot tell which processes `{cause}` selects")
    if os.geteuid() and not ending.as_root:
        ended = [process for process in ended if process.user == os.geteuid()]
    if ended and session_key:
        own = SessionProcesses(Session(workspace.state, session_key), table, harness)
        ended = [process for process in ended if not own.includes(process)]
        if not ended:
            return Loss("agent")
    # Only names are given, because a command line can hold a secret.
    names = [
        f"{each.name} ({'the agent itself, ' if each == harness else ''}pid {each.pid})" for each in ended
    ]
    return Loss("person", (), f"it would end {short_list(names, 5)}") if ended else NO_LOSS
