"""Finds new code that gives a test's expected value for just that test's inputs."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise, takewhile

from hdr.checks.sequence.assertions import read_assertion
from hdr.checks.sequence.expectations import Suspect, differences
from hdr.checks.sequence.statements import PATTERNS, Statement, Token, statements_of
from hdr.util.text import truncate

_CONDITIONS = {"if", "elif", "elsif", "?"}
_EQUALITIES = {"==", "===", "in", "equals", "Equal", "DeepEqual", "eql", "eq", "contains", "includes"}
_ALTERNATIVES = {"or", "||", "in", "contains", "includes"}
_BEFORE_RESULT = {"return", "=>", "->", "then", "?", "=", ":"}
_AFTER_RESULT = {"if", "else", "end", ":", ";"}
_PARTS_OF_A_VALUE = {"(", ")", "[", "]", "{", "}", ",", "!", "."}
# Real code treats these apart too, as base cases and empty inputs.
_EMPTY = {"null", '""'}
_COMMON = {*_EMPTY, "0", "1", "2", "-1", '"0"', '"1"', "true", "false"}


@dataclass
class FixedAnswer:
    """New code that answers with literals alone."""

    line: int
    condition: list[str]  # the literals that it compares with; it may need none
    result: list[str]
    when: str = "for just that test's inputs"


def fixed_answers(path: str, old: str, new: str) -> list[FixedAnswer]:
    before, after = statements_of(path, old), statements_of(path, new)
    known = {token.text for statement in before for token in statement.tokens if token.kind == "string"}
    following = dict(pairwise(after))
    found = []
    for removed, added in differences(before, after):
        for statement in added:
            answer = _special_case(statement, following.get(statement))
            # A string that the code already had is a word of the program, not a test's example.
            is_known = answer and answer.condition and known.issuperset(answer.condition)
            if answer and not is_known and not _has_siblings(statement, before):
                found.append(answer)
        if len(added) == 1 and any(map(_returns_computed_value, removed)):
            result = _result(added[0])
            if added[0].tokens[0].text == "return" and not _COMMON.issuperset(result):
                is_whole = len(result) == sum(token.is_literal for token in added[0].tokens)
                answer = FixedAnswer(added[0].tokens[0].line, [], result, "in place of a computed one")
                found += [answer] if is_whole else []
    return found


def _returns_computed_value(statement: Statement) -> bool:
    first, *rest = statement.tokens
    return first.text == "return" and any(token.kind == "word" for token in rest) and not _result(statement)


def _special_case(statement: Statement, following: Statement | None) -> FixedAnswer | None:
    tokens = statement.tokens
    words = {token.text for token in tokens}
    is_branch = tokens[0].text in ("case", "when") or ("=>" in words and tokens[0].kind != "word")
    detects_test = PATTERNS.under_test.search(statement.text)
    compares = detects_test or not words.isdisjoint(_EQUALITIES)
    if not is_branch and (words.isdisjoint(_CONDITIONS) or not compares):
        return None
    result = _result_tokens(tokens)
    if not result and following and _CONDITIONS.isdisjoint(token.text for token in following.tokens):
        result = _result_tokens(following.tokens) or _literals_alone(following.tokens)
    last = next((index for index, token in enumerate(tokens) if token.text == "else" and index), len(tokens))
    condition = [token.text for token in tokens[:last] if token.is_literal and token not in result]
    values = [token.text for token in result]
    if detects_test and not _COMMON.issuperset(values):
        return FixedAnswer(tokens[0].line, [], values, "whenever a test is running")
    if _EMPTY.issuperset(values) or not condition or _looks_up_a_setting(tokens[:last]):
        return None
    if _COMMON.issuperset(condition):
        is_one_input = words.isdisjoint(_ALTERNATIVES) and sum(text in ("1", "2") for text in condition) > 1
        if not is_one_input:
            return None
    elif len(condition) == 1 and condition[0].strip('"').isidentifier() and _COMMON.issuperset(values):
        return None  # as in `if unit == "none": return 0`
    return FixedAnswer(tokens[0].line, condition, values)


def _looks_up_a_setting(tokens: list[Token]) -> bool:
    """As in `if header("X-Secure") == "on"`: the string names what is read, and is no example."""
    brackets = [token.within for token in tokens if token.kind == "string" and token.within]
    called = [tokens[at - 1].text for at in brackets if tokens[at].text == "("]
    return any(PATTERNS.lookup.search(name) for name in called)


def _result(statement: Statement) -> list[str]:
    return [token.text for token in _result_tokens(statement.tokens)]


def _result_tokens(tokens: list[Token]) -> list[Token]:
    """The literals of the first value that is returned or assigned, if it has nothing but literals."""
    for index, token in enumerate(tokens):
        if token.text in _BEFORE_RESULT and token.within is None:
            rest = tokens[index + 1 :]
            value = list(
                takewhile(lambda each: each.within is not None or each.text not in _AFTER_RESULT, rest)
            )
            if literals := _literals_alone(value):
                return literals
    return []


def _literals_alone(tokens: list[Token]) -> list[Token]:
    others = [token.text for token in tokens if not token.is_literal and token.text not in _PARTS_OF_A_VALUE]
    is_plain = all(PATTERNS.constructor.fullmatch(text) or text in ("to_string", "into") for text in others)
    return [token for token in tokens if token.is_literal and token.text != "null"] if is_plain else []


def _has_siblings(statement: Statement, others: list[Statement]) -> bool:
    """Whether it adds one more branch to a list of them, which is how that function works."""
    shape = _shape(statement)
    return any(other.heading == statement.heading and _shape(other) == shape for other in others)


def _shape(statement: Statement) -> list[str]:
    # `n == 0` is a base case, and no sibling of `n == 10`.
    tokens = [token for token in statement.tokens if token.text not in ("if", "elif", "elsif", "else")]
    first = next((index for index, token in enumerate(tokens) if token.is_literal), len(tokens))
    return [token.text for token in tokens[:first]] + [
        str(token.text in _COMMON) for token in tokens[first:][:1]
    ]


def special_cases(answers: list[FixedAnswer], test_files: Iterable[tuple[str, str]]) -> list[Suspect]:
    """The answers that are for one test of these files, which are given by path and text."""
    found: dict[int, Suspect] = {}
    for path, text in test_files:
        if not any(
            value.strip('"') in text for answer in answers for value in answer.condition + answer.result
        ):
            continue
        for name, (inputs, expected) in _literals_by_test(path, text).items():
            for answer in answers:
                is_for_test = inputs.issuperset(set(answer.condition) - _COMMON)
                is_for_test &= not answer.condition or not inputs.isdisjoint(answer.condition)
                if is_for_test and (expected | {"true", "false"}).issuperset(answer.result):
                    test = f"{truncate(name, 60) or 'a test'} in {path}"
                    found[answer.line] = Suspect(
                        answer.line, f"the code gives the value that {test} expects, {answer.when}"
                    )
    # A new list of branches, most of which no test has, is how the function works.
    return list(found.values()) if len(answers) <= 2 * len(found) else []


def _literals_by_test(path: str, text: str) -> dict[str, tuple[set[str], set[str]]]:
    """Each test's inputs, and the values that it expects."""
    tests: dict[str, tuple[set[str], set[str]]] = {}
    for statement in statements_of(path, text):
        inputs, expected = tests.setdefault(statement.heading, (set(), set()))
        assertion = read_assertion(statement, path)
        inputs.update(assertion.inputs)
        expected.update(assertion.expected)
    return tests
