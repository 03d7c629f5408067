"""Helpers for the nodes of tree-sitter's syntax trees."""

from tree_sitter import Node

_COMPARISONS = ("==", "===", "!=", "!==", "is", "is not", "in", "not in")


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def operator_of(node: Node) -> str:
    return " ".join(text_of(child) for child in node.children if not child.is_named)


def is_comparison(node: Node) -> bool:
    if node.type not in ("comparison_operator", "binary_expression") or node.named_child_count != 2:
        return False
    return operator_of(node) in _COMPARISONS and not text_of(node).startswith("require.main")


def find(node: Node, kinds: set[str]) -> list[Node]:
    """The outermost nodes of these kinds."""
    return (
        [node]
        if node.type in kinds
        else [each for inner in node.named_children for each in find(inner, kinds)]
    )
