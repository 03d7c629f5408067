"""What the settings of Jest and Vitest leave out of a run."""

from __future__ import annotations

from hdr.checks.weakened_tests.model import Suite, is_literal
from hdr.checks.weakened_tests.tokens import Token, at, flatten, tokenize, words_of

_JEST_KEYS = ("testPathIgnorePatterns", "modulePathIgnorePatterns")


def read(raw: bytes) -> Suite:
    suite, top = Suite(), tokenize(raw, "javascript")
    # What one project leaves out, another runs.
    if any(word.lstrip("'") in ("projects", "workspace") for word in words_of(top)):
        return suite
    for group in [token for token in flatten(top) if token.text == "{"]:
        for key in _JEST_KEYS:
            _add(suite, key, "regex", _value(group, key))
        _add(suite, "exclude", "pattern", _value(_value(group, "test"), "exclude"))
    return suite


def _value(group: Token, key: str) -> Token:
    items = group.items
    places = [
        n for n, item in enumerate(items) if item.text.lstrip("'") == key and at(items, n + 1).text == ":"
    ]
    return at(items, places[0] + 2 if places else -1)


def _add(suite: Suite, key: str, kind: str, value: Token) -> None:
    for token in value.items if value.text == "[" else ():
        if is_literal(token.text) and token.text[1:]:
            text = token.text[1:].replace("\\\\", "\\")
            suite.add_selector(f"{key} {text}", kind, [text], token.line)
