"""Whether a decision holds: on disk, in a commit, or after a call that has not yet run."""

from __future__ import annotations

import os

from hdr.policy.active import active_policy
from hdr.policy.sources import DECISIONS_FOLDER, is_decision_record
from hdr.repo import GitError
from hdr.state.home import digest
from hdr.util.errors import HdrError
from hdr.util.paths import is_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Literal

    from hdr.effects.model import Plan
    from hdr.gate.policy_data import DecisionCheck, DecisionData
    from hdr.workspace import Workspace
    from hdr.worktree.files import Files

APPEND_ONLY = "it is append-only"


class DecisionResult:
    def __init__(self, status: Literal["PASS", "FAIL", "ERROR"], problem: str = "") -> None:
        self.status = status  # `ERROR` if the file cannot be read or parsed
        self.problem = problem
        self.holds = status == "PASS"


def paths_of(decision: DecisionData) -> list[str]:
    """The files and folders, from the root, on which a decision depends."""
    check = decision["check"]
    if check["kind"] == "hdr_hooks":
        from hdr.checks.decisions.registrations import registration_files

        return registration_files(check["harnesses"])
    return [check["path"]] if "path" in check else []


def may_affect_decisions(workspace: Workspace, plan: Plan) -> bool:
    """Whether a call changes a decision record, or a path that a decision is about."""
    paths = [path for decision in active_policy(workspace).decisions for path in paths_of(decision)]
    absolute = [f"{workspace.root}/{path}" for path in (DECISIONS_FOLDER, *paths)]
    places = [*map(os.path.normpath, absolute), *map(os.path.realpath, absolute)]
    return any(
        is_under(target, place) or is_under(place, target) for target in plan.targets for place in places
    )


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
        from hdr.checks.decisions.registrations import missing_registration

        return missing_registration(check["harnesses"], check["events"], files)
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


def still_editable(workspace: Workspace, added: Sequence[str], commit: str) -> set[str]:
    """Of the files that agents added to append-only folders, those that Git could commit and has not yet."""
    if not added:
        return set()
    from hdr.worktree.blobs import blobs_at
    from hdr.worktree.files import ignored_or_cached

    committed = blobs_at(workspace.require_tree(), commit, added)
    return set(added) - committed.keys() - ignored_or_cached(workspace, added)
