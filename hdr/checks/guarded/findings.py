"""What the agent, the person and the journal are told about findings and accepted changes."""

from __future__ import annotations

import os

from hdr.checks.decisions.decision_paths import APPEND_ONLY
from hdr.checks.guarded.baseline import ABSENT, Baseline
from hdr.checks.guarded.guarded_paths import absolute_path
from hdr.checks.protocol import Notes
from hdr.secrets.masking import redact
from hdr.state.baseline_files import OpenFinding, Violation
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.util.hints import TYPE_CHECKING, Mapping, Sequence, fast_dataclass
from hdr.util.paths import is_under
from hdr.util.text import printable, shell_word, short_list, truncate
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.checks.guarded.attribution import Attribution
    from hdr.checks.guarded.file_change import GuardedChange
    from hdr.state.records import AcceptedBy, FindingStatus, Record


_BASELINE_LOST = (
    "The baseline was damaged or missing and has been made anew, so earlier changes to guarded files are "
    "unknown. Review them, then run `hdr accept .` at the project's root."
)
_MAX_PATHS_IN_COMMAND = 5
_MAX_PATHS_IN_RECORD = 200
_MAX_NOTES = 6


@fast_dataclass
class Finding:
    """The files that the same calls changed against the same rule."""

    id: str  # the rule's or the decision's
    paths: list[str]
    message: str
    source: str
    status: str = "FAIL"  # `ERROR` if hdr cannot know what happened


LOST_BASELINE = Finding("core.baseline", [], _BASELINE_LOST, "core", "ERROR")


def group_findings(by_path: Mapping[str, OpenFinding | Violation]) -> list[Finding]:
    """Turn the stored findings, one for each path, into one for each rule and call."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for path, stored in sorted(by_path.items()):
        calls = " or ".join([f"`{printable(label)}`" for _, _, label in stored["suspects"][:2]])
        verb = "disappeared" if stored.get("seen") == ABSENT else "changed"
        event = "appeared" if stored.get("accepted") == ABSENT else verb
        if calls:
            event += f" while {calls} ran"
        for rule in stored["objections"]:
            key = (rule["id"], rule["source"], rule["reason"], rule["detail"], event)
            groups.setdefault(key, []).append(path)
    findings = []
    for (id, source, reason, detail, event), paths in groups.items():
        in_brackets = f" ({truncate(detail, 200)})" if detail else ""
        message = f"{short_list(paths)} {event}{in_brackets}. {_one_line(reason)}"
        full_stop = "" if message.endswith((".", "!", "?")) else "."
        findings.append(Finding(id, paths, message + full_stop, source))
    return findings


def restore_command(workspace: Workspace, paths: Sequence[str]) -> str:
    """The command that restores these files from the session's folder. For many, it names their folder."""
    files = [absolute_path(workspace, path) for path in paths]
    if len(files) > _MAX_PATHS_IN_COMMAND:
        files = [os.path.commonpath(files)]
    root, cwd = workspace.root, workspace.cwd
    words = [os.path.relpath(file, cwd) if is_under(file, root) else file for file in files]
    return "hdr restore " + " ".join([shell_word(f"./{word}" if word[0] == "-" else word) for word in words])


def argument_selects(workspace: Workspace, argument: str, path: str) -> bool:
    """Whether an absolute argument of `hdr restore` or `hdr accept` selects a guarded file, by any name."""
    file = absolute_path(workspace, path)
    folder, name = os.path.split(file)
    is_inside = is_under(file, argument) or is_under(f"{os.path.realpath(folder)}/{name}", argument)
    return is_inside or os.path.realpath(file) == argument


def report_comparison(
    baseline: Baseline, attribution: Attribution | None, session: str, notes: Notes, *, at_stop: bool
) -> None:
    """`session` is the key of the event's session. Other sessions are told at their own next event."""
    workspace = baseline.workspace
    if baseline.is_newly_lost:
        notes.person.append(f"hdr: {_BASELINE_LOST}")
        notes.records.append({"type": "fault", "part": "baseline", "message": _BASELINE_LOST})
    if attribution:
        record_findings(workspace, attribution.opened, "open", session, notes)
        record_findings(workspace, attribution.closed, "restored", session, notes)
        _report_accepted(attribution.accepted, notes)
        _report_warnings(attribution.accepted, session, notes)
        if undecided := [change for change in attribution.accepted if change.is_undecided]:
            from hdr.checks.guarded import overdue_calls

            overdue_calls.report(baseline, undecided, session, notes)
    untold, not_yet_blocked = {}, {}
    for path, stored in baseline.findings.items():
        if any(suspect == session for suspect, _, _ in stored["suspects"]):
            if session not in stored["told"]:
                stored["told"].append(session)
                untold[path] = stored
            if at_stop and session not in stored["blocked"]:
                stored["blocked"].append(session)
                not_yet_blocked[path] = stored
    new = group_findings(untold)
    notes.person += [f"hdr: {finding.message} ({finding.id})" for finding in new[:_MAX_NOTES]]
    if at_stop:
        notes.blocks += _advice(workspace, group_findings(not_yet_blocked))
    else:
        notes.agent += _advice(workspace, new)


def record_findings(
    workspace: Workspace, by_path: dict[str, OpenFinding], status: FindingStatus, session: str, notes: Notes
) -> None:
    """Write each finding to the journal of every session whose call was running, or else to `session`'s."""
    for finding in group_findings(by_path):
        steps: dict[str, int | None] = {
            suspect: step or None for path in finding.paths for suspect, step, _ in by_path[path]["suspects"]
        }
        message = redact(finding.message, workspace)
        for key, step in (steps or {session: None}).items():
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


def _advice(workspace: Workspace, findings: list[Finding]) -> list[str]:
    """hdr knows only that the call was running, so the wording allows for another author."""
    advice = [
        f"hdr found a change against rule {finding.id}: {finding.message} If that call did it, run "
        f"`{restore_command(workspace, finding.paths)}`; if not, leave it and tell the user."
        for finding in findings[:_MAX_NOTES]
    ]
    return [*advice, "`hdr check` lists the other findings."] if len(findings) > _MAX_NOTES else advice


def _report_accepted(changes: list[GuardedChange], notes: Notes) -> None:
    """Record the accepted changes that a rule matches, and tell the person what they have broken."""
    groups: dict[tuple[AcceptedBy, str], list[str]] = {}
    for change in changes:
        path, origin = change.path, change.origin
        if origin == "call" and change.exemptions:
            rule, exemption = next(iter(change.exemptions.items()))
            groups.setdefault((exemption, rule), []).append(path)
        elif origin != "call" and change.rule_ids and (origin != "unknown" or change.is_undecided):
            groups.setdefault((origin, change.rule_ids[0]), []).append(path)
        for hit in change.forbidding:
            # Another branch has other files, so a checkout does not break an append-only decision.
            if hit.rule.origin == "decision" and not (origin == "git" and hit.effect.detail == APPEND_ONLY):
                notes.person.append(f"hdr: {hit.rule.id} no longer holds: {hit.effect.detail}.")
        if origin == "git" and any(hit.effect.name == "hdr.hooks" for hit in change.forbidding):
            notes.person.append(f"hdr: Git took hdr's hooks out of {printable(path)}. See `hdr doctor`.")
    for (by, rule), paths in groups.items():
        for batch in _batches(sorted(paths)):
            notes.records.append({"type": "change", "paths": batch, "by": by, "rule": rule})


def _report_warnings(changes: list[GuardedChange], session: str, notes: Notes) -> None:
    groups: dict[tuple[str, str, str], list[str]] = {}
    for change in changes:
        authors = change.possible_authors
        # The gate has already warned about a file that a call named.
        if change.origin == "call" and not any(step.has_target(change.absolute) for step in authors):
            label = next((step.label for step in authors if step.session == session), authors[0].label)
            for hit in change.warnings:
                groups.setdefault((hit.rule.id, hit.rule.reason, label), []).append(change.path)
    for (rule, reason, label), paths in list(groups.items())[:_MAX_NOTES]:
        event = f"{short_list(paths)} changed while `{label}` ran"
        notes.agent.append(f"hdr warns (rule {rule}). {event}. {_one_line(reason)}")
        notes.records.append({"type": "change", "paths": _batches(paths)[0], "by": "warning", "rule": rule})


def _one_line(reason: str) -> str:
    return truncate(" ".join(reason.split()), 240)


def _batches(paths: list[str]) -> list[list[str]]:
    size = _MAX_PATHS_IN_RECORD
    return [paths[start : start + size] for start in range(0, len(paths), size)]
