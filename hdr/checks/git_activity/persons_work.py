"""Names the work of a person's that an agent's commit took along."""

from __future__ import annotations

import os

from hdr.checks.protocol import EndedCall, Notes
from hdr.repo import WorkTree
from hdr.state.session import Session
from hdr.util.text import short_list
from hdr.workspace import Workspace
from hdr.worktree.calls import Step
from hdr.worktree.movement import commits_logged

_MAX_NAMED = 10
_MAX_PATHS = 200


def name_persons_work(workspace: Workspace, ended: EndedCall, session: Session, notes: Notes) -> None:
    # Without snapshots hdr cannot tell an agent's work from a person's.
    if ended.changes.snapshot_status in ("complete", "partial"):
        for old, new in commits_logged(workspace.require_tree().git_dir, ended.step.reflog_size or 0):
            _name_work_in_commit(workspace, ended.step, session, notes, old, new)


def _name_work_in_commit(
    workspace: Workspace, step: Step, session: Session, notes: Notes, old: str, new: str
) -> None:
    from hdr.snapshots.file_history import holding_persons_work

    tree = workspace.require_tree()
    changed = tree.changed_paths(old, new) if old.strip("0") else list(tree.commit_files(new))
    paths = sorted(holding_persons_work(workspace, session, changed))
    if not (paths := paths and _with_new_content(tree, paths, new)):
        return
    from hdr.checks.notify import notify
    from hdr.state.notices import Notice

    commit, names = new[:7], short_list(paths, _MAX_NAMED)
    notice = Notice(
        "git.commit-took-work",
        f"commit {commit}",
        "A commit took along uncommitted work",
        f"Commit {commit} holds uncommitted work that was not the agent's: {names}.",
        for_agent=(
            f"hdr: commit {commit} took along uncommitted work that you did not write: {names}."
            " Unless the user asked for that, take it out before you push: `git reset --soft HEAD~1`,"
            " then `git restore --staged FILE`, and commit again."
        ),
        paths=paths[:_MAX_PATHS],
        step=step.number,
    )
    notify(workspace, session, notes, notice)


def _with_new_content(tree: WorkTree, paths: list[str], commit: str) -> list[str]:
    """Leaves out submodules, what `git rm --cached` untracked, and what `git reset` took out of a commit."""
    stored = tree.commit_files(commit, paths)
    paths = [
        path
        for path in paths
        if not (stored[path].is_submodule if path in stored else os.path.lexists(f"{tree.root}/{path}"))
    ]
    if not (undone := tree.commit_of("ORIG_HEAD")) or undone == commit:
        return paths
    differing = set(tree.changed_paths(undone, commit))
    return [path for path in paths if path in differing]
