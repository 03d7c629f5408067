"""What the shell may be like at one point of a text.

Where branches leave different variables or folders behind, each possibility is a scope of its own.
"""

from __future__ import annotations

from hdr.shell.model import UNKNOWN, Word
from hdr.shell.scanner import Budget
from hdr.shell.syntax import Assignment, Text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any, Self

    from hdr.shell.model import Command, Redirect
    from hdr.shell.syntax import Node, Token

    NextScopes = tuple[list["Scope"], list["Scope"]]  # after success, and after failure

MOST_SCOPES = 8
STEPS_IN_DETAIL = 3000  # after these, branches and the rounds of a loop are no longer told apart
_EXPANDS = frozenset("*?[{~")
ARGUMENTS = "@"  # the variable that holds `$1` and the rest
FOLDER_STACK = "DIRSTACK"
ALIAS_PREFIX = "alias "  # starts the name of a variable that holds an alias
LOCALS = "local names"  # lists the variables that end with the running function


class _Unchanging:
    def replace(self, **changes: Any) -> Self:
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

    def with_variable(self, name: str, values: Sequence[Word]) -> Scope:
        return self.replace(variables={**self.variables, name: values})

    def with_unknown(self, names: Iterable[str], origin: Sequence[Command] = ()) -> Scope:
        return self.replace(
            variables={**self.variables, **{name: [Word(UNKNOWN, origin=origin)] for name in names}}
        )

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
    captured_output: list[str] | None = None  # gathers the output, where a pipe, a file or `$(...)` takes it
    output_shown = True
    remote = False
    background = False
    decisive = True  # if it fails, nothing more runs and the text fails
    fatal = True  # the same would hold if it made its own shell exit
    in_loop = False
    is_exact = False  # in a round of `for` with a known word, where a test picks the words that count
    after_success_of: Sequence[Command] = ()
    only_if_missing: str | None = None
    tested = False  # `if` or `&&` looks at its status, so `set -e` does not
    origin: Sequence[Command] = ()  # what fills the holes in the text being read

    def optional(self) -> Frame:
        """For a command that may not run, or whose status is lost."""
        return self.replace(decisive=False, fatal=False)

    def write(self, output: str) -> None:
        if self.captured_output is not None:
            self.captured_output.append(output)


def _texts(values: Sequence[Word] | None) -> list[tuple[str, str | None]] | None:
    return None if values is None else [(value.text, value.glob) for value in values]


def distinct_scopes(scopes: list[Scope]) -> list[Scope]:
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
        result = result.with_unknown(result.differences(scope)).replace(
            cwd=result.cwd if result.cwd == scope.cwd else None,
            exported=result.exported | scope.exported,
            functions={**result.functions, **scope.functions},
            options=result.options & scope.options,
        )
    return result


class Walker:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self.budget = Budget()
        self.steps = 0
        self.commands: list[Command] = []
        self.written_files: dict[str, Word] = {}  # what the text itself has written, by path
        self.assigned: set[str] = set()  # the variables that it has set anywhere so far
        self.temporary_paths: list[str] = []  # what `mktemp` has given
        self.calls: list[str] = []  # the functions that are running
        self.jumps: dict[str, list[Scope]] = {}  # the scopes at `break`, `continue`, `return` and `exit`
        self.traps: list[tuple[CommandContext, Word]] = []
        self.may_have_ended = False  # an `exit 0` may have come already

    def walk(self, node: Node, scopes: list[Scope], frame: Frame) -> NextScopes:
        raise NotImplementedError

    def walk_subshell(self, node: Node, scope: Scope, frame: Frame) -> NextScopes:
        raise NotImplementedError

    def walk_branch(self, node: Node, scopes: list[Scope], fallback: list[Scope], frame: Frame) -> NextScopes:
        raise NotImplementedError

    def invoke(
        self, node: Node, words: Sequence[Word], scope: Scope, frame: Frame, variables: Mapping[str, Word]
    ) -> NextScopes:
        raise NotImplementedError

    def add_command(
        self, words: Sequence[Word], scope: Scope, frame: Frame, variables: Mapping[str, Word]
    ) -> NextScopes:
        raise NotImplementedError


class CommandContext:
    """A command that has just been listed, with all that surrounds it."""

    def __init__(
        self, walker: Walker, command: Command, scope: Scope, frame: Frame, variables: Mapping[str, Word]
    ) -> None:
        self.walker = walker
        self.command = command
        self.scope: Scope = scope
        self.frame = frame
        self.variables = variables
        self.arguments: Sequence[Word] = command.words[1:]

    def variable(self, name: str) -> Word | None:
        """The value that the text has given a variable, for this command or before it."""
        return self.variables.get(name) or next(iter(self.scope.variables.get(name, ())), None)

    @property
    def unchanged(self) -> NextScopes:
        return [self.scope], [self.scope]


def either(outcomes: Sequence[NextScopes]) -> NextScopes:
    if len(outcomes) == 1:
        return outcomes[0]
    return (
        distinct_scopes([scope for outcome in outcomes for scope in outcome[0]]),
        distinct_scopes([scope for outcome in outcomes for scope in outcome[1]]),
    )


def literal(token: Token) -> Word | None:
    """The word that a token stands for, if only quotes need removing."""
    texts = [
        part.text
        for part in token.parts
        if isinstance(part, Text) and (part.quoted or _EXPANDS.isdisjoint(part.text))
    ]
    text = "".join(texts)
    if len(texts) < len(token.parts) or UNKNOWN in text or isinstance(token, Assignment):
        return None
    return Word(text, source=token.source, span=token.span)


class Expansion:
    """Expands the words of one command. That can change its scope, as in `${x:=1}`."""

    def __init__(self, walker: Walker, scope: Scope, frame: Frame) -> None:
        self.walker = walker
        self.scope = scope
        self.frame = frame
        self.aborts = False  # `${x:?}` has found nothing, so the shell exits
        self.passes_status = False  # `x=$(cmd)` fails when `cmd` does
