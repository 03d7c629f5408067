"""The few lines that a person sees when the agent stops."""

from __future__ import annotations

from hdr.report import words
from hdr.report.journals import records_after
from hdr.report.tally import Tally, still_open
from hdr.state.home import digest
from hdr.text import clip, count, printable, shell_word, some

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hdr.state.session import Session
    from hdr.workspace import Workspace

KEPT = "card.json"
MOST_NEEDS = 3
_EVENTFUL = ("changes", "ask", "deny", "warn", "waived", "masked", "faults")


def card(ws: Workspace, session: Session) -> str:
    """The session so far, or "" when nothing worth telling has happened since the last card."""
    kept = session.folder.read_or_empty(KEPT)
    tally, offset = Tally(), kept.get("offset", 0)
    vars(tally).update(kept.get("tally", {}))
    for record, end in records_after(session.journal_path, offset):
        offset = end
        if record and record["v"] == 1:
            tally.add(record)
    counts = tally.counts
    lines = _needs(tally) + _facts(tally, counts)
    mark = digest(repr([lines, [counts[name] for name in _EVENTFUL]]))
    try:
        session.folder.write(KEPT, {"offset": offset, "tally": vars(tally), "told": mark})
    except OSError:
        pass  # The next card reads the journal from further back.
    if not lines or mark == kept.get("told"):
        return ""
    title = f"hdr: {count(counts['calls'], 'call')} in this session. Details: hdr report"
    return "\n".join([title, *[f"  {printable(line)}" for line in lines]])


def _needs(tally: Tally) -> list[str]:
    needs = []
    for finding in still_open(tally.findings):
        path = shell_word(finding["path"])
        needs.append(f"Open finding: {finding['path']} ({finding['id']}): hdr restore {path}")
    for call in tally.questions:
        needs.append(f"Waits for you: {clip(call['summary'], 60)}: hdr accept {call['code']}")
    if len(needs) > MOST_NEEDS:
        needs[MOST_NEEDS - 1 :] = [f"{len(needs) - MOST_NEEDS + 1} more need you"]
    if weakened := still_open(tally.weakened):
        needs.append(f"Weakened tests: {some([_weakening(test) for test in weakened])}")
    return needs


def _weakening(test: dict[str, Any]) -> str:
    return f"{test['test'] or test['path']} ({test['how']})"


def _facts(tally: Tally, counts: dict[str, int]) -> list[str]:
    lines = []
    changed = [file["path"] for file in tally.changed]
    if changed or counts["unseen"]:
        named = f": {some(changed)}" if changed else ""
        lines.append(words.files_changed(len(changed), counts).capitalize() + named)
    if counts["stopped"]:
        rules = list({id: None for call in tally.stopped.values() for id in call["rules"][:1]})
        lines.append(f"{count(counts['stopped'], 'call')} stopped: {some(rules[::-1])}")
    if counts["warn"]:
        rules = [id for id, fired in tally.rules.items() if fired.get("warn")]
        lines.append(f"{count(counts['warn'], 'warning')}: {some(rules)}")
    if tally.waivers:
        lines.append(f"Waivers used: {some(list({w['rule']: None for w in tally.waivers.values()}))}")
    if tally.checks:
        checks = sorted(tally.checks.values(), key=lambda check: check["status"] == "passed")
        lines.append("Checks: " + some([f"{c['id']} {c['status'].replace('-', ' ')}" for c in checks]))
    if saved := words.output_saved(counts):
        lines.append(f"Output: {saved}")
    if counts["faults"]:
        lines.append(f"hdr itself failed {count(counts['faults'], 'time')}: hdr doctor")
    return lines
