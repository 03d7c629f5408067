"""Reads a journal line by line, and checks its hash chain on the way."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Self

from hdr.harnesses.transcript import UsageTotals
from hdr.report.journal_lines import parse_record
from hdr.report.model import JournalProblem
from hdr.state.journal import FORMAT_VERSION, HASH_FIELD, JournalHead
from hdr.state.records import Record
from hdr.state.session import Session, with_present_paths
from hdr.util.paths import read_capped_lines

_MAX_PROBLEMS = 20
_LINES_PER_PROGRESS_UPDATE = 2000
_HASH_FIELD_BYTES = len(HASH_FIELD) + 64 + len(b'"}')


def is_damage(problem: JournalProblem) -> bool:
    """The other problems lose one event at most, and are no sign of tampering."""
    return problem["kind"] not in ("torn", "no-head")


@dataclass(eq=False)
class Journal:
    """One session's journal, on this machine or in a bundle. `problems` fills as `records` is read."""

    key: str
    location: str  # the file, for messages
    read: Callable[[], Iterator[bytes]]
    head: JournalHead | None
    session: Session | None = None  # None unless the session ran on this machine
    is_exported: bool = False  # if so, the next two come from the bundle's manifest
    exported_usage: UsageTotals | None = None
    exported_problems: Sequence[JournalProblem] = ()
    on_progress: Callable[[float], None] | None = None  # called with the share that has been read
    problems: list[JournalProblem] = field(default_factory=list)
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
        line, moves = b"\n", self.session.moves() if self.session else []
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
            yield with_present_paths(record, moves)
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
