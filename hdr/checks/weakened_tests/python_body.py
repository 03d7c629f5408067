"""Reads the statements of a Python test or helper."""

import ast
from collections.abc import Sequence
from typing import Protocol

from hdr.checks.weakened_tests import model, python_assertions
from hdr.checks.weakened_tests.model import ALWAYS, ERROR_DETAIL, RAISES, SOMETIMES, Helpers, TestCheck
from hdr.checks.weakened_tests.python_assertions import constant_truth, dotted_name, words_of

Function = ast.FunctionDef | ast.AsyncFunctionDef

_SKIP_CALLS = ("pytest.skip", "pytest.xfail", "self.skipTest", "unittest.SkipTest", "unittest.case.SkipTest")
_CATCH_ALL = ("AssertionError", "Exception", "BaseException")
_FAILURE = TestCheck("exact", ["fail"])


class Scope(Protocol):
    """The module or class around the statements."""

    helpers: Helpers

    def name_of(self, node: ast.expr) -> str: ...


class BodyReader:
    """Collects the checks and skips of the statements that are reachable and whose failure is not caught."""

    def __init__(self, scope: Scope, statements: Sequence[ast.stmt]) -> None:
        self.scope = scope
        self.checks: list[TestCheck] = []
        self.tables: list[ast.expr] = []
        self.skip = 0
        self._locals: dict[str, ast.expr] = {}
        self._errors: set[str] = set()  # the `e` of `with pytest.raises(Bad) as e`
        self._block(statements, ALWAYS)
        for index, check in enumerate(self.checks):
            if check.subject != RAISES and self._errors.intersection(check.words):
                subject = (*ERROR_DETAIL, *(check.subject or check.words))
                self.checks[index] = TestCheck(check.kind, check.words, subject, check.conditions)

    def _block(self, statements: Sequence[ast.stmt], weight: int) -> bool:
        """Read statements, and return whether they always return. A skip among them counts as `weight`."""
        return any(self._statement(statement, weight) for statement in statements)

    def _statement(self, node: ast.stmt, weight: int) -> bool:
        if isinstance(node, ast.If):
            return self._branch(node, weight)
        if isinstance(node, ast.Try | ast.TryStar):
            self._try(node, weight)
        elif isinstance(node, ast.With | ast.AsyncWith):
            contexts, before = [item.context_expr for item in node.items], len(self.checks)
            for context in contexts:
                self._calls(context, weight)
            if any(check.subject == RAISES for check in self.checks[before:]):
                self._errors |= {dotted_name(item.optional_vars) for item in node.items if item.optional_vars}
            returns = self._block(node.body, weight)
            if any(dotted_name(c).endswith("suppress") and _catches_all(c) for c in contexts):
                del self.checks[before:]
            return returns
        elif isinstance(node, ast.For | ast.AsyncFor):
            self._loop(node)
        elif isinstance(node, ast.While):
            self._block(node.body if constant_truth(node.test) is not False else [], SOMETIMES)
        elif isinstance(node, ast.Match):
            for case in node.cases:
                self._block(case.body, SOMETIMES)
        elif isinstance(node, Function | ast.ClassDef):
            self.checks += BodyReader(self.scope, node.body).checks
        else:
            self._simple(node, weight)
        return isinstance(node, ast.Return | ast.Continue | ast.Break)

    def _simple(self, node: ast.stmt, weight: int) -> None:
        if assigned := assignment_of(node):
            self._locals[assigned[0]] = assigned[1]
        if isinstance(node, ast.Assert) and constant_truth(node.test) is False:
            self.checks.append(_FAILURE)
        elif isinstance(node, ast.Assert):
            self.checks += python_assertions.checks_of_assertion(node.test)
        if isinstance(node, ast.Raise) and node.exc:
            if dotted_name(node.exc) == "AssertionError":
                self.checks.append(_FAILURE)
            elif not isinstance(node.exc, ast.Call) and self.scope.name_of(node.exc) in _SKIP_CALLS:
                self.skip += weight
        self._calls(node, weight)

    def _branch(self, node: ast.If, weight: int) -> bool:
        truth = constant_truth(node.test)
        if truth is not None:
            return self._block(node.body if truth else node.orelse, weight)
        before, condition = len(self.checks), words_of(node.test)
        self._block(node.body, SOMETIMES)
        if [check.words for check in self.checks[before:]] == [("fail",)]:
            self.checks[before:] = [TestCheck("exact", condition)]
        self.checks[before:] = model.in_branch(self.checks[before:], condition, is_else=False)
        before = len(self.checks)
        self._block(node.orelse, SOMETIMES)
        self.checks[before:] = model.in_branch(self.checks[before:], condition, is_else=True)
        return False

    def _try(self, node: ast.Try | ast.TryStar, weight: int) -> None:
        before = len(self.checks)
        self._block(node.body, weight)
        for handler in node.handlers:
            if handler.type is None or _catches_all(handler.type):
                raises = any(isinstance(inner, ast.Raise) for inner in ast.walk(handler))
                if not raises and not BodyReader(self.scope, handler.body).checks:
                    del self.checks[before:]
                break
        for handler in node.handlers:
            self._block(handler.body, SOMETIMES)
        self._block([*node.orelse, *node.finalbody], weight)

    def _loop(self, node: ast.For | ast.AsyncFor) -> None:
        table = self._locals.get(node.iter.id, node.iter) if isinstance(node.iter, ast.Name) else node.iter
        before = len(self.checks)
        if not (isinstance(node.iter, ast.List | ast.Tuple) and not node.iter.elts):
            self._block(node.body, SOMETIMES)
        if self.checks[before:]:
            self.tables.append(table)
        self._block(node.orelse, SOMETIMES)

    def _calls(self, node: ast.AST, weight: int) -> None:
        for call in ast.walk(node):
            if not isinstance(call, ast.Call):
                continue
            name = self.scope.name_of(call)
            if name in _SKIP_CALLS or name == "pytest.importorskip":
                self.skip += weight if name in _SKIP_CALLS else SOMETIMES
            elif name in self.scope.helpers:
                self.checks += self.scope.helpers.checks_of(name)
            elif (checks := python_assertions.checks_of_call(name, call, self._locals)) is not None:
                self.checks += checks
            elif model.is_assertion_name(name.rpartition(".")[2]) and _is_whole_statement(call, node):
                self.checks.append(TestCheck("helper", words_of(call)))


def assignment_of(node: ast.stmt) -> tuple[str, ast.expr] | None:
    if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        return (target.id, node.value) if isinstance(target, ast.Name) else None
    return None


def _is_whole_statement(call: ast.Call, statement: ast.AST) -> bool:
    value = statement.value if isinstance(statement, ast.Expr) else None
    return call is (value.value if isinstance(value, ast.Await) else value)


def _catches_all(node: ast.expr) -> bool:
    return any(word in _CATCH_ALL for word in words_of(node))
