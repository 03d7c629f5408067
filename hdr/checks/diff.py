"""The change that `hdr check --base` or `--staged` judges, and the two trees that it compares."""

import os
import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from hdr.apply_policy import judge_effects
from hdr.effects.git.outgoing import branches_of
from hdr.effects.model import ANY_NAME, Branches, Effect, Loss
from hdr.gate.compiled_policy import Policy
from hdr.gate.verdict import Verdict
from hdr.policy.compile import compile_policy
from hdr.policy.sources import DECISIONS_FOLDER, PROJECT_FILE, Sources, is_decision_file, read_extended
from hdr.repo import GIT_SUBMODULE_MODE, GIT_SYMLINK_MODE, GitError, StoredFile, WorkTree
from hdr.util import timed_regex
from hdr.util.edits import new_lines
from hdr.util.errors import HdrError
from hdr.util.paths import is_under, read_bytes
from hdr.util.text import decode_lossy
from hdr.workspace import Workspace
from hdr.worktree.files import Files

_MAX_LINKS = 40
# GitHub Actions and GitLab check out a commit with no branch, and name the branch in one of these.
_BRANCH_VARIABLES = ("GITHUB_HEAD_REF", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_BRANCH")


class Tree(Files):
    """A commit, the index or the work tree. The id of an entry that is only on disk is empty."""

    def __init__(
        self, repository: WorkTree, entries: dict[str, StoredFile], commit: str | None = None
    ) -> None:
        super().__init__(repository.root)
        self.repository, self.entries, self.commit = repository, entries, commit
        self._contents: dict[str, bytes] = {}

    @classmethod
    def of_commit(cls, repository: WorkTree, commit: str | None) -> "Tree":
        return cls(repository, repository.commit_files(commit) if commit else {}, commit)

    def with_uncommitted(self) -> "Tree":
        """HEAD's tree with the work tree's changes."""
        entries = dict(self.entries)
        for entry in self.repository.status().entries:
            file = f"{self.root}/{entry.path}"
            if os.path.islink(file):
                entries[entry.path] = StoredFile(GIT_SYMLINK_MODE, "")
            elif os.path.isfile(file):
                entries[entry.path] = StoredFile("100755" if os.stat(file).st_mode & 0o100 else "100644", "")
            elif entry.head_mode != GIT_SUBMODULE_MODE:
                entries.pop(entry.path, None)
        return Tree(self.repository, entries)

    def changes_from(self, old: "Tree") -> list[str]:
        paths = sorted(p for p in {*old.entries, *self.entries} if old.entries.get(p) != self.entries.get(p))
        as_on_disk = {path: StoredFile(old.entries[path].mode, "") for path in paths if path in old.entries}
        on_disk = [path for path, entry in as_on_disk.items() if self.entries.get(path) == entry]
        old.load(on_disk)
        return sorted(set(paths) - {path for path in on_disk if old.content(path) == self.content(path)})

    def load(self, paths: Iterable[str]) -> None:
        """Fetch many files with one git process."""
        blobs = {p: self.entries[p] for p in paths if p in self.entries and p not in self._contents}
        ids = [blob.id for blob in blobs.values() if blob.id and not blob.is_submodule]
        found = self.repository.blobs(ids)
        for path, blob in blobs.items():
            file, content = f"{self.root}/{path}", found.get(blob.id, b"")
            if not blob.id:
                content = os.fsencode(os.readlink(file)) if blob.is_symlink else read_bytes(file) or b""
            if content is None:
                raise GitError(f"git lacks the content of {path}", hint="Run `git fsck`.")
            self._contents[path] = content

    def content(self, path: str) -> bytes | None:
        """An entry's own bytes: for a symlink, its target."""
        self.load([path])
        return self._contents.get(path)

    def read(self, path: str) -> bytes | None:
        return self.content(self.resolve(path))

    def exists(self, path: str) -> bool:
        resolved = self.resolve(path)
        return resolved == "." or any(is_under(name, resolved) for name in self.entries)

    def resolve(self, path: str) -> str:
        """The path from the root to which the tree's own symlinks lead."""
        done, rest, links = ".", path.split("/"), 0
        while rest:
            step, target = posixpath.normpath(f"{done}/{rest.pop(0)}"), ""
            if step in self.entries and self.entries[step].is_symlink:
                target, links = os.fsdecode(self.content(step) or b""), links + 1
                rest[:0] = target.split("/")
            else:
                done = step
            if step == ".." or target.startswith("/") or links > _MAX_LINKS:
                raise HdrError(f"{path} leaves the project through a symlink")
        return done

    def policy_sources(self) -> Sources:
        """The project's policy alone: a user's own would give each machine another result."""
        folder = self.resolve(DECISIONS_FOLDER)
        names = {path: posixpath.basename(path) for path in self.entries if posixpath.dirname(path) == folder}
        records = [path for path, name in names.items() if is_decision_file(name)]
        self.load(records)
        name = max((path for path in self.entries if path.lower() == PROJECT_FILE), default=PROJECT_FILE)
        policy, decisions = self.read(name), {names[p]: self.read(p) or b"" for p in records}
        return Sources(None, policy, decisions, extended=read_extended(policy, self.read))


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

    @cached_property
    def branch(self) -> str:
        """The branch that the change is on. Empty if that is unknown."""
        named = [self.workspace.environ.get(variable) for variable in _BRANCH_VARIABLES]
        return next(filter(None, [self.new.repository.branch(), *named]), "")

    def contents(self, paths: list[str]) -> list[tuple[str, bytes | None, bytes | None]]:
        """Each path, with its old and its new content."""
        self.old.load(paths)
        self.new.load(paths)
        return [(path, self.old.content(path), self.new.content(path)) for path in paths]

    def effects(self) -> list[Effect]:
        """A rename is a delete and a create, so that a rule sees both names."""
        effects = []
        for path in self.paths:
            file = f"{self.workspace.root}/{path}"
            if path in self.new.entries:
                effects.append(Effect("write", file, name="edit", creates=path not in self.old.entries))
            else:
                effects.append(Effect("delete", file, name="remove"))
        return effects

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

    def has_variable(self, effect: Effect, pattern: str) -> bool:
        return False  # a commit does not show the variables under which it was made

    def is_unattended(self) -> bool:
        return False  # nor whether a person was asked

    def branches(self, effect: Effect) -> Branches:
        return Branches([self.branch or ANY_NAME], branches_of(effect, self.workspace).find_defaults)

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
