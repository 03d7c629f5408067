"""Rust's `#[test]` functions, in test files and in `#[cfg(test)]` modules beside the code."""

from __future__ import annotations

from hdr.checks.weakened_tests.model import ALWAYS, SOMETIMES, Check, Helpers, Suite, Test, sounds_asserting
from hdr.checks.weakened_tests.tokens import (
    Token,
    at,
    block_after,
    cannot_differ,
    compares_with_zero,
    early_returns,
    is_vacuous,
    reachable,
    split,
    texts_of,
    tokenize,
    words_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_TEST_ATTRIBUTES = ("test", "rstest", "test_case", "quickcheck", "wasm_bindgen_test", "proptest")
_LOOSE = ("is_ok", "is_some", "is_err")


def read(raw: bytes) -> Suite:
    suite = Suite()
    _Module(suite, Helpers()).collect(tokenize(raw, "rust"), (), 0)
    return suite


class _Module:
    def __init__(self, suite: Suite, outer: Helpers) -> None:
        self.suite = suite
        self.helpers = Helpers(outer)
        self._macros: dict[str, Token] = {}

    def collect(self, tokens: Sequence[Token], groups: tuple[str, ...], skip: int) -> None:
        # An assertion in the code under test is not the test's, so only a module with tests has helpers.
        if any(token.text == "[" and _attribute_name(token.items) in _TEST_ATTRIBUTES for token in tokens):
            for index, token in enumerate(tokens):
                if token.text == "fn" and (block := block_after(tokens, index)):
                    self._define(at(tokens, index + 1).text, tokens[block])
        attributes: list[list[Token]] = []
        for index, token in enumerate(tokens):
            last, name = at(tokens, index - 1).text, at(tokens, index + 1)
            if token.text == "[" and last == "#":
                attributes.append(token.items)
            elif token.text == "[" and last == "!" and at(tokens, index - 2).text == "#":
                skip += _skip_of(token.items)
            elif token.text == "mod" and at(tokens, index + 2).text == "{":
                inner = _Module(self.suite, self.helpers)
                inner.collect(
                    tokens[index + 2].items, (*groups, name.text), skip + sum(map(_skip_of, attributes))
                )
            elif token.text == "mod" and at(tokens, index + 2).text == ";" and not groups:
                self._declare_module(name, attributes)
            elif token.kind == "group" and at(tokens, index - 3).text == "macro_rules":
                self._macros[last] = token
            elif (
                token.kind == "group" and last == "!" and self._makes_tests(at(tokens, index - 2).text, token)
            ):
                self._declare_made(tokens[index - 2], token, groups, skip + sum(map(_skip_of, attributes)))
            elif token.text == "{" and last == "!":  # `proptest! { ... }`
                self.collect(token.items, groups, skip)
            elif token.text == "fn" and any(_attribute_name(each) in _TEST_ATTRIBUTES for each in attributes):
                body = tokens[block_after(tokens, index)]
                self._declare(Test(name.text, groups, name.line, skip=skip), attributes, body)
            if token.text in ("{", ";"):
                attributes = []

    def _define(self, name: str, body: Token) -> None:
        self.helpers.define(name, lambda: self._checks(body.items))

    def _makes_tests(self, macro: str, arguments: Token) -> bool:
        definition = words_of([self._macros[macro]]) if macro in self._macros else []
        return ("test" in macro or "test" in definition) and "fn" not in [t.text for t in arguments.items]

    def _declare_made(self, macro: Token, arguments: Token, groups: tuple[str, ...], skip: int) -> None:
        """One call of a macro stands for all the tests that it generates."""
        body = [arguments, *filter(None, [self._macros.get(macro.text)])]
        name = " ".join([f"{macro.text}!", *words_of([arguments])[:1]])
        words, checks = words_of(body), self._checks(body)
        self.suite.add(
            Test(name, groups, macro.line, skip=skip, checks=checks, words=words, unlisted_cases=True), "::"
        )

    def _declare_module(self, name: Token, attributes: list[list[Token]]) -> None:
        """`mod tests;` brings in the tests of another file."""
        if "test" in name.text or any("test" in words_of(attribute) for attribute in attributes):
            paths = [each[-1].text[1:] for each in attributes if _attribute_name(each) == "path"]
            skip = sum(map(_skip_of, attributes))
            self.suite.add_selector(f"mod {name.text}", "module", [name.text, *paths], name.line, skip)

    def _declare(self, test: Test, attributes: list[list[Token]], body: Token) -> None:
        test.skip += sum(map(_skip_of, attributes)) + early_returns(body.items, self._checks)
        rows = [words_of(a[-1:]) for a in attributes if a and a[0].text in ("case", "test_case")]
        test.checks = [Check("case", row) for row in rows] + self._checks(body.items)
        for attribute in attributes:
            if _attribute_name(attribute) == "should_panic":
                test.expects_failure = True
                test.checks.append(
                    Check("exact" if attribute[1:] else "loose", words_of(attribute), ["panic"])
                )
        test.words = (*words_of([body]), *[word for row in rows for word in row])
        self.suite.add(test, "::")

    def _checks(self, block: Sequence[Token]) -> list[Check]:
        tokens = reachable(block)
        checks: list[Check] = []
        for index, token in enumerate(tokens):
            following, is_method = at(tokens, index + 1), at(tokens, index - 1).text == "."
            if token.kind == "name" and following.text == "!" and at(tokens, index + 2).kind == "group":
                checks += _macro(token.text, tokens[index + 2])
            elif token.text == "?" or (is_method and token.text.startswith(("unwrap", "expect"))):
                checks.append(Check("implicit", [token.text]))
            elif token.kind == "name" and following.text == "(":
                if token.text in self.helpers and not is_method:
                    checks += self.helpers.checks_of(token.text)
                elif sounds_asserting(token.text) and at(tokens, index + 2).text in ("", ";", "."):
                    checks.append(Check("helper", words_of([token, following])))
            checks += self._checks(token.items)
        return checks


def _macro(name: str, group: Token) -> list[Check]:
    arguments = split(group.items)
    if name in ("panic", "unreachable"):
        return [Check("exact", ["panic"])]
    if not arguments or not ("assert" in name or sounds_asserting(name)):
        return []
    if name.endswith(("assert_eq", "assert_ne")) and len(arguments) > 1:
        left, right = arguments[:2]
        subject = [] if texts_of(right) == ["'true"] else words_of(left)
        return [] if cannot_differ(left, right) else [Check("exact", words_of([*left, *right]), subject)]
    if name not in ("assert", "debug_assert", "prop_assert"):
        return [Check("helper", [name, *words_of([group])])]
    conditions = [] if is_vacuous(arguments[0]) else split(arguments[0], "&&")
    return [_condition(condition, words_of(condition)) for condition in conditions]


def _condition(tokens: Sequence[Token], words: list[str]) -> Check:
    is_loose = (words[-1:] and words[-1] in _LOOSE) or compares_with_zero(tokens, (">", ">="))
    return Check("loose", words, words[:-1]) if is_loose else Check("exact", words)


def _attribute_name(attribute: Sequence[Token]) -> str:
    """`test` for `#[tokio::test(flavor = "x")]`."""
    index = 0
    while at(attribute, index + 1).text == "::":
        index += 2
    return at(attribute, index).text


def _skip_of(attribute: Sequence[Token]) -> int:
    name, words = _attribute_name(attribute), words_of(attribute[1:])
    if name == "ignore" or (name == "cfg" and words in (["any"], ["FALSE"], ["'false"], ["not", "test"])):
        return ALWAYS
    is_conditional = (name == "cfg" and words != ["test"]) or (name == "cfg_attr" and "ignore" in words)
    return SOMETIMES if is_conditional else 0
