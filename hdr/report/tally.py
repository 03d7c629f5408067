"""Adds up one session's records, in bounded memory."""

import os
from collections.abc import Iterable, Mapping
from typing import TypedDict, TypeVar, cast

from hdr.gate.verdict import VERDICTS
from hdr.report import model
from hdr.report.formatting import local_minute
from hdr.report.journal_lines import is_wholly_seen, notice_row, rule_ids
from hdr.report.model import Counts, Occurrence
from hdr.snapshots.model import DISPOSABLE_AND_LARGE
from hdr.state.records import CallRecord, ChangedFile, FindingRecord, Record, ResultRecord, UndoRecord
from hdr.util import hints
from hdr.util.jsontext import SHAPE_ERRORS

T = TypeVar("T")
Key = TypeVar("Key")
MAX_FILES = 20_000
MAX_ITEMS = 200
# A person's commands add records too, often long after the session.
_AGENT_RECORD_TYPES = ("start", "prompt", "call", "result", "stop", "end")


class FileHistory(TypedDict, total=False):
    root: str
    path: str
    is_new: bool
    first_step: int
    step: int  # the last that changed it
    change: str  # added, modified, deleted, undone, or transient (added and deleted again)
    origin: str  # "unknown" if a person may have made one of its changes


def add_counts(total: dict[str, int], more: Mapping[str, int]) -> None:
    for name, number in more.items():
        total[name] = total.get(name, 0) + number


def sum_counts(parts: Iterable[Mapping[str, int]]) -> Counts:
    total = dict.fromkeys(Counts.__annotations__, 0)
    for part in parts:
        add_counts(total, part)
    total["stopped"] = total["deny"] + total["ask"] - total["approved"]
    return cast(Counts, total)


def put_latest(items: dict[Key, T], key: Key, item: T) -> None:
    """Put the item last, and drop the oldest if there are too many."""
    items.pop(key, None)
    items[key] = item
    if len(items) > MAX_ITEMS:
        del items[next(iter(items))]


def _key_of_cell(event: Occurrence) -> str:
    return f"{local_minute(event['time'])[:10]} {event['root']}"


@hints.fast_dataclass
class Tally:
    """The card stores these fields in `card.json`, so they hold plain JSON values and keep their names."""

    harness: str = ""
    id: str = ""
    root: str = ""
    transcript: str = ""
    first: str = ""  # the time of the first record
    last: str = ""  # the time of the agent's last record
    ended: bool = False
    confined: bool | None = None  # whether a sandbox held the whole session; None if that was not recorded
    # A cell holds the counts of one day in one repository. Its key is "DAY ROOT".
    cells: dict[str, dict[str, int]] = {}
    rules: dict[str, dict[str, int]] = {}  # counts by rule id
    hook_ms: dict[str, int] = {}  # how many hooks took each time
    files: dict[str, FileHistory] = {}  # by absolute path
    # By step: the cell in which a call counts as unseen, until a result says what it changed.
    running: dict[str, str] = {}
    stopped: dict[str, model.StoppedCall] = {}  # by step
    waivers: dict[str, model.WaiverRow] = {}
    findings: dict[str, model.FindingRow] = {}
    weakened: dict[str, model.WeakenedRow] = {}
    checks: dict[str, model.CheckRow] = {}
    accepted: dict[str, model.AcceptedRow] = {}  # changes of guarded files
    switches: dict[str, model.SwitchRow] = {}
    faults: dict[str, model.FaultRow] = {}
    not_checked: dict[str, model.NotCheckedRow] = {}
    notices: dict[str, model.NoticeRow] = {}  # by code
    gaps: dict[str, None] = {}  # an ordered set of what no snapshot holds
    _restored: list[str] = []  # files put back as they began, since the last call
    _cell_key: str = ""  # of the latest record
    _is_between_turns: bool = False

    @property
    def counts(self) -> Counts:
        return sum_counts(self.cells.values())

    @property
    def changed_files(self) -> list[FileHistory]:
        return [file for file in self.files.values() if file["change"] not in ("undone", "transient")]

    @property
    def questions(self) -> list[model.StoppedCall]:
        """The calls that were asked about and that nobody has approved."""
        asked = [call for call in self.stopped.values() if call["verdict"] == "ask" and not call["accepted"]]
        return list({call["code"] or call["step"]: call for call in asked}.values())

    def add(self, record: Record) -> None:
        root, step = record.get("root", ""), record.get("step")
        event: Occurrence = {"root": root, "time": record["time"], "step": cast(int | None, step)}
        if not self.first:
            self.first, self.root = record["time"], root
        self.harness = self.harness or record.get("harness", "")
        self.id = self.id or record.get("session", "")
        if not self.last or record["type"] in _AGENT_RECORD_TYPES:
            self.last = record["time"]
        self._cell_key = _key_of_cell(event)
        self.cells.setdefault(self._cell_key, {})
        try:
            self._add_by_type(record, event)
            if (sandbox := record.get("sandbox")) is not None:
                self.confined = self.confined is not False and bool(sandbox)
            if (milliseconds := record.get("ms")) is not None:
                # Three significant digits bound the number of keys.
                add_counts(self.hook_ms, {str(int(float(f"{milliseconds:.3g}") + 0.5)): 1})
        except SHAPE_ERRORS:
            self._count("unreadable")

    def count_unrecorded_period(self) -> None:
        if self.first:
            self._count("blind")

    def _add_by_type(self, record: Record, event: Occurrence) -> None:
        root, status = event["root"], str(record.get("status", ""))
        match record["type"]:
            case "start":
                self.transcript, self.ended = record.get("transcript") or self.transcript, False
            case "call":
                self._add_call(record, event)
            case "result":
                self._add_result(record)
            case "undo":
                self._add_undo(record)
            case "finding":
                self._add_finding(record, event)
            case "weakened":
                path, test, how = record.get("path", ""), record.get("test", ""), record.get("how", "")
                weakened = model.WeakenedRow(**event, path=path, test=test, how=how, status=status)
                put_latest(self.weakened, f"{root}\n{path}\n{test}", weakened)
            case "unchecked":
                rule, path, why = str(record["rule"]), str(record["path"]), str(record["why"])
                row = model.NotCheckedRow(**event, rule=rule, path=path, why=why, status=status)
                put_latest(self.not_checked, f"{root}\n{rule}\n{path}", row)
            case "notice":
                put_latest(self.notices, str(record["code"]), notice_row(record, event))
            case "check":
                id, command = record.get("id", ""), record.get("command", "")
                due, dismissed = bool(record.get("due", True)), bool(record.get("dismissed"))
                check = model.CheckRow(
                    **event, id=id, command=command, status=status, due=due, dismissed=dismissed
                )
                put_latest(self.checks, f"{root}\n{id}", check)
            case "change":
                by, rule = record.get("by", ""), record.get("rule", "")
                for path in map(str, record.get("paths", ())):
                    accepted = model.AcceptedRow(**event, by=by, rule=rule, path=path)
                    put_latest(self.accepted, f"{root}\n{path}\n{by}", accepted)
            case "accept" if record.get("what") == "code":
                self._mark_accepted(record.get("subject", ""))
            case "accept" if record.get("what") == "path":
                self._count_rules(map(str, record.get("rules", ())), "accepted")
            case "switch":
                is_on = bool(record["on"])
                put_latest(self.switches, str(record["seq"]), model.SwitchRow(**event, on=is_on))
                if not is_on and not self.ended:
                    self.count_unrecorded_period()
            case "stop":
                self._count("stops_blocked", bool(record.get("blocked")))
                self._is_between_turns = not record.get("blocked")
            case "end":
                self.ended = True
            case "fault":
                self._count("faults")
                part, message = record.get("part", ""), record.get("message", "")
                put_latest(self.faults, part, model.FaultRow(**event, part=part, message=message))

    def _count(self, name: str, number: int = 1, cell: str = "") -> None:
        add_counts(self.cells[cell or self._cell_key], {name: number})

    def _count_rules(self, ids: Iterable[str], name: str) -> None:
        for id in ids:
            add_counts(self.rules.setdefault(id, {}), {name: 1})

    def _count_unseen(self, step: str) -> None:
        self._count("unseen")
        put_latest(self.running, step, self._cell_key)

    def _add_call(self, record: CallRecord, event: Occurrence) -> None:
        verdict, step, code = record["verdict"], str(record["step"]), record.get("code") or ""
        if verdict not in VERDICTS:
            raise ValueError(verdict)
        if self._is_between_turns:
            for earlier in self.stopped.values():
                earlier["passed_over"] = True
        self.ended, self._restored, self._is_between_turns = False, [], False
        self._count("calls")
        self._count(verdict)
        # A rule counts once, with its strictest verdict, which is listed first.
        strictest = {str(rule["id"]): rule["verdict"] for rule in record.get("rules", [])[::-1]}
        for id, rule_verdict in strictest.items():
            self._count_rules([id], str(rule_verdict))
        if verdict == "deny" or (verdict == "ask" and not record.get("approved")):
            call: model.StoppedCall = {
                **event,
                "verdict": verdict,
                "summary": record.get("summary", ""),
                "reason": record.get("reason", ""),
                "code": code,
                "rules": rule_ids(record),
                "accepted": False,
                "passed_over": False,
            }
            put_latest(self.stopped, step, call)
            return
        if record.get("waivers"):
            self._add_waivers(record, event["root"])
        if verdict == "ask":
            self._count_approval(rule_ids(record), code)
        if not record.get("read_only"):
            self._count_unseen(step)

    def _add_waivers(self, record: CallRecord, root: str) -> None:
        self._count("waived")
        used = {f"{root}\n{each['rule']}\n{each['justification']}": each for each in record["waivers"]}
        self._count_rules({str(waiver["rule"]) for waiver in used.values()}, "waived")
        for key, waiver in used.items():
            row: model.WaiverRow = {
                "rule": str(waiver["rule"] or ""),
                "justification": str(waiver["justification"] or ""),
                "expires": str(waiver.get("expires") or ""),
                "root": root,
                "uses": self.waivers.get(key, {}).get("uses", 0) + 1,
            }
            put_latest(self.waivers, key, row)

    def _count_approval(self, rules: Iterable[str], code: str, cell: str = "") -> None:
        self._count("approved", cell=cell)
        self._count_rules(rules, "approved")
        self._mark_accepted(code)

    def _mark_accepted(self, code: str) -> None:
        for call in self.stopped.values():
            if code and call["code"].lower() == code.lower():
                call["accepted"] = True

    def _add_result(self, record: ResultRecord) -> None:
        step = str(record["step"])
        if record.get("approved") and step in self.stopped and self.stopped[step]["verdict"] == "ask":
            call = self.stopped.pop(step)
            self._count_approval(call["rules"], call["code"], _key_of_cell(call))
        if step in self.running:
            self._count("unseen", -1, self.running.pop(step))
        if record.get("status") == "refused":
            return
        if not record.get("read_only") and not is_wholly_seen(record):
            self._count_unseen(step)
            gaps = [str(gap) for gap in record.get("gaps", ())]
            if gaps and all(gap.endswith(f"({DISPOSABLE_AND_LARGE})") for gap in gaps):
                self._count("unsaved_output", record.get("status") != "running")
        for gap in record.get("gaps", ()):
            put_latest(self.gaps, str(gap), None)
        if record.get("status") == "failed":
            self._count("failed")
        for name in ("bytes_before", "bytes_after", "masked"):
            if record.get(name):
                self._count(name, record[name])
        if changes := record.get("changes"):
            own = [change for change in changes if change.get("origin") != "git"]
            # Git's changes are listed last, so after one of them the rest are Git's too.
            unlisted = max(record.get("changed", 0) - len(changes), 0) if len(own) == len(changes) else 0
            self._count("changes", len(own) + unlisted)
            self._count("unlisted", unlisted)
            for change in own:
                self._change_file(record, change)

    def _change_file(self, record: ResultRecord | UndoRecord, changed: ChangedFile) -> None:
        root, step, path, change = record.get("root", ""), record["step"], changed["path"], changed["change"]
        key = os.path.join(root, path)
        if key in self._restored:
            return
        if key not in self.files:
            if len(self.files) >= MAX_FILES:
                self._count("unlisted")
                return
            self.files[key] = {"root": root, "path": path, "is_new": change == "added", "first_step": step}
        file = self.files[key]
        if file.get("change") == "undone":
            file["first_step"] = step
        if change == "deleted":
            file["change"] = "transient" if file["is_new"] else "deleted"
        else:
            file["change"] = "added" if file["is_new"] else "modified"
        file["step"] = step
        if changed.get("origin") == "unknown":
            file["origin"] = "unknown"

    def _add_undo(self, record: UndoRecord) -> None:
        undone = record["undoes"] if isinstance(record["undoes"], list) else [record["undoes"]]
        for change in record.get("changes", ()):
            self._change_file(record, change)
            file = self.files.get(os.path.join(record.get("root", ""), change["path"]))
            if file and file["first_step"] in undone:
                file["change"] = "undone"

    def _add_finding(self, record: FindingRecord, event: Occurrence) -> None:
        id, status, message = record.get("id", ""), record.get("status", ""), record.get("message", "")
        for path in map(str, record.get("paths") or [""]):
            finding = model.FindingRow(**event, id=id, status=status, message=message, path=path)
            key, full_path = f"{event['root']}\n{id}\n{path}", os.path.join(event["root"], path)
            if status != "open" and key in self.findings:
                finding["step"] = self.findings[key]["step"]
            file = self.files.get(full_path)
            if status == "restored" and file and file["first_step"] == finding["step"]:
                file["change"] = "undone"
                self._restored.append(full_path)
            put_latest(self.findings, key, finding)
