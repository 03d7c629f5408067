"""Turns a token into words: braces, `~`, parameters, substitutions and splitting."""

from __future__ import annotations

import os

from hdr.shell.model import PIPE_PATH, UNKNOWN, Word
from hdr.shell.scanner import is_name
from hdr.shell.syntax import Computed, Parameter, Substitution, Text, Token
from hdr.shell.variables import UNKNOWN_VALUE, element, forget_assigned, lookup
from hdr.shell.walk_state import literal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.shell.model import Command
    from hdr.shell.syntax import Assignment, Part
    from hdr.shell.walk_state import Expansion

_DEFAULTING = ("-", ":-", "=", ":=")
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
        if UNKNOWN in text:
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
    if word := literal(token):
        return [word]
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
    pattern = UNKNOWN if any(isinstance(part, Computed) for part in token.parts) else fields.pattern()
    word = fields.whole()
    return word, UNKNOWN if word.glob else pattern


def add_parts(expansion: Expansion, parts: Sequence[Part], fields: Fields) -> None:
    for number, part in enumerate(parts):
        if isinstance(part, Text):
            fields.add(part.text, quoted=part.quoted, origin=expansion.frame.origin)
        elif isinstance(part, Parameter):
            add_parameter(expansion, part, fields, parts[number + 1 : number + 3])
        elif isinstance(part, Substitution):
            _add_substitution(expansion, part, fields)
        else:
            _add_computed(expansion, part, fields)


def _add_computed(expansion: Expansion, part: Computed, fields: Fields) -> None:
    inner = Fields("", "")
    add_parts(expansion, part.parts, inner)
    if part.value:
        expansion.scope = forget_assigned(expansion.scope, inner.whole().text)
        fields.add(part.value, quoted=True)


def _add_substitution(expansion: Expansion, part: Substitution, fields: Fields) -> None:
    walker, frame = expansion.walker, expansion.frame
    sink: list[str] = []
    first = len(walker.commands)
    inner = (frame if expansion.passes_status else frame.optional()).replace(
        redirects=(), captured_output=sink, output_shown=False
    )
    with walker.budget.nested():
        walker.walk_subshell(
            part.body, expansion.scope.replace(options=expansion.scope.options - {"errexit"}), inner
        )
    ran = walker.commands[first:]
    if len(ran) == 1 and not ran[0].words and ran[0].redirects[0].operator == "<":  # `$(<file)`
        sink.append(UNKNOWN)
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

        argument = Fields("", "")
        add_parts(expansion, parameter.argument, argument)
        values = transformed(
            expansion, parameter, argument.pattern(), UNKNOWN_VALUE if values is None else values
        )
    if values is None:
        is_temporary = parameter.name == "TMPDIR" and not expansion.frame.remote and _names_a_child(following)
        values = [Word("/tmp")] if is_temporary else UNKNOWN_VALUE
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
            values = element(values, int(index)) if is_number else UNKNOWN_VALUE
    if parameter.prefix == "!" and values and is_name(values[0].text) and not _selector(parameter):
        return (lookup(expansion, values[0].text) or UNKNOWN_VALUE)[:1]
    return UNKNOWN_VALUE if parameter.prefix else values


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
    if values is None or (text and not text.strip(UNKNOWN)):
        return UNKNOWN_VALUE if values is None or sign == "+" else values
    is_set = bool(text if parameter.operator[0] == ":" else values)
    if is_set != (sign == "+"):
        return values if is_set else []
    if sign == "=":
        expansion.scope = expansion.scope.with_variable(parameter.name, other.words or [Word("")])
    return other.words


def assign(expansion: Expansion, assignment: Assignment) -> Word:
    """Set a variable. Returns its value as a program would get it."""
    values = [expand_whole(expansion, assignment)]
    if assignment.elements is not None:
        values = [word for token in assignment.elements for word in expand(expansion, token)]
        if any(token.source.startswith("[") for token in assignment.elements):
            values = [
                *UNKNOWN_VALUE,
                *[Word(value.text.partition("]=")[2] or value.text) for value in values],
            ]
    earlier = lookup(expansion, assignment.name)
    if assignment.index is not None:
        expand_whole(expansion, Token(assignment.index, ""))
        values = [*UNKNOWN_VALUE, *(earlier or ()), *values]
    elif assignment.appends and assignment.elements is not None:
        values = [*(earlier or ()), *values]
    elif assignment.appends:
        first, *rest = (UNKNOWN_VALUE if earlier is None else earlier) or [Word("")]
        values = [Word(first.text + values[0].text, origin=[*first.origin[-20:], *values[0].origin]), *rest]
    expansion.walker.budget.count(sum(1 + len(value.text) // 1000 for value in values))
    expansion.scope = expansion.scope.with_variable(assignment.name, values)
    expansion.walker.assigned.add(assignment.name)
    return values[0] if values else Word("")
