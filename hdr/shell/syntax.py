"""The syntax tree of a piece of bash."""

from __future__ import annotations

from hdr.shell.model import UNKNOWN, Replaceable, ScriptLine, Word
from hdr.util.hints import Sequence, fast_dataclass

_EXPANDING = frozenset("*?[{~")


@fast_dataclass
class Text:
    text: str
    quoted: bool


@fast_dataclass
class Parameter(Replaceable):
    """`$name`, or `${` prefix name `[` index `]` operator argument `}`."""

    name: str
    quoted: bool
    prefix: str = ""
    index: Sequence[Part] | None = None
    operator: str = ""
    argument: Sequence[Part] = ()
    is_split: bool = False  # `${=name}` and `${~name}`, with which zsh splits and globs as bash always does


@fast_dataclass
class Substitution:
    """`$(...)` or backticks, whose sign is `$`, or `<(...)` or `>(...)`."""

    sign: str
    body: Script
    quoted: bool


@fast_dataclass
class Computed:
    """A part that hdr does not evaluate, like arithmetic. `value` replaces it. `parts` may run commands."""

    parts: Sequence[Part]
    value: str


class GlobQualifiers(Computed):
    """In zsh, the `(N.)` that ends a word."""

    def __init__(self, letters: str) -> None:
        self.parts, self.value, self.letters = (), "", letters


@fast_dataclass
class Token:
    """One word as it is written."""

    parts: Sequence[Part]
    source: str
    span: tuple[int, int] | None = None


class Assignment(Token):
    """`name=parts`, `name[index]+=parts` or `name=(elements)`."""

    name = ""
    appends = False
    index: Sequence[Part] | None = None
    elements: Sequence[Token] | None = None


def literal_word(token: Token) -> Word | None:
    """Return the word for a token that needs only its quotes removed, and None for any other."""
    texts = []
    for part in token.parts:
        if not isinstance(part, Text) or not (part.quoted or _EXPANDING.isdisjoint(part.text)):
            return None
        texts.append(part.text)
    text = "".join(texts)
    if UNKNOWN in text or isinstance(token, Assignment):
        return None
    return Word(text, source=token.source, span=token.span)


@fast_dataclass
class Redirection:
    descriptor: int
    operator: str
    target: Token  # a heredoc's is its delimiter at first, and its body once that is read


class Located:
    source: ScriptLine | None = None  # set on the commands of a script file


@fast_dataclass
class Simple(Located):
    assignments: list[Assignment] = []
    words: list[Token] = []
    redirections: list[Redirection] = []


@fast_dataclass
class Pipeline(Located):
    stages: Sequence[Node]
    negated: bool


@fast_dataclass
class Chain(Located):
    """Pipelines, each with the `&&` or `||` before it. The first has `&&`."""

    links: Sequence[tuple[str, Node]]


@fast_dataclass
class Script(Located):
    """Commands in sequence, each with whether `&` follows it."""

    items: list[tuple[Node, bool]]


class Compound(Located):
    """A command that contains others. Most kinds are in `compound.py`, which simple text never loads."""

    redirections: Sequence[Redirection] = ()
    is_conditional = False  # `[[ ... ]]` or `(( ... ))`


@fast_dataclass
class CommandGroup(Compound):
    body: Script
    is_subshell: bool


Part = Text | Parameter | Substitution | Computed
Node = Simple | Pipeline | Chain | Script | Compound
