"""Reads Rust's `#[test]` functions, in test files and in `#[cfg(test)]` modules beside the code.

Tests are often written inside a macro such as `proptest!`, whose argument the grammar leaves as tokens nested
by brackets. To find all tests in one way, the whole file is read as such an argument.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise

import tree_sitter_rust

from hdr.checks.weakened_tests import syntax_trees
from hdr.checks.weakened_tests.model import (
    ALWAYS,
    SOMETIMES,
    Helpers,
    Suite,
    Test,
    TestCheck,
    is_assertion_name,
)
from hdr.checks.weakened_tests.syntax_trees import NO_NODE, Node, reachable, sequence
from hdr.util.text import decode_lossy

_TEST_ATTRIBUTES = {"test", "rstest", "test_case", "quickcheck", "wasm_bindgen_test", "proptest"}
_LOOSE_METHODS = {"is_ok", "is_some", "is_err"}
_GROUPS = ("token_tree", "arguments", "block")


def read(raw: bytes) -> Suite:
    file = syntax_trees.parse(f"file! {{{decode_lossy(raw)}\n}}", tree_sitter_rust.language())
    if len(file.children) > 1:
        raise SyntaxError("a brace closes nothing")
    module = _RustModule(Suite(), Helpers())
    module.collect(next(node for node in file.walk() if node.kind == "token_tree"), (), 0)
    return module.suite


def _items(block: Node) -> Iterator[tuple[list[Node], list[Node]]]:
    """Yield the attributes and the other tokens of each function, module or macro call in a block."""
    attributes: list[Node] = []
    tokens: list[Node] = []
    for token in block.children[1:-1]:
        if token.previous == "#" and token.children:
            attributes.append(token)
        else:
            tokens.append(token)
        if token.text.startswith(("{", ";")):
            yield attributes, tokens
            attributes, tokens = [], []


class _RustModule:
    def __init__(self, suite: Suite, outer: Helpers) -> None:
        self.suite, self.helpers = suite, Helpers(outer)
        self._macros: dict[str, Node] = {}

    def collect(self, block: Node, groups: tuple[str, ...], outer_skip: int) -> None:
        items = list(_items(block))
        for first, second in pairwise(block.children):
            if (first.previous, first.text) == ("#", "!"):  # `#![cfg(unix)]` is for the whole block
                outer_skip += _skip_weight(second)
        # An assertion in the code under test is not the test's, so only a module with tests has helpers.
        if any(_is_test(attributes) for attributes, _ in items):
            for _, tokens in items:
                if name := _after("fn", tokens):
                    self.helpers.define(name.text, partial(self._checks, tokens[-1]))
        for attributes, tokens in items:
            skip, body = outer_skip + sum(map(_skip_weight, attributes)), tokens[-1]
            if name := _after("fn", tokens):
                if _is_test(attributes):
                    self._declare(Test(name.text, groups, name.line, skip), attributes, _parse_block(body))
            elif name := _after("mod", tokens):
                if body.children:
                    _RustModule(self.suite, self.helpers).collect(body, (*groups, name.text), skip)
                elif not groups:
                    self._declare_module(name, attributes)
            elif _after("macro_rules", tokens):
                self._macros |= {rules.previous: rules for rules in tokens if rules.children}
            elif call := _macro_call(tokens):
                macro, arguments = call
                definition = self._macros.get(macro.text, NO_NODE)
                generates_tests = "test" in macro.text or "test" in definition.words
                if generates_tests and not _after("fn", arguments.children):
                    self._declare_generated(Test(macro.text, groups, macro.line, skip), arguments, definition)
                else:
                    self.collect(arguments, groups, outer_skip)

    def _declare_generated(self, test: Test, arguments: Node, definition: Node) -> None:
        """Add one entry for all the tests that a call of a macro generates."""
        body = sequence([arguments, definition])
        test.name = " ".join([f"{test.name}!", *arguments.words[:1]])
        test.words, test.checks, test.unlisted_cases = body.words, self._checks(body), True
        self.suite.add(test, "::")

    def _declare_module(self, name: Node, attributes: list[Node]) -> None:
        """Add a selector for `mod tests;`, which includes the tests of another file."""
        if "test" in name.text or any("test" in attribute.words for attribute in attributes):
            paths = [each.words[-1][1:] for each in attributes if _attribute_name(each) == "path"]
            skip = sum(map(_skip_weight, attributes))
            self.suite.add_selector(f"mod {name.text}", "module", [name.text, *paths], name.line, skip)

    def _declare(self, test: Test, attributes: list[Node], body: Node) -> None:
        test.skip += syntax_trees.early_returns(body, self._checks)
        rows = [each.child(-2) for each in attributes if each.child(1).text in ("case", "test_case")]
        test.checks = [TestCheck("case", row.words) for row in rows] + self._checks(body)
        for words in [each.words for each in attributes if _attribute_name(each) == "should_panic"]:
            test.expects_failure = True
            test.checks.append(TestCheck("exact" if words[1:] else "loose", words, ["panic"]))
        test.words = sequence([body, *rows]).words
        self.suite.add(test, "::")

    def _checks(self, node: Node) -> list[TestCheck]:
        checks: list[TestCheck] = []
        tokens = [*_flatten(_parse_block(node)), NO_NODE, NO_NODE]
        for token, second, third in zip(tokens, tokens[1:], tokens[2:], strict=False):
            is_method = token.previous == "."
            if token.children:
                checks += self._checks(token)
            elif second.text == "!" and third.kind == "token_tree":
                checks += _macro_checks(token.text, third)
            elif token.text == "?" or (is_method and token.text.startswith(("unwrap", "expect"))):
                checks.append(TestCheck("implicit", [token.text]))
            elif second.text.startswith("("):
                if token.text in self.helpers and not is_method:
                    checks += self.helpers.checks_of(token.text)
                elif is_assertion_name(token.text) and third.text in ("", ";", ".", "}", ")", "]"):
                    checks.append(TestCheck("helper", [token.text, *second.words]))
        return checks


def _after(keyword: str, tokens: Sequence[Node]) -> Node:
    return next((token for token in tokens[1:] if token.previous == keyword), NO_NODE)


def _macro_call(tokens: list[Node]) -> tuple[Node, Node] | None:
    """Return the name and the arguments, if an item ends in `name! {...}` or `name!(...);`."""
    call = [token for token in tokens if token.text != ";"][-3:]
    return (call[0], call[2]) if len(call) == 3 and call[1].text == "!" else None


def _parse_block(node: Node) -> Node:
    """Parse tokens in braces as statements. Other nodes, and a macro's own syntax, are returned unchanged."""
    if node.kind == "token_tree" and node.text.startswith("{"):
        with suppress(SyntaxError):
            return syntax_trees.parse(f"fn f() {node.text}", tree_sitter_rust.language()).child(0)["body"]
    return node


def _flatten(node: Node) -> Iterator[Node]:
    """Yield the reachable tokens and groups in brackets, so that code reads like a macro's arguments."""
    for child in reachable(node):
        yield from _flatten(child) if child.children and child.kind not in _GROUPS else [child]


def _macro_checks(name: str, group: Node) -> list[TestCheck]:
    arguments = group.items
    if name in ("panic", "unreachable"):
        return [TestCheck("exact", ["panic"])]
    if not arguments or not ("assert" in name or is_assertion_name(name)):
        return []
    if name.endswith(("assert_eq", "assert_ne")) and len(arguments) > 1:
        left, right = arguments[:2]
        check = TestCheck("exact", left.words + right.words, [] if right.text == "true" else left.words)
        return [] if syntax_trees.is_trivial_comparison(left, right) else [check]
    if name not in ("assert", "debug_assert", "prop_assert"):
        return [TestCheck("helper", [name, *group.words])]
    conditions = [] if syntax_trees.is_always_true(arguments[0]) else arguments[0].split("&&")
    return [_condition_check(condition) for condition in conditions]


def _condition_check(condition: Node) -> TestCheck:
    words = condition.words
    is_loose = _LOOSE_METHODS.intersection(words[-1:]) or condition.ends_with([">", ">="], "0")
    return TestCheck("loose", words, words[:-1]) if is_loose else TestCheck("exact", words)


def _is_test(attributes: list[Node]) -> bool:
    return not _TEST_ATTRIBUTES.isdisjoint(map(_attribute_name, attributes))


def _attribute_name(attribute: Node) -> str:
    """Return `test` for `#[tokio::test(flavor = "x")]`."""
    index = 1
    while attribute.child(index + 1).text == "::":
        index += 2
    return attribute.child(index).text


def _skip_weight(attribute: Node) -> int:
    name, words = _attribute_name(attribute), list(attribute.words[1:])
    if name == "ignore" or (name == "cfg" and words in (["any"], ["FALSE"], ["'false"], ["not", "test"])):
        return ALWAYS
    is_conditional = (name == "cfg" and words != ["test"]) or (name == "cfg_attr" and "ignore" in words)
    return SOMETIMES if is_conditional else 0
