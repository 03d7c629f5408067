"""Whether a decision holds: on disk, in a commit, or in the files as a call would leave them."""

from __future__ import annotations

from hdr.checks.decisions.decision_paths import paths_of, registration_files
from hdr.policy.sources import is_decision_record
from hdr.repo import GitError, WorkTree
from hdr.state.home import digest
from hdr.util.errors import HdrError
from hdr.util.hints import TYPE_CHECKING, Literal, Sequence
from hdr.util.text import matches_word
from hdr.workspace import Workspace
from hdr.worktree.blobs import blobs_at
from hdr.worktree.files import Files, ignored_or_cached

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
