"""Reads tests written for Jest and Vitest, and for Mocha, tape and `node:test`, which look the same."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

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
    constant_truth,
    early_returns,
    flatten,
    is_always_true,
    is_trivial_comparison,
    reachable,
    split,
    texts_of,
    tokenize,
    words_of,
)

_TESTS = ("it", "test", "specify", "xit", "xtest", "xspecify", "fit")
_GROUPS = ("describe", "suite", "context", "xdescribe", "xcontext", "fdescribe")
_SKIPPING = {"skip", "todo", "failing", "fails", "fixme", "xit", "xtest", "xspecify", "xdescribe", "xcontext"}
_FOCUS = {"only", "fit", "fdescribe"}
_MODIFIERS = (
    _SKIPPING | _FOCUS | {"each", "for", "skipIf", "runIf", "concurrent", "sequential", "describe", "serial"}
)
_LOOSE_MATCHERS = set(
    "toBeDefined toBeTruthy toHaveBeenCalled toBeCalled anything exist toBeInstanceOf".split()
)
# What tape, tap and AVA assert with, as in `t.deepEqual(a, b)`.
_CONTEXT_ASSERTIONS = """ok notOk true false truthy falsy is not equal equals notEqual strictEqual deepEqual
    deepEquals notDeepEqual same strictSame like match regex throws throwsAsync rejects error""".split()
_CONTEXT_NAMES = ("t", "ctx", "context", "this", "test")
_ABSENCE_MATCHERS = {"toBeNull", "toBeUndefined", "toBeFalsy"}


def read(raw: bytes) -> Suite:
    tokens = tokenize(raw, "javascript")
    file = _JavaScriptScope(tokens, None)
    file.collect(tokens, Test(""), False)
    for test in file.suite.values():
        if file.focused and test not in file.focused:  # `.only` on another test skips this one
            test.skip += ALWAYS
    return file.suite


class _CallChain:
    """A name with its attributes and calls, as in `test.each([1, 2])("adds", f)` or `expect(x).toBe(1)`."""

    def __init__(self, tokens: Sequence[TokenTree], start: int) -> None:
        self.names = [tokens[start].text]
        self.calls: list[tuple[str, TokenTree]] = []  # each list of arguments, with the name before it
        self.end = start + 1
        while True:
            token = at(tokens, self.end)
            if token.text in (".", "?.") and at(tokens, self.end + 1).kind != "group":
                self.names.append(at(tokens, self.end + 1).text.lstrip("'"))
                self.end += 2
            elif token.text == "(" or (token.kind == "literal" and self.names[-1] == "each"):
                self.calls.append((self.names[-1], token))
                self.end += 1
            elif token.text == "<" and (after := _after_type_arguments(tokens, self.end)):
                self.end = after
            else:
                break

    def arguments(self, number: int) -> list[list[TokenTree]]:
        return split(self.calls[number][1].items)


class _JavaScriptScope:
    """A file or a block in it, with the functions and tables that can be used there."""

    def __init__(self, tokens: Sequence[TokenTree], outer: _JavaScriptScope | None) -> None:
        self.suite: Suite = outer.suite if outer else Suite()
        self.focused: list[Test] = outer.focused if outer else []
        self.helpers: HelperFunctions = HelperFunctions(outer.helpers if outer else None)
        self.tables: dict[str, TokenTree] = dict(outer.tables) if outer else {}
        for index, token in enumerate(tokens):
            if token.text in ("function", "const", "let", "var") and at(tokens, index + 1).kind == "name":
                self._add_definition(tokens[index + 1].text, token.text, tokens[index + 2 : index + 40])

    def _add_definition(self, name: str, keyword: str, rest: Sequence[TokenTree]) -> None:
        texts = [token.text for token in rest]
        if keyword != "function":
            if "=" not in texts[: texts.index(";") if ";" in texts else None]:
                return
            rest, texts = rest[texts.index("=") + 1 :], texts[texts.index("=") + 1 :]
            if texts[:1] == ["["]:
                self.tables[name] = rest[0]
            if texts[:1] == ["async"]:
                rest, texts = rest[1:], texts[1:]
            if texts[:1] != ["function"] and texts[1:2] != ["=>"] and texts[:2] != ["(", ":"]:
                return
        body = list(rest[texts.index("{") :][:1]) if "{" in texts else []
        if keyword != "function" and "=>" in texts and at(rest, start := texts.index("=>") + 1).text != "{":
            body = list(rest[start : _CallChain(rest, start).end]) if start < len(rest) else []
        self.helpers.define(name, lambda: self._checks(body))

    def collect(self, tokens: Sequence[TokenTree], enclosing: Test, is_focused: bool) -> None:
        """Add the tests among the tokens. They inherit the groups, skips and cases of `enclosing`."""
        index = 0
        while index < len(tokens):
            token = tokens[index]
            is_runner = token.text in (*_TESTS, *_GROUPS) or _is_extended_test(token, at(tokens, index + 1))
            if is_runner and at(tokens, index - 1).text not in (".", "function"):
                chain = _CallChain(tokens, index)
                if chain.calls and _MODIFIERS.issuperset(chain.names[1:]) and chain.arguments(-1):
                    self._declare(chain, token.line, enclosing, is_focused)
                    index = chain.end
                    continue
            inside = enclosing
            if at(tokens, index - 2).text == "for" or at(tokens, index - 1).text == "forEach":
                inside = replace(enclosing, unlisted_cases=True)
            if token.text == "{":
                _JavaScriptScope(token.items, self).collect(reachable(token.items), inside, is_focused)
            else:
                self.collect(token.items, inside, is_focused)
            index += 1

    def _declare(self, chain: _CallChain, line: int, enclosing: Test, is_focused: bool) -> None:
        title, *rest = chain.arguments(-1)
        name = " ".join([word.removeprefix("'") for word in words_of(title)])
        body = [token for argument in rest for token in argument]
        test = Test(
            name, enclosing.groups, line, checks=[*enclosing.checks], unlisted_cases=enclosing.unlisted_cases
        )
        options = {
            entry[0].text
            for argument in rest
            if argument[0].text == "{"
            for entry in split(argument[0].items)
            if constant_truth(entry[2:]) is not False
        }
        test.skip = enclosing.skip + (ALWAYS if _SKIPPING & {*chain.names, *options} else 0)
        is_focused = is_focused or bool(_FOCUS & {*chain.names, *options})
        words = list(enclosing.words)
        for modifier, group in chain.calls[:-1]:
            if modifier in ("skipIf", "runIf"):
                truth = constant_truth(group.items)
                if truth is None:
                    test.skip += SOMETIMES
                elif truth == (modifier == "skipIf"):
                    test.skip += ALWAYS
            else:
                words += self._add_cases(test, group)
        if chain.names[0] in _GROUPS or "describe" in chain.names:
            test.groups, test.words = (*enclosing.groups, name), tuple(words)
            self.collect(body, test, is_focused)
            return
        test.checks += self._checks(body)
        test.skip += _skips_within(body)
        test.skip += sum(early_returns(token.items, self._checks) for token in body if token.text == "{")
        test.words = (
            *words,
            *[word for word in words_of(body) if word not in ("async", "await", "function")],
        )
        self.suite.add(test, " > ")
        if is_focused:
            self.focused.append(test)

    def _add_cases(self, test: Test, group: TokenTree) -> list[str]:
        table = self.tables.get(at(group.items, 0).text, at(group.items, 0))
        if (
            table.text != "["
            or "." in [t.text for t in group.items]
            or "..." in [t.text for t in table.items]
        ):
            test.unlisted_cases = True
            return words_of([group])
        test.checks += [TestCheck("case", words_of(row)) for row in split(table.items)]
        return words_of([table])

    def _checks(self, tokens: Sequence[TokenTree]) -> list[TestCheck]:
        checks: list[TestCheck] = []
        index = 0
        while index < len(tokens):
            token, last = tokens[index], at(tokens, index - 1)
            index += 1
            if token.text == "{":
                if last.text != "try" or not self._ignores_errors(tokens[index : index + 3]):
                    checks += self._checks(reachable(token.items))
            elif token.text == "if" and "throw" in texts_of(tokens[index + 1 : index + 2])[:2]:
                checks.append(TestCheck("exact", words_of(tokens[index : index + 1])))
            elif token.kind == "name" and last.text not in (".", "?.", "function"):
                chain = _CallChain(tokens, index - 1)
                found = self._chain_checks(chain, tokens[index - 1 : chain.end], last)
                if found is not None:
                    checks, index = checks + found, chain.end
            elif token.text == "expect" and at(tokens, index).text == "(":  # supertest's `.expect(200)`
                checks.append(TestCheck("exact", words_of([tokens[index]])))
            else:
                checks += self._checks(token.items)
        return checks

    def _ignores_errors(self, handler: Sequence[TokenTree]) -> bool:
        blocks = [token for token in handler if token.text == "{"]
        reports_error = {"throw", "done", "reject", "fail"} & set(texts_of(blocks[:1]))
        return at(handler, 0).text == "catch" and not reports_error and not self._checks(blocks[:1])

    def _chain_checks(
        self, chain: _CallChain, tokens: Sequence[TokenTree], last: TokenTree
    ) -> list[TestCheck] | None:
        first, names = chain.names[0], chain.names
        if not chain.calls:
            return None
        if first in ("expect", "expectTypeOf"):
            return _expectation(chain, words_of(tokens))
        if "assert" in names[:2] or (first == "t" and chain.calls[0][0] in _CONTEXT_ASSERTIONS):
            return _assertion(chain, words_of(tokens))
        inner = [check for _, group in chain.calls for check in self._checks(group.items)]
        if first in self.helpers and chain.calls[0][0] == first:
            return self.helpers.checks_of(first) + inner
        name = chain.calls[0][0]
        is_statement = last.text in ("", ";", "await", "=>") or last.kind != "punctuation"
        if is_statement and is_assertion_name(name) and name not in ("require", "check", "expect"):
            return [TestCheck("helper", words_of(tokens)), *inner]
        return None


def _is_extended_test(name: TokenTree, call: TokenTree) -> bool:
    """Whether this is a call like `dbTest("adds", () => ...)`, of a function that `test.extend` made."""
    has_body = "=>" in [token.text for token in call.items]
    return (
        name.text.endswith("Test") and call.text == "(" and at(call.items, 0).kind == "literal" and has_body
    )


def _expectation(chain: _CallChain, words: list[str]) -> list[TestCheck]:
    if chain.calls[0][0] not in ("expect", "expectTypeOf", "soft", "poll", "element"):
        return []  # `expect.assertions(2)` verifies nothing of the code
    matchers = set(chain.names[1:]) - {"soft", "poll", "element"}
    subject = next(iter(chain.arguments(0)), [])
    expected = next(iter(chain.arguments(-1)), []) if len(chain.calls) > 1 else []
    is_typed = chain.names[0] == "expectTypeOf"
    if not matchers or (
        not is_typed and (is_trivial_comparison(subject, expected) or constant_truth(subject))
    ):
        return []
    if "not" in matchers:
        is_loose = bool(matchers & _ABSENCE_MATCHERS)
    else:
        is_bare_throw = bool(matchers & {"toThrow", "toThrowError"}) and not expected
        is_positive = words_of(expected) == ["'0"] and any("GreaterThan" in matcher for matcher in matchers)
        is_any = (
            words_of(expected)[:2] in (["expect", "anything"], ["expect", "any"]) and expected[0].text != "["
        )
        is_loose = bool(matchers & _LOOSE_MATCHERS) or is_bare_throw or is_positive or is_any
    if words_of(expected) == ["'true"]:
        return [TestCheck("exact", words)]
    # Whether a call throws and what it returns are different subjects.
    throws = ["throws"] if any("Throw" in matcher for matcher in matchers) else []
    return [TestCheck("loose" if is_loose else "exact", words, [*words_of(subject), *throws])]


def _assertion(chain: _CallChain, words: list[str]) -> list[TestCheck]:
    method, arguments = chain.calls[0][0], chain.arguments(0)
    if method == "fail" or not arguments:
        return [TestCheck("exact", words)]
    if method in ("assert", "ok", "truthy", "isOk", "exists", "isDefined"):
        compares = any(
            token.kind == "punctuation" and token.text not in (".", "?.") for token in arguments[0]
        )
        check = TestCheck("exact", words) if compares else TestCheck("loose", words, words_of(arguments[0]))
        return [] if is_always_true(arguments[0]) else [check]
    if is_trivial_comparison(arguments[0], arguments[1] if len(arguments) > 1 else []):
        return []
    return [TestCheck("exact", words, words_of(arguments[0]))]


def _skips_within(body: Sequence[TokenTree]) -> int:
    """Return the skip weight of calls like `ctx.skip()`. A query builder's `skip(10)` does not count."""
    texts = [token.text for token in flatten(body)]
    found = 0
    for index, text in enumerate(texts):
        if text in ("skip", "todo") and texts[index + 1 : index + 2] == ["("]:
            is_method = texts[index - 1] == "."
            is_parameter = "=>" in texts and text in texts[: texts.index("=>")]
            if (is_method and texts[index - 2] in _CONTEXT_NAMES) or (not is_method and is_parameter):
                found += SOMETIMES if "if" in texts[:index] else ALWAYS
    return found


def _after_type_arguments(tokens: Sequence[TokenTree], start: int) -> int:
    """Return the index of the `(` after `<T>`, or 0 if the `<` at `start` is a comparison."""
    depth = 0
    for index in range(start, min(len(tokens), start + 40)):
        depth += (tokens[index].text == "<") - (tokens[index].text == ">")
        if depth == 0:
            return index + 1 if at(tokens, index + 1).text == "(" else 0
    return 0
