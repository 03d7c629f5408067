"""Runs checks in the other work trees in which a call starts programs, as `cd ../side && make` does.

Each is locked by itself, and never while the lock of the session's own work tree is held.
"""

from __future__ import annotations

import os

from hdr.checks.protocol import Check, EndedCall
from hdr.engine.context import EventContext
from hdr.repo import find_root
from hdr.state.acceptance import CARRIED_POLICY
from hdr.state.baseline_files import has_baseline
from hdr.state.home import is_off
from hdr.util.hints import Callable
from hdr.workspace import Workspace
from hdr.worktree.calls import Step


def before_call(context: EventContext, step: Step) -> None:
    for workspace in _trees_of(context, step, context.workspace.root):
        with context.session:
            data = context.session.data
            data["elsewhere"] = sorted({*data.get("elsewhere", ()), workspace.root})
        _run_checks(context, workspace, lambda check: check.before_call(step, context.session, context.notes))


def after_call(context: EventContext, ended: EndedCall, own_root: str) -> None:
    for workspace in _trees_of(context, ended.step, own_root):
        if not has_baseline(workspace.tree_state):
            continue
        _run_checks(context, workspace, lambda check: check.after_call(ended, context.session, context.notes))


def at_stop(context: EventContext, *, background_running: bool | None) -> None:
    def stop(check: Check) -> None:
        check.at_stop(context.session, context.notes, background_running=background_running)

    for workspace in map(context.workspace_at, context.session.data.get("elsewhere", ())):
        if workspace is not context.workspace and _is_guarded(workspace):
            _run_checks(context, workspace, stop)


def _run_checks(context: EventContext, workspace: Workspace, action: Callable[[Check], None]) -> None:
    with context.catch_faults("baseline"), context.locks(workspace):
        context.for_each_check(workspace, lambda check: action(check) if check.covers_other_trees else None)


def _trees_of(context: EventContext, step: Step, own_root: str) -> list[Workspace]:
    runs = [run for run in step.runs if run.opaque and not run.remote]
    folders = {folder for run in runs for folder in (run.cwd, run.folder) if folder}
    roots = {root for root in map(find_root, folders) if root and root != own_root}
    return [workspace for workspace in map(context.workspace_at, sorted(roots)) if _is_guarded(workspace)]


def _is_guarded(workspace: Workspace) -> bool:
    """False for a work tree that does not use hdr, such as a temporary clone with no policy."""
    uses_hdr = has_baseline(workspace.tree_state) or os.path.isdir(f"{workspace.root}/.hdr")
    uses_hdr = uses_hdr or workspace.tree_state.has(CARRIED_POLICY)
    return workspace.tree is not None and uses_hdr and not is_off(workspace.tree_state)
