"""One job with a scope and checks, kept for a work tree from `hdr task start` to `hdr task end`."""

from __future__ import annotations

import os

from hdr.effects.model import Effect
from hdr.gate.compiled_policy import PathSet
from hdr.state.home import TASK
from hdr.util.paths import is_under
from hdr.util.text import short_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from hdr.effects.model import Plan
    from hdr.step import Notes, Step
    from hdr.workspace import Workspace


def current(workspace: Workspace) -> dict[str, Any] | None:
    """`goal`, `scope` (as typed), `patterns` (compiled), `checks`, `started` and `strays`."""
    return workspace.tree_state.read(TASK)


def outside_scope(workspace: Workspace, task: dict[str, Any], paths: Sequence[str]) -> list[str]:
    """Those of some paths from the root that the task does not cover. What Git ignores is nobody's scope."""
    from hdr.worktree.files import byproducts

    scope = PathSet(task["patterns"])
    strays = [path for path in paths if task["scope"] and not scope.matches(path)]
    spared = byproducts(workspace, strays)
    return [path for path in strays if path not in spared]


def foresee(workspace: Workspace, plan: Plan) -> list[Effect]:
    task = current(workspace)
    if not task or not task["scope"]:
        return []
    causes: dict[str, Effect] = {}
    for effect in plan.effects:
        for path in _files_changed(workspace, effect):
            causes.setdefault(path, effect)
    detail = f"the scope is {short_list(task['scope'])}"
    return [
        Effect("act", f"{workspace.root}/{path}", name="task.outside", detail=detail, by=causes[path].by)
        for path in outside_scope(workspace, task, list(causes))
    ]


def note_strays(
    workspace: Workspace, task: dict[str, Any], step: Step, paths: Sequence[str], notes: Notes
) -> None:
    """Name, once each, the files outside the scope that a step changed and no question had foreseen."""
    told = task.get("strays", [])
    unasked = [
        path for path in paths if not any(is_under(f"{workspace.root}/{path}", ok) for ok in step.approved)
    ]
    strays = outside_scope(workspace, task, [path for path in unasked if path not in told])
    if strays:
        workspace.tree_state.write(TASK, {**task, "strays": [*told, *strays]})
        scope = short_list(task["scope"])
        news = f"{short_list(strays)} changed while `{step.label}` ran, outside the task's scope ({scope})"
        notes.agent.append(f"hdr (task.outside): {news}. Take that back, or tell the user why.")
        notes.person.append(f"hdr: {news}.")


def _files_changed(workspace: Workspace, effect: Effect) -> list[str]:
    from hdr.worktree.files import project_files_under

    path = effect.path
    if not path or effect.kind not in ("write", "delete", "discard") or not is_under(path, workspace.root):
        return []
    if is_under(path, f"{workspace.root}/.git") or (effect.kind != "write" and not os.path.lexists(path)):
        return []
    if os.path.isdir(path) and not os.path.islink(path):
        # Which files a formatter or Git changes in a folder shows only afterwards.
        return project_files_under(workspace, path) if effect.kind == "delete" else []
    makes_folder = effect.recursive or (effect.by is not None and effect.by.words[0] == "mkdir")
    return [] if effect.creates and makes_folder else [workspace.relative(path)]
