"""Remembers which of a repository's linked work trees an agent made."""

from __future__ import annotations

import os

from hdr.repo import WorkTree
from hdr.state.home import digest
from hdr.workspace import Workspace
from hdr.worktree.calls import Step
from hdr.worktree.file_stat import changed_before, signature_at

_RECORD = "made-by-agent"


def _identity(tree: WorkTree) -> bytes:
    """Git writes `commondir` once, so another work tree at the same place has another identity."""
    return digest(signature_at(f"{tree.git_dir}/commondir")).encode()


def remember_new_trees(workspace: Workspace, step: Step) -> list[str]:
    """Record the work trees that have been added since a step started, and return their roots."""
    added = []
    for root in workspace.require_tree().linked_roots():
        there = Workspace(root, workspace.environ)
        if there.tree and there.root == root and there.tree.is_linked:
            status = os.stat(f"{there.tree.git_dir}/commondir")
            if not changed_before(status, int(step.started * 1e9)):
                there.tree_state.write_bytes(_RECORD, _identity(there.tree))
                added.append(root)
    return added


def is_made_by_agent(tree: WorkTree, workspace: Workspace) -> bool:
    if not tree.is_linked:
        return False
    return Workspace(tree.root, workspace.environ).tree_state.read_bytes(_RECORD) == _identity(tree)
