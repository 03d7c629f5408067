"""Finds the decisions that a call would break, and the changes to their records that are not allowed."""

from __future__ import annotations

import os

from hdr.checks.decisions.decision_paths import APPEND_ONLY, paths_of
from hdr.checks.decisions.evaluate import breaks_append_only, evaluate, still_editable
from hdr.effects.model import Effect, Plan
from hdr.path_kinds import is_cache
from hdr.policy.active import active_policy
from hdr.policy.sources import DECISIONS_FOLDER, is_decision_record
from hdr.state.baseline_files import files_added_by_agents
from hdr.util.errors import HdrError
from hdr.util.hints import TYPE_CHECKING
from hdr.util.paths import is_under, read_bytes
from hdr.workspace import Workspace
from hdr.worktree.files import Files, FilesAfter, Unpredictable, may_write_anywhere, project_files_under

if TYPE_CHECKING:
    from hdr.gate.policy_data import DecisionData


def predict_violations(workspace: Workspace, plan: Plan) -> list[Effect]:
    """A decision that already fails is not counted against the call."""
    after = FilesAfter(workspace.root, plan)
    effects = _changes_to_records(workspace, after)
    for decision in active_policy(workspace).decisions:
        for path in paths_of(decision):
            causes = after.effects_on(path)
            if not causes or not evaluate(decision, Files(workspace.root)).holds:
                continue
            if decision["check"]["kind"] == "append_only":
                problems = dict.fromkeys(_edited_files_under(workspace, path, after), APPEND_ONLY)
            else:
                problems = {path: _problem_after(decision, path, plan, after)}
            name, run = f"decision.{decision['id']}", causes[-1].by
            for file, problem in problems.items():
                if problem:
                    absolute = f"{workspace.root}/{file}"
                    effects.append(Effect("act", absolute, name=name, detail=problem, by=run))
    return effects


def _edited_files_under(workspace: Workspace, path: str, after: FilesAfter) -> list[str]:
    """The existing files in an append-only folder that the call would edit or remove."""
    folder = after.resolve(path)
    changes = [effect for effect in after.effects_on(path) if not effect.creates]
    targets = {each.path if each.path and is_under(each.path, folder) else folder for each in changes}
    files = {file for target in targets for file in project_files_under(workspace, target)}
    # A file that the call names counts even if Git ignores it, as it may a log.
    files |= {file for file in map(workspace.relative, filter(os.path.isfile, targets)) if not is_cache(file)}
    files -= still_editable(workspace, list(files), files_added_by_agents(workspace.tree_state), "HEAD")
    return [file for file in sorted(files) if _is_edited(file, after)]


def _problem_after(decision: DecisionData, path: str, plan: Plan, after: FilesAfter) -> str:
    """How the call would certainly break a decision, or "" if it would not or hdr cannot tell."""
    last = after.effects_on(path)[-1]
    # A later program may make the file again, as in `rm package-lock.json && npm install`.
    if last.kind == "delete" and any(map(may_write_anywhere, plan.effects[plan.effects.index(last) :])):
        return ""
    try:
        return evaluate(decision, after).problem
    except Unpredictable:
        is_pinned = decision["check"]["kind"] == "file_sha256"
        return "its bytes are pinned" if is_pinned and _is_edited(path, after) else ""


def _is_edited(path: str, after: FilesAfter) -> bool:
    try:
        return breaks_append_only(path, read_bytes(f"{after.root}/{path}"), after.read(path))
    except Unpredictable:
        # An edit in place is meant to change the file. A copy or a checkout may bring the same bytes.
        last = after.effects_on(path)[-1]
        return last.kind == "write" and last.name in ("edit", "append") and not last.recursive
    except HdrError:
        return False


def _changes_to_records(workspace: Workspace, after: FilesAfter) -> list[Effect]:
    targets = [effect.path for effect in after.effects_on(DECISIONS_FOLDER) if effect.path]
    if not targets:
        return []
    effects = []
    for file in dict.fromkeys([*targets, *_record_files(workspace)]):
        path = workspace.relative(file)
        causes = after.effects_on(path) if is_decision_record(path) else []
        if causes and (problem := _forbidden_record_change(workspace, path, after)):
            effects.append(Effect("act", file, name="hdr.history", detail=problem, by=causes[-1].by))
    return effects


def _record_files(workspace: Workspace) -> list[str]:
    folder = f"{workspace.root}/{DECISIONS_FOLDER}"
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [f"{folder}/{name}" for name in names if is_decision_record(f"{DECISIONS_FOLDER}/{name}")]


def _forbidden_record_change(workspace: Workspace, path: str, after: FilesAfter) -> str | None:
    """What is wrong with the call's change to a decision record. An agent may only add a valid new one."""
    from hdr.policy.decision_records import history_change, parse_decisions

    old = read_bytes(f"{workspace.root}/{path}")
    try:
        new = after.read(path)
    except Unpredictable:
        return "it would edit a decision" if old is not None and _is_edited(path, after) else None
    change = history_change(old, new)
    if change == "same":
        return None
    if new is None:
        return "it would remove a decision"
    if old is not None and change != "new":
        return f"it would {'add to' if change == 'appended' else 'rewrite'} a decision's history"
    if change == "appended":
        return "a new decision has one entry and retires no other"
    records = {os.path.basename(file): read_bytes(file) or b"" for file in _record_files(workspace)}
    _, before = parse_decisions(records)
    _, problems = parse_decisions(records | {os.path.basename(path): new})
    unrelated = {(problem.file, problem.cause) for problem in before if problem.file != path}
    return next((f"line {p.line}: {p.cause}" for p in problems if (p.file, p.cause) not in unrelated), None)
