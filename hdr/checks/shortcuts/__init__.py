"""Shortcuts that a diff shows: checks that were made weaker, placeholders, and suppressed warnings."""

from __future__ import annotations

from hdr.checks.protocol import Check, EndedCall, Notes
from hdr.effects.model import Effect, Plan
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from hdr.checks.diff import Diff
    from hdr.checks.results import CheckReport
    from hdr.state.notices import Notice


class Shortcuts(Check):
    name = "shortcuts"
    actions_in_diff = frozenset(["tests.weaken-check", "tests.leave-placeholder"])
    notice_kinds = frozenset(["tests.check-weakened", "tests.placeholder"])

    def predict(self, plan: Plan, session: Session | None) -> list[Effect]:
        if not (plan.targets and self.workspace.tree):
            return []
        from hdr.checks.shortcuts.signs import effects_to_judge

        if not (causes := effects_to_judge(self.workspace, plan, in_session=session is not None)):
            return []
        from hdr.checks.shortcuts.in_session import SessionShortcuts

        return SessionShortcuts(self.workspace, session).predict(plan, causes)

    def after_call(self, ended: EndedCall, session: Session, notes: Notes) -> None:
        if not ended.changes.changes:
            return
        from hdr.checks.shortcuts.signs import paths_to_judge

        if paths := paths_to_judge(self.workspace, session, ended):
            from hdr.checks.shortcuts.in_session import SessionShortcuts

            SessionShortcuts(self.workspace, session).judge_changes(ended, paths, notes)

    def is_resolved(self, notice: Notice) -> bool:
        from hdr.checks.shortcuts.in_session import SessionShortcuts

        return SessionShortcuts(self.workspace, Session(self.workspace.state, notice.session)).is_resolved(
            notice
        )

    def check_work_tree(self, report: CheckReport) -> None:
        from hdr.checks.notice_rules import add_open_notices
        from hdr.checks.shortcuts.model import RULES

        add_open_notices(self, RULES, report)

    def check_diff(self, diff: Diff, report: CheckReport) -> None:
        from hdr.checks.shortcuts import in_ci

        in_ci.check_diff(diff, report)
