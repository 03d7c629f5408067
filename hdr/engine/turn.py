"""The bookkeeping around one event. No failure in it ever changes a verdict."""

from __future__ import annotations

import time

from hdr import __version__
from hdr.events import Reply
from hdr.policy.active import active_policy
from hdr.secrets.masking import redact
from hdr.secrets.records import without_secrets
from hdr.state.calls import OpenCalls
from hdr.state.home import digest
from hdr.state.session import Session
from hdr.step import Notes
from hdr.workspace import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from types import TracebackType
    from typing import Literal

    from hdr.events import Event

_MARK_LENGTH = 12
_MOST_MARKS = 128


class Turn:
    def __init__(self, event: Event, environ: Mapping[str, str], settle: Callable[[Reply], None]) -> None:
        self.event = event
        self.settle = settle  # takes the reply that stands if the deadline passes from here on
        self.workspace = Workspace(event.cwd, environ)
        self.workspace.in_hook = True
        self.session = Session.of(self.workspace.state, event.harness, event.session)
        self.calls = OpenCalls(self.session)
        self.notes = Notes()
        self._workspaces = {self.workspace.root: self.workspace}
        self._started = time.perf_counter()
        self._faults: list[str] = []

    @property
    def milliseconds(self) -> float:
        return round((time.perf_counter() - self._started) * 1000, 1)

    def workspace_at(self, root: str) -> Workspace:
        """A call ends in the work tree where it began, wherever it has taken the session."""
        if root not in self._workspaces:
            self._workspaces[root] = Workspace(root, self.workspace.environ)
            self._workspaces[root].in_hook = True
            self._workspaces[root].cwd = self.workspace.cwd  # suggested commands run from there
        return self._workspaces[root]

    def close(self) -> None:
        """No git stays behind."""
        for workspace in self._workspaces.values():
            if workspace.tree:
                workspace.tree.forget()

    def guard(self, part: str) -> Guard:
        return Guard(self, part)

    def books(self, workspace: Workspace | None = None, *, tree: bool = True) -> Books:
        return Books(self, workspace or self.workspace, tree)

    def fail(self, part: str, error: BaseException) -> None:
        from hdr.state.crash import describe

        message = redact(describe(error, self.workspace.state))
        if message not in self._faults:
            self._faults.append(message)
            self.notes.record("fault", part=part, message=message)
            if self.is_news(message):
                self.notes.person.append(f"hdr could not keep its {part}: {message}")

    def is_news(self, text: str) -> bool:
        """True once in a session for each text, and always where the session cannot remember."""
        try:
            with self.session:
                return self._add_mark("told", text)
        except Exception:
            return True

    def is_first(self, mark: str) -> bool:
        """Whether this event is new. A user's and a project's registration may both deliver it."""
        return self._add_mark("recent", mark)

    def forget(self, mark: str) -> None:
        marks = self.session.data.get("recent", "")
        self.session.data["recent"] = marks.replace(f"{digest(mark)[:_MARK_LENGTH]} ", "")

    def _add_mark(self, key: Literal["recent", "told"], text: str) -> bool:
        marks, mark = self.session.data.get(key, ""), f"{digest(text)[:_MARK_LENGTH]} "
        if mark in marks:
            return False
        self.session.data[key] = (marks + mark)[-_MOST_MARKS * (_MARK_LENGTH + 1) :]
        return True

    def enter_session(self, workspace: Workspace) -> None:
        event, memory = self.event, self.session.data
        is_new = "id" not in memory
        memory |= {"harness": event.harness, "id": event.session, "root": self.workspace.root}
        memory |= {"seen": time.time(), "ended": memory.get("ended") and event.kind == "session_end"}
        if event.transcript and not event.subagent:
            memory["transcript"] = event.transcript
        self.session.set_as_latest(workspace.tree_state, workspace.root)
        if is_new:
            self.record_start()

    def record_start(self) -> None:
        start = {
            "source": self.event.start_reason,
            "transcript": self.event.transcript,
            "version": __version__,
        }
        self.notes.records.insert(0, {"type": "start", **start})

    def flush(self, workspace: Workspace) -> None:
        records, self.notes.records = self.notes.records, []
        self.session.record(workspace.root, [without_secrets(record, workspace) for record in records])

    def mention_policy(self) -> None:
        """Say once what keeps the policy files from applying as they stand."""
        policy = active_policy(self.workspace)
        if policy.problems:
            stands = (
                "calls that write are stopped" if policy.is_unusable else "the accepted policy stays in force"
            )
            text = (
                f"hdr cannot load {policy.problems[0]}. Until that is mended, {stands}. See `hdr validate`."
            )
        elif policy.has_unaccepted_changes or policy.accepted.waiting:
            text = "hdr: a part of the policy waits for a person. `hdr accept --policy` shows and accepts it."
        else:
            return
        if self.is_news(f"{text}{policy.policies[-1].digest}"):
            self.notes.person.append(text)
            self.notes.agent += [text] if policy.problems else []

    def reply(self, reply: Reply | None = None) -> Reply:
        """Add the notes to a reply. What this event cannot carry to the agent waits for the next."""
        reply = reply or Reply()
        context = self.notes.agent
        if context and not self.event.can_add_context and reply.decision != "pass":
            reply.reason = "\n".join([*context, reply.reason])
            context = []
        elif (context and not self.event.can_add_context) or (
            self.event.can_add_context and self._has_held_notes()
        ):
            with self.guard("journal"), self.session:
                context = [*self.session.data.pop("held", []), *context]
                if not self.event.can_add_context:
                    self.session.data["held"], context = [redact(note) for note in context[-20:]], []
        reply.context = "\n".join(dict.fromkeys(context))
        reply.notice = "\n".join(dict.fromkeys(self.notes.person))
        return reply

    def _has_held_notes(self) -> bool:
        try:
            return self.event.kind in ("before", "after", "session_start") and "held" in self.session.data
        except Exception:
            return False


def expect_snapshot(workspace: Workspace) -> None:
    """A whole snapshot is due, and most of its cost is a `git status` that can start already."""
    is_wanted = active_policy(workspace).settings["snapshots"]["enabled"]
    if workspace.tree and is_wanted and workspace.root not in (workspace.home, "/"):
        workspace.tree.expect_status()


class Guard:
    """Turns the failure of one part into a note, so that the other parts go on."""

    def __init__(self, turn: Turn, part: str) -> None:
        self._turn, self._part = turn, part

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if isinstance(error, Exception):
            self._turn.fail(self._part, error)
        return isinstance(error, Exception)


class Books:
    """Holds the work tree's lock and then the session's, and writes the notes to the journal at the end."""

    def __init__(self, turn: Turn, workspace: Workspace, tree: bool) -> None:
        self._turn, self._workspace = turn, workspace
        self._tree_lock = workspace.tree_state.lock() if tree else None

    def __enter__(self) -> None:
        if self._tree_lock:
            self._tree_lock.__enter__()
            if self._tree_lock.waited and self._workspace.tree:
                self._workspace.tree.forget()  # what git said before is older than another hook's snapshot
        try:
            self._turn.session.__enter__()
        except BaseException:
            self._release_tree()
            raise
        with self._turn.guard("journal"):
            self._turn.enter_session(self._workspace)

    def __exit__(self, *_: object) -> None:
        try:
            try:
                self._turn.flush(self._workspace)
            finally:
                self._turn.session.__exit__()
        finally:
            self._release_tree()

    def _release_tree(self) -> None:
        if self._tree_lock:
            self._tree_lock.__exit__()
