"""Reads tests written for Go's `testing` package and testify."""

import re
from functools import partial
from itertools import pairwise

import tree_sitter_go

from hdr.checks.weakened_tests import syntax_trees
from hdr.checks.weakened_tests.model import ALWAYS, SOMETIMES, Helpers, Suite, Test, TestCheck, is_literal
from hdr.checks.weakened_tests.syntax_trees import NO_NODE, Node, constant_truth, reachable, sequence
from hdr.util.text import decode_lossy

_FAIL_METHODS = ("Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow")
_SKIP_METHODS = {"Skip", "Skipf", "SkipNow"}
_LOOSE_ASSERTIONS = ("Error", "NotNil", "NotEmpty", "NotZero", "IsType")
_GOMEGA = ("Expect", "Eventually")
_NOT_CHECKS = ("New", "Run", "T", "Require", "Assert")
_SUITE_ASSERTION_PREFIXES = tuple("Equal Not NoError Error True False Nil Len Contains Empty Elem".split())
# The grammar expects a type after `new(`. Go 1.26 also allows a value.
_MASKS = [(rb"\bnew(?=\((?![\[*]|(?:struct|interface|func|chan|map)\b))", b"_")]


def read(raw: bytes) -> Suite:
    file = syntax_trees.parse(decode_lossy(raw), tree_sitter_go.language(), masks=_MASKS)
    return _GoFile(file, _build_skip(raw)).suite


def _build_skip(raw: bytes) -> int:
    """Return the skip weight of the file's `//go:build` line."""
    header = re.split(rb"(?m)^package\s", raw, maxsplit=1)[0]
    found = re.search(rb"(?m)^//(?:go:build| \+build) (.*)", header)
    return 0 if found is None else ALWAYS if found[1].strip() in (b"ignore", b"never") else SOMETIMES


class _GoFile:
    def __init__(self, file: Node, skip: int) -> None:
        self.suite, self.helpers, self.tables = Suite(), Helpers(), _tables(file)
        # What the file calls its `*testing.T`, to tell `t.Error(...)` from `err.Error()`.
        self.t_names = {"t"} | {name for name, word in pairwise(file.words) if word == "testing"}
        functions = [node for node in file.children if node["name"] and node["body"]]
        for function in functions:
            name, body = function["name"].text, function["body"]
            self.helpers.define(name, partial(self._checks, _receiver_name(function), body))
            # A `TestMain` that never uses its `m` runs no test.
            if name == "TestMain" and {"m", "Run"}.isdisjoint(body.words):
                skip += ALWAYS
        for function in functions:
            if re.match(r"(?!TestMain$)(Test|Fuzz)(?![a-z])", function["name"].text):
                self._declare(function, skip)

    def _declare(self, function: Node, skip: int) -> None:
        body, checks_of = function["body"], partial(self._checks, _receiver_name(function))
        skip += self._skips(body, ALWAYS) + syntax_trees.early_returns(body, checks_of)
        test = Test(function["name"].text, function["receiver"].words[-1:], function.line, skip)
        ranged = {name for word, name in pairwise(body.words) if word == "range"}
        local = _tables(body)
        tables = [table for name, table in (self.tables | local).items() if name in ranged or name == "range"]
        test.checks = checks_of(body) + [TestCheck("case", row.words) for t in tables for row in t.items]
        test.unlisted_cases = bool(ranged) and not tables
        test.words = sequence([body, *(t for t in tables if t not in local.values())]).words
        self.suite.add(test, ".")

    def _skips(self, node: Node, weight: int) -> int:
        """Return the skip weight of calls like `t.Skip()`. One in an inner block may not be reached."""
        if _SKIP_METHODS.isdisjoint(node.words):
            return 0
        if node["field"].text in _SKIP_METHODS and node["operand"].tokens[-1] in (*self.t_names, ")"):
            return weight
        return sum(self._skips(c, SOMETIMES if c.text.endswith("}") else weight) for c in reachable(node))

    def _checks(self, receiver: str, node: Node, guard: Node = NO_NODE) -> list[TestCheck]:
        """`guard` is the condition of the nearest `if` around the node."""
        checks = []
        if node.kind == "call_expression":
            checks += self._call(node, receiver, guard)
        for child in reachable(node):
            if child.children:
                inner_guard = node["condition"] if child.role == "consequence" else guard
                checks += syntax_trees.with_condition(node, child, self._checks(receiver, child, inner_guard))
            elif child.text.startswith("test") and child.role != "function":  # `t.Run("a", testA)`
                checks += self.helpers.checks_of(child.text)
        if checks and _last_name(node["function"]["operand"]["function"]).text in _GOMEGA:
            checks[0] = TestCheck("exact", node.words)  # with its matcher, as in `Expect(x).To(Equal(1))`
        return checks

    def _call(self, call: Node, receiver: str, guard: Node) -> list[TestCheck]:
        function, arguments = call["function"], call["arguments"].items
        called = _last_name(function)
        # In `s.Require().Equal(...)` it is `Require`.
        operand = _last_name(function["operand"]["function"] or function["operand"])
        name, owner = called.text, operand.text
        if name in _FAIL_METHODS and (owner in self.t_names or owner == "T"):
            return _guarded_failure(guard)
        if owner in ("", receiver) and name in self.helpers:
            return self.helpers.checks_of(name)
        takes_t = sequence(arguments[:1]).words in [(receiver, "T"), *((t,) for t in self.t_names)]
        on_suite = bool(receiver) and owner == receiver and name.startswith(_SUITE_ASSERTION_PREFIXES)
        if (owner.lower() in ("assert", "require", "is") or on_suite) and name not in _NOT_CHECKS:
            return _testify(name.removesuffix("f"), arguments[1:] if takes_t else arguments)
        if name in _GOMEGA and arguments:
            return [TestCheck("exact", [name, *call["arguments"].words])]
        is_statement = (operand or called).previous not in (":=", "=", ",", "defer")
        if takes_t and is_statement and len(arguments) > 1 and name not in _NOT_CHECKS:
            return [TestCheck("helper", [name, *call["arguments"].words])]
        return []


def _receiver_name(function: Node) -> str:
    return next(iter(function["receiver"].words), "")


def _last_name(node: Node) -> Node:
    return node["field"] or node


def _guarded_failure(guard: Node) -> list[TestCheck]:
    """Return the checks of `if GUARD { t.Fatal(...) }`."""
    sides = guard.split("!=")
    if len(sides) == 2 and syntax_trees.is_trivial_comparison(*sides):
        return []
    if guard.tokens == ["err", "!=", "nil"]:
        return [TestCheck("implicit", guard.words)]  # it belongs to the call that returned the error
    return [_failure_if(alternative) for alternative in guard.split("||") or [NO_NODE]]


def _failure_if(condition: Node) -> TestCheck:
    if condition.ends_with(["=="], "nil") or condition.ends_with(["<", "<=", "=="], "0"):
        return TestCheck("loose", condition.words, condition.words[:-1])
    return TestCheck("exact", condition.words, sequence(condition.split("!=")[:1]).words)


def _testify(name: str, arguments: list[Node]) -> list[TestCheck]:
    words, subject = [name, *sequence(arguments).words], sequence(arguments[:1])
    if name == "True" and syntax_trees.is_always_true(subject):
        return []
    if name == "False" and constant_truth(subject) is False:
        return []
    # A call like `os.Remove(path)` prepares or cleans up, and is not the code under test.
    if name == "NoError" and (subject.text == "err" or subject.words[:1] == ("os",)):
        return [TestCheck("implicit", words)]
    filled = [each for each in arguments[:2] if each.text not in ('""', "0", "nil")]
    if name == "NotEqual" and len(filled) == 1:  # it says what `NotEmpty` does
        return [TestCheck("loose", words, filled[0].words)]
    if "Equal" in name and name != "EqualError" and len(arguments) > 1:
        if syntax_trees.is_trivial_comparison(*arguments[:2]):
            return []
        if not all(map(is_literal, arguments[1].words)):  # the expected value usually comes first
            subject = arguments[1]
    return [TestCheck("loose" if name in _LOOSE_ASSERTIONS else "exact", words, subject.words)]


def _tables(block: Node) -> dict[str, Node]:
    """Return the rows of each `name := []T{{...}, {...}}`. One that follows `range` is named `range`."""
    found = {}
    for node in [node for statement in block.children for node in (statement, *statement.children)]:
        value = node["right"] or node["value"]
        value = value.child(0) if value.kind == "expression_list" else value
        rows = value["body"].items if value.text.startswith(("[", "map[")) else []
        if rows and all(row.text.endswith("}") for row in rows):
            found["range" if node.kind == "range_clause" else node.words[0]] = value["body"]
    return found
