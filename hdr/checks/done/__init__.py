"""Done checks: commands that must pass before the agent stops, and the task that can add more.

hdr never runs these commands. It watches the agent's own runs of them.
"""

from __future__ import annotations

from hdr.checks.protocol import Check, EndedCall, Notes
from hdr.effects.model import Effect, Plan
from hdr.policy.active import has_done_checks
from hdr.state.home import TASK
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from hdr.checks.diff import Diff
    from hdr.checks.results import CheckReport


class DoneChecks(Check):
    name = "checks"

    def predict(self, plan: Plan, session: Session | None) -> list[Effect]:
        if not self.workspace.tree_state.has(TASK):
            return []
        from hdr.checks.done.task import predict_writes_outside

        return predict_writes_outside(self.workspace, plan)

    def after_call(self, ended: EndedCall, session: Session, notes: Notes) -> None:
        if ended.ran is not False and has_done_checks(self.workspace):
            from hdr.checks.done.after_call import after_call

            after_call(self.workspace, session, ended, notes)

    def briefing(self) -> list[str]:
        from hdr.checks.done import demands

        return demands.briefing(self.workspace)

    def at_stop(self, session: Session, notes: Notes, *, background_running: bool | None) -> None:
        if has_done_checks(self.workspace):
            from hdr.checks.done import demands

            demands.at_stop(self.workspace, session, notes)

    def check_diff(self, diff: Diff, report: CheckReport) -> None:
        for check in diff.policy.done:
            report.add_not_checked(check.id, "[[done]]", "hdr runs no command")
