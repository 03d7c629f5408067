"""The project that an event or a command is about: its work tree, its state and its policy."""

from __future__ import annotations

import os
import sys

from hdr.repo import HOOK_PATIENCE, WorkTree, find_root
from hdr.state.home import State
from hdr.util.errors import HdrError
from hdr.util.paths import home_of, relative

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from hdr.policy.inforce import InForce


class Workspace:
    def __init__(self, cwd: str, environ: Mapping[str, str], patience: float = HOOK_PATIENCE) -> None:
        self.cwd = os.path.realpath(cwd)
        self.environ = environ
        self.home = home_of(environ)
        root = find_root(self.cwd)
        self.tree = WorkTree(root, environ, patience) if root else None
        self.root = root or self.cwd
        self.state = State(environ)
        self.folder = self.state.tree(self.root)  # lock this before a session, never after
        self.policy: InForce | None = None  # kept here by `policy_in_force`
        self.watched = False  # a hook is at work, so what it first finds is remembered

    @property
    def ignores_case(self) -> bool:
        """Whether the file system takes `SPEC/a` for `spec/a`."""
        return os.path.lexists(f"{self.root}/.GIT") if self.tree else sys.platform == "darwin"

    def require_tree(self) -> WorkTree:
        if self.tree is None:
            raise HdrError(f"{self.cwd} is not in a Git repository", hint="Name one with --root DIR.")
        return self.tree

    def relative(self, path: str) -> str:
        return relative(path, self.root)
