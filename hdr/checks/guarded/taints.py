"""Commits and stashes that hold a change which the gate would have stopped.

Without this memory, a commit on a side branch and a merge would turn any change into one that Git
brought. Linked work trees share it.
"""

from __future__ import annotations

from hdr.checks.guarded.revisions import lines_of
from hdr.state.home import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from hdr.checks.guarded.alteration import Alteration
    from hdr.workspace import Workspace

_DOCUMENT = "tainted.json"
_MOST_TAINTS = 2000
_MOST_LINES = 200
_DEEPEST = "-5000"
# The author's time and the subject outlive a rebase and a cherry-pick. A commit's id does not.
_IDENTITY = ("--no-show-signature", "--format=%at %s")


class Taints:
    def __init__(self, workspace: Workspace) -> None:
        self._tree = workspace.require_tree()
        self._folder = workspace.state.repository(self._tree.common_dir)
        self._known: list[dict[str, Any]] = self._folder.read_or_empty(_DOCUMENT).get("taints", [])
        self._new: list[dict[str, Any]] = []
        self._histories: dict[tuple[str, ...], set[str]] = {}

    @property
    def paths(self) -> set[str]:
        return {taint["path"] for taint in self._known + self._new}

    def add(
        self, commit: str, change: Alteration, objections: list[dict[str, Any]], suspects: list[list[Any]]
    ) -> None:
        (identity,) = self._history("-1", commit)
        old, new = _marks(change.old), _marks(change.new)
        lines = [sorted(new - old), sorted(old - new)] if len(old ^ new) <= _MOST_LINES else [[], []]
        taint = {"path": change.path, "commit": identity, "content": _digest(change.new), "lines": lines}
        self._new.append(taint | {"finding": {"objections": objections, "suspects": suspects}})

    def find(self, path: str, content: bytes | None, revisions: Sequence[str]) -> dict[str, Any] | None:
        """The finding whose change this content still has, from a commit in the revisions' history."""
        carried = [t for t in self._known + self._new if t["path"] == path and _carries(content, t)]
        for taint in reversed(carried):
            if taint["commit"] in self._history(_DEEPEST, *filter(None, revisions)):
                return dict(taint["finding"])
        return None

    def save(self) -> None:
        if self._new:
            self._update(lambda taints: (taints + self._new)[-_MOST_TAINTS:])

    def clear(self, is_accepted: Callable[[str], bool]) -> list[dict[str, Any]]:
        """Forget the taints of these paths, and return them."""
        cleared = [taint for taint in self._known if is_accepted(taint["path"])]
        if cleared:
            self._update(lambda taints: [taint for taint in taints if not is_accepted(taint["path"])])
        return cleared

    def _update(self, change: Callable[[list[dict[str, Any]]], list[dict[str, Any]]]) -> None:
        with self._folder.lock():
            self._known = change(self._folder.read_or_empty(_DOCUMENT).get("taints", []))
            self._folder.write(_DOCUMENT, {"taints": self._known})
            self._new = []

    def _history(self, *arguments: str) -> set[str]:
        if arguments not in self._histories:
            listing = self._tree.git("log", *_IDENTITY, "--ignore-missing", *arguments, "--")
            self._histories[arguments] = {digest(line)[:24] for line in listing.split(b"\n") if line}
        return self._histories[arguments]


def _marks(content: bytes | None) -> set[str]:
    return {digest(line)[:12] for line in lines_of(content)}


def _digest(content: bytes | None) -> str:
    return "" if content is None else digest(content.replace(b"\r\n", b"\n"))


def _carries(content: bytes | None, taint: dict[str, Any]) -> bool:
    if _digest(content) == taint["content"]:
        return True
    added, removed = taint["lines"]
    if content is None or not taint["content"] or not (added or removed):
        return False
    marks = _marks(content)
    return marks.issuperset(added) and marks.isdisjoint(removed)
