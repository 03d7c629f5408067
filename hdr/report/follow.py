"""New records, as the hooks write them."""

import os
import time
from collections.abc import Callable, Iterator

from hdr.report.journals import Record, records_after
from hdr.state.journal import FORMAT_VERSION
from hdr.state.session import Session, sessions_of
from hdr.workspace import Workspace

PAUSE = 0.25
# A journal that has been quiet for this long is looked at less often.
QUIET_SECONDS = 600
ROUNDS_PER_SWEEP = 8


class Follower:
    """Starts at the present end of each journal. Sessions that begin later are picked up."""

    def __init__(self, workspace: Workspace, only: str | None, everywhere: bool) -> None:
        self._workspace = workspace
        self._keys: Callable[[], list[str]]
        if only:
            self._keys = lambda: [only]
        elif everywhere:
            self._keys = lambda: [name.removesuffix(".jsonl") for name in workspace.state.journals.names()]
        else:
            self._keys = lambda: [
                session.key for session in sessions_of(workspace.state, workspace.tree_state)
            ]
        self._offsets = {key: self._size(key) for key in self._keys()}
        self._active: dict[str, float] = {}

    def _size(self, key: str) -> int:
        try:
            return os.path.getsize(Session(self._workspace.state, key).journal_path)
        except OSError:
            return 0

    def records(self) -> Iterator[tuple[str, Record]]:
        """Each with its session's key, without end."""
        while True:
            for round in range(ROUNDS_PER_SWEEP):
                lately = time.monotonic() - QUIET_SECONDS
                keys = [key for key, seen in self._active.items() if seen > lately] if round else self._keys()
                for key in keys:
                    yield from self._new(key)
                time.sleep(PAUSE)

    def _new(self, key: str) -> Iterator[tuple[str, Record]]:
        if self._size(key) > self._offsets.setdefault(key, 0):
            self._active[key] = time.monotonic()
            for record, end in records_after(
                Session(self._workspace.state, key).journal_path, self._offsets[key]
            ):
                self._offsets[key] = end
                if record and record["v"] <= FORMAT_VERSION:
                    yield key, record
