"""Reads the assertions in a language that `frameworks.toml` describes."""

from hdr.checks.weakened_tests import syntax_trees
from hdr.checks.weakened_tests.frameworks import Framework, Link, links_of
from hdr.checks.weakened_tests.model import (
    ERROR_DETAIL,
    RAISES,
    Helpers,
    TestCheck,
    is_assertion_name,
    is_literal,
)
from hdr.checks.weakened_tests.syntax_trees import Node, constant_truth, reachable, sequence


class AssertionReader:
    def __init__(self, framework: Framework) -> None:
        self._framework, self.helpers = framework, Helpers()

    def checks(self, node: Node) -> list[TestCheck]:
        if node.kind == "call":
            return self._chain_checks(links_of(node), node)
        if node.kind == "assert":
            return _truth(node.child(1), node.words)
        if node.kind == "throw_statement" and "AssertionError" in node.words[:3]:
            return [TestCheck("exact", ["fail"])]
        if node.kind == "identifier" and node.role is None:  # a call without brackets, in Ruby
            return self.helpers.checks_of(node.text)
        if any(map(self._ignores_failures, node.children)):
            return []
        found = [syntax_trees.with_condition(node, child, self.checks(child)) for child in reachable(node)]
        return [check for checks in found for check in checks]

    def _ignores_failures(self, catch: Node) -> bool:
        if catch.kind != "catch" or not {"throw", "raise"}.isdisjoint(catch.words):
            return False
        types = sequence([child for child in catch.children if child.role != "body"]).words
        return any(map(self._framework.catches_failure.fullmatch, types)) and not self.checks(catch)

    def _chain_checks(self, links: list[Link], node: Node) -> list[TestCheck]:
        framework, checks = self._framework, list[TestCheck]()
        for index, link in enumerate(links):
            later = links[index + 1 :]
            if framework.expectation.fullmatch(link.name) and (later or link.arguments[1:]):
                if later[1:] and framework.subject_call.fullmatch(later[0].name):
                    link, later = later[0], later[1:]
                # Hamcrest has its matcher as the last argument.
                subject = sequence(link.arguments[:1] if later else link.arguments[-2:-1]) or link.block
                words = [word for each in later for word in each.words] or link.arguments[-1].words
                expected = sequence(later[-1].arguments) if later else link.arguments[-1]
                return checks + self._expectation(subject, tuple(words), expected) + self.checks(link.block)
            if framework.matcher_call.fullmatch(link.name):
                return checks + self._expectation(link.receiver, link.words, sequence(link.arguments))
            if not link.receiver.words and link.name in self.helpers:
                checks += self.helpers.checks_of(link.name)
            elif (found := self._assertion(link, node)) is not None:
                checks += found
            elif (
                is_assertion_name(link.name) and not later and node.previous not in ("=", "(", ",", "return")
            ):
                checks += [] if link.name.startswith("require") else [TestCheck("helper", link.words)]
            checks += [check for each in (*link.arguments, link.block) for check in self.checks(each)]
        return checks

    def _expectation(self, subject: Node, matcher: tuple[str, ...], expected: Node) -> list[TestCheck]:
        # In RSpec's `eq(3)` the expected value is one call further in.
        value = sequence(links_of(expected)[-1].arguments) if expected.kind == "call" else expected
        if subject and (syntax_trees.is_trivial_comparison(subject, value) or constant_truth(subject)):
            return []
        endings = [" ".join(matcher[start:end]) for start in range(3) for end in (start + 1, None)]
        if "raise_error" in matcher or "raise_exception" in matcher:
            is_loose = matcher == ("to", "raise_error")
            return [TestCheck("loose" if is_loose else "exact", ["raises", *subject.words, *matcher], RAISES)]
        is_loose = any(map(self._framework.loose_matcher.fullmatch, endings)) and not any(
            is_literal(word) and word != "'nil" for word in matcher
        )
        return [TestCheck("loose" if is_loose else "exact", [*subject.words, *matcher], subject.words)]

    def _assertion(self, link: Link, node: Node) -> list[TestCheck] | None:
        """The checks of a call to the framework, or None for any other call."""
        framework, arguments = self._framework, link.arguments
        words = sequence(arguments).words
        if framework.comparison.fullmatch(link.name) and len(arguments) > 1:
            # JUnit 4 takes a message first.
            has_message = (
                len(arguments) > 2 and "string" in arguments[0].kind and "string" not in arguments[-1].kind
            )
            expected, actual = arguments[has_message : has_message + 2]
            if syntax_trees.is_trivial_comparison(expected, actual):
                return []
            subject = expected if all(map(is_literal, actual.words)) else actual
            return [TestCheck("exact", [*actual.words, *expected.words], subject.words)]
        operands = [each for each in arguments if "string" not in each.kind] or arguments
        if framework.truth.fullmatch(link.name) and operands:
            return _truth(operands[0], words)
        if framework.loose.fullmatch(link.name) and operands:
            return [TestCheck("loose", words, operands[-1].words)]
        if not framework.assertion.fullmatch(link.name):
            return None
        if link.name in ("assertFalse", "refute") and operands:
            if constant_truth(operands[0]) is False:
                return []
            if operands[0].words[-1:] in (("isEmpty",), ("empty",), ("nil",)):
                return [TestCheck("loose", words, operands[0].words[:-1])]
        if framework.error_detail.fullmatch(link.name):
            return [TestCheck("exact", ["raises", *words], ERROR_DETAIL)]
        if any(word in link.name for word in ("Throws", "raise", "Exception")):
            is_broad = words[:1] in (("Exception",), ("Throwable",))
            return [TestCheck("loose" if is_broad else "exact", ["raises", *words], RAISES)]
        return [TestCheck("exact", words or node.words, sequence(operands[-1:]).words)]


def _truth(condition: Node, words: tuple[str, ...]) -> list[TestCheck]:
    if syntax_trees.is_always_true(condition):
        return []
    if condition.ends_with([">", ">="], "0") or any(
        condition.ends_with(["!=", "!=="], v) for v in ("null", "nil")
    ):
        return [TestCheck("loose", words, condition.words[:-1])]
    return [TestCheck("exact", words)]
