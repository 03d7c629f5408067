"""Go's `testing` package, and testify."""

from __future__ import annotations

import re
from functools import partial

from hdr.checks.weakened_tests.model import ALWAYS, SOMETIMES, Check, Helpers, Suite, Test, is_literal
from hdr.checks.weakened_tests.tokens import (
    Token,
    at,
    block_after,
    cannot_differ,
    compares_with_zero,
    constant,
    early_returns,
    is_vacuous,
    reachable,
    split,
    texts_of,
    tokenize,
    words_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_FAILS = ("Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow")
_SKIPS = ("Skip", "Skipf", "SkipNow")
_LOOSE = ("NotNil", "NotEmpty", "NotZero", "IsType")
_NOT_CHECKS = ("New", "Run", "T", "Require", "Assert")
_SUITE_CHECKS = (
    "Equal",
    "Not",
    "NoError",
    "Error",
    "True",
    "False",
    "Nil",
    "Len",
    "Contains",
    "Empty",
    "Elem",
)


def read(raw: bytes) -> Suite:
    return _File(tokenize(raw, "go"), _build_constraint(raw)).suite


def _build_constraint(raw: bytes) -> int:
    header = re.split(rb"(?m)^package\s", raw, maxsplit=1)[0]
    found = re.search(rb"(?m)^//(?:go:build| \+build) (.*)", header)
    return 0 if found is None else ALWAYS if found[1].strip() in (b"ignore", b"never") else SOMETIMES


class _File:
    def __init__(self, tokens: list[Token], skip: int) -> None:
        self.suite = Suite()
        self.helpers = Helpers()
        self.tables = _tables(tokens)
        words = words_of(tokens)
        # What the file calls its `*testing.T`, to tell `t.Error(...)` from `err.Error()`.
        self.handles = {words[i - 1] for i, word in enumerate(words) if word == "testing" and i} | {"t"}
        functions = [found for index in range(len(tokens)) if (found := _function_at(tokens, index))]
        for name, receiver, body in functions:
            self._define(name.text, receiver, body)
            # A `TestMain` that never uses its `m` runs no test.
            skip += ALWAYS * (name.text == "TestMain" and not {"m", "Run"} & set(words_of([body])))
        for name, receiver, body in functions:
            if re.match(r"(Test|Fuzz)(?![a-z])", name.text) and name.text != "TestMain":
                checks_of = partial(self._checks, receiver=receiver[0] if receiver else "")
                test = Test(name.text, receiver[-1:], name.line, checks=checks_of(body.items))
                test.skip = (
                    skip + self._skips(reachable(body.items), ALWAYS) + early_returns(body.items, checks_of)
                )
                self._add_cases(test, body)
                self.suite.add(test, ".")

    def _define(self, name: str, receiver: list[str], body: Token) -> None:
        self.helpers.define(name, lambda: self._checks(body.items, receiver[0] if receiver else ""))

    def _add_cases(self, test: Test, body: Token) -> None:
        words = words_of([body])
        ranged = {words[index + 1] for index, word in enumerate(words[:-1]) if word == "range"}
        local = _tables(body.items)
        tables = [table for name, table in (self.tables | local).items() if name in ranged or name == "range"]
        test.checks += [Check("case", words_of(row)) for t in tables for row in split(t.items)]
        test.unlisted_cases = bool(ranged) and not tables
        test.words = (*words, *words_of([table for table in tables if table not in local.values()]))

    def _skips(self, tokens: Sequence[Token], weight: int) -> int:
        found = 0
        for index, token in enumerate(tokens):
            if token.text in _SKIPS and at(tokens, index - 2).text in (*self.handles, "("):
                found += weight
            found += self._skips(reachable(token.items), SOMETIMES)
        return found

    def _checks(self, block: Sequence[Token], receiver: str, condition: Sequence[Token] = ()) -> list[Check]:
        tokens = reachable(block)
        checks: list[Check] = []
        start = None
        for index, token in enumerate(tokens):
            start = index + 1 if token.text in ("if", ";") else start
            if token.kind == "group":
                guard = tokens[start:index] if start and token.text == "{" else condition
                start = None if token.text == "{" else start
                checks += self._checks(token.items, receiver, guard)
            elif token.kind == "name" and at(tokens, index + 1).text == "(":
                checks += self._call(tokens, index, receiver, condition)
            elif token.text.startswith("test") and token.text in self.helpers:  # `t.Run("a", testA)`
                checks += self.helpers.checks_of(token.text)
        return checks

    def _call(
        self, tokens: Sequence[Token], index: int, receiver: str, guard: Sequence[Token]
    ) -> list[Check]:
        name, arguments = tokens[index].text, split(tokens[index + 1].items)
        owner = at(tokens, index - 2).text if at(tokens, index - 1).text == "." else ""
        if owner == "(":
            owner = at(tokens, index - 3).text  # `s.Require().Equal(...)`, `s.T().Fatal(...)`
        if name in _FAILS and (owner in self.handles or owner == "T"):
            return _guarded_failure(guard)
        if owner in ("", receiver) and name in self.helpers:
            return self.helpers.checks_of(name)
        takes_handle = bool(arguments) and words_of(arguments[0]) in ([h] for h in self.handles)
        takes_handle |= bool(arguments) and words_of(arguments[0]) == [receiver, "T"]
        on_suite = bool(receiver) and owner == receiver and name.startswith(_SUITE_CHECKS)
        if (owner.lower() in ("assert", "require", "is") or on_suite) and name not in _NOT_CHECKS:
            return _testify(name.removesuffix("f"), arguments[takes_handle:])
        if name in ("Expect", "Eventually") and arguments:
            return [Check("exact", words_of(tokens[index : index + 5]))]
        is_statement = at(tokens, index - (3 if owner else 1)).text not in (":=", "=", ",", "defer")
        if takes_handle and is_statement and len(arguments) > 1 and name not in _NOT_CHECKS:
            return [Check("helper", words_of(tokens[index : index + 2]))]
        return []


def _guarded_failure(guard: Sequence[Token]) -> list[Check]:
    sides = split(guard, "!=")
    if constant(guard) is False or (len(sides) == 2 and cannot_differ(*sides)):
        return []
    if texts_of(guard) == ["err", "!=", "'nil"]:
        return [Check("implicit", words_of(guard))]  # it goes with the call that returned the error
    return [_failure_if(alternative) for alternative in split(guard, "||") or [[]]]


def _failure_if(condition: Sequence[Token]) -> Check:
    if texts_of(condition[-2:]) == ["==", "'nil"] or compares_with_zero(condition, ("<", "<=", "==")):
        return Check("loose", words_of(condition), words_of(condition[:-1]))
    return Check("exact", words_of(condition), words_of(split(condition, "!=")[0] if condition else []))


def _testify(name: str, arguments: list[list[Token]]) -> list[Check]:
    words = [name, *[word for argument in arguments for word in words_of(argument)]]
    first = arguments[0] if arguments else []
    if (name == "True" and is_vacuous(first)) or (name == "False" and constant(first) is False):
        return []
    if "Equal" in name and len(arguments) > 1:
        actual = first if all(map(is_literal, words_of(arguments[1]))) else arguments[1]
        return [] if cannot_differ(first, arguments[1]) else [Check("exact", words, words_of(actual))]
    if name == "NoError" and texts_of(first) == ["err"]:
        return [Check("implicit", words)]
    return [Check("loose" if name in _LOOSE else "exact", words, words_of(first))]


def _function_at(tokens: Sequence[Token], index: int) -> tuple[Token, list[str], Token] | None:
    """The name, the receiver's name and type, and the body of a function declared here."""
    if tokens[index].text != "func" or at(tokens, index - 1).line == tokens[index].line:
        return None
    has_receiver = at(tokens, index + 1).text == "("
    name, block = at(tokens, index + 1 + has_receiver), block_after(tokens, index)
    while block and tokens[block - 1].text in ("interface", "struct"):
        block = block_after(tokens, block)
    if name.kind != "name" or not block:
        return None
    return name, words_of([tokens[index + 1]]) if has_receiver else [], tokens[block]


def _tables(tokens: Sequence[Token]) -> dict[str, Token]:
    """The literals of the form `name := []T{{...}, {...}}`. One that is ranged over in place is `range`."""
    found = {}
    for index, token in enumerate(tokens):
        if token.text in (":=", "=", "range") and at(tokens, index + 1).text in ("[", "map"):
            block = block_after(tokens, index)
            block += block and tokens[block - 1].text == "struct"
            rows = split(at(tokens, block).items) if block else []
            if rows and all(row[-1].text == "{" for row in rows):
                found["range" if token.text == "range" else at(tokens, index - 1).text] = tokens[block]
    return found
