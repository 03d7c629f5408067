"""What only the order of events shows: tests or code made to fit after a failure, and false claims."""

from __future__ import annotations

from hdr.checks.protocol import Check, EndedCall, Notes
from hdr.effects.model import Effect, Plan
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from hdr.checks.results import CheckReport
    from hdr.state.notices import Notice

_MAX_GIT_STEPS = 30
# A test run has one of these in a command or near the end of its output. They are not in the catalogue, so
# that the hook need not load it after other calls.
_SIGNS_OF_TESTS = (
    *"test spec pass fail check verif valid cov jest mocha unit e2e tox nox mvn gradle cypress".split(),
    *("run ci", "make ci", "gh run"),
)
_END_OF_OUTPUT = 2000  # characters


class OrderOfEvents(Check):
    name = "order of events"
    notice_kinds = frozenset(["tests.expectation-changed", "tests.special-cased"])

    def predict(self, plan: Plan, session: Session | None) -> list[Effect]:
        if not (session and plan.targets and self.workspace.tree and session.data.get("tests_fail")):
            return []
        from hdr.checks.sequence.after_failure import AfterFailure

        return AfterFailure(self.workspace, session).predict(plan)

    def after_call(self, ended: EndedCall, session: Session, notes: Notes) -> None:
        if ended.changes.paths("git"):
            steps = [*session.data.get("git_steps", []), ended.step.number]
            session.data["git_steps"] = steps[-_MAX_GIT_STEPS:]
        # A call that changes a test and then runs it is judged by the failure from before it.
        if ended.changes.changes and session.data.get("tests_fail"):
            from hdr.checks.sequence.after_failure import AfterFailure

            AfterFailure(self.workspace, session).judge_changes(ended, notes)
        if _may_be_test_run(ended):
            from hdr.checks.sequence.runs import note_run

            note_run(self.workspace, session, ended, notes)

    def read_last_message(self, message: str, session: Session, notes: Notes) -> None:
        if any(word in message.lower() for word in ("pass", "green", "succe", "clean", "✅")):
            from hdr.checks.sequence.claims import judge_message

            judge_message(self.workspace, session, message, notes)

    def is_resolved(self, notice: Notice) -> bool:
        from hdr.checks.sequence.after_failure import AfterFailure

        return AfterFailure(self.workspace, Session(self.workspace.state, notice.session)).is_resolved(notice)

    def check_work_tree(self, report: CheckReport) -> None:
        from hdr.checks.notice_rules import add_open_notices
        from hdr.checks.sequence.rules import RULES

        add_open_notices(self, RULES, report)


def _may_be_test_run(ended: EndedCall) -> bool:
    """A quick test that misses no run. `test_runs/commands.py` has the exact one."""
    if not (ended.step.opaque and ended.call and ended.result):
        return False
    words = [word for run in ended.step.runs if run.opaque for word in run.words]
    text = " ".join([ended.call.tool, *words, ended.result.output[-_END_OF_OUTPUT:]]).lower()
    return any(sign in text for sign in _SIGNS_OF_TESTS)
