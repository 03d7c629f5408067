"""Whether a decision holds: on disk, in a commit, or after a call that has not yet run."""

from __future__ import annotations

import os

from hdr.checks.decisions.decision_paths import APPEND_ONLY, paths_of, registration_files
from hdr.effects.model import Effect, Plan
from hdr.path_kinds import is_cache
from hdr.policy.active import active_policy
from hdr.policy.sources import DECISIONS_FOLDER, is_decision_record
from hdr.repo import GitError, WorkTree
from hdr.state.baseline_files import files_added_by_agents
from hdr.state.home import digest
from hdr.util.errors import HdrError
from hdr.util.hints import TYPE_CHECKING, Literal, Sequence
from hdr.util.paths import is_under, read_bytes
from hdr.util.text import matches_word
from hdr.workspace import Workspace
from hdr.worktree.blobs import blobs_at
from hdr.worktree.files import (
    Files,
    FilesAfter,
    Unpredictable,
    ignored_or_cached,
    may_write_anywhere,
    project_files_under,
)

if TYPE_CHECKING:
    from hdr.gate.policy_data import DecisionCheck, DecisionData


class DecisionResult:
    def __init__(self, status: Literal["PASS", "FAIL", "ERROR"], problem: str = "") -> None:
        self.status = status  # `ERROR` if the file cannot be read or parsed
        self.problem = problem
        self.holds = status == "PASS"


def decision_key(decision: DecisionData) -> str:
    """Identifies a decision together with its present check."""
    return f"{decision['id']} {digest(repr(decision['check']))[:12]}"


def evaluate(decision: DecisionData, files: Files) -> DecisionResult:
    """`append_only` is about changes, so it always passes here. See `breaks_append_only`."""
    try:
        problem = _find_problem(decision["check"], files)
    except GitError:
        raise
    except HdrError as error:
        return DecisionResult("ERROR", error.message)
    except OSError as error:
        return DecisionResult("ERROR", f"{paths_of(decision)[0]} cannot be read ({error.strerror})")
    return DecisionResult("FAIL", problem) if problem else DecisionResult("PASS")


def _find_problem(check: DecisionCheck, files: Files) -> str | None:
    kind, path = check["kind"], check.get("path", ".")
    if kind == "hdr_hooks":
        return _missing_registration(check["harnesses"], check["events"], files)
    if kind in ("tool_denied", "append_only"):
        files.resolve(path)  # raises if the path leaves the project
        return None
    if kind == "path_exists":
        return None if files.exists(path) else f"{path} does not exist"
    content = files.read(path)
    if content is None:
        return f"{path} is not a file" if files.exists(path) else f"{path} does not exist"
    if kind == "file_sha256":
        found, pinned = digest(content), check["sha256"].lower()
        return None if found == pinned else f"the SHA-256 of {path} begins {found[:12]}, not {pinned[:12]}"
    from hdr.checks.decisions.values import value_mismatch

    return value_mismatch(check, content)


def breaks_append_only(path: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether a file was edited or removed. A decision record may get more entries in its history."""
    if old is None or old == new:
        return False
    if not is_decision_record(path):
        return True
    from hdr.policy.decision_records import history_change

    return history_change(old, new) == "rewritten"


def still_editable(
    workspace: Workspace, paths: Sequence[str], by_agents: Sequence[str], commit: str
) -> set[str]:
    """Of files in append-only folders, an agent's uncommitted ones, and those that only this branch has."""
    if not paths:
        return set()
    tree = workspace.require_tree()
    committed = blobs_at(tree, commit, paths).keys()
    drafts = [path for path in paths if path in by_agents and path not in committed]
    editable = set(drafts) - ignored_or_cached(workspace, drafts) if drafts else set()
    return editable | _unmerged(tree, list(committed))


def _unmerged(tree: WorkTree, paths: list[str]) -> set[str]:
    """Those that no shared branch has. None counts if HEAD is on such a branch, or there is none to ask."""
    if not paths or not (branch := tree.branch()):
        return set()
    from hdr.effects.git.branches import BranchState
    from hdr.programs.catalogue import word_list

    shared = [*BranchState(tree, branch).default_branches(), *word_list("shared_branches")]

    def is_shared(name: str) -> bool:
        return any(matches_word(pattern, name) for pattern in shared)

    names = {ref: ref.split("/", 2)[2] for ref in tree.refs() if ref.startswith("refs/heads/")}
    names |= {ref: ref.split("/", 3)[-1] for ref in tree.refs() if ref.startswith("refs/remotes/")}
    bases = [ref for ref, name in names.items() if is_shared(name)]
    if is_shared(branch) or not bases:
        return set()
    for base in bases:
        merged = blobs_at(tree, base, paths)
        paths = [path for path in paths if path not in merged]
    return set(paths)


def _missing_registration(harnesses: Sequence[str], events: Sequence[str], files: Files) -> str | None:
    """A message for the first harness in which hdr is not registered for all of the events."""
    from hdr.harnesses.profile import EVERY_EVENT, profile_of

    for harness in harnesses:
        paths, profile = registration_files([harness]), profile_of(harness)
        for path in profile.facts.project_files:  # a personal file cannot register hdr, but can turn it off
            settings = profile.parse_settings((files.read(path) or b"").decode(errors="replace"))
            if key := profile.main_switch_in(settings or {}):
                return f"{path} turns all hooks off with `{key}`"
        texts = [(files.read(path) or b"").decode(errors="replace") for path in paths]
        found = {event.lower() for text in texts for event in profile.registered_events(text)}
        missing = [event for event in events if found.isdisjoint((EVERY_EVENT, event.lower()))]
        if missing:
            fix = f"`hdr install {harness} --project` registers it"
            return f"{paths[0]} does not register hdr for {', '.join(missing)}; {fix}"
    return None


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
