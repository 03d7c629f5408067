"""Self-protection: an agent may not change hdr's policy, state, program or hooks."""

from __future__ import annotations

from hdr.checks.protocol import Check

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.checks.diff import Diff
    from hdr.checks.results import CheckReport
    from hdr.effects.model import Effect, Plan
    from hdr.state.session import Session


class SelfProtection(Check):
    name = "self-protection"

    def predict(self, plan: Plan, session: Session | None) -> list[Effect]:
        from hdr.checks.self_protection.check import predict_actions

        return predict_actions(self.workspace, plan)

    def check_work_tree(self, report: CheckReport) -> None:
        from hdr.checks.self_protection import in_ci

        in_ci.check_work_tree(self.workspace, report)

    def check_diff(self, diff: Diff, report: CheckReport) -> None:
        from hdr.checks.self_protection import in_ci

        in_ci.check_diff(diff, report)
