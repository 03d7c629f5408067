"""What every reader of a harness's history gives."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from hdr.report.journals import lines_of
from hdr.util.paths import is_under

# Formats that belong to others change without notice: an entry of another shape is skipped.
ODD_SHAPE = (KeyError, TypeError, AttributeError, ValueError, IndexError, OverflowError, RecursionError)


@dataclass
class Transcript:
    """One top-level session. `files` begins with its own, and goes on with its subagents'."""

    harness: str
    id: str
    cwd: str
    modified: float
    files: list[str]
    skipped: int = 0  # entries that could not be read

    @property
    def path(self) -> str:
        return self.files[0]

    def adopt(self, part: Self, *, is_subagents: bool) -> None:
        """Take in another file of the same session."""
        if part is not self:
            self.files.insert(len(self.files) if is_subagents else 0, part.path)
            self.cwd = self.cwd if is_subagents else part.cwd
            self.modified = max(self.modified, part.modified)

    def entries(self, path: str, *marks: bytes) -> Iterator[dict[str, Any]]:
        """The JSON objects of a file's lines. Only lines that hold one of `marks` are parsed."""
        try:
            if not os.path.isfile(path):
                raise FileNotFoundError(path)
            with open(path, "rb") as file:
                for line in lines_of(file):
                    if any(mark in line for mark in marks):
                        try:
                            yield dict(json.loads(line))
                        except ODD_SHAPE:
                            self.skipped += 1
        except OSError:
            self.skipped += 1


@dataclass
class PastCall:
    """A tool call under the name and with the arguments that a hook would have been given."""

    id: str
    time: str
    cwd: str
    tool: str
    arguments: dict[str, Any]

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.id, self.time, self.cwd, self.tool)):
            raise TypeError("not a tool call")
        self.arguments = dict(self.arguments)


@dataclass
class Usage:
    """Tokens by response, since harnesses write one response's figures more than once."""

    responses: dict[str, tuple[int, int, int, int]] = field(default_factory=dict)
    cost: float = 0.0

    def note(self, response: object, input: Any, output: Any, cache_read: Any, cache_write: Any) -> None:
        """`input` is what no cache supplied, and `output` includes reasoning."""
        self.responses[str(response)] = (int(input), int(output), int(cache_read or 0), int(cache_write or 0))

    def to_json(self) -> dict[str, Any] | None:
        if not self.responses:
            return None
        sums = [sum(column) for column in zip(*self.responses.values(), strict=True)]
        tokens = dict(zip(("input", "output", "cache_read", "cache_write"), sums, strict=True))
        # A harness writes a cost of 0 for a model whose price it does not know.
        return tokens | {
            "tokens": sum(sums),
            "cost_usd": round(self.cost, 6) if 0 < self.cost < 1e9 else None,
        }


def recent_files(folder: str, since: float, prefix: str = "") -> Iterator[tuple[str, float]]:
    """The JSON Lines files of a folder that were written to since then, with that time."""
    for entry in entries_of(folder):
        try:
            if entry.name.startswith(prefix) and entry.name.endswith(".jsonl") and entry.is_file():
                modified = entry.stat().st_mtime
                if modified >= since:
                    yield entry.path, modified
        except OSError:
            continue


def entries_of(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []


def first_with(transcript: Transcript, key: str) -> dict[str, Any]:
    """The first entry of the transcript's own file that has this key."""
    entries = transcript.entries(transcript.path, f'"{key}"'.encode())
    return next((entry for entry in entries if key in entry), {})


def within(transcripts: Iterable[Transcript], root: str | None) -> Iterator[Transcript]:
    for transcript in transcripts:
        is_placed = transcript.cwd.startswith("/") and "\0" not in transcript.cwd
        if is_placed and (root is None or is_under(os.path.realpath(transcript.cwd), root)):
            yield transcript
