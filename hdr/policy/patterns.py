"""Compiles path patterns in gitignore syntax, as people type them."""

import re
from collections.abc import Iterable

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from hdr.gate.policy_data import PathPattern

_WILDCARD = re.compile(r"\[.*\]|[*?]|\\")
# A backslash escapes only these. Any other is a separator typed on Windows.
_SEPARATOR = re.compile(r"\\(?![\[\]#! ?])")


def compile_paths(texts: Iterable[str], *, absolute: bool = False) -> list[PathPattern]:
    """The input of a `PathSet`. Raises ValueError with the cause.

    `/etc/**` is the project's own `etc`, as in gitignore. It is the system's as well with `absolute`,
    or where it names two folders; `//etc/**` is the system's alone.
    """
    return [pattern for text in texts for pattern in _readings(text, absolute)]


def _readings(text: str, absolute: bool) -> list[PathPattern]:
    if re.search(r"[\x00-\x1f]", text):
        raise ValueError(f"the path {text!r} holds a control character; write / between folders")
    body = _SEPARATOR.sub("/", text.strip().removeprefix("!"))
    body = re.sub(r"^(\./)+", "/", re.sub(r"^\$HOME/|^\$\{HOME\}/", "~/", body))
    body = re.sub(r"(?<=[^/])(/\.?)+/", "/", body)
    if ".." in body.split("/"):
        raise ValueError(f"the path {text!r} holds `..`; start it at the project's root, or with ~/")
    if body in (".", "/"):
        body = "**"
    if body.startswith("~/"):
        return [_pattern(text, body[1:], "~/")]
    if body.startswith("//"):
        return [_pattern(text, body[1:], "/")]
    own = _pattern(text, body)
    if text.lstrip("!").startswith("/") and (absolute or "/" in own["base"]):
        return [own, _pattern(text, body, "/")]
    return [own]


def _pattern(text: str, body: str, start: str = "") -> PathPattern:
    regex, include = GitIgnoreSpecPattern.pattern_to_regex("\\" + body if body[:1] in "#!" and body else body)
    if not isinstance(regex, str) or include is None:
        raise ValueError(f"the path {text!r} can match nothing")
    anchored = "/" in body.rstrip("/") and not body.lstrip("/").startswith("**")
    plain = []
    for segment in body.strip("/").split("/") if anchored else ():
        if _WILDCARD.search(segment):
            break
        plain.append(segment)
    literals = [piece for segment in body.split("/") for piece in _WILDCARD.split(segment)]
    if not _WILDCARD.search(body):
        literals.append(body.strip("/"))
    return {
        "text": text,
        "regex": f"^{start}{regex.removeprefix('^')}" if start else regex,
        "literal": max([*literals, "/".join(plain)], key=len).casefold(),
        "base": start + "/".join(plain),
        "negated": text.strip().startswith("!"),
        "form": "outside" if start else "project" if anchored else "anywhere",
    }
