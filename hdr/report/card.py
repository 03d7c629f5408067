"""The card: the few lines that a person sees when the agent stops.

The Stop hook prints it, so nothing here may load `dataclasses` or a library such as rich.
"""

import os
from contextlib import suppress
from typing import TypedDict

from hdr.report import formatting, recheck
from hdr.report.journal_lines import records_after
from hdr.report.model import Counts
from hdr.report.tally import Tally
from hdr.state.home import digest
from hdr.state.journal import FORMAT_VERSION
from hdr.state.notices import OpenNotices
from hdr.state.session import CARD_CACHE, Session, with_present_paths
from hdr.util.errors import HdrError
from hdr.util.jsontext import JsonObject
from hdr.util.text import pluralize, printable, short_list, truncate
from hdr.workspace import Workspace

_MAX_TO_DO = 3  # lines that ask the person to act
# A change in one of these counts is worth a new card.
_NOTABLE_COUNTS = ("changes", "ask", "deny", "warn", "waived", "masked", "faults")


class _CardCache(TypedDict, total=False):
    offset: int  # how many bytes of the journal have been read
    tally: JsonObject  # the fields of their `Tally`
    told: str  # a digest of what the last card said


def card(workspace: Workspace, session: Session) -> str:
    """Return a summary of the session so far, or "" if nothing notable has happened since the last one."""
    # Two registered hooks may both deliver the Stop.
    with workspace.tree_state.lock():
        return _card(workspace, session)


def _card(workspace: Workspace, session: Session) -> str:
    cache: _CardCache = session.folder.read_or_empty(CARD_CACHE)
    journal_path = session.journal_path
    if not os.path.exists(journal_path) or os.path.getsize(journal_path) < cache.get("offset", 0):
        cache = {}
    tally, offset = Tally(), cache.get("offset", 0)
    vars(tally).update(cache.get("tally", {}))
    earlier_steps, moves = set(tally.stopped), session.moves()
    for record, end in records_after(journal_path, offset):
        offset = end
        if record and record["v"] <= FORMAT_VERSION:
            tally.add(with_present_paths(record, moves))
    if tally.files:
        recheck.drop_unimportant_changes(workspace, session, tally)
    counts = tally.counts
    findings, summary = _finding_lines(workspace, tally), _summary_lines(tally, counts)
    findings += _notice_lines(workspace)
    content_digest = digest(repr([findings, summary, [counts.get(name) for name in _NOTABLE_COUNTS]]))
    # A question is shown once, because the person may have said no at the harness's prompt.
    to_do = findings + [
        f"To allow `{truncate(call['summary'], 60)}` once: hdr accept {call['code']}"
        for call in tally.questions
        if str(call["step"]) not in earlier_steps and recheck.is_waiting(workspace, call["code"])
    ]
    if len(to_do) > _MAX_TO_DO:
        to_do[_MAX_TO_DO - 1 :] = [f"{len(to_do) - _MAX_TO_DO + 1} more things need you"]
    lines = to_do + summary
    with suppress(OSError):  # The next card then reads the journal from further back.
        session.folder.write(CARD_CACHE, _CardCache(offset=offset, tally=vars(tally), told=content_digest))
    if not lines or content_digest == cache.get("told"):
        return ""
    title = f"hdr: {pluralize(counts['calls'], 'call')} in this session. Details: hdr report"
    return "\n".join([title, *[f"  {printable(line)}" for line in lines]])


def _finding_lines(workspace: Workspace, tally: Tally) -> list[str]:
    try:
        current = recheck.current_findings(workspace)
    except (HdrError, OSError):
        return ["Whether a finding is open is unknown: hdr check"]
    shell, lines = formatting.ReaderShell(workspace.cwd, workspace.home), []
    findings = tally.findings.values() if current is None else current
    for root, id, message, paths in recheck.group_open_findings(findings):
        restore = shell.hdr_command(root, "restore", paths=formatting.paths_or_folders(paths))
        text = f"{short_list(paths)} ({id}). Put it back: {restore}" if paths else message
        lines.append(f"Open finding: {text}")
    return lines


def _notice_lines(workspace: Workspace) -> list[str]:
    notices = OpenNotices(workspace.tree_state).all()
    return [f"{notice.title}: {truncate(notice.subject, 80)}" for notice in notices if notice.needs_person]


def _summary_lines(tally: Tally, counts: Counts) -> list[str]:
    lines = []
    if weakened := [test for test in tally.weakened.values() if test["status"] == "open"]:
        names = [f"{test['test'] or test['path']} ({test['how']})" for test in weakened]
        lines.append(f"Weakened tests: {short_list(names)}")
    if not_checked := [row["path"] for row in tally.not_checked.values() if row["status"] == "open"]:
        lines.append(f"Not checked: {short_list(not_checked)}")
    changed = [file["path"] for file in tally.changed_files]
    if changed or not formatting.saw_all_changes(counts):
        listed = f": {short_list(changed)}" if changed else ""
        lines.append(formatting.format_files_changed(len(changed), counts).capitalize() + listed)
    if tally.gaps:
        lines.append(f"Not saved: {short_list(list(tally.gaps), 2)}")
    if counts["stopped"]:
        rules = list(dict.fromkeys(call["rules"][0] for call in tally.stopped.values() if call["rules"]))
        lines.append(f"{pluralize(counts['stopped'], 'call')} stopped: {short_list(rules[::-1])}")
    if counts["warn"]:
        rules = [id for id, fired in tally.rules.items() if fired.get("warn")]
        lines.append(f"{pluralize(counts['warn'], 'warning')}: {short_list(rules)}")
    if rules := list(dict.fromkeys(waiver["rule"] for waiver in tally.waivers.values())):
        lines.append(f"Waivers used: {short_list(rules)}")
    if tally.checks:
        checks = sorted(tally.checks.values(), key=lambda check: check["status"] == "passed")
        lines.append("Checks: " + short_list([f"{c['id']} {c['status'].replace('-', ' ')}" for c in checks]))
    if saved := formatting.format_output_savings(counts):
        lines.append(f"Output: {saved}")
    if counts["faults"]:
        lines.append(f"hdr itself failed {pluralize(counts['faults'], 'time')}: hdr doctor")
    return lines
