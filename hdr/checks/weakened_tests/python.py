"""Reads tests written for pytest and unittest.

Any mark whose name begins with `skip` counts as a skip, even a project's own. Test functions that are
imported under another name are not seen.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence

from hdr.checks.weakened_tests import model, python_assertions, python_syntax
from hdr.checks.weakened_tests.model import ALWAYS, INHERITED, SOMETIMES, Helpers, Suite, Test, TestCheck
from hdr.checks.weakened_tests.python_assertions import argument_of, constant_truth, dotted_name, words_of

Function = ast.FunctionDef | ast.AsyncFunctionDef

_SETUP = ("setUp", "setUpClass", "asyncSetUp", "setUpModule", "setup_method", "setup_class", "setup_module")
_SKIP_CALLS = ("pytest.skip", "pytest.xfail", "self.skipTest", "unittest.SkipTest", "unittest.case.SkipTest")
_TEST_BASE = re.compile(r".*(Test|Suite|Mixin|Contract)\w*(?<!TestCase)")
_TABLE_POSITIONS = {"parametrize": 1, "expand": 0}  # which argument of a decorator holds the cases
_CATCH_ALL = ("AssertionError", "Exception", "BaseException")
_FAILURE = TestCheck("exact", ["fail"])


def read(raw: bytes) -> Suite:
    tree = python_syntax.parse(raw)
    scope = _PythonScope(None)
    scope.add_definitions(tree.body, "")
    scope.collect(tree.body, (), 0, ())
    return scope.suite


class _PythonScope:
    """A module or a class, with the names that can be used in it. A method's name begins with `self.`."""

    def __init__(self, outer: _PythonScope | None) -> None:
        self.suite: Suite = outer.suite if outer else Suite()
        self.helpers: Helpers = Helpers(outer.helpers if outer else None)
        self.imports: dict[str, str] = dict(outer.imports) if outer else {}
        self.values: dict[str, ast.expr] = dict(outer.values) if outer else {}
        self.classes: dict[str, ast.ClassDef] = dict(outer.classes) if outer else {}
        self.fixtures: dict[str, Function] = dict(outer.fixtures) if outer else {}

    def name_of(self, node: ast.expr) -> str:
        """Return a dotted name, with imported names and aliases written in full."""
        first, dot, rest = dotted_name(node).partition(".")
        return self.imports.get(first, first) + dot + rest

    def add_definitions(self, body: Sequence[ast.stmt], prefix: str) -> None:
        for node, _ in _definitions(body):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                self.imports |= {alias.asname or alias.name: module + alias.name for alias in node.names}
            elif isinstance(node, ast.ClassDef):
                self.classes[node.name] = node
            elif isinstance(node, Function):
                self._add_function(node, prefix)
            elif assigned := _assignment_of(node):
                self.values[assigned[0]] = assigned[1]

    def _add_function(self, node: Function, prefix: str) -> None:
        is_fixture = any(dotted_name(mark).endswith("fixture") for mark in node.decorator_list)
        name = node.name if is_fixture else prefix + node.name
        self.helpers.define(name, lambda: _BodyReader(self, node.body).checks)
        if is_fixture:
            self.fixtures[node.name] = node

    def _scope_of(self, node: ast.ClassDef) -> _PythonScope:
        ancestors = [node]
        for ancestor in ancestors:
            bases = [self.classes.get(dotted_name(base)) for base in ancestor.bases]
            ancestors += [base for base in bases if base and base not in ancestors]
        scope = _PythonScope(self)
        for ancestor in reversed(ancestors):
            scope.add_definitions(ancestor.body, "self.")
        return scope

    def collect(
        self, body: Sequence[ast.stmt], groups: tuple[str, ...], skip: int, marks: Sequence[ast.expr]
    ) -> None:
        settings = dict(filter(None, map(_assignment_of, body)))
        marks = [*marks, *self._elements(settings.get("pytestmark"))]
        if "__test__" in settings and constant_truth(settings["__test__"]) is False:
            skip += ALWAYS
        statements = [node for node in body if not isinstance(node, Function | ast.ClassDef)]
        setups = [node.body for node in body if isinstance(node, Function) and _is_setup(node)]
        skip += sum(_BodyReader(self, block).skip for block in [statements, *setups])
        for node, own_skip in _definitions(body, skip):
            if isinstance(node, ast.ClassDef) and self._is_collected(node):
                inner, own_marks = (*groups, node.name), [*marks, *node.decorator_list]
                self._scope_of(node).collect(node.body, inner, own_skip, own_marks)
                if bases := self._imported_test_bases(node):
                    own_skip += sum(map(self._skip_weight, own_marks))
                    self.suite.add(Test(INHERITED, inner, node.lineno, own_skip, words=tuple(bases)), "::")
            elif isinstance(node, Function) and self._is_test(node.name):
                # As in Python, a later function of the same name replaces the earlier.
                self.suite["::".join([*groups, node.name])] = self._test(node, groups, own_skip, marks)

    def _is_test(self, name: str) -> bool:
        return name.startswith("test") and name not in self.fixtures

    def _is_base_class(self, node: ast.ClassDef) -> bool:
        bases = {dotted_name(base) for other in self.classes.values() for base in other.bases}
        return node.name in bases or "Mixin" in node.name or "Base" in node.name

    def _is_collected(self, node: ast.ClassDef) -> bool:
        has_base = any(dotted_name(base) != "object" for base in node.bases)
        return node.name.startswith("Test") or has_base or self._is_base_class(node)

    def _imported_test_bases(self, node: ast.ClassDef) -> list[str]:
        """Return the imported base classes whose names suggest that they hold tests."""
        if "Test" not in node.name or self._is_base_class(node):
            return []
        imported = [name for name in map(dotted_name, node.bases) if name not in self.classes]
        return [name.rpartition(".")[2] for name in imported if _TEST_BASE.fullmatch(name)]

    def _test(self, node: Function, groups: tuple[str, ...], skip: int, marks: Sequence[ast.expr]) -> Test:
        body = _BodyReader(self, node.body)
        test = Test(node.name, groups, node.lineno, skip=skip + body.skip, checks=body.checks)
        test.skip += self._early_returns(node.body)
        words = [word for statement in node.body for word in words_of(statement)]
        for parameter in node.args.args:
            if fixture := self.fixtures.get(parameter.arg):
                test.checks += self.helpers.checks_of(parameter.arg)
                for mark in fixture.decorator_list:
                    words += self._add_cases(test, argument_of(mark, "params"), parameter.arg)
            else:
                test.outside_fixtures = [*test.outside_fixtures, parameter.arg]
        for mark in map(self._resolved, [*marks, *node.decorator_list]):
            test.skip += self._skip_weight(mark)
            name = self.name_of(mark).rpartition(".")[2]
            test.marks += (name,)
            if name in _TABLE_POSITIONS:
                # `**options` may hold the cases too.
                table = argument_of(mark, "argvalues", _TABLE_POSITIONS[name]) or argument_of(mark, None)
                words += self._add_cases(test, table)
            test.unlisted_cases |= name == "given"
        for table in body.tables:
            words += self._add_cases(test, table)
        test.words = tuple(words)
        return test

    def _early_returns(self, body: Sequence[ast.stmt]) -> int:
        """Return the skip weight of each `if ...: return` before the assertions, which acts as a skip."""
        total = 0
        for index, node in enumerate(body):
            if not isinstance(node, ast.If) or constant_truth(node.test) is not None:
                continue
            if isinstance(node.body[-1], ast.Return):
                inside, after = _BodyReader(self, node.body), _BodyReader(self, body[index + 1 :])
                hides_checks = after.checks and not inside.checks and not inside.skip
                earlier = _BodyReader(self, body[:index]).checks
                if hides_checks and not model.repeats_assertion(words_of(node.test), earlier):
                    total += SOMETIMES
        return total

    def _add_cases(self, test: Test, table: ast.expr | None, fixture: str = "") -> list[str]:
        """Add a check for each row of a table, and return the words of the table."""
        if table is None:
            return []
        table = self._resolved(table)
        if not isinstance(table, ast.List | ast.Tuple) or any(isinstance(e, ast.Starred) for e in table.elts):
            test.unlisted_cases = True
            return words_of(table)
        for row in table.elts:
            values, marks = self._values_and_marks(row)
            if (skip := sum(map(self._skip_weight, marks))) < ALWAYS:
                words = [word for value in values for word in words_of(value)]
                conditions = ["else skipped"] if skip else []
                test.checks.append(TestCheck("case", words, [fixture] if fixture else (), conditions))
        return words_of(table)

    def _values_and_marks(self, row: ast.expr) -> tuple[list[ast.expr], list[ast.expr]]:
        if isinstance(row, ast.Call) and self.name_of(row).endswith("param"):
            return row.args, self._elements(argument_of(row, "marks"))
        if isinstance(row, ast.Call) and isinstance(row.func, ast.Call) and self._skip_weight(row.func):
            return row.args, [row.func]  # `skipif(condition)(row)`, as before pytest 4
        return [row], []

    def _resolved(self, node: ast.expr) -> ast.expr:
        return self.values.get(node.id, node) if isinstance(node, ast.Name) else node

    def _elements(self, node: ast.expr | None) -> list[ast.expr]:
        return [] if node is None else list(node.elts) if isinstance(node, ast.List | ast.Tuple) else [node]

    def _skip_weight(self, mark: ast.expr) -> int:
        mark = self._resolved(mark)
        name = self.name_of(mark).rpartition(".")[2].lower()
        if not name.startswith(("skip", "xfail", "expectedfailure")):
            return 0
        condition = argument_of(mark, "condition", 0)
        if name in ("skip", "expectedfailure") or (name == "xfail" and condition is None):
            return ALWAYS
        # pytest evaluates a condition that is a string.
        is_text = isinstance(condition, ast.Constant) and isinstance(condition.value, str)
        truth = None if condition is None or is_text else constant_truth(condition)
        if truth is None:
            return SOMETIMES
        return 0 if truth == (name == "skipunless") else ALWAYS


class _BodyReader:
    """Collects the checks and skips of the statements that are reachable and whose failure is not caught."""

    def __init__(self, scope: _PythonScope, statements: Sequence[ast.stmt]) -> None:
        self.scope = scope
        self.checks: list[TestCheck] = []
        self.tables: list[ast.expr] = []
        self.skip = 0
        self._locals: dict[str, ast.expr] = {}
        self._block(statements, ALWAYS)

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
            self.checks += _BodyReader(self.scope, node.body).checks
        else:
            self._simple(node, weight)
        return isinstance(node, ast.Return | ast.Continue | ast.Break)

    def _simple(self, node: ast.stmt, weight: int) -> None:
        if assigned := _assignment_of(node):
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
                if not raises and not _BodyReader(self.scope, handler.body).checks:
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


def _definitions(body: Sequence[ast.stmt], skip: int = 0) -> Iterator[tuple[ast.stmt, int]]:
    """Yield each statement of a module or class, also under `if` and `try`, with its skip weight."""
    for node in body:
        if isinstance(node, ast.If):
            truth = constant_truth(node.test)
            # With a definition in each branch, there is a variant of the test for each condition.
            has_variants = all(
                any(isinstance(each, Function | ast.ClassDef) for each in branch)
                for branch in (node.body, node.orelse)
            )
            for branch, is_taken_if in ((node.body, True), (node.orelse, False)):
                if truth is None:
                    yield from _definitions(branch, skip + (0 if has_variants else SOMETIMES))
                else:
                    yield from _definitions(branch, skip + (0 if truth == is_taken_if else ALWAYS))
        elif isinstance(node, ast.Try):
            yield from _definitions([*node.body, *node.orelse], skip)
        else:
            yield node, skip


def _assignment_of(node: ast.stmt) -> tuple[str, ast.expr] | None:
    if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        return (target.id, node.value) if isinstance(target, ast.Name) else None
    return None


def _is_whole_statement(call: ast.Call, statement: ast.AST) -> bool:
    value = statement.value if isinstance(statement, ast.Expr) else None
    return call is (value.value if isinstance(value, ast.Await) else value)


def _is_setup(node: Function) -> bool:
    autouse = [argument_of(mark, "autouse") for mark in node.decorator_list]
    return node.name in _SETUP or any(isinstance(each, ast.Constant) and each.value for each in autouse)


def _catches_all(node: ast.expr) -> bool:
    return any(word in _CATCH_ALL for word in words_of(node))
