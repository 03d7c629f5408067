"""Finds the paths that a wildcard pattern matches."""

from __future__ import annotations

from hdr.shell.globs import expand_glob

MAX_MATCHES = 20_000


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def escape(text: str) -> str:
    return "".join(["\\" + c if c in "*?[\\" else c for c in text])


def expand(pattern: str, *, hidden: bool = False) -> list[str] | None:
    """Return the paths that an absolute pattern matches now, or None where there are too many to list."""
    folder, _, name = pattern.rpartition("/")
    found = expand_glob(pattern, "/", MAX_MATCHES)
    if found is None or not (hidden and name.startswith("*")):
        return found
    dotted = expand_glob(f"{folder}/.{name}", "/", MAX_MATCHES)
    return None if dotted is None else dotted + found


def sample_names(filters: list[str]) -> list[str]:
    """Return the shortest file names that match filters such as `**/.env*` and `*.{pem,key}`."""
    spelled = []
    for pattern in filters:
        before, brace, rest = pattern.partition("{")
        choices, closed, after = rest.partition("}")
        spelled += [before + each + after for each in choices.split(",")] if brace and closed else [pattern]
    names = [text.replace("**/", "").replace("*", "").replace("?", "x").strip("/") for text in spelled]
    return [name for name in names if name.strip(".") and not name.startswith("!")]
