"""Reads tests written for Go's `testing` package and testify."""

import re
from collections.abc import Sequence
from functools import partial

from hdr.checks.weakened_tests.model import (
    ALWAYS,
    SOMETIMES,
    HelperFunctions,
    Suite,
    Test,
    TestCheck,
    is_literal,
)
from hdr.checks.weakened_tests.token_trees import (
    TokenTree,
    at,
    block_after,
    compares_with_zero,
    constant_truth,
    early_returns,
    is_always_true,
    is_trivial_comparison,
    reachable,
    split,
    texts_of,
    tokenize,
    words_of,
)

_FAIL_METHODS = ("Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow")
_SKIP_METHODS = ("Skip", "Skipf", "SkipNow")
_LOOSE_ASSERTIONS = ("NotNil", "NotEmpty", "NotZero", "IsType")
_NOT_CHECKS = ("New", "Run", "T", "Require", "Assert")
_SUITE_ASSERTION_PREFIXES = tuple("Equal Not NoError Error True False Nil Len Contains Empty Elem".split())


def read(raw: bytes) -> Suite:
    return _GoFile(tokenize(raw, "go"), _build_constraint(raw)).suite


def _build_constraint(raw: bytes) -> int:
    """Return the skip weight of the file's `//go:build` line."""
    header = re.split(rb"(?m)^package\s", raw, maxsplit=1)[0]
    found = re.search(rb"(?m)^//(?:go:build| \+build) (.*)", header)
    return 0 if found is None else ALWAYS if found[1].strip() in (b"ignore", b"never") else SOMETIMES


class _GoFile:
    def __init__(self, tokens: list[TokenTree], skip: int) -> None:
        self.suite = Suite()
        self.helpers = HelperFunctions()
        self.tables = _tables(tokens)
        words = words_of(tokens)
        # What the file calls its `*testing.T`, to tell `t.Error(...)` from `err.Error()`.
        self.t_names = {words[i - 1] for i, word in enumerate(words) if word == "testing" and i} | {"t"}
        functions = [found for index in range(len(tokens)) if (found := _function_at(tokens, index))]
        for name, receiver, body in functions:
            self._define(name.text, receiver, body)
            # A `TestMain` that never uses its `m` runs no test.
            if name.text == "TestMain" and {"m", "Run"}.isdisjoint(words_of([body])):
                skip += ALWAYS
        for name, receiver, body in functions:
            if re.match(r"(Test|Fuzz)(?![a-z])", name.text) and name.text != "TestMain":
                checks_of = partial(self._checks, receiver=receiver[0] if receiver else "")
                test = Test(name.text, tuple(receiver[-1:]), name.line, checks=checks_of(body.items))
                test.skip = (
                    skip + self._skips(reachable(body.items), ALWAYS) + early_returns(body.items, checks_of)
                )
                self._add_cases(test, body)
                self.suite.add(test, ".")

    def _define(self, name: str, receiver: list[str], body: TokenTree) -> None:
        self.helpers.define(name, lambda: self._checks(body.items, receiver[0] if receiver else ""))

    def _add_cases(self, test: Test, body: TokenTree) -> None:
        words = words_of([body])
        ranged = {words[index + 1] for index, word in enumerate(words[:-1]) if word == "range"}
        local = _tables(body.items)
        tables = [table for name, table in (self.tables | local).items() if name in ranged or name == "range"]
        test.checks += [TestCheck("case", words_of(row)) for t in tables for row in split(t.items)]
        test.unlisted_cases = bool(ranged) and not tables
        test.words = (*words, *words_of([table for table in tables if table not in local.values()]))

    def _skips(self, tokens: Sequence[TokenTree], weight: int) -> int:
        found = 0
        for index, token in enumerate(tokens):
            if token.text in _SKIP_METHODS and at(tokens, index - 2).text in (*self.t_names, "("):
                found += weight
            found += self._skips(reachable(token.items), SOMETIMES)
        return found

    def _checks(
        self, block: Sequence[TokenTree], receiver: str, condition: Sequence[TokenTree] = ()
    ) -> list[TestCheck]:
        tokens = reachable(block)
        checks: list[TestCheck] = []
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
        self, tokens: Sequence[TokenTree], index: int, receiver: str, guard: Sequence[TokenTree]
    ) -> list[TestCheck]:
        name, arguments = tokens[index].text, split(tokens[index + 1].items)
        owner = at(tokens, index - 2).text if at(tokens, index - 1).text == "." else ""
        if owner == "(":
            owner = at(tokens, index - 3).text  # `s.Require().Equal(...)`, `s.T().Fatal(...)`
        if name in _FAIL_METHODS and (owner in self.t_names or owner == "T"):
            return _guarded_failure(guard)
        if owner in ("", receiver) and name in self.helpers:
            return self.helpers.checks_of(name)
        takes_t = bool(arguments) and words_of(arguments[0]) in ([h] for h in self.t_names)
        takes_t |= bool(arguments) and words_of(arguments[0]) == [receiver, "T"]
        on_suite = bool(receiver) and owner == receiver and name.startswith(_SUITE_ASSERTION_PREFIXES)
        if (owner.lower() in ("assert", "require", "is") or on_suite) and name not in _NOT_CHECKS:
            return _testify(name.removesuffix("f"), arguments[1:] if takes_t else arguments)
        if name in ("Expect", "Eventually") and arguments:
            return [TestCheck("exact", words_of(tokens[index : index + 5]))]
        is_statement = at(tokens, index - (3 if owner else 1)).text not in (":=", "=", ",", "defer")
        if takes_t and is_statement and len(arguments) > 1 and name not in _NOT_CHECKS:
            return [TestCheck("helper", words_of(tokens[index : index + 2]))]
        return []


def _guarded_failure(guard: Sequence[TokenTree]) -> list[TestCheck]:
    """Return the checks of `if GUARD { t.Fatal(...) }`."""
    sides = split(guard, "!=")
    if constant_truth(guard) is False or (len(sides) == 2 and is_trivial_comparison(*sides)):
        return []
    if texts_of(guard) == ["err", "!=", "'nil"]:
        return [TestCheck("implicit", words_of(guard))]  # it belongs to the call that returned the error
    return [_failure_if(alternative) for alternative in split(guard, "||") or [[]]]


def _failure_if(condition: Sequence[TokenTree]) -> TestCheck:
    if texts_of(condition[-2:]) == ["==", "'nil"] or compares_with_zero(condition, ("<", "<=", "==")):
        return TestCheck("loose", words_of(condition), words_of(condition[:-1]))
    return TestCheck("exact", words_of(condition), words_of(split(condition, "!=")[0] if condition else []))


def _testify(name: str, arguments: list[list[TokenTree]]) -> list[TestCheck]:
    words = [name, *[word for argument in arguments for word in words_of(argument)]]
    first = arguments[0] if arguments else []
    if (name == "True" and is_always_true(first)) or (name == "False" and constant_truth(first) is False):
        return []
    if "Equal" in name and len(arguments) > 1:
        actual = first if all(map(is_literal, words_of(arguments[1]))) else arguments[1]
        return (
            []
            if is_trivial_comparison(first, arguments[1])
            else [TestCheck("exact", words, words_of(actual))]
        )
    if name == "NoError" and texts_of(first) == ["err"]:
        return [TestCheck("implicit", words)]
    return [TestCheck("loose" if name in _LOOSE_ASSERTIONS else "exact", words, words_of(first))]


def _function_at(tokens: Sequence[TokenTree], index: int) -> tuple[TokenTree, list[str], TokenTree] | None:
    """Return the name, the receiver's name and type, and the body of the function declared at `index`."""
    if tokens[index].text != "func" or at(tokens, index - 1).line == tokens[index].line:
        return None
    has_receiver = at(tokens, index + 1).text == "("
    name, block = at(tokens, index + (2 if has_receiver else 1)), block_after(tokens, index)
    while block and tokens[block - 1].text in ("interface", "struct"):
        block = block_after(tokens, block)
    if name.kind != "name" or not block:
        return None
    return name, words_of([tokens[index + 1]]) if has_receiver else [], tokens[block]


def _tables(tokens: Sequence[TokenTree]) -> dict[str, TokenTree]:
    """Return the literals `name := []T{{...}, {...}}` by name. One that follows `range` is named `range`."""
    found = {}
    for index, token in enumerate(tokens):
        if token.text in (":=", "=", "range") and at(tokens, index + 1).text in ("[", "map"):
            block = block_after(tokens, index)
            if block and tokens[block - 1].text == "struct":  # the first block lists the fields
                block += 1
            rows = split(at(tokens, block).items) if block else []
            if rows and all(row[-1].text == "{" for row in rows):
                found["range" if token.text == "range" else at(tokens, index - 1).text] = tokens[block]
    return found
