"""What `frameworks.toml` says of one language, and its syntax trees in terms that the languages share."""

import functools
import importlib
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from hdr.checks.weakened_tests import syntax_trees
from hdr.checks.weakened_tests.syntax_trees import NO_NODE, Node

_NOTHING = re.compile("(?!)")
_SELF = {"$", "this", "self", "static"}


@dataclass
class Framework:
    """A mark is an annotation, an attribute, a tag in a doc comment, or an option of a declaring call."""

    grammar: list[str]  # a module, and the function in it
    kinds: dict[str, str] = field(default_factory=dict)  # the grammar's kinds of node, and hdr's for them
    # Which functions and calls declare something
    test_mark: re.Pattern[str] = _NOTHING
    test_name: re.Pattern[str] = _NOTHING
    test_name_needs_base: re.Pattern[str] | None = None  # a name counts only in a class with such a base
    test_call: re.Pattern[str] = _NOTHING
    group_call: re.Pattern[str] = _NOTHING
    setup: re.Pattern[str] = _NOTHING  # it runs before each test of its group
    # What keeps a test from running
    skip_mark: re.Pattern[str] = _NOTHING
    conditional_mark: re.Pattern[str] = _NOTHING
    focus_mark: re.Pattern[str] = _NOTHING  # it skips all other tests
    skip_call: re.Pattern[str] = _NOTHING
    assumption: re.Pattern[str] = _NOTHING  # it skips the test unless its argument holds
    # Where cases come from
    table_mark: re.Pattern[str] = _NOTHING  # it holds an array of them
    row_mark: re.Pattern[str] = _NOTHING  # it is one
    provider_mark: re.Pattern[str] = _NOTHING  # it names a function that returns them
    provider_row: re.Pattern[str] = _NOTHING  # a call that makes one in such a function
    other_cases_mark: re.Pattern[str] = _NOTHING
    loop_call: re.Pattern[str] = _NOTHING
    # What asserts
    expected_error: re.Pattern[str] = _NOTHING  # a mark, or a word in one
    comparison: re.Pattern[str] = _NOTHING  # of an expected value with the actual one
    truth: re.Pattern[str] = _NOTHING
    loose: re.Pattern[str] = _NOTHING
    assertion: re.Pattern[str] = _NOTHING  # any other of the framework's own
    expectation: re.Pattern[str] = _NOTHING  # it takes the actual value, and a matcher follows
    subject_call: re.Pattern[str] = _NOTHING  # it takes the actual value if the expectation took a message
    error_detail: re.Pattern[str] = _NOTHING  # it adds a message or code to the error that is expected
    matcher_call: re.Pattern[str] = _NOTHING  # it is called on the actual value
    loose_matcher: re.Pattern[str] = _NOTHING  # its words, joined by spaces
    catches_failure: re.Pattern[str] = _NOTHING  # the types of error that a failed assertion has

    def parse(self, text: str) -> Node:
        module, function = self.grammar
        root = syntax_trees.parse(text, getattr(importlib.import_module(module), function)())
        for node in root.walk():
            node.kind = self.kinds.get(node.kind, node.kind)
            if not _SELF.isdisjoint(node.words):
                node.words = tuple(word for word in node.words if word not in _SELF)
            if node.kind == "unless":
                condition = node["condition"]
                condition.children = [Node(text="!"), syntax_trees.sequence([*condition.children, NO_NODE])]
                node.kind, condition.text = "if_statement", f"!{condition.text}"
            if node.kind == "if_statement" and node["body"]:
                node["body"].role = "consequence"
        return root


@functools.cache
def framework_of(language: str) -> Framework:
    entry = tomllib.loads(Path(__file__).with_name("frameworks.toml").read_text())[language]
    patterns = {key: re.compile(value) for key, value in entry.items() if isinstance(value, str)}
    return Framework(**(entry | patterns))


@dataclass
class Link:
    """One call in a chain such as `expect(x).to eq(1)`."""

    name: str
    arguments: list[Node]
    block: Node
    receiver: Node

    @property
    def words(self) -> tuple[str, ...]:
        return (self.name, *syntax_trees.sequence([*self.arguments, self.block]).words)


def links_of(node: Node) -> list[Link]:
    """The calls of a chain, from the first. In Ruby a bare name is a call too."""
    links = []
    while node.kind == "call":
        name = node["name"] or node["method"] or node["function"]
        receiver = node["object"] or node["receiver"] or node["scope"]
        links.append(Link(name.text.lstrip("\\"), arguments_in(node["arguments"]), node["block"], receiver))
        node = receiver
    if node.kind == "identifier":
        links.append(Link(node.text, [], NO_NODE, NO_NODE))
    return links[::-1]


def arguments_in(node: Node) -> list[Node]:
    arguments = [child for child in node.children if child.kind]
    return [each.child(-1) if each.kind == "argument" else each for each in arguments]
