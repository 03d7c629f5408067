"""Checks whether what a journal recorded still matters. The card uses this too, inside the Stop hook."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from hdr.checks.guarded.open_findings import open_findings
from hdr.checks.notify import is_resolved
from hdr.checks.registry import checks_of
from hdr.path_kinds import is_output
from hdr.report.journal_lines import notice_row
from hdr.report.model import FindingRow, NoticeRow
from hdr.report.tally import Tally
from hdr.snapshots.file_history import changed_back
from hdr.state.baseline_files import has_baseline
from hdr.state.home import digest
from hdr.state.notices import OpenNotices
from hdr.state.questions import ABSENT, COMMITTED, PUSHED, Question, Questions
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.util.paths import is_under, read_bytes
from hdr.workspace import Workspace
from hdr.worktree.files import ignored_or_cached


class FindingGroup(NamedTuple):
    """The open findings that one rule has against one call."""

    root: str
    id: str
    message: str
    paths: list[str]


def is_waiting(workspace: Workspace, code: str) -> bool:
    """Whether the question with this code still waits for a person."""
    try:
        question = Questions(workspace.state).find(code)
        if question is None or question.get("approved") or question.get("closed"):
            return False
        return not _has_reached_its_goals(Workspace(question["root"], workspace.environ), question)
    except (HdrError, OSError):
        return True


def _has_reached_its_goals(project: Workspace, question: Question) -> bool:
    """Whether the files and branches have become what the call wanted, in some other way."""
    goals = question.get("goals", {})
    for name, goal in goals.items():
        path = os.path.join(project.root, name)
        if goal == PUSHED:
            is_reached = project.require_tree().is_pushed(name)
        elif goal == COMMITTED:
            entries = project.require_tree().status(ignored=True).entries
            is_reached = not any(
                is_under(name, e.path.rstrip("/")) or is_under(e.path, name) for e in entries
            )
        else:
            is_reached = goal == (digest(read_bytes(path) or b"") if os.path.lexists(path) else ABSENT)
        if not is_reached:
            return False
    return bool(goals)


def current_findings(workspace: Workspace) -> list[FindingRow] | None:
    """Return one open finding for each rule and path, or None if no baseline is kept."""
    if workspace.tree is None or not has_baseline(workspace.tree_state):
        return None
    return [
        {
            "time": None,
            "step": None,
            "session": None,
            "root": workspace.root,
            "id": finding.id,
            "path": path,
            "status": "open",
            "message": finding.message,
        }
        for finding in open_findings(workspace)
        for path in finding.paths or [""]
    ]


def current_notices(workspace: Workspace) -> list[NoticeRow]:
    """Return the notices of any session that still apply."""
    checks = checks_of(workspace)
    return [
        notice_row(
            notice.record("open"),
            {"root": workspace.root, "time": "", "step": notice.step, "session": notice.session},
        )
        for notice in OpenNotices(workspace.tree_state).all()
        if not is_resolved(checks, notice)
    ]


def group_open_findings(findings: Iterable[FindingRow]) -> list[FindingGroup]:
    groups: dict[tuple[str, str, str], list[str]] = {}
    for finding in findings:
        if finding["status"] == "open":
            paths = groups.setdefault((finding["root"], finding["id"], finding["message"]), [])
            if finding["path"]:
                paths.append(finding["path"])
    return [FindingGroup(*key, paths) for key, paths in groups.items()]


def build_output_among(workspace: Workspace, deleted: Iterable[str]) -> set[str]:
    """Return those of the deleted files that were caches or ignored build output."""
    candidates = [path for path in deleted if not path.startswith("/") and is_output(path)]
    return ignored_or_cached(workspace, candidates)


def drop_unimportant_changes(workspace: Workspace, session: Session, tally: Tally) -> None:
    """Stop listing this work tree's deleted build output, and files that were changed and changed back."""
    files = {file["path"]: file for file in tally.changed_files if file["root"] == workspace.root}
    deleted = [path for path, file in files.items() if file["change"] == "deleted"]
    repeated = [path for path, file in files.items() if file["step"] != file["first_step"]]
    for path in build_output_among(workspace, deleted) | changed_back(workspace, session, repeated):
        files[path]["change"] = "undone"
