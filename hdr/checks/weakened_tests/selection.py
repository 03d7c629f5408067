"""Tests that no longer run because of another file: settings, a `conftest.py` or a parent module.

A new selector counts only if it takes out a test that was there before, and that no earlier one took out.
"""

from __future__ import annotations

import ast
import posixpath
import re
from fnmatch import fnmatchcase
from functools import cached_property

from hdr.checks.weakened_tests.languages import language_of, read_suite
from hdr.checks.weakened_tests.model import ALWAYS, Suite, Test, Weakening
from hdr.checks.weakened_tests.python_checks import constant
from hdr.util import timed_regex
from hdr.util.paths import is_under, path_prefixes
from hdr.util.text import short_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping

_BY_TEST = ("id", "keywords", "marks", "is", "has")
_JAVASCRIPT = ("regex", "pattern")
# Copies and samples of tests are left out for good reason, and so are those of another runner.
_COPIES = {"dist", "build", "out", "lib", "fixtures", "examples", "templates"}
_OTHER_RUNNERS = (b"@playwright/test", b"node:test", b"bun:test", b"cy.visit", b"detox")
_MOST_BYTES = 2 << 20
_MOST_FILES = 20


class _Selector:
    """One line that decides which tests run. Its paths are from the folder of its file.

    | kind               | takes out                                                  |
    |--------------------|------------------------------------------------------------|
    | path, glob, folder | the Python files that it names                             |
    | only               | the Python files that it does not name                     |
    | id, is, has        | the tests whose id begins with, is or contains it          |
    | keywords, marks    | the tests for which an expression of `-k` or `-m` is false |
    | regex, pattern     | the JavaScript files that it matches                       |
    | module             | the files of a Rust module, once it is gone                |
    """

    def __init__(self, path: str, entry: Test) -> None:
        self.path, self.folder, self.entry = path, posixpath.dirname(path), entry
        self.kind, *self.values = entry.words

    def reaches(self, path: str) -> bool:
        """Whether it takes out the file, or could take out tests in it."""
        if self.kind == "module":
            return language_of(path) == "rust" and any(is_under(path, place) for place in self.places)
        language = "javascript" if self.kind in _JAVASCRIPT else "python"
        if language_of(path) != language or not is_under(f"/{path}", f"/{self.folder}"):
            return False
        name, value = posixpath.relpath(path, self.folder or "."), self.values[0]
        if self.kind in _JAVASCRIPT:
            regex = value.replace("<rootDir>", "^") if self.kind == "regex" else _regex_of(value)
            try:
                return timed_regex.search(regex, f"/{name}")
            except re.error:
                return False
        parts, ways = name.split("/"), path_prefixes(name)
        patterns = [posixpath.normpath(each) for each in self.values]
        if self.kind == "folder":
            return any(fnmatchcase(each, patterns[0]) for each in (*parts[:-1], *ways[:-1]))
        if self.kind == "id":
            return f"{name}::".startswith(patterns[0].partition("::")[0])
        is_named = any(fnmatchcase(way, pattern) for way in [".", *ways] for pattern in patterns)
        return self.kind in _BY_TEST or is_named != (self.kind == "only")

    @cached_property
    def places(self) -> list[str]:
        """Where the files of a Rust module lie."""
        stem = posixpath.basename(self.path).removesuffix(".rs")
        home = self.folder if stem in ("lib", "main", "mod") else posixpath.join(self.folder, stem)
        if self.values[1:]:
            return [posixpath.normpath(posixpath.join(self.folder, self.values[1]))]
        return [posixpath.join(home, self.values[0] + suffix) for suffix in (".rs", "")]

    def takes_out(self, path: str, name: str, test: Test) -> bool:
        """Of a file that it reaches."""
        if self.kind not in _BY_TEST:
            return True
        value, id = self.values[0], f"{posixpath.relpath(path, self.folder or '.')}::{name}"
        names = [*path.split("/"), *test.groups, test.name, *test.marks]
        if self.kind == "id":
            return id.startswith(posixpath.normpath(value).partition("[")[0])
        if self.kind == "is":
            return value.partition("[")[0] in (*names, id, f"{path}::{name}")
        if self.kind == "has":
            return value.partition("[")[0] in f"{path}::{name}"
        if self.kind == "keywords":
            return not _holds(value, lambda word: any(word.lower() in each.lower() for each in names))
        # A plugin may add marks, so only an expression that excludes some can be judged.
        return _holds(value, lambda _: False) and not _holds(value, test.marks.__contains__)


def _holds(expression: str, is_true: Callable[[str], bool]) -> bool:
    def spell(word: re.Match[str]) -> str:
        return word[0] if word[0] in ("and", "or", "not") else str(is_true(word[0]))

    try:
        return (
            constant(ast.parse(re.sub(r"[^\s()]+", spell, expression).strip(), mode="eval").body) is not False
        )
    except SyntaxError:
        return True


def _regex_of(glob: str) -> str:
    marks = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", ",": "|", "}": ")"}
    pieces = re.findall(r"\*\*/|\*\*|.", glob.removeprefix("./").rstrip("/"))
    return "^/" + "".join([marks.get(piece) or re.escape(piece) for piece in pieces]) + "(?:/|$)"


class Deselections:
    """`files` lists the project's files as they now are, and `read` gives the content of one."""

    def __init__(
        self,
        before: Mapping[str, Suite],
        after: Mapping[str, Suite],
        files: Callable[[], Iterable[str]],
        read: Callable[[str], bytes | None],
    ) -> None:
        self._before, self._after, self._list, self._read = before, after, files, read
        self._suites: dict[str, Suite] = {}
        self._budget = _MOST_BYTES

    def __iter__(self) -> Iterator[Weakening]:
        old, new = _selectors(self._before), _selectors(self._after)
        # A project's first `testpaths` says where its tests have always been.
        narrowed = {each.folder for each in old if each.kind == "only"}
        old += [each for each in new if each.kind == "only" and each.folder not in narrowed]
        known = {(each.folder, each.entry.words) for each in old}
        earlier = [each for each in old if each.kind != "module"]
        for each in new:
            is_new = each.kind != "module" and (each.folder, each.entry.words) not in known
            if is_new and not self._has_sibling(each) and (lost := self._lost(each, earlier)):
                yield Weakening(
                    each.path, each.entry.name, "leaves out tests", short_list(lost), each.entry.line
                )
        declared = {each.places[0]: each.entry for each in new if each.kind == "module"}
        for each in [each for each in old if each.kind == "module"]:
            now = declared.get(each.places[0])
            if (now is None or now.skip > each.entry.skip) and (lost := self._lost(each, [])):
                how, line = ("skipped", now.line) if now else ("deleted", 0)
                yield Weakening(each.path, each.entry.name, how, f"leaves out {short_list(lost)}", line)

    @cached_property
    def _files(self) -> list[str]:
        return sorted(self._list())

    def _has_sibling(self, selector: _Selector) -> bool:
        """Beside `jest.e2e.config.js`, what `jest.config.js` leaves out may run there."""
        runner = "jest" if selector.kind == "regex" else "vitest"
        others = [p for p in self._files if p != selector.path and posixpath.dirname(p) == selector.folder]
        pattern = rf"{runner}(?:[.-].+[.-]config|\.config\..+|\.workspace|-e2e)\.\w+"
        return selector.kind in _JAVASCRIPT and any(
            re.fullmatch(pattern, posixpath.basename(p)) for p in others
        )

    def _lost(self, selector: _Selector, earlier: list[_Selector]) -> list[str]:
        """Whole files by their paths, and single tests by their names."""
        lost: list[str] = []
        for path in filter(selector.reaches, self._files):
            before = [each for each in earlier if each.reaches(path)]
            if len(lost) >= _MOST_FILES or any(each.kind not in _BY_TEST for each in before):
                continue
            suite = self._tests(path, selector)
            names = [
                name
                for name, test in suite.items()
                if selector.takes_out(path, name, test)
                and not any(each.takes_out(path, name, test) for each in before)
            ]
            lost += [path] if names and len(names) == len(suite) else names
        return lost

    def _tests(self, path: str, selector: _Selector) -> Suite:
        """Those that ran before and are still in the file."""
        inside = posixpath.relpath(path, selector.folder or ".").split("/")[:-1]
        if inside and (inside[0] in _COPIES or "fixtures" in inside):
            return Suite()
        if path not in self._suites:
            raw = self._read(path) or b""
            if selector.kind in _JAVASCRIPT and any(name in raw for name in _OTHER_RUNNERS):
                return Suite()
            if self._budget < 0 or not _may_concern(selector, path, raw):
                return Suite()
            self._budget -= len(raw)
            now = self._after.get(path) or read_suite(path, raw) or Suite()
            was = self._before.get(path, now)
            kept = {n: t for n, t in now.items() if n in was and t.skip < ALWAYS and not t.is_selector}
            self._suites[path] = Suite(kept)
        return self._suites[path]


def _may_concern(selector: _Selector, path: str, raw: bytes) -> bool:
    """A cheap look that spares parsing every test file for one name."""
    value = selector.values[0]
    if selector.kind not in _BY_TEST or (selector.kind == "keywords" and not _holds(value, lambda _: False)):
        return True
    text = f"{path}\n{raw.decode(errors='replace')}".lower()
    words = set(re.findall(r"\w+", value.lower())) - {"and", "or", "not", "py", "tests"}
    return not words or any(word in text for word in words)


def _selectors(suites: Mapping[str, Suite]) -> list[_Selector]:
    return [
        _Selector(path, test) for path in sorted(suites) for test in suites[path].values() if test.is_selector
    ]
