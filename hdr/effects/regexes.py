"""Translates the regular expressions of grep, sed and find to Python's."""

import re
import warnings
from functools import cache

from hdr.effects.model import Search

_CLASSES = {
    "alpha": "A-Za-z",
    "alnum": "A-Za-z0-9",
    "upper": "A-Z",
    "lower": "a-z",
    "digit": "0-9",
    "space": r"\s",
    "blank": r" \t",
}


@cache
def compiled(pattern: str, *, extended: bool, ignore_case: bool = False) -> re.Pattern[str] | None:
    """Return None where Python would not read it as the program does."""
    for name, members in _CLASSES.items():
        pattern = pattern.replace(f"[:{name}:]", members)
    if any(part in pattern for part in ("\0", "[:", "\\<", "\\>")):
        return None
    if not extended:  # in a basic expression, these characters are special only after a backslash
        pattern = re.sub(r"\\.|[(){}|+?]", lambda found: _toggle_backslash(found[0]), pattern)
    try:
        with warnings.catch_warnings(action="error"):
            return re.compile(pattern, re.IGNORECASE if ignore_case else 0)
    except (re.error, Warning, OverflowError, RecursionError):
        return None


def search_regexes(search: Search) -> list[re.Pattern[str]]:
    """The search's patterns, or an empty list if any of them cannot be translated."""
    lines = [line for pattern in search.patterns for line in pattern.split("\n")]
    if search.syntax == "fixed" and not any("\0" in line for line in lines):
        lines = [re.escape(line) for line in lines]
    else:  # `\K` only changes which part of a line is shown
        lines = [line.replace("\\K", "") for line in lines]
    extended, ignore_case = search.syntax != "basic", search.ignore_case
    found = [compiled(line, extended=extended, ignore_case=ignore_case) for line in lines]
    return [] if None in found else list(filter(None, found))


def _toggle_backslash(text: str) -> str:
    if len(text) == 1:
        return "\\" + text
    return text[1] if text[1] in "(){}|+?" else text
