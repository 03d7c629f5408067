"""Decision records: facts about the project's files that must stay true.

After a call, the check of guarded files evaluates the decisions on each file that changed.
"""

from __future__ import annotations

from hdr.checks.protocol import Check
from hdr.effects.model import Effect, Plan
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from hdr.checks.diff import Diff
    from hdr.checks.results import CheckReport


class Decisions(Check):
    name = "decisions"
    actions_in_diff = frozenset(["hdr.history"])

    def predict(self, plan: Plan, session: Session | None) -> list[Effect]:
        if not plan.targets:
            return []
        from hdr.checks.decisions.decision_paths import may_affect_decisions

        if not may_affect_decisions(self.workspace, plan):
            return []
        from hdr.checks.decisions.predict import predict_violations

        return predict_violations(self.workspace, plan)

    def check_work_tree(self, report: CheckReport) -> None:
        from hdr.checks.decisions import in_ci

        in_ci.check_work_tree(self.workspace, report)

    def check_diff(self, diff: Diff, report: CheckReport) -> None:
        from hdr.checks.decisions import in_ci

        in_ci.check_diff(diff, report)
