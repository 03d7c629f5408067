"""Syntax trees from tree-sitter, and the analysis that the readers of languages other than Python share.

The grammars reject a little valid code, such as `for (using x of y)`. Such a file is not checked.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

import tree_sitter

from hdr.checks.weakened_tests.model import (
    SOMETIMES,
    TestCheck,
    in_branch,
    is_literal,
    literal,
    repeats_assertion,
)

_COMMENTS = {"comment", "line_comment", "block_comment"}
_TEMPLATES = {"template_string", "template_literal_type"}
_STRINGS = {*_TEMPLATES, "string", "char_literal", "rune_literal"}
_STRINGS |= {"string_literal", "raw_string_literal", "interpreted_string_literal"}
_STRINGS |= {"character_literal", "encapsed_string", "heredoc", "nowdoc", "heredoc_body"}
_CONSTANTS = {"true", "false", "null", "undefined", "nil"}
_NUMBER_OR_NAME = re.compile(r"\d\w*(?:\.\d\w*)?|[\w$]+")
# An error that contains none of these is part of one expression or type, and cannot hide a test.
_STRUCTURE = re.compile(rb"[\n(){}`'\"/]|=>")
_IFS = ("if_statement", "if_expression")
_SKIPS = {"skip", "Skip", "Skipf", "SkipNow", "markTestSkipped"}


@dataclass(slots=True, eq=False)
class Node:
    """A node without its comments. A string is one token, and `a && b || c` has five children."""

    kind: str = ""  # as the grammar calls it; empty for a keyword or punctuation
    text: str = ""
    line: int = 0
    previous: str = ""  # the token before it
    role: str | None = None  # what the grammar calls it within its parent, such as `body`
    words: tuple[str, ...] = ()  # its names, keywords and literals, which a session stores
    children: Sequence[Node] = ()

    def __getitem__(self, role: str) -> Node:
        """Return the child with this role, or `NO_NODE`."""
        for child in self.children:
            if child.role == role:
                return child
        return NO_NODE

    def __bool__(self) -> bool:
        return self is not NO_NODE

    def child(self, index: int) -> Node:
        return self.children[index] if -len(self.children) <= index < len(self.children) else NO_NODE

    def walk(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    @property
    def tokens(self) -> list[str]:
        return [node.text for node in self.walk() if not node.children]

    @property
    def items(self) -> list[Node]:
        """What stands between the commas in a pair of brackets."""
        return sequence(self.children[1:-1]).split(",")

    def split(self, separator: str) -> list[Node]:
        parts: list[list[Node]] = [[]]
        for child in self.children:
            if child.text == separator:
                parts.append([])
            else:
                parts[-1].append(child)
        return [sequence(part) for part in parts if part] if parts[1:] or not self else [self]

    def ends_with(self, operators: Sequence[str], value: str) -> bool:
        return self.child(-2).text in operators and self.child(-1).text == value


NO_NODE = Node()


def sequence(nodes: Sequence[Node]) -> Node:
    """Return one node that stands for all of these."""
    if len(nodes) < 2:
        return nodes[0] if nodes else NO_NODE
    return Node(words=tuple(chain.from_iterable(node.words for node in nodes)), children=nodes)


def parse(text: str, *grammars: object, masks: Sequence[tuple[bytes, bytes]] = ()) -> Node:
    """Parse with the first grammar that fits. Raises `SyntaxError` if an error could hide a test.

    `masks` are patterns for valid code that the grammars reject, each with a character that the parser sees
    in place of every byte that matches. The nodes have the real text.
    """
    source = text.replace("\r\n", "\n").encode() + b"\n"
    masked = bytearray(source)
    for pattern, character in masks:
        for match in re.finditer(pattern, source):
            masked[match.start() : match.end()] = character * len(match[0])
    for grammar in grammars:
        root = tree_sitter.Parser(tree_sitter.Language(grammar)).parse(bytes(masked)).root_node
        if not _may_hide_tests(root):
            return _convert(root.walk(), source, "")[0]
    raise SyntaxError


def _convert(cursor: tree_sitter.TreeCursor, source: bytes, previous: str) -> tuple[Node, str]:
    """Return the node at the cursor, and its last token."""
    parsed = cursor.node
    assert parsed is not None
    kind, text = parsed.type if parsed.is_named else "", source[parsed.start_byte : parsed.end_byte].decode()
    node = Node(kind, text, parsed.start_point[0] + 1, previous, cursor.field_name)
    if kind in _STRINGS or not cursor.goto_first_child():
        node.words = _words_of_token(kind, text)
        return node, text
    children: list[Node] = []
    words: list[str] = []
    while True:
        child, last = _convert(cursor, source, previous)
        if child.kind not in _COMMENTS:
            if children and children[-1].text == "$" and child.kind == "identifier":
                child.words = (words.pop() + child.text,)  # `$name` in a Rust macro is one word
                children.pop()
            is_merged = child.kind == "statement_list" or child.kind == kind == "binary_expression"
            children += child.children if is_merged else [child]
            words += child.words
            previous = last
        if not cursor.goto_next_sibling():
            break
    cursor.goto_parent()
    node.children, node.words = children, tuple(words)
    return node, previous


@cache
def _words_of_token(kind: str, text: str) -> tuple[str, ...]:
    if kind in _TEMPLATES:
        return (literal(text[1:-1]),)
    if kind in _STRINGS:
        return (literal(text.lstrip("bcr").strip("#")[1:-1].replace("\\'", "'").replace('\\"', '"')),)
    if kind == "regex_pattern":
        return (literal(f"/{text}/"),)
    words = _NUMBER_OR_NAME.findall(text)
    return tuple(literal(word) if word[0].isdigit() or word in _CONSTANTS else word for word in words)


def _may_hide_tests(node: tree_sitter.Node) -> bool:
    if node.is_error:
        return bool(_STRUCTURE.search(node.text or b""))
    if node.is_missing:
        return node.type in ("}", ")", "]", "`")
    return node.has_error and any(map(_may_hide_tests, node.children))


def constant_truth(condition: Node) -> bool | None:
    """Return a condition's truth value if its text alone decides it, and otherwise None."""
    for operator, decisive in (("||", True), ("&&", False)):
        if len(parts := condition.split(operator)) > 1:
            values = [constant_truth(part) for part in parts]
            return decisive if decisive in values else None if None in values else not decisive
    if condition.child(0).text == "(" and condition.child(-1).text == ")":
        return constant_truth(sequence(condition.children[1:-1]))
    if condition.child(0).text == "!" and len(condition.children) == 2:
        inner = constant_truth(condition.child(1))
        return None if inner is None else not inner
    return {"true": True, "1": True, "false": False, "0": False}.get(condition.text)


def is_trivial_comparison(left: Node, right: Node) -> bool:
    """Whether comparing the two tests nothing. `f() == f()` does test that f is repeatable."""
    is_constant = all(map(is_literal, left.words + right.words))
    return is_constant or (left.tokens == right.tokens and "(" not in left.tokens)


def is_always_true(condition: Node) -> bool:
    comparisons = [condition.split("=="), condition.split("===")]
    is_trivial = any(len(sides) == 2 and is_trivial_comparison(*sides) for sides in comparisons)
    return is_trivial or constant_truth(condition) is True


def reachable(node: Node) -> Iterator[Node]:
    """Yield the children, without a branch that is never taken and without what follows a bare `return`."""
    if node.kind in _IFS and constant_truth(node["condition"]) is False:
        yield node["alternative"]
        return
    for child in node.children:
        yield child
        if node.kind.endswith("block") and _always_returns(child):
            return


def with_condition(parent: Node, child: Node, checks: list[TestCheck]) -> list[TestCheck]:
    """Return the checks of a child, with the parent's condition if the child is a branch of it."""
    if not checks or not _is_branch(parent, child):
        return checks
    return in_branch(checks, parent["condition"].words, is_else=child.role == "alternative")


def with_skips(parent: Node) -> Iterator[tuple[Node, int]]:
    """Yield each reachable child, with the skip weight that the parent gives to the tests declared in it."""
    after_returns = 0
    # Branches that begin alike, as with `it`, declare a variant of a test for each condition.
    first_word = parent["consequence"].words[:1]
    has_variants = any(word in parent["alternative"].words for word in first_word)
    for child in reachable(parent):
        yield child, after_returns + SOMETIMES * (_is_branch(parent, child) and not has_variants)
        if child.kind in _IFS and constant_truth(child["condition"]) is None:
            after_returns += SOMETIMES * (child["consequence"].words == ("return",))


def _is_branch(parent: Node, child: Node) -> bool:
    is_if = parent.kind in (*_IFS, "unless") and child.role in ("consequence", "body", "alternative")
    return is_if and constant_truth(parent["condition"]) is None


def _always_returns(statement: Node) -> bool:
    statement = _unwrapped(statement)
    if statement.kind in _IFS and constant_truth(statement["condition"]):
        return statement["consequence"].words[:1] == ("return",)
    return statement.kind.startswith("return_") and statement.words[1:2] in ((), ("Ok",))


def _unwrapped(statement: Node) -> Node:
    """Return the `if` after an `else`, or the expression that makes up a statement, as Rust's `if` does."""
    if statement.kind == "else_clause":
        return statement.child(1)
    return statement.child(0) if statement.kind == "expression_statement" else statement


def early_returns(block: Node, checks_of: Callable[[Node], list[TestCheck]]) -> int:
    """Return the skip weight of each `if ... return` before a test's assertions, which acts as a skip."""
    total = 0
    for index, statement in enumerate(block.children):
        while (statement := _unwrapped(statement)).kind in _IFS:
            condition = sequence([statement["initializer"], statement["condition"]])
            branch = statement["consequence"]
            if (
                any(_unwrapped(each).kind.startswith("return_") for each in [branch, *branch.children])
                and constant_truth(statement["condition"]) is None
                and _SKIPS.isdisjoint(branch.tokens)
                and not checks_of(sequence([condition, branch]))
                and checks_of(sequence([statement["alternative"], *block.children[index + 1 :]]))
                and not repeats_assertion(condition.words, checks_of(sequence(block.children[:index])))
            ):
                total += SOMETIMES
            statement = statement["alternative"]
    return total
