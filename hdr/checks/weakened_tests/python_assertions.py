"""Reads Python expressions and assertions. `self.assertEqual(a, b)` and `assert a == b` read the same."""

import ast

from hdr.checks.weakened_tests.model import RAISES, TestCheck, is_literal, literal

_COMPARISONS: dict[str, type[ast.cmpop]] = {
    **{f"assert{name}": ast.Eq for name in "Equal Equals ListEqual DictEqual SetEqual TupleEqual".split()},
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
_TYPE_TESTS = ("isinstance", "hasattr", "callable")
_MOCK_ASSERTIONS = ("assert_called", "assert_awaited", "assert_any_", "assert_not_", "assert_has")
_BROAD_ERRORS = ("Exception", "BaseException")


def dotted_name(node: ast.expr) -> str:
    """Return `a.b.c` for a name, an attribute or a call of one."""
    if isinstance(node, ast.Call):
        return dotted_name(node.func)
    if isinstance(node, ast.Attribute):
        return f"{dotted_name(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else "?"


def argument_of(node: ast.expr, keyword: str | None, position: int | None = None) -> ast.expr | None:
    if not isinstance(node, ast.Call):
        return None
    if position is not None and position < len(node.args):
        return node.args[position]
    return next((item.value for item in node.keywords if item.arg == keyword), None)


def words_of(node: ast.AST) -> list[str]:
    """Return the names and literals in a node."""
    if isinstance(node, ast.Constant):
        return [literal(node.value)]
    if isinstance(node, ast.Name):
        return [] if node.id == "self" else [node.id]
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return []  # a docstring
    words = [word for child in ast.iter_child_nodes(node) for word in words_of(child)]
    return [*words, node.attr] if isinstance(node, ast.Attribute) else words


def constant_truth(node: ast.expr) -> bool | None:
    """Return an expression's truth value if its text alone decides it, and otherwise None."""
    if isinstance(node, ast.Constant):
        return bool(node.value)
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return None if any(isinstance(e, ast.Starred) for e in node.elts) else bool(node.elts)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        inner = constant_truth(node.operand)
        return None if inner is None else not inner
    if isinstance(node, ast.BoolOp):
        decisive, parts = isinstance(node.op, ast.Or), [constant_truth(value) for value in node.values]
        return decisive if decisive in parts else None if None in parts else not decisive
    return None


def checks_of_assertion(node: ast.expr) -> list[TestCheck]:
    if constant_truth(node) or _is_tautology(node):
        return []
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        return [check for value in node.values for check in checks_of_assertion(value)]
    words = words_of(node)
    if isinstance(node, ast.Compare):
        left, operator, right = node.left, node.ops[0], node.comparators[0]
        if isinstance(left, ast.Constant) and isinstance(operator, ast.Eq):
            left, right = right, left
        value = right.value if isinstance(right, ast.Constant) else ...
        exists = isinstance(operator, ast.IsNot | ast.NotEq) and value is None
        if exists or (isinstance(operator, ast.Gt | ast.GtE) and value == 0):
            subject = words_of(left)[1:] if dotted_name(left) == "len" else words_of(left)
            return [TestCheck("loose", words, subject)]
        # A linter turns `x == True` into `x`, which must not count as loosening.
        return [TestCheck("exact", words, [] if value is True else words_of(left))]
    if isinstance(node, ast.Call) and dotted_name(node) in _TYPE_TESTS and node.args:
        return [TestCheck("loose", words, words_of(node.args[0]))]
    is_negative = isinstance(node, ast.UnaryOp)
    return [TestCheck("exact", words) if is_negative else TestCheck("loose", words, words)]


def checks_of_call(name: str, call: ast.Call, variables: dict[str, ast.expr]) -> list[TestCheck] | None:
    """Return the checks of a call to a test framework, or None for any other call."""
    owner, _, method = name.rpartition(".")
    operands = call.args
    if name in _RAISES or method.startswith(("assertRaises", "assertWarns")):
        parts = [*operands, *[keyword.value for keyword in call.keywords]]
        # The expected message is often in a variable.
        values = [variables.get(part.id) for part in parts if isinstance(part, ast.Name)]
        messages = [value for value in values if isinstance(value, ast.Constant)]
        words = [word for part in [*parts, *messages] for word in words_of(part)]
        if words == [literal(None)]:  # `pytest.warns(None)` only records
            return []
        # Further operands are the function to call and its arguments, or else a pattern.
        has_pattern = bool(call.keywords) or "Regex" in method
        is_broad = not has_pattern and any(
            w in _BROAD_ERRORS for each in operands[:1] for w in words_of(each)
        )
        return [TestCheck("loose" if is_broad else "exact", ["raises", *words], RAISES)]
    if name in ("pytest.fail", "self.fail"):
        return [TestCheck("exact", ["fail"])]
    if method in _COMPARISONS and len(operands) > 1:
        return checks_of_assertion(ast.Compare(operands[0], [_COMPARISONS[method]()], [operands[1]]))
    if method in ("assertIsNone", "assertIsNotNone") and operands:
        operator = ast.Is() if method == "assertIsNone" else ast.IsNot()
        return checks_of_assertion(ast.Compare(operands[0], [operator], [ast.Constant(None)]))
    if method in ("assertTrue", "assertFalse") and operands:
        condition = operands[0] if method == "assertTrue" else ast.UnaryOp(ast.Not(), operands[0])
        return checks_of_assertion(condition)
    if method == "assertIsInstance":
        return checks_of_assertion(ast.Call(ast.Name("isinstance"), operands, []))
    if owner and method.startswith(_MOCK_ASSERTIONS):
        is_loose = method in ("assert_called", "assert_awaited")
        return [TestCheck("loose" if is_loose else "exact", words_of(call), words_of(call.func)[:-1])]
    if owner == "self" and method.startswith("assert") and method[6:7].isupper():
        return [TestCheck("exact", words_of(call), words_of(operands[0]) if operands else ())]
    return None


def _is_tautology(node: ast.expr) -> bool:
    if not isinstance(node, ast.Compare):
        return False
    if all(map(is_literal, words_of(node))):
        return True
    left, operator, right = node.left, node.ops[0], node.comparators[0]
    if isinstance(operator, ast.GtE) and dotted_name(left) == "len":
        return words_of(right) == [literal(0)]
    # `f() == f()` tests that f is repeatable.
    has_call = any(isinstance(inner, ast.Call) for inner in ast.walk(left))
    return isinstance(operator, ast.Eq | ast.Is) and not has_call and ast.dump(left) == ast.dump(right)
