"""Which decisions a change broke. They are evaluated anew, never compared by bytes."""

from __future__ import annotations

from hdr.checks.decisions.evaluate import APPEND_ONLY, breaks_append_only, evaluate_in
from hdr.checks.guarded.contents import ABSENT
from hdr.checks.guarded.revisions import blobs_at
from hdr.state.home import digest
from hdr.worktree.files import Files, ignored_or_cached

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.checks.guarded.alteration import Alteration
    from hdr.checks.guarded.compare import Comparison
    from hdr.gate.policy_data import DecisionData
    from hdr.workspace import Workspace


def broken_by(comparison: Comparison, change: Alteration) -> list[tuple[str, str]]:
    """The decisions on a path that held before and do not now, each with its fault."""
    root, broken = comparison.workspace.root, []
    for decision in comparison.guards.decisions_on(change.path):
        if decision["check"]["kind"] == "append_only":
            broken += [(decision["id"], APPEND_ONLY)] * _is_edited(comparison, change)
        elif comparison.ledger.holding.get(_key(decision)):
            status, message = evaluate_in(Files(root) if change.is_on_disk else _With(root, change), decision)
            if status != "PASS":
                broken.append((decision["id"], message.removeprefix(f"{decision['title']}: ")))
    return broken


def uncommitted(workspace: Workspace, drafts: Sequence[str], commit: str) -> set[str]:
    """An agent may work on a file that it added to an append-only folder until a commit holds it."""
    if not drafts:
        return set()
    return (
        set(drafts)
        - set(blobs_at(workspace.require_tree(), commit, drafts))
        - ignored_or_cached(workspace, drafts)
    )


def _is_edited(comparison: Comparison, change: Alteration) -> bool:
    ledger, old = comparison.ledger, change.old
    if change.path in ledger.drafts and uncommitted(
        comparison.workspace, [change.path], ledger.git.get("head", "")
    ):
        return False
    return change.kind != "added" and (old is None or breaks_append_only(change.path, old, change.new))


def note_holding(comparison: Comparison, paths: Sequence[str]) -> None:
    """Record which decisions hold on the accepted files, after these paths have changed."""
    ledger, guards = comparison.ledger, comparison.guards
    # A decision that an open finding broke still holds on the accepted files.
    at_fault = {each["id"] for finding in ledger.findings.values() for each in finding["objections"]}
    touched = {decision["id"] for path in paths for decision in guards.decisions_on(path)} - at_fault
    known, ledger.holding = ledger.holding, {}
    for decision, _ in guards.decisions:
        if (key := _key(decision)) in known and decision["id"] not in touched:
            ledger.holding[key] = known[key]
        else:
            ledger.holding[key] = evaluate_in(Files(comparison.workspace.root), decision)[0] == "PASS"


def _key(decision: DecisionData) -> str:
    return f"{decision['id']} {digest(repr(decision['check']))[:12]}"


class _With(Files):
    """The work tree, with one file as a commit holds it."""

    def __init__(self, root: str, change: Alteration) -> None:
        super().__init__(root)
        self._change = change

    def read(self, path: str) -> bytes | None:
        return self._change.new if path == self._change.path else super().read(path)

    def exists(self, path: str) -> bool:
        return self._change.after != ABSENT if path == self._change.path else super().exists(path)
