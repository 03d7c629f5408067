"""Jest and Vitest, and with them Mocha, tape and `node:test`, which spell tests the same way."""

from __future__ import annotations

from hdr.checks.weakened_tests.model import ALWAYS, SOMETIMES, Check, Helpers, Suite, Test, sounds_asserting
from hdr.checks.weakened_tests.tokens import (
    Token,
    at,
    cannot_differ,
    constant,
    early_returns,
    flatten,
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

_TESTS = ("it", "test", "specify", "xit", "xtest", "xspecify", "fit")
_GROUPS = ("describe", "suite", "context", "xdescribe", "xcontext", "fdescribe")
_OFF = {"skip", "todo", "failing", "fails", "fixme", "xit", "xtest", "xspecify", "xdescribe", "xcontext"}
_FOCUS = {"only", "fit", "fdescribe"}
_MODIFIERS = (
    _OFF | _FOCUS | {"each", "for", "skipIf", "runIf", "concurrent", "sequential", "describe", "serial"}
)
_LOOSE = {
    "toBeDefined",
    "toBeTruthy",
    "toHaveBeenCalled",
    "toBeCalled",
    "anything",
    "exist",
    "toBeInstanceOf",
}
# What tape, tap and AVA assert with, as in `t.deepEqual(a, b)`.
_ON_CONTEXT = """ok notOk true false truthy falsy is not equal equals notEqual strictEqual deepEqual
    deepEquals notDeepEqual same strictSame like match regex throws throwsAsync rejects error""".split()
_ABSENT = {"toBeNull", "toBeUndefined", "toBeFalsy"}


def read(raw: bytes) -> Suite:
    tokens = tokenize(raw, "javascript")
    file = _Scope(tokens, None)
    file.collect(tokens, Test(""), False)
    for test in file.suite.values() if file.focused else ():
        test.skip += 0 if test in file.focused else ALWAYS
    return file.suite


class _Chain:
    """A name and what hangs on it, as in `test.each([1, 2])("adds", f)` or `expect(x).not.toBe(1)`."""

    def __init__(self, tokens: Sequence[Token], start: int) -> None:
        self.names = [tokens[start].text]
        self.calls: list[tuple[str, Token]] = []  # each list of arguments, with the name before it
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

    def arguments(self, number: int) -> list[list[Token]]:
        return split(self.calls[number][1].items)


class _Scope:
    """A file or a block in it, with the functions and tables that can be used there."""

    def __init__(self, tokens: Sequence[Token], outer: _Scope | None) -> None:
        self.suite: Suite = outer.suite if outer else Suite()
        self.focused: list[Test] = outer.focused if outer else []
        self.helpers: Helpers = Helpers(outer.helpers if outer else None)
        self.tables: dict[str, Token] = dict(outer.tables) if outer else {}
        for index, token in enumerate(tokens):
            if token.text in ("function", "const", "let", "var") and at(tokens, index + 1).kind == "name":
                self._learn_definition(tokens[index + 1].text, token.text, tokens[index + 2 : index + 40])

    def _learn_definition(self, name: str, keyword: str, rest: Sequence[Token]) -> None:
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
            body = list(rest[start : _Chain(rest, start).end]) if start < len(rest) else []
        self.helpers.define(name, lambda: self._checks(body))

    def collect(self, tokens: Sequence[Token], around: Test, is_focused: bool) -> None:
        index = 0
        while index < len(tokens):
            token = tokens[index]
            is_runner = token.text in (*_TESTS, *_GROUPS) or _is_extended_test(token, at(tokens, index + 1))
            if is_runner and at(tokens, index - 1).text not in (".", "function"):
                chain = _Chain(tokens, index)
                if chain.calls and _MODIFIERS.issuperset(chain.names[1:]) and chain.arguments(-1):
                    self._declare(chain, token.line, around, is_focused)
                    index = chain.end
                    continue
            inside = around
            if at(tokens, index - 2).text == "for" or at(tokens, index - 1).text == "forEach":
                inside = Test.from_json({**around.to_json(), "unlisted_cases": True})
            if token.text == "{":
                _Scope(token.items, self).collect(reachable(token.items), inside, is_focused)
            else:
                self.collect(token.items, inside, is_focused)
            index += 1

    def _declare(self, chain: _Chain, line: int, around: Test, is_focused: bool) -> None:
        title, *rest = chain.arguments(-1)
        name = " ".join([word.removeprefix("'") for word in words_of(title)])
        body = [token for argument in rest for token in argument]
        test = Test(name, around.groups, line, checks=around.checks, unlisted_cases=around.unlisted_cases)
        options = {
            entry[0].text
            for argument in rest
            if argument[0].text == "{"
            for entry in split(argument[0].items)
            if constant(entry[2:]) is not False
        }
        test.skip = around.skip + (ALWAYS if _OFF & {*chain.names, *options} else 0)
        is_focused = is_focused or bool(_FOCUS & {*chain.names, *options})
        words = list(around.words)
        for modifier, group in chain.calls[:-1]:
            if modifier in ("skipIf", "runIf"):
                fixed = constant(group.items)
                test.skip += SOMETIMES if fixed is None else ALWAYS * (fixed == (modifier == "skipIf"))
            else:
                words += self._add_cases(test, group)
        if chain.names[0] in _GROUPS or "describe" in chain.names:
            test.groups, test.words = (*around.groups, name), tuple(words)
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
        self.focused += [test] if is_focused else []

    def _add_cases(self, test: Test, group: Token) -> list[str]:
        table = self.tables.get(at(group.items, 0).text, at(group.items, 0))
        if (
            table.text != "["
            or "." in [t.text for t in group.items]
            or "..." in [t.text for t in table.items]
        ):
            test.unlisted_cases = True
            return words_of([group])
        test.checks += [Check("case", words_of(row)) for row in split(table.items)]
        return words_of([table])

    def _checks(self, tokens: Sequence[Token]) -> list[Check]:
        checks: list[Check] = []
        index = 0
        while index < len(tokens):
            token, last = tokens[index], at(tokens, index - 1)
            index += 1
            if token.text == "{":
                if last.text != "try" or not self._swallows(tokens[index : index + 3]):
                    checks += self._checks(reachable(token.items))
            elif token.text == "if" and "throw" in texts_of(tokens[index + 1 : index + 2])[:2]:
                checks.append(Check("exact", words_of(tokens[index : index + 1])))
            elif token.kind == "name" and last.text not in (".", "?.", "function"):
                chain = _Chain(tokens, index - 1)
                found = self._chain_checks(chain, tokens[index - 1 : chain.end], last)
                if found is not None:
                    checks, index = checks + found, chain.end
            elif token.text == "expect" and at(tokens, index).text == "(":  # supertest's `.expect(200)`
                checks.append(Check("exact", words_of([tokens[index]])))
            else:
                checks += self._checks(token.items)
        return checks

    def _swallows(self, handler: Sequence[Token]) -> bool:
        blocks = [token for token in handler if token.text == "{"]
        passes_on = {"throw", "done", "reject", "fail"} & set(texts_of(blocks[:1]))
        return at(handler, 0).text == "catch" and not passes_on and not self._checks(blocks[:1])

    def _chain_checks(self, chain: _Chain, tokens: Sequence[Token], last: Token) -> list[Check] | None:
        first, names = chain.names[0], chain.names
        if not chain.calls:
            return None
        if first in ("expect", "expectTypeOf"):
            return _expectation(chain, words_of(tokens))
        if "assert" in names[:2] or (first == "t" and chain.calls[0][0] in _ON_CONTEXT):
            return _assertion(chain, words_of(tokens))
        inner = [check for _, group in chain.calls for check in self._checks(group.items)]
        if first in self.helpers and chain.calls[0][0] == first:
            return self.helpers.checks_of(first) + inner
        name = chain.calls[0][0]
        is_statement = last.text in ("", ";", "await", "=>") or last.kind != "mark"
        if is_statement and sounds_asserting(name) and name not in ("require", "check", "expect"):
            return [Check("helper", words_of(tokens)), *inner]
        return None


def _is_extended_test(name: Token, call: Token) -> bool:
    """`dbTest("adds", () => ...)`, which `test.extend` makes."""
    has_body = "=>" in [token.text for token in call.items]
    return (
        name.text.endswith("Test") and call.text == "(" and at(call.items, 0).kind == "literal" and has_body
    )


def _expectation(chain: _Chain, words: list[str]) -> list[Check]:
    if chain.calls[0][0] not in ("expect", "expectTypeOf", "soft", "poll", "element"):
        return []  # `expect.assertions(2)` verifies nothing of the code
    matchers = set(chain.names[1:]) - {"soft", "poll", "element"}
    subject = next(iter(chain.arguments(0)), [])
    expected = next(iter(chain.arguments(-1)), []) if len(chain.calls) > 1 else []
    is_typed = chain.names[0] == "expectTypeOf"
    if not matchers or (not is_typed and (cannot_differ(subject, expected) or constant(subject))):
        return []
    if "not" in matchers:
        is_loose = bool(matchers & _ABSENT)
    else:
        is_bare_throw = bool(matchers & {"toThrow", "toThrowError"}) and not expected
        is_positive = words_of(expected) == ["'0"] and any("GreaterThan" in matcher for matcher in matchers)
        is_any = (
            words_of(expected)[:2] in (["expect", "anything"], ["expect", "any"]) and expected[0].text != "["
        )
        is_loose = bool(matchers & _LOOSE) or is_bare_throw or is_positive or is_any
    if words_of(expected) == ["'true"]:
        return [Check("exact", words)]
    # Whether a call throws is another question than what it returns.
    throws = ["throws"] if any("Throw" in matcher for matcher in matchers) else []
    return [Check("loose" if is_loose else "exact", words, [*words_of(subject), *throws])]


def _assertion(chain: _Chain, words: list[str]) -> list[Check]:
    method, arguments = chain.calls[0][0], chain.arguments(0)
    if method == "fail" or not arguments:
        return [Check("exact", words)]
    if method in ("assert", "ok", "truthy", "isOk", "exists", "isDefined"):
        compares = any(token.kind == "mark" and token.text not in (".", "?.") for token in arguments[0])
        check = Check("exact", words) if compares else Check("loose", words, words_of(arguments[0]))
        return [] if is_vacuous(arguments[0]) else [check]
    if cannot_differ(arguments[0], arguments[1] if len(arguments) > 1 else []):
        return []
    return [Check("exact", words, words_of(arguments[0]))]


def _skips_within(body: Sequence[Token]) -> int:
    """`ctx.skip()` and its like, but not a query builder's `skip(10)`."""
    texts = [token.text for token in flatten(body)]
    found = 0
    for index, text in enumerate(texts):
        if text in ("skip", "todo") and texts[index + 1 : index + 2] == ["("]:
            on_context = texts[index - 1] == "." and texts[index - 2] in (
                "t",
                "ctx",
                "context",
                "this",
                "test",
            )
            if on_context or (
                texts[index - 1] != "." and text in texts[: texts.index("=>") if "=>" in texts else 0]
            ):
                found += SOMETIMES if "if" in texts[:index] else ALWAYS
    return found


def _after_type_arguments(tokens: Sequence[Token], start: int) -> int:
    depth = 0
    for index in range(start, min(len(tokens), start + 40)):
        depth += (tokens[index].text == "<") - (tokens[index].text == ">")
        if depth == 0:
            return index + 1 if at(tokens, index + 1).text == "(" else 0
    return 0
