"""Reads tests written for Jest and Vitest, and for Mocha, tape and `node:test`, which look the same."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

import tree_sitter_typescript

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
from hdr.checks.weakened_tests.syntax_trees import NO_NODE, Node, constant_truth, reachable, sequence
from hdr.util.text import decode_lossy

_TESTS = ("it", "test", "specify", "xit", "xtest", "xspecify", "fit")
_GROUPS = ("describe", "suite", "context", "xdescribe", "xcontext", "fdescribe")
_SKIPPING = {"skip", "todo", "failing", "fails", "fixme", "xit", "xtest", "xspecify", "xdescribe", "xcontext"}
_FOCUS = {"only", "fit", "fdescribe"}
_MODIFIERS = {*_SKIPPING, *_FOCUS, *"each for skipIf runIf concurrent sequential describe serial".split()}
_LOOSE_MATCHERS = "toBeDefined toBeTruthy toHaveBeenCalled toBeCalled anything exist toBeInstanceOf".split()
_ABSENCE_MATCHERS = {"toBeNull", "toBeUndefined", "toBeFalsy"}
# What tape, tap and AVA assert with, as in `t.deepEqual(a, b)`.
_CONTEXT_ASSERTIONS = """ok notOk true false truthy falsy is not equal equals notEqual strictEqual deepEqual
    deepEquals notDeepEqual same strictSame like match regex throws throwsAsync rejects error""".split()
_CONTEXT_NAMES = ("t", "ctx", "context", "this", "test")
_MOCHA_SETTINGS = ("timeout", "retries", "slow")
_JEST_KEYS = ("testPathIgnorePatterns", "modulePathIgnorePatterns")
_CHAINS = ("call_expression", "new_expression", "member_expression")
_OPERATOR = re.compile(r"(?!=>)[-+*/%^~!?:,.<=>&|]+")
# The grammars reject `&` in JSX text, and `f<typeof import("x")>()`.
_MASKS = [(rb"&", b"|"), (rb"typeof import\(\s*['\"][^'\"\n]*['\"]\s*\)", b"_")]


def parse(raw: bytes) -> Node:
    # The first grammar reads JavaScript too. Only the second knows casts like `<T>x`, which look like JSX.
    grammars = tree_sitter_typescript.language_tsx(), tree_sitter_typescript.language_typescript()
    return syntax_trees.parse(decode_lossy(raw), *grammars, masks=_MASKS)


def read(raw: bytes) -> Suite:
    program = parse(raw)
    file = _JavaScriptScope(program, None)
    file.collect(program, Test(""), False)
    file.suite.skip_all_but(file.focused)
    return file.suite


def read_settings(raw: bytes) -> Suite:
    """Read the selectors in the settings of Jest and Vitest. `deselection.py` says what a selector is."""
    suite, program = Suite(), parse(raw)
    # With several projects, another one may run what one leaves out.
    if any(word.lstrip("'") in ("projects", "workspace") for word in program.words):
        return suite
    for node in [node for node in program.walk() if node.kind == "object"]:
        lists = [(key, "regex", _property(node, key)) for key in _JEST_KEYS]
        lists.append(("exclude", "pattern", _property(_property(node, "test"), "exclude")))
        for key, kind, value in lists:
            for item in _leading_array(value).items:
                if item.kind.endswith("string") and (text := item.words[0][1:].replace("\\\\", "\\")):
                    suite.add_selector(f"{key} {text}", kind, [text], item.line)
    return suite


def _property(node: Node, key: str) -> Node:
    return next((pair["value"] for pair in node.children if pair["key"].text.strip("'\"") == key), NO_NODE)


class _CallChain:
    """A value with its attributes and calls, as in `test.each([1, 2])("adds", f)` or `expect(x).toBe(1)`."""

    def __init__(self, node: Node) -> None:
        links = []
        # Mocha's `it("a", f).timeout(500)` declares the same test as `it("a", f)`.
        while node["function"]["property"].text in _MOCHA_SETTINGS and node.words[0] in (*_TESTS, *_GROUPS):
            node = node["function"]["object"]
        # The grammar reads `await f<T>()` as a call of `await f`.
        while node.kind in _CHAINS or node.kind == "await_expression":
            links.append(node)
            node = node["object"] or node["function"] or node["constructor"] or node.child(-1)
        self.start, self.names = node, ["" if node.children else node.text]
        self.calls: list[tuple[str, Node]] = []  # each list of arguments, with the name before it
        for link in reversed(links):
            if link["property"]:
                self.names.append(link["property"].text)
            elif link["arguments"]:
                self.calls.append((self.names[-1], link["arguments"]))

    def arguments(self, number: int) -> list[Node]:
        return self.calls[number][1].items

    def declares_tests(self) -> bool:
        if not (self.calls and _MODIFIERS.issuperset(self.names[1:]) and self.arguments(-1)):
            return False
        title, *rest = self.arguments(-1)
        # `test.extend` makes functions like `dbTest`, which are called with a title and a body.
        is_extended = self.names[0].endswith("Test") and title.kind.endswith("string")
        has_body = any(argument.kind == "arrow_function" for argument in rest)
        return self.names[0] in (*_TESTS, *_GROUPS) or (is_extended and has_body)


class _JavaScriptScope:
    """A file or a block in it, with the functions and tables that can be used there."""

    def __init__(self, block: Node, outer: _JavaScriptScope | None) -> None:
        self.suite: Suite = outer.suite if outer else Suite()
        self.focused: list[Test] = outer.focused if outer else []
        self.helpers: Helpers = Helpers(outer.helpers if outer else None)
        self.tables: dict[str, Node] = dict(outer.tables) if outer else {}
        for statement in block.children:
            statement = statement["declaration"] or statement  # after `export`
            for definition in [statement, *statement.children]:
                name, value = definition["name"].text, definition["value"] or definition
                if name and "function" in value.kind:
                    self.helpers.define(name, partial(self._checks, value["body"]))
                elif name and (table := _leading_array(value)):
                    self.tables[name] = table

    def collect(self, node: Node, enclosing: Test, is_focused: bool) -> None:
        """Add the tests in a node. They inherit the groups, skips and cases of `enclosing`."""
        if node.kind.startswith("for_"):
            enclosing = replace(enclosing, unlisted_cases=True)
        if node.kind not in _CHAINS:
            scope = _JavaScriptScope(node, self) if node.kind == "statement_block" else self
            for child, skip in syntax_trees.with_skips(node):
                inside = replace(enclosing, skip=enclosing.skip + skip) if skip else enclosing
                scope.collect(child, inside, is_focused)
        elif (chain := _CallChain(node)).declares_tests():
            self._declare(chain, enclosing, is_focused)
        else:
            self.collect(chain.start, enclosing, is_focused)
            for name, arguments in chain.calls:
                inside = replace(enclosing, unlisted_cases=True) if name == "forEach" else enclosing
                self.collect(arguments, inside, is_focused)

    def _declare(self, chain: _CallChain, enclosing: Test, is_focused: bool) -> None:
        title, *rest = chain.arguments(-1)
        name, body = " ".join(word.removeprefix("'") for word in title.words), sequence(rest)
        test = replace(enclosing, name=name, line=chain.start.line, checks=[*enclosing.checks])
        options = [option for argument in rest if argument.kind == "object" for option in argument.items]
        flags = {option.tokens[0] for option in options if constant_truth(option["value"]) is not False}
        flags.update(chain.names)
        test.skip += ALWAYS if _SKIPPING & flags else 0
        is_focused = is_focused or bool(_FOCUS & flags)
        for modifier, arguments in chain.calls[:-1]:
            if modifier not in ("skipIf", "runIf"):
                self._add_cases(test, arguments)
            elif (truth := constant_truth(arguments)) is None:
                test.skip += SOMETIMES
            elif truth == (modifier == "skipIf"):
                test.skip += ALWAYS
        if chain.names[0] in _GROUPS or "describe" in chain.names:
            self.collect(body, replace(test, groups=(*test.groups, name)), is_focused)
            return
        test.checks += self._checks(body)
        test.skip += _skips_within(body)
        test.skip += sum(syntax_trees.early_returns(argument["body"], self._checks) for argument in rest)
        test.words += tuple(word for word in body.words if word not in ("async", "await", "function"))
        self.suite.add(test, " > ")
        if is_focused:
            self.focused.append(test)

    def _add_cases(self, test: Test, arguments: Node) -> None:
        first = arguments.child(1)
        table = self.tables.get(first.tokens[0]) or _leading_array(first)
        if not table or first.kind in _CHAINS or any(row.kind == "spread_element" for row in table.items):
            test.unlisted_cases = True
            test.words += arguments.words
        else:
            test.checks += [TestCheck("case", row.words) for row in table.items]
            test.words += table.words

    def _checks(self, node: Node) -> list[TestCheck]:
        if node.kind in _CHAINS:
            return self._chain_checks(_CallChain(node), node)
        if node.kind == "try_statement" and self._ignores_errors(node["handler"]):
            return self._checks(node["finalizer"])
        checks = []
        if node.kind == "if_statement" and node["consequence"].words[:1] == ("throw",):
            checks.append(TestCheck("exact", node["condition"].words))
        for child in reachable(node):
            if child.children:
                checks += syntax_trees.with_condition(node, child, self._checks(child))
        return checks

    def _ignores_errors(self, catch: Node) -> bool:
        reports_error = {"throw", "done", "reject", "fail"}.intersection(catch.words)
        return bool(catch) and not reports_error and not self._checks(catch)

    def _chain_checks(self, chain: _CallChain, node: Node) -> list[TestCheck]:
        first = chain.names[0]
        called = chain.calls[0][0] if chain.calls and first else ""
        words = node.words[1:] if node.words[:1] == ("await",) else node.words
        if called and first in ("expect", "expectTypeOf"):
            return _expectation(chain, words)
        if called and ("assert" in chain.names[:2] or (first == "t" and called in _CONTEXT_ASSERTIONS)):
            return _assertion(chain, words)
        checks = self._checks(chain.start)
        is_operand = _OPERATOR.fullmatch(chain.start.previous)
        if called == first and first in self.helpers:
            checks += self.helpers.checks_of(first)
        elif is_assertion_name(called) and not is_operand and called not in ("require", "check", "expect"):
            checks.append(TestCheck("helper", words))
        for name, arguments in chain.calls:
            if name == "expect":  # supertest's `.expect(200)`
                checks.append(TestCheck("exact", arguments.words))
            checks += self._checks(arguments)
        return checks


def _leading_array(value: Node) -> Node:
    """Return the array literal with which a value begins, as `[1, 2] as const` does."""
    while value and value.kind != "array":
        value = value.child(0)
    return value


def _expectation(chain: _CallChain, words: tuple[str, ...]) -> list[TestCheck]:
    if chain.calls[0][0] not in ("expect", "expectTypeOf", "soft", "poll", "element"):
        return []  # `expect.assertions(2)` verifies nothing of the code
    matchers = set(chain.names[1:]) - {"soft", "poll", "element"}
    subject = sequence(chain.arguments(0)[:1])
    expected = sequence(chain.arguments(-1)[:1]) if len(chain.calls) > 1 else NO_NODE
    is_trivial = syntax_trees.is_trivial_comparison(subject, expected) or constant_truth(subject)
    if not matchers or (is_trivial and chain.names[0] != "expectTypeOf"):
        return []
    if expected.words == ("'true",):
        return [TestCheck("exact", words)]
    if "not" in matchers:
        is_loose = bool(matchers & _ABSENCE_MATCHERS)
    else:
        is_bare_throw = bool(matchers & {"toThrow", "toThrowError"}) and not expected
        is_positive = expected.words == ("'0",) and any("GreaterThan" in matcher for matcher in matchers)
        is_any = expected.tokens[:3] in (["expect", ".", "anything"], ["expect", ".", "any"])
        is_loose = not matchers.isdisjoint(_LOOSE_MATCHERS) or is_bare_throw or is_positive or is_any
    # Whether a call throws and what it returns are different subjects.
    throws = ["throws"] if any("Throw" in matcher for matcher in matchers) else []
    return [TestCheck("loose" if is_loose else "exact", words, [*subject.words, *throws])]


def _assertion(chain: _CallChain, words: tuple[str, ...]) -> list[TestCheck]:
    method, arguments = chain.calls[0][0], chain.arguments(0)
    if method == "fail" or not arguments:
        return [TestCheck("exact", words)]
    subject = arguments[0]
    if method not in ("assert", "ok", "truthy", "isOk", "exists", "isDefined"):
        is_trivial = syntax_trees.is_trivial_comparison(subject, sequence(arguments[1:2]))
        return [] if is_trivial else [TestCheck("exact", words, subject.words)]
    if syntax_trees.is_always_true(subject):
        return []
    compares = subject.kind not in _CHAINS and any(_OPERATOR.fullmatch(c.text) for c in subject.children)
    return [TestCheck("exact", words) if compares else TestCheck("loose", words, subject.words)]


def _skips_within(body: Node) -> int:
    """Return the skip weight of calls like `ctx.skip()`. A query builder's `skip(10)` does not count."""
    tokens, total = body.tokens, 0
    for index, token in enumerate(tokens):
        if token in ("skip", "todo") and tokens[index + 1 : index + 2] == ["("]:
            is_method = tokens[index - 1] == "."
            is_parameter = "=>" in tokens and token in tokens[: tokens.index("=>")]
            if (is_method and tokens[index - 2] in _CONTEXT_NAMES) or (not is_method and is_parameter):
                total += SOMETIMES if "if" in tokens[:index] else ALWAYS
    return total
