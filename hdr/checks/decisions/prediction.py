"""The decisions that a call would break, and what it would do to their history."""

from __future__ import annotations

import os

from hdr.checks.decisions.evaluate import (
    APPEND_ONLY,
    FOLDER,
    breaks_append_only,
    evaluate,
    evaluate_in,
    is_record,
    paths_of,
)
from hdr.checks.guarded.holding import uncommitted
from hdr.checks.guarded.ledger import stored_drafts
from hdr.effects.model import Effect
from hdr.policy.active import active_policy
from hdr.util.errors import HdrError
from hdr.util.paths import is_under, read_bytes
from hdr.worktree.files import FilesAfter, Unpredictable, may_write_anywhere, project_files_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.model import Plan
    from hdr.gate.policy_data import DecisionData
    from hdr.workspace import Workspace


def foreseen_breaches(workspace: Workspace, plan: Plan) -> list[Effect]:
    after = FilesAfter(workspace.root, plan)
    effects = _history_effects(workspace, after)
    for decision in active_policy(workspace).decisions:
        for path in paths_of(decision):
            if causes := after.effects_on(path):
                name = f"decision.{decision['id']}"
                for where, fault in _breaches(workspace, decision, path, plan, after):
                    effects.append(Effect("act", where, name=name, detail=fault, by=causes[-1].by))
    return effects


def _breaches(
    workspace: Workspace, decision: DecisionData, path: str, plan: Plan, after: FilesAfter
) -> list[tuple[str, str]]:
    check, causes = decision["check"], after.effects_on(path)
    if evaluate(workspace, decision)[0] != "PASS":
        return []
    if check["kind"] == "append_only":
        from hdr.path_kinds import is_cache

        folder = after.resolve(path)
        named = {e.path if e.path and is_under(e.path, folder) else folder for e in causes if not e.creates}
        found = {name for file in named for name in project_files_under(workspace, file)}
        # Git may ignore a file that is named outright, such as a log.
        found |= {
            name for name in map(workspace.relative, filter(os.path.isfile, named)) if not is_cache(name)
        }
        touched = sorted(
            found
            - uncommitted(workspace, [name for name in stored_drafts(workspace) if name in found], "HEAD")
        )
        return [(f"{workspace.root}/{name}", APPEND_ONLY) for name in touched if _is_edited(name, after)]
    if causes[-1].kind == "delete" and _may_be_made_again(plan, causes[-1]):
        return []
    try:
        status, message = evaluate_in(after, decision)
    except Unpredictable:
        if check["kind"] == "file_sha256" and _is_edited(path, after):
            return [(f"{workspace.root}/{path}", "its bytes are pinned")]
        return []
    return (
        []
        if status == "PASS"
        else [(f"{workspace.root}/{path}", message.removeprefix(f"{decision['title']}: "))]
    )


def _may_be_made_again(plan: Plan, removal: Effect) -> bool:
    """As in `rm package-lock.json && npm install`, which only the comparison afterwards can judge."""
    return any(map(may_write_anywhere, plan.effects[plan.effects.index(removal) :]))


def _is_edited(path: str, after: FilesAfter) -> bool:
    try:
        return breaks_append_only(path, read_bytes(f"{after.root}/{path}"), after.read(path))
    except Unpredictable:
        # An edit in place can only change the file. A copy or a checkout may bring the same bytes.
        last = after.effects_on(path)[-1]
        return last.kind == "write" and last.name in ("edit", "append") and not last.recursive
    except HdrError:
        return False


def _history_effects(workspace: Workspace, after: FilesAfter) -> list[Effect]:
    causes = after.effects_on(FOLDER)
    named = [effect.path for effect in causes if effect.path]
    if not named:
        return []
    effects = []
    for file in dict.fromkeys([*named, *_record_files(workspace)]):
        path = workspace.relative(file)
        if (
            is_record(path)
            and (own := after.effects_on(path))
            and (fault := _history_fault(workspace, path, after))
        ):
            effects.append(Effect("act", file, name="hdr.history", detail=fault, by=own[-1].by))
    return effects


def _record_files(workspace: Workspace) -> list[str]:
    folder = f"{workspace.root}/{FOLDER}"
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [f"{folder}/{name}" for name in names if is_record(f"{FOLDER}/{name}")]


def _history_fault(workspace: Workspace, path: str, after: FilesAfter) -> str | None:
    from hdr.policy.decisions import history_change, parse_decisions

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
    files = {os.path.basename(file): read_bytes(file) or b"" for file in _record_files(workspace)}
    known = {(problem.file, problem.cause) for problem in parse_decisions(files)[1] if problem.file != path}
    problems = parse_decisions(files | {os.path.basename(path): new})[1]
    return next((f"line {p.line}: {p.cause}" for p in problems if (p.file, p.cause) not in known), None)
