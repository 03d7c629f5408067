"""Reads the selectors in the settings of pytest, and the literal ones in a `conftest.py`.

A selector is a line that leaves tests out of a run. `deselection.py` lists their kinds.
"""

import ast
import configparser
import shlex
import tomllib
from collections.abc import Iterator, Sequence

from hdr.checks.weakened_tests.model import Suite
from hdr.checks.weakened_tests.python_assertions import dotted_name
from hdr.checks.weakened_tests.python_syntax import parse
from hdr.util.jsontext import JsonObject
from hdr.util.text import decode

Condition = tuple[ast.expr, bool]  # an expression, and the value that it must have to reach a statement

_PYTEST_OPTIONS = {
    "--ignore": "path",
    "--ignore-glob": "glob",
    "--deselect": "id",
    "-k": "keywords",
    "-m": "marks",
}
_IGNORE_LISTS = {"collect_ignore": "path", "collect_ignore_glob": "glob"}
_HOOKS = ("pytest_collection_modifyitems", "pytest_runtest_setup", "pytest_ignore_collect")
_MARK_ATTRIBUTES = {"keywords", "get_closest_marker", "iter_markers"}
_NAME_ATTRIBUTES = {"name", "originalname", "nodeid", "path", "fspath", "collection_path"}
_SKIP_MARKS = {"skip", "skipif", "xfail"}


def read_settings(raw: bytes) -> Suite:
    text, suite = decode(raw), Suite()
    settings = _pytest_section(text)

    def add(key: str, label: str, kind: str, values: list[str]) -> None:
        suite.add_selector(label, kind, values, text.count("\n", 0, text.find(key)) + 1)

    words = _setting_words(settings.get("addopts"))
    for word, following in zip(words, [*words[1:], ""], strict=False):
        option, _, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        if option in _PYTEST_OPTIONS and (value := value or following):
            add("addopts", f"{option} {shlex.quote(value)}", _PYTEST_OPTIONS[option], [value])
    for folder in _setting_words(settings.get("norecursedirs")):
        add("norecursedirs", f"norecursedirs {folder}", "folder", [folder])
    if paths := _setting_words(settings.get("testpaths")):
        add("testpaths", f"testpaths {' '.join(paths)}", "only", paths)
    return suite


def _pytest_section(text: str) -> JsonObject:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            parser.read_string(text)
        except configparser.Error as error:
            raise ValueError(error.message) from None
        return next((dict(parser[name]) for name in ("pytest", "tool:pytest") if name in parser), {})
    for key in ("tool", "pytest", "ini_options"):
        if isinstance(document.get(key), dict):
            document = document[key]
    return document


def _setting_words(value: object) -> list[str]:
    return [str(word) for word in value] if isinstance(value, list) else shlex.split(str(value or ""))


def read_conftest(raw: bytes) -> Suite:
    return _Conftest(parse(raw)).suite


class _Conftest:
    def __init__(self, tree: ast.Module) -> None:
        self.suite = Suite()
        assignments = [node for node in ast.walk(tree) if isinstance(node, ast.Assign)]
        self._values = {dotted_name(node.targets[0]): node.value for node in assignments}
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef) and node.name in _HOOKS:
                for line, conditions in self._skips(node.body, []):
                    self._add_hook(node.name, line, conditions)
            elif isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr) and node.value:
                name = dotted_name(_target(node)).partition(".")[0]
                if name in _IGNORE_LISTS:
                    for path in self._texts(node.value):
                        self.suite.add_selector(f"{name} {path}", _IGNORE_LISTS[name], [path], node.lineno)

    def _nodes(self, node: ast.AST) -> list[ast.AST]:
        """Return the nodes below this one, and those of the values of the variables that it uses."""
        nodes = list(ast.walk(node))
        names = [each.id for each in nodes if isinstance(each, ast.Name) and each.id not in _IGNORE_LISTS]
        values = [self._values[name] for name in names if name in self._values]
        return nodes + [each for value in values for each in ast.walk(value)]

    def _texts(self, node: ast.AST) -> list[str]:
        constants = [each.value for each in self._nodes(node) if isinstance(each, ast.Constant)]
        return [value for value in constants if isinstance(value, str)]

    def _names(self, node: ast.AST) -> set[str]:
        nodes = self._nodes(node)
        return {dotted_name(n).rpartition(".")[2] for n in nodes if isinstance(n, ast.Name | ast.Attribute)}

    def _skips(
        self, body: Sequence[ast.stmt], conditions: list[Condition]
    ) -> Iterator[tuple[int, list[Condition]]]:
        """Yield the line of each statement that excludes a test, with the conditions for reaching it."""
        for node in body:
            if isinstance(node, ast.If):
                yield from self._skips(node.body, [*conditions, (node.test, True)])
                yield from self._skips(node.orelse, [*conditions, (node.test, False)])
                if isinstance(node.body[-1], ast.Return | ast.Continue):
                    conditions = [*conditions, (node.test, False)]
            elif isinstance(node, ast.For):
                is_about_items = not self._names(node.iter).isdisjoint(_MARK_ATTRIBUTES | _NAME_ATTRIBUTES)
                inner = [*conditions, (node.iter, True)] if is_about_items else conditions
                yield from self._skips(node.body, inner)
            elif isinstance(node, ast.Return) and node.value:
                yield node.lineno, [*conditions, (node.value, True)]
            elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "items[:]":
                loops = [each for each in self._nodes(node.value) if isinstance(each, ast.comprehension)]
                for test in [test for loop in loops for test in loop.ifs]:
                    yield node.lineno, [*conditions, (test, False)]
            elif isinstance(node, ast.Expr) and self._excludes_test(node.value):
                yield node.lineno, conditions

    def _excludes_test(self, call: ast.expr) -> bool:
        name = dotted_name(call)
        is_marked = name.endswith(".add_marker") and not _SKIP_MARKS.isdisjoint(self._names(call))
        return is_marked or name in ("pytest.skip", "pytest.xfail", "items.remove", "deselected.append")

    def _add_hook(self, hook: str, line: int, conditions: list[Condition]) -> None:
        parts = [part for condition in conditions for part in _simple_conditions(*condition)]
        if not parts:
            self.suite.add_selector(hook, "has", [""], line)
        # A skip that needs a command-line option does not affect an ordinary run.
        if any(holds and "getoption" in self._names(test) for test, holds in parts):
            return
        for test, holds in parts:
            names = self._names(test)
            if holds and not names.isdisjoint(_MARK_ATTRIBUTES | _NAME_ATTRIBUTES):
                compares_whole_name = isinstance(test, ast.Compare) and not (
                    isinstance(test.left, ast.Constant) and isinstance(test.ops[0], ast.In | ast.NotIn)
                )
                kind = "is" if compares_whole_name or names & _MARK_ATTRIBUTES else "has"
                for text in self._texts(test):
                    if any(map(str.isalnum, text)):
                        self.suite.add_selector(f"{hook} for {text}", kind, [text], line)


def _target(node: ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr) -> ast.expr:
    if isinstance(node, ast.Expr):
        return node.value if dotted_name(node.value).endswith((".append", ".extend")) else ast.Constant(None)
    return node.targets[0] if isinstance(node, ast.Assign) else node.target


def _simple_conditions(test: ast.expr, holds: bool) -> Iterator[Condition]:
    """Split a condition at `and` and `or`, and move each negation into the required value."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        yield from _simple_conditions(test.operand, not holds)
    elif isinstance(test, ast.BoolOp):
        for value in test.values:
            yield from _simple_conditions(value, holds)
    else:
        operator = test.ops[0] if isinstance(test, ast.Compare) else None
        yield test, holds != isinstance(operator, ast.NotIn | ast.NotEq | ast.Is)
