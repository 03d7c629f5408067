"""Reads a journal line by line, and checks its hash chain on the way."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from typing import TYPE_CHECKING, Self, TypeVar, cast

from hdr.report.model import JournalProblem
from hdr.state.journal import FORMAT_VERSION, HASH_FIELD, JournalHead
from hdr.state.records import CallRecord, Record, ResultRecord
from hdr.state.session import Session
from hdr.util import hints
from hdr.util.paths import read_capped_lines

if TYPE_CHECKING:  # too slow to load for the card
    from hdr.harnesses.transcript import UsageTotals

Item = TypeVar("Item", bound=Mapping[str, object])
REQUIRED_FIELDS = frozenset(["v", "seq", "time", "type", "prev", "hash"])
_MAX_PROBLEMS = 20
_LINES_PER_PROGRESS_UPDATE = 2000
_HASH_FIELD_BYTES = len(HASH_FIELD) + 64 + len(b'"}')
_FIELDS_BY_TYPE: dict[tuple[type, ...], str] = {
    (str,): "time type prev hash harness session root tool native cwd summary family verdict reason code "
    "rewritten status snapshot id message by rule path test how command what subject part agent transcript",
    (int,): "v seq step exit changed bytes_before bytes_after masked",
    (int, float): "ms",
    (list,): "rules waivers changes gaps paths reasons",
}
_FIELD_TYPES = {name: types for types, names in _FIELDS_BY_TYPE.items() for name in names.split()}
_SUMMED_FIELDS = ("changed", "bytes_before", "bytes_after", "masked", "ms")


def is_damage(problem: JournalProblem) -> bool:
    """The other problems lose one event at most, and are no sign of tampering."""
    return problem["kind"] not in ("torn", "no-head")


@hints.record
class Journal:
    """One session's journal, on this machine or in a bundle. `problems` fills as `records` is read."""

    key: str
    location: str  # the file, for messages
    read: Callable[[], Iterator[bytes]]
    head: JournalHead | None
    session: Session | None = None  # None unless the session ran on this machine
    is_exported: bool = False  # if so, the next two come from the bundle's manifest
    exported_usage: "UsageTotals | None" = None
    exported_problems: Sequence[JournalProblem] = ()
    on_progress: Callable[[float], None] | None = None  # called with the share that has been read
    problems: list[JournalProblem] = []
    lines: int = 0  # read so far

    @classmethod
    def of(cls, session: Session) -> Self:
        def read() -> Iterator[bytes]:
            return read_lines(session.journal_path) if os.path.lexists(session.journal_path) else iter(())

        # The head is read first, so a session that goes on writing is only ever ahead of it.
        return cls(session.key, session.journal_path, read, session.data.get("head"), session)

    @property
    def is_intact(self) -> bool:
        return not any(map(is_damage, self.problems))

    def records(self) -> Iterator[Record]:
        """Yield every record that can be read, also those that break the chain."""
        self.problems, self.lines = [], 0
        for problem in self.exported_problems:
            self._add_problem(problem["kind"], problem["message"], problem["line"])
        previous_seq, previous_hash, highest_seq = 0, "", 0
        unreadable = 0  # lines since the previous record
        line = b"\n"
        for line in self._read_lines():
            self.lines += 1
            record = parse_record(line)
            if record is None:
                unreadable += 1
                if _is_torn(line):
                    self._add_problem("torn", "the line was torn by a crash and is skipped")
                else:
                    self._add_problem("edited", "the line is no journal record")
                continue
            if record["v"] > FORMAT_VERSION:
                self._add_problem("newer", "a newer hdr wrote this line; upgrade hdr to read on")
                return
            if not _matches_its_hash(line, record):
                self._add_problem("edited", "the line does not match its hash")
            elif record["prev"] != previous_hash or record["seq"] != previous_seq + 1:
                self._add_chain_problem(record["seq"], previous_seq, highest_seq, unreadable)
            elif self.head and record["seq"] == self.head["seq"] and record["hash"] != self.head["hash"]:
                self._add_problem("edited", "the chain up to here is not the one that hdr wrote")
            previous_seq, previous_hash, unreadable = record["seq"], record["hash"], 0
            highest_seq = max(highest_seq, previous_seq)
            yield record
        # After a power cut, the head can be on the disk and only the start of its line.
        is_torn = unreadable == 1 and not line.endswith(b"\n") and _is_torn(line)
        if not (is_torn and self.head and self.head["seq"] == highest_seq + 1):
            self._check_end(highest_seq)

    def verify(self) -> None:
        for _ in self.records():
            pass

    def _read_lines(self) -> Iterator[bytes]:
        try:
            for line in self.read():
                if self.on_progress and self.lines % _LINES_PER_PROGRESS_UPDATE == 0:
                    self.on_progress(min(self.lines / max(self.head["seq"], 1), 1) if self.head else 0)
                yield line
        except OSError as error:
            message = f"the file cannot be read ({error.strerror or error})"
            self._add_problem("unreadable", message, self.lines + 1)

    def _add_chain_problem(self, seq: int, previous: int, highest: int, unreadable: int) -> None:
        if seq == previous + 1:
            self._add_problem("edited", "the line does not chain to the one before it")
        elif seq <= highest:
            self._add_problem("reordered", f"record {seq} comes after record {highest}")
        elif seq > highest + 1:
            first, last = highest + 1, seq - 1
            subject = f"record {last} is" if first == last else f"records {first} to {last} are"
            state = "unreadable" if unreadable else "missing or moved"
            self._add_problem("missing", f"{subject} {state} before this line")

    def _check_end(self, highest: int) -> None:
        if not self.head:
            if self.lines:
                self._add_problem("no-head", "there is no head to compare with, so a lost end would not show")
            return
        written = self.head["seq"]
        if not self.lines and written:
            self._add_problem("removed", f"the journal is empty or gone, but hdr wrote {written} records")
        elif self.is_exported and highest > written > 0:
            self._add_problem("edited", f"lines were added after record {written}, the last exported")
        elif highest < written:
            self._add_problem("shortened", f"the journal ends at record {highest}, but hdr wrote {written}")

    def _add_problem(self, kind: str, message: str, line: int | None = None) -> None:
        problem = JournalProblem(line=self.lines if line is None else line, kind=kind, message=message)
        if len(self.problems) < _MAX_PROBLEMS or (is_damage(problem) and self.is_intact):
            self.problems.append(problem)


def read_lines(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        yield from read_capped_lines(file)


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
    """Whether the result lists everything that its call changed."""
    return result.get("snapshot") == "complete" and result.get("status") != "running"


def _is_torn(line: bytes) -> bool:
    """A crash leaves the start of a line or NUL bytes, never a whole object."""
    text = line.removesuffix(b"\n").strip(b"\0")
    has_whole_hash = 0 <= text.rfind(HASH_FIELD) <= len(text) - _HASH_FIELD_BYTES
    if not line.strip() or text[:1] not in b"{" or has_whole_hash:
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return True
    return False


def _matches_its_hash(line: bytes, record: Record) -> bool:
    body, _, ending = line.removesuffix(b"\n").rpartition(HASH_FIELD)
    expected = sha256(body).hexdigest()
    return expected == record["hash"] and ending == expected.encode() + b'"}'
