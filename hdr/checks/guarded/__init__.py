"""Guarded files: the files that a rule covers are compared with their accepted versions around each call.

A *finding* is a change that the gate would have stopped, had it predicted it. docs/baseline.md has the rules.

`guarded_paths` says which files are guarded, and `baseline` holds their accepted versions. At each event,
`watch` runs `compare_files`, which uses `new_files` and makes a `file_change` for each difference.
`attribution` then accepts each change or opens a finding. It asks `rejudge` which rules the change breaks,
`git_changes` whether Git made it, and `tainted_commits` whether Git only brought back a forbidden one.
`findings` tells the agent and the person, `publishing` and `settings_reload` refuse what would build on a
finding, and `close_findings` is `hdr restore` and `hdr accept`.
"""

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
        watch.before_call(self.workspace, step, notes)

    def after_call(self, ended: EndedCall, session: Session, notes: Notes) -> None:
        if ended.step.read_only:
            return
        from hdr.checks.guarded import watch

        watch.after_call(self.workspace, ended.step, notes, ran=ended.ran)
        unpin_unaccepted_policy(self.workspace)

    def refresh(self, session: Session, notes: Notes) -> None:
        from hdr.checks.guarded import watch

        watch.between_calls(self.workspace, session.key, notes)

    def briefing(self) -> list[str]:
        from hdr.checks.guarded.findings import briefing

        return briefing(self.workspace) if self.workspace.tree else []

    def refuse_settings(self, harness: str, path: str) -> str:
        from hdr.checks.guarded.settings_reload import why_refuse_settings

        return why_refuse_settings(self.workspace, harness, path)

    def at_stop(self, session: Session, notes: Notes, *, background_running: bool | None) -> None:
        from hdr.checks.guarded import watch

        watch.after_all_calls(
            self.workspace, session.key, notes, background_running=background_running, at_stop=True
        )

    def at_session_end(self, session: Session, notes: Notes) -> None:
        from hdr.checks.guarded import watch

        watch.after_all_calls(self.workspace, session.key, notes, background_running=False, at_stop=False)

    def check_work_tree(self, report: CheckReport) -> None:
        from hdr.checks.guarded import in_ci

        in_ci.check_work_tree(self.workspace, report)

    def check_diff(self, diff: Diff, report: CheckReport) -> None:
        from hdr.checks.guarded import in_ci

        in_ci.check_diff(diff, report)

    def accept(self, path: str) -> list[str]:
        from hdr.checks.guarded.close_findings import accept_path

        return [finding.id for finding in accept_path(self.workspace, path)]
