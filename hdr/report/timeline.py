"""What happened, in order: a call with its result and what came of it is one entry."""

from collections import deque
from dataclasses import dataclass, field

from hdr.harnesses.transcript import SHAPE_ERRORS
from hdr.report.journals import Journal, Record
from hdr.report.tally import MOST_ITEMS, is_wholly_seen, objects
from hdr.util.text import short_list

MOST_ENTRIES = 1500
TONES = {
    **dict.fromkeys(["deny", "finding", "weakened", "fault", "failed"], "bad"),
    **dict.fromkeys(["ask", "warn", "held", "switch"], "warn"),
    **dict.fromkeys(["rewrite", "undo", "changed"], "info"),
    **dict.fromkeys(["settled", "accepted"], "good"),
}


@dataclass
class Entry:
    journal: Journal
    record: Record  # the call, or what else happened
    label: str  # the verdict, or the kind of event
    text: str
    result: Record = field(default_factory=dict)
    notes: list[tuple[str, str]] = field(default_factory=list)  # the label and text of what came of it

    @property
    def changes(self) -> list[Record]:
        return objects(self.result or self.record, "changes", "path")

    def objects(self, name: str, key: str) -> list[Record]:
        return objects(self.record, name, key)

    @property
    def is_approved(self) -> bool:
        return bool(self.record.get("approved") or self.result.get("approved"))

    @property
    def is_stopped(self) -> bool:
        return self.label == "deny" or (self.label == "ask" and not self.is_approved)

    @property
    def is_unseen(self) -> bool:
        if self.record["type"] != "call" or self.is_stopped or self.record.get("read_only"):
            return False
        return not is_wholly_seen(self.result) and self.result.get("status") != "refused"

    @property
    def is_routine(self) -> bool:
        return self.label == "pass" and not (self.changes or self.notes or self.record.get("waivers"))


def describe(record: Record) -> tuple[str, str] | None:
    """A label and one line for a record, or None where it is not worth a line."""
    try:
        return _describe(record["type"], record)
    except SHAPE_ERRORS:
        return None


def _describe(kind: str, record: Record) -> tuple[str, str] | None:
    paths = short_list([*record.get("paths", ()), *[change["path"] for change in record.get("changes", ())]])
    match kind:
        case "call":
            return record["verdict"], record.get("summary") or record.get("family") or record["tool"]
        case "result" if paths:
            return "changed", paths
        case "result" if record.get("status") == "failed":
            return "failed", f"exit status {record['exit']}" if "exit" in record else "the call failed"
        case "finding" if record["status"] == "open":
            return "finding", f"{paths} changed against {record['id']}"
        case "finding":
            return "settled", f"{paths} was {record['status']} ({record['id']})"
        case "change" if record["by"] not in ("waiver", "approval"):
            return "accepted", f"{paths} changed, by {record['by']}"
        case "weakened":
            test = f"{record['path']} {record.get('test', '')}".strip()
            is_open = record["status"] == "open"
            return (
                ("weakened", f"{test}: {record['how']}")
                if is_open
                else ("settled", f"{test} is no longer weakened")
            )
        case "check":
            return "check", f"{record['id']}: {record['status'].replace('-', ' ')}"
        case "undo":
            return "undo", f"A person took back changes of {paths or 'no file'}"
        case "accept":
            return "accepted", f"A person accepted the {record['what']} {record.get('subject', '')}".strip()
        case "switch":
            return "switch", f"hdr was switched {'on' if record['on'] else 'off'}"
        case "stop" if record.get("blocked"):
            return (
                "held",
                "The agent was sent back to work",
            )
        case "fault":
            return "fault", f"hdr failed in {record['part']}: {record['message']}"
        case "start":
            return (
                "session",
                f"The {record['harness']} session {'goes on' if record['seq'] > 1 else 'begins'}",
            )
        case "end":
            return "session", "The session ends"
    return None


class Timeline:
    """Keeps the latest entries, and more of those that matter than of routine ones."""

    def __init__(self) -> None:
        self.total = 0
        self._routine: deque[Entry] = deque(maxlen=MOST_ENTRIES)
        self._notable: deque[Entry] = deque(maxlen=MOST_ENTRIES)
        self._open: dict[str, Entry] = {}  # by session and step: entries that can still grow

    def add(self, journal: Journal, record: Record) -> None:
        described = describe(record)
        key = f"{journal.key} {record.get('step')}"
        entry = self._open.get(key) if record["type"] not in ("call", "undo") else None
        if record["type"] == "result":
            if entry:
                changes = {change["path"]: change for change in entry.changes}
                entry.result = entry.result | record
                changes |= {change["path"]: change for change in entry.changes}
                entry.result["changes"] = list(changes.values())
        elif described and entry and described[0] != "settled":
            entry.notes.append(described)
        elif described:
            self.total += 1
            kept = {name: value for name, value in record.items() if name not in ("effects", "facts")}
            key = key if record["type"] == "call" else f"{journal.key} line {record['seq']}"
            if len(self._open) >= MOST_ITEMS:
                self._file(self._open.pop(next(iter(self._open))))
            self._open[key] = Entry(journal, kept, *described)

    def _file(self, entry: Entry) -> None:
        (self._routine if entry.is_routine else self._notable).append(entry)

    def entries(self) -> list[Entry]:
        entries = [*self._routine, *self._notable, *self._open.values()]
        return sorted(entries, key=lambda entry: (entry.record["time"], entry.record["seq"]))
