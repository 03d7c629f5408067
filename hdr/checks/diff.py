"""The change that `hdr check --base` or `--staged` judges."""

import re
from functools import cached_property

from hdr.apply_policy import judge_effects
from hdr.effects.model import Effect, Loss
from hdr.gate.compiled_policy import Policy
from hdr.gate.verdict import Verdict
from hdr.policy.compile import compile_policy
from hdr.util import timed_regex
from hdr.util.edits import new_lines
from hdr.util.text import decode_lossy
from hdr.workspace import Workspace
from hdr.worktree.trees import Tree


class Diff:
    """The change from one tree to another. It also answers the gate's questions, as its `Facts`."""

    def __init__(self, workspace: Workspace, old: Tree, new: Tree, policy: Policy) -> None:
        self.workspace, self.old, self.new = workspace, old, new
        self.policy = policy  # the base's, so that a change cannot loosen the rules that judge it
        self.paths = new.changes_from(old)
        self.matched_lines: dict[tuple[str, str], int] = {}  # by a rule's `content` pattern and the path

    @cached_property
    def proposed_policy(self) -> Policy | None:
        """The policy after the change, or None if its files are unchanged. Raises `PolicyError`."""
        sources = self.new.policy_sources()
        return None if sources.content == self.old.policy_sources().content else compile_policy(sources)

    def contents(self, paths: list[str]) -> list[tuple[str, bytes | None, bytes | None]]:
        """Each path, with its old and its new content."""
        self.old.load(paths)
        self.new.load(paths)
        return [(path, self.old.content(path), self.new.content(path)) for path in paths]

    def effects(self) -> list[Effect]:
        """A rename is a delete and a create, so that a rule sees both names."""
        return [
            Effect(
                "write", f"{self.workspace.root}/{path}", name="edit", creates=path not in self.old.entries
            )
            if path in self.new.entries
            else Effect("delete", f"{self.workspace.root}/{path}", name="remove")
            for path in self.paths
        ]

    def judge(self, effects: list[Effect]) -> Verdict:
        return judge_effects(self.workspace, effects, policies=[self.policy], facts=self)

    def describe(self, path: str) -> str:
        if path in self.new.entries:
            return f"{path} {'changed' if path in self.old.entries else 'added'}"
        moved = self._added_by_id.get(self.old.entries[path].id)
        return f"{path} renamed to {moved}" if moved else f"{path} deleted"

    # The methods of `Facts`

    def loss(self, effect: Effect) -> Loss:
        return Loss("nothing")

    def files_under(self, path: str) -> list[str]:
        return [path]

    def files_changed(self, effect: Effect) -> list[str]:
        return [effect.path or ""]

    def files_shown(self, effect: Effect, files: list[str]) -> list[str]:
        return []

    def adds_text(self, effect: Effect, pattern: str) -> bool:
        path = self.workspace.relative(effect.path or "")
        old, text = self._texts[path]
        # What a new file took over from one that is gone has only moved.
        added = new_lines(old if path in self.old.entries else self._deleted_text, text)
        if not timed_regex.search(pattern, added):
            return False
        found = re.search(pattern, added, re.MULTILINE)
        line = added.split("\n")[added.count("\n", 0, found.start())] if found else ""
        self.matched_lines[pattern, path] = text.splitlines().index(line) + 1 if line else 1
        return True

    @cached_property
    def _texts(self) -> dict[str, tuple[str, str]]:
        return {path: (decode_lossy(old), decode_lossy(new)) for path, old, new in self.contents(self.paths)}

    @cached_property
    def _added_by_id(self) -> dict[str, str]:
        added = [path for path in self.paths if path not in self.old.entries]
        return {self.new.entries[path].id: path for path in added}

    @cached_property
    def _deleted_text(self) -> str:
        return "\n".join(self._texts[path][0] for path in self.paths if path not in self.new.entries)
