"""What the shell may be like at one point of a text.

Where branches leave different variables or folders behind, each possibility is a scope of its own.
"""

from __future__ import annotations

from hdr.shell.model import HOLE, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any, Self

    from hdr.shell.model import Command, Redirect
    from hdr.shell.syntax import Node

    Outcome = tuple[list["Scope"], list["Scope"]]  # after success, and after failure

MOST_SCOPES = 8
ARGUMENTS = "@"  # the variable that holds `$1` and the rest
FOLDER_STACK = "DIRSTACK"
ALIAS = "alias "  # starts the name of a variable that holds an alias
LOCALS = "local names"  # lists the variables that end with the running function


class _Unchanging:
    def but(self, **changes: Any) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__ = self.__dict__ | changes
        return copy


class Scope(_Unchanging):
    def __init__(self, cwd: str | None) -> None:
        self.cwd = cwd
        self.variables: Mapping[str, Sequence[Word]] = {}  # each is an array, and empty when unset
        self.exported: frozenset[str] = frozenset()
        self.functions: Mapping[str, Node] = {}
        self.options: frozenset[str] = frozenset()  # of `set -o`

    def setting(self, name: str, values: Sequence[Word]) -> Scope:
        return self.but(variables={**self.variables, name: values})

    def forgetting(self, names: Iterable[str], origin: Sequence[Command] = ()) -> Scope:
        return self.but(variables={**self.variables, **{name: [Word(HOLE, origin=origin)] for name in names}})

    def environment(self) -> dict[str, Word]:
        """The variables that the text has exported."""
        return {name: values[0] for name in sorted(self.exported) if (values := self.variables.get(name))}

    def differences(self, other: Scope) -> list[str]:
        mine, theirs = self.variables, other.variables
        if mine is theirs:
            return []
        return [
            name
            for name in {**mine, **theirs}
            if mine.get(name) is not theirs.get(name) and _texts(mine.get(name)) != _texts(theirs.get(name))
        ]

    def is_like(self, other: Scope) -> bool:
        return self is other or (
            (self.cwd, self.exported, self.functions, self.options)
            == (other.cwd, other.exported, other.functions, other.options)
            and not self.differences(other)
        )


class Frame(_Unchanging):
    """What a command inherits from the constructs around it."""

    redirects: Sequence[Redirect] = ()
    stdin: str | None = None
    piped_from: Sequence[Command] = ()
    sink: list[str] | None = None  # gathers the output, where a pipe, a file or `$(...)` takes it
    shown = True
    remote = False
    background = False
    decisive = True  # if it fails, nothing more runs and the text fails
    fatal = True  # the same would hold if it made its own shell exit
    in_loop = False
    is_exact = False  # in a round of `for` with a known word, where a test picks the words that count
    after: Sequence[Command] = ()
    if_absent: str | None = None
    tested = False  # `if` or `&&` looks at its status, so `set -e` does not
    origin: Sequence[Command] = ()  # what fills the holes in the text being read

    def aside(self) -> Frame:
        """For a command that may not run, or whose status is lost."""
        return self.but(decisive=False, fatal=False)

    def write(self, output: str) -> None:
        if self.sink is not None:
            self.sink.append(output)


def _texts(values: Sequence[Word] | None) -> list[tuple[str, str | None]] | None:
    return None if values is None else [(value.text, value.glob) for value in values]


def joined(scopes: list[Scope]) -> list[Scope]:
    """The distinct scopes. Of too many, only what they agree on is kept."""
    distinct: list[Scope] = []
    for scope in scopes:
        if not any(scope.is_like(other) for other in distinct):
            distinct.append(scope)
            if len(distinct) > MOST_SCOPES:
                return narrowed(scopes)
    return distinct


def narrowed(scopes: list[Scope]) -> list[Scope]:
    """One scope for each folder, or just one if there are many folders."""
    folders = {scope.cwd: None for scope in scopes}
    if len(folders) > MOST_SCOPES // 2:
        return [merged(scopes)]
    return [merged([scope for scope in scopes if scope.cwd == cwd]) for cwd in folders]


def merged(scopes: Sequence[Scope]) -> Scope:
    result = scopes[0]
    for scope in scopes[1:]:
        result = result.forgetting(result.differences(scope)).but(
            cwd=result.cwd if result.cwd == scope.cwd else None,
            exported=result.exported | scope.exported,
            functions={**result.functions, **scope.functions},
            options=result.options & scope.options,
        )
    return result
