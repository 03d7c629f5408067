"""Whether what a journal left open is open still. The card asks this inside the Stop hook."""

from __future__ import annotations

from hdr.checks.guarded.findings import open_findings
from hdr.checks.guarded.ledger import has_baseline
from hdr.state.questions import Questions
from hdr.util.errors import HdrError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hdr.state.home import State
    from hdr.workspace import Workspace


def waits(state: State, call: dict[str, Any]) -> bool:
    """Whether `hdr accept` would still take a call's code."""
    try:
        ask = Questions(state).find(call["code"])
    except (HdrError, OSError):
        return True
    return ask is not None and not ask.get("approved")


def findings_now(workspace: Workspace) -> list[dict[str, Any]] | None:
    """One for each rule and path, or None where no baseline is kept."""
    if workspace.tree is None or not has_baseline(workspace):
        return None
    return [
        {"root": workspace.root, "id": finding.id, "path": path, "status": "open", "message": finding.message}
        for finding in open_findings(workspace)
        for path in finding.paths or [""]
    ]


def open_groups(findings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The open findings, with the `paths` of those that one rule has against one call put together."""
    groups: dict[tuple[str, str, str], dict[str, Any]] = {}
    for finding in findings:
        if finding["status"] == "open":
            group = groups.setdefault(
                (finding["root"], finding["id"], finding["message"]), finding | {"paths": []}
            )
            group["paths"] += filter(None, [finding["path"]])
    return list(groups.values())
