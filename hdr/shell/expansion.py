"""Turns a token into words: braces, `~`, parameters, substitutions and splitting."""

from __future__ import annotations

import os

from hdr.shell.model import HOLE, PIPE_PATH, Word
from hdr.shell.scanner import is_name
from hdr.shell.syntax import Computed, Parameter, Substitution, Text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.shell.model import Command
    from hdr.shell.simple import Expansion
    from hdr.shell.syntax import Part, Token

_BLANKS = " \t\n"
_ESCAPED = {ord(character): "\\" + character for character in "\\*?[]"}


class Fields:
    """The words that one token is growing into."""

    def __init__(self, source: str, separators: str) -> None:
        self.separators = separators  # none where nothing is split or globbed
        self.words: list[Word] = []
        self._source = source
        self._begin()

    def _begin(self) -> None:
        self._texts: list[str] = []
        self._patterns: list[str] = []
        self._origin: list[Command] = []
        self._content: Word | None = None
        self._is_pattern = False

    def add(self, text: str, *, quoted: bool, origin: Sequence[Command] = ()) -> None:
        self._texts.append(text)
        self._patterns.append(text.translate(_ESCAPED) if quoted else text)
        if HOLE in text:
            self._origin += origin
        if self.separators and not quoted and ("*" in text or "?" in text or "[" in text):
            self._is_pattern = True

    def add_value(self, value: Word, *, quoted: bool) -> None:
        if value.glob:  # a loop's variable, which stands for each match
            self._texts.append(value.text)
            self._patterns.append(value.glob)
            self._origin += value.origin
            self._is_pattern = True
        elif quoted or not self.separators:
            self.add(value.text, quoted=quoted, origin=value.origin)
        else:
            first = self.separators[0]
            pieces = value.text.translate(dict.fromkeys(map(ord, self.separators), first)).split(first)
            for number, piece in enumerate(pieces):
                if number:
                    self.cut()
                if piece:
                    self.add(piece, quoted=False, origin=value.origin)

    def add_list(self, values: Sequence[Word], *, quoted: bool) -> None:
        for number, value in enumerate(values):
            if number and self.separators:
                self.cut()
            elif number:
                self.add(" ", quoted=True)
            self.add_value(value, quoted=quoted)

    def add_pipe(self, content: Word) -> None:
        self.add(PIPE_PATH, quoted=True)
        self._origin += content.origin
        self._content = content

    def pattern(self) -> str:
        return "".join(self._patterns)

    def cut(self) -> None:
        if self._texts:
            pattern = self.pattern() if self._is_pattern else ""
            glob = pattern if "*" in pattern or "?" in pattern or "]" in pattern.partition("[")[2] else None
            text = "".join(self._texts)
            self.words.append(
                Word(text, source=self._source, glob=glob, origin=self._origin, content=self._content)
            )
        self._begin()

    def whole(self) -> Word:
        self.cut()
        return self.words[0] if self.words else Word("")


def expand(expansion: Expansion, token: Token) -> list[Word]:
    alternatives: Sequence[Sequence[Part]] = [token.parts]
    if any(isinstance(part, Text) and not part.quoted and "{" in part.text for part in token.parts):
        from hdr.shell.braces import expand_braces

        alternatives = expand_braces(token.parts, expansion.walker.budget)
    separators = expansion.scope.variables.get("IFS")
    fields = Fields(
        token.source, (separators[0].text or "\1") if separators and separators[0].known else _BLANKS
    )
    for parts in alternatives:
        add_parts(expansion, with_home(expansion, parts), fields)
        fields.cut()
    expansion.walker.budget.count(len(fields.words))
    if len(fields.words) == 1 and all(isinstance(part, Text) for part in token.parts):
        fields.words[0].span = token.span
    return fields.words


def expand_whole(expansion: Expansion, token: Token) -> Word:
    fields = Fields(token.source, "")
    add_parts(expansion, with_home(expansion, token.parts), fields)
    return fields.whole()


def expand_pattern(expansion: Expansion, token: Token) -> tuple[Word, str]:
    """The word, and the pattern that it is in `case` or `[[ ]]`."""
    fields = Fields(token.source, "")
    add_parts(expansion, with_home(expansion, token.parts), fields)
    pattern = HOLE if any(isinstance(part, Computed) for part in token.parts) else fields.pattern()
    word = fields.whole()
    return word, HOLE if word.glob else pattern


def add_parts(expansion: Expansion, parts: Sequence[Part], fields: Fields) -> None:
    for number, part in enumerate(parts):
        if isinstance(part, Text):
            fields.add(part.text, quoted=part.quoted, origin=expansion.frame.origin)
        elif isinstance(part, Parameter):
            from hdr.shell.variables import add_parameter

            add_parameter(expansion, part, fields, parts[number + 1 : number + 3])
        elif isinstance(part, Substitution):
            _add_substitution(expansion, part, fields)
        else:
            _add_computed(expansion, part, fields)


def _add_computed(expansion: Expansion, part: Computed, fields: Fields) -> None:
    inner = Fields("", "")
    add_parts(expansion, part.parts, inner)
    if part.value:
        from hdr.shell.variables import forget_assigned

        expansion.scope = forget_assigned(expansion.scope, inner.whole().text)
        fields.add(part.value, quoted=True)


def _add_substitution(expansion: Expansion, part: Substitution, fields: Fields) -> None:
    walker, frame = expansion.walker, expansion.frame
    sink: list[str] = []
    first = len(walker.commands)
    inner = (frame if expansion.passes_status else frame.aside()).but(redirects=(), sink=sink, shown=False)
    with walker.budget:
        walker.shell(part.body, expansion.scope.but(options=expansion.scope.options - {"errexit"}), inner)
    ran = walker.commands[first:]
    if len(ran) == 1 and not ran[0].words and ran[0].redirects[0].operator == "<":  # `$(<file)`
        sink.append(HOLE)
    output = Word("".join(sink), origin=ran)
    walker.budget.count(len(output.text) // 1000 + len(ran) // 10)
    if part.sign == "$":
        fields.add_value(Word(output.text.rstrip("\n"), origin=ran), quoted=part.quoted)
    else:
        fields.add_pipe(output)


def with_home(expansion: Expansion, parts: Sequence[Part]) -> Sequence[Part]:
    """Expand `~` at the start of a word, or after the `=` of one that looks like an assignment."""
    first = parts[0] if parts else None
    if not isinstance(first, Text) or first.quoted:
        return parts
    head, tilde, tail = first.text.partition("~")
    if not tilde or (head and not (head.endswith("=") and is_name(head[:-1]))):
        return parts
    user, slash, rest = tail.partition("/")
    if not slash and len(parts) > 1:
        return parts
    if user in ("", "+", "-"):
        home: Part = Parameter({"": "HOME", "+": "PWD", "-": "OLDPWD"}[user], True)
    elif expansion.frame.remote or not (user.isascii() and user.isprintable()):
        return parts
    else:
        home = Text(os.path.expanduser("~" + user), True)
    return [Text(head, False), home, Text(slash + rest, False), *parts[1:]]
