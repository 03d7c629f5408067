"""The state of the shell while its syntax tree is walked."""

from __future__ import annotations

from hdr.programs.catalogue import Catalogue
from hdr.shell.model import (
    REMOVED_VARIABLES,
    UNKNOWN,
    Command,
    Redirect,
    Replaceable,
    ScriptLine,
    ScriptText,
    Word,
)
from hdr.shell.scanner import Budget
from hdr.shell.syntax import Node
from hdr.util.hints import Callable, Iterable, Mapping, Sequence, fast_dataclass

MAX_SCOPES = 8
_MAX_ALTERNATIVES = 30
MAX_DETAILED_VISITS = 3000  # after these, the scopes of branches and loop iterations are merged
ARGUMENTS = "@"  # the variable that holds `$1` and the rest
FOLDER_STACK = "DIRSTACK"
ALIAS_PREFIX = "alias "  # starts the name of a variable that holds an alias
ZSH = "zsh"  # among the options of a scope, this says that its shell is zsh
LOCALS = "local names"  # the variable that lists the running function's local variables
UNREAD_OPTIONS = "unread options"  # the variable that holds the arguments which `getopts` has yet to read


@fast_dataclass
class Scope(Replaceable):
    """One possible state of the shell. Branches that leave different values each give a scope."""

    cwd: str | None
    variables: Mapping[str, Sequence[Word]] = {}  # each is an array, and empty when unset
    exported: frozenset[str] = frozenset()
    functions: Mapping[str, Node] = {}
    options: frozenset[str] = frozenset()  # of `set -o`

    def with_variable(self, name: str, values: Sequence[Word]) -> Scope:
        return self.replace(variables={**self.variables, name: values})

    def with_unknown(self, names: Iterable[str], origin: Sequence[Command] = ()) -> Scope:
        unknown = {name: [Word(UNKNOWN, origin=origin)] for name in names}
        return self.replace(variables={**self.variables, **unknown})

    def environment(self, inherited: Mapping[str, str]) -> dict[str, Word]:
        """Return the exported variables that the text has set. Inherited ones are exported from the start."""
        changed = [name for name in self.variables if name in inherited and name not in ("PWD", "OLDPWD")]
        names = sorted({*self.exported, *changed, "PATH"})
        found = {name: values[0] for name in names if (values := self.variables.get(name))}
        if removed := [name for name in changed if not self.variables[name]]:
            found[REMOVED_VARIABLES] = Word(" ".join(removed))
        return found

    def differences(self, other: Scope) -> list[str]:
        mine, theirs = self.variables, other.variables
        if mine is theirs:
            return []
        return [
            name
            for name in {**mine, **theirs}
            if mine.get(name) is not theirs.get(name) and _texts(mine.get(name)) != _texts(theirs.get(name))
        ]

    def is_equivalent(self, other: Scope) -> bool:
        return self is other or (
            (self.cwd, self.exported, self.functions, self.options)
            == (other.cwd, other.exported, other.functions, other.options)
            and not self.differences(other)
        )


# The outcome of a command: the scopes that are possible after its success, and after its failure.
NextScopes = tuple[list[Scope], list[Scope]]


class Frame(Replaceable):
    """What a command inherits from the constructs around it."""

    redirects: Sequence[Redirect] = ()
    stdin: str | None = None
    heredoc: Word | None = None
    piped_from: Sequence[Command] = ()
    captured_output: list[str] | None = None  # collects the output for a pipe, a file or `$(...)`
    output_shown = True
    remote = False
    background = False
    must_succeed = True  # if it fails, nothing more runs and the text fails
    exit_is_fatal = True  # if it makes its shell exit with an error, the whole text fails
    in_loop = False
    in_known_iteration = False  # a `for` variable is known, so branches that tests rule out are not listed
    after_success_of: Sequence[Command] = ()
    instead_of: Sequence[Command] = ()
    only_if_missing: str | None = None
    status_tested = False  # `if` or `&&` looks at its status, so `set -e` does not
    origin: Sequence[Command] = ()  # the commands whose output is the unknown parts of the text being walked
    input_file: str | None = None
    source: ScriptLine | None = None
    may_not_run = False

    def at(self, source: ScriptLine) -> Frame:
        """Return the frame for a line of a script. Conditions in the typed text do not count there."""
        return self.replace(source=source, may_not_run=self.may_not_run and self.source is not None)

    def uncertain(self, is_uncertain: object = True) -> Frame:
        """Return the frame for a branch of a script, if hdr cannot tell whether it is taken."""
        return self.replace(may_not_run=True) if is_uncertain and self.source else self

    def instead(self, commands: Sequence[Command]) -> Frame:
        """Return the frame for a branch that runs only if these commands have failed or not run."""
        return self.replace(instead_of=[*self.instead_of, *commands][-_MAX_ALTERNATIVES:])

    def optional(self) -> Frame:
        """Return the frame for a command that may not run, or whose exit status is ignored."""
        return self.replace(must_succeed=False, exit_is_fatal=False)

    def capturing(self, output: list[str]) -> Frame:
        return self.replace(captured_output=output, output_shown=False)

    def with_input(self, text: str, origin: Sequence[Command]) -> Frame:
        """Return the frame for a command that reads `text`, which `origin` has printed."""
        stdin = text if text.strip(UNKNOWN) else None
        return self.replace(stdin=stdin, heredoc=None, piped_from=origin, input_file=None)

    def record_output(self, output: str) -> None:
        """Record the command's output, if something captures it."""
        if self.captured_output is not None:
            self.captured_output.append(output)


def _texts(values: Sequence[Word] | None) -> list[tuple[str, str | None]] | None:
    return None if values is None else [(value.text, value.glob) for value in values]


def distinct_scopes(scopes: list[Scope]) -> list[Scope]:
    """Return the scopes without repeats. If there are too many, they are merged."""
    distinct: list[Scope] = []
    for scope in scopes:
        if not any(scope.is_equivalent(other) for other in distinct):
            distinct.append(scope)
            if len(distinct) > MAX_SCOPES:
                return merge_by_folder(scopes)
    return distinct


def merge_by_folder(scopes: list[Scope]) -> list[Scope]:
    """Return one scope for each folder, or a single one if there are many folders."""
    folders = {scope.cwd: None for scope in scopes}
    if len(folders) > MAX_SCOPES // 2:
        return [merge_scopes(scopes)]
    return [merge_scopes([scope for scope in scopes if scope.cwd == cwd]) for cwd in folders]


def merge_scopes(scopes: Sequence[Scope]) -> Scope:
    """Return one scope in which everything that differs between the scopes is unknown."""
    result = scopes[0]
    for scope in scopes[1:]:
        result = result.with_unknown(result.differences(scope)).replace(
            cwd=result.cwd if result.cwd == scope.cwd else None,
            exported=result.exported | scope.exported,
            functions={**result.functions, **scope.functions},
            options=result.options & scope.options,
        )
    return result


@fast_dataclass
class Walker:
    """What has been found so far in one text.

    `walker.py` implements the abstract methods. They are declared here so that the modules which it
    imports can call them without importing it.
    """

    environ: Mapping[str, str]
    catalogue: Catalogue
    budget: Budget
    visits: int = 0
    commands: list[Command] = []
    command_nodes: list[Node | None] = []  # the syntax node of each of `commands`
    current_node: Node | None = None
    written_files: dict[str, Word] = {}  # what the text itself has written, by path
    assigned: set[str] = set()  # the variables that it has set anywhere so far
    temporary_paths: list[str] = []  # the paths that `mktemp` has printed
    running_functions: list[str] = []
    jumps: dict[str, list[Scope]] = {}  # the scopes at `break`, `continue`, `return` and `exit`
    traps: list[tuple[CommandContext, Word]] = []
    may_have_exited: bool = False  # an earlier `exit 0` may have ended the shell
    read_sourced: Callable[[str], ScriptText | None] | None = None  # reads a file for `source`
    # What the result depends on besides the text: a `path`, a `glob` or a format of the `time`.
    examined: list[tuple[str, str]] = []

    def walk(self, node: Node, scopes: list[Scope], frame: Frame) -> NextScopes:
        raise NotImplementedError

    def walk_subshell(self, node: Node, scope: Scope, frame: Frame) -> NextScopes:
        """Walk a new shell or a subshell, whose changes do not reach the outer shell."""
        raise NotImplementedError

    def walk_branch(self, node: Node, scopes: list[Scope], fallback: list[Scope], frame: Frame) -> NextScopes:
        """Like `walk`. With no scopes the node is unreachable, and is only listed, under `fallback`.

        In a script it is left out, since a script often has branches for other uses.
        """
        if scopes:
            return self.walk(node, scopes, frame)
        if not (frame.in_known_iteration or frame.source):
            self.walk_subshell(node, fallback[0], frame.optional().replace(captured_output=None))
        return [], []

    def invoke(
        self, node: Node, words: Sequence[Word], scope: Scope, frame: Frame, variables: Mapping[str, Word]
    ) -> NextScopes:
        """Walk the function, builtin or program that `words` name."""
        raise NotImplementedError

    def add_command(
        self, words: Sequence[Word], scope: Scope, frame: Frame, variables: Mapping[str, Word]
    ) -> NextScopes:
        """List a builtin or program, and whatever it runs in turn."""
        raise NotImplementedError


@fast_dataclass
class CommandContext:
    """A command that has just been listed, with the state in which it runs."""

    walker: Walker
    command: Command
    arguments: Sequence[Word]  # the command's words after the first
    scope: Scope
    frame: Frame
    variables: Mapping[str, Word]

    def variable(self, name: str) -> Word | None:
        """Return the value that the text has given a variable, for this command or before it."""
        return self.variables.get(name) or next(iter(self.scope.variables.get(name, ())), None)

    def start(self, words: Sequence[Word], scope: Scope, frame: Frame) -> None:
        """List a program that this command starts, and that inherits its variables."""
        self.walker.add_command(words, scope, frame, self.variables)

    @property
    def unchanged(self) -> NextScopes:
        """The outcome of a command that may succeed or fail, and changes nothing in the shell."""
        return [self.scope], [self.scope]


def combine_outcomes(outcomes: Sequence[NextScopes]) -> NextScopes:
    if len(outcomes) == 1:
        return outcomes[0]
    return (
        distinct_scopes([scope for succeeded, _ in outcomes for scope in succeeded]),
        distinct_scopes([scope for _, failed in outcomes for scope in failed]),
    )


@fast_dataclass
class Expansion:
    """The state while one command's words are expanded, which can change the scope, as in `${x:=1}`."""

    walker: Walker
    scope: Scope
    frame: Frame
    aborts: bool = False  # `${x:?}` has found no value, so the shell exits
    passes_status: bool = False  # `x=$(cmd)` fails when `cmd` does
