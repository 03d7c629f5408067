"""One tool call as hdr remembers it between its before- and after-event."""

from __future__ import annotations

from hdr.effects.model import Run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

# Variables may hold secrets, and spans mean nothing without the text.
_UNKEPT = ("spans", "variables")


class Step:
    def __init__(
        self,
        session: str,
        call: str,
        number: int,
        label: str,
        started: float,
        *,
        read_only: bool = False,
        opaque: bool = False,
        background: bool = False,
        shows_content: bool = False,
        targets: Sequence[str] = (),
        runs: Sequence[Run] = (),
        asked: Sequence[str] = (),
        approved: Sequence[str] = (),
    ) -> None:
        self.session = session  # `Session.key`
        self.call = call  # `Call.id`
        self.number = number  # counts a session's calls from 1
        self.label = label  # one short line with no secrets: `make build`, `Edit src/app.py`
        self.started = started
        self.read_only = read_only
        self.opaque = opaque
        self.background = background
        self.shows_content = shows_content
        self.targets = targets  # absolute paths that it is known to change
        self.runs = runs
        self.asked = asked  # absolute paths that a question named; approved once the call has run
        self.approved = approved  # absolute files or folders that a person let it change

    def to_json(self) -> dict[str, Any]:
        runs = [{key: value for key, value in vars(run).items() if key not in _UNKEPT} for run in self.runs]
        return {**vars(self), "runs": runs}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Step:
        return cls(**{**fields, "runs": [Run(**run) for run in fields["runs"]]})


class Change:
    """A file that a step `added`, `modified` or `deleted`, by its path from the work tree's root."""

    def __init__(self, path: str, kind: str) -> None:
        self.path = path
        self.kind = kind


class Notes:
    """What the parts of hdr have to say about one event. The engine delivers it."""

    def __init__(self) -> None:
        self.agent: list[str] = []
        self.person: list[str] = []
        self.blocks: list[str] = []  # reasons why the agent may not stop yet
        self.records: list[dict[str, Any]] = []

    def record(self, type: str, **fields: object) -> None:
        """Add a line to the session's journal."""
        self.records.append({"type": type, **fields})
