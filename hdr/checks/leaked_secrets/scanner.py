"""Finds the secrets that files or commits add to what a repository already holds."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from hdr.effects.model import Effect
from hdr.gate.verdict import Verdict
from hdr.repo import GIT_SUBMODULE_MODE, GIT_SYMLINK_MODE, GitError, WorkTree
from hdr.secrets.leaks import MAX_FILE_BYTES, Leak, describe, leaks_in, may_hold_leak
from hdr.util.errors import HdrError
from hdr.util.text import pluralize
from hdr.workspace import Workspace

MESSAGE = "the commit's message"  # stands in for a path
_BYTES_AT_ONCE = 32 << 20
_COMMITS_AT_ONCE = 250
_MAX_BASES = 4
_SECRET_FILE_RULES = ("secrets.private-key", "secrets.credentials")


@dataclass
class LeakingFile:
    path: str  # from the root, or `MESSAGE`
    leaks: list[Leak] = field(repr=False)
    commit: str = ""  # the first one that holds them, if it exists yet

    def __str__(self) -> str:
        place = (
            f"{self.leaks[0].what} in {MESSAGE}" if self.path == MESSAGE else describe(self.path, self.leaks)
        )
        return f"{place} (commit {self.commit[:8]})" if self.commit else place


class OutOfTime(HdrError):
    pass


class Scanner:
    """`judge` gives the policy's verdict, which knows the names of files of secrets."""

    def __init__(
        self,
        workspace: Workspace,
        tree: WorkTree,
        judge: Callable[[list[Effect]], Verdict],
        seconds: float = float("inf"),
    ) -> None:
        self._workspace, self._tree, self._judge = workspace, tree, judge
        self._end = time.monotonic() + seconds
        self._is_secret_file = cache(self._has_secret_name)

    def in_files(self, contents: Mapping[str, bytes], base: str | None) -> list[LeakingFile]:
        """`contents` is by path. What the commit `base` holds is no new leak."""
        found = []
        for path, content in contents.items():
            self._check_time(pluralize(len(contents), "file"))
            found.append(LeakingFile(path, self._leaks(path, content)))
        return self._without_known(found, [base] if base else [])

    def in_commits(self, commits: Sequence[str]) -> list[LeakingFile]:
        """The commits are newest first. What their other ancestors hold is no new leak."""
        found, subject = [], pluralize(len(commits), "commit")
        seen_lines: dict[str, set[bytes]] = {}
        seen_leaks: set[tuple[str, str]] = set()
        for commit, path, content in self._versions(commits[::-1]):
            self._check_time(subject)
            # Most versions of a file differ in a few lines, and only those need the full search.
            seen = seen_lines.setdefault(path, set())
            added = [line for line in content.split(b"\n") if line not in seen]
            seen.update(added)
            has_key = b"PRIVATE KEY" in content
            if (
                has_key
                or self._is_secret_file(path)
                or may_hold_leak(path, b"\n".join(added), self._workspace)
            ):
                leaks = [leak for leak in self._leaks(path, content) if (path, leak.value) not in seen_leaks]
                seen_leaks.update((path, leak.value) for leak in leaks)
                found.append(LeakingFile(path, leaks, commit))
        return self._without_known(found, self.bases_of(commits)) if any(f.leaks for f in found) else []

    def bases_of(self, commits: Sequence[str]) -> list[str]:
        """The parents that are not among the commits."""
        listed = self._tree.git("rev-list", "--no-walk", "--parents", "--stdin", stdin=_lines(commits))
        known = set(commits)
        return [commit for commit in dict.fromkeys(listed.decode().split()) if commit not in known]

    def contents_of(self, objects: Sequence[str]) -> Iterator[tuple[int, bytes]]:
        """The position and the content of each object that is not too large. Few are in memory at once."""
        # A name with a line break cannot be asked for in a batch.
        names = ["" if "\n" in name else name for name in objects]
        sizes = (
            self._tree.git("cat-file", "--batch-check=%(objectsize)", stdin=_lines(names)) if names else b""
        )
        batches: list[list[int]] = [[]]
        total = 0
        for at, line in enumerate(sizes.splitlines()):
            if (size := int(line) if line.isdigit() else 0) <= MAX_FILE_BYTES:
                if (total := total + size) > _BYTES_AT_ONCE:
                    batches.append([])
                    total = size
                batches[-1].append(at)
        for batch in batches:
            blobs = self._tree.blobs([objects[at] for at in batch])
            yield from [(at, blobs[objects[at]] or b"") for at in batch]

    def _versions(self, commits: Sequence[str]) -> Iterator[tuple[str, str, bytes]]:
        """Each commit's message, and each file that it adds or changes."""
        for start in range(0, len(commits), _COMMITS_AT_ONCE):
            request = _lines(commits[start : start + _COMMITS_AT_ONCE])
            listed = self._tree.git("rev-list", "--no-walk", "--stdin", "--format=%B%x00", stdin=request)
            for entry in listed.split(b"\0")[:-1]:
                header, _, message = entry.lstrip().partition(b"\n")
                yield header.decode().removeprefix("commit "), MESSAGE, message
            files = list(self._changed_files(request))
            for at, content in self.contents_of([blob for _, _, blob in files]):
                yield files[at][0], files[at][1], content

    def _changed_files(self, request: bytes) -> Iterator[tuple[str, str, str]]:
        """Commit, path and blob. Of a merge, only the files that differ from every parent."""
        options = ("-r", "-z", "-c", "--raw", "--root", "--no-renames", "--no-abbrev", "--stdin")
        fields = iter(os.fsdecode(self._tree.git("diff-tree", *options, stdin=request)).split("\0"))
        commit = ""
        for text in fields:
            if not text.startswith(":"):
                commit = text
                continue
            # The modes of the parents and of the result, then their blobs, then the status.
            *details, _ = text.lstrip(":").split()
            path, mode, blob = next(fields), details[len(details) // 2 - 1], details[-1]
            if blob.strip("0") and mode not in (GIT_SUBMODULE_MODE, GIT_SYMLINK_MODE):
                yield commit, path, blob

    def _leaks(self, path: str, content: bytes) -> list[Leak]:
        if len(content) > MAX_FILE_BYTES:
            return []
        return leaks_in(path, content, self._workspace, is_secret_file=self._is_secret_file(path))

    def _has_secret_name(self, path: str) -> bool:
        verdict = self._judge([Effect("read", f"{self._tree.root}/{path}")])
        return any(hit.rule.id in _SECRET_FILE_RULES for hit in [*verdict.hits, *verdict.waived])

    def _without_known(self, found: list[LeakingFile], bases: Sequence[str]) -> list[LeakingFile]:
        """A secret that is only moved, or used once more, has leaked before."""
        for base in bases[:_MAX_BASES]:
            found = [file for file in found if file.leaks]
            old = self._tree.blobs([f"{base}:{file.path}" for file in found])
            for file in found:
                if (content := old[f"{base}:{file.path}"]) is not None:
                    file.leaks = [leak for leak in file.leaks if leak.value.encode() not in content]
            if values := sorted({leak.value for file in found for leak in file.leaks if leak.value}):
                # The values go by standard input, where no other process sees them.
                with suppress(GitError):  # also if nothing matches
                    held = self._tree.git(
                        "grep", "-F", "-o", "-h", "-I", "-f", "-", base, stdin=_lines(values)
                    )
                    for file in found:
                        file.leaks = [
                            each for each in file.leaks if not each.value or each.value.encode() not in held
                        ]
        return [file for file in found if file.leaks]

    def _check_time(self, subject: str) -> None:
        if time.monotonic() > self._end:
            raise OutOfTime(f"hdr had no time to look for secrets in all of {subject}")


def _lines(texts: Sequence[str]) -> bytes:
    return b"".join([os.fsencode(text) + b"\n" for text in texts])
