"""The regular expressions of grep, sed and find, as Python's."""

from __future__ import annotations

import re
import warnings
from functools import cache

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
    """None where Python would not read it as the program does."""
    for name, members in _CLASSES.items():
        pattern = pattern.replace(f"[:{name}:]", members)
    if any(mark in pattern for mark in ("\0", "[:", "\\<", "\\>")):
        return None
    if not extended:  # there, a backslash gives these marks their meaning
        pattern = re.sub(r"\\.|[(){}|+?]", lambda found: _swapped(found[0]), pattern)
    try:
        with warnings.catch_warnings(action="error"):
            return re.compile(pattern, re.IGNORECASE if ignore_case else 0)
    except (re.error, Warning, OverflowError, RecursionError):
        return None


def _swapped(text: str) -> str:
    return "\\" + text if len(text) == 1 else text[1] if text[1] in "(){}|+?" else text
