"""Reads a test's statement: what it expects, how exactly, and of what."""

from dataclasses import dataclass, field
from typing import Literal

from hdr.checks.sequence.statements import PATTERNS, Statement, Token

Role = Literal["input", "expected", "tolerance", "precision", "message"]
_COMPARISONS = {"==", "===", "!=", "!==", "<", ">", "<=", ">=", "is", "in"}
_ASSIGNMENTS = {"=", ":=", ":", "=>"}
_KEYWORDS = {"assert", "if", "in", "is", "not", "and", "or", "return", "yield"}  # a `(` after one is no call
_MAX_TOKENS = 5000  # a longer statement is generated data


@dataclass
class Assertion:
    subject: list[str] = field(default_factory=list)  # the words and literals that say what is tested
    inputs: list[str] = field(default_factory=list)  # the literals among them
    expected: list[str] = field(default_factory=list)
    allowances: list[float] = field(default_factory=list)  # the larger one is, the more passes
    is_approximate: bool = False
    is_asserting: bool = False


def read_assertion(statement: Statement, path: str) -> Assertion:
    """Any statement can be read. In one that asserts nothing, everything is the subject."""
    tokens = statement.tokens
    if len(tokens) > _MAX_TOKENS:
        return Assertion([statement.text])
    reader, found = _Reader(statement, capitalises_functions=path.endswith((".go", ".cs"))), Assertion()
    found.is_asserting, found.is_approximate = reader.is_asserting, reader.is_approximate
    for index, token in enumerate(tokens):
        role = reader.role_of(index) if reader.is_value(index) else "input"
        if role in ("tolerance", "precision"):
            found.allowances += _allowance(token, role)
        elif role == "expected":
            found.expected.append(token.text)
        elif role == "input":
            _add_to_subject(found, token, reader.text_at(index + 1))
    return found


def _allowance(token: Token, role: Role) -> list[float]:
    try:
        return [float(token.text) if role == "tolerance" else 10 ** -float(token.text)]
    except (ValueError, OverflowError):
        return []


def _add_to_subject(found: Assertion, token: Token, following: str) -> None:
    text = token.text
    if token.is_literal:
        found.subject.append(text)
        found.inputs.append(text)
    elif not found.is_asserting:
        found.subject += [text] if token.kind == "word" else []
    elif PATTERNS.negation.fullmatch(text) and not (text == "!" and following in ("(", "[")):  # `vec![`
        found.expected.append("not")
    elif PATTERNS.absence.fullmatch(text):
        found.expected.append("null")
    elif token.kind == "word" or (text in _COMPARISONS and not found.is_approximate):
        patterns = (PATTERNS.equality, PATTERNS.approximation, PATTERNS.tolerance, PATTERNS.precision)
        if not any(pattern.fullmatch(text) for pattern in patterns):
            found.subject.append(text)


class _Reader:
    def __init__(self, statement: Statement, *, capitalises_functions: bool) -> None:
        self._tokens, self._capitalises_functions = statement.tokens, capitalises_functions
        self._is_table = PATTERNS.table.search(statement.text) is not None
        # By bracket: the indexes of the tokens directly in it, for each item between commas.
        self._items: dict[int | None, list[list[int]]] = {}
        self._item_numbers: list[int] = []
        for index, token in enumerate(self._tokens):
            items = self._items.setdefault(token.within, [[]])
            self._item_numbers.append(len(items) - 1)
            if token.text in (",", ";"):
                items.append([])
            else:
                items[-1].append(index)
        words = [token.text for token in self._tokens if token.kind == "word"]
        patterns = (PATTERNS.assertion_start, PATTERNS.assertion, PATTERNS.matcher)
        # A test in Go asserts with `if`.
        self.is_asserting = (capitalises_functions and self.text_at(0) == "if") or any(
            pattern.fullmatch(word) for word in words for pattern in patterns
        )
        self.is_approximate = self.is_asserting and any(map(PATTERNS.approximation.fullmatch, words))

    def text_at(self, index: int) -> str:
        return self._tokens[index].text if 0 <= index < len(self._tokens) else ""

    def is_value(self, index: int) -> bool:
        """A literal, a key as in `{a: 1}`, or a name such as `Status.OK` or `KeyError`."""
        token = self._tokens[index]
        if token.kind != "word":
            return token.is_literal
        if self.text_at(index + 1) in (":", "=") and token.within is not None:
            return not (PATTERNS.tolerance.fullmatch(token.text) or PATTERNS.precision.fullmatch(token.text))
        is_used = self.text_at(index + 1) in ("(", ".", "::", "->")
        return token.text[0].isupper() and not is_used and not PATTERNS.assertion.fullmatch(token.text)

    def role_of(self, index: int) -> Role:
        """It goes outwards from the token, one bracket at a time, until something gives it a role."""
        token, at = self._tokens[index], index
        last_of_row: list[bool] = []  # for each bracket that it has left
        while True:
            bracket = self._tokens[at].within
            items, number = self._items[bracket], self._item_numbers[at]
            if role := self._role_in_item(token, at, items[number]):
                return role
            if bracket is None:
                is_case = last_of_row[-2:-1] if self._is_table else last_of_row[-1:]
                return "expected" if is_case == [True] and (self._is_table or self._is_yield) else "input"
            has_key = any(self.text_at(each) in _ASSIGNMENTS for each in items[number])
            last_of_row.append(0 < number == len(items) - 1 and not has_key)
            if role := self._role_in_bracket(token, bracket, number, last_of_row):
                return role
            at = bracket

    @property
    def _is_yield(self) -> bool:
        return self.text_at(0) == "yield"

    def _role_in_item(self, token: Token, at: int, item: list[int]) -> Role | None:
        """By the words beside it: `want := 3`, `abs=0.1`, `x == 3`, or Ruby's `eq 3`."""
        before = [self.text_at(each) for each in item if each < at]
        after = [self.text_at(each) for each in item if each > at]
        if self.text_at(at) in ("(", "[") and after[1:2] in (["."], ["->"]) and after[2:3] != ["to_vec"]:
            return "input"  # a method is called on it
        if sign := next((number for number, text in enumerate(before) if text in _ASSIGNMENTS), 0):
            names = [text.strip('"') for text in before[:sign]]
            may_be_allowance = token.kind == "number" and (self.is_asserting or token.within is None)
            if may_be_allowance and (role := _tolerance_named(names[-1])):
                return role
            if any(map(PATTERNS.expected_name.fullmatch, names)):
                return "expected"
        if not self.is_asserting:
            return None
        if not _COMPARISONS.isdisjoint(before):
            is_bound = self.is_approximate and token.kind == "number" and "==" not in before
            return "tolerance" if is_bound else "expected"
        if not _COMPARISONS.isdisjoint(after):
            return "expected" if token.is_literal else "input"
        if self._tokens[at].within is None:
            if any(map(PATTERNS.matcher.fullmatch, before[-2:])):
                return "expected"
            if PATTERNS.assertion.fullmatch(self.text_at(0)) and self.text_at(1) not in ("(", "!"):
                return self._role_of_argument(token, self.text_at(0), self._item_numbers[at])
            if self.text_at(0) == "assert" and self._item_numbers[at]:
                return "message"
        return None

    def _role_in_bracket(
        self, token: Token, bracket: int, number: int, last_of_row: list[bool]
    ) -> Role | None:
        """By the function whose argument it is."""
        start = bracket - 2 if self.text_at(bracket - 1) == "!" else bracket - 1
        name, is_call = self.text_at(start), self.text_at(bracket) == "("
        follows_value = start >= 0 and (self._tokens[start].kind == "word" or name in (")", "]"))
        is_ruby_argument = not is_call and PATTERNS.matcher.fullmatch(name)
        if not follows_value or name in _KEYWORDS or self.text_at(bracket) == "{" or is_ruby_argument:
            return None
        if PATTERNS.list_of_cases.fullmatch(name):
            return "expected" if last_of_row[-2:-1] == [True] else "input"
        if PATTERNS.one_case.fullmatch(name) or self.text_at(start - 2) == "Arguments":
            return "expected" if last_of_row[-1] else "input"
        if PATTERNS.cases_as_text.fullmatch(name):
            return "expected"
        if name == "of" and self.is_approximate:  # `be_within(0.1).of(3)`
            return "expected"
        if PATTERNS.matcher.fullmatch(name) or name in ("within", "offset"):
            is_allowance = token.kind == "number" and (number > 0 or PATTERNS.tolerance.fullmatch(name))
            is_direct = token.within == bracket and self.is_approximate
            return (_tolerance_named(name) or "tolerance") if is_allowance and is_direct else "expected"
        if PATTERNS.assertion.fullmatch(name) and (name != "len" or self._capitalises_functions):
            if not is_call:
                return None if start == 0 else "input"  # `assert_equal [1], x`
            is_direct = token.within == bracket
            skipped = self.text_at(bracket + 1) == "t"  # Go's `assert.Equal(t, ...)`
            return self._role_of_argument(token, name, number - skipped) if is_direct else "expected"
        if PATTERNS.assertion_start.fullmatch(name) and number and token.kind == "string":
            return "message"
        is_class = is_call and name[0].isupper() and not self._capitalises_functions
        return None if is_class or PATTERNS.constructor.fullmatch(name) else "input"

    def _role_of_argument(self, token: Token, name: str, number: int) -> Role:
        if number < 2:
            return "expected"
        return (_tolerance_named(name) or "tolerance") if token.kind == "number" else "message"


def _tolerance_named(name: str) -> Role | None:
    if PATTERNS.precision.fullmatch(name):
        return "precision"
    return "tolerance" if PATTERNS.tolerance.fullmatch(name) else None
