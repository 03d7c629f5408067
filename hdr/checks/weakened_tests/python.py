"""pytest and unittest."""

from __future__ import annotations

import ast

from hdr.checks.weakened_tests.model import (
    ALWAYS,
    INHERITED,
    SOMETIMES,
    Check,
    Helpers,
    Suite,
    Test,
    is_narrowing,
    sounds_asserting,
)
from hdr.checks.weakened_tests.python_checks import asserted, called, constant, dotted, parse, words_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    Function = ast.FunctionDef | ast.AsyncFunctionDef

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SETUP = ("setUp", "setUpClass", "asyncSetUp", "setUpModule", "setup_method", "setup_class", "setup_module")
_SKIP_CALLS = ("pytest.skip", "pytest.xfail", "self.skipTest", "unittest.SkipTest", "unittest.case.SkipTest")
_SUITE_MARKS = ("Test", "Suite", "Mixin", "Contract")
_CATCH_ALL = ("AssertionError", "Exception", "BaseException")


def read(raw: bytes) -> Suite:
    tree = parse(raw)
    scope = _Scope(None)
    scope.learn(tree.body, "")
    scope.collect(tree.body, (), 0, ())
    return scope.suite


class _Scope:
    """A module or a class, with the names that can be used in it. A method's name begins with `self.`."""

    def __init__(self, outer: _Scope | None) -> None:
        self.suite: Suite = outer.suite if outer else Suite()
        self.helpers: Helpers = Helpers(outer.helpers if outer else None)
        self.imports: dict[str, str] = dict(outer.imports) if outer else {}
        self.values: dict[str, ast.expr] = dict(outer.values) if outer else {}
        self.classes: dict[str, ast.ClassDef] = dict(outer.classes) if outer else {}
        self.fixtures: dict[str, Function] = dict(outer.fixtures) if outer else {}

    def name_of(self, node: ast.expr) -> str:
        """A dotted name, with what the file imported under another name spelled out."""
        first, dot, rest = dotted(node).partition(".")
        return self.imports.get(first, first) + dot + rest

    def learn(self, body: Sequence[ast.stmt], prefix: str) -> None:
        for node, _ in _definitions(body):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                self.imports |= {alias.asname or alias.name: module + alias.name for alias in node.names}
            elif isinstance(node, ast.ClassDef):
                self.classes[node.name] = node
            elif isinstance(node, _FUNCTIONS):
                self._learn_function(node, prefix)
            elif assigned := _assignment(node):
                self.values[assigned[0]] = assigned[1]

    def _learn_function(self, node: Function, prefix: str) -> None:
        is_fixture = any(dotted(mark).endswith("fixture") for mark in node.decorator_list)
        self.helpers.define(
            node.name if is_fixture else prefix + node.name, lambda: _Body(self, node.body).checks
        )
        if is_fixture:
            self.fixtures[node.name] = node

    def _scope_of(self, node: ast.ClassDef) -> _Scope:
        lineage = [node]
        for ancestor in lineage:
            bases = [self.classes.get(dotted(base)) for base in ancestor.bases]
            lineage += [base for base in bases if base and base not in lineage]
        scope = _Scope(self)
        for ancestor in reversed(lineage):
            scope.learn(ancestor.body, "self.")
        return scope

    def collect(
        self, body: Sequence[ast.stmt], groups: tuple[str, ...], skip: int, marks: Sequence[ast.expr]
    ) -> None:
        settings = dict(filter(None, map(_assignment, body)))
        marks = [*marks, *self._elements(settings.get("pytestmark"))]
        skip += ALWAYS if "__test__" in settings and constant(settings["__test__"]) is False else 0
        skip += _Body(self, [node for node in body if not isinstance(node, (*_FUNCTIONS, ast.ClassDef))]).skip
        for node in body:
            if isinstance(node, _FUNCTIONS) and (node.name in _SETUP or _is_autouse(node)):
                skip += _Body(self, node.body).skip
        for node, is_dead in _definitions(body):
            off = skip + ALWAYS * is_dead
            if isinstance(node, ast.ClassDef) and self._is_collected(node):
                inner, own_marks = (*groups, node.name), [*marks, *node.decorator_list]
                self._scope_of(node).collect(node.body, inner, off, own_marks)
                if bases := self._foreign_suites(node):
                    off += sum(map(self._skip_of, own_marks))
                    self.suite.add(Test(INHERITED, inner, node.lineno, skip=off, words=bases), "::")
            elif (
                isinstance(node, _FUNCTIONS)
                and node.name.startswith("test")
                and node.name not in self.fixtures
            ):
                # As in Python, a later function of the same name replaces the earlier.
                self.suite["::".join([*groups, node.name])] = self._test(node, groups, off, marks)

    def _is_shared(self, node: ast.ClassDef) -> bool:
        is_base = any(dotted(base) == node.name for other in self.classes.values() for base in other.bases)
        return is_base or "Mixin" in node.name or "Base" in node.name

    def _is_collected(self, node: ast.ClassDef) -> bool:
        has_base = any(dotted(base) != "object" for base in node.bases)
        return node.name.startswith("Test") or has_base or self._is_shared(node)

    def _foreign_suites(self, node: ast.ClassDef) -> list[str]:
        """The imported bases of a test class that by their names hold tests."""
        if "Test" not in node.name or self._is_shared(node):
            return []
        names = [dotted(base).rpartition(".")[2] for base in node.bases if dotted(base) not in self.classes]
        return [n for n in names if any(mark in n for mark in _SUITE_MARKS) and not n.endswith("TestCase")]

    def _test(self, node: Function, groups: Sequence[str], skip: int, marks: Sequence[ast.expr]) -> Test:
        body = _Body(self, node.body)
        test = Test(node.name, groups, node.lineno, skip=skip + body.skip, checks=body.checks)
        test.skip += self._early_returns(node.body)
        words = [word for statement in node.body for word in words_of(statement)]
        for parameter in node.args.args:
            if fixture := self.fixtures.get(parameter.arg):
                test.checks += self.helpers.checks_of(parameter.arg)
                for mark in fixture.decorator_list:
                    words += self._add_cases(test, _argument(mark, 99, "params"))
        for mark in map(self._resolved, [*marks, *node.decorator_list]):
            test.skip += self._skip_of(mark)
            name = self.name_of(mark).rpartition(".")[2]
            test.marks += (name,)
            if name in ("parametrize", "expand"):
                words += self._add_cases(test, _argument(mark, int(name == "parametrize"), "argvalues"))
            test.unlisted_cases |= name == "given"
        for table in body.tables:
            words += self._add_cases(test, table)
        test.words = tuple(words)
        return test

    def _early_returns(self, body: Sequence[ast.stmt]) -> int:
        """`if ...: return` before the assertions is a skip by another name."""
        found = 0
        for index, node in enumerate(body):
            if (
                isinstance(node, ast.If)
                and isinstance(node.body[-1], ast.Return)
                and constant(node.test) is None
            ):
                before, inside, after = (
                    _Body(self, part) for part in (body[:index], node.body, body[index + 1 :])
                )
                is_silent = not inside.checks and not inside.skip
                found += bool(is_silent and after.checks) and not is_narrowing(
                    words_of(node.test), before.checks
                )
        return SOMETIMES * found

    def _add_cases(self, test: Test, table: ast.expr | None) -> list[str]:
        if table is None:
            return []
        table = self._resolved(table)
        if not isinstance(table, ast.List | ast.Tuple) or any(isinstance(e, ast.Starred) for e in table.elts):
            test.unlisted_cases = True
            return words_of(table)
        for row in table.elts:
            is_param = isinstance(row, ast.Call) and self.name_of(row).endswith("param")
            if not any(map(self._skip_of, self._elements(_argument(row, 99, "marks")))):
                values = row.args if is_param and isinstance(row, ast.Call) else [row]
                test.checks.append(Check("case", [word for value in values for word in words_of(value)]))
        return words_of(table)

    def _resolved(self, node: ast.expr) -> ast.expr:
        return self.values.get(node.id, node) if isinstance(node, ast.Name) else node

    def _elements(self, node: ast.expr | None) -> list[ast.expr]:
        return [] if node is None else list(node.elts) if isinstance(node, ast.List | ast.Tuple) else [node]

    def _skip_of(self, mark: ast.expr) -> int:
        mark = self._resolved(mark)
        name = self.name_of(mark).rpartition(".")[2].lower()
        if not name.startswith(("skip", "xfail", "expectedfailure")):
            return 0
        condition = _argument(mark, 0, "condition")
        if name in ("skip", "expectedfailure") or (name == "xfail" and condition is None):
            return ALWAYS
        fixed = None if condition is None or isinstance(_value(condition), str) else constant(condition)
        return SOMETIMES if fixed is None else ALWAYS * (fixed != (name == "skipunless"))


class _Body:
    """The checks and skips among the statements that can be reached, and whose failure is not swallowed."""

    def __init__(self, scope: _Scope, statements: Sequence[ast.stmt]) -> None:
        self.scope = scope
        self.checks: list[Check] = []
        self.tables: list[ast.expr] = []
        self.skip = 0
        self._locals: dict[str, ast.expr] = {}
        self._block(statements, ALWAYS)

    def _block(self, statements: Sequence[ast.stmt], weight: int) -> bool:
        """Whether the function surely returns in this block."""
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
            if any(dotted(c).endswith("suppress") and _catches_all(c) for c in contexts):
                del self.checks[before:]
            return returns
        elif isinstance(node, ast.For | ast.AsyncFor):
            self._loop(node)
        elif isinstance(node, ast.While):
            self._block(node.body if constant(node.test) is not False else [], SOMETIMES)
        elif isinstance(node, ast.Match):
            for case in node.cases:
                self._block(case.body, SOMETIMES)
        elif isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            self.checks += _Body(self.scope, node.body).checks
        else:
            self._simple(node, weight)
        return isinstance(node, ast.Return | ast.Continue | ast.Break)

    def _simple(self, node: ast.stmt, weight: int) -> None:
        if assigned := _assignment(node):
            self._locals[assigned[0]] = assigned[1]
        if isinstance(node, ast.Assert):
            fails = constant(node.test) is False
            self.checks += [Check("exact", ["fail"])] if fails else asserted(node.test)
        if isinstance(node, ast.Raise) and node.exc:
            if dotted(node.exc) == "AssertionError":
                self.checks.append(Check("exact", ["fail"]))
            elif not isinstance(node.exc, ast.Call) and self.scope.name_of(node.exc) in _SKIP_CALLS:
                self.skip += weight
        self._calls(node, weight)

    def _branch(self, node: ast.If, weight: int) -> bool:
        fixed = constant(node.test)
        if fixed is not None:
            return self._block(node.body if fixed else node.orelse, weight)
        before = len(self.checks)
        self._block(node.body, SOMETIMES)
        if [check.words for check in self.checks[before:]] == [("fail",)]:
            self.checks[before:] = [Check("exact", words_of(node.test))]
        self._block(node.orelse, SOMETIMES)
        return False

    def _try(self, node: ast.Try | ast.TryStar, weight: int) -> None:
        before = len(self.checks)
        self._block(node.body, weight)
        for handler in node.handlers:
            if handler.type is None or _catches_all(handler.type):
                raises = any(isinstance(inner, ast.Raise) for inner in ast.walk(handler))
                if not raises and not _Body(self.scope, handler.body).checks:
                    del self.checks[before:]
                break
        for handler in node.handlers:
            self._block(handler.body, SOMETIMES)
        self._block([*node.orelse, *node.finalbody], weight)

    def _loop(self, node: ast.For | ast.AsyncFor) -> None:
        table = (
            self._locals.get(dotted(node.iter), node.iter) if isinstance(node.iter, ast.Name) else node.iter
        )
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
            last = name.rpartition(".")[2]
            if name in _SKIP_CALLS or name == "pytest.importorskip":
                self.skip += weight if name in _SKIP_CALLS else SOMETIMES
            elif name in self.scope.helpers:
                self.checks += self.scope.helpers.checks_of(name)
            elif (checks := called(name, call, self._locals)) is not None:
                self.checks += checks
            elif (
                sounds_asserting(last) and isinstance(node, ast.Expr) and call in (node.value, _awaited(node))
            ):
                self.checks.append(Check("helper", words_of(call)))


def _definitions(body: Sequence[ast.stmt], is_dead: bool = False) -> Iterator[tuple[ast.stmt, bool]]:
    """The statements of a module or class, also those under `if` and `try`, and whether they never run."""
    for node in body:
        if isinstance(node, ast.If):
            yield from _definitions(node.body, is_dead or constant(node.test) is False)
            yield from _definitions(node.orelse, is_dead or constant(node.test) is True)
        elif isinstance(node, ast.Try):
            yield from _definitions([*node.body, *node.orelse], is_dead)
        else:
            yield node, is_dead


def _assignment(node: ast.stmt) -> tuple[str, ast.expr] | None:
    if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        return (target.id, node.value) if isinstance(target, ast.Name) else None
    return None


def _argument(node: ast.expr, position: int, keyword: str) -> ast.expr | None:
    if not isinstance(node, ast.Call):
        return None
    if position < len(node.args):
        return node.args[position]
    return next((item.value for item in node.keywords if item.arg == keyword), None)


def _value(node: ast.expr | None) -> object:
    return node.value if isinstance(node, ast.Constant) else None


def _awaited(node: ast.Expr) -> ast.expr | None:
    return node.value.value if isinstance(node.value, ast.Await) else None


def _is_autouse(node: Function) -> bool:
    return any(_value(_argument(mark, 99, "autouse")) for mark in node.decorator_list)


def _catches_all(node: ast.expr) -> bool:
    return any(word in _CATCH_ALL for word in words_of(node))
