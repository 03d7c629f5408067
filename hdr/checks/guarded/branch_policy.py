"""Keeps an agent under its policy when its call moves HEAD to another branch, or adds a work tree."""

from __future__ import annotations

import os

from hdr.checks.guarded.baseline import Baseline
from hdr.policy.carried import carry_policy, drop_carried_policy
from hdr.policy.sources import PROJECT_FILE
from hdr.repo import GitError
from hdr.util.paths import read_bytes
from hdr.workspace import Workspace
from hdr.worktree.movement import Movement, git_subcommand, head_moved_at


def follow_movement(baseline: Baseline, movement: Movement) -> None:
    """This runs before the policy that Git has checked out is adopted."""
    workspace = baseline.workspace

    def sessions_running_at(moment: float) -> set[str]:
        steps = [step for step, until in baseline.running_steps if moment <= until]
        return {step.session for step in steps if step.opaque or any(map(git_subcommand, step.runs))}

    if movement.checked_out:
        if not (sessions := sessions_running_at(head_moved_at(workspace.require_tree()))):
            drop_carried_policy(workspace)
        elif _leaves_policy_behind(workspace, movement):
            carry_policy(workspace, workspace, sessions)
    for git_dir in movement.new_trees:
        pointer = os.fsdecode(read_bytes(f"{git_dir}/gitdir") or b"").strip()
        if pointer and (sessions := sessions_running_at(os.path.getmtime(f"{git_dir}/gitdir"))):
            added = Workspace(os.path.dirname(os.path.join(git_dir, pointer)), workspace.environ)
            if workspace.shares_repository_with(added):
                added.in_hook = True
                carry_policy(workspace, added, sessions)


def _leaves_policy_behind(workspace: Workspace, movement: Movement) -> bool:
    """False for a pull, merge or rebase that brings a later version of the same policy."""
    tree, target = workspace.require_tree(), os.path.realpath(f"{workspace.root}/{PROJECT_FILE}")
    paths = [".hdr", workspace.relative(target)]
    try:
        if any(tree.git("diff-tree", "-r", old, new, "--", *paths) for old, new in movement.switches):
            return True
        last_change = tree.git("rev-list", "-1", movement.old_head, "--", *paths).decode().strip()
        return bool(last_change) and tree.merge_base(last_change, movement.checked_out) != last_change
    except GitError:
        return True
