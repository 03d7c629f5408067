"""A commit, the index and the work tree, each as a set of files that can be compared and read."""

import os
import posixpath
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hdr.policy.sources import DECISIONS_FOLDER, PROJECT_FILE, Sources
from hdr.repo import GitError, WorkTree
from hdr.util.errors import HdrError
from hdr.util.paths import read_bytes
from hdr.worktree.files import Files

_LINK, _SUBMODULE = "120000", "160000"
_MAX_LINKS = 40


class Blob(NamedTuple):
    mode: str
    id: str  # empty for what is only on disk


class Tree(Files):
    def __init__(self, repository: WorkTree, entries: dict[str, Blob]) -> None:
        super().__init__(repository.root)
        self.repository, self.entries = repository, entries
        self._contents: dict[str, bytes] = {}

    @classmethod
    def of_commit(cls, repository: WorkTree, commit: str | None) -> "Tree":
        files = repository.commit_files(commit) if commit else {}
        return cls(repository, {path: Blob(file.mode, file.id) for path, file in files.items()})

    @classmethod
    def of_index(cls, repository: WorkTree, variables: Mapping[str, str]) -> "Tree":
        files = repository.index_files(variables)
        return cls(repository, {path: Blob(file.mode, file.id) for path, file in files.items()})

    def with_uncommitted(self) -> "Tree":
        """HEAD's tree with the work tree's changes."""
        entries = dict(self.entries)
        for entry in self.repository.status().entries:
            file = f"{self.root}/{entry.path}"
            if os.path.islink(file):
                entries[entry.path] = Blob(_LINK, "")
            elif os.path.isfile(file):
                entries[entry.path] = Blob("100755" if os.stat(file).st_mode & 0o100 else "100644", "")
            elif entry.head_mode != _SUBMODULE:
                entries.pop(entry.path, None)
        return Tree(self.repository, entries)

    def changes_from(self, old: "Tree") -> list[str]:
        paths = sorted(p for p in {*old.entries, *self.entries} if old.entries.get(p) != self.entries.get(p))
        on_disk = [p for p in paths if p in old.entries and self.entries.get(p) == (old.entries[p].mode, "")]
        old.load(on_disk)
        return sorted(set(paths) - {path for path in on_disk if old.content(path) == self.content(path)})

    def load(self, paths: Iterable[str]) -> None:
        """Fetch many files with one git process."""
        blobs = {p: self.entries[p] for p in paths if p in self.entries and p not in self._contents}
        ids = [blob.id for blob in blobs.values() if blob.id and blob.mode != _SUBMODULE]
        found = self.repository.blobs(ids)
        for path, blob in blobs.items():
            file, content = f"{self.root}/{path}", found.get(blob.id, b"")
            if not blob.id:
                content = os.fsencode(os.readlink(file)) if blob.mode == _LINK else read_bytes(file) or b""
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
        return resolved in (".", *self.entries) or any(
            name.startswith(f"{resolved}/") for name in self.entries
        )

    def resolve(self, path: str) -> str:
        """The path from the root to which the tree's own symlinks lead."""
        done, rest, links = ".", path.split("/"), 0
        while rest:
            step, target = posixpath.normpath(f"{done}/{rest.pop(0)}"), ""
            if step in self.entries and self.entries[step].mode == _LINK:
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
        records = [path for path, name in names.items() if name.lower().endswith(".json") and name[0] != "."]
        self.load(records)
        name = max((path for path in self.entries if path.lower() == PROJECT_FILE), default=PROJECT_FILE)
        return Sources(None, self.read(name), {names[p]: self.read(p) or b"" for p in records})
