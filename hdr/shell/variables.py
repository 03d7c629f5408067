"""Reads and sets the shell's variables."""

from __future__ import annotations

from hdr.shell.model import UNKNOWN, Word
from hdr.shell.scanner import NAME_CHARACTERS, is_name
from hdr.shell.walk_state import ARGUMENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.shell.walk_state import Expansion, Scope

# The hook's environment is not that of the agent's shell. Only these are taken to be the same in both.
_SHARED = ("HOME", "TMPDIR", "USER", "LOGNAME")
_USUAL = {
    "IFS": " \t\n",
    "SHELL": "/bin/sh",
    "BASH": "/bin/bash",
    # These serve to make up a name that is not taken. No process has this number.
    **dict.fromkeys(["$", "BASHPID", "RANDOM", "SRANDOM"], "4194305"),
}
UNKNOWN_VALUE = (Word(UNKNOWN),)


def lookup(expansion: Expansion, name: str) -> Sequence[Word] | None:
    """A variable's elements: none if it is unset, and None if nothing is known of it."""
    scope, environ = expansion.scope, expansion.walker.environ
    if name in scope.variables:
        return scope.variables[name]
    if name == "PWD":
        return [Word(scope.cwd or UNKNOWN)]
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
        return [Word(str(len(arguments)))] if all(map(_is_single, arguments)) else UNKNOWN_VALUE
    return element(arguments, int(name) - 1)


def _is_single(word: Word) -> bool:
    return word.known and not word.glob


def element(values: Sequence[Word], index: int) -> Sequence[Word]:
    """A hole or a glob may stand for any number of elements, so counting stops there."""
    if index < 0:
        return values[index:][:1] if all(map(_is_single, values[index:])) else UNKNOWN_VALUE
    if index < len(values) and all(_is_single(word) or word.source[:1] == '"' for word in values[:index]):
        return values[index : index + 1]
    vague = [word for word in values[:index] if not _is_single(word)]
    return [Word(UNKNOWN, origin=vague[0].origin)] if vague else []


def forget_assigned(scope: Scope, expression: str) -> Scope:
    """After arithmetic that assigns, no variable that it names is known."""
    changes = expression.replace("==", "").replace("!=", "").replace(" <=", "").replace(" >=", "")
    if "=" not in changes and "++" not in changes and "--" not in changes:
        return scope
    names = "".join([c if c in NAME_CHARACTERS else " " for c in expression]).split()
    return scope.with_unknown([name for name in names if is_name(name)])
