"""What a session was asked, said and did besides changing files, read from its journal."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from hdr.report.model import ActivityRow, MessageRow, Occurrence
from hdr.report.outward import PACKAGE_ACTIONS, outward_effects
from hdr.report.tally import MAX_ITEMS, put_latest
from hdr.state.records import ActivityRecord, CallRecord, Record, ResultRecord
from hdr.util.jsontext import SHAPE_ERRORS

_STATUS_OF_RESULT = {"ok": "done", "failed": "failed"}


@dataclass
class Story:
    """Each list is capped. The card does not need any of this, so it is not a part of `Tally`."""

    prompts: dict[str, MessageRow] = field(default_factory=dict)
    last_message: MessageRow | None = None
    _rows: dict[str, dict[str, ActivityRow]] = field(default_factory=dict)  # by kind, then by a key
    _asked: dict[int, CallRecord] = field(default_factory=dict)  # by step: calls that wait for a person
    _open: dict[int, list[ActivityRow]] = field(default_factory=dict)  # by step: rows that wait for a result

    def rows(self) -> Iterator[tuple[str, str, ActivityRow]]:
        """Each row, after its kind and a key that is unique within the session."""
        return ((kind, key, row) for kind, rows in self._rows.items() for key, row in rows.items())

    def add(self, record: Record) -> None:
        with suppress(*SHAPE_ERRORS):  # a bundle may come from anywhere
            if record["type"] == "call":
                self._add_call(record)
            elif record["type"] == "result":
                self._add_result(record)
            elif record["type"] == "activity":
                self._add_activity(record)
            elif record["type"] == "prompt" and record["text"]:
                self.prompts[str(record["seq"])] = MessageRow(**_where(record), text=record["text"])
                self.last_message = None  # it answered an earlier prompt
                if len(self.prompts) > MAX_ITEMS:
                    del self.prompts[list(self.prompts)[1]]  # the first one says what the session is about
            elif record["type"] == "stop" and (text := record.get("last_message")):
                self.last_message = MessageRow(**_where(record), text=text)

    def _put(self, kind: str, key: str, row: ActivityRow) -> None:
        put_latest(self._rows.setdefault(kind, {}), key, row)

    def _add_call(self, call: CallRecord) -> None:
        if call["verdict"] == "ask" and not call.get("approved"):
            put_latest(self._asked, call["step"], call)
        elif call["verdict"] != "deny":
            self._add_outward(call)

    def _add_outward(self, call: CallRecord) -> None:
        """Nothing says yet whether these happened."""
        rows = []
        for effect in outward_effects(call):
            name, detail = effect["name"], effect.get("detail", "")
            if effect["kind"] == "connect":
                self._put("host", name, _row(call, "host", name))
                continue
            kind = "push" if name == "git.push" else "package" if name in PACKAGE_ACTIONS else "outward"
            # A push gets its branch from its `activity` line, unless hdr could not follow it.
            subject = detail if detail and kind != "push" else call.get("summary", "")
            row = _row(call, name, subject, "unknown")
            self._put(kind, f"{call['step']} {name} {detail if kind != 'push' else ''}", row)
            if not effect.get("may_not_run"):
                rows.append(row)
        if rows:
            put_latest(self._open, call["step"], rows)

    def _add_result(self, result: ResultRecord) -> None:
        step = result["step"]
        if (asked := self._asked.pop(step, None)) and result["status"] != "refused":
            self._add_outward(asked)
        for row in self._open.pop(step, []):
            row["status"] = _STATUS_OF_RESULT.get(result["status"], "unknown")
        if any(row["step"] == step and row["place"] for row in self._rows.get("push", {}).values()):
            self._rows["push"].pop(f"{step} git.push ", None)
        if link := self._rows.get("link", {}).pop(str(step), None):
            for row in self._rows.get("outward", {}).values():
                row["text"] = link["name"] if row["step"] == step else row["text"]
        if any(change.get("origin") != "git" for change in result.get("changes", ())):
            for run in self._rows.get("tests", {}).values():
                run["text"] = "files changed afterwards" if run["step"] != step else run["text"]

    def _add_activity(self, record: ActivityRecord) -> None:
        kind, name = record["kind"], record["name"]
        row = _row(record, kind, name, record.get("status", "done"))
        row["text"], row["branch"] = record.get("text", ""), record.get("branch", "")
        row["place"], row["origin"] = record.get("place", ""), record.get("origin", "call")
        key = str(record["step"]) if kind == "link" else f"{row['place']} {name}"
        earlier = self._rows.get(kind, {})
        if key in earlier and row["origin"] == "unknown":
            return  # a call that ran in the background saw what another call did
        if kind == "commit":
            earlier.pop(f"{row['place']} {record.get('replaces')}", None)
        elif kind == "push":
            # A later push says more than an earlier failure, and an ordinary one must not hide a forced one.
            earlier.pop(f"{key} failed", None)
            key += f" {row['text']}" if row["status"] == "done" else f" {row['status']}"
        elif kind == "tests":
            failing = record.get("still_failing", [])
            self._rows[kind] = {key: run for key, run in earlier.items() if run["name"] in failing}
        self._put(kind, key, row)


def _where(record: Record) -> Occurrence:
    step = record.get("step")
    return {
        "root": record.get("root", ""),
        "time": record["time"],
        "step": step if isinstance(step, int) else None,
    }


def _row(record: Record, kind: str, name: str, status: str = "done") -> ActivityRow:
    return ActivityRow(
        **_where(record), kind=kind, name=name, text="", status=status, branch="", place="", origin="call"
    )
