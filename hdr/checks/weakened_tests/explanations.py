"""Tests that go for a plain reason: the code that they test goes too, or their commit is reverted."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property

from hdr.checks.sequence.files import part_of, without_tests
from hdr.checks.weakened_tests.languages import language_of, read_suite
from hdr.checks.weakened_tests.model import Suite, Weakening
from hdr.checks.weakened_tests.removed_code import RemovedCode, Sources
from hdr.checks.weakened_tests.weakenings import weakenings
from hdr.repo import WorkTree
from hdr.util.edits import new_lines
from hdr.util.text import decode_lossy

MAX_SOURCES = 200
_MAX_COMMITS = 20
_REVERTED_SHARE = 0.8  # of the lines that a commit added to the code


def is_code(path: str) -> bool:
    return part_of(path) == "source" and language_of(path) in (None, "rust")


class Explanations:
    """`base` is the commit that the change starts from, and `head` the last one that it includes."""

    def __init__(
        self,
        before: Mapping[str, Suite],
        after: Mapping[str, Suite],
        sources: Callable[[], Sources],
        repository: WorkTree,
        base: str | None,
        head: str | None = None,
    ) -> None:
        self._before, self._after, self._read_sources = before, after, sources
        self._repository, self._base, self._head = repository, base, head
        self._reverted: dict[str, dict[str, str]] = {}

    def split(self, items: Iterable[Weakening]) -> tuple[list[Weakening], list[Weakening]]:
        """Those to warn about, and the others, whose `detail` then gives the reason."""
        reasons = [(item, self._why(item)) for item in items]
        explained = [replace(item, detail=why) for item, why in reasons if why]
        return [item for item, why in reasons if not why], explained

    def _why(self, item: Weakening) -> str:
        test = self._before.get(item.path, Suite()).get(item.test)
        if item.how == "leaves out tests" or (test and test.is_selector):
            return ""
        if test and item.how != "skipped":
            remaining = self._after.get(item.path, Suite())
            if why := self.removed_code.explain(item.path, test, remaining.get(item.test), remaining):
                return why
        if item.path not in self._reverted:
            self._reverted[item.path] = self._reverted_tests(item.path)
        commit = self._reverted[item.path].get(f"{item.test} {item.how}")
        return f"commit {commit[:9]} is reverted" if commit else ""

    @cached_property
    def removed_code(self) -> RemovedCode:
        return RemovedCode(self._sources)

    @cached_property
    def _sources(self) -> Sources:
        return {
            path: (without_tests(path, old), without_tests(path, new))
            for path, (old, new) in self._read_sources().items()
        }

    def _reverted_tests(self, path: str) -> dict[str, str]:
        """By test and weakening, the reverted commit without which the test is weaker in that way."""
        if not (self._base and (self._sources or self._named_as_reverted)):
            return {}
        options = [
            "--no-merges",
            "--no-renames",
            "--full-diff",
            "--raw",
            "-z",
            "--no-abbrev",
            "--format=%x01%H",
        ]
        limit = f"--max-count={_MAX_COMMITS}"
        log = self._repository.try_git("log", *options, limit, self._base, "--", f":(literal){path}")
        found: dict[str, str] = {}
        for entry in decode_lossy(log).split("\x01")[1:]:
            commit = entry.partition("\0")[0]
            ids = {name: (old, new) for old, new, name in re.findall(r"(\w+) (\w+) \w\0([^\0]+)", entry)}
            code = {name: pair for name, pair in ids.items() if is_code(name)}
            if path in ids and (commit in self._named_as_reverted or self._is_undone(code)):
                without, with_it = (read_suite(path, content) for content in self._contents(ids[path]))
                if without is not None and with_it is not None:
                    undone = weakenings({path: with_it}, {path: without})
                    found |= {f"{item.test} {item.how}": commit for item in undone}
        return found

    @cached_property
    def _named_as_reverted(self) -> set[str]:
        log = self._head and self._repository.try_git(
            "log", "--format=%B", f"{self._base}..{self._head}", "--"
        )
        return set(re.findall(r"This reverts commit ([0-9a-f]{40,})", decode_lossy(log or None)))

    def _is_undone(self, blobs: Mapping[str, tuple[str, str]]) -> bool:
        """Whether the change takes back nearly all that a commit did to the code."""
        if not blobs or len(blobs.keys() & self._sources.keys()) < len(blobs) * _REVERTED_SHARE:
            return False
        done, undone = set[str](), set[str]()
        for path, pair in blobs.items():
            done |= _changed_lines(
                *[without_tests(path, decode_lossy(each)) for each in self._contents(pair)]
            )
            undone |= _changed_lines(*self._sources.get(path, ("", ""))[::-1])
        return bool(done) and len(done & undone) >= len(done) * _REVERTED_SHARE

    def _contents(self, ids: Iterable[str]) -> list[bytes | None]:
        found = self._repository.blobs([id for id in ids if id.strip("0")])
        return [found.get(id) for id in ids]


def _changed_lines(old: str, new: str) -> set[str]:
    sides = {"+": new_lines(old, new), "-": new_lines(new, old)}
    return {sign + line.strip() for sign, text in sides.items() for line in text.split("\n") if line.strip()}
