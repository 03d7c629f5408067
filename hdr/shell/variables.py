"""Reads and sets the shell's variables."""

from __future__ import annotations

from hdr.shell.expansion import Fields, add_parts, expand_whole, with_home
from hdr.shell.model import HOLE, Word
from hdr.shell.scanner import NAME_CHARACTERS, is_name
from hdr.shell.scope import ARGUMENTS
from hdr.shell.syntax import Text, Token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.shell.scope import Scope
    from hdr.shell.simple import Expansion
    from hdr.shell.syntax import Assignment, Parameter, Part

# The hook's environment is not that of the agent's shell. Only these are taken to be the same in both.
_SHARED = ("HOME", "TMPDIR", "USER", "LOGNAME")
_USUAL = {
    "IFS": " \t\n",
    "SHELL": "/bin/sh",
    "BASH": "/bin/bash",
    # These serve to make up a name that is not taken. No process has this number.
    **dict.fromkeys(["$", "BASHPID", "RANDOM", "SRANDOM"], "4194305"),
}
_DEFAULTING = ("-", ":-", "=", ":=")
_UNKNOWN = (Word(HOLE),)


def lookup(expansion: Expansion, name: str) -> Sequence[Word] | None:
    """A variable's elements: none if it is unset, and None if nothing is known of it."""
    scope, environ = expansion.scope, expansion.walker.environ
    if name in scope.variables:
        return scope.variables[name]
    if name == "PWD":
        return [Word(scope.cwd or HOLE)]
    if name in _USUAL:
        return [Word(_USUAL[name])]
    if expansion.frame.remote:
        return [Word("~")] if name == "HOME" else None
    if (name in _SHARED or name.startswith("XDG_")) and environ.get(name):
        return [Word(environ[name])]
    if name in ("*", "#") or (name.isdigit() and name != "0" and len(name) < 6):
        arguments = scope.variables.get(ARGUMENTS)
        return arguments if name == "*" or arguments is None else _argument(arguments, name)
    # One that the text sets on another path, or in another shell, is the text's own. Here it is empty.
    return [] if name in expansion.walker.assigned and name not in environ else None


def _argument(arguments: Sequence[Word], name: str) -> Sequence[Word]:
    if name == "#":
        return [Word(str(len(arguments)))] if all(map(_is_single, arguments)) else _UNKNOWN
    return _element(arguments, int(name) - 1)


def _is_single(word: Word) -> bool:
    return word.known and not word.glob


def _element(values: Sequence[Word], index: int) -> Sequence[Word]:
    """A hole or a glob may stand for any number of elements, so counting stops there."""
    if index < 0:
        return values[index:][:1] if all(map(_is_single, values[index:])) else _UNKNOWN
    if index < len(values) and all(_is_single(word) or word.source[:1] == '"' for word in values[:index]):
        return values[index : index + 1]
    vague = [word for word in values[:index] if not _is_single(word)]
    return [Word(HOLE, origin=vague[0].origin)] if vague else []


def add_parameter(
    expansion: Expansion, parameter: Parameter, fields: Fields, following: Sequence[Part]
) -> None:
    values = _values(expansion, parameter)
    operator = parameter.operator
    if operator.lstrip(":") in ("-", "=", "+", "?"):
        if values is None and operator in _DEFAULTING and parameter.name not in expansion.walker.environ:
            values = []  # the text has a default for it, and nothing suggests that it is set
        values = _by_presence(expansion, parameter, values, fields)
    elif operator:
        from hdr.shell.trimming import transformed

        values = transformed(expansion, parameter, _UNKNOWN if values is None else values)
    if values is None:
        is_temporary = parameter.name == "TMPDIR" and not expansion.frame.remote and _names_a_child(following)
        values = [Word("/tmp")] if is_temporary else _UNKNOWN
    expansion.walker.budget.count(sum(1 + len(value.text) // 1000 for value in values))
    selector = _selector(parameter)
    if parameter.quoted and selector != "@":
        if len(values) != 1:
            origin = [command for value in values for command in value.origin]
            values = [Word(" ".join([value.text for value in values]), origin=origin)]
        fields.add_value(values[0], quoted=True)
    else:
        fields.add_list(values, quoted=parameter.quoted)


def _names_a_child(following: Sequence[Part]) -> bool:
    """`$TMPDIR/name` is harmless even if the variable is unset. `$TMPDIR/*` is not."""
    text = "".join([part.text if isinstance(part, Text) else "x" for part in following])
    return not text.startswith("/") or text.lstrip("/")[:1] not in ("", "*", "?", "[")


def _selector(parameter: Parameter) -> str:
    """`@` or `*` where the whole array is meant."""
    index = parameter.index
    text = index[0].text if index and len(index) == 1 and isinstance(index[0], Text) else parameter.name
    return text if text in ("@", "*") else ""


def _values(expansion: Expansion, parameter: Parameter) -> Sequence[Word] | None:
    values = lookup(expansion, parameter.name)
    if not _selector(parameter):
        index = "0" if parameter.index is None else expand_whole(expansion, Token(parameter.index, "")).text
        if values is not None:
            is_number = index.removeprefix("-").isdecimal() and len(index) < 6
            values = _element(values, int(index)) if is_number else _UNKNOWN
    if parameter.prefix == "!" and values and is_name(values[0].text) and not _selector(parameter):
        return (lookup(expansion, values[0].text) or _UNKNOWN)[:1]
    return _UNKNOWN if parameter.prefix else values


def _by_presence(
    expansion: Expansion, parameter: Parameter, values: Sequence[Word] | None, fields: Fields
) -> Sequence[Word] | None:
    """`${x:-a}`, `${x:=a}`, `${x:+a}` and `${x:?a}`."""
    sign = parameter.operator[-1]
    other = Fields("", "" if sign == "=" else fields.separators)
    add_parts(expansion, with_home(expansion, parameter.argument), other)
    other.cut()
    text = "".join([value.text for value in values or ()])
    if sign == "?":
        is_missing = values is not None and not (text if parameter.operator == ":?" else values)
        expansion.aborts |= is_missing
        return values
    if values is None or (text and not text.strip(HOLE)):
        return _UNKNOWN if values is None or sign == "+" else values
    is_set = bool(text if parameter.operator[0] == ":" else values)
    if is_set != (sign == "+"):
        return values if is_set else []
    if sign == "=":
        expansion.scope = expansion.scope.setting(parameter.name, other.words or [Word("")])
    return other.words


def assign(expansion: Expansion, assignment: Assignment) -> Word:
    """Set a variable. Returns its value as a program would get it."""
    values = [expand_whole(expansion, assignment)]
    if assignment.elements is not None:
        values = [word for token in assignment.elements for word in expansion.words(token)]
        if any(token.source.startswith("[") for token in assignment.elements):
            values = [*_UNKNOWN, *[Word(value.text.partition("]=")[2] or value.text) for value in values]]
    earlier = lookup(expansion, assignment.name)
    if assignment.index is not None:
        expand_whole(expansion, Token(assignment.index, ""))
        values = [*_UNKNOWN, *(earlier or ()), *values]
    elif assignment.appends and assignment.elements is not None:
        values = [*(earlier or ()), *values]
    elif assignment.appends:
        first, *rest = (_UNKNOWN if earlier is None else earlier) or [Word("")]
        values = [Word(first.text + values[0].text, origin=[*first.origin[-20:], *values[0].origin]), *rest]
    expansion.walker.budget.count(sum(1 + len(value.text) // 1000 for value in values))
    expansion.scope = expansion.scope.setting(assignment.name, values)
    expansion.walker.assigned.add(assignment.name)
    return values[0] if values else Word("")


def forget_assigned(scope: Scope, expression: str) -> Scope:
    """After arithmetic that assigns, no variable that it names is known."""
    changes = expression.replace("==", "").replace("!=", "").replace(" <=", "").replace(" >=", "")
    if "=" not in changes and "++" not in changes and "--" not in changes:
        return scope
    names = "".join([c if c in NAME_CHARACTERS else " " for c in expression]).split()
    return scope.forgetting([name for name in names if is_name(name)])
