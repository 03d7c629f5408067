"""What the readers of the harnesses' own session records have in common. None of them writes anything."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self, TypedDict

from hdr.util.jsontext import SHAPE_ERRORS, Json, JsonObject
from hdr.util.paths import read_capped_lines


@dataclass
class Transcript:
    """One top-level session. `files` has its own file first, and then those of its subagents."""

    harness: str
    id: str
    cwd: str
    modified: float
    files: list[str]
    skipped: int = 0  # entries that could not be read

    @property
    def path(self) -> str:
        return self.files[0]

    def merge_into(self, sessions: dict[str, Self], *, is_subagent: bool) -> None:
        """Add this file to the session with its id, or add it as a new session."""
        session = sessions.setdefault(self.id, self)
        if session is not self:
            session.files.insert(len(session.files) if is_subagent else 0, self.path)
            session.cwd = session.cwd if is_subagent else self.cwd
            session.modified = max(session.modified, self.modified)

    @contextmanager
    def skipping_bad_entry(self) -> Iterator[None]:
        try:
            yield
        except SHAPE_ERRORS:
            self.skipped += 1

    def entries(self, path: str, *wanted: bytes) -> Iterator[JsonObject]:
        """The objects of a JSON Lines file. For speed, only lines with a wanted substring are parsed."""
        try:
            if not os.path.isfile(path):
                raise FileNotFoundError(path)
            with open(path, "rb") as file:
                for line in read_capped_lines(file):
                    if any(substring in line for substring in wanted):
                        with self.skipping_bad_entry():
                            yield dict(json.loads(line))
        except OSError:
            self.skipped += 1

    def first_entry_with(self, key: str) -> JsonObject:
        return next((entry for entry in self.entries(self.path, f'"{key}"'.encode()) if key in entry), {})


@dataclass
class PastCall:
    """A tool call, with the tool name and the arguments that a hook would have been given."""

    id: str
    time: str
    cwd: str
    tool: str
    arguments: JsonObject

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.id, self.time, self.cwd, self.tool)):
            raise TypeError("not a tool call")
        self.arguments = dict(self.arguments)

    def command_hook_payload(self, event_name: str, transcript: Transcript) -> JsonObject:
        """The call in the payload format that several harnesses share."""
        session = {"hook_event_name": event_name, "session_id": transcript.id, "cwd": self.cwd}
        return {**session, "tool_name": self.tool, "tool_input": self.arguments, "tool_use_id": self.id}


class ResponseTokens(NamedTuple):
    input: int  # not counting what a cache supplied
    output: int  # including reasoning
    cache_read: int
    cache_write: int


class UsageTotals(TypedDict):
    input: int
    output: int
    cache_read: int
    cache_write: int
    tokens: int
    cost_usd: float | None


@dataclass
class TokenUsage:
    """Tokens are kept by response, since harnesses write one response's figures more than once."""

    responses: dict[str, ResponseTokens] = field(default_factory=dict)
    cost: float = 0.0

    def add(
        self, response_id: object, input: Json, output: Json, cache_read: Json, cache_write: Json
    ) -> None:
        tokens = ResponseTokens(int(input), int(output), int(cache_read or 0), int(cache_write or 0))
        self.responses[str(response_id)] = tokens

    def totals(self) -> UsageTotals | None:
        if not self.responses:
            return None
        sums = ResponseTokens(*map(sum, zip(*self.responses.values(), strict=True)))
        return UsageTotals(
            input=sums.input,
            output=sums.output,
            cache_read=sums.cache_read,
            cache_write=sums.cache_write,
            tokens=sum(sums),
            # A harness writes a cost of 0 for a model whose price it does not know.
            cost_usd=round(self.cost, 6) if 0 < self.cost < 1e9 else None,
        )


class TranscriptReader(Protocol):
    """The functions of a harness's `transcript.py`."""

    def find_sessions(
        self, environ: Mapping[str, str], since: float, root: str | None
    ) -> Iterator[Transcript]:
        """The sessions written to since then. `root` is only a hint: sessions outside it may come too."""

    def read_calls(self, transcript: Transcript) -> Iterator[PastCall]: ...

    def read_usage(self, transcript: Transcript) -> TokenUsage: ...

    def before_payload(self, transcript: Transcript, call: PastCall) -> JsonObject:
        """The payload that the harness would have sent to a hook before the call."""


def recent_files(
    folder: str, since: float, prefix: str = "", suffixes: tuple[str, ...] = (".jsonl",)
) -> Iterator[tuple[str, float]]:
    """The path and modification time of each such file in the folder that changed since then."""
    for entry in list_folder(folder):
        try:
            if entry.name.startswith(prefix) and entry.name.endswith(suffixes) and entry.is_file():
                modified = entry.stat().st_mtime
                if modified >= since:
                    yield entry.path, modified
        except OSError:
            continue


def list_folder(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []
