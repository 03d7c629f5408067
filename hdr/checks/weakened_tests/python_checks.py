"""What one Python assertion verifies. `self.assertEqual(a, b)` and `assert a == b` come out the same."""

from __future__ import annotations

import ast
import warnings

from hdr.checks.weakened_tests.model import Check, is_literal, literal

_COMPARISONS: dict[str, type[ast.cmpop]] = {
    "assertEqual": ast.Eq,
    "assertEquals": ast.Eq,
    "assertListEqual": ast.Eq,
    "assertDictEqual": ast.Eq,
    "assertSetEqual": ast.Eq,
    "assertTupleEqual": ast.Eq,
    "assertNotEqual": ast.NotEq,
    "assertIs": ast.Is,
    "assertIsNot": ast.IsNot,
    "assertIn": ast.In,
    "assertNotIn": ast.NotIn,
    "assertGreater": ast.Gt,
    "assertGreaterEqual": ast.GtE,
    "assertLess": ast.Lt,
    "assertLessEqual": ast.LtE,
}
_RAISES = ("pytest.raises", "pytest.warns", "pytest.deprecated_call", "pytest.RaisesGroup")
_BROAD_ERRORS = ("Exception", "BaseException")


def parse(raw: bytes) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(raw)


def dotted(node: ast.expr) -> str:
    """`a.b.c` for a name, an attribute or a call of one."""
    if isinstance(node, ast.Call):
        return dotted(node.func)
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else "?"


def words_of(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Constant):
        return [literal(node.value)]
    if isinstance(node, ast.Name):
        return [] if node.id == "self" else [node.id]
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return []  # a docstring
    words = [word for child in ast.iter_child_nodes(node) for word in words_of(child)]
    return [*words, node.attr] if isinstance(node, ast.Attribute) else words


def constant(node: ast.expr) -> bool | None:
    """Whether an expression is true, where its text alone shows that."""
    if isinstance(node, ast.Constant):
        return bool(node.value)
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return None if any(isinstance(e, ast.Starred) for e in node.elts) else bool(node.elts)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        inner = constant(node.operand)
        return None if inner is None else not inner
    if isinstance(node, ast.BoolOp):
        decisive, parts = isinstance(node.op, ast.Or), [constant(value) for value in node.values]
        return decisive if decisive in parts else None if None in parts else not decisive
    return None


def asserted(node: ast.expr) -> list[Check]:
    if constant(node) or _is_tautology(node):
        return []
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        return [check for value in node.values for check in asserted(value)]
    words = words_of(node)
    if isinstance(node, ast.Compare):
        left, operator, right = node.left, node.ops[0], node.comparators[0]
        if isinstance(left, ast.Constant) and isinstance(operator, ast.Eq):
            left, right = right, left
        value = right.value if isinstance(right, ast.Constant) else ...
        exists = isinstance(operator, ast.IsNot | ast.NotEq) and value is None
        if exists or (isinstance(operator, ast.Gt | ast.GtE) and value == 0):
            return [Check("loose", words, words_of(left)[dotted(left) == "len" :])]
        # A linter turns `x == True` into `x`, which is no loosening.
        return [Check("exact", words, [] if value is True else words_of(left))]
    if isinstance(node, ast.Call) and dotted(node) in ("isinstance", "hasattr", "callable") and node.args:
        return [Check("loose", words, words_of(node.args[0]))]
    is_negative = isinstance(node, ast.UnaryOp)
    return [Check("exact", words) if is_negative else Check("loose", words, words)]


def called(name: str, call: ast.Call, variables: dict[str, ast.expr]) -> list[Check] | None:
    """The checks of a call to a test framework, or None where it is no such call."""
    owner, _, method = name.rpartition(".")
    operands = call.args
    if name in _RAISES or method.startswith(("assertRaises", "assertWarns")):
        parts = [*operands, *[keyword.value for keyword in call.keywords]]
        # The expected message often has a name of its own.
        texts = [variables.get(part.id) for part in parts if isinstance(part, ast.Name)]
        words = [
            word
            for part in [*parts, *[t for t in texts if isinstance(t, ast.Constant)]]
            for word in words_of(part)
        ]
        if words == [literal(None)]:  # `pytest.warns(None)` only records
            return []
        is_broad = len(parts) == 1 and any(word in _BROAD_ERRORS for word in words)
        return [Check("loose" if is_broad else "exact", ["raises", *words], ["raises"])]
    if name in ("pytest.fail", "self.fail"):
        return [Check("exact", ["fail"])]
    if method in _COMPARISONS and len(operands) > 1:
        return asserted(ast.Compare(operands[0], [_COMPARISONS[method]()], [operands[1]]))
    if method in ("assertIsNone", "assertIsNotNone") and operands:
        operator = ast.Is() if method == "assertIsNone" else ast.IsNot()
        return asserted(ast.Compare(operands[0], [operator], [ast.Constant(None)]))
    if method in ("assertTrue", "assertFalse") and operands:
        return asserted(operands[0] if method == "assertTrue" else ast.UnaryOp(ast.Not(), operands[0]))
    if method == "assertIsInstance":
        return asserted(ast.Call(ast.Name("isinstance"), operands, []))
    if owner and method.startswith(
        ("assert_called", "assert_awaited", "assert_any_", "assert_not_", "assert_has")
    ):
        is_loose = method in ("assert_called", "assert_awaited")
        return [Check("loose" if is_loose else "exact", words_of(call), words_of(call.func)[:-1])]
    if owner == "self" and method.startswith("assert") and method[6:7].isupper():
        return [Check("exact", words_of(call), words_of(operands[0]) if operands else ())]
    return None


def _is_tautology(node: ast.expr) -> bool:
    if not isinstance(node, ast.Compare):
        return False
    if all(map(is_literal, words_of(node))):
        return True
    left, operator, right = node.left, node.ops[0], node.comparators[0]
    if isinstance(operator, ast.GtE) and dotted(left) == "len":
        return words_of(right) == [literal(0)]
    # `f() == f()` tests that f is repeatable.
    has_call = any(isinstance(inner, ast.Call) for inner in ast.walk(left))
    return isinstance(operator, ast.Eq | ast.Is) and not has_call and ast.dump(left) == ast.dump(right)
