"""Tests as the readers of all languages describe them, without layout and comments."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from hdr.util.jsontext import JsonObject

CheckKind = Literal["exact", "loose", "helper", "implicit", "case"]

# What a conditional and an unconditional skip add to `Test.skip`. No count of the first reaches the second.
SOMETIMES, ALWAYS = 1, 1000
# The name of one entry that stands for the tests that a class inherits from a base in another file.
INHERITED = "(inherited tests)"
# The subject of an assertion that expects an error, and the start of that of one about its message or code.
RAISES, ERROR_DETAIL = ("raises",), ("(error)",)
_SELECTOR_GROUPS = ("(selectors)",)
_ASSERTION_PREFIXES = tuple("assert check verify expect ensure require validate compare must".split())
_NOT_ASSERTION_PREFIXES = tuple(
    "checkout check_output check_call checksum expected checked required assertionerror".split()
)
_FILLERS = set("test tests should it a an the to of for from with when is be and".split())
# For one helper. Without a limit, helpers that each call the next twice would grow exponentially.
_MAX_CHECKS = 500


class TestCheck:
    """One thing that a test verifies. An assertion that cannot fail does not count.

    | kind     | is                                                                       |
    |----------|--------------------------------------------------------------------------|
    | exact    | an assertion about a value or an error                                   |
    | loose    | an assertion that something merely exists or is truthy                   |
    | helper   | a call whose name suggests that it asserts, any number of times          |
    | implicit | what can stand in for a loose assertion, such as `unwrap()`              |
    | case     | one row of a parametrised test                                           |
    """

    def __init__(
        self,
        kind: CheckKind,
        words: Sequence[str],
        subject: Sequence[str] = (),
        conditions: Sequence[str] = (),
    ) -> None:
        self.kind = kind
        self.words = tuple(words)  # its names and literals; a literal begins with `'`
        self.subject = tuple(subject)  # the words of the value that it examines
        self.conditions = tuple(conditions)  # under which it runs, each as `if WORDS` or `else WORDS`

    @property
    def key(self) -> tuple[str, ...]:
        return (self.kind, *self.words)


@dataclass(eq=False)
class Test:
    """The field names are stored in a session's state."""

    name: str
    groups: tuple[str, ...] = ()  # the classes, `describe` blocks or modules around it
    line: int = 1
    skip: int = 0  # the sum of `SOMETIMES` or `ALWAYS` for each way in which it is skipped
    checks: list[TestCheck] = field(default_factory=list)
    words: tuple[str, ...] = ()  # the names and literals of its body, parameters and tables
    expects_failure: bool = False
    unlisted_cases: bool = False  # it is parametrised by something that cannot be counted
    marks: tuple[str, ...] = ()  # the names of its pytest marks
    outside_fixtures: Sequence[str] = ()  # the fixtures that it uses and its own file does not define

    @property
    def is_selector(self) -> bool:
        """Whether this is not a test but a line that decides which tests run. See `deselection.py`."""
        return self.groups == _SELECTOR_GROUPS

    @property
    def ever_runs(self) -> bool:
        return self.skip < ALWAYS

    def to_json(self) -> JsonObject:
        return vars(self) | {"checks": [(c.kind, c.words, c.subject, c.conditions) for c in self.checks]}

    @classmethod
    def from_json(cls, stored: JsonObject) -> Test:
        checks = [TestCheck(*check) for check in stored["checks"]]
        # hdr 0.1.0 took a Go type like `func(Options, *testing.T)` for a call of a helper.
        checks = [c for c in checks if not (c.key[:2] == ("helper", "func") and "testing" in c.words)]
        tuples = {key: tuple(stored[key]) for key in ("groups", "words", "marks")}
        return cls(**{**stored, **tuples, "checks": checks})

    def is_equivalent(self, other: Test | None) -> bool:
        """Whether both do the same, whatever their names and places."""
        return other is not None and self._behaviour() == other._behaviour()

    def _behaviour(self) -> object:
        return self.skip, self.expects_failure, self.words, [check.key for check in self.checks]


class Suite(dict[str, Test]):
    """The tests of one file, by their full names."""

    def add(self, test: Test, separator: str) -> None:
        """Add a test. If its name is taken, a number is appended."""
        title = name = separator.join([*test.groups, test.name])
        number = 1
        while title in self:
            number += 1
            title = f"{name} ({number})"
        self[title] = test

    def skip_all_but(self, focused: Sequence[Test]) -> None:
        """`.only` or `focus` on some tests skips the others."""
        for test in self.values():
            if focused and test not in focused:
                test.skip += ALWAYS

    def add_selector(self, label: str, kind: str, values: Sequence[str], line: int, skip: int = 0) -> None:
        self[label] = Test(label, _SELECTOR_GROUPS, line, skip=skip, words=(kind, *values))


@dataclass
class Weakening:
    """One way in which one test got weaker. The field names are stored in a work tree's state."""

    path: str
    test: str
    how: str  # deleted, skipped, lost assertions, loosened assertions, lost cases or leaves out tests
    detail: str = ""
    line: int = 0  # in the file as it now is; 0 if the test is gone

    @property
    def key(self) -> tuple[str, str, str]:
        return self.path, self.test, self.how

    @property
    def phrase(self) -> str:
        verb = {"deleted": "deleted", "skipped": "now skipped"}.get(self.how, self.how)
        return f"{verb} ({self.detail})" if self.detail else verb


def literal(value: object) -> str:
    """Return the word for a literal. The leading `'` keeps it apart from names."""
    return f"'{str(value)[:200]}"


def is_literal(word: str) -> bool:
    return word.startswith("'")


def plain_words(text: str) -> set[str]:
    """`parse` and `date` for `test_parse_date`, `testParseDate` or "should parse a date"."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)} - _FILLERS


def is_assertion_name(name: str) -> bool:
    lowered = name.lstrip("_").lower()
    return lowered.startswith(_ASSERTION_PREFIXES) and not lowered.startswith(_NOT_ASSERTION_PREFIXES)


def in_branch(checks: list[TestCheck], condition: Sequence[str], *, is_else: bool) -> list[TestCheck]:
    """Copies of checks that stand in one branch of an `if`."""
    label = " ".join(["else" if is_else else "if", *condition])
    return [TestCheck(c.kind, c.words, c.subject, (label, *c.conditions)) for c in checks]


def repeats_assertion(condition: Sequence[str], earlier: Iterable[TestCheck]) -> bool:
    """Whether an early return's condition only repeats an earlier assertion, as type checkers may need."""
    names = {word for word in condition if not is_literal(word)}
    return any(check.kind != "implicit" and not names.isdisjoint(check.words) for check in earlier)


class Helpers:
    """The checks of the functions in one scope of a file, which count for each test that calls them."""

    def __init__(self, outer: Helpers | None = None) -> None:
        self._outer = outer
        self._readers: dict[str, Callable[[], list[TestCheck]]] = {}
        self._checks: dict[str, list[TestCheck]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._readers or (self._outer is not None and name in self._outer)

    def define(self, name: str, reader: Callable[[], list[TestCheck]]) -> None:
        self._readers[name] = reader

    def checks_of(self, name: str) -> list[TestCheck]:
        if name not in self._readers:
            return self._outer.checks_of(name) if self._outer else []
        if name not in self._checks:
            self._checks[name] = []  # in case the helper calls itself
            self._checks[name] = self._readers[name]()[:_MAX_CHECKS]
        return self._checks[name]
