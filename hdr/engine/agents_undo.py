"""Narrows what an agent's `hdr undo` is taken to discard to the files of the step that it would take back."""

import os
from collections.abc import Sequence

from hdr.effects.model import Effect, Plan, Run
from hdr.policy.active import active_policy
from hdr.repo import find_root
from hdr.snapshots.recovery.last_step import last_undoable_step
from hdr.snapshots.recovery.session_steps import SessionSteps
from hdr.state.session import Session, latest_session
from hdr.util.errors import HdrError
from hdr.workspace import Workspace

_HARMLESS_OPTIONS = ("--yes", "-y", "--json")
_MAX_PATHS = 200  # with more, it is quicker to judge the whole tree


def narrow_undo(
    effects: Sequence[Effect], plan: Plan, workspace: Workspace, session: Session
) -> list[Effect]:
    """Where hdr cannot tell which files an undo would change, its effect stays one on the whole tree."""
    undos = [run for run in plan.runs if run.name == "hdr" and "undo" in run.words]
    narrowed = list(effects)
    for run in undos:
        whole = [e for e in effects if e.by is run and e.kind == "discard" and e.path == workspace.root]
        paths = _changed_paths(run, workspace, session, is_only_undo=len(undos) == 1) if whole else None
        if paths is not None and len(paths) <= _MAX_PATHS:
            narrowed = [effect for effect in narrowed if not any(effect is each for each in whole)]
            narrowed += [Effect("discard", path, name=e.name, by=run) for path in paths for e in whole]
    return narrowed


def _changed_paths(
    run: Run, workspace: Workspace, session: Session, *, is_only_undo: bool
) -> list[str] | None:
    """The files in the work tree that the undo's step changed, or None if that step is not known."""
    words = [word for word in run.words[1:] if word not in _HARMLESS_OPTIONS]
    if not (workspace.tree and run.cwd and find_root(run.cwd) == workspace.root):
        return None
    latest = latest_session(workspace.state, workspace.tree_state)
    if not latest or latest.key != session.key:
        return None  # the command may choose another session's step
    try:
        steps = SessionSteps(workspace, session, active_policy(workspace).settings["snapshots"])
        if len(words) == 2 and words[1].isascii() and words[1].isdigit():
            records = steps.between(int(words[1]), int(words[1]))
        elif words == ["undo"] and is_only_undo:
            records, _ = last_undoable_step(steps, ())
        else:
            return None
    except HdrError:
        return None
    # With no step of this session to take back, the undo may choose an earlier session.
    paths = {path for record in records for path in record.changes if not os.path.isabs(path)}
    return [f"{workspace.root}/{path}" for path in sorted(paths)] if records else None
