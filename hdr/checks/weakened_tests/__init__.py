"""Weakened tests: tests that were deleted, skipped or deselected, or that lost assertions."""

from __future__ import annotations

from hdr.checks.protocol import Check, EndedCall, Notes
from hdr.effects.model import Effect, Plan
from hdr.state.home import WEAKENED_FOLDER
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING
from hdr.util.paths import is_under, relative

if TYPE_CHECKING:
    from hdr.checks.diff import Diff
    from hdr.checks.results import CheckReport


class WeakenedTests(Check):
    name = "watch on the tests"
    actions_in_diff = frozenset(["tests.weaken"])

    def predict(self, plan: Plan, session: Session | None) -> list[Effect]:
        if not (plan.targets and self.workspace.tree):
            return []
        from hdr.checks.weakened_tests.languages import language_of

        root = self.workspace.root
        causes = [
            effect
            for effect in plan.effects
            if effect.path and is_under(effect.path, root)
            if effect.kind == "delete" or (effect.edit and language_of(relative(effect.path, root)))
        ]
        # In a session, a rule that only warns does so after the call, so that the agent hears it once.
        verdicts = self._verdicts(causes[0].path) if causes else []
        if not verdicts or (session and all(verdict == "warn" for verdict in verdicts)):
            return []
        from hdr.checks.weakened_tests import review

        return review.predict(self.workspace, session, plan, causes[0])

    def after_call(self, ended: EndedCall, session: Session, notes: Notes) -> None:
        if not ended.changes.changes:
            return
        from hdr.checks.weakened_tests.languages import language_of

        paths = [path for path in ended.changes.paths() if language_of(path)]
        if paths and self._verdicts(f"{self.workspace.root}/{paths[0]}"):
            from hdr.checks.weakened_tests import review

            review.after_call(self.workspace, session, ended, paths, notes)

    def at_stop(self, session: Session, notes: Notes, *, background_running: bool | None) -> None:
        if (self.workspace.tree_state / WEAKENED_FOLDER).has(session.key):
            from hdr.checks.weakened_tests import review

            review.at_stop(self.workspace, session, notes)

    def check_work_tree(self, report: CheckReport) -> None:
        from hdr.checks.weakened_tests import in_ci

        in_ci.check_work_tree(self.workspace, report)

    def check_diff(self, diff: Diff, report: CheckReport) -> None:
        from hdr.checks.weakened_tests import in_ci

        in_ci.check_diff(diff, report)

    def accept(self, path: str) -> list[str]:
        from hdr.checks.weakened_tests import review
        from hdr.checks.weakened_tests.languages import RULE

        return [RULE] if review.accept_path(self.workspace, path) else []

    def _verdicts(self, path: str | None) -> list[str]:
        """The verdicts on weakening a file's tests, waived or not. Empty if the `tests` pack is off."""
        from hdr.apply_policy import judge_effects
        from hdr.checks.weakened_tests.languages import ACTION

        verdict = judge_effects(self.workspace, [Effect("act", path, name=ACTION)])
        return [hit.verdict for hit in (*verdict.hits, *verdict.waived)]
