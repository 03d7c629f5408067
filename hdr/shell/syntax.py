"""The syntax tree of a piece of bash."""

from __future__ import annotations

from hdr.shell.model import UNKNOWN, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_EXPANDING = frozenset("*?[{~")


class Text:
    def __init__(self, text: str, quoted: bool) -> None:
        self.text = text
        self.quoted = quoted


class Parameter:
    """`$name`, or `${` prefix name `[` index `]` operator argument `}`."""

    prefix = ""
    index: Sequence[Part] | None = None
    operator = ""
    argument: Sequence[Part] = ()

    def __init__(self, name: str, quoted: bool) -> None:
        self.name = name
        self.quoted = quoted


class Substitution:
    """`$(...)` or backticks, whose sign is `$`, or `<(...)` or `>(...)`."""

    def __init__(self, sign: str, body: Script, quoted: bool) -> None:
        self.sign = sign
        self.body = body
        self.quoted = quoted


class Computed:
    """A part that hdr does not evaluate, like arithmetic. `value` replaces it. `parts` may run commands."""

    def __init__(self, parts: Sequence[Part], value: str) -> None:
        self.parts = parts
        self.value = value


class Token:
    """One word as it is written."""

    def __init__(self, parts: Sequence[Part], source: str, span: tuple[int, int] | None = None) -> None:
        self.parts = parts
        self.source = source
        self.span = span


class Assignment(Token):
    """`name=parts`, `name[index]+=parts` or `name=(elements)`."""

    name = ""
    appends = False
    index: Sequence[Part] | None = None
    elements: Sequence[Token] | None = None


def literal_word(token: Token) -> Word | None:
    """Return the word for a token that needs only its quotes removed, and None for any other."""
    texts = [
        part.text
        for part in token.parts
        if isinstance(part, Text) and (part.quoted or _EXPANDING.isdisjoint(part.text))
    ]
    text = "".join(texts)
    if len(texts) < len(token.parts) or UNKNOWN in text or isinstance(token, Assignment):
        return None
    return Word(text, source=token.source, span=token.span)


class Redirection:
    def __init__(self, descriptor: int, operator: str, target: Token) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.target = target  # a heredoc's is its delimiter at first, and its body once that is read


class Simple:
    def __init__(self) -> None:
        self.assignments: list[Assignment] = []
        self.words: list[Token] = []
        self.redirections: list[Redirection] = []


class Pipeline:
    def __init__(self, stages: Sequence[Node], negated: bool) -> None:
        self.stages = stages
        self.negated = negated


class Chain:
    """Pipelines, each with the `&&` or `||` before it. The first has `&&`."""

    def __init__(self, links: Sequence[tuple[str, Node]]) -> None:
        self.links = links


class Script:
    """Commands in sequence, each with whether `&` follows it."""

    def __init__(self, items: list[tuple[Node, bool]]) -> None:
        self.items = items


class Compound:
    """A command that contains others. Its subclasses are in `compound.py`, which simple text never loads."""

    redirections: Sequence[Redirection] = ()
    is_conditional = False  # `[[ ... ]]` or `(( ... ))`

    def braced_body(self) -> Script | None:
        """Return the commands of `{ ...; }`, and None for any other compound command."""
        return None


Part = Text | Parameter | Substitution | Computed
Node = Simple | Pipeline | Chain | Script | Compound
