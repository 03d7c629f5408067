"""Finds the tests in a file of a language that `frameworks.toml` describes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from hdr.checks.weakened_tests import syntax_trees
from hdr.checks.weakened_tests.framework_assertions import AssertionReader
from hdr.checks.weakened_tests.frameworks import Link, arguments_in, framework_of, links_of
from hdr.checks.weakened_tests.model import ALWAYS, RAISES, SOMETIMES, Suite, Test, TestCheck
from hdr.checks.weakened_tests.syntax_trees import NO_NODE, Node, constant_truth, reachable, sequence
from hdr.util.text import decode_lossy

_DOC_COMMENT = re.compile(r"/\*\*(?:[^*]|\*(?!/))*\*/\s*\Z")
_DOC_TAG = re.compile(r"\* *@(\w+) *([\w\\]*)")
_MAX_DOC_LINES = 40


@dataclass
class _Mark:
    name: str
    value: Node = NO_NODE


def read(language: str, raw: bytes) -> Suite:
    file = _File(language, decode_lossy(raw))
    file.suite.skip_all_but(file.focused)
    return file.suite


class _File:
    def __init__(self, language: str, text: str) -> None:
        self._framework, self._lines = framework_of(language), text.split("\n")
        self.suite, self.focused = Suite(), list[Test]()
        root = self._framework.parse(text)
        self._assertions = AssertionReader(self._framework)
        self._functions = {node["name"].text: node for node in root.walk() if node.kind == "function"}
        for name, function in self._functions.items():
            self._assertions.helpers.define(name, partial(self._assertions.checks, function["body"]))
        self._collect(root, Test(""), names_count=True)

    def _collect(self, node: Node, outer: Test, *, names_count: bool) -> None:
        """Add the tests below a node. They inherit the groups, skips and marks of `outer`."""
        framework = self._framework
        in_setup = sum(map(self._setup_skips, reachable(node)))
        for child, skip in syntax_trees.with_skips(node):
            enclosing = replace(outer, skip=outer.skip + in_setup + skip) if in_setup or skip else outer
            if child.kind == "class":
                base = framework.test_name_needs_base
                counts = not base or bool(base.search(child["superclass"].text))
                group = self._marked(enclosing, child["name"].text, child, self._marks(child))
                self._collect(child["body"], _as_group(group), names_count=counts)
            elif child.kind == "function":
                name, marks = child["name"].text, self._marks(child)
                is_marked = any(framework.test_mark.fullmatch(mark.name) for mark in marks)
                is_private = any("private" in each.words for each in child.children if not each.role)
                if (is_marked or (names_count and framework.test_name.fullmatch(name))) and not is_private:
                    self._add(self._marked(enclosing, name, child, marks), child["body"])
            elif child.kind != "call" or not self._declare(child, enclosing):
                is_loop = child.kind == "loop" or bool(framework.loop_call.fullmatch(child["method"].text))
                inside = replace(enclosing, unlisted_cases=True) if is_loop else enclosing
                self._collect(child, inside, names_count=names_count)

    def _declare(self, call: Node, enclosing: Test) -> bool:
        """Add what a call like `it "adds" do` declares. Return False for any other call."""
        framework, (first, *later) = self._framework, links_of(call)
        is_group = framework.group_call.fullmatch(first.name)
        if not (is_group or (framework.test_call.fullmatch(first.name) and not first.receiver)):
            return False
        closures = [each["body"] for each in first.arguments if each["body"]]
        body = first.block["body"] or sequence(closures)
        title = sequence(first.arguments[:1]) or body
        name = " ".join(word.removeprefix("'") for word in title.words)
        marks = [_Mark(first.name), *_options(first), *[_Mark(e.name, sequence(e.arguments)) for e in later]]
        test = self._marked(enclosing, name, call, marks)
        if is_group:
            self._collect(body, _as_group(test), names_count=True)
        elif first.block or closures:
            self._add(test, body)
        elif "_" in first.name:  # it includes shared examples
            test.checks.append(TestCheck("helper", first.words))
            self._add(replace(test, words=first.words), NO_NODE)
        else:  # a test without a body is pending
            self._add(replace(test, skip=test.skip + ALWAYS), NO_NODE)
        return True

    def _marks(self, declaration: Node) -> list[_Mark]:
        before_name = [child for child in declaration.children if child.role in (None, "attributes")]
        marks = [
            _Mark("".join((node["name"] or node.child(0)).words[-1:]), node.child(-1))
            for node in sequence(before_name).walk()
            if node.kind == "mark"
        ]
        above = self._lines[max(declaration.line - 1 - _MAX_DOC_LINES, 0) : declaration.line - 1]
        if comment := _DOC_COMMENT.search("\n".join(above)):
            marks += [
                _Mark(name, Node(words=tuple(value.split("\\"))))
                for name, value in _DOC_TAG.findall(comment[0])
            ]
        return marks

    def _marked(self, enclosing: Test, name: str, node: Node, marks: Sequence[_Mark]) -> Test:
        framework = self._framework
        test = replace(enclosing, name=name, line=(node["name"] or node).line, checks=[*enclosing.checks])
        for mark in marks:
            words = mark.value.words
            if framework.skip_mark.fullmatch(mark.name):
                is_plain = node.kind != "call" or all(word[0] == "'" for word in words)
                truth = constant_truth(mark.value)
                test.skip += 0 if truth is False else ALWAYS if is_plain else SOMETIMES
            elif framework.conditional_mark.fullmatch(mark.name):
                test.skip += SOMETIMES
            elif framework.focus_mark.fullmatch(mark.name):
                test.marks = ("focus",)
            elif framework.test_mark.fullmatch(mark.name) and "enabled 'false" in " ".join(words):
                test.skip += ALWAYS
            if any(map(framework.expected_error.fullmatch, (mark.name, *words[:1]))):
                test.checks.append(TestCheck("exact", ["raises", *words], RAISES))
            if (rows := self._rows(mark, name)) is not None:
                test.checks += [TestCheck("case", row.words) for row in rows]
                test.words += sequence(rows).words
                test.unlisted_cases |= not rows
        return test

    def _rows(self, mark: _Mark, test_name: str) -> list[Node] | None:
        """The cases that a mark gives. Empty if they cannot be counted, and None if it gives none."""
        framework = self._framework
        if framework.row_mark.fullmatch(mark.name):
            return [mark.value]
        if framework.table_mark.fullmatch(mark.name):
            return arguments_in(_first_array(mark.value))
        if not framework.provider_mark.fullmatch(mark.name):
            return [] if framework.other_cases_mark.fullmatch(mark.name) else None
        named = "".join(mark.value.words[-1:]).lstrip("'")
        name = test_name if named in ("", mark.name) else named
        nodes = list(self._functions.get(name, NO_NODE)["body"].walk())
        if any(node.kind == "loop" for node in nodes):
            return []
        calls = [n for n in nodes if n.kind == "call" and framework.provider_row.fullmatch(n["name"].text)]
        # The first call makes the stream that holds the others.
        rows = [node for node in nodes if node.kind == "yield"] or calls[1:]
        returned = [node.child(1) for node in nodes if node.kind == "return_statement"]
        return rows or [row for each in returned if each.kind == "array" for row in arguments_in(each)]

    def _add(self, test: Test, body: Node) -> None:
        test.checks += self._assertions.checks(body)
        test.skip += self._skips(body, ALWAYS) + syntax_trees.early_returns(body, self._assertions.checks)
        test.words += body.words
        test.unlisted_cases |= any(self._is_loop_with_checks(node) for node in body.children)
        self.suite.add(test, " > ")
        if test.marks:
            self.focused.append(test)

    def _is_loop_with_checks(self, node: Node) -> bool:
        is_loop = node.kind == "loop" or self._framework.loop_call.fullmatch(node["method"].text)
        return bool(is_loop and self._assertions.checks(node))

    def _setup_skips(self, node: Node) -> int:
        if node.kind == "function":
            names = [node["name"].text, *[mark.name for mark in self._marks(node)]]
            return (
                self._skips(node["body"], ALWAYS) if any(map(self._framework.setup.fullmatch, names)) else 0
            )
        is_setup = node.kind == "call" and self._framework.setup.fullmatch(node["method"].text)
        return self._skips(node["block"], ALWAYS) if is_setup else 0

    def _skips(self, node: Node, weight: int) -> int:
        """The skip weight of calls like `markTestSkipped()`. One under a condition may not be reached."""
        framework, total = self._framework, 0
        for child in reachable(node):
            is_statement = node.kind in ("block", "expression_statement") or child.role == "consequence"
            links = links_of(child) if is_statement else []
            # `query.skip(10)` is no skip, and `Assumptions.abort()` is one.
            if links and all(link.name.startswith("Assum") for link in links[:-1]):
                last = links[-1]
                if framework.skip_call.fullmatch(last.name):
                    total += SOMETIMES if node.kind == "if_statement" else weight
                elif framework.assumption.fullmatch(last.name):
                    truth = constant_truth(sequence(last.arguments[:1]))
                    total += SOMETIMES if truth is None else weight * (truth == ("False" in last.name))
            if child.children:
                total += self._skips(child, SOMETIMES if node.kind in ("if_statement", "catch") else weight)
        return total


def _as_group(test: Test) -> Test:
    return replace(test, groups=(*test.groups, test.name))


def _options(call: Link) -> list[_Mark]:
    """RSpec's `:skip` and `skip: "why"`."""
    options = [each for each in call.arguments[1:] if each.kind in ("pair", "simple_symbol") and each.words]
    return [_Mark(each.words[0], each["value"]) for each in options]


def _first_array(node: Node) -> Node:
    return next((each for each in node.walk() if each.kind == "array"), NO_NODE)
