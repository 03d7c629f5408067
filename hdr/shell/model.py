"""The commands that a piece of bash would run."""

from __future__ import annotations

from hdr.programs.catalogue import UNKNOWN_PROGRAM
from hdr.util.hints import Mapping, Sequence, record

# Marks each part of a word that is known only at run time. No real argument can contain a NUL.
UNKNOWN = "\0"
PIPE_PATH = "/dev/fd/63"  # what `<(...)` expands to


class Unreadable(Exception):
    """The text is not bash that hdr can read, or is past a limit. The message names the cause."""


class BadSyntax(Unreadable):
    """Bash would reject the text too."""


class Word:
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
    ) -> None:
        self.text = text
        self.source = source or text  # as it was written, for messages
        self.glob = glob  # the pattern, with quoted characters escaped by `\`, if bash would expand it
        self.span = span  # its start and end in the call's text, if a rewrite may replace it there
        self.origin = origin  # the commands whose output is its unknown part: `$(...)`, `xargs`, `read`
        self.content = content  # what the call wrote to the file that it names: `<(...)`, `cat > f`

    @property
    def known(self) -> bool:
        return UNKNOWN not in self.text


@record
class Redirect:
    """A file that the shell opens for a command: `<`, `>`, `>>` or `<>`. `&>` and `>|` are `>`."""

    operator: str
    target: Word
    descriptor: int


class Command:
    """One simple command. A wrapper comes first, then what it runs. `words` is empty for a bare `> f`."""

    def __init__(
        self,
        words: Sequence[Word],
        cwd: str | None,
        *,
        variables: Mapping[str, str] | None = None,
        redirects: Sequence[Redirect] = (),
        stdin: str | None = None,
        piped_from: Sequence[Command] = (),
        is_wrapper: bool = False,
        runs_unknown_code: Word | None = None,
        remote: bool = False,
        background: bool = False,
        output_shown: bool = True,
        status_visible: bool = False,
        must_succeed: bool = False,
        after_success_of: Sequence[Command] = (),
        only_if_missing: str | None = None,
    ) -> None:
        self.words = words
        self.entry = UNKNOWN_PROGRAM  # the catalogue's entry for its program
        self.cwd = cwd  # None after a `cd` to somewhere unknown
        self.variables = variables or {}  # set for it by the text: `X=1 cmd`, `env X=1`, `export X=1`
        self.redirects = redirects  # its own and those of the groups around it
        self.stdin = stdin  # a heredoc, a here-string or piped `echo`; may contain `UNKNOWN`
        self.piped_from = piped_from  # the earlier stages of its pipeline
        self.is_wrapper = is_wrapper  # what it runs is listed too
        self.runs_unknown_code = runs_unknown_code  # `eval "$x"`, `curl | sh`: the text it would run
        self.remote = remote  # behind `ssh` or `docker exec`: its paths are not this machine's
        self.background = background
        self.output_shown = output_shown  # the agent sees its output: no pipe, `$(...)` or file takes it
        self.status_visible = status_visible  # the whole text cannot exit 0 unless this command does
        self.must_succeed = must_succeed  # every later command runs only after this one has succeeded
        self.after_success_of = after_success_of  # the commands that `&&` puts before it
        self.only_if_missing = only_if_missing  # it runs only if this path is missing: `[ -f x ] || ...`

    @property
    def program(self) -> str:
        """The base name of its first word."""
        return self.words[0].text.rpartition("/")[2] if self.words else ""

    @property
    def name(self) -> str:
        """The usual name of its program: `grep` for `egrep`, and `python` for `python3.12`."""
        return self.entry.name or self.program
