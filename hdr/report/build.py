"""Builds a report of plain JSON values. Every other format is rendered from it."""

import os
import time
from collections.abc import Callable
from functools import lru_cache, partial

from hdr.report import model
from hdr.report.formatting import ReaderShell, quote
from hdr.report.histories import TranscriptFacts
from hdr.report.journals import Journal
from hdr.report.left_behind import LeftProcesses, mark_gone
from hdr.report.needs import list_needs
from hdr.report.project_status import (
    read_status,
    update_findings,
    update_notices,
    update_waivers,
    update_weakened,
)
from hdr.report.recheck import is_waiting
from hdr.report.session_reader import ReadingCache, SessionReader, local_project
from hdr.report.sessions import SessionSelection
from hdr.report.summary import MAX_SESSIONS, Summary
from hdr.state.journal import timestamp
from hdr.state.records import Record
from hdr.workspace import Workspace

REPORT_VERSION = 1


def build_report(
    workspace: Workspace,
    selection: SessionSelection,
    shell: ReaderShell,
    on_record: Callable[[Journal, Record], None] | None = None,
    cache: ReadingCache | None = None,
) -> model.Report:
    """A report with a `cache` is made again and again, so it reads no transcript for its tokens and cost."""
    summary, transcripts = Summary(), TranscriptFacts(workspace, selection, with_usage=cache is None)
    processes, reader = LeftProcesses(workspace), SessionReader(workspace, selection, on_record)
    waits = lru_cache(MAX_SESSIONS)(partial(is_waiting, workspace))
    for journal in selection.journals():
        tally, story = reader.read(journal) if cache is None else cache.read(journal, reader)
        summary.add(journal, tally, transcripts.usage(journal, tally))
        # Answered questions are dropped first, so that they cannot push older ones off the list.
        waiting = [call for call in tally.questions if selection.is_local and waits(call["code"])]
        summary.questions.add({call["code"]: call for call in waiting}, journal.key)
        summary.add_story(journal.key, story, processes.of(journal.session, tally) if journal.session else ())
    activity = summary.activity
    if selection.is_local:
        mark_gone(
            workspace, [row for kind in ("commit", "branch", "stash", "worktree") for row in activity(kind)]
        )
    weakened = summary.weakened.oldest_first()
    statuses = [
        read_status(project, with_tests=any(test["root"] == root for test in weakened))
        for root in dict.fromkeys([selection.root, *summary.by_repository])
        if root and (project := local_project(workspace, selection, root))
    ]
    harnesses = [group.totals({"harness": name}) for name, group in summary.by_harness.items()]
    repositories = [group.totals({"repository": root}) for root, group in summary.by_repository.items()]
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
        "prompts": summary.prompts.oldest_first(),
        "last_messages": summary.last_messages.oldest_first(),
        "commits": activity("commit"),
        "branches": activity("branch"),
        "pushes": activity("push"),
        "outward": activity("outward"),
        "hosts": activity("host"),
        "dependencies": activity("package"),
        "left_behind": [
            row
            for kind in ("process", "stash", "worktree")
            for row in activity(kind)
            if row["status"] != "gone"
        ],
        "test_runs": activity("tests"),
        "files": list(summary.files.values()),
        "stopped": summary.stopped.oldest_first(),
        "findings": update_findings(summary.findings.oldest_first(), statuses),
        "weakened_tests": update_weakened(weakened, statuses),
        "notices": update_notices(summary.notices.oldest_first(), statuses),
        "checks": summary.checks.oldest_first(),
        "accepted_changes": summary.accepted.oldest_first(),
        "waivers": update_waivers(list(summary.waivers.values()), statuses),
        "by_rule": summary.rule_rows(),
        "by_harness": sorted(harnesses, key=lambda row: (-row["calls"], row["harness"])),
        "by_repository": sorted(repositories, key=lambda row: (-row["calls"], row["repository"])),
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
    for problem in report["journal_problems"]:
        problem["command"] = _verify_command(problem, selection, shell)
    report["needs_you"] = list(list_needs(report, summary.questions.oldest_first(), statuses, shell))
    return report


def _verify_command(problem: model.JournalProblem, selection: SessionSelection, shell: ReaderShell) -> str:
    if selection.is_local:
        return shell.hdr_command("", "report", "--verify", "--session", problem["session"])
    # A journal in a bundle is named as BUNDLE:MEMBER.
    file = problem["file"] if os.path.exists(problem["file"]) else problem["file"].rpartition(":")[0]
    return f"hdr report --verify {quote(file)}"
