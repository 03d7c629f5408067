"""Reads a journal line by line, checking its chain on the way."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from hashlib import sha256
from typing import Any, Self

from hdr.state.journal import FORMAT_VERSION, HASH_FIELD
from hdr.state.session import Session
from hdr.util.paths import read_capped_lines

Record = dict[str, Any]
MOST_PROBLEMS = 20
# These lose no recorded event, or one at most, and are no sign of tampering.
HARMLESS = ("torn", "no-head")
_LINES_PER_TICK = 2000
_SEAL_BYTES = len(HASH_FIELD) + 64 + len(b'"}')
_ENVELOPE = frozenset(["v", "seq", "time", "type", "prev", "hash"])
_FIELDS_OF_TYPE: dict[tuple[type, ...], str] = {
    (str,): "time type prev hash harness session root tool native cwd summary family verdict reason code "
    "rewritten status snapshot id message by rule path test how command what subject part agent transcript",
    (int,): "v seq step exit changed bytes_before bytes_after masked",
    (int, float): "ms",
    (list,): "rules waivers changes gaps paths reasons",
}
_FIGURES = ("changed", "bytes_before", "bytes_after", "masked", "ms")
_TYPES = {name: types for types, names in _FIELDS_OF_TYPE.items() for name in names.split()}


class Journal:
    """One session's journal, on this machine or in a bundle. `problems` fills as `records` is read."""

    def __init__(
        self, key: str, place: str, read: Callable[[], Iterator[bytes]], head: Mapping[str, Any] | None
    ) -> None:
        self.key = key
        self.place = place  # the file, for messages
        self.head = head  # `seq` and `hash` of the last line written, kept apart from the journal
        self.session: Session | None = None  # None in a bundle
        self.exported: dict[str, Any] = {}  # what a bundle's manifest says of it
        self.problems: list[dict[str, Any]] = []
        self.lines = 0
        self.on_progress: Callable[[float], None] | None = None  # told what share has been read
        self._read = read

    @classmethod
    def of(cls, session: Session) -> Self:
        def read() -> Iterator[bytes]:
            return read_lines(session.journal_path) if os.path.lexists(session.journal_path) else iter(())

        # The head is read first, so a session that goes on writing is only ever ahead of it.
        journal = cls(session.key, session.journal_path, read, session.data.get("head"))
        journal.session = session
        return journal

    @property
    def is_intact(self) -> bool:
        return all(problem["kind"] in HARMLESS for problem in self.problems)

    def records(self) -> Iterator[Record]:
        """Every record that can be read, also those that break the chain."""
        self.problems, self.lines = [], 0
        for problem in self.exported.get("problems", ()):
            self._note(problem["line"], problem["kind"], problem["message"])
        number, link = 0, ""  # of the line before
        highest, unreadable = 0, 0  # the highest number so far; the unreadable lines since the line before
        line = b"\n"
        for line in self._lines():
            self.lines += 1
            record = parse(line)
            if record is None:
                unreadable += 1
                self._note_unreadable(line)
                continue
            if record["v"] > FORMAT_VERSION:
                self._note(self.lines, "newer", "a newer hdr wrote this line; upgrade hdr to read on")
                return
            if not _is_sealed(line, record):
                self._note(self.lines, "edited", "the line does not match its hash")
            elif record["prev"] != link or record["seq"] != number + 1:
                self._note_break(record["seq"], number, highest, unreadable)
            elif self.head and record["seq"] == self.head["seq"] and record["hash"] != self.head["hash"]:
                self._note(self.lines, "edited", "the chain up to here is not the one that hdr wrote")
            number, link, unreadable = record["seq"], record["hash"], 0
            highest = max(highest, number)
            yield record
        # After a power cut, the head can be on the disk and only the start of its line.
        is_torn = unreadable == 1 and not line.endswith(b"\n") and _is_torn(line)
        if not (is_torn and self.head and self.head["seq"] == highest + 1):
            self._check_end(highest)

    def verify(self) -> None:
        for _ in self.records():
            pass

    def _lines(self) -> Iterator[bytes]:
        try:
            for line in self._read():
                if self.on_progress and self.lines % _LINES_PER_TICK == 0:
                    self.on_progress(min(self.lines / max(self.head["seq"], 1), 1) if self.head else 0)
                yield line
        except OSError as error:
            self._note(self.lines + 1, "unreadable", f"the file cannot be read ({error.strerror or error})")

    def _note_unreadable(self, line: bytes) -> None:
        if _is_torn(line):
            self._note(self.lines, "torn", "the line was torn by a crash and is skipped")
        else:
            self._note(self.lines, "edited", "the line is no journal record")

    def _note_break(self, found: int, before: int, highest: int, unreadable: int) -> None:
        if found == before + 1:
            self._note(self.lines, "edited", "the line does not chain to the one before it")
        elif found <= highest:
            self._note(self.lines, "reordered", f"record {found} comes after record {highest}")
        elif found > highest + 1:
            gone = (
                f"record {found - 1} is"
                if found == highest + 2
                else f"records {highest + 1} to {found - 1} are"
            )
            fate = "unreadable" if unreadable else "missing or moved"
            self._note(self.lines, "missing", f"{gone} {fate} before this line")

    def _check_end(self, highest: int) -> None:
        if not self.head:
            if self.lines:
                self._note(
                    self.lines, "no-head", "there is no head to compare with, so a lost end would not show"
                )
        elif not self.lines and self.head["seq"]:
            self._note(
                0, "removed", f"the journal is empty or gone, but hdr wrote {self.head['seq']} records"
            )
        elif self.exported and highest > self.head["seq"] > 0:
            self._note(
                self.lines, "edited", f"lines were added after record {self.head['seq']}, the last exported"
            )
        elif highest < self.head["seq"]:
            message = f"the journal ends at record {highest}, but hdr wrote {self.head['seq']}"
            self._note(self.lines, "shortened", message)

    def _note(self, line: int, kind: str, message: str) -> None:
        if len(self.problems) < MOST_PROBLEMS or (kind not in HARMLESS and self.is_intact):
            self.problems.append({"line": line, "kind": kind, "message": message})


def read_lines(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        yield from read_capped_lines(file)


def records_after(path: str, offset: int) -> Iterator[tuple[Record | None, int]]:
    """Each whole line from a byte offset on, with the offset after it."""
    try:
        with open(path, "rb") as file:
            file.seek(offset)
            for line in read_capped_lines(file):
                if line.endswith(b"\n"):
                    yield parse(line), file.tell()
    except FileNotFoundError:
        return


def parse(line: bytes) -> Record | None:
    """The record without its null fields, or None where the line is none. Bundles come from anywhere."""
    try:
        record = {name: value for name, value in json.loads(line.decode()).items() if value is not None}
        if record["v"] > FORMAT_VERSION:
            return record
    except (ValueError, AttributeError, KeyError, TypeError, RecursionError):
        return None
    for name, value in record.items():
        if name in _TYPES and type(value) not in _TYPES[name]:
            return None
    for name in _FIGURES:
        if name in record and not 0 <= record[name] < 2**63:
            return None
    return record if record.keys() >= _ENVELOPE else None


def _is_torn(line: bytes) -> bool:
    """A crash leaves the start of a line or NUL bytes, never a whole object."""
    text = line.removesuffix(b"\n").strip(b"\0")
    has_seal = 0 <= text.rfind(HASH_FIELD) <= len(text) - _SEAL_BYTES
    if not line.strip() or text[:1] not in b"{" or has_seal:
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return True
    return False


def _is_sealed(line: bytes, record: Record) -> bool:
    body, _, seal = line.removesuffix(b"\n").rpartition(HASH_FIELD)
    mark = sha256(body).hexdigest()
    return mark == record["hash"] and seal == mark.encode() + b'"}'
