"""Whether each decision holds: on disk, in a commit, or after a call that has not yet run."""

from __future__ import annotations

import os

from hdr.policy.active import active_policy
from hdr.repo import GitError
from hdr.state.home import digest
from hdr.util.errors import HdrError
from hdr.util.paths import is_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hdr.effects.model import Plan
    from hdr.gate.policy_data import DecisionData
    from hdr.workspace import Workspace
    from hdr.worktree.files import Files

FOLDER = ".hdr/decisions"
APPEND_ONLY = "it is append-only"


def paths_of(decision: DecisionData) -> list[str]:
    """The files and folders, from the root, on which a decision depends."""
    check = decision["check"]
    if check["kind"] == "hdr_hooks":
        from hdr.checks.decisions.registrations import registration_files

        return registration_files(check["harnesses"])
    return [check["path"]] if "path" in check else []


def evaluate(workspace: Workspace, decision: DecisionData) -> tuple[str, str]:
    """`PASS`, `FAIL` or `ERROR`, and a message. `append_only` is judged by `breaks_append_only`."""
    from hdr.worktree.files import Files

    return evaluate_in(Files(workspace.root), decision)


def evaluate_in(files: Files, decision: DecisionData) -> tuple[str, str]:
    try:
        fault = _fault(decision["check"], files)
    except GitError:
        raise
    except HdrError as error:
        return "ERROR", f"{decision['title']}: {error.message}"
    except OSError as error:
        return "ERROR", f"{decision['title']}: {paths_of(decision)[0]} cannot be read ({error.strerror})"
    return ("FAIL", f"{decision['title']}: {fault}") if fault else ("PASS", decision["title"])


def _fault(check: dict[str, Any], files: Files) -> str | None:
    kind, path = check["kind"], check.get("path", ".")
    if kind == "hdr_hooks":
        from hdr.checks.decisions.registrations import missing_registration

        return missing_registration(check["harnesses"], check["events"], files)
    if kind in ("tool_denied", "append_only"):
        files.resolve(path)
        return None
    if kind == "path_exists":
        return None if files.exists(path) else f"{path} does not exist"
    raw = files.read(path)
    if raw is None:
        return f"{path} is not a file" if files.exists(path) else f"{path} does not exist"
    if kind == "file_sha256":
        found, pinned = digest(raw), check["sha256"].lower()
        return None if found == pinned else f"the SHA-256 of {path} begins {found[:12]}, not {pinned[:12]}"
    from hdr.checks.decisions.values import difference

    return difference(check, raw)


def is_record(path: str) -> bool:
    """Whether a path from the root is read as a decision."""
    folder, name = os.path.split(path)
    return folder == FOLDER and name.lower().endswith(".json") and not name.startswith(".")


def breaks_append_only(path: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether a file was edited or removed. A decision's own history may grow."""
    if old is None or old == new:
        return False
    if not is_record(path):
        return True
    from hdr.policy.decisions import history_change

    return history_change(old, new) == "rewritten"


def may_affect_decisions(workspace: Workspace, plan: Plan) -> bool:
    """Whether a call changes a decision record, or a path that a decision is about."""
    paths = [
        FOLDER,
        *[path for decision in active_policy(workspace).decisions for path in paths_of(decision)],
    ]
    places = [
        spell(f"{workspace.root}/{path}") for path in paths for spell in (os.path.normpath, os.path.realpath)
    ]
    return any(is_under(a, b) or is_under(b, a) for a in plan.targets for b in places)
