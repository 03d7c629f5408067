"""Which sessions a command is about."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from hdr.report.journals import Journal, Record
from hdr.state.home import file_name
from hdr.state.journal import timestamp
from hdr.state.session import Session, latest_session, sessions_of
from hdr.util.errors import HdrError
from hdr.util.text import short_list
from hdr.workspace import Workspace

# Told how many sessions have been dealt with, and how many there are.
Progress = Callable[[float, int], None]


@dataclass
class Selection:
    kind: str  # latest, session, repository, all or bundles
    keys: list[str]  # oldest first
    open: Callable[[str], Journal]
    root: str | None = None  # None: every repository
    since: float = 0
    progress: Progress | None = None

    @property
    def is_local(self) -> bool:
        return self.kind != "bundles"

    def journals(self) -> Iterator[Journal]:
        for done, key in enumerate(self.keys):
            journal = self.open(key)
            if self.progress:
                journal.on_progress = partial(self._advance, done)
            yield journal

    def _advance(self, done: int, share: float) -> None:
        if self.progress:
            self.progress(done + share, len(self.keys))

    def records(self, journal: Journal) -> Iterator[Record]:
        earliest = timestamp(self.since) if self.since else ""
        for record in journal.records():
            if record["time"] >= earliest:
                yield record

    def to_json(self) -> dict[str, object]:
        return {"kind": self.kind, "root": self.root, "since": timestamp(self.since) if self.since else None}


def select(
    workspace: Workspace, *, session: str | None, since: float, everywhere: bool, latest: bool = False
) -> Selection:
    """With `latest`, the default is the latest session here; without it, every session here."""
    state = workspace.state
    if session is not None:
        kind, keys = "session", [named(_all_keys(workspace), session)]
    elif everywhere:
        kind, keys = "all", _all_keys(workspace)
    elif latest and not since:
        found = latest_session(state, workspace.tree_state)
        kind, keys = "latest", [found.key] if found else []
    else:
        kind, keys = "repository", [found.key for found in sessions_of(state, workspace.tree_state)]
    written = {key: _last_written(Session(state, key)) for key in keys}
    keys = sorted([key for key in keys if written[key] >= since], key=written.__getitem__)
    root = None if kind in ("all", "session") else workspace.root
    return Selection(kind, keys, lambda key: Journal.of(Session(state, key)), root, since)


def _all_keys(workspace: Workspace) -> list[str]:
    """Also of the sessions whose journal has been removed."""
    keys = {
        name.removesuffix(".jsonl") for name in workspace.state.journals.names() if name.endswith(".jsonl")
    }
    others = [key for key in workspace.state.sessions.names() if key not in keys]
    return sorted(keys) + [key for key in others if Session(workspace.state, key).data.get("head")]


def _last_written(session: Session) -> float:
    try:
        return os.path.getmtime(session.journal_path)
    except FileNotFoundError:
        return float(session.data.get("seen", 0))


def named(keys: list[str], name: str) -> str:
    """The key of the session with this id or key, or with one that starts so."""
    exact = [key for key in keys if name == key or key.partition("-")[2] == file_name(name)]
    found = exact or [
        k for k in keys if name and (k.startswith(name) or k.partition("-")[2].startswith(name))
    ]
    if not found:
        raise HdrError(f"there is no session {name!r}", hint="`hdr report --all` lists the sessions.")
    if len(found) > 1:
        raise HdrError(
            f"{name!r} fits several sessions: {short_list(found, 5)}", hint="Give more of its name."
        )
    return found[0]
