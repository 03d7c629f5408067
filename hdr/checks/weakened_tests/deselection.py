"""Finds tests that no longer run because of another file: settings, a `conftest.py` or a parent module.

A new selector counts only if it excludes a test that was there before and that no earlier one excluded.
"""

import ast
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property

from hdr.checks.weakened_tests.languages import language_of, read_suite
from hdr.checks.weakened_tests.model import Suite, Test, Weakening
from hdr.checks.weakened_tests.python_assertions import constant_truth
from hdr.util import timed_regex
from hdr.util.paths import is_under, path_prefixes
from hdr.util.text import short_list

_PER_TEST_KINDS = ("id", "keywords", "marks", "is", "has")
_JAVASCRIPT_KINDS = ("regex", "pattern")
# Copies and samples of tests are left out for good reason, and so are those of another runner.
_COPY_FOLDERS = {"dist", "build", "out", "lib", "fixtures", "examples", "templates"}
_OTHER_RUNNERS = (b"@playwright/test", b"node:test", b"bun:test", b"cy.visit", b"detox")
_MAX_BYTES = 2 << 20
_MAX_FILES = 20


class _Selector:
    """One line that decides which tests run. Its paths are relative to the folder of its file.

    | kind               | excludes                                                   |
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

    def applies_to(self, path: str) -> bool:
        """Whether it excludes the file, or could exclude tests in it."""
        if self.kind == "module":
            return language_of(path) == "rust" and any(is_under(path, place) for place in self.module_paths)
        language = "javascript" if self.kind in _JAVASCRIPT_KINDS else "python"
        if language_of(path) != language or not is_under(f"/{path}", f"/{self.folder}"):
            return False
        name, value = posixpath.relpath(path, self.folder or "."), self.values[0]
        if self.kind in _JAVASCRIPT_KINDS:
            regex = value.replace("<rootDir>", "^") if self.kind == "regex" else regex_of_glob(value)
            try:
                return timed_regex.search(regex, f"/{name}")
            except re.error:
                return False
        parts, prefixes = name.split("/"), path_prefixes(name)
        patterns = [posixpath.normpath(each) for each in self.values]
        if self.kind == "folder":
            return any(fnmatchcase(each, patterns[0]) for each in (*parts[:-1], *prefixes[:-1]))
        if self.kind == "id":
            return f"{name}::".startswith(patterns[0].partition("::")[0])
        is_named = any(fnmatchcase(prefix, pattern) for prefix in [".", *prefixes] for pattern in patterns)
        return self.kind in _PER_TEST_KINDS or is_named != (self.kind == "only")

    @cached_property
    def module_paths(self) -> list[str]:
        """The file and the folder that may hold a Rust module."""
        stem = posixpath.basename(self.path).removesuffix(".rs")
        folder = self.folder if stem in ("lib", "main", "mod") else posixpath.join(self.folder, stem)
        if self.values[1:]:
            return [posixpath.normpath(posixpath.join(self.folder, self.values[1]))]
        return [posixpath.join(folder, self.values[0] + suffix) for suffix in (".rs", "")]

    def excludes(self, path: str, name: str, test: Test) -> bool:
        """Whether it excludes this test, of a file that it applies to."""
        if self.kind not in _PER_TEST_KINDS:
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
            return not _evaluates_true(value, lambda word: word.lower() in "\n".join(names).lower())
        # A plugin may add marks, so only an expression that excludes some can be judged.
        return _evaluates_true(value, lambda _: False) and not _evaluates_true(value, test.marks.__contains__)


def _evaluates_true(expression: str, is_true: Callable[[str], bool]) -> bool:
    """Evaluate an expression of `-k` or `-m`. One that cannot be parsed counts as true."""

    def substitute(word: re.Match[str]) -> str:
        return word[0] if word[0] in ("and", "or", "not") else str(is_true(word[0]))

    substituted = re.sub(r"[^\s()]+", substitute, expression).strip()
    try:
        return constant_truth(ast.parse(substituted, mode="eval").body) is not False
    except SyntaxError:
        return True


def regex_of_glob(glob: str) -> str:
    marks = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", ",": "|", "}": ")"}
    pieces = re.findall(r"\*\*/|\*\*|.", glob.removeprefix("./").rstrip("/"))
    return "^/" + "".join([marks.get(piece) or re.escape(piece) for piece in pieces]) + "(?:/|$)"


class Deselections:
    """Iterates over the weakenings that changed selectors cause.

    `files` lists the project's current files, and `read` returns the content of one.
    """

    def __init__(
        self,
        before: Mapping[str, Suite],
        after: Mapping[str, Suite],
        files: Callable[[], Iterable[str]],
        read: Callable[[str], bytes | None],
    ) -> None:
        self._before, self._after, self._list_files, self._read = before, after, files, read
        self._suites: dict[str, Suite] = {}
        self._bytes_left = _MAX_BYTES
        self.unreadable: set[str] = set()  # after iterating: files that may be excluded, with unknown tests

    def __iter__(self) -> Iterator[Weakening]:
        old, new = _selectors(self._before), _selectors(self._after)
        # A project's first `testpaths` says where its tests have always been.
        folders_with_testpaths = {each.folder for each in old if each.kind == "only"}
        old += [each for each in new if each.kind == "only" and each.folder not in folders_with_testpaths]
        known = {(each.folder, each.entry.words) for each in old}
        earlier = [each for each in old if each.kind != "module"]
        for each in new:
            is_new = each.kind != "module" and (each.folder, each.entry.words) not in known
            if is_new and not self._has_second_configuration(each):
                yield from self._report(each, earlier, "leaves out tests", each.entry.line)
        declared = {each.module_paths[0]: each.entry for each in new if each.kind == "module"}
        for each in [each for each in old if each.kind == "module"]:
            now = declared.get(each.module_paths[0])
            if now is None:
                yield from self._report(each, [], "deleted", 0)
            elif now.skip > each.entry.skip:
                yield from self._report(each, [], "skipped", now.line)

    @cached_property
    def _files(self) -> list[str]:
        return sorted(self._list_files())

    def _has_second_configuration(self, selector: _Selector) -> bool:
        """Whether a file such as `jest.e2e.config.js` may run what `jest.config.js` leaves out."""
        if selector.kind not in _JAVASCRIPT_KINDS:
            return False
        runner = "jest" if selector.kind == "regex" else "vitest"
        others = [p for p in self._files if p != selector.path and posixpath.dirname(p) == selector.folder]
        pattern = rf"{runner}(?:[.-].+[.-]config|\.config\..+|\.workspace|-e2e)\.\w+"
        return any(re.fullmatch(pattern, posixpath.basename(path)) for path in others)

    def _report(self, selector: _Selector, earlier: list[_Selector], how: str, line: int) -> list[Weakening]:
        """Name what the selector newly excludes, if anything: whole files by path, single tests by name."""
        lost: list[str] = []
        for path in filter(selector.applies_to, self._files):
            before = [each for each in earlier if each.applies_to(path)]
            if len(lost) >= _MAX_FILES or any(each.kind not in _PER_TEST_KINDS for each in before):
                continue
            suite = self._tests(path, selector)
            names = [
                name
                for name, test in suite.items()
                if selector.excludes(path, name, test)
                and not any(each.excludes(path, name, test) for each in before)
            ]
            lost += [path] if names and len(names) == len(suite) else names
        detail = f"leaves out {short_list(lost)}" if selector.kind == "module" else short_list(lost)
        return [Weakening(selector.path, selector.entry.name, how, detail, line)] if lost else []

    def _tests(self, path: str, selector: _Selector) -> Suite:
        """Return the tests that ran before and are still in the file."""
        inside = posixpath.relpath(path, selector.folder or ".").split("/")[:-1]
        if inside and (inside[0] in _COPY_FOLDERS or "fixtures" in inside):
            return Suite()
        if path not in self._suites:
            raw = self._read(path) or b""
            if selector.kind in _JAVASCRIPT_KINDS and any(name in raw for name in _OTHER_RUNNERS):
                return Suite()
            if self._bytes_left < 0 or not _may_match(selector, path, raw):
                return Suite()
            self._bytes_left -= len(raw)
            now = self._after.get(path) or read_suite(path, raw)
            if now is None:
                self.unreadable.add(path)
                return Suite()
            was = self._before.get(path, now)
            kept = {n: t for n, t in now.items() if n in was and t.ever_runs and not t.is_selector}
            self._suites[path] = Suite(kept)
        return self._suites[path]


def _may_match(selector: _Selector, path: str, raw: bytes) -> bool:
    """A quick search of the text, which avoids parsing every test file to find one name."""
    value = selector.values[0]
    excludes_unnamed = selector.kind == "keywords" and not _evaluates_true(value, lambda _: False)
    if selector.kind not in _PER_TEST_KINDS or excludes_unnamed:
        return True
    text = f"{path}\n{raw.decode(errors='replace')}".lower()
    words = set(re.findall(r"\w+", value.lower())) - {"and", "or", "not", "py", "tests"}
    return not words or any(word in text for word in words)


def _selectors(suites: Mapping[str, Suite]) -> list[_Selector]:
    return [
        _Selector(path, test) for path in sorted(suites) for test in suites[path].values() if test.is_selector
    ]
