"""What the handler of one event works with: the project, the session, their locks and the notes."""

from __future__ import annotations

import time

from hdr import __version__
from hdr.checks.protocol import Check, Notes
from hdr.events import Call, Event, Reply
from hdr.policy.active import active_policy
from hdr.secrets.masking import redact, redact_record
from hdr.state.home import DATA_INDEX_FOLDER, StateError, digest
from hdr.state.session import WORKING_EVENTS, Session
from hdr.util.hints import TYPE_CHECKING, Callable, Literal, Mapping
from hdr.workspace import Workspace
from hdr.worktree.calls import OpenCalls

if TYPE_CHECKING:
    from types import TracebackType

    from hdr.state.records import StartRecord


# A session remembers this many events, and this many `once_per_session` texts, by their shortened digests.
_MAX_DIGESTS = 128
_DIGEST_LENGTH = 12
_MAX_ROOTS = 50
_MAX_SAVED_NOTES = 20


class EventContext:
    def __init__(
        self, event: Event, environ: Mapping[str, str], save_early_reply: Callable[[Reply], None]
    ) -> None:
        self.event = event
        self.save_early_reply = save_early_reply  # the hook sends that reply if the rest fails or is too slow
        self.workspace = Workspace(event.cwd, environ)
        self.workspace.in_hook = True
        self.workspace.is_unattended = not event.is_attended
        self.session = Session.of(self.workspace.state, event.harness, event.session)
        self.open_calls = OpenCalls(self.session)
        self.notes = Notes()
        self.sandbox: str | None = None  # what confines the session, if this event has found that out
        self._workspaces = {self.workspace.root: self.workspace}
        self._started = time.perf_counter()
        self._faults: list[str] = []
        # By part, why hdr's state could not be read, written or locked.
        self.storage_faults: dict[str, str] = {}

    @property
    def elapsed_ms(self) -> float:
        return round((time.perf_counter() - self._started) * 1000, 1)

    def workspace_at(self, root: str) -> Workspace:
        """The workspace of another work tree, such as the one in which a call began before its `cd`."""
        if root not in self._workspaces:
            self._workspaces[root] = Workspace(root, self.workspace.environ)
            self._workspaces[root].in_hook = True
            self._workspaces[root].is_unattended = self.workspace.is_unattended
            self._workspaces[root].cwd = self.workspace.cwd  # suggested commands run from there
        return self._workspaces[root]

    def stop_git_processes(self) -> None:
        """End any `git status` that was started early and then not needed."""
        for workspace in self._workspaces.values():
            if workspace.tree:
                workspace.tree.discard_status()

    # The checks

    def for_each_check(self, workspace: Workspace, action: Callable[[Check], None]) -> None:
        """A check that fails does not keep the others from running. The caller holds the locks."""
        from hdr.checks.registry import checks_of

        for check in checks_of(workspace):
            with self.catch_faults(check.name):
                action(check)

    def refresh_checks(self) -> None:
        with self.catch_faults("journal"), self.locks():
            self.for_each_check(self.workspace, lambda check: check.refresh(self.session, self.notes))

    # Faults

    def catch_faults(self, part: str) -> FaultCatcher:
        """A context manager that suppresses an exception, and records a fault with `part` as its label."""
        return FaultCatcher(self, part)

    def record_fault(self, part: str, error: BaseException) -> None:
        from hdr.state.crash import describe

        message = redact(describe(error, self.workspace.state))
        if isinstance(error, OSError | StateError):
            self.storage_faults[part] = message
        if message not in self._faults:
            self._faults.append(message)
            self.notes.records.append({"type": "fault", "part": part, "message": message})
            if self.once_per_session(message):
                self.notes.person.append(f"hdr could not do one part of its work ({part}): {message}")

    @property
    def why_not_recorded(self) -> str:
        """Why a call's files are not compared or saved, as on a full disk. Empty if nothing says so."""
        parts = ("journal", "baseline", "snapshots")
        return next(filter(None, map(self.storage_faults.get, parts)), "")

    # Doing things once

    def once_per_session(self, text: str) -> bool:
        """True the first time for each text. It is always true if the session's state cannot be written."""
        try:
            with self.session:
                return self._remember("told", text)
        except Exception:
            return True

    def remember_event(self, key: str) -> bool:
        """Remember an event, and return whether it is new. If hdr is registered twice, each arrives twice."""
        return self._remember("recent", key)

    def forget_event(self, key: str) -> None:
        digests = self.session.data.get("recent", "")
        self.session.data["recent"] = digests.replace(f"{digest(key)[:_DIGEST_LENGTH]} ", "")

    def after_event_key(self, call: Call) -> str:
        return f"after {call.id} {self.event.call_nonce}"

    def _remember(self, field: Literal["recent", "told"], text: str) -> bool:
        """Return whether the text is new. Its digest joins one string, since a list is slower to parse."""
        digests, entry = self.session.data.get(field, ""), f"{digest(text)[:_DIGEST_LENGTH]} "
        if entry in digests:
            return False
        self.session.data[field] = (digests + entry)[-_MAX_DIGESTS * len(entry) :]
        return True

    # The session and its journal

    def locks(self, workspace: Workspace | None = None, *, lock_tree: bool = True) -> Locks:
        return Locks(self, workspace or self.workspace, lock_tree)

    def write_records(self, workspace: Workspace) -> None:
        """Write the notes' journal lines now. The caller holds the session's lock."""
        records, self.notes.records = self.notes.records, []
        self.session.record(workspace.root, [redact_record(record, workspace) for record in records])

    def write_journal(self) -> None:
        """Write the records that were added since the locks were last released."""
        if self.notes.records:
            with self.catch_faults("journal"), self.locks(lock_tree=False):
                pass  # leaving the block writes them

    def update_session(self, workspace: Workspace) -> None:
        event, data = self.event, self.session.data
        is_new = "id" not in data
        data |= {"harness": event.harness, "id": event.session, "root": self.workspace.root}
        data["worked"] = round(self.session.working_seconds(event.kind), 1)
        data["idle"] = event.kind not in WORKING_EVENTS
        # Any event but a repeated `session_end` reopens a session that had ended.
        data |= {"seen": time.time(), "ended": data.get("ended") and event.kind == "session_end"}
        if event.kind in WORKING_EVENTS:
            data["called"] = data["seen"]
        if self.workspace.root not in data.get("roots", ()):
            data["roots"] = [*data.get("roots", [])[:_MAX_ROOTS], self.workspace.root]
        if event.transcript and not event.subagent:
            data["transcript"] = event.transcript
        if self.sandbox is not None:
            data["sandbox"] = self.sandbox
        self.session.set_as_latest(workspace.tree_state, workspace.root)
        if is_new:
            self.record_session_start()

    def record_session_start(self) -> None:
        source, transcript = self.event.start_reason, self.event.transcript
        record: StartRecord = {
            "type": "start",
            "source": source,
            "transcript": transcript,
            "version": __version__,
        }
        self.notes.records.insert(0, {**record, "sandbox": self.sandbox})

    # The reply

    def with_notes(self, reply: Reply) -> Reply:
        """Add the notes for the agent and the person to a reply."""
        for_agent, can_add_context = self.notes.agent, self.event.can_add_context
        if can_add_context:
            for_agent = [*self._take_saved_notes(), *for_agent]
        elif for_agent and reply.decision != "pass":
            reply.reason = "\n".join([*for_agent, reply.reason])
        elif for_agent:
            self._save_notes(for_agent)
        reply.for_agent = "\n".join(dict.fromkeys(for_agent)) if can_add_context else ""
        reply.for_person = "\n".join(dict.fromkeys(self.notes.person))
        return reply

    def _save_notes(self, notes: list[str]) -> None:
        """This event's reply cannot reach the agent, so a later one carries these notes."""
        with self.catch_faults("journal"), self.session:
            saved = [*self.session.data.get("held", []), *map(redact, notes)]
            self.session.data["held"] = saved[-_MAX_SAVED_NOTES:]

    def _take_saved_notes(self) -> list[str]:
        try:
            if self.event.kind in ("before", "after", "session_start") and "held" in self.session.data:
                with self.session:
                    return self.session.data.pop("held", [])
        except Exception:
            pass  # whatever keeps the session from being read was recorded as a fault when it was locked
        return []


def start_git_status_early(workspace: Workspace) -> None:
    """A snapshot of the whole tree needs `git status`, which can run while the hook loads other code."""
    takes_snapshots = active_policy(workspace).settings["snapshots"]["enabled"]
    if workspace.tree and takes_snapshots and workspace.root not in (workspace.home, "/"):
        workspace.tree.start_status()
        if workspace.tree_state.has(DATA_INDEX_FOLDER):
            from hdr.snapshots.local_data import quick_check

            quick_check.start_early(workspace.tree, workspace.tree_state / DATA_INDEX_FOLDER)


class FaultCatcher:
    def __init__(self, context: EventContext, part: str) -> None:
        self._context, self._part = context, part

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if isinstance(error, Exception):
            self._context.record_fault(self._part, error)
        return isinstance(error, Exception)


class Locks:
    """Holds the work tree's lock, if `lock_tree`, and then the session's. On exit it writes the journal."""

    def __init__(self, context: EventContext, workspace: Workspace, lock_tree: bool) -> None:
        self._context, self._workspace = context, workspace
        self._tree_lock = workspace.tree_state.lock() if lock_tree else None

    def __enter__(self) -> None:
        if self._tree_lock:
            self._tree_lock.__enter__()
            if self._tree_lock.waited and self._workspace.tree:
                # Another hook had the lock, so a `git status` from before the wait is out of date.
                self._workspace.tree.discard_status()
        try:
            self._context.session.__enter__()
        except BaseException:
            self._release_tree()
            raise
        with self._context.catch_faults("journal"):
            self._context.update_session(self._workspace)

    def __exit__(self, *_: object) -> None:
        try:
            try:
                self._context.write_records(self._workspace)
            finally:
                self._context.session.__exit__()
        finally:
            self._release_tree()

    def _release_tree(self) -> None:
        if self._tree_lock:
            self._tree_lock.__exit__()
