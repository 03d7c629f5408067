"""Matches and expands bash's wildcards. It avoids `re`, which is slow to import.

Bash's default options apply, and an extended glob such as `!(keep)` counts as `*`.
"""

from __future__ import annotations

import os

from hdr.util.paths import is_real_folder

_CLASSES = {
    "alpha": str.isalpha,
    "digit": str.isdigit,
    "alnum": str.isalnum,
    "upper": str.isupper,
    "lower": str.islower,
    "space": str.isspace,
}


def matches(pattern: str, text: str) -> bool:
    """Whether `pattern`, in which `\\` quotes a character, matches all of `text`."""
    at = text_at = 0
    retry: tuple[int, int] | None = None  # the index after the last `*`, and where its match ends in the text
    while text_at < len(text):
        if pattern[at : at + 1] == "*":
            at += 1
            retry = at, text_at
        elif at < len(pattern) and (after := _match_one(pattern, at, text[text_at])):
            at, text_at = after, text_at + 1
        elif retry:
            at, text_at = retry = retry[0], retry[1] + 1
        else:
            return False
    return not pattern[at:].strip("*")


def _match_one(pattern: str, at: int, character: str) -> int:
    """Return the index after the element at `at` if it matches the character, and otherwise 0."""
    if pattern[at] == "[" and (found := _match_set(pattern, at + 1, character)) is not None:
        return found
    if pattern[at] == "\\" and at + 1 < len(pattern):
        return at + 2 if pattern[at + 1] == character else 0
    return at + 1 if pattern[at] in ("?", character) else 0


def _match_set(pattern: str, at: int, character: str) -> int | None:
    """Like `_match_one` for a `[...]` whose contents start at `at`. Returns None if it is never closed."""
    negated = pattern[at : at + 1] in ("!", "^")
    first = at = at + 1 if negated else at
    found = False
    while at < len(pattern):
        if pattern[at] == "]" and at > first:
            return at + 1 if found != negated else 0
        if pattern.startswith("[:", at) and (end := pattern.find(":]", at, at + 10)) > 0:
            found |= _CLASSES.get(pattern[at + 2 : end], str.isprintable)(character)
            at = end + 2
            continue
        if pattern[at] == "\\":
            at += 1
        is_range = pattern[at + 1 : at + 2] == "-" and pattern[at + 2 : at + 3] not in ("", "]")
        low, high = pattern[at : at + 1], pattern[at + 2] if is_range else pattern[at : at + 1]
        found |= low <= character <= high
        at += 3 if is_range else 1
    return None


def expand_glob(pattern: str, cwd: str, limit: int) -> list[str] | None:
    """Return the paths that bash would expand the pattern to, or None if there are more than `limit`."""
    found = [""]
    names = pattern.split("/")
    for number, name in enumerate(names, 1):
        slash = "/" if number < len(names) else ""
        if name == "**" and slash:
            found = _with_subfolders(found, cwd, limit)
        elif any(mark in name for mark in "*?[\\"):
            found = [
                path + entry + slash for path in found for entry in _entries(os.path.join(cwd, path), name)
            ]
        else:
            found = [path + name + slash for path in found]
        found = [path for path in found if os.path.lexists(os.path.join(cwd, path))]
        if len(found) > limit:
            return None
    return found


def _with_subfolders(folders: list[str], cwd: str, limit: int) -> list[str]:
    """`**/` reaches any depth in zsh, under `globstar` and in most libraries. Plain bash matches fewer."""
    found = list(folders)
    for folder in found:
        if len(found) > limit:
            break
        if not folder.endswith("node_modules/"):  # very large, and holds no work of the user's
            paths = [folder + name for name in _entries(os.path.join(cwd, folder), "*")]
            found += [path + "/" for path in paths if is_real_folder(os.path.join(cwd, path))]
    return found


def _entries(folder: str, pattern: str) -> list[str]:
    try:
        names = os.listdir(folder)
    except (OSError, ValueError):
        return []
    return sorted(name for name in names if (name[0] != "." or pattern[0] == ".") and matches(pattern, name))
