"""Chooses the sessions that a command is about, and reads their records, past or as they are written."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from hdr.report.journal_lines import records_after
from hdr.report.journals import Journal
from hdr.state.home import State, file_name
from hdr.state.journal import FORMAT_VERSION, timestamp
from hdr.state.records import Record
from hdr.state.session import Session, latest_session, sessions_of
from hdr.util.errors import HdrError
from hdr.util.text import short_list
from hdr.workspace import Workspace

# Called with how many sessions there are, how many are done, and the share that is done of the next.
ProgressCallback = Callable[[int, int, float], None]
SelectionKind = Literal["latest", "session", "repository", "all", "bundles"]

GIT_SECONDS = 60  # how long a report waits for git in another project
_POLL_SECONDS = 0.25
# A journal that has not grown for this long is looked at only in every eighth poll.
_IDLE_SECONDS = 600
_POLLS_PER_FULL_SCAN = 8


@dataclass
class SessionFilter:
    session: str | None  # its id or key, or the start of either
    since: float  # in seconds since the epoch; 0 for any time
    everywhere: bool  # in every repository


@dataclass
class SessionSelection:
    kind: SelectionKind
    keys: list[str]  # oldest first
    open: Callable[[str], Journal]
    root: str | None = None  # None: every repository
    since: float = 0
    progress: ProgressCallback | None = None

    @property
    def is_local(self) -> bool:
        return self.kind != "bundles"

    def journals(self) -> Iterator[Journal]:
        for done, key in enumerate(self.keys):
            journal = self.open(key)
            if self.progress:
                journal.on_progress = partial(self.progress, len(self.keys), done)
            yield journal

    def records(self, journal: Journal) -> Iterator[Record]:
        earliest = timestamp(self.since) if self.since else ""
        return (record for record in journal.records() if record["time"] >= earliest)


def select(workspace: Workspace, wanted: SessionFilter, *, latest: bool = False) -> SessionSelection:
    """With `latest`, the default is this repository's latest session; without it, all of its sessions."""
    state, since = workspace.state, wanted.since
    kind: SelectionKind
    if wanted.session is not None:
        kind, keys = "session", [find_key(_all_keys(state), wanted.session)]
    elif wanted.everywhere:
        kind, keys = "all", _all_keys(state)
    elif latest and not since:
        found = latest_session(state, workspace.tree_state)
        kind, keys = "latest", [found.key] if found else []
    else:
        kind, keys = "repository", [found.key for found in sessions_of(state, workspace.tree_state)]
    written = {key: _last_written(Session(state, key)) for key in keys}
    keys = sorted([key for key in keys if written[key] >= since], key=written.__getitem__)
    root = None if kind in ("all", "session") else workspace.root
    return SessionSelection(kind, keys, lambda key: Journal.of(Session(state, key)), root, since)


def _journal_keys(state: State) -> set[str]:
    return {name.removesuffix(".jsonl") for name in state.journals.names() if name.endswith(".jsonl")}


def _all_keys(state: State) -> list[str]:
    """Return the key of every session, also of those whose journal has been removed."""
    keys = _journal_keys(state)
    others = [key for key in state.sessions.names() if key not in keys]
    return sorted(keys) + [key for key in others if Session(state, key).data.get("head")]


def _last_written(session: Session) -> float:
    try:
        return os.path.getmtime(session.journal_path)
    except FileNotFoundError:
        return float(session.data.get("seen", 0))


def find_key(keys: list[str], name: str) -> str:
    """Return the key of the session whose id or key is `name`, or else starts with it."""
    found = [key for key in keys if name == key or key.partition("-")[2] == file_name(name)]
    if name and not found:
        found = [key for key in keys if key.startswith(name) or key.partition("-")[2].startswith(name)]
    if not found:
        raise HdrError(f"there is no session {name!r}", hint="`hdr report --all` lists the sessions.")
    if len(found) > 1:
        message = f"{name!r} fits several sessions: {short_list(found, 5)}"
        raise HdrError(message, hint="Give more of its name.")
    return found[0]


class Follower:
    """Reads on from the present end of each selected journal. Sessions that begin later are picked up."""

    def __init__(self, workspace: Workspace, selection: SessionSelection) -> None:
        self._workspace, self._selection = workspace, selection
        self._offsets = {key: self._size(key) for key in self._keys()}
        self._last_growth: dict[str, float] = {}

    def records(self) -> Iterator[tuple[str, Record]]:
        """Yield each new record with its session's key, forever."""
        while True:
            for poll in range(_POLLS_PER_FULL_SCAN):
                recently = time.monotonic() - _IDLE_SECONDS
                active = [key for key, grown in self._last_growth.items() if grown > recently]
                for key in self._keys() if poll == 0 else active:
                    yield from self._new_records(key)
                time.sleep(_POLL_SECONDS)

    def _keys(self) -> list[str]:
        if self._selection.kind == "session" and self._selection.keys:
            return self._selection.keys
        if self._selection.kind == "all":
            return sorted(_journal_keys(self._workspace.state))
        return [session.key for session in sessions_of(self._workspace.state, self._workspace.tree_state)]

    def _size(self, key: str) -> int:
        try:
            return os.path.getsize(Session(self._workspace.state, key).journal_path)
        except OSError:
            return 0

    def _new_records(self, key: str) -> Iterator[tuple[str, Record]]:
        if self._size(key) > self._offsets.setdefault(key, 0):
            self._last_growth[key] = time.monotonic()
            path = Session(self._workspace.state, key).journal_path
            for record, end in records_after(path, self._offsets[key]):
                self._offsets[key] = end
                if record and record["v"] <= FORMAT_VERSION:
                    yield key, record
