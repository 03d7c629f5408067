"""Parses the lines of a journal. The Stop hook loads this, so the check of the hash chain is elsewhere."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar, cast

from hdr.report.model import NoticeRow, Occurrence
from hdr.state.journal import FORMAT_VERSION
from hdr.state.records import CallRecord, NoticeCommand, NoticeRecord, Record, ResultRecord
from hdr.util.paths import read_capped_lines

Item = TypeVar("Item", bound=Mapping[str, object])
REQUIRED_FIELDS = frozenset(["v", "seq", "time", "type", "prev", "hash"])
_FIELDS_BY_TYPE: dict[tuple[type, ...], str] = {
    (str,): "time type prev hash harness session root tool native cwd summary family verdict reason code "
    "rewritten status snapshot id message by rule path test how command what subject part agent transcript "
    "text last_message kind name branch place origin replaces",
    (int,): "v seq step exit changed bytes_before bytes_after masked",
    (int, float): "ms",
    (list,): "rules waivers changes gaps paths reasons outward still_failing",
}
_FIELD_TYPES = {name: types for types, names in _FIELDS_BY_TYPE.items() for name in names.split()}
_SUMMED_FIELDS = ("changed", "bytes_before", "bytes_after", "masked", "ms")


def records_after(path: str, offset: int) -> Iterator[tuple[Record | None, int]]:
    """Yield the record of each whole line from a byte offset on, with the offset after it."""
    try:
        with open(path, "rb") as file:
            file.seek(offset)
            for line in read_capped_lines(file):
                if line.endswith(b"\n"):
                    yield parse_record(line), file.tell()
    except FileNotFoundError:
        return


def parse_record(line: bytes) -> Record | None:
    """Return the record without its null fields, or None if the line is not a record.

    A bundle may come from anywhere, so the types of the top-level fields are checked. Readers must still
    allow for missing fields other than `REQUIRED_FIELDS`, and for lists with malformed items.
    """
    try:
        fields = {name: value for name, value in json.loads(line.decode()).items() if value is not None}
        if fields["v"] > FORMAT_VERSION:
            return cast(Record, fields)
    except (ValueError, AttributeError, KeyError, TypeError, RecursionError):
        return None
    for name, value in fields.items():
        if name in _FIELD_TYPES and type(value) not in _FIELD_TYPES[name]:
            return None
    for name in _SUMMED_FIELDS:
        if name in fields and not 0 <= fields[name] < 2**63:
            return None
    return cast(Record, fields) if fields.keys() >= REQUIRED_FIELDS else None


def well_formed(items: Iterable[Item], key: str) -> list[Item]:
    """Return those items of a record's list that are objects with text under `key`."""
    return [item for item in items if isinstance(item, dict) and isinstance(item.get(key), str)]


def rule_ids(call: CallRecord) -> list[str]:
    return list(dict.fromkeys(rule["id"] for rule in well_formed(call.get("rules", ()), "id")))


def is_wholly_seen(result: ResultRecord) -> bool:
    """Whether the result lists everything that its call changed, and hdr could judge that."""
    if result.get("status") == "unknown" and any(
        (change.get("origin"), change.get("change")) == ("unknown", "modified")
        for change in result.get("changes", ())
    ):
        return False  # lines that the call dropped cannot be told from a person's later edit
    return result.get("snapshot") == "complete" and result.get("status") != "running"


def notice_row(record: NoticeRecord, event: Occurrence) -> NoticeRow:
    commands: list[NoticeCommand] = [
        {
            "words": list(map(str, command["words"])),
            "paths": list(map(str, command.get("paths", ()))),
            "effect": str(command["effect"]),
        }
        for command in record.get("commands", ())
    ]
    return {
        **event,
        "kind": str(record["kind"]),
        "code": str(record["code"]),
        "status": str(record["status"]),
        "title": str(record["title"]),
        "subject": str(record["subject"]),
        "message": str(record["message"]),
        "needs_person": bool(record.get("needs_person")),
        "paths": list(map(str, record.get("paths", ()))),
        "commands": commands,
    }
