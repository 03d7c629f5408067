"""Compiles path patterns in gitignore syntax, as people type them."""

import re
from collections.abc import Iterable

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from hdr.gate.policy_data import PathPattern
from hdr.util.text import composed

_WILDCARD = re.compile(r"\[.*\]|[*?]|\\")
# A backslash escapes only these. Any other is a separator typed on Windows.
_SEPARATOR = re.compile(r"\\(?![\[\]#! ?])")


def compile_paths(texts: Iterable[str], *, absolute: bool = False) -> list[PathPattern]:
    """The input of a `PathSet`. Raises ValueError with the cause.

    `/etc/**` means the project's own `etc`, as in gitignore. With `absolute`, or if it names two or more
    folders, it also means the system's `/etc`. `//etc/**` means only the system's.
    """
    return [pattern for text in texts for pattern in _compile_path(text, absolute)]


def escape_wildcards(path: str) -> str:
    """The pattern for a file whose name holds `[`, `]` or `?`."""
    return re.sub(r"([\[\]?])", r"\\\1", path)


def _compile_path(text: str, absolute: bool) -> list[PathPattern]:
    """One pattern, or two where the text can mean both a place in the project and an absolute one."""
    if re.search(r"[\x00-\x1f]", text):
        raise ValueError(f"the path {text!r} holds a control character; write / between folders")
    body = _SEPARATOR.sub("/", composed(text).strip().removeprefix("!"))
    body = re.sub(r"^\$HOME/|^\$\{HOME\}/", "~/", body)
    body = re.sub(r"^(\./)+", "/", body)
    body = re.sub(r"(?<=[^/])(/\.?)+/", "/", body)  # `a//b` and `a/./b`
    if ".." in body.split("/"):
        raise ValueError(f"the path {text!r} holds `..`; start it at the project's root, or with ~/")
    if body in (".", "/"):
        body = "**"
    if body.startswith("~/"):
        return [_pattern(text, body[1:], "~/")]
    if body.startswith("//"):
        return [_pattern(text, body[1:], "/")]
    in_project = _pattern(text, body)
    if text.lstrip("!").startswith("/") and (absolute or "/" in in_project["base"]):
        return [in_project, _pattern(text, body, "/")]
    return [in_project]


def _pattern(text: str, body: str, start: str = "") -> PathPattern:
    regex, include = GitIgnoreSpecPattern.pattern_to_regex("\\" + body if body[:1] in "#!" and body else body)
    if not isinstance(regex, str) or include is None:
        raise ValueError(f"the path {text!r} can match nothing")
    anchored = "/" in body.rstrip("/") and not body.lstrip("/").startswith("**")
    fixed_segments = []
    for segment in body.strip("/").split("/") if anchored else ():
        if _WILDCARD.search(segment):
            break
        fixed_segments.append(segment)
    literals = [piece for segment in body.split("/") for piece in _WILDCARD.split(segment)]
    if not _WILDCARD.search(body):
        literals.append(body.strip("/"))
    return {
        "text": text,
        "regex": f"^{start}{regex.removeprefix('^')}" if start else regex,
        "literal": max([*literals, "/".join(fixed_segments)], key=len).casefold(),
        "base": start + "/".join(fixed_segments),
        "negated": text.strip().startswith("!"),
        "form": "outside" if start else "project" if anchored else "anywhere",
    }
