"""Guarded files: the files that a rule covers are compared with their accepted versions around each call.

A *finding* is a change that the gate would have stopped, had it predicted it. docs/findings.md has the rules.

`guarded_paths` says which files are guarded, and `baseline` holds their accepted versions. At each event,
`compare_files` makes a `file_change` for each difference, and `attribution` accepts it or opens a finding.
For that, `rejudge` says which rules the change breaks, and `forbidden_commits` whether Git only brought back
a forbidden one. `findings` tells the agent and the person, and `overdue_calls` handles changes of unknown
origin. `publishing` refuses to commit or push a finding,
`open_findings` refuses settings that remove hooks, and `close_findings` is `hdr restore` and `hdr accept`.
"""

from __future__ import annotations

from hdr.checks.protocol import Check, EndedCall, Notes
from hdr.effects.model import Effect, Plan
from hdr.policy.active import pin_unaccepted_policy, unpin_unaccepted_policy
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING
from hdr.worktree.calls import Step

if TYPE_CHECKING:
    from hdr.checks.diff import Diff
    from hdr.checks.guarded.compare_files import BaselineComparison
    from hdr.checks.results import CheckReport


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
        """Compare first, so that earlier changes are not blamed on this call."""
        pin_unaccepted_policy(self.workspace)
        if not self._needs_comparison(step):
            return
        comparison = self._comparison(step.session)
        try:
            comparison.run()
        finally:
            comparison.calls.remove_expired(step.session)
            comparison.calls.add(step)
            comparison.report_and_save(notes)

    def after_call(self, ended: EndedCall, session: Session, notes: Notes) -> None:
        step = ended.step
        if step.read_only:
            return
        if self._needs_comparison(step):
            comparison = self._comparison(step.session)
            if ended.ran is False:
                comparison.calls.remove(step)
            elif ended.ran_until_now:
                comparison.count_as_running(step)
            comparison.run()
            if step.background:
                comparison.calls.send_to_background(step)
            elif comparison.has_listed_all:  # or else the next comparison may find more of its files
                comparison.calls.remove(step)
            comparison.report_and_save(notes)
        unpin_unaccepted_policy(self.workspace)

    def refresh(self, session: Session, notes: Notes) -> None:
        comparison = self._comparison(session.key)
        comparison.run()
        comparison.calls.remove_expired(session.key)
        comparison.report_and_save(notes)

    def briefing(self) -> list[str]:
        from hdr.checks.guarded.open_findings import briefing

        return briefing(self.workspace) if self.workspace.tree else []

    def refuse_settings(self, harness: str, path: str) -> str:
        from hdr.checks.guarded.open_findings import why_refuse_settings

        return why_refuse_settings(self.workspace, harness, path)

    def at_stop(self, session: Session, notes: Notes, *, background_running: bool | None) -> None:
        self._end_all_calls(session, background_running).report_and_save(notes, at_stop=True)

    def at_session_end(self, session: Session, notes: Notes) -> None:
        self._end_all_calls(session, background_running=False).report_and_save(notes)

    def check_work_tree(self, report: CheckReport) -> None:
        from hdr.checks.guarded import in_ci

        in_ci.check_work_tree(self.workspace, report)

    def check_diff(self, diff: Diff, report: CheckReport) -> None:
        from hdr.checks.guarded import in_ci

        in_ci.check_diff(diff, report)

    def accept(self, path: str) -> list[str]:
        from hdr.checks.guarded.close_findings import accept_path

        return [finding.id for finding in accept_path(self.workspace, path)]

    def _needs_comparison(self, step: Step) -> bool:
        from hdr.checks.guarded.guarded_paths import can_skip_comparison

        return not can_skip_comparison(self.workspace, step)

    def _comparison(self, session_key: str) -> BaselineComparison:
        from hdr.checks.guarded.compare_files import BaselineComparison

        return BaselineComparison(self.workspace, session_key)

    def _end_all_calls(self, session: Session, background_running: bool | None) -> BaselineComparison:
        comparison = self._comparison(session.key)
        comparison.run()
        comparison.calls.remove_all(session.key, background_running=background_running)
        return comparison
