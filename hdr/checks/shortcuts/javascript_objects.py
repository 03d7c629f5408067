"""Reads the literal objects in a file such as `eslint.config.js`."""

from hdr.checks.weakened_tests.javascript import parse
from hdr.checks.weakened_tests.syntax_trees import Node

_LITERALS = ("string", "template_string", "number", "true", "false")


def objects_in(text: str) -> list[object]:
    return _values_below(parse(text.encode()))


def _values_below(node: Node) -> list[object]:
    if node.kind == "object":
        return [_value(node)]
    if node["function"].text == "globalIgnores":
        return [{"ignores": _value(node["arguments"].child(1))}]
    return [value for child in node.children for value in _values_below(child)]


def _value(node: Node) -> object:
    """What is computed becomes `?`, which is neither on nor off."""
    if node.kind == "object":
        pairs = {
            each["key"].text.strip("'\""): _value(each["value"]) for each in node.children if each["key"]
        }
        shorthands = {each.text: "?" for each in node.children if each.kind.startswith("shorthand")}
        spread = [each.text for each in node.children if each.kind == "spread_element"]
        return pairs | shorthands | ({"extends": spread} if spread else {})
    if node.kind == "array":
        return [_value(item) for item in node.items]
    if node.kind in _LITERALS or node.kind == "unary_expression":
        return node.text.strip("'\"`").replace("\\\\", "\\")
    return _values_below(node) or "?"
