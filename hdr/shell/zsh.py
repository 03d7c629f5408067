"""What zsh reads differently from bash: subscripts, modifiers such as `$f:h`, and glob qualifiers."""

from __future__ import annotations

import os

from hdr.shell.globs import expand_glob
from hdr.shell.model import UNKNOWN, Unreadable, Word
from hdr.shell.scanner import ENDS_WORD, Scanner, add_text
from hdr.shell.syntax import GlobQualifiers, Parameter, Part, Text
from hdr.util.hints import Callable, Sequence

_MAX_MATCHES = 20_000
_MODIFIERS: dict[str, Callable[[str], str]] = {
    "h": lambda path: os.path.dirname(path.rstrip("/") or path) or ".",
    "t": lambda path: os.path.basename(path.rstrip("/")),
    "r": lambda path: path.rpartition(".")[0] if "." in os.path.basename(path) else path,
    "e": lambda path: path.rpartition(".")[2] if "." in os.path.basename(path) else "",
    "l": str.lower,
    "u": str.upper,
    "a": os.path.normpath,
    "A": os.path.realpath,
    "P": os.path.realpath,
}
_ABSOLUTE = "aAP"  # these modifiers first put the current folder in front
_KINDS: dict[str, Callable[[str], bool]] = {
    ".": lambda path: os.path.isfile(path) and not os.path.islink(path),
    "/": lambda path: os.path.isdir(path) and not os.path.islink(path),
    "@": os.path.islink,
    "F": lambda path: os.path.isdir(path) and os.access(path, os.R_OK) and bool(os.listdir(path)),
}
_QUALIFIER_CHARACTERS = frozenset("./@F*=%^-+,[]#0123456789NDMTnoOLlmacdwhskrxWXRUGYq")


def read_parameter_suffix(scanner: Scanner, parameter: Parameter) -> None:
    """Read `[1]` and `:h` after a name that has no braces."""
    if scanner.peek() == "[" and (end := scanner.peek(40).find("]")) > 0:
        parameter.index = []
        scanner.parser_for(scanner.peek(end)[1:]).read_double_quoted(parameter.index, "")
        scanner.at += end + 1
    start = scanner.at
    while scanner.peek() == ":" and scanner.peek(2)[1:] in _MODIFIERS:
        scanner.at += 2
    if scanner.at > start:
        parameter.operator, parameter.argument = ":", [Text(scanner.text[start + 1 : scanner.at], False)]


def read_parentheses(scanner: Scanner, parts: list[Part]) -> bool:
    """Read `(N)` at the end of a word, or `(a|b)` within it. Return False if neither comes next."""
    inside, closed, after = scanner.peek(200)[1:].partition(")")
    if inside.startswith(("e:", "e'", "e{", 'e"')):
        raise Unreadable("a glob qualifier of zsh runs code")
    if not (closed and inside) or not set(inside).isdisjoint(" \n$`'\"("):
        return False
    if "|" in inside:  # `*` matches at least as much
        ends_in_star = isinstance(parts[-1], Text) and parts[-1].text.endswith("*")
        add_text(parts, "" if ends_in_star else "*", False)
    elif (not after or after[0] in ENDS_WORD) and _QUALIFIER_CHARACTERS.issuperset(inside.partition(":")[0]):
        parts.append(GlobQualifiers(inside))
    else:
        return False
    scanner.at += len(inside) + 2
    return True


def bash_index(index: str) -> str:
    """zsh counts from 1, and has no element 0."""
    return str(int(index) - 1 if int(index) else 99999) if index.isdecimal() and len(index) < 6 else index


def modified(values: Sequence[Word], modifiers: str, cwd: str | None) -> list[Word]:
    """Apply `h:t` and the like. A loop's variable that stands for a glob gives a value for each match."""
    results = []
    for value in values:
        texts = expand_glob(value.glob, cwd or "/", _MAX_MATCHES) if value.glob else [value.text]
        for text in [UNKNOWN] if texts is None else texts:
            for letter in modifiers.split(":"):
                text = os.path.join(cwd or UNKNOWN, text) if letter in _ABSOLUTE else text
                text = _MODIFIERS[letter](text) if letter in _MODIFIERS and UNKNOWN not in text else UNKNOWN
            results.append(Word(text))
    return results


def qualified(word: Word, written: str, cwd: str | None) -> list[Word]:
    """Return the files that a glob selects. Qualifiers of time, size, owner and rank spare no file."""
    qualifiers, _, modifiers = written.partition(":")
    if not word.known or (cwd is None and not word.text.startswith("/")):
        return [word]
    folder, slash, name = (word.glob or word.text).rpartition("/")
    has_dotted = "D" in qualifiers and name.startswith("*")
    words = []
    for pattern in [f"{folder}{slash}{dot}{name}" for dot in (["", "."] if has_dotted else [""])]:
        paths = expand_glob(pattern, cwd or "/", _MAX_MATCHES)
        if paths is None:
            return [word]
        words += [Word(path) for path in paths if _is_selected(os.path.join(cwd or "/", path), qualifiers)]
    return modified(words, modifiers, cwd) if modifiers else words


def _is_selected(path: str, qualifiers: str) -> bool:
    if "," in qualifiers:
        return any(_is_selected(path, each) for each in qualifiers.split(","))
    is_wanted = True
    for letter in qualifiers:
        is_wanted ^= letter == "^"
        if letter in _KINDS and _KINDS[letter](path) != is_wanted and not os.path.islink(path):
            return False
    return os.path.lexists(path) and (os.path.islink(path) or "@" not in qualifiers.partition("^")[0])
