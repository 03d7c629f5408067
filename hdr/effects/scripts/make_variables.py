"""The variables of a Makefile, and the simple functions of make.

A variable that nothing sets is empty, `$(shell ...)` is unknown, and `$(eval ...)` is not followed.
"""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from hdr.effects.scripts.files import ScriptFiles
from hdr.shell.model import UNKNOWN, Unreadable

_MAX_LENGTH = 50_000
_MAX_EXPANSIONS = 50_000
_FROM_ENVIRONMENT = ("HOME", "TMPDIR", "USER")
_DEFAULTS = {"RM": "rm -f", "CC": "cc", "CXX": "c++", "AR": "ar", "SHELL": "/bin/sh"}


@dataclass
class Variable:
    text: str
    is_expanded: bool = True  # it was set by `:=`


def split_outside_references(text: str, separators: str, limit: int = -1) -> list[str]:
    """Split at the separators that are not inside `$(...)`, `${...}` or other brackets."""
    parts, depth, start = list[str](), 0, 0
    for match in re.finditer(f"[(){{}}{separators}]", text):
        character = match[0]
        depth += (character in "({") - (character in ")}")
        if character in separators and depth <= 0 and len(parts) != limit:
            parts.append(text[start : match.start()])
            start = match.end()
    return [*parts, text[start:]]


def stem_of(pattern: str, word: str) -> str | None:
    """Return what the `%` of a pattern stands for in a word, or None if the word does not match."""
    head, percent, tail = pattern.partition("%")
    if not percent:
        return "" if word == pattern else None
    fits = word.startswith(head) and word.endswith(tail) and len(word) >= len(head) + len(tail)
    return word[len(head) : len(word) - len(tail)] if fits else None


def _substitute(pattern: str, replacement: str, text: str) -> str:
    stems = [(word, stem_of(pattern.strip(), word)) for word in text.split()]
    return " ".join(word if stem is None else replacement.replace("%", stem, 1) for word, stem in stems)


def _filter(patterns: str, text: str, keeps: bool) -> str:
    matches = {
        word: any(stem_of(each, word) is not None for each in patterns.split()) for word in text.split()
    }
    return " ".join(word for word in matches if matches[word] == keeps)


def _each_word(change: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: " ".join(map(change, text.split()))


# Each has as many parameters as the function of make.
_TEXT_FUNCTIONS: dict[str, Callable[..., str]] = {
    "subst": lambda old, new, text: text.replace(old, new) if old else text,
    "patsubst": _substitute,
    "strip": lambda text: " ".join(text.split()),
    "findstring": lambda part, text: part if part in text else "",
    "filter": lambda patterns, text: _filter(patterns, text, True),
    "filter-out": lambda patterns, text: _filter(patterns, text, False),
    "sort": lambda text: " ".join(sorted(set(text.split()))),
    "firstword": lambda text: "".join(text.split()[:1]),
    "lastword": lambda text: "".join(text.split()[-1:]),
    "dir": _each_word(lambda word: (os.path.dirname(word) or ".") + "/"),
    "notdir": _each_word(os.path.basename),
    "basename": _each_word(lambda word: os.path.splitext(word)[0]),
    "addprefix": lambda prefix, text: " ".join(prefix + word for word in text.split()),
    "addsuffix": lambda suffix, text: " ".join(word + suffix for word in text.split()),
    "info": lambda text: "",
    "warning": lambda text: "",
}


class Variables:
    def __init__(self, cwd: str, files: ScriptFiles, environ: Mapping[str, str]) -> None:
        self._cwd, self._files, self._environ = cwd, files, environ
        self.values = {
            name: Variable(text) for name, text in {**_DEFAULTS, "CURDIR": cwd, "PWD": cwd}.items()
        }
        self.overridden: set[str] = set()  # on the command line
        self.is_incomplete = False  # a part of the Makefile was not read, so any variable may be set
        self.shell_texts: list[str] = []  # of each `$(shell ...)` so far
        self._expanding: list[str] = []
        self._expansions = 0

    def assign(self, name: str, operator: str, text: str, *, is_certain: bool = True) -> None:
        earlier = self.values.get(name)
        if name in self.overridden or (operator == "?=" and (earlier or name in self._environ)):
            return
        if operator == "!=":
            operator, text = ":=", f"$(shell {text})"
        is_expanded = ":" in operator or (operator == "+=" and earlier is not None and earlier.is_expanded)
        text = self.expand(text) if is_expanded else text
        text = text if is_certain else UNKNOWN
        if operator == "+=" and earlier and earlier.text:
            text = f"{earlier.text} {text}"
        self.values[name] = Variable(text, is_expanded)

    def value(self, name: str) -> str:
        variable = self.values.get(name)
        if variable is None:
            if name in self._environ:
                return self._environ[name] if name in _FROM_ENVIRONMENT else UNKNOWN
            return UNKNOWN if self.is_incomplete or UNKNOWN in name or name.startswith(("MAKE", ".")) else ""
        if variable.is_expanded or name in self._expanding:
            return variable.text if variable.is_expanded else UNKNOWN
        self._expanding.append(name)
        text = self.expand(variable.text)
        self._expanding.pop()
        return text

    def expand_with(self, local: Mapping[str, str], text: str) -> str:
        outer = self.values
        self.values = outer | {name: Variable(value) for name, value in local.items()}
        try:
            return self.expand(text)
        finally:
            self.values = outer

    def expand(self, text: str) -> str:
        parts, at = [], 0
        while (dollar := text.find("$", at)) >= 0:
            self._expansions += 1
            if self._expansions > _MAX_EXPANSIONS:
                raise Unreadable("the Makefile has too many references")
            following = text[dollar + 1 : dollar + 2]
            end = _end_of_reference(text, dollar + 1) if following in ("(", "{") else dollar + 2
            if following in ("(", "{"):
                value = self._reference(text[dollar + 2 : end - 1])
            else:
                value = "$" if following == "$" else self.value(following)
            parts += [text[at:dollar], value]
            at = end
        result = "".join(parts) + text[at:]
        return result if len(result) <= _MAX_LENGTH else UNKNOWN

    def _reference(self, inside: str) -> str:
        if call := re.match(r"([a-z-]+)\s+(.*)", inside, re.DOTALL):
            return self._function(call[1], call[2])
        name, *change = split_outside_references(inside, ":", 1)
        value = self.value(self.expand(name))
        if not change:
            return value
        old, _, new = self.expand(change[0]).partition("=")
        old, new = (old, new) if "%" in old else ("%" + old, "%" + new)
        return UNKNOWN if UNKNOWN in value else _substitute(old, new, value)

    def _function(self, name: str, text: str) -> str:
        if name == "shell":
            command = self.expand(text)
            self.shell_texts.append(command)
            return self._cwd if command.strip() == "pwd" else UNKNOWN
        if name in ("if", "or", "foreach", "call"):
            return self._control(name, *split_outside_references(text, ","))
        self.is_incomplete |= name == "eval"
        function = _TEXT_FUNCTIONS.get(name)
        count = function.__code__.co_argcount if function else 1
        arguments = [self.expand(each) for each in split_outside_references(text, ",", count - 1)]
        if len(arguments) != count or UNKNOWN in "".join(arguments):
            return UNKNOWN
        words = arguments[0].split()
        if name in ("abspath", "realpath"):
            return " ".join(os.path.normpath(os.path.join(self._cwd, word)) for word in words)
        if name == "wildcard":
            found = [self._files.glob(word, self._cwd) for word in words]
            return " ".join(path for paths in found for path in ([UNKNOWN] if paths is None else paths))
        return function(*arguments) if function else UNKNOWN

    def _control(self, name: str, first: str, *rest: str) -> str:
        subject = self.expand(first).strip()
        if UNKNOWN in subject or (name == "foreach" and len(rest) < 2):
            return UNKNOWN
        if name == "if":
            return self.expand(",".join(rest[:1] if subject else rest[1:]))
        if name == "or":
            return subject or (self._control(name, *rest) if rest else "")
        if name == "foreach":
            items = self.expand(rest[0]).split()
            return " ".join(self.expand_with({subject: item}, ",".join(rest[1:])) for item in items)
        arguments = {str(number): self.expand(each) for number, each in enumerate(rest, 1)}
        return self.expand_with(arguments, f"$({subject})")


def _end_of_reference(text: str, opening: int) -> int:
    depth = 0
    for match in re.compile(r"[()]" if text[opening] == "(" else r"[{}]").finditer(text, opening):
        depth += 1 if match[0] in "({" else -1
        if not depth:
            return match.end()
    return len(text)
