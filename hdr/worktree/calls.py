"""The calls that have started and not yet ended.

A `Step` is what hdr knows of one call. A session keeps each of its steps as an `OpenCall` until the call
ends. The steps that may write are also listed for their work tree, across sessions, in `RunningCalls`.
"""

from __future__ import annotations

import os
import time

from hdr.effects.model import Run
from hdr.state.home import Folder, file_name
from hdr.state.session import MAX_IDLE_SECONDS, Session
from hdr.util.hints import Sequence, TypedDict, fast_dataclass
from hdr.util.jsontext import JsonObject
from hdr.util.paths import is_under

# A harness that crashes never ends its calls. They count as running for this long after its latest event.
CALL_TIMEOUT_SECONDS = 15 * 60
_MAX_WORDS_OF_A_RUN = 12
# The stored keys that differ from the names of the fields.
_STEP_KEYS = {"call_id": "call", "asked_paths": "asked", "approved_paths": "approved"}
_OPEN_CALL_KEYS = {"approval_code": "code", "was_asked": "asked", "subagent": "agent", "event_keys": "marks"}
_OPEN_CALL_KEYS |= {"rewritten_digest": "rewritten", "in_background": "launched"}


@fast_dataclass
class Step:
    """One numbered call of a session. It is stored on disk, so it holds no secret."""

    session: str  # `Session.key`
    call_id: str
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
    asked_paths: Sequence[str] = ()  # the absolute paths that hdr asked a person about
    approved_paths: Sequence[str] = ()  # the absolute files or folders that a person allowed it to change
    reflog_size: int | None = None  # of HEAD's reflog when it started, if it can run git

    def has_target(self, path: str) -> bool:
        """Whether the call is known to change an absolute path."""
        return any(is_under(path, target) for target in self.targets)

    def is_approved(self, path: str) -> bool:
        return any(is_under(path, approved) for approved in self.approved_paths)

    def to_json(self) -> JsonObject:
        return _to_stored({**vars(self), "runs": [_run_to_json(run) for run in self.runs]}, _STEP_KEYS)

    @classmethod
    def from_json(cls, fields: JsonObject) -> Step:
        return cls(**_from_stored({**fields, "runs": [Run(**run) for run in fields["runs"]]}, _STEP_KEYS))


def _to_stored(fields: JsonObject, keys: dict[str, str]) -> JsonObject:
    return {keys.get(name, name): value for name, value in fields.items()}


def _from_stored(stored: JsonObject, keys: dict[str, str]) -> JsonObject:
    return _to_stored(stored, {key: name for name, key in keys.items()})


def _run_to_json(run: Run) -> JsonObject:
    # Variables may hold secrets, and spans mean nothing without the command's text.
    omitted = ("spans", "variables", "git", "script")
    return {key: value for key, value in vars(run).items() if key not in omitted}


@fast_dataclass
class OpenCall:
    """A step, with what its before-event leaves for the event that ends it."""

    step: Step
    root: str  # of the work tree in which it started
    approval_code: str = ""
    was_asked: bool = False  # the harness was told to ask a person
    subagent: str = ""  # the one that made the call; empty for the main agent
    event_keys: Sequence[str] = ()  # by which a repeat of its before-event is recognised
    rewritten_digest: str = ""  # of the command that replaced the call's own
    in_background: bool = False  # the call has returned, and its command goes on
    # If an event can tell of that command's end: `Result.background_id`, the masked command and its folder.
    background_command: Sequence[str] = ()
    predicted: dict[str, str] = {}  # if it was asked: by absolute path, the digest of its edits' result


class OpenCalls:
    """One session's open calls. Each has its own file, so that a hook reads only the one that it needs."""

    def __init__(self, session: Session) -> None:
        self._folder = session.folder / "open"

    def get(self, call_id: str) -> OpenCall | None:
        return self._read(file_name(call_id))

    def all(self) -> list[OpenCall]:
        calls = filter(None, map(self._read, self._folder.names()))
        return sorted(calls, key=lambda call: call.step.number)

    def has_any(self) -> bool:
        return bool(self._folder.names())

    def save(self, call: OpenCall) -> None:
        fields = _to_stored({**vars(call), "step": call.step.to_json()}, _OPEN_CALL_KEYS)
        if not call.background_command:
            del fields["background_command"]  # an earlier hdr cannot read a call that has this key
        self._folder.write(file_name(call.step.call_id), fields)

    def remove(self, call_id: str) -> None:
        self._folder.remove(file_name(call_id))

    def note_after_event(self, call_id: str, *, arrived: bool) -> None:
        """The mark is an empty file, which even a full disk has room for."""
        if arrived:
            self._folder.append_bytes(f".{file_name(call_id)}.ran", b"")
        else:
            self._folder.remove(f".{file_name(call_id)}.ran")

    def had_after_event(self, call_id: str) -> bool:
        return self._folder.has(f".{file_name(call_id)}.ran")

    def _read(self, name: str) -> OpenCall | None:
        fields = _from_stored(self._folder.read_or_empty(name), _OPEN_CALL_KEYS)
        return OpenCall(**{**fields, "step": Step.from_json(fields["step"])}) if fields else None


class UnrecordedCalls:
    """The calls in one work tree that hdr could not record. Each is an empty file, which needs no lock."""

    def __init__(self, tree_state: Folder) -> None:
        self._folder = tree_state / "unrecorded"

    def add(self, session: str, call_id: str) -> None:
        try:
            self._folder.append_bytes(f"{session} {file_name(call_id)}", b"")
        except OSError:
            pass  # the person has been asked, or told of the fault

    def remove(self, step: Step) -> None:
        self._folder.remove(f"{step.session} {file_name(step.call_id)}")

    def steps(self) -> list[Step]:
        """Nothing is known of these calls, so each is opaque and has no number."""
        steps = []
        for name in self._folder.names():
            session, _, call_id = name.partition(" ")
            try:
                started = os.path.getmtime(self._folder.file(name))
            except FileNotFoundError:
                continue
            steps.append(Step(session, call_id, 0, "a call that hdr could not record", started, opaque=True))
        return steps


class RunningCall(TypedDict):
    """The fields of a `Step` that tell what it could change."""

    session: str
    number: int
    label: str
    opaque: bool
    background: bool
    targets: list[str]
    asked: list[str]
    approved: list[str]
    runs: list[JsonObject]
    until: float  # after this time, the call is taken to have ended


class RunningCalls:
    """The calls of all sessions that may be writing in one work tree.

    The methods change `stored` in place. It is saved with the baseline, in one write, so that a comparison
    and the calls that it considered always agree.
    """

    def __init__(self, stored: list[RunningCall]) -> None:
        self._stored = stored
        self._now = time.time()

    def steps(self) -> list[tuple[Step, float]]:
        """Each call, and the time until which it can have changed files."""
        found = []
        for call in self._stored:
            fields = {key: value for key, value in call.items() if key != "until"}
            found.append((Step.from_json({"call": "", "started": 0.0, **fields}), call["until"]))
        return found

    def add(self, step: Step) -> None:
        self.remove(step)
        writers = filter(_could_cause_changes, step.runs)
        runs = [_run_to_json(run) | {"words": list(run.words[:_MAX_WORDS_OF_A_RUN])} for run in writers]
        self._stored.append(
            {
                "session": step.session,
                "number": step.number,
                "label": step.label,
                "opaque": step.opaque,
                "background": False,
                "targets": list(step.targets),
                "asked": list(step.asked_paths),
                "approved": list(step.approved_paths),
                "runs": runs,
                "until": self._now + CALL_TIMEOUT_SECONDS,
            }
        )

    def is_overdue(self, step: Step) -> bool:
        """Whether comparisons have stopped counting it as running."""
        return not any(c["number"] == step.number and c["until"] >= self._now for c in self._of(step.session))

    def remove(self, step: Step) -> None:
        self._drop([call for call in self._of(step.session) if call["number"] == step.number])

    def send_to_background(self, step: Step) -> None:
        for call in self._of(step.session):
            if call["number"] == step.number:
                call["background"] = True

    def remove_all(self, session: str, *, background_running: bool | None) -> None:
        """Background calls stay, unless the harness says that none is running."""
        self._drop([c for c in self._of(session) if not c["background"] or background_running is False])
        if background_running:
            for call in self._of(session):
                call["until"] = self._now + MAX_IDLE_SECONDS

    def renew(self, session: str) -> None:
        """The session has sent an event, so those of its calls that have not expired get more time."""
        for call in self._of(session):
            if call["until"] >= self._now:
                call["until"] = max(call["until"], self._now + CALL_TIMEOUT_SECONDS)

    def remove_expired(self, session: str) -> None:
        """The calls of other sessions are kept longer, since they may still report their end."""
        self._drop([call for call in self._of(session) if call["until"] < self._now])
        self._drop([call for call in self._stored if call["until"] + MAX_IDLE_SECONDS < self._now])

    def _of(self, session: str) -> list[RunningCall]:
        return [call for call in self._stored if call["session"] == session]

    def _drop(self, calls: list[RunningCall]) -> None:
        self._stored[:] = [call for call in self._stored if call not in calls]


def _could_cause_changes(run: Run) -> bool:
    """False only for a remote run, `--help`, and a wrapper such as `env`. `uv run` may update a lockfile."""
    only_informs = list(run.words[1:]) in (["--version"], ["--help"])
    return not run.remote and not only_informs and (run.opaque or not run.is_wrapper)
