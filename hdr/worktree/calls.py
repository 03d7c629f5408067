"""The calls that have started and not yet ended.

A `Step` is what hdr knows of one call. A session keeps each of its steps as an `OpenCall` until the call
ends. The steps that may write are also listed for their work tree, across sessions, in `RunningCalls`.
"""

from __future__ import annotations

import time

from hdr.effects.model import Run
from hdr.state.home import file_name
from hdr.state.session import QUIET_SECONDS, Session
from hdr.util.hints import Sequence, TypedDict, record
from hdr.util.jsontext import JsonObject
from hdr.util.paths import is_under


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


# A harness that crashes sends no last event. Its calls count for this long after its latest event.
GRACE_SECONDS = 15 * 60
_MAX_WORDS_OF_A_RUN = 12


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
        return {**vars(self), "runs": [_run_to_json(run) for run in self.runs]}

    @classmethod
    def from_json(cls, fields: JsonObject) -> Step:
        return cls(**{**fields, "runs": [Run(**run) for run in fields["runs"]]})


def _run_to_json(run: Run) -> JsonObject:
    # Variables may hold secrets, and spans mean nothing without the command's text.
    return {key: value for key, value in vars(run).items() if key not in ("spans", "variables")}


class OpenCall:
    """A step, with what its before-event leaves for the event that ends it. Attributes are stored by name."""

    code = ""  # the approval code that the call was given
    asked = False  # the harness was told to ask a person
    agent = ""  # the subagent that made the call; empty for the main agent
    marks: Sequence[str] = ()  # the keys by which a repeat of its before-event is recognised
    rewritten = ""  # the digest of the command that replaced the call's own
    launched = False  # the call has returned, and its command goes on in the background

    def __init__(self, step: Step, root: str) -> None:
        self.step = step
        self.root = root  # of the work tree in which it started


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
        if not fields:
            return None
        call = OpenCall(Step.from_json(fields.pop("step")), fields["root"])
        vars(call).update(fields)
        return call


class RunningCalls:
    """The calls of all sessions that may be writing in one work tree.

    The methods change `stored` in place. It is saved with the baseline, in one write, so that a comparison
    and the calls that it considered cannot get out of step.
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

    def start(self, step: Step) -> None:
        self.finish(step)
        runs = [
            _run_to_json(run) | {"words": list(run.words[:_MAX_WORDS_OF_A_RUN])}
            for run in step.runs
            if _may_write(run)
        ]
        self._stored.append(
            {
                "session": step.session,
                "number": step.number,
                "label": step.label,
                "opaque": step.opaque,
                "background": False,
                "targets": list(step.targets),
                "asked": list(step.asked),
                "approved": list(step.approved),
                "runs": runs,
                "until": self._now + GRACE_SECONDS,
            }
        )

    def finish(self, step: Step) -> None:
        self._remove([call for call in self._of(step.session) if call["number"] == step.number])

    def send_to_background(self, step: Step) -> None:
        for call in self._of(step.session):
            if call["number"] == step.number:
                call["background"] = True

    def finish_all(self, session: str, *, background_running: bool | None) -> None:
        """Background calls stay, unless the harness says that none is running."""
        self._remove([c for c in self._of(session) if not c["background"] or background_running is False])
        if background_running:
            for call in self._of(session):
                call["until"] = self._now + QUIET_SECONDS

    def renew(self, session: str) -> None:
        """The session has sent an event, so those of its calls that have not expired get more time."""
        for call in self._of(session):
            if call["until"] >= self._now:
                call["until"] = max(call["until"], self._now + GRACE_SECONDS)

    def remove_expired(self, session: str) -> None:
        """The calls of other sessions are kept longer, since they may still report their end."""
        self._remove([call for call in self._of(session) if call["until"] < self._now])
        self._remove([call for call in self._stored if call["until"] + QUIET_SECONDS < self._now])

    def _of(self, session: str) -> list[RunningCall]:
        return [call for call in self._stored if call["session"] == session]

    def _remove(self, calls: list[RunningCall]) -> None:
        self._stored[:] = [call for call in self._stored if call not in calls]


def _may_write(run: Run) -> bool:
    """`uv run pytest` may update the lockfile. `env` and `uv --version` write nothing."""
    only_informs = list(run.words[1:]) in (["--version"], ["--help"])
    return not run.remote and not only_informs and (run.opaque or not run.is_wrapper)


def is_approved(path: str, steps: Sequence[Step]) -> bool:
    """Whether a person approved of a change that one of these calls made.

    The harness's prompt sends no event when a person says yes. So a change to a path that hdr asked about
    counts as approved, if no other foreground call could have made it.
    """
    if any(step.is_approved(path) for step in steps):
        return True
    waiting = [step for step in steps if any(is_under(path, asked) for asked in step.asked)]
    return bool(waiting) and all(step in waiting or step.background for step in steps)
