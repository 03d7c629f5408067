"""What every check is asked, and when. `registry.py` lists the checks."""

from __future__ import annotations

from hdr.effects.model import Effect, Plan
from hdr.events import Call, Result
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING, fast_dataclass
from hdr.workspace import Workspace
from hdr.worktree.calls import Step

if TYPE_CHECKING:
    from hdr.checks.diff import Diff
    from hdr.checks.results import CheckReport
    from hdr.state.notices import Notice
    from hdr.state.records import Record
    from hdr.worktree.changes import ChangeSet


@fast_dataclass
class Notes:
    """What there is to say about one event. The engine collects it and delivers it with the reply."""

    agent: list[str] = []
    person: list[str] = []
    blocks: list[str] = []  # reasons why the agent may not stop yet
    records: list[Record] = []  # lines for the session's journal


@fast_dataclass
class EndedCall:
    """A call that is over, or has gone to the background."""

    step: Step
    changes: ChangeSet
    call: Call | None  # this and `result` are None if the call had no after-event
    result: Result | None
    ran: bool | None  # False: a person refused it at the prompt. None: no event says whether it ran
    ran_until_now: bool = False  # if it ran. After an interrupted turn it may have ended long ago


@fast_dataclass
class Check:
    """One check of one project. A subclass overrides the methods that it needs.

    The engine holds the session's lock around each method that takes `notes`, and the work tree's too unless
    the call is read-only. If such a method raises, the journal gets a `fault` line and the others go on.
    """

    name = ""  # the `part` of those `fault` lines. Journals store it, so it never changes
    covers_other_trees = False  # it also applies in other work trees in which a call runs a program
    notice_kinds = frozenset[str]()  # of the notices that `is_resolved` answers for
    actions_in_diff = frozenset[str]()  # `check_diff` looks for these, so their rules count as checked

    workspace: Workspace

    # Around a call

    def predict(self, plan: Plan, session: Session | None) -> list[Effect]:
        """More effects for the gate to judge, such as "this edit weakens a test". It changes nothing."""
        return []

    def before_call(self, step: Step, session: Session, notes: Notes) -> None:
        """A call that may write will now run, unless a person refuses it at the harness's prompt."""

    def after_call(self, ended: EndedCall, session: Session, notes: Notes) -> None:
        """A call has ended. A read-only one is passed on only if there are done checks."""

    # At a session's other events

    def refresh(self, session: Session, notes: Notes) -> None:
        """Look at the work tree between calls: when a session starts, or the policy files have changed."""

    def briefing(self) -> list[str]:
        """Lines that tell the agent, when a session starts, what this check expects."""
        return []

    def refuse_settings(self, harness: str, path: str) -> str:
        """Why a harness should not load a settings file that has changed, or "" if it may."""
        return ""

    def read_last_message(self, message: str, session: Session, notes: Notes) -> None:
        """The agent wants to stop, and has said this. `at_stop` comes next."""

    def at_stop(self, session: Session, notes: Notes, *, background_running: bool | None) -> None:
        """The agent wants to stop. A reason in `notes.blocks` makes it continue."""

    def at_session_end(self, session: Session, notes: Notes) -> None:
        """The harness is closing the session."""

    def is_resolved(self, notice: Notice) -> bool:
        """Whether an open notice no longer applies. Stop and reports ask this. It changes nothing."""
        return False

    # In the commands for people

    def check_work_tree(self, report: CheckReport) -> None:
        """`hdr check`: add what is open in the work tree now, and what could not be checked."""

    def check_diff(self, diff: Diff, report: CheckReport) -> None:
        """`hdr check --base` and `--staged`: the same for a diff, without any of hdr's state."""

    def accept(self, path: str) -> list[str]:
        """`hdr accept PATH`: close what is open at or under an absolute path, and return its rule ids."""
        return []
