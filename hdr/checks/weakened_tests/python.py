"""Reads tests written for pytest and unittest.

Any mark whose name begins with `skip` counts as a skip, even a project's own. Test functions that are
imported under another name are not seen.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence

from hdr.checks.weakened_tests import model, python_syntax
from hdr.checks.weakened_tests.model import ALWAYS, INHERITED, SOMETIMES, Helpers, Suite, Test, TestCheck
from hdr.checks.weakened_tests.python_assertions import argument_of, constant_truth, dotted_name, words_of
from hdr.checks.weakened_tests.python_body import BodyReader, Function, assignment_of

_SETUP = ("setUp", "setUpClass", "asyncSetUp", "setUpModule", "setup_method", "setup_class", "setup_module")
_TEST_BASE = re.compile(r".*(Test|Suite|Mixin|Contract)\w*(?<!TestCase)")
_TABLE_POSITIONS = {"parametrize": 1, "expand": 0}  # which argument of a decorator holds the cases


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
            elif assigned := assignment_of(node):
                self.values[assigned[0]] = assigned[1]

    def _add_function(self, node: Function, prefix: str) -> None:
        is_fixture = any(dotted_name(mark).endswith("fixture") for mark in node.decorator_list)
        name = node.name if is_fixture else prefix + node.name
        self.helpers.define(name, lambda: BodyReader(self, node.body).checks)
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
        settings = dict(filter(None, map(assignment_of, body)))
        marks = [*marks, *self._elements(settings.get("pytestmark"))]
        if "__test__" in settings and constant_truth(settings["__test__"]) is False:
            skip += ALWAYS
        statements = [node for node in body if not isinstance(node, Function | ast.ClassDef)]
        setups = [node.body for node in body if isinstance(node, Function) and _is_setup(node)]
        skip += sum(BodyReader(self, block).skip for block in [statements, *setups])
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
        body = BodyReader(self, node.body)
        test = Test(node.name, groups, node.lineno, skip=skip + body.skip, checks=body.checks)
        test.skip += self._early_returns(node.body)
        words = [word for statement in node.body for word in words_of(statement)]
        marks = [self._resolved(mark) for mark in [*marks, *node.decorator_list]]
        for name in _fixtures_of(node, marks):
            if fixture := self.fixtures.get(name):
                test.checks += self.helpers.checks_of(name)
                for mark in fixture.decorator_list:
                    words += self._add_cases(test, argument_of(mark, "params"), [name])
            elif not any(name in _parameters_of(mark) for mark in marks):
                test.outside_fixtures = [*test.outside_fixtures, name]
        for mark in marks:
            test.skip += self._skip_weight(mark)
            name = self.name_of(mark).rpartition(".")[2]
            test.marks += (name,)
            if name in _TABLE_POSITIONS:
                # `**options` may hold the cases too.
                table = argument_of(mark, "argvalues", _TABLE_POSITIONS[name]) or argument_of(mark, None)
                words += self._add_cases(test, table, _parameters_of(mark))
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
                inside, after = BodyReader(self, node.body), BodyReader(self, body[index + 1 :])
                hides_checks = after.checks and not inside.checks and not inside.skip
                earlier = BodyReader(self, body[:index]).checks
                if hides_checks and not model.repeats_assertion(words_of(node.test), earlier):
                    total += SOMETIMES
        return total

    def _add_cases(self, test: Test, table: ast.expr | None, parameters: Sequence[str] = ()) -> list[str]:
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
                test.checks.append(TestCheck("case", words, parameters, conditions))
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


def _fixtures_of(node: Function, marks: Sequence[ast.expr]) -> list[str]:
    """Return the fixtures that a test asks for, as parameters or with `usefixtures`."""
    names = [parameter.arg for parameter in node.args.args]
    for mark in marks:
        if dotted_name(mark).endswith("usefixtures"):
            names += [word[1:] for word in words_of(mark) if model.is_literal(word)]
    return list(dict.fromkeys(names))


def _parameters_of(mark: ast.expr) -> list[str]:
    """Return the names to which a `parametrize` mark gives values."""
    names = argument_of(mark, "argnames", 0) if dotted_name(mark).endswith("parametrize") else None
    return re.findall(r"\w+", " ".join(words_of(names))) if names else []


def _is_setup(node: Function) -> bool:
    autouse = [argument_of(mark, "autouse") for mark in node.decorator_list]
    return node.name in _SETUP or any(isinstance(each, ast.Constant) and each.value for each in autouse)
