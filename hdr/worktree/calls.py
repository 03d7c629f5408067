"""The calls that have started and not yet ended.

A `Step` is what hdr knows of one call. A session keeps each of its steps as an `OpenCall` until the call
ends. The steps that may write are also listed for their work tree, across sessions, in its baseline.
"""

from __future__ import annotations

from hdr.effects.model import Run
from hdr.state.home import file_name
from hdr.state.session import Session
from hdr.util.hints import Sequence, record
from hdr.util.jsontext import JsonObject
from hdr.util.paths import is_under


@record
class Step:
    """One numbered call of a session. It is stored on disk, so it holds no secret."""

    session: str  # `Session.key`
    call: str  # `Call.id`
    number: int  # counts a session's calls from 1
    label: str  # one short line, such as `make build` or `Edit src/app.py`
    started: float
    # These six are copied from the call's `Plan`.
    read_only: bool = False
    opaque: bool = False
    background: bool = False
    shows_content: bool = False
    targets: Sequence[str] = ()
    runs: Sequence[Run] = ()
    asked: Sequence[str] = ()  # the absolute paths that hdr asked a person about
    approved: Sequence[str] = ()  # the absolute files or folders that a person allowed it to change

    def names(self, path: str) -> bool:
        """Whether the call is known to change an absolute path."""
        return any(is_under(path, target) for target in self.targets)

    def is_approved(self, path: str) -> bool:
        return any(is_under(path, approved) for approved in self.approved)

    def to_json(self) -> JsonObject:
        return {**vars(self), "runs": [run_to_json(run) for run in self.runs]}

    @classmethod
    def from_json(cls, fields: JsonObject) -> Step:
        return cls(**{**fields, "runs": [Run(**run) for run in fields["runs"]]})


def run_to_json(run: Run) -> JsonObject:
    # Variables may hold secrets, and spans mean nothing without the command's text.
    return {key: value for key, value in vars(run).items() if key not in ("spans", "variables")}


@record
class OpenCall:
    """A step, with what its before-event leaves for the event that ends it. Fields are stored by name."""

    step: Step
    root: str  # of the work tree in which it started
    code: str = ""  # the approval code that the call was given
    asked: bool = False  # the harness was told to ask a person
    agent: str = ""  # the subagent that made the call; empty for the main agent
    marks: Sequence[str] = ()  # the keys by which a repeat of its before-event is recognised
    rewritten: str = ""  # the digest of the command that replaced the call's own
    launched: bool = False  # the call has returned, and its command goes on in the background


class OpenCalls:
    """One session's open calls. Each has its own file, so that no hook pays for those that never ended."""

    def __init__(self, session: Session) -> None:
        self._folder = session.folder / "open"

    def get(self, call_id: str) -> OpenCall | None:
        return self._read(file_name(call_id))

    def all(self) -> list[OpenCall]:
        calls = filter(None, map(self._read, self._folder.names()))
        return sorted(calls, key=lambda call: call.step.number)

    def save(self, call: OpenCall) -> None:
        self._folder.write(file_name(call.step.call), {**vars(call), "step": call.step.to_json()})

    def remove(self, call_id: str) -> None:
        self._folder.remove(file_name(call_id))

    def _read(self, name: str) -> OpenCall | None:
        fields = self._folder.read_or_empty(name)
        return OpenCall(**{**fields, "step": Step.from_json(fields["step"])}) if fields else None
