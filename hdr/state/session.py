"""One conversation of a coding agent: its journal, its step counter and its open calls."""

from __future__ import annotations

import time

from hdr.state import journal
from hdr.state.home import file_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from hdr.state.folder import Folder
    from hdr.state.home import State

# A harness that crashes sends no last event, so a session this quiet counts as over.
QUIET_SECONDS = 6 * 3600


class Session:
    """`with session:` locks it, reads `memory` afresh, and saves it at the end.

    `memory` holds `harness`, `id`, `root`, `transcript`, `steps` (the last step's number), `seen`
    (the time of the last event), `ended`, and `head` (`seq`, `hash` and `size` of the journal).
    """

    def __init__(self, state: State, key: str) -> None:
        self.key = key
        self.folder = state.sessions / key  # other parts keep their per-session documents here
        self.journal_path = state.journals.file(f"{key}.jsonl")
        self._state = state
        self._memory: dict[str, Any] | None = None
        self._locks: list[Any] = []

    @classmethod
    def of(cls, state: State, harness: str, id: str) -> Session:
        return cls(state, f"{harness}-{file_name(id)}")

    @property
    def memory(self) -> dict[str, Any]:
        if self._memory is None:
            self._memory = self.folder.read_or_empty("session.json")
        return self._memory

    @property
    def is_live(self) -> bool:
        return not self.memory.get("ended") and time.time() - self.memory.get("seen", 0.0) < QUIET_SECONDS

    def __enter__(self) -> Session:
        lock = self.folder.lock()
        lock.__enter__()
        if not self._locks:
            self._memory = None
        self._locks.append(lock)
        return self

    def __exit__(self, *_: object) -> None:
        lock = self._locks.pop()
        try:
            if self._memory and not self._locks:
                self.folder.write("session.json", self._memory)
        finally:
            lock.__exit__()

    def next_step(self) -> int:
        with self:
            number: int = self.memory.get("steps", 0) + 1
            self.memory["steps"] = number
            return number

    def record(self, root: str, records: Iterable[Mapping[str, Any]]) -> None:
        """Append records, each with a `type`, about the project at `root`. They must hold no secret."""
        with self:
            memory = self.memory
            about = {"harness": memory.get("harness", ""), "session": memory.get("id", ""), "root": root}
            lines = [{**about, **record} for record in records]
            if lines:
                name = f"{self.key}.jsonl"
                memory["head"] = journal.append(self._state.journals, name, memory.get("head", {}), lines)

    def join(self, tree: Folder, root: str) -> None:
        """Note that this is the latest session of a work tree."""
        if tree.read_bytes("latest") != self.key.encode():
            tree.write("tree.json", {"root": root})
            tree.append_bytes("sessions", self.key.encode() + b"\n")
            tree.write_bytes("latest", self.key.encode())


def latest_session(state: State, tree: Folder) -> Session | None:
    key = tree.read_bytes("latest")
    return Session(state, key.decode(errors="replace")) if key else None


def sessions_of(state: State, tree: Folder) -> list[Session]:
    """The sessions that ran in a work tree, oldest first."""
    keys = (tree.read_bytes("sessions") or b"").decode(errors="replace").split()
    return [Session(state, key) for key in dict.fromkeys(keys)]
