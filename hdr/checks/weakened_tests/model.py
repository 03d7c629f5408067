"""Tests as the readers of all languages describe them, with layout and comments left out."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any, Literal

    CheckKind = Literal["exact", "loose", "helper", "implicit", "case"]

# What one skip marker adds to `Test.skip`: no number of conditions outweighs a plain skip.
SOMETIMES, ALWAYS = 1, 1000
# Stands for the tests that a class takes from a base in another file.
INHERITED = "(inherited tests)"
_SELECTORS = ("(selectors)",)
_ASSERTING = ("assert", "check", "verify", "expect", "ensure", "require", "validate", "compare", "must")
_NOT_ASSERTING = ("checkout", "check_output", "check_call", "checksum", "expected", "checked", "required")
# Helpers that each call the next twice would double at every level.
_MOST_CHECKS = 500


class Check:
    """One thing that a test verifies. An assertion that cannot fail is none.

    | kind     | is                                                                       |
    |----------|--------------------------------------------------------------------------|
    | exact    | an assertion about a value or an error                                   |
    | loose    | an assertion that something merely exists or is truthy                   |
    | helper   | a call that by its name asserts, any number of times                     |
    | implicit | what can stand in for a loose assertion, such as `unwrap()`              |
    | case     | one row of a parametrised test                                           |
    """

    def __init__(self, kind: CheckKind, words: Sequence[str], subject: Sequence[str] = ()) -> None:
        self.kind = kind
        self.words = tuple(words)  # its names and literals; a literal begins with `'`
        self.subject = tuple(subject)  # the words of the value that it examines

    @property
    def key(self) -> tuple[str, ...]:
        return (self.kind, *self.words)


class Test:
    def __init__(
        self,
        name: str,
        groups: Sequence[str] = (),
        line: int = 1,
        *,
        skip: int = 0,
        checks: Iterable[Check] = (),
        words: Sequence[str] = (),
        expects_failure: bool = False,
        unlisted_cases: bool = False,
        marks: Sequence[str] = (),
    ) -> None:
        self.name = name
        self.groups = tuple(groups)  # the classes, `describe` blocks or modules around it
        self.line = line
        self.skip = skip
        self.checks = list(checks)
        self.words = tuple(words)  # the names and literals of its body, parameters and tables
        self.expects_failure = expects_failure
        self.unlisted_cases = unlisted_cases  # it is parametrised by something that cannot be counted
        self.marks = tuple(marks)  # pytest's

    @property
    def is_selector(self) -> bool:
        """It is no test, but a line that decides which tests of other files run. See selection.py."""
        return self.groups == _SELECTORS

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "checks": [[check.kind, check.words, check.subject] for check in self.checks]}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Test:
        return cls(**{**fields, "checks": [Check(*check) for check in fields["checks"]]})

    def is_like(self, other: Test | None) -> bool:
        return other is not None and self._essence() == other._essence()

    def _essence(self) -> object:
        return self.skip, self.expects_failure, self.words, [check.key for check in self.checks]


class Suite(dict[str, Test]):
    """The tests of one file, by their full names."""

    def add(self, test: Test, separator: str) -> None:
        """Keep a test beside any of the same name."""
        title = name = separator.join([*test.groups, test.name])
        number = 1
        while title in self:
            number += 1
            title = f"{name} ({number})"
        self[title] = test

    def add_selector(self, label: str, kind: str, values: Sequence[str], line: int, skip: int = 0) -> None:
        self[label] = Test(label, _SELECTORS, line, skip=skip, words=[kind, *values])


class Weakening:
    def __init__(self, path: str, test: str, how: str, detail: str = "", line: int = 0) -> None:
        self.path = path
        self.test = test
        self.how = how  # one of those that docs/checks.md lists
        self.detail = detail
        self.line = line  # in the file as it now is; 0 where the test is gone

    @property
    def key(self) -> tuple[str, str, str]:
        return self.path, self.test, self.how

    @property
    def phrase(self) -> str:
        verb = {"deleted": "deleted", "skipped": "now skipped"}.get(self.how, self.how)
        return f"{verb} ({self.detail})" if self.detail else verb


def literal(value: object) -> str:
    return f"'{str(value)[:200]}"


def is_literal(word: str) -> bool:
    return word.startswith("'")


def sounds_asserting(name: str) -> bool:
    lowered = name.lstrip("_").lower()
    return lowered.startswith(_ASSERTING) and not lowered.startswith(_NOT_ASSERTING)


def is_narrowing(condition: Sequence[str], earlier: Iterable[Check]) -> bool:
    """Whether an early return only repeats an assertion, as a type checker may need it to."""
    names = {word for word in condition if not is_literal(word)}
    return any(check.kind != "implicit" and not names.isdisjoint(check.words) for check in earlier)


class Helpers:
    """The checks of the functions in one scope of a file, which count for each test that calls them."""

    def __init__(self, outer: Helpers | None = None) -> None:
        self._outer = outer
        self._readers: dict[str, Callable[[], list[Check]]] = {}
        self._checks: dict[str, list[Check]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._readers or (self._outer is not None and name in self._outer)

    def define(self, name: str, reader: Callable[[], list[Check]]) -> None:
        self._readers[name] = reader

    def checks_of(self, name: str) -> list[Check]:
        if name not in self._readers:
            return self._outer.checks_of(name) if self._outer else []
        if name not in self._checks:
            self._checks[name] = []  # ends a recursion
            self._checks[name] = self._readers[name]()[:_MOST_CHECKS]
        return self._checks[name]
