"""What the agent, the person and the journal hear of a comparison."""

from __future__ import annotations

from typing import cast

from hdr.checks.decisions.evaluate import APPEND_ONLY
from hdr.checks.guarded.findings import LOST_MESSAGE, grouped, restore_command
from hdr.secrets.masking import redact
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.util.text import printable, short_list, truncate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from hdr.checks.guarded.attribution import Attribution
    from hdr.checks.guarded.compare import Comparison
    from hdr.checks.guarded.findings import Finding
    from hdr.checks.protocol import Notes
    from hdr.state.records import AcceptedBy, FindingStatus, Record
    from hdr.workspace import Workspace

_MOST_NOTES = 6
_PATHS_IN_A_RECORD = 200


def tell(comparison: Comparison, session: str, notes: Notes, *, stopping: bool) -> None:
    """`session` is the key of the one whose event this is. The others hear at their own next event."""
    workspace, outcome, findings = comparison.workspace, comparison.outcome, comparison.ledger.findings
    if comparison.ledger.just_lost:
        notes.person.append(f"hdr: {LOST_MESSAGE}")
        notes.records.append({"type": "fault", "part": "baseline", "message": LOST_MESSAGE})
    if outcome:
        journal_findings(workspace, outcome.opened, "open", session, notes)
        journal_findings(workspace, outcome.closed, "restored", session, notes)
        _tell_accepted(outcome, notes)
        _tell_warned(outcome, session, notes)
    own = {path: f for path, f in findings.items() if any(suspect[0] == session for suspect in f["suspects"])}
    news = grouped(_first_time(own, "told", session))
    notes.person += [f"hdr: {finding.message} ({finding.id})" for finding in news[:_MOST_NOTES]]
    if stopping:
        notes.blocks += _advice(workspace, grouped(_first_time(own, "blocked", session)))
    else:
        notes.agent += _advice(workspace, news)


def _first_time(findings: dict[str, dict[str, Any]], key: str, session: str) -> dict[str, dict[str, Any]]:
    """The findings that do not yet list the session under a key. From now on they do."""
    fresh = {path: finding for path, finding in findings.items() if session not in finding[key]}
    for finding in fresh.values():
        finding[key].append(session)
    return fresh


def _advice(workspace: Workspace, findings: list[Finding]) -> list[str]:
    """Timing is not authorship, so the agent is asked and not accused."""
    advice = [
        f"hdr found a change against rule {finding.id}: {finding.message} If that call did it, run "
        f"`{restore_command(workspace, finding.paths)}`; if not, leave it and tell the user."
        for finding in findings[:_MOST_NOTES]
    ]
    return advice + ["`hdr check` lists the other findings."] * (len(findings) > _MOST_NOTES)


def journal_findings(
    workspace: Workspace,
    findings: Mapping[str, dict[str, Any]],
    status: FindingStatus,
    session: str,
    notes: Notes,
) -> None:
    """A finding is told in the journal of each session whose call was running."""
    for finding in grouped(findings):
        steps = {key: step for path in finding.paths for key, step, _ in findings[path]["suspects"]}
        for key, step in (steps or {session: None}).items():
            message = redact(finding.message, workspace)
            records: list[Record] = [
                {
                    "type": "finding",
                    "id": finding.id,
                    "status": status,
                    "message": message,
                    "paths": paths,
                    "step": step,
                }
                for paths in _batches(finding.paths)
            ]
            if key == session:
                notes.records += records
                continue
            try:
                Session(workspace.state, key).record(workspace.root, records)
            except (OSError, HdrError):
                notes.records += records


def _batches(paths: list[str]) -> list[list[str]]:
    return [paths[at : at + _PATHS_IN_A_RECORD] for at in range(0, len(paths), _PATHS_IN_A_RECORD)]


def _tell_accepted(outcome: Attribution, notes: Notes) -> None:
    listed: dict[tuple[str, str], list[str]] = {}
    for change, by, ruling in outcome.accepted:
        rule = next((id for excuse, id in ruling.excuses if excuse == by), ruling.rule_ids[0])
        listed.setdefault((by, rule), []).append(change.path)
        broken = [hit for hit in ruling.stops if hit.rule.origin == "decision" and by in ("person", "git")]
        # Another branch has other files, so what Git brings says nothing of an append-only folder.
        broken = [hit for hit in broken if by == "person" or hit.effect.detail != APPEND_ONLY]
        notes.person += [f"hdr: {hit.rule.id} no longer holds: {hit.effect.detail}." for hit in broken]
        if by == "git" and any(hit.effect.name == "hdr.hooks" for hit in ruling.stops):
            notes.person.append(
                f"hdr: Git took hdr's hooks out of {printable(change.path)}. See `hdr doctor`."
            )
    for (by, rule), paths in listed.items():
        for batch in _batches(sorted(paths)):
            notes.records.append(
                {"type": "change", "paths": batch, "by": cast("AcceptedBy", by), "rule": rule}
            )


def _tell_warned(outcome: Attribution, session: str, notes: Notes) -> None:
    warnings: dict[tuple[str, str, str], list[str]] = {}
    for change, ruling in outcome.warned:
        # The gate has already warned of a change that it foresaw.
        unforeseen = [author for author in change.authors if not author.names(change.full)]
        for hit in ruling.warnings if len(unforeseen) == len(change.authors) else ():
            label = next((a.label for a in unforeseen if a.session == session), unforeseen[0].label)
            warnings.setdefault((hit.rule.id, hit.rule.reason, label), []).append(change.path)
    for (rule, reason, label), paths in list(warnings.items())[:_MOST_NOTES]:
        said = truncate(" ".join(reason.split()), 240)
        notes.agent.append(
            f"hdr warns (rule {rule}). {short_list(paths)} changed while `{label}` ran. {said}"
        )
        notes.records.append(
            {"type": "change", "paths": paths[:_PATHS_IN_A_RECORD], "by": "warning", "rule": rule}
        )
