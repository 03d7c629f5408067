"""The commands that a piece of bash would run."""

from __future__ import annotations

from hdr.programs.catalogue import UNKNOWN_PROGRAM, Program
from hdr.util.hints import Callable, Mapping, Self, Sequence, fast_dataclass

# Marks each part of a word that is known only at run time. No real argument can contain a NUL.
UNKNOWN = "\0"
# Among a command's variables, this one lists the inherited ones that it does not get, or `*` for all.
REMOVED_VARIABLES = "removed variables"
PIPE_PATH = "/dev/fd/63"  # what `<(...)` expands to
FIND_EXEC_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")  # the words after which `find` takes a command


class Unreadable(Exception):
    """The text is not bash that hdr can read, or is past a limit. The message names the cause."""


class BadSyntax(Unreadable):
    """The text does not fit hdr's grammar of the shell, so the shell most likely rejects it too."""

    text = ""  # the call's own, or text within it such as that of `sh -c`
    shell = ""  # the program that would read it


class Replaceable:
    def replace(self, **changes: object) -> Self:
        """Return a copy with other values for some attributes."""
        copy = object.__new__(type(self))
        copy.__dict__ = self.__dict__ | changes
        return copy


class Word(Replaceable):
    """One argument, after quote removal and every expansion but globbing."""

    def __init__(
        self,
        text: str,
        *,
        source: str = "",
        glob: str | None = None,
        span: tuple[int, int] | None = None,
        origin: Sequence[Command] = (),
        content: Word | None = None,
        unknowns: Sequence[str] = (),
    ) -> None:
        self.text = text
        self.source = source or text  # as it was written, for messages
        self.glob = glob  # the pattern, with quoted characters escaped by `\`, if bash would expand it
        self.span = span  # its start and end in the call's text, if a rewrite may replace it there
        self.origin = origin  # the commands whose output is its unknown part: `$(...)`, `xargs`, `read`
        self.content = content  # what the call wrote to the file that it names: `<(...)`, `cat > f`
        # For each `UNKNOWN` in the text, the inherited variable whose value it is, or "". May be left empty.
        self.unknowns = unknowns

    @property
    def known(self) -> bool:
        return UNKNOWN not in self.text

    @property
    def is_literal(self) -> bool:
        """Whether the program gets exactly this text, as one argument."""
        return self.known and not self.glob


@fast_dataclass
class ScriptLine(Replaceable):
    """A line of a script, a Makefile or the like."""

    path: str  # absolute, with symlinks resolved
    number: int = 1
    digest: str = ""  # of the file as hdr read it; empty if the call's own text holds the script
    is_program: bool = False  # it is Python or JavaScript, where most paths are computed


@fast_dataclass
class ScriptText:
    text: str
    start: ScriptLine


@fast_dataclass
class ScriptAccess:
    """What lets a text be followed into files."""

    read_sourced: Callable[[str], ScriptText | None]
    written_texts: dict[str, Word]  # gets the content of the files that the text writes, by path


@fast_dataclass
class Redirect:
    """A file that the shell opens for a command: `<`, `>`, `>>` or `<>`. `&>` and `>|` are `>`."""

    operator: str
    target: Word
    descriptor: int


@fast_dataclass
class Command(Replaceable):
    """One simple command. A wrapper comes first, then what it runs. `words` is empty for a bare `> f`."""

    words: Sequence[Word]
    cwd: str | None  # None after a `cd` to somewhere unknown
    entry: Program = UNKNOWN_PROGRAM  # the catalogue's entry for its program
    variables: Mapping[str, str] = {}  # set for it by the text: `X=1 cmd`, `env X=1`, `export X=1`
    redirects: Sequence[Redirect] = ()  # its own and those of the groups around it
    stdin: str | None = None  # a heredoc, a here-string or piped `echo`; may contain `UNKNOWN`
    heredoc: Word | None = None  # its own heredoc or here-string, with the variables that it holds
    piped_from: Sequence[Command] = ()  # the earlier stages of its pipeline
    is_wrapper: bool = False  # what it runs is listed too
    is_python_module: bool = False  # started by `python -m`
    runs_unknown_code: Word | None = None  # `eval "$x"`, `curl | sh`: the text it would run
    remote: bool = False  # behind `ssh` or `docker exec`: its paths are not this machine's
    background: bool = False
    output_shown: bool = True  # the agent sees its output: no pipe, `$(...)` or file takes it
    status_visible: bool = False  # its failure shows: the whole text cannot exit 0 unless it does
    later_commands_need_it: bool = False  # every later command runs only after this one has succeeded
    after_success_of: Sequence[Command] = ()  # the commands that `&&` puts before it
    instead_of: Sequence[Command] = ()  # have failed or not run, if it runs: before its `||` or `else`
    only_if_missing: str | None = None  # it runs only if this path is missing: `[ -f x ] || ...`
    input_file: str | None = None  # the file on this machine that `<` gives it
    source: ScriptLine | None = None  # where it is written, if that is in a script
    may_not_run: bool = False  # in a script: it depends on a condition that hdr cannot decide

    @property
    def program(self) -> str:
        """The base name of its first word."""
        return self.words[0].text.rpartition("/")[2] if self.words else ""

    @property
    def name(self) -> str:
        """The usual name of its program: `grep` for `egrep`, and `python` for `python3.12`."""
        return self.entry.name or self.program
