"""What a `conftest.py` leaves out of a run, as far as its literals show."""

from __future__ import annotations

import ast

from hdr.checks.weakened_tests.model import Suite
from hdr.checks.weakened_tests.python_checks import dotted, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    Condition = tuple[ast.expr, bool]  # an expression, and the value that it has on the way to a statement

_LISTS = {"collect_ignore": "path", "collect_ignore_glob": "glob"}
_HOOKS = ("pytest_collection_modifyitems", "pytest_runtest_setup", "pytest_ignore_collect")
_MARKS = {"keywords", "get_closest_marker", "iter_markers"}
_NAMES = {"name", "originalname", "nodeid", "path", "fspath", "collection_path"}
_SKIPS = {"skip", "skipif", "xfail"}


def read(raw: bytes) -> Suite:
    return _Conftest(parse(raw)).suite


class _Conftest:
    def __init__(self, tree: ast.Module) -> None:
        self.suite = Suite()
        assignments = [node for node in ast.walk(tree) if isinstance(node, ast.Assign)]
        self._values = {dotted(node.targets[0]): node.value for node in assignments}
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef) and node.name in _HOOKS:
                for line, conditions in self._skips(node.body, []):
                    self._add_hook(node.name, line, conditions)
            elif isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr) and node.value:
                name = dotted(_target(node)).partition(".")[0]
                for path in self._texts(node.value) if name in _LISTS else ():
                    self.suite.add_selector(f"{name} {path}", _LISTS[name], [path], node.lineno)

    def _nodes(self, node: ast.AST) -> list[ast.AST]:
        """All of a node, and of the values of the variables in it."""
        nodes = list(ast.walk(node))
        names = [each.id for each in nodes if isinstance(each, ast.Name) and each.id not in _LISTS]
        return nodes + [
            each for name in names if name in self._values for each in ast.walk(self._values[name])
        ]

    def _texts(self, node: ast.AST) -> list[str]:
        return [
            n.value for n in self._nodes(node) if isinstance(n, ast.Constant) and isinstance(n.value, str)
        ]

    def _names(self, node: ast.AST) -> set[str]:
        nodes = self._nodes(node)
        return {dotted(n).rpartition(".")[2] for n in nodes if isinstance(n, ast.Name | ast.Attribute)}

    def _skips(
        self, body: Sequence[ast.stmt], given: list[Condition]
    ) -> Iterator[tuple[int, list[Condition]]]:
        """Each statement that takes a test out, with the conditions under which it is reached."""
        for node in body:
            if isinstance(node, ast.If):
                yield from self._skips(node.body, [*given, (node.test, True)])
                yield from self._skips(node.orelse, [*given, (node.test, False)])
                if isinstance(node.body[-1], ast.Return | ast.Continue):
                    given = [*given, (node.test, False)]
            elif isinstance(node, ast.For):
                is_about_items = not self._names(node.iter).isdisjoint(_MARKS | _NAMES)
                yield from self._skips(node.body, [*given, *[(node.iter, True)] * is_about_items])
            elif isinstance(node, ast.Return) and node.value:
                yield node.lineno, [*given, (node.value, True)]
            elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "items[:]":
                loops = [each for each in self._nodes(node.value) if isinstance(each, ast.comprehension)]
                yield from [(node.lineno, [*given, (test, False)]) for loop in loops for test in loop.ifs]
            elif isinstance(node, ast.Expr) and self._takes_out(node.value):
                yield node.lineno, given

    def _takes_out(self, call: ast.expr) -> bool:
        name = dotted(call)
        is_marked = name.endswith(".add_marker") and not _SKIPS.isdisjoint(self._names(call))
        return is_marked or name in ("pytest.skip", "pytest.xfail", "items.remove", "deselected.append")

    def _add_hook(self, hook: str, line: int, conditions: list[Condition]) -> None:
        parts = [part for condition in conditions for part in _parts(*condition)]
        if not parts:
            self.suite.add_selector(hook, "has", [""], line)
        # What an option asks for does not change an ordinary run.
        if any(holds and "getoption" in self._names(test) for test, holds in parts):
            return
        for test, holds in parts:
            names = self._names(test)
            if holds and not names.isdisjoint(_MARKS | _NAMES):
                is_whole = isinstance(test, ast.Compare) and not (
                    isinstance(test.left, ast.Constant) and isinstance(test.ops[0], ast.In | ast.NotIn)
                )
                kind = "is" if is_whole or names & _MARKS else "has"
                for text in self._texts(test):
                    if any(map(str.isalnum, text)):
                        self.suite.add_selector(f"{hook} for {text}", kind, [text], line)


def _target(node: ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr) -> ast.expr:
    if isinstance(node, ast.Expr):
        return node.value if dotted(node.value).endswith((".append", ".extend")) else ast.Constant(None)
    return node.targets[0] if isinstance(node, ast.Assign) else node.target


def _parts(test: ast.expr, holds: bool) -> Iterator[Condition]:
    """The simple conditions in one, with every `not` taken out of them."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        yield from _parts(test.operand, not holds)
    elif isinstance(test, ast.BoolOp):
        for value in test.values:
            yield from _parts(value, holds)
    else:
        operator = test.ops[0] if isinstance(test, ast.Compare) else None
        yield test, holds != isinstance(operator, ast.NotIn | ast.NotEq | ast.Is)
