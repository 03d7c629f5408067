"""Shell wildcards, matched and expanded without `re`, `fnmatch` or `glob`, which the hook path cannot afford."""

from __future__ import annotations

import os

MOST_MATCHES = 20_000
_CLASSES = {
    "alpha": str.isalpha,
    "digit": str.isdigit,
    "alnum": str.isalnum,
    "upper": str.isupper,
    "lower": str.islower,
    "space": str.isspace,
}


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def escape(text: str) -> str:
    return "".join(["\\" + c if c in "*?[\\" else c for c in text])


def matches(pattern: str, text: str) -> bool:
    """Whether the whole text fits. `*` crosses `/`. The time is at worst the product of the lengths."""
    at = position = 0
    retry: tuple[int, int] | None = None
    while position < len(text):
        if pattern[at : at + 1] == "*":
            at += 1
            retry = (at, position)
        elif after := _step(pattern, at, text[position]):
            at, position = after, position + 1
        elif retry:
            at, position = retry = (retry[0], retry[1] + 1)
        else:
            return False
    return not pattern[at:].strip("*")


def _step(pattern: str, at: int, character: str) -> int:
    """Where the pattern goes on after matching one character, or 0 if it does not match."""
    head = pattern[at : at + 1]
    if head == "[" and (after := _step_over_set(pattern, at + 1, character)) is not None:
        return after
    if head == "\\" and at + 1 < len(pattern):
        return at + 2 if pattern[at + 1] == character else 0
    return at + 1 if head in ("?", character) else 0


def _step_over_set(pattern: str, at: int, character: str) -> int | None:
    """Like `_step`, and None where the bracket never closes."""
    negated = pattern[at : at + 1] in ("!", "^")
    first = at = at + negated
    found = False
    while at < len(pattern):
        if pattern[at] == "]" and at > first:
            return at + 1 if found != negated else 0
        if pattern.startswith("[:", at) and (end := pattern.find(":]", at + 2)) > 0:
            found |= _CLASSES.get(pattern[at + 2 : end], str.isprintable)(character)
            at = end + 2
        elif pattern[at + 1 : at + 2] == "-" and pattern[at + 2 : at + 3] not in ("", "]"):
            found |= pattern[at] <= character <= pattern[at + 2]
            at += 3
        else:
            found |= pattern[at] == character
            at += 1
    return None


def expand(pattern: str, *, hidden: bool = False) -> list[str] | None:
    """The paths that an absolute pattern names now, or None where there are too many to list."""
    found = [""]
    for part in pattern.split("/")[1:]:
        if not part:
            found = [path.rstrip("/") + "/" for path in found]
            continue
        longer: list[str] = []
        for folder in found:
            names = _names_like(part, folder or "/", hidden) if has_wildcard(part) else [_unescape(part)]
            longer += [f"{folder.rstrip('/')}/{name}" for name in names]
            if len(longer) > MOST_MATCHES:
                return None
        found = longer
    return [path for path in found if os.path.lexists(path)]


def _names_like(part: str, folder: str, hidden: bool) -> list[str]:
    try:
        names = sorted(os.listdir(folder))
    except (OSError, ValueError):
        return []
    hidden = hidden or part.startswith((".", "\\."))
    return [name for name in names if (hidden or name[0] != ".") and matches(part, name)]


def _unescape(part: str) -> str:
    return "\\".join([piece.replace("\\", "") for piece in part.split("\\\\")])


def samples(pattern: str) -> list[str]:
    """The shortest file names that a filter such as `**/.env*` or `*.{pem,key}` asks for."""
    before, brace, rest = pattern.partition("{")
    choices, closed, after = rest.partition("}")
    spelled = [before + choice + after for choice in choices.split(",")] if brace and closed else [pattern]
    names = [text.replace("**/", "").replace("*", "").replace("?", "x").strip("/") for text in spelled]
    return [name for name in names if name.strip(".") and not name.startswith("!")]
