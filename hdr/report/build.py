"""A report as plain JSON values. Every other format is drawn from this one."""

import os
import time
from collections.abc import Callable, Mapping
from datetime import date, timedelta

from hdr.harnesses.transcript import Transcript
from hdr.repo import find_root
from hdr.report.changed import drop_idle_changes
from hdr.report.histories import Histories
from hdr.report.journals import Journal, Record
from hdr.report.needs import needs_of
from hdr.report.pending import waits
from hdr.report.selection import Selection
from hdr.report.standing import Standing, standing_of
from hdr.report.suggest import Place, quote
from hdr.report.summary import Item, Summary
from hdr.report.tally import MOST_ITEMS, Tally
from hdr.report.times import moment_of
from hdr.state.journal import timestamp
from hdr.workspace import Workspace

REPORT_VERSION = 1
EXPIRING_DAYS = 14
# How far back to look for sessions without hdr where hdr has recorded none.
UNGUARDED_SECONDS = 7 * 86400
# A harness writes some calls down only when they end, or a little after the hook did.
LAG_SECONDS = 60


def build_report(
    workspace: Workspace,
    selection: Selection,
    place: Place,
    watch: Callable[[Journal, Record], None] | None = None,
) -> Item:
    """`watch` is shown each record on the way."""
    summary, outside = Summary(), _Outside(workspace, selection)
    for journal in selection.journals():
        tally = Tally()
        for record in selection.records(journal):
            tally.add(record)
            if watch:
                watch(journal, record)
        if not journal.is_intact:
            tally.note_blind()
        if journal.session and tally.files and (project := _project(workspace, selection, tally.root)):
            drop_idle_changes(project, journal.session, tally)
        summary.absorb(journal, tally, outside.usage(journal, tally))
    roots = dict.fromkeys([*filter(None, [selection.root]), *summary.groups["repository"]])
    weakened = summary.weakened.items()
    standings = [
        standing_of(project, with_tests=any(test["root"] == root for test in weakened))
        for root in roots
        if (project := _project(workspace, selection, root))
    ]
    totals = summary.total.to_json()
    report: Item = {
        "version": REPORT_VERSION,
        "generated": timestamp(time.time()),
        "scope": selection.to_json() | {"first": summary.first or None, "last": summary.last or None},
        "needs_you": [],
        "totals": totals | {"files_changed": len(summary.files)},
        "files": list(summary.files.values()),
        "stopped": summary.stopped.items(),
        "findings": _findings(summary.findings.items(), standings),
        "weakened_tests": _weakened(weakened, standings),
        "checks": summary.checks.items(),
        "accepted_changes": summary.accepted.items(),
        "waivers": _waivers(list(summary.waivers.values()), standings),
        "by_rule": summary.by_rule(),
        **{f"by_{kind}": summary.by(kind) for kind in summary.groups},
        "hook_ms": summary.hook_time(),
        "sessions": summary.sessions.items(),
        "sessions_without_hdr": outside.sessions_without_hdr(summary.first),
        "switches": summary.switches.items(),
        "faults": summary.faults.items(),
        "gaps": [*summary.gaps, *outside.problems],
        "journal_problems": [_with_command(p, selection, place) for p in summary.damage.items()],
    }
    questions = [
        call for call in summary.questions.items() if selection.is_local and waits(workspace.state, call)
    ]
    report["needs_you"] = needs_of(report, questions, standings, place)
    return report


def _project(workspace: Workspace, selection: Selection, root: str) -> Workspace | None:
    if not selection.is_local or not os.path.isdir(root):
        return None
    return (
        workspace
        if root == workspace.root
        else Workspace(root, workspace.environ, workspace.tree.timeout if workspace.tree else 60)
    )


def _with_command(problem: Item, selection: Selection, place: Place) -> Item:
    if selection.is_local:
        return problem | {"command": place.hdr("", "report", "--verify", "--session", problem["session"])}
    file = problem["file"] if os.path.exists(problem["file"]) else problem["file"].rpartition(":")[0]
    return problem | {"command": f"hdr report --verify {quote(file)}"}


def _findings(recorded: list[Item], standings: list[Standing]) -> list[Item]:
    """Which are open is taken from the baseline where it can be asked, since findings outlive sessions."""
    present = {standing.root: standing.findings for standing in standings if standing.findings is not None}
    found = {}
    for finding in recorded:
        is_stale = finding["status"] == "open" and finding["root"] in present
        found[finding["root"], finding["id"], finding["path"]] = finding | (
            {"status": "settled"} if is_stale else {}
        )
    for root, findings in present.items():
        for finding in findings:
            key = root, finding["id"], finding["path"]
            found[key] = found.get(key, {"time": None, "step": None, "session": None}) | finding
    return list(found.values())


def _weakened(recorded: list[Item], standings: list[Standing]) -> list[Item]:
    """A person who puts a test back after the session leaves no line in its journal."""
    present = {standing.root: standing.weakened for standing in standings if standing.weakened is not None}
    for test in recorded:
        if test["root"] in present and (test["path"], test["test"]) not in present[test["root"]]:
            test["status"] = "cleared"
    return recorded


def _waivers(used: list[Item], standings: list[Standing]) -> list[Item]:
    found = {(w["root"], w["rule"], w["justification"]): w | {"in_policy": None} for w in used}
    for standing in standings:
        if standing.waivers is not None:
            for (root, _, _), waiver in found.items():
                if root == standing.root:
                    waiver["in_policy"] = False
            for waiver in standing.waivers:
                key = standing.root, waiver["rule"], waiver["justification"]
                found[key] = found.get(key, {"uses": 0}) | waiver | {"root": standing.root, "in_policy": True}
    today, soon = date.today().isoformat(), (date.today() + timedelta(days=EXPIRING_DAYS)).isoformat()
    for waiver in found.values():
        expires = str(waiver["expires"])
        waiver["expires"] = expires or None
        waiver["expired"] = bool(expires) and expires < today
        waiver["expiring"] = bool(expires) and today <= expires <= soon and waiver["in_policy"] is not False
    return sorted(found.values(), key=lambda waiver: -waiver["uses"])


class _Outside:
    """What the harnesses' own transcripts add: tokens, and the calls that hdr never saw."""

    def __init__(self, workspace: Workspace, selection: Selection) -> None:
        self._workspace, self._selection = workspace, selection
        self._histories: Histories | None = None
        self._partly: list[Transcript] = []

    @property
    def problems(self) -> list[str]:
        return list(dict.fromkeys(self._histories.problems)) if self._histories else []

    def _since(self, first: str) -> float:
        if self._selection.since:
            return self._selection.since
        return moment_of(first) - LAG_SECONDS if first else time.time() - UNGUARDED_SECONDS

    def _load(self, first: str) -> Histories:
        if self._histories is None:
            is_single = self._selection.kind in ("latest", "session") or not first
            since = self._since(first) if is_single else self._selection.since
            self._histories = Histories(self._workspace.environ, since, self._selection.root)
        return self._histories

    def usage(self, journal: Journal, tally: Tally) -> Mapping[str, object] | None:
        if journal.session is None or not tally.first:
            return journal.exported.get("usage")
        histories = self._load(tally.first)
        path = journal.session.data.get("transcript") or tally.transcript
        transcript = histories.lookup(tally.harness, tally.id, path)
        if transcript and transcript.modified > (end := moment_of(tally.last) + LAG_SECONDS):
            transcript.cwd = transcript.cwd or tally.root
            if any(moment_of(call.time) > end for call in histories.calls(transcript)):
                self._partly.append(transcript)
                tally.note_blind()
        return histories.usage(transcript)

    def sessions_without_hdr(self, first: str) -> list[Item]:
        """From the first session of the report on: those before it may be older than hdr's installation."""
        wholly = []
        if self._selection.kind not in ("bundles", "session"):
            wholly = self._load(first).sessions_without_hdr(self._workspace.state, self._since(first))
        rows = [
            {"harness": found.harness, "id": found.id, "root": find_root(found.cwd) or found.cwd}
            | {"time": timestamp(found.modified), "partly": partly}
            for partly, transcripts in ((False, wholly), (True, self._partly))
            for found in transcripts
        ]
        return sorted(rows, key=lambda row: str(row["time"]))[-MOST_ITEMS:]
