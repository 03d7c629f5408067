"""The open findings of a work tree: changes that the gate would have stopped had it foreseen them."""

from __future__ import annotations

import os

from hdr.checks.guarded.compare import Comparison
from hdr.checks.guarded.contents import ABSENT, Sight
from hdr.checks.guarded.guards import full_path
from hdr.checks.guarded.ledger import has_baseline
from hdr.checks.protocol import Notes
from hdr.util.errors import HdrError
from hdr.util.paths import is_under
from hdr.util.text import printable, shell_word, short_list, truncate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from hdr.workspace import Workspace

LOST_MESSAGE = (
    "The baseline was damaged or missing and has been made anew, so earlier changes to guarded files are "
    "unknown. Review them, then run `hdr accept .` at the project's root."
)
_MOST_NAMED = 5


class Finding:
    def __init__(self, id: str, paths: list[str], message: str, source: str, status: str = "FAIL") -> None:
        self.id = id  # the rule's or the decision's
        self.paths = paths  # from the root; absolute for the user's own policy and settings
        self.message = message
        self.source = source
        self.status = status  # `ERROR` where hdr cannot know what happened


def open_findings(workspace: Workspace) -> list[Finding]:
    """Compares first and stores nothing, so it works where the state is read-only."""
    if not has_baseline(workspace):
        return []
    ledger = peek(workspace).ledger
    return grouped(ledger.findings) + ([_lost()] if ledger.lost else [])


def briefing(workspace: Workspace) -> list[str]:
    try:
        findings = open_findings(workspace)[:12]
    except HdrError:
        return ["Whether any finding is open is unknown: `hdr check` says why."]
    return [
        f"Open finding ({each.id}): {short_list(each.paths)}. "
        f"`{restore_command(workspace, each.paths)}` puts it back."
        if each.paths
        else each.message
        for each in findings
    ]


def peek(workspace: Workspace) -> Comparison:
    """A comparison that stays in memory."""
    with workspace.tree_state.lock():
        comparison = Comparison(workspace, writable=False)
        comparison.run()
    return comparison


def accept_path(workspace: Workspace, path: str) -> list[Finding]:
    """A person accepts a file, or everything in a folder, as it now is. Returns what that closed."""
    from hdr.checks.guarded.taints import Taints
    from hdr.checks.guarded.telling import journal_findings
    from hdr.checks.guarded.watch import conclude_command

    if not has_baseline(workspace):
        return []

    def is_accepted(name: str) -> bool:
        return is_named(full_path(workspace, name), path)

    with workspace.tree_state.lock():
        comparison = Comparison(workspace)
        comparison.run()
        ledger, outcome = comparison.ledger, comparison.outcome
        closed = {name: ledger.findings.pop(name) for name in list(ledger.findings) if is_accepted(name)}
        for name in closed:
            sight = Sight(full_path(workspace, name), follow=comparison.guards.is_followed(name))
            comparison.accept(name, sight.version, sight.signature, sight.content)
            # Accepting the file is not accepting the policy in it.
            if comparison.guards.is_policy(name) and not name.startswith("/"):
                ledger.unaccepted.append(name)
        comparison.note_decisions(list(closed))
        unseen = [name for name in closed if outcome and outcome.opened.pop(name, None)]
        ledger.rejected = {name: each for name, each in ledger.rejected.items() if not is_accepted(name)}
        ledger.unhooked = {name: fault for name, fault in ledger.unhooked.items() if not is_accepted(name)}
        was_lost = ledger.lost and is_under(workspace.root, path)
        if was_lost:
            ledger.lost = False
        conclude_command(comparison)
        committed = {taint["path"]: taint["finding"] for taint in Taints(workspace).clear(is_accepted)}
        journal_findings(
            workspace, {name: closed[name] for name in closed.keys() - unseen}, "accepted", "", Notes()
        )
    return grouped(committed | closed) + ([_lost()] if was_lost else [])


def is_named(file: str, path: str) -> bool:
    """Whether a path that somebody typed stands for a guarded file, by its own name or its real one."""
    folder, name = os.path.split(file)
    names = (file, f"{os.path.realpath(folder)}/{name}")
    return any(is_under(each, path) for each in names) or os.path.realpath(file) == path


def grouped(findings: Mapping[str, Mapping[str, Any]]) -> list[Finding]:
    """One finding for each rule and call, from the ledger's one for each path."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for path, finding in sorted(findings.items()):
        labels = " or ".join([f"`{printable(label)}`" for _, _, label in finding["suspects"][:2]])
        verb = _verb(finding.get("accepted"), finding.get("seen"))
        for each in finding["objections"]:
            groups.setdefault(
                (each["id"], each["source"], each["reason"], each["detail"], labels, verb), []
            ).append(path)
    found = []
    for (id, source, reason, detail, labels, verb), paths in groups.items():
        when = f" while {labels} ran" if labels else ""
        what = f" ({truncate(detail, 200)})" if detail else ""
        message = f"{short_list(paths)} {verb}{when}{what}. {truncate(' '.join(reason.split()), 240)}"
        found.append(
            Finding(id, paths, message if message.endswith((".", "!", "?")) else f"{message}.", source)
        )
    return found


def _verb(accepted: str | None, seen: str | None) -> str:
    return "appeared" if accepted == ABSENT else "disappeared" if seen == ABSENT else "changed"


def _lost() -> Finding:
    return Finding("core.baseline", [], LOST_MESSAGE, "core", "ERROR")


def restore_command(workspace: Workspace, paths: Sequence[str]) -> str:
    """The command that restores these files from the session's directory. Many go by their folder."""
    files = [full_path(workspace, path) for path in paths]
    if len(files) > _MOST_NAMED:
        files = [os.path.commonpath(files)]
    words = [
        os.path.relpath(file, workspace.cwd) if is_under(file, workspace.root) else file for file in files
    ]
    return "hdr restore " + " ".join([shell_word(f"./{word}" if word[0] == "-" else word) for word in words])
