"""What happened, in order. A call, its result and the records that followed from it make one entry."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from hdr.report.journal_lines import is_wholly_seen, well_formed
from hdr.report.journals import Journal
from hdr.report.tally import MAX_ITEMS
from hdr.state.records import ChangedFile, Record, ResultRecord
from hdr.util.jsontext import SHAPE_ERRORS
from hdr.util.text import short_list

_MAX_ENTRIES = 1500
_LABEL_TONES = {
    **dict.fromkeys(["deny", "finding", "weakened", "fault", "failed"], "bad"),
    **dict.fromkeys(["ask", "warn", "held", "switch", "unknown", "notice"], "warn"),
    **dict.fromkeys(["rewrite", "undo", "changed", "prompt", "message", "commit", "push"], "info"),
    **dict.fromkeys(["settled", "accepted"], "good"),
}
_FLAGGED_LABELS = {"warn", "rewrite", "finding", "weakened", "fault", "held", "switch", "unknown", "notice"}


class Caption(NamedTuple):
    label: str  # the verdict, or the kind of event
    text: str

    @property
    def tone(self) -> str:
        return _LABEL_TONES.get(self.label, "dim")


@dataclass(eq=False)
class TimelineEntry:
    journal: Journal
    record: Record  # the call, or whatever else happened
    caption: Caption
    result: ResultRecord | None = None
    consequences: list[Caption] = field(default_factory=list)  # findings, weakened tests and the like

    @property
    def changes(self) -> list[ChangedFile]:
        record = self.result or self.record
        if record["type"] == "result" or record["type"] == "undo":
            listed = well_formed(record.get("changes", ()), "path")
            return [change for change in listed if change.get("origin") != "git"]
        return []

    @property
    def changed_count(self) -> int:
        """How many files changed. A result lists only some of them if there are many."""
        if not self.result or len(self.changes) < len(self.result.get("changes", ())):
            return len(self.changes)  # Git's changes are listed last, so all the others are there
        return max(self.result.get("changed", 0), len(self.changes))

    @property
    def status(self) -> str:
        return self.result.get("status", "unknown") if self.result else "unknown"

    @property
    def is_approved(self) -> bool:
        return bool(self.record.get("approved") or (self.result and self.result.get("approved")))

    @property
    def is_stopped(self) -> bool:
        return self.caption.label == "deny" or (self.caption.label == "ask" and not self.is_approved)

    @property
    def has_unknown_changes(self) -> bool:
        if self.record["type"] != "call" or self.record.get("read_only") or self.is_stopped:
            return False
        return self.status != "refused" and not (self.result and is_wholly_seen(self.result))

    @property
    def is_routine(self) -> bool:
        is_notable = self.changes or self.consequences or self.record.get("waivers")
        return self.caption.label == "pass" and not is_notable

    @property
    def is_alarming(self) -> bool:
        return any(caption.label in ("finding", "weakened") for caption in (self.caption, *self.consequences))

    @property
    def tags(self) -> list[str]:
        """The page's filters that show this entry."""
        labels = {caption.label for caption in (self.caption, *self.consequences)}
        tags = {
            "stopped": self.is_stopped,
            "changed": self.changes,
            "flagged": self.record.get("waivers") or self.has_unknown_changes or labels & _FLAGGED_LABELS,
            "failed": self.status == "failed",
        }
        return [tag for tag, applies in tags.items() if applies]

    def add_result(self, result: ResultRecord) -> None:
        """A call that went on in the background has two results, which are merged."""
        changes = [*self.changes, *well_formed(result.get("changes", ()), "path")]
        by_path = {change["path"]: change for change in changes}
        self.result = {**(self.result or result), **result, "changes": list(by_path.values())}


def caption_of(record: Record) -> Caption | None:
    """Return a label and one line for a record, or None if it is not worth a line."""
    try:
        return _caption_of(record)
    except SHAPE_ERRORS:
        return None


def _caption_of(record: Record) -> Caption | None:
    match record["type"]:
        case "call":
            return Caption(record["verdict"], record.get("summary") or record.get("family") or record["tool"])
        case "result" if paths := _changed_paths(record.get("changes", [])):
            return Caption("changed", paths)
        case "result" if record.get("status") == "failed":
            text = f"exit status {record['exit']}" if "exit" in record else "the call failed"
            return Caption("failed", text)
        case "finding":
            paths = short_list(record.get("paths", ()))
            if record["status"] == "open":
                return Caption("finding", f"{paths} changed, which breaks the rule {record['id']}")
            return Caption("settled", f"{paths} was {record['status']} ({record['id']})")
        case "change" if record["by"] not in ("waiver", "approval"):
            return Caption("accepted", f"{short_list(record.get('paths', ()))} changed, by {record['by']}")
        case "weakened":
            test = f"{record['path']} {record.get('test', '')}".strip()
            if record["status"] == "open":
                return Caption("weakened", f"{test}: {record['how']}")
            return Caption("settled", f"{test} is no longer weakened")
        case "check":
            return Caption("check", f"{record['id']}: {record['status'].replace('-', ' ')}")
        case "unchecked" if record["status"] == "open":
            return Caption("unknown", f"Not checked: {record['rule']} in {record['path']} ({record['why']})")
        case "notice" if record["status"] == "open":
            return Caption("notice", f"{record['title']}: {record['message']}")
        case "notice":
            return Caption("settled", f"{record['title']}: {record['subject']} was {record['status']}")
        case "undo":
            paths = _changed_paths(record.get("changes", []))
            return Caption("undo", f"A person took back changes of {paths or 'no file'}")
        case "accept" if record["what"] == "declined":
            why = f": {record['why']}" if record.get("why") else ""
            return Caption("declined", f"A person declined the code {record.get('subject', '')}{why}")
        case "accept":
            text = f"A person accepted the {record['what']} {record.get('subject', '')}"
            return Caption("accepted", text.strip())
        case "switch":
            return Caption("switch", f"hdr was switched {'on' if record['on'] else 'off'}")
        case "stop" if record.get("blocked"):
            return Caption("held", "The agent was sent back to work")
        case "prompt" if record["text"]:
            return Caption("prompt", record["text"])
        case "stop" if message := record.get("last_message"):
            return Caption("message", message)
        case "activity":
            name = record["name"][:7] if record["kind"] in ("commit", "stash") else record["name"]
            parts = [name, record.get("place"), record.get("text"), record.get("status")]
            return Caption(record["kind"], ", ".join(filter(None, parts)))
        case "fault":
            return Caption("fault", f"hdr failed in {record['part']}: {record['message']}")
        case "start":
            verb = "goes on" if record["seq"] > 1 else "begins"
            return Caption("session", f"The {record['harness']} session {verb}")
        case "end":
            return Caption("session", "The session ends")
    return None


def _changed_paths(changes: list[ChangedFile]) -> str:
    return short_list([change["path"] for change in changes])


class ReportTimeline:
    """Keeps the latest entries. Routine ones are capped apart, so that they cannot crowd out the others."""

    def __init__(self) -> None:
        self.total = 0
        self._routine: deque[TimelineEntry] = deque(maxlen=_MAX_ENTRIES)
        self._notable: deque[TimelineEntry] = deque(maxlen=_MAX_ENTRIES)
        self._open: dict[str, TimelineEntry] = {}  # by session and step: entries that can still grow

    def add(self, journal: Journal, record: Record) -> None:
        key = f"{journal.key} {record.get('step')}"
        entry = self._open.get(key) if record["type"] not in ("call", "undo") else None
        if record["type"] == "result":
            if entry:
                entry.add_result(record)
        elif (caption := caption_of(record)) and entry and caption.label != "settled":
            entry.consequences.append(caption)
        elif caption:
            self.total += 1
            # The data for replay is large, and is not shown.
            kept = {name: value for name, value in record.items() if name not in ("effects", "facts")}
            key = key if record["type"] == "call" else f"{journal.key} line {record['seq']}"
            if len(self._open) >= MAX_ITEMS:
                oldest = self._open.pop(next(iter(self._open)))
                (self._routine if oldest.is_routine else self._notable).append(oldest)
            self._open[key] = TimelineEntry(journal, cast(Record, kept), caption)

    def entries(self) -> list[TimelineEntry]:
        entries = [*self._routine, *self._notable, *self._open.values()]
        return sorted(entries, key=lambda entry: (entry.record["time"], entry.record["seq"]))
