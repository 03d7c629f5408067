"""One conversation of a coding agent: its journal, its step counter and its open calls."""

from __future__ import annotations

import os
import time

from hdr.state import journal
from hdr.state.home import TREE_DOCUMENT, Folder, Lock, State, file_name, path_key
from hdr.util.hints import TYPE_CHECKING, Iterable, NotRequired, TypedDict
from hdr.util.jsontext import Json
from hdr.util.paths import is_under

if TYPE_CHECKING:
    from hdr.state.records import Record


class SeenOutput(TypedDict):
    """The long output of a command, which the model has read in full."""

    ref: str  # of the saved text
    call: str
    step: int
    steps_at_end: int  # how many calls had started when this one ended
    time: float
    status: int | None
    compaction: int  # see `Adapter.last_compaction`
    # Of the latest call whose output was replaced by a reference to this one.
    last_call: NotRequired[str]
    last_step: NotRequired[int]
    has_changed: NotRequired[bool]


class SessionData(TypedDict, total=False):
    """The content of `session.json`."""

    harness: str
    id: str  # the harness's id of the session
    root: str
    roots: list[str]  # each one in which it has had an event, in order
    transcript: str  # the path of the harness's own transcript
    steps: int  # the number of the last step
    seen: float  # the time of the last event
    called: float  # the time of the last event of a call
    ended: bool | None
    head: journal.JournalHead
    recent: str  # short digests of the latest events, to recognise one that is delivered twice
    lifecycle: tuple[str, float]  # the same for the last event that was no call, with its time
    told: str  # short digests of the notices that are shown only once
    held: list[str]  # notes for the agent that wait for an event whose reply can carry them
    blocks: int  # how many times in a row Stop was blocked
    subagents: int  # how many it has started
    worked: float  # the seconds for which the agent has worked, without those between its turns
    idle: bool  # the last event began or ended a turn
    calls: str  # short digests of the latest different calls
    repeats: dict[str, tuple[str, int]]  # by those: a digest of the result, and how often it has come
    outputs: dict[str, SeenOutput]  # by a digest of the command and its folder
    tests_fail: bool  # a test run has failed, and none has passed since that runs those tests
    git_steps: list[int]  # the latest steps in which Git changed files
    last_readable: dict[str, object]  # by path, the version of a file of settings before it stopped parsing
    sandbox: str  # as in the journal's `start` line
    elsewhere: list[str]  # the roots of other work trees that its calls reached


# A harness that crashes sends no last event, so a session with no event for this long counts as over.
MAX_IDLE_SECONDS = 6 * 3600
CARD_CACHE, _MOVES = "card.json", "moves.json"
WORKING_EVENTS = ("before", "after", "batch_end")
# An interrupted turn sends no event. So a longer pause between two calls is taken to be a person's.
_MAX_THINKING_SECONDS = 600


class Session:
    """`with session:` locks it, reloads `data`, and saves `data` at the end. It may be nested."""

    def __init__(self, state: State, key: str) -> None:
        self.key = key
        self.folder = state.sessions / key  # other parts keep their per-session documents here
        self.journal_path = state.journals.file(f"{key}.jsonl")
        self._state = state
        self._data: SessionData | None = None
        self._locks: list[Lock] = []

    @classmethod
    def of(cls, state: State, harness: str, id: str) -> Session:
        return cls(state, f"{harness}-{file_name(id)}")

    @property
    def data(self) -> SessionData:
        if self._data is None:
            self._data = self.folder.read_or_empty("session.json")
        return self._data

    @property
    def is_live(self) -> bool:
        return not self.data.get("ended") and time.time() - self.data.get("seen", 0.0) < MAX_IDLE_SECONDS

    def working_seconds(self, event_kind: str) -> float:
        """For how long the agent has worked, up to an event of this kind that happens now."""
        pause = 0.0 if self.data.get("idle", True) else max(time.time() - self.data.get("seen", 0.0), 0.0)
        longest = MAX_IDLE_SECONDS if event_kind == "after" else _MAX_THINKING_SECONDS
        return self.data.get("worked", 0.0) + (min(pause, longest) if event_kind in WORKING_EVENTS else 0.0)

    def __enter__(self) -> Session:
        lock = self.folder.lock()
        lock.__enter__()
        if not self._locks:
            self._data = None
        self._locks.append(lock)
        return self

    def __exit__(self, *_: object) -> None:
        lock = self._locks.pop()
        try:
            if self._data and not self._locks:
                self.folder.write("session.json", self._data)
        finally:
            lock.__exit__()

    def next_step(self) -> int:
        with self:
            self.data["steps"] = max(self.data.get("steps", 0), self._last_step_if_out_of_date()) + 1
            return self.data["steps"]

    def _last_step_if_out_of_date(self) -> int:
        """A power cut or a killed hook can leave `session.json` behind the journal. Otherwise this is 0."""
        try:
            if os.path.getsize(self.journal_path) == self.data.get("head", {}).get("size"):
                return 0
            return journal.last_step(self.journal_path)
        except FileNotFoundError:
            return 0

    def forget_outputs(self, key: str | None = None) -> None:
        """Forget the output of the command with this key, or all outputs."""
        if (outputs := self.data.get("outputs")) and (key is None or key in outputs):
            with self:
                kept = self.data.get("outputs", {}).items() if key else ()
                self.data["outputs"] = {other: seen for other, seen in kept if other != key}

    def record(self, root: str, records: Iterable[Record]) -> None:
        """Append records about the project at `root` to the journal. They must hold no secret."""
        with self:
            data = self.data
            common = {"harness": data.get("harness", ""), "session": data.get("id", ""), "root": root}
            lines = [{**common, **record} for record in records]
            if lines:
                name = f"{self.key}.jsonl"
                data["head"] = journal.append(self._state.journals, name, data.get("head", {}), lines)

    def moves(self) -> list[tuple[str, str, int]]:
        """For each move of one of its work trees: both roots, and the last journal line before the move."""
        return list(self.folder.read_or_empty(_MOVES).get("moves", ()))

    def follow_move(self, old: str, new: str) -> None:
        """The journal keeps the old paths, since its lines are chained. Its readers apply `moves`."""
        if not self.data:
            return
        with self:
            move = (old, new, self.data.get("head", {}).get("seq", 0))
            self.folder.write(_MOVES, {"moves": [*self.moves(), move]})
            self.data.update(moved(self.data, old, new))
            for name in (open_calls := self.folder / "open").names():
                open_calls.write(name, moved(open_calls.read_or_empty(name), old, new))
            for part in [self.folder / name for name in self.folder.names()]:
                if part.has(path_key(old)) and not part.has(path_key(new)):
                    os.rename(part.file(path_key(old)), part.file(path_key(new)))
            self.folder.remove(CARD_CACHE)

    def set_as_latest(self, tree: Folder, root: str) -> None:
        """Record in a work tree's state folder that this is its latest session."""
        if tree.read_bytes("latest") != self.key.encode():
            if not tree.has(TREE_DOCUMENT):
                tree.write(TREE_DOCUMENT, {"root": root})
            tree.append_bytes("sessions", self.key.encode() + b"\n")
            tree.write_bytes("latest", self.key.encode())


def moved(value: Json, old: str, new: str) -> Json:
    """A copy of a JSON value, in which each path at or under `old` is under `new`."""
    if isinstance(value, dict):
        return {moved(key, old, new): moved(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [moved(item, old, new) for item in value]
    return new + value[len(old) :] if isinstance(value, str) and is_under(value, old) else value


def with_present_paths(record: Record, moves: Iterable[tuple[str, str, int]]) -> Record:
    for old, new, last_line in moves:
        if record["seq"] <= last_line:
            record = moved(record, old, new)
    return record


def latest_session(state: State, tree: Folder) -> Session | None:
    key = tree.read_bytes("latest")
    return Session(state, key.decode(errors="replace")) if key else None


def sessions_of(state: State, tree: Folder) -> list[Session]:
    """Return the sessions that ran in a work tree, oldest first."""
    keys = (tree.read_bytes("sessions") or b"").decode(errors="replace").split()
    return [Session(state, key) for key in dict.fromkeys(keys)]


def forget_sessions(tree: Folder, keys: set[str]) -> None:
    """Take sessions off a work tree's list. The caller holds its lock."""
    if keys:
        listed = (tree.read_bytes("sessions") or b"").decode(errors="replace").split()
        tree.write_bytes("sessions", "".join([f"{key}\n" for key in listed if key not in keys]).encode())
        if (tree.read_bytes("latest") or b"").decode(errors="replace") in keys:
            tree.remove("latest")
