"""The project that an event or a command is about: its work tree, its state and its policy."""

from __future__ import annotations

import sys
import time

from hdr.repo import HOOK_GIT_TIMEOUT, WorkTree, find_root, stamp_of
from hdr.state.home import Folder, State, stamp_file
from hdr.util.errors import HdrError
from hdr.util.hints import Mapping, cached_property
from hdr.util.paths import home_of, real_path, relative


class Workspace:
    def __init__(self, cwd: str, environ: Mapping[str, str], timeout: float = HOOK_GIT_TIMEOUT) -> None:
        self.cwd = real_path(cwd)
        self.environ = environ
        self.home = home_of(environ)
        root = find_root(self.cwd)
        self.tree = WorkTree(root, environ, timeout) if root else None
        self.root = root or self.cwd
        self._other_trees: dict[str, WorkTree] = {}
        self.state = State(environ)
        # Filled by `hdr.policy.active.active_policy`. Set it to None to have the policy loaded again.
        self.cached_policy: object = None
        # Only a hook accepts a policy that hdr sees for the first time. Commands for people store nothing.
        self.in_hook = False
        self.is_unattended = True  # until an event shows that its harness asks a person
        self.opened = time.monotonic()  # in a hook, about when its deadline began to run

    @cached_property
    def tree_state(self) -> Folder:
        """hdr's stored state for this work tree. Lock it before a session, never after."""
        return self.find_state(create=self.in_hook)

    def find_state(self, *, create: bool = False) -> Folder:
        """Also marks a folder that a command has just made as this work tree's."""
        folder, stamp = self.state.tree(self.root), self.tree and stamp_of(self.root)
        if self.tree is None or not stamp or folder.has(stamp_file(stamp)):
            return folder
        from hdr.identity import find_state

        return find_state(self.state, self.tree, stamp, create=create)

    @property
    def ignores_case(self) -> bool:
        """Whether the file system treats `SPEC/a` and `spec/a` as the same file."""
        return self.tree.ignores_case if self.tree else sys.platform == "darwin"

    def shares_repository_with(self, other: Workspace) -> bool:
        """Whether the two are different work trees of one repository."""
        if not (self.tree and other.tree) or self.root == other.root:
            return False
        return self.tree.common_dir == other.tree.common_dir

    def require_tree(self) -> WorkTree:
        if self.tree is None:
            raise HdrError(f"{self.cwd} is not in a Git repository", hint="Name one with --root DIR.")
        return self.tree

    def tree_at(self, root: str) -> WorkTree:
        """The work tree at `root`. Those who ask for the same one share its `git status`."""
        if self.tree and root == self.root:
            return self.tree
        if root not in self._other_trees:
            self._other_trees[root] = WorkTree(root, self.environ)
        return self._other_trees[root]

    def relative(self, path: str) -> str:
        return relative(path, self.root)
