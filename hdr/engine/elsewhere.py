"""Watches the other work trees in which a call runs programs, as `cd ../side && make` does.

Each is locked by itself, and never while the session's own is held.
"""

from __future__ import annotations

import os

from hdr.checks.guarded import watch
from hdr.checks.guarded.ledger import has_baseline
from hdr.policy.active import pin_unaccepted_policy, unpin_unaccepted_policy
from hdr.repo import find_root

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.engine.turn import Turn
    from hdr.step import Step
    from hdr.workspace import Workspace


def begin(turn: Turn, step: Step) -> None:
    for workspace in _reached(turn, step, turn.workspace.root):
        with turn.guard("baseline"), turn.books(workspace):
            memory = turn.session.data
            memory["elsewhere"] = sorted({*memory.get("elsewhere", ()), workspace.root})
            pin_unaccepted_policy(workspace)
            watch.begin(workspace, turn.session, step, turn.notes)


def end(turn: Turn, step: Step, own_root: str, *, ran: bool, reported: bool) -> None:
    for workspace in filter(has_baseline, _reached(turn, step, own_root)):
        with turn.guard("baseline"), turn.books(workspace):
            watch.end(workspace, turn.session, step, turn.notes, ran=ran, reported=reported)
            unpin_unaccepted_policy(workspace)


def stop(turn: Turn) -> None:
    """At Stop, and at the session's end."""
    running = turn.event.background_running if turn.event.kind == "stop" else False
    for workspace in map(turn.workspace_at, turn.session.data.get("elsewhere", ())):
        if workspace is not turn.workspace and _is_guarded(workspace):
            with turn.guard("baseline"), turn.books(workspace):
                watch.stop(workspace, turn.session, turn.notes, background_running=running)


def _reached(turn: Turn, step: Step, own_root: str) -> list[Workspace]:
    folders = set()
    for run in step.runs:
        if run.opaque and run.cwd and not run.remote:
            folders.add(run.cwd)
            if run.words[0] == "make" and "-C" in run.words[:-1]:
                folders.add(os.path.realpath(os.path.join(run.cwd, run.words[run.words.index("-C") + 1])))
    roots = {root for root in map(find_root, folders) if root and root != own_root}
    return [workspace for workspace in map(turn.workspace_at, sorted(roots)) if _is_guarded(workspace)]


def _is_guarded(workspace: Workspace) -> bool:
    """A scratch clone with no policy gets no baseline."""
    from hdr.state.home import is_off

    is_wanted = has_baseline(workspace) or os.path.isdir(f"{workspace.root}/.hdr")
    return workspace.tree is not None and is_wanted and not is_off(workspace.tree_state)
