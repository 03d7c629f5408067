"""The stored form of a work tree's baseline: its files, its records and its tables.

`hdr.checks.guarded` gives them their meaning. `tree` is the work tree's folder in hdr's state.
"""

from __future__ import annotations

import os

from hdr.state.home import Folder
from hdr.util.hints import Iterable, TypedDict

# A call that was running when a file changed: its session's key, its step number and its label.
SuspectCall = tuple[str, int, str]


class BrokenRule(TypedDict):
    id: str
    source: str
    reason: str
    detail: str  # how the change breaks it, for a decision or for hdr's hooks
    needs_call: bool  # it matches a command or a tool, so the file alone cannot show that it is kept


class Violation(TypedDict):
    """Why a change to one file is forbidden, and who may have made it."""

    objections: list[BrokenRule]
    suspects: list[SuspectCall]  # one for each session


class ClosedFinding(Violation):
    seen: str  # the forbidden version of the file


class OpenFinding(ClosedFinding):
    accepted: str  # the version that `hdr restore` puts back
    told: list[str]  # the sessions that have been told about it
    blocked: list[str]  # the sessions whose Stop it has blocked


BASELINE_FOLDER = "baseline"
BASELINE_DOCUMENT = "baseline.json"
BASELINE_MARKER = "baseline-made"  # outside the baseline's folder, so that the folder's removal is noticed
_TABLE_START, _TABLE_END = "hdr table 1", "end"


def has_baseline(tree: Folder) -> bool:
    """Whether a hook has ever made a baseline of the work tree."""
    return tree.has(BASELINE_MARKER) or (tree / BASELINE_FOLDER).has(BASELINE_DOCUMENT)


def is_baseline_idle(tree: Folder) -> bool:
    """Whether no call is running, no finding is open and no change to the policy is pending."""
    document = (tree / BASELINE_FOLDER).read_or_empty(BASELINE_DOCUMENT)
    return not any(document.get(key, True) for key in ("calls", "findings", "unaccepted", "policy_arrived"))


def files_added_by_agents(tree: Folder) -> list[str]:
    """The files that agents have added under the paths of decisions."""
    return list((tree / BASELINE_FOLDER).read_or_empty(BASELINE_DOCUMENT).get("drafts", ()))


def read_table(folder: Folder, name: str, width: int) -> list[list[str]] | None:
    """The columns of a table of NUL-separated cells, or None if it is missing or damaged.

    In this format thousands of rows load in a millisecond, and a cell can hold any file name.
    """
    cells = os.fsdecode(folder.read_bytes(name) or b"").split("\0")
    if cells[0] != _TABLE_START or cells[-1] != _TABLE_END or (len(cells) - 2) % width:
        return None
    return [cells[1 + column : -1 : width] for column in range(width)]


def write_table(folder: Folder, name: str, rows: Iterable[tuple[str, ...]]) -> None:
    folder.write_bytes(name, os.fsencode("\0".join([_TABLE_START, *map("\0".join, rows), _TABLE_END])))
