"""One job with a scope and checks, kept for a work tree from `hdr task start` to `hdr task end`."""

from __future__ import annotations

import os

from hdr.checks.protocol import Notes
from hdr.effects.model import CHANGING_KINDS, Effect, Plan
from hdr.gate.compiled_policy import PathSet
from hdr.state.home import TASK
from hdr.util.hints import NotRequired, Sequence, TypedDict
from hdr.util.jsontext import Json
from hdr.util.paths import is_real_folder, is_under
from hdr.util.text import short_list
from hdr.workspace import Workspace
from hdr.worktree.calls import Step
from hdr.worktree.files import ignored_or_cached, project_files_under


class Task(TypedDict):
    goal: str
    scope: list[str]  # path patterns, as the person typed them
    patterns: list[Json]  # the same, compiled
    checks: list[str]  # commands that must pass
    started: str
    strays: NotRequired[list[str]]  # files outside the scope that changed, and have been reported


def current_task(workspace: Workspace) -> Task | None:
    task: Json = workspace.tree_state.read(TASK)
    return task or None


def predict_writes_outside(workspace: Workspace, plan: Plan) -> list[Effect]:
    task = current_task(workspace)
    if not task or not task["scope"]:
        return []
    causes: dict[str, Effect] = {}
    for effect in plan.effects:
        for path in _files_changed_by(workspace, effect):
            causes.setdefault(path, effect)
    detail = f"the scope is {short_list(task['scope'])}"
    return [
        Effect("act", f"{workspace.root}/{path}", name="task.outside", detail=detail, by=causes[path].by)
        for path in _outside_scope(workspace, task, list(causes))
    ]


def report_changes_outside(workspace: Workspace, step: Step, paths: Sequence[str], notes: Notes) -> None:
    """Name, once each, the files outside the scope that a step changed without a person's approval."""
    if not (task := current_task(workspace)):
        return
    reported = task.get("strays", [])
    unapproved = [path for path in paths if not step.is_approved(f"{workspace.root}/{path}")]
    if outside := _outside_scope(workspace, task, [path for path in unapproved if path not in reported]):
        workspace.tree_state.write(TASK, {**task, "strays": [*reported, *outside]})
        scope = short_list(task["scope"])
        news = f"{short_list(outside)} changed while `{step.label}` ran, outside the task's scope ({scope})"
        notes.agent.append(f"hdr (task.outside): {news}. Take that back, or tell the user why.")
        notes.person.append(f"hdr: {news}.")


def _outside_scope(workspace: Workspace, task: Task, paths: Sequence[str]) -> list[str]:
    """Files that Git ignores may change, whatever the scope."""
    scope = PathSet(task["patterns"])
    outside = [path for path in paths if task["scope"] and not scope.matches(path)]
    ignored = ignored_or_cached(workspace, outside)
    return [path for path in outside if path not in ignored]


def _files_changed_by(workspace: Workspace, effect: Effect) -> list[str]:
    path = effect.path
    if not path or effect.kind not in CHANGING_KINDS or not is_under(path, workspace.root):
        return []
    if is_under(path, f"{workspace.root}/.git") or (effect.kind != "write" and not os.path.lexists(path)):
        return []
    if is_real_folder(path):
        # Which files a formatter or Git changes in a folder shows only afterwards.
        return project_files_under(workspace, path) if effect.kind == "delete" else []
    makes_folder = effect.recursive or (effect.by is not None and effect.by.words[0] == "mkdir")
    return [] if effect.creates and makes_folder else [workspace.relative(path)]
