"""What one session's records add up to, in bounded memory and as plain JSON values."""

from __future__ import annotations

import os

from hdr.gate.verdict import VERDICTS
from hdr.report.times import local_minute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from hdr.report.journals import Record

MOST_FILES = 20_000
MOST_ITEMS = 200
COUNTS = (
    "calls",
    *VERDICTS,
    "approved",  # of the calls asked about
    "waived",
    "failed",
    "changes",  # a file counts once for each step that changed it
    "unlisted",  # changed files that were counted but not named
    "unseen",  # calls that could write, and whose changes are not or not wholly known
    "blind",  # stretches of which there is no record to trust: hdr was off, or the journal is damaged
    *("bytes_before", "bytes_after", "masked", "stops_blocked", "faults", "unreadable"),
)


# A person's commands add records too, often long after the session.
_OF_THE_AGENT = ("start", "call", "result", "stop", "end")


def add_counts(total: dict[str, int], more: Mapping[str, int]) -> dict[str, int]:
    for name, number in more.items():
        total[name] = total.get(name, 0) + number
    return total


def sum_counts(parts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total = dict.fromkeys(COUNTS, 0)
    for part in parts:
        add_counts(total, part)
    return total | {"stopped": total["deny"] + total["ask"] - total["approved"]}


def keep_latest(items: dict[str, Any], key: str, item: object, most: int = MOST_ITEMS) -> None:
    items.pop(key, None)
    items[key] = item
    if len(items) > most:
        del items[next(iter(items))]


def objects(record: Record, name: str, key: str) -> list[Record]:
    """The items of a list that are what they should be: objects, with text under `key`."""
    return [
        item for item in record.get(name, ()) if isinstance(item, dict) and isinstance(item.get(key), str)
    ]


def rule_ids(record: Record) -> list[str]:
    return list(dict.fromkeys(hit["id"] for hit in objects(record, "rules", "id")))


def is_wholly_seen(result: Record) -> bool:
    return result.get("snapshot") == "complete" and result.get("status") != "running"


def _cell_of(record: Record) -> str:
    return f"{local_minute(record['time'])[:10]} {record.get('root', '')}"


def _texts(record: Record, *names: str) -> dict[str, Any]:
    about = {"root": record.get("root", ""), "time": record["time"], "step": record.get("step")}
    return about | {name: record.get(name, "") for name in names}


class Tally:
    def __init__(self) -> None:
        self.harness = self.id = self.root = self.transcript = ""
        self.first = self.last = ""
        self.ended = False
        self.cells: dict[str, dict[str, int]] = {}  # by "DAY ROOT"
        self.rules: dict[str, dict[str, int]] = {}
        self.hook_ms: dict[str, int] = {}  # how many hooks took each time
        self.files: dict[str, dict[str, Any]] = {}  # by absolute path
        self.running: dict[str, str] = {}  # by step: the cell of a call that could write and has no result
        self.stopped: dict[str, dict[str, Any]] = {}  # by step
        self.waivers: dict[str, dict[str, Any]] = {}
        self.findings: dict[str, dict[str, Any]] = {}
        self.weakened: dict[str, dict[str, Any]] = {}
        self.checks: dict[str, dict[str, Any]] = {}
        self.accepted: dict[str, dict[str, Any]] = {}  # changes of guarded files
        self.switches: dict[str, dict[str, Any]] = {}
        self.faults: dict[str, dict[str, Any]] = {}
        self.gaps: dict[str, None] = {}
        self._restored: list[str] = []  # since the last call: files that a restore put back as they began
        self._cell_key = ""
        self._is_between_turns = False

    @property
    def counts(self) -> dict[str, int]:
        return sum_counts(self.cells.values())

    @property
    def changed(self) -> list[dict[str, Any]]:
        return [file for file in self.files.values() if file["change"] not in ("undone", "transient")]

    @property
    def questions(self) -> list[dict[str, Any]]:
        """The calls that were asked about and that nobody has let through."""
        asks = [call for call in self.stopped.values() if call["verdict"] == "ask" and not call["accepted"]]
        return list({call["code"] or call["step"]: call for call in asks}.values())

    def add(self, record: Record) -> None:
        if not self.first:
            self.first, self.root = record["time"], record.get("root", "")
        self.harness, self.id = (
            self.harness or record.get("harness", ""),
            self.id or record.get("session", ""),
        )
        if not self.last or record["type"] in _OF_THE_AGENT:
            self.last = record["time"]
        self._cell_key = _cell_of(record)
        self.cells.setdefault(self._cell_key, {})
        try:
            if fold := _FOLDS.get(record["type"]):
                fold(self, record)
            if "ms" in record:
                add_counts(self.hook_ms, {str(int(float(f"{record['ms']:.3g}") + 0.5)): 1})
        except (TypeError, KeyError, ValueError, OverflowError, AttributeError):
            self._count("unreadable")

    def note_blind(self) -> None:
        if self.first:
            self._count("blind")

    def _count(self, name: str, number: int = 1, cell: str = "") -> None:
        counts = self.cells[cell or self._cell_key]
        counts[name] = counts.get(name, 0) + number

    def _count_rules(self, ids: Iterable[str], name: str) -> None:
        for id in ids:
            add_counts(self.rules.setdefault(id, {}), {name: 1})

    def _start(self, record: Record) -> None:
        self.transcript, self.ended = record.get("transcript") or self.transcript, False

    def _call(self, record: Record) -> None:
        verdict, step = record["verdict"], str(record["step"])
        if verdict not in VERDICTS:
            raise ValueError(verdict)
        for earlier in self.stopped.values() if self._is_between_turns else ():
            earlier["passed_over"] = True
        self.ended, self._restored, self._is_between_turns = False, [], False
        self._count("calls")
        self._count(verdict)
        for id, said in {str(hit["id"]): hit["verdict"] for hit in record.get("rules", [])[::-1]}.items():
            self._count_rules([id], str(said))
        if record.get("waivers") and verdict != "deny" and (verdict != "ask" or record.get("approved")):
            self._use_waivers(record)
        if verdict == "ask" and record.get("approved"):
            self._approve(rule_ids(record), record.get("code", ""))
        elif verdict in ("ask", "deny"):
            call = _texts(record, "verdict", "summary", "reason", "code")
            call |= {"rules": rule_ids(record), "accepted": False, "passed_over": False}
            keep_latest(self.stopped, step, call)
            return
        if not record.get("read_only"):
            self._count("unseen")
            keep_latest(self.running, step, self._cell_key)

    def _use_waivers(self, record: Record) -> None:
        self._count("waived")
        used = {f"{record.get('root', '')}\n{w['rule']}\n{w['justification']}": w for w in record["waivers"]}
        self._count_rules({str(waiver["rule"]) for waiver in used.values()}, "waived")
        for key, waiver in used.items():
            texts = {name: str(waiver.get(name) or "") for name in ("rule", "justification", "expires")}
            uses = self.waivers.get(key, {}).get("uses", 0) + 1
            keep_latest(self.waivers, key, texts | {"root": record.get("root", ""), "uses": uses})

    def _approve(self, rules: Iterable[str], code: str, cell: str = "") -> None:
        self._count("approved", cell=cell)
        self._count_rules(rules, "approved")
        self._settle(code)

    def _settle(self, code: str) -> None:
        for call in self.stopped.values():
            if code and call["code"].lower() == code.lower():
                call["accepted"] = True

    def _result(self, record: Record) -> None:
        step = str(record["step"])
        if record.get("approved") and self.stopped.get(step, {}).get("verdict") == "ask":
            call = self.stopped.pop(step)
            self._approve(call["rules"], call["code"], _cell_of(call))
        if step in self.running:
            self._count("unseen", -1, self.running.pop(step))
        if record.get("status") == "refused":
            return
        if not record.get("read_only") and not is_wholly_seen(record):
            self._count("unseen")
            keep_latest(self.running, step, self._cell_key)
        for gap in record.get("gaps", ()):
            keep_latest(self.gaps, str(gap), None)
        if record.get("status") == "failed":
            self._count("failed")
        for name in ("bytes_before", "bytes_after", "masked"):
            if record.get(name):
                self._count(name, record[name])
        if changes := record.get("changes"):
            self._count("changes", max(record.get("changed", 0), len(changes)))
            self._count("unlisted", max(record.get("changed", 0) - len(changes), 0))
            for change in changes:
                self._change_file(record, change["path"], str(change["change"]))

    def _change_file(self, record: Record, path: str, change: str) -> None:
        root, step = record.get("root", ""), record["step"]
        key = os.path.join(root, path)
        if key in self._restored:
            return
        if key not in self.files:
            if len(self.files) >= MOST_FILES:
                self._count("unlisted")
                return
            self.files[key] = {"root": root, "path": path, "is_new": change == "added", "first_step": step}
        file = self.files[key]
        if file.get("change") == "undone":
            file["first_step"] = step
        if change == "deleted":
            file.update(change="transient" if file["is_new"] else "deleted", step=step)
        else:
            file.update(change="added" if file["is_new"] else "modified", step=step)

    def _undo(self, record: Record) -> None:
        undone = record["undoes"] if isinstance(record["undoes"], list) else [record["undoes"]]
        for change in record.get("changes", ()):
            self._change_file(record, change["path"], str(change["change"]))
            file = self.files.get(os.path.join(record.get("root", ""), change["path"]))
            if file and file["first_step"] in undone:
                file["change"] = "undone"

    def _finding(self, record: Record) -> None:
        for path in map(str, record.get("paths") or [""]):
            finding = _texts(record, "id", "status", "message") | {"path": path}
            key, place = f"{finding['root']}\n{finding['id']}\n{path}", os.path.join(finding["root"], path)
            if finding["status"] != "open" and key in self.findings:
                finding["step"] = self.findings[key]["step"]
            if (
                finding["status"] == "restored"
                and self.files.get(place, {}).get("first_step", 0) == finding["step"]
            ):
                self.files[place]["change"] = "undone"
                self._restored.append(place)
            keep_latest(self.findings, key, finding)

    def _weakened(self, record: Record) -> None:
        test = _texts(record, "path", "test", "how", "status")
        keep_latest(self.weakened, f"{test['root']}\n{test['path']}\n{test['test']}", test)

    def _check(self, record: Record) -> None:
        check = _texts(record, "id", "command", "status")
        keep_latest(self.checks, f"{check['root']}\n{check['id']}", check)

    def _change(self, record: Record) -> None:
        for path in map(str, record.get("paths", ())):
            change = _texts(record, "by", "rule") | {"path": path}
            keep_latest(self.accepted, f"{change['root']}\n{path}\n{change['by']}", change)

    def _accept(self, record: Record) -> None:
        if record.get("what") == "code":
            self._settle(record.get("subject", ""))
        elif record.get("what") == "path":
            self._count_rules(map(str, record.get("rules", ())), "accepted")

    def _switch(self, record: Record) -> None:
        keep_latest(self.switches, str(record["seq"]), _texts(record) | {"on": bool(record["on"])})
        if not record["on"] and not self.ended:
            self.note_blind()

    def _stop(self, record: Record) -> None:
        self._count("stops_blocked", bool(record.get("blocked")))
        self._is_between_turns = not record.get("blocked")

    def _end(self, record: Record) -> None:
        self.ended = True

    def _fault(self, record: Record) -> None:
        self._count("faults")
        keep_latest(self.faults, record.get("part", ""), _texts(record, "part", "message"))


_FOLDS = {
    "start": Tally._start,
    "call": Tally._call,
    "result": Tally._result,
    "undo": Tally._undo,
    "finding": Tally._finding,
    "weakened": Tally._weakened,
    "check": Tally._check,
    "change": Tally._change,
    "accept": Tally._accept,
    "switch": Tally._switch,
    "stop": Tally._stop,
    "end": Tally._end,
    "fault": Tally._fault,
}


def still_open(items: Mapping[str, dict[str, Any]]) -> list[dict[str, Any]]:
    return [item for item in items.values() if item["status"] == "open"]
