"""Guarded files: those that a rule covers are compared with their accepted versions."""

from __future__ import annotations

from hdr.checks.protocol import Check
from hdr.policy.active import pin_unaccepted_policy, unpin_unaccepted_policy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.checks.diff import Diff
    from hdr.checks.protocol import EndedCall, Notes
    from hdr.checks.results import CheckReport
    from hdr.effects.model import Effect, Plan
    from hdr.state.session import Session
    from hdr.worktree.calls import Step


class GuardedFiles(Check):
    name = "baseline"
    covers_other_trees = True

    def predict(self, plan: Plan, session: Session | None) -> list[Effect]:
        runs = [run for run in plan.runs if not run.remote]
        if not any(run.words[0] == "git" and run.words[1:2] in (["commit"], ["push"]) for run in runs):
            return []
        from hdr.checks.guarded.publishing import published_findings

        return published_findings(self.workspace, runs)

    def before_call(self, step: Step, session: Session, notes: Notes) -> None:
        from hdr.checks.guarded import watch

        pin_unaccepted_policy(self.workspace)
        watch.begin(self.workspace, session, step, notes)

    def after_call(self, ended: EndedCall, session: Session, notes: Notes) -> None:
        if ended.step.read_only:
            return
        from hdr.checks.guarded import watch

        watch.end(self.workspace, session, ended.step, notes, ran=ended.ran)
        unpin_unaccepted_policy(self.workspace)

    def refresh(self, session: Session, notes: Notes) -> None:
        from hdr.checks.guarded import watch

        watch.look(self.workspace, session, notes)

    def briefing(self) -> list[str]:
        from hdr.checks.guarded.findings import briefing

        return briefing(self.workspace) if self.workspace.tree else []

    def refuse_settings(self, harness: str, path: str) -> str:
        from hdr.checks.guarded.settings_reload import why_refuse_settings

        return why_refuse_settings(self.workspace, harness, path)

    def at_stop(self, session: Session, notes: Notes, *, background_running: bool | None) -> None:
        from hdr.checks.guarded import watch

        watch.stop(self.workspace, session, notes, background_running=background_running)

    def at_session_end(self, session: Session, notes: Notes) -> None:
        from hdr.checks.guarded import watch

        watch.leave(self.workspace, session, notes)

    def check_work_tree(self, report: CheckReport) -> None:
        from hdr.checks.guarded import in_ci

        in_ci.check_work_tree(self.workspace, report)

    def check_diff(self, diff: Diff, report: CheckReport) -> None:
        from hdr.checks.guarded import in_ci

        in_ci.check_diff(diff, report)

    def accept(self, path: str) -> list[str]:
        from hdr.checks.guarded.findings import accept_path

        return [finding.id for finding in accept_path(self.workspace, path)]
