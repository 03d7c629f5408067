"""The stored baseline of one work tree: accepted versions, running calls and open findings."""

from __future__ import annotations

import os

from hdr.state.folder import DamagedState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from hdr.state.folder import Folder
    from hdr.workspace import Workspace
    from hdr.worktree.calls import RunningCall
    from hdr.worktree.movement import Position

_DOCUMENT = "baseline.json"
_MADE = "baseline-made"  # outside the baseline's folder, so that its loss shows
_TABLE_START, _TABLE_END = "hdr table 1", "end"
_FIELDS: dict[str, type] = {
    "calls": list,  # see calls.py
    "findings": dict,  # by path; see attribution.py
    "rejected": dict,  # by path: the last finding, which may still be staged after a restore
    "unhooked": dict,  # by path: how Git or a person took hdr's hooks out of it
    "holding": dict,  # by decision: whether it held on the accepted files
    "git": dict,  # see movement.py
    "unaccepted": list,  # policy files with a person's edit that is not yet in force
    "drafts": list,  # files that an agent added under a decision's path; see holding.py
    "policy_arrived": bool,  # Git brought a policy that waits to be adopted
    "lost": bool,  # the baseline was made anew, so what happened before is unknown
}


def has_baseline(workspace: Workspace) -> bool:
    """Whether a hook has ever made a baseline of this work tree."""
    return workspace.tree_state.has(_MADE) or (workspace.tree_state / "baseline").has(_DOCUMENT)


def is_at_rest(workspace: Workspace) -> bool:
    """Whether no call is running and nothing waits, so that whatever changes now is a person's doing."""
    document = (workspace.tree_state / "baseline").read_or_empty(_DOCUMENT)
    return not any(document.get(name, True) for name in ("calls", "findings", "unaccepted", "policy_arrived"))


def stored_drafts(workspace: Workspace) -> list[str]:
    return list((workspace.tree_state / "baseline").read_or_empty(_DOCUMENT).get("drafts", ()))


class Ledger:
    """The caller holds the work tree's lock. A path is from the root, or absolute for the user's files."""

    def __init__(self, workspace: Workspace, *, writable: bool) -> None:
        from hdr.checks.guarded.contents import Copies

        self.folder = workspace.tree_state / "baseline"
        self.copies = Copies(self.folder / "copies", writable=writable)
        self._workspace = workspace
        document = self._read_document()
        self._saved = repr(document)
        fields: dict[str, Any] = document or {name: kind() for name, kind in _FIELDS.items()}
        self.calls: list[RunningCall] = fields["calls"]
        self.findings: dict[str, dict[str, Any]] = fields["findings"]
        self.rejected: dict[str, dict[str, Any]] = fields["rejected"]
        self.unhooked: dict[str, str] = fields["unhooked"]
        self.holding: dict[str, bool] = fields["holding"]
        self.git: Position = fields["git"]
        self.unaccepted: list[str] = fields["unaccepted"]
        self.policy_arrived: bool = fields["policy_arrived"]
        self.drafts: list[str] = fields["drafts"]

        columns = read_table(self.folder, "files", 3)
        paths, signatures, versions = columns or ([], [], [])
        self.signatures = dict(zip(paths, signatures, strict=True))
        self.versions = dict(zip(paths, versions, strict=True))
        self.is_new = columns is None  # every file is now seen for the first time
        self.just_lost = (columns is None or document is None) and has_baseline(workspace)
        self.lost: bool = fields["lost"] or self.just_lost
        self._files_changed = self.is_new
        self._has_spare_copies = False
        if self.is_new:
            for path, finding in self.findings.items():
                self.keep(path, finding["accepted"])

    def _read_document(self) -> dict[str, Any] | None:
        try:
            document: dict[str, Any] = {"drafts": [], **(self.folder.read(_DOCUMENT) or {})}
        except DamagedState:
            return None
        is_whole = all(isinstance(document.get(name), kind) for name, kind in _FIELDS.items())
        return {name: document[name] for name in _FIELDS} if is_whole else None

    def keep(self, path: str, version: str, signature: str = "", content: bytes | None = None) -> None:
        """Make this the accepted version. An empty signature has the file read at the next comparison."""
        if (self.versions.get(path), self.signatures.get(path)) == (version, signature):
            return
        if self.versions.get(path) != version:
            self._has_spare_copies |= bool(self.versions.get(path))
            self.copies.add(version, content)
        self.versions[path], self.signatures[path] = version, signature
        self._files_changed = True

    def forget(self, path: str) -> None:
        if path in self.versions:
            del self.versions[path], self.signatures[path]
            self._files_changed = self._has_spare_copies = True

    def save(self) -> None:
        """Files come first: after a crash in between, a change is judged again, and none is missed."""
        self.copies.write()
        if self._files_changed:
            rows = zip(self.signatures, self.signatures.values(), self.versions.values(), strict=True)
            write_table(self.folder, "files", rows)
            self._files_changed = False
        document = {name: getattr(self, name) for name in _FIELDS}
        if (text := repr(document)) != self._saved:
            self.folder.write(_DOCUMENT, document)
            self._saved = text
        if self.is_new or self.just_lost:
            self._workspace.tree_state.write_bytes(_MADE, b"")
        if self._has_spare_copies:
            self.copies.sweep(self.versions.values())


def read_table(folder: Folder, name: str, width: int) -> list[list[str]] | None:
    """The columns of a table of NUL-separated cells, or None where it is missing or damaged.

    Thousands of rows load in a millisecond this way, and any file name fits.
    """
    cells = os.fsdecode(folder.read_bytes(name) or b"").split("\0")
    if cells[0] != _TABLE_START or cells[-1] != _TABLE_END or (len(cells) - 2) % width:
        return None
    return [cells[1 + column : -1 : width] for column in range(width)]


def write_table(folder: Folder, name: str, rows: Iterable[tuple[str, ...]]) -> None:
    folder.write_bytes(name, os.fsencode("\0".join([_TABLE_START, *map("\0".join, rows), _TABLE_END])))
