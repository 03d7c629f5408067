"""Builds a report as plain JSON values. Every other format is rendered from it."""

import os
import time
from collections.abc import Callable

from hdr.harnesses.transcript import Transcript, UsageTotals
from hdr.repo import find_root
from hdr.report import model
from hdr.report.formatting import ReaderShell, parse_time, quote
from hdr.report.histories import Histories
from hdr.report.journals import Journal
from hdr.report.needs import list_needs
from hdr.report.project_status import read_status, update_findings, update_waivers, update_weakened
from hdr.report.recheck import drop_unimportant_changes, is_waiting
from hdr.report.sessions import SessionSelection
from hdr.report.summary import Summary
from hdr.report.tally import MAX_ITEMS, Tally
from hdr.state.journal import timestamp
from hdr.state.records import Record
from hdr.workspace import Workspace

REPORT_VERSION = 1
# How far back to look for sessions without hdr where hdr has recorded none.
_UNGUARDED_SECONDS = 7 * 86400
# A harness writes some calls down only when they end, or a little after the hook did.
_LAG_SECONDS = 60


def build_report(
    workspace: Workspace,
    selection: SessionSelection,
    shell: ReaderShell,
    on_record: Callable[[Journal, Record], None] | None = None,
) -> model.Report:
    summary, transcripts = Summary(), _TranscriptFacts(workspace, selection)
    for journal in selection.journals():
        tally = Tally()
        for record in selection.records(journal):
            tally.add(record)
            if on_record:
                on_record(journal, record)
        if not journal.is_intact:
            tally.count_unrecorded_period()
        if journal.session and tally.files and (project := _local_project(workspace, selection, tally.root)):
            drop_unimportant_changes(project, journal.session, tally)
        summary.add(journal, tally, transcripts.usage(journal, tally))
    weakened = summary.weakened.oldest_first()
    statuses = [
        read_status(project, with_tests=any(test["root"] == root for test in weakened))
        for root in dict.fromkeys([selection.root, *summary.by_repository])
        if root and (project := _local_project(workspace, selection, root))
    ]
    report: model.Report = {
        "version": REPORT_VERSION,
        "generated": timestamp(time.time()),
        "scope": {
            "kind": selection.kind,
            "root": selection.root,
            "since": timestamp(selection.since) if selection.since else None,
            "first": summary.first or None,
            "last": summary.last or None,
        },
        "needs_you": [],
        "totals": {**summary.total.totals({}), "files_changed": len(summary.files)},
        "files": list(summary.files.values()),
        "stopped": summary.stopped.oldest_first(),
        "findings": update_findings(summary.findings.oldest_first(), statuses),
        "weakened_tests": update_weakened(weakened, statuses),
        "checks": summary.checks.oldest_first(),
        "accepted_changes": summary.accepted.oldest_first(),
        "waivers": update_waivers(list(summary.waivers.values()), statuses),
        "by_rule": summary.rule_rows(),
        "by_harness": [group.totals({"harness": name}) for name, group in summary.by_harness.items()],
        "by_repository": [
            group.totals({"repository": root}) for root, group in summary.by_repository.items()
        ],
        "by_day": [group.totals({"day": day}) for day, group in sorted(summary.by_day.items())],
        "hook_ms": summary.hook_times(),
        "sessions": summary.sessions.oldest_first(),
        "sessions_without_hdr": transcripts.sessions_without_hdr(summary.first),
        "switches": summary.switches.oldest_first(),
        "not_checked": [row for row in summary.not_checked.oldest_first() if row["status"] == "open"],
        "faults": summary.faults.oldest_first(),
        "gaps": [*summary.gaps, *transcripts.problems],
        "journal_problems": summary.problems.oldest_first(),
    }
    report["by_harness"].sort(key=lambda row: (-row["calls"], row["harness"]))
    report["by_repository"].sort(key=lambda row: (-row["calls"], row["repository"]))
    for problem in report["journal_problems"]:
        problem["command"] = _verify_command(problem, selection, shell)
    questions = summary.questions.oldest_first() if selection.is_local else []
    waiting = [call for call in questions if is_waiting(workspace.state, call["code"])]
    report["needs_you"] = list(list_needs(report, waiting, statuses, shell))
    return report


def _local_project(workspace: Workspace, selection: SessionSelection, root: str) -> Workspace | None:
    if not selection.is_local or not os.path.isdir(root):
        return None
    if root == workspace.root:
        return workspace
    return Workspace(root, workspace.environ, workspace.tree.timeout if workspace.tree else 60)


def _verify_command(problem: model.JournalProblem, selection: SessionSelection, shell: ReaderShell) -> str:
    if selection.is_local:
        return shell.hdr_command("", "report", "--verify", "--session", problem["session"])
    # A journal in a bundle is named as BUNDLE:MEMBER.
    file = problem["file"] if os.path.exists(problem["file"]) else problem["file"].rpartition(":")[0]
    return f"hdr report --verify {quote(file)}"


class _TranscriptFacts:
    """What the harnesses' own transcripts add: tokens, and the calls that hdr never saw.

    `first` is the time of the first record that the report covers, or "".
    """

    def __init__(self, workspace: Workspace, selection: SessionSelection) -> None:
        self._workspace, self._selection = workspace, selection
        self._histories: Histories | None = None
        self._partly_guarded: list[Transcript] = []

    @property
    def problems(self) -> list[str]:
        return list(dict.fromkeys(self._histories.problems)) if self._histories else []

    def _since(self, first: str) -> float:
        if self._selection.since:
            return self._selection.since
        return parse_time(first) - _LAG_SECONDS if first else time.time() - _UNGUARDED_SECONDS

    def _load(self, first: str) -> Histories:
        if self._histories is None:
            is_single = self._selection.kind in ("latest", "session") or not first
            since = self._since(first) if is_single else self._selection.since
            self._histories = Histories(self._workspace.environ, since, self._selection.root)
        return self._histories

    def usage(self, journal: Journal, tally: Tally) -> UsageTotals | None:
        """Return the session's tokens and cost, and note whether its calls go on after its journal ends."""
        if journal.session is None or not tally.first:
            return journal.exported_usage
        histories = self._load(tally.first)
        path = journal.session.data.get("transcript") or tally.transcript
        transcript = histories.lookup(tally.harness, tally.id, path)
        if transcript and transcript.modified > (end := parse_time(tally.last) + _LAG_SECONDS):
            transcript.cwd = transcript.cwd or tally.root
            if any(parse_time(call.time) > end for call in histories.calls(transcript)):
                self._partly_guarded.append(transcript)
                tally.count_unrecorded_period()
        return histories.usage(transcript)

    def sessions_without_hdr(self, first: str) -> list[model.UnguardedSession]:
        """Sessions before the report's first are left out, since hdr may not have been installed then."""
        never_guarded = []
        if self._selection.kind not in ("bundles", "session"):
            never_guarded = self._load(first).sessions_without_hdr(self._workspace.state, self._since(first))
        rows = [
            model.UnguardedSession(
                harness=found.harness,
                id=found.id,
                root=find_root(found.cwd) or found.cwd,
                time=timestamp(found.modified),
                partly=partly,
            )
            for partly, transcripts in ((False, never_guarded), (True, self._partly_guarded))
            for found in transcripts
        ]
        return sorted(rows, key=lambda row: row["time"])[-MAX_ITEMS:]
