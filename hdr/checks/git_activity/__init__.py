"""Records an agent's commits, branches, pushes, stashes and work trees for the report. It stops nothing."""

from __future__ import annotations

from hdr.checks.protocol import Check, EndedCall, Notes
from hdr.state.session import Session
from hdr.worktree.calls import Step
from hdr.worktree.movement import git_subcommand, head_log_size

_CHANGING_REFS = (
    *("commit", "merge", "pull", "rebase", "cherry-pick", "revert", "am", "subtree"),
    *("push", "stash", "branch", "switch", "checkout", "worktree"),
)


class GitActivity(Check):
    name = "git activity"

    def before_call(self, step: Step, session: Session, notes: Notes) -> None:
        if _runs_git(step, *_CHANGING_REFS):
            from hdr.checks.git_activity.recording import remember_start

            remember_start(self.workspace, step, session)

    def after_call(self, ended: EndedCall, session: Session, notes: Notes) -> None:
        step = ended.step
        makes_tree = _runs_git(step, "worktree") or bool(ended.call and ended.call.work_tree == "add")
        if makes_tree or _runs_git(step, *_CHANGING_REFS) or self._shows_signs_of_git(ended):
            from hdr.checks.git_activity.recording import record_activity

            record_activity(self.workspace, ended, session, notes, makes_tree=makes_tree)
        if ended.result and step.opaque and any("create" in run.words[1:4] for run in step.runs):
            # `gh pr create` and the like end by printing the address of what they made.
            last_line = ended.result.output.rstrip()[-300:].rpartition("\n")[2]
            if last_line.startswith("https://") and " " not in last_line:
                notes.records.append(
                    {"type": "activity", "step": step.number, "kind": "link", "name": last_line}
                )

    def _shows_signs_of_git(self, ended: EndedCall) -> bool:
        """Any program may run git. Then HEAD's reflog grows, or the output has the lines of a push."""
        if ended.step.reflog_size is None:
            return False
        output = ended.result.output if ended.result else ""
        has_pushed = " -> " in output and (output.startswith("To ") or "\nTo " in output)
        return has_pushed or head_log_size(self.workspace.require_tree()) > ended.step.reflog_size


def _runs_git(step: Step, *subcommands: str) -> bool:
    return any(git_subcommand(run) in subcommands for run in step.runs)
