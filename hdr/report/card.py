"""The few lines that a person sees when the agent stops."""

from __future__ import annotations

import os

from hdr.report import words
from hdr.report.journals import records_after
from hdr.report.pending import findings_now, open_groups, waits
from hdr.report.suggest import Place, covering
from hdr.report.tally import Tally, still_open
from hdr.state.home import digest
from hdr.state.journal import FORMAT_VERSION
from hdr.util.errors import HdrError
from hdr.util.text import pluralize, printable, short_list, truncate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hdr.state.session import Session
    from hdr.workspace import Workspace

KEPT = "card.json"
MOST_NEEDS = 3
_EVENTFUL = ("changes", "ask", "deny", "warn", "waived", "masked", "faults")


def card(workspace: Workspace, session: Session) -> str:
    """The session so far, or "" when nothing worth telling has happened since the last card."""
    # Two registrations may both deliver the Stop.
    with workspace.tree_state.lock():
        return _card(workspace, session)


def _card(workspace: Workspace, session: Session) -> str:
    kept = session.folder.read_or_empty(KEPT)
    if not os.path.exists(session.journal_path) or os.path.getsize(session.journal_path) < kept.get(
        "offset", 0
    ):
        kept = {}
    tally, offset = Tally(), kept.get("offset", 0)
    vars(tally).update(kept.get("tally", {}))
    told = set(tally.stopped)
    for record, end in records_after(session.journal_path, offset):
        offset = end
        if record and record["v"] <= FORMAT_VERSION:
            tally.add(record)
    if tally.files:
        from hdr.report.changed import drop_idle_changes

        drop_idle_changes(workspace, session, tally)
    counts = tally.counts
    findings, facts = _findings(workspace, tally), _facts(tally, counts)
    mark = digest(repr([findings, facts, [counts[name] for name in _EVENTFUL]]))
    # A question is put once: the person may have said no at the prompt.
    questions = [
        call for call in tally.questions if str(call["step"]) not in told and waits(workspace.state, call)
    ]
    needs = findings + [
        f"To allow `{truncate(call['summary'], 60)}` once: hdr accept {call['code']}" for call in questions
    ]
    if len(needs) > MOST_NEEDS:
        needs[MOST_NEEDS - 1 :] = [f"{len(needs) - MOST_NEEDS + 1} more things need you"]
    lines = needs + facts
    try:
        session.folder.write(KEPT, {"offset": offset, "tally": vars(tally), "told": mark})
    except OSError:
        pass  # The next card reads the journal from further back.
    if not lines or mark == kept.get("told"):
        return ""
    title = f"hdr: {pluralize(counts['calls'], 'call')} in this session. Details: hdr report"
    return "\n".join([title, *[f"  {printable(line)}" for line in lines]])


def _findings(workspace: Workspace, tally: Tally) -> list[str]:
    try:
        found = findings_now(workspace)
    except (HdrError, OSError):
        return ["Whether a finding is open is unknown: hdr check"]
    place, lines = Place(workspace.cwd, workspace.home), []
    for finding in open_groups(list(tally.findings.values()) if found is None else found):
        paths = finding["paths"]
        restore = place.hdr(finding["root"], "restore", paths=covering(paths))
        what = (
            f"{short_list(paths)} ({finding['id']}). Put it back: {restore}" if paths else finding["message"]
        )
        lines.append(f"Open finding: {what}")
    return lines


def _weakening(test: dict[str, Any]) -> str:
    return f"{test['test'] or test['path']} ({test['how']})"


def _facts(tally: Tally, counts: dict[str, int]) -> list[str]:
    lines = []
    if weakened := still_open(tally.weakened):
        lines.append(f"Weakened tests: {short_list([_weakening(test) for test in weakened])}")
    changed = [file["path"] for file in tally.changed]
    if changed or not words.is_all_seen(counts):
        named = f": {short_list(changed)}" if changed else ""
        lines.append(words.files_changed(len(changed), counts).capitalize() + named)
    if tally.gaps:
        lines.append(f"Not saved: {short_list(list(tally.gaps), 2)}")
    if counts["stopped"]:
        rules = list({id: None for call in tally.stopped.values() for id in call["rules"][:1]})
        lines.append(f"{pluralize(counts['stopped'], 'call')} stopped: {short_list(rules[::-1])}")
    if counts["warn"]:
        rules = [id for id, fired in tally.rules.items() if fired.get("warn")]
        lines.append(f"{pluralize(counts['warn'], 'warning')}: {short_list(rules)}")
    if tally.waivers:
        lines.append(f"Waivers used: {short_list(list({w['rule']: None for w in tally.waivers.values()}))}")
    if tally.checks:
        checks = sorted(tally.checks.values(), key=lambda check: check["status"] == "passed")
        lines.append("Checks: " + short_list([f"{c['id']} {c['status'].replace('-', ' ')}" for c in checks]))
    if saved := words.output_saved(counts):
        lines.append(f"Output: {saved}")
    if counts["faults"]:
        lines.append(f"hdr itself failed {pluralize(counts['faults'], 'time')}: hdr doctor")
    return lines
