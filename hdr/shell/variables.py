"""Reads and sets the shell's variables."""

from __future__ import annotations

from hdr.shell.model import UNKNOWN, Word
from hdr.shell.scanner import NAME_CHARACTERS, is_name
from hdr.shell.syntax import Assignment, Parameter, Part, Text
from hdr.shell.walk_state import ARGUMENTS, Expansion, Scope
from hdr.util.hints import Sequence

# The hook's environment is not that of the agent's shell. Only these are taken to be the same in both.
_FROM_ENVIRONMENT = ("HOME", "TMPDIR", "USER", "LOGNAME")
_ASSUMED_VALUES = {
    "IFS": " \t\n",
    "SHELL": "/bin/sh",
    "BASH": "/bin/bash",
    # Scripts use these to make a new file name. No process has this number.
    **dict.fromkeys(["$", "BASHPID", "RANDOM", "SRANDOM"], "4194305"),
}
UNKNOWN_VALUE = (Word(UNKNOWN),)


def _lookup(expansion: Expansion, name: str) -> Sequence[Word] | None:
    """Return a variable's elements: an empty list if it is unset, and None if nothing is known of it."""
    scope, environ = expansion.scope, expansion.walker.environ
    if name in scope.variables:
        return scope.variables[name]
    if name == "PWD":
        return [Word(scope.cwd or UNKNOWN)]
    if name in _ASSUMED_VALUES:
        return [Word(_ASSUMED_VALUES[name])]
    if expansion.frame.remote:
        return [Word("~")] if name == "HOME" else None
    if (name in _FROM_ENVIRONMENT or name.startswith("XDG_")) and environ.get(name):
        return [Word(environ[name])]
    if name in ("*", "#") or (name.isdigit() and name != "0" and len(name) < 6):
        arguments = scope.variables.get(ARGUMENTS)
        return arguments if name == "*" or arguments is None else _argument(arguments, name)
    # A variable that the text sets only in another branch or shell is empty here.
    return [] if name in expansion.walker.assigned and name not in environ else None


def _argument(arguments: Sequence[Word], name: str) -> Sequence[Word]:
    if name == "#":
        return [Word(str(len(arguments)))] if all(map(_is_single, arguments)) else UNKNOWN_VALUE
    return _element(arguments, int(name) - 1)


def _is_single(word: Word) -> bool:
    return word.known and not word.glob


def _element(values: Sequence[Word], index: int) -> Sequence[Word]:
    """Return the element at an index. An unknown word or a glob before it makes the result unknown."""
    if index < 0:
        return values[index:][:1] if all(map(_is_single, values[index:])) else UNKNOWN_VALUE
    if index < len(values) and all(_is_single(word) or word.source[:1] == '"' for word in values[:index]):
        return values[index : index + 1]
    uncountable = [word for word in values[:index] if not _is_single(word)]
    return [Word(UNKNOWN, origin=uncountable[0].origin)] if uncountable else []


def is_safe_tmpdir_use(following: Sequence[Part]) -> bool:
    """`$TMPDIR/name` is harmless even if the variable is unset. `$TMPDIR/*` is not."""
    text = "".join([part.text if isinstance(part, Text) else "x" for part in following])
    return not text.startswith("/") or text.lstrip("/")[:1] not in ("", "*", "?", "[")


def whole_array_subscript(parameter: Parameter) -> str:
    """Return `@` or `*` if the parameter means all elements, and otherwise an empty string."""
    index = parameter.index
    text = index[0].text if index and len(index) == 1 and isinstance(index[0], Text) else parameter.name
    return text if text in ("@", "*") else ""


def parameter_values(expansion: Expansion, parameter: Parameter, index: str) -> Sequence[Word] | None:
    """Return the elements that a parameter selects, before its operator applies, or None if unknown."""
    values, is_whole_array = _lookup(expansion, parameter.name), whole_array_subscript(parameter)
    if values is not None and not is_whole_array:
        is_number = index.removeprefix("-").isdecimal() and len(index) < 6
        values = _element(values, int(index)) if is_number else UNKNOWN_VALUE
    if parameter.prefix == "!" and values and is_name(values[0].text) and not is_whole_array:
        return (_lookup(expansion, values[0].text) or UNKNOWN_VALUE)[:1]
    return UNKNOWN_VALUE if parameter.prefix else values


def store(expansion: Expansion, assignment: Assignment, values: list[Word]) -> Word:
    """Put an assignment's expanded values in its variable, and return the first element."""
    # Indexes are not tracked. An unknown first element makes the position of every other one unknown.
    if any(token.source.startswith("[") for token in assignment.elements or ()):
        values = [*UNKNOWN_VALUE, *[Word(value.text.partition("]=")[2] or value.text) for value in values]]
    earlier = _lookup(expansion, assignment.name)
    if assignment.index is not None:
        values = [*UNKNOWN_VALUE, *(earlier or ()), *values]
    elif assignment.appends and assignment.elements is not None:
        values = [*(earlier or ()), *values]
    elif assignment.appends:
        first, *rest = (UNKNOWN_VALUE if earlier is None else earlier) or [Word("")]
        values = [Word(first.text + values[0].text, origin=[*first.origin[-20:], *values[0].origin]), *rest]
    expansion.walker.budget.count(sum(1 + len(value.text) // 1000 for value in values))
    expansion.scope = expansion.scope.with_variable(assignment.name, values)
    expansion.walker.assigned.add(assignment.name)
    return values[0] if values else Word("")


def forget_assigned(scope: Scope, expression: str) -> Scope:
    """Return the scope with all variables of an arithmetic expression unknown, if it assigns."""
    changes = expression.replace("==", "").replace("!=", "").replace(" <=", "").replace(" >=", "")
    if "=" not in changes and "++" not in changes and "--" not in changes:
        return scope
    names = "".join([c if c in NAME_CHARACTERS else " " for c in expression]).split()
    return scope.with_unknown([name for name in names if is_name(name)])
