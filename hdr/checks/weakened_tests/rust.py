"""Reads Rust's `#[test]` functions, in test files and in `#[cfg(test)]` modules beside the code."""

from collections.abc import Sequence

from hdr.checks.weakened_tests.model import (
    ALWAYS,
    SOMETIMES,
    HelperFunctions,
    Suite,
    Test,
    TestCheck,
    is_assertion_name,
)
from hdr.checks.weakened_tests.token_trees import (
    TokenTree,
    at,
    block_after,
    compares_with_zero,
    early_returns,
    is_always_true,
    is_trivial_comparison,
    reachable,
    split,
    texts_of,
    tokenize,
    words_of,
)

_TEST_ATTRIBUTES = ("test", "rstest", "test_case", "quickcheck", "wasm_bindgen_test", "proptest")
_LOOSE_METHODS = ("is_ok", "is_some", "is_err")


def read(raw: bytes) -> Suite:
    suite = Suite()
    _RustModule(suite, HelperFunctions()).collect(tokenize(raw, "rust"), (), 0)
    return suite


class _RustModule:
    def __init__(self, suite: Suite, outer: HelperFunctions) -> None:
        self.suite = suite
        self.helpers = HelperFunctions(outer)
        self._macros: dict[str, TokenTree] = {}

    def collect(self, tokens: Sequence[TokenTree], groups: tuple[str, ...], skip: int) -> None:
        # An assertion in the code under test is not the test's, so only a module with tests has helpers.
        if any(token.text == "[" and _attribute_name(token.items) in _TEST_ATTRIBUTES for token in tokens):
            for index, token in enumerate(tokens):
                if token.text == "fn" and (block := block_after(tokens, index)):
                    self._define(at(tokens, index + 1).text, tokens[block])
        attributes: list[list[TokenTree]] = []
        for index, token in enumerate(tokens):
            last, name = at(tokens, index - 1).text, at(tokens, index + 1)
            if token.text == "[" and last == "#":
                attributes.append(token.items)
            elif token.text == "[" and last == "!" and at(tokens, index - 2).text == "#":
                skip += _skip_weight(token.items)
            elif token.text == "mod" and at(tokens, index + 2).text == "{":
                inner = _RustModule(self.suite, self.helpers)
                inner.collect(
                    tokens[index + 2].items, (*groups, name.text), skip + sum(map(_skip_weight, attributes))
                )
            elif token.text == "mod" and at(tokens, index + 2).text == ";" and not groups:
                self._declare_module(name, attributes)
            elif token.kind == "group" and at(tokens, index - 3).text == "macro_rules":
                self._macros[last] = token
            elif (
                token.kind == "group"
                and last == "!"
                and self._generates_tests(at(tokens, index - 2).text, token)
            ):
                self._declare_generated(
                    tokens[index - 2], token, groups, skip + sum(map(_skip_weight, attributes))
                )
            elif token.text == "{" and last == "!":  # `proptest! { ... }`
                self.collect(token.items, groups, skip)
            elif token.text == "fn" and any(_attribute_name(each) in _TEST_ATTRIBUTES for each in attributes):
                body = tokens[block_after(tokens, index)]
                self._declare(Test(name.text, groups, name.line, skip=skip), attributes, body)
            if token.text in ("{", ";"):
                attributes = []

    def _define(self, name: str, body: TokenTree) -> None:
        self.helpers.define(name, lambda: self._checks(body.items))

    def _generates_tests(self, macro: str, arguments: TokenTree) -> bool:
        definition = words_of([self._macros[macro]]) if macro in self._macros else []
        return ("test" in macro or "test" in definition) and "fn" not in [t.text for t in arguments.items]

    def _declare_generated(
        self, macro: TokenTree, arguments: TokenTree, groups: tuple[str, ...], skip: int
    ) -> None:
        """Add one entry for all the tests that a call of a macro generates."""
        body = [arguments, *filter(None, [self._macros.get(macro.text)])]
        name = " ".join([f"{macro.text}!", *words_of([arguments])[:1]])
        words, checks = tuple(words_of(body)), self._checks(body)
        self.suite.add(
            Test(name, groups, macro.line, skip=skip, checks=checks, words=words, unlisted_cases=True), "::"
        )

    def _declare_module(self, name: TokenTree, attributes: list[list[TokenTree]]) -> None:
        """Add a selector for `mod tests;`, which includes the tests of another file."""
        if "test" in name.text or any("test" in words_of(attribute) for attribute in attributes):
            paths = [each[-1].text[1:] for each in attributes if _attribute_name(each) == "path"]
            skip = sum(map(_skip_weight, attributes))
            self.suite.add_selector(f"mod {name.text}", "module", [name.text, *paths], name.line, skip)

    def _declare(self, test: Test, attributes: list[list[TokenTree]], body: TokenTree) -> None:
        test.skip += sum(map(_skip_weight, attributes)) + early_returns(body.items, self._checks)
        rows = [words_of(a[-1:]) for a in attributes if a and a[0].text in ("case", "test_case")]
        test.checks = [TestCheck("case", row) for row in rows] + self._checks(body.items)
        for attribute in attributes:
            if _attribute_name(attribute) == "should_panic":
                test.expects_failure = True
                test.checks.append(
                    TestCheck("exact" if attribute[1:] else "loose", words_of(attribute), ["panic"])
                )
        test.words = (*words_of([body]), *[word for row in rows for word in row])
        self.suite.add(test, "::")

    def _checks(self, block: Sequence[TokenTree]) -> list[TestCheck]:
        tokens = reachable(block)
        checks: list[TestCheck] = []
        for index, token in enumerate(tokens):
            following, is_method = at(tokens, index + 1), at(tokens, index - 1).text == "."
            if token.kind == "name" and following.text == "!" and at(tokens, index + 2).kind == "group":
                checks += _macro_checks(token.text, tokens[index + 2])
            elif token.text == "?" or (is_method and token.text.startswith(("unwrap", "expect"))):
                checks.append(TestCheck("implicit", [token.text]))
            elif token.kind == "name" and following.text == "(":
                if token.text in self.helpers and not is_method:
                    checks += self.helpers.checks_of(token.text)
                elif is_assertion_name(token.text) and at(tokens, index + 2).text in ("", ";", "."):
                    checks.append(TestCheck("helper", words_of([token, following])))
            checks += self._checks(token.items)
        return checks


def _macro_checks(name: str, group: TokenTree) -> list[TestCheck]:
    arguments = split(group.items)
    if name in ("panic", "unreachable"):
        return [TestCheck("exact", ["panic"])]
    if not arguments or not ("assert" in name or is_assertion_name(name)):
        return []
    if name.endswith(("assert_eq", "assert_ne")) and len(arguments) > 1:
        left, right = arguments[:2]
        subject = [] if texts_of(right) == ["'true"] else words_of(left)
        return (
            []
            if is_trivial_comparison(left, right)
            else [TestCheck("exact", words_of([*left, *right]), subject)]
        )
    if name not in ("assert", "debug_assert", "prop_assert"):
        return [TestCheck("helper", [name, *words_of([group])])]
    conditions = [] if is_always_true(arguments[0]) else split(arguments[0], "&&")
    return [_condition_check(condition, words_of(condition)) for condition in conditions]


def _condition_check(tokens: Sequence[TokenTree], words: list[str]) -> TestCheck:
    is_loose = (words[-1:] and words[-1] in _LOOSE_METHODS) or compares_with_zero(tokens, (">", ">="))
    return TestCheck("loose", words, words[:-1]) if is_loose else TestCheck("exact", words)


def _attribute_name(attribute: Sequence[TokenTree]) -> str:
    """Return `test` for `#[tokio::test(flavor = "x")]`."""
    index = 0
    while at(attribute, index + 1).text == "::":
        index += 2
    return at(attribute, index).text


def _skip_weight(attribute: Sequence[TokenTree]) -> int:
    name, words = _attribute_name(attribute), words_of(attribute[1:])
    if name == "ignore" or (name == "cfg" and words in (["any"], ["FALSE"], ["'false"], ["not", "test"])):
        return ALWAYS
    is_conditional = (name == "cfg" and words != ["test"]) or (name == "cfg_attr" and "ignore" in words)
    return SOMETIMES if is_conditional else 0
