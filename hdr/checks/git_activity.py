"""Follows an agent's commits, pushes and new work trees. It stops nothing."""

from __future__ import annotations

from hdr.checks.protocol import Check, EndedCall, Notes
from hdr.state.session import Session
from hdr.worktree.calls import Step


class GitActivity(Check):
    name = "git activity"

    def before_call(self, step: Step, session: Session, notes: Notes) -> None:
        if _runs_git(step, "commit", "push", "subtree"):
            from hdr.checks.commit_notices import remember_start

            remember_start(self.workspace, step, session)

    def after_call(self, ended: EndedCall, session: Session, notes: Notes) -> None:
        if _runs_git(ended.step, "commit", "push", "subtree"):
            from hdr.checks.commit_notices import tell_what_happened

            tell_what_happened(self.workspace, ended, session, notes)
        if _runs_git(ended.step, "worktree") or (ended.call and ended.call.work_tree == "add"):
            from hdr.worktree.linked_trees import remember_new_trees

            remember_new_trees(self.workspace, ended.step)


def _runs_git(step: Step, *subcommands: str) -> bool:
    return any([*run.words[:2]] == ["git", name] for run in step.runs for name in subcommands)
