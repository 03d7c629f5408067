"""Turns a token into words: braces, `~`, parameters, substitutions and splitting."""

from __future__ import annotations

import os

from hdr.shell.model import PIPE_PATH, UNKNOWN, Command, Word
from hdr.shell.scanner import is_name
from hdr.shell.syntax import Assignment, Computed, Parameter, Part, Substitution, Text, Token, literal_word
from hdr.shell.walk_state import Expansion
from hdr.util.hints import Sequence

_BLANKS = " \t\n"
_ESCAPED = {ord(character): "\\" + character for character in "\\*?[]"}


class Fields:
    """Builds the words that one token expands to, piece by piece."""

    def __init__(self, source: str, separators: str) -> None:
        self.separators = separators  # empty where nothing is split or globbed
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
        if value.glob:  # a loop's variable that stands for every match of a glob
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
                    self.end_word()
                if piece:
                    self.add(piece, quoted=False, origin=value.origin)

    def add_list(self, values: Sequence[Word], *, quoted: bool) -> None:
        for number, value in enumerate(values):
            if number and self.separators:
                self.end_word()
            elif number:
                self.add(" ", quoted=True)
            self.add_value(value, quoted=quoted)

    def add_pipe(self, content: Word) -> None:
        self.add(PIPE_PATH, quoted=True)
        self._origin += content.origin
        self._content = content

    def pattern(self) -> str:
        return "".join(self._patterns)

    def end_word(self) -> None:
        if self._texts:
            pattern = self.pattern() if self._is_pattern else ""
            glob = pattern if "*" in pattern or "?" in pattern or "]" in pattern.partition("[")[2] else None
            text = "".join(self._texts)
            self.words.append(
                Word(text, source=self._source, glob=glob, origin=self._origin, content=self._content)
            )
        self._begin()

    def single_word(self) -> Word:
        self.end_word()
        return self.words[0] if self.words else Word("")


def expand(expansion: Expansion, token: Token) -> list[Word]:
    if word := literal_word(token):
        return [word]
    alternatives: Sequence[Sequence[Part]] = [token.parts]
    if any(isinstance(part, Text) and not part.quoted and "{" in part.text for part in token.parts):
        from hdr.shell.braces import expand_braces

        alternatives = expand_braces(token.parts, expansion.walker.budget)
    ifs = expansion.scope.variables.get("IFS")
    # An empty `IFS` stops splitting but not globbing, so a character that never occurs stands for it.
    fields = Fields(token.source, (ifs[0].text or "\1") if ifs and ifs[0].known else _BLANKS)
    for parts in alternatives:
        add_parts(expansion, _expand_tilde(expansion, parts), fields)
        fields.end_word()
    expansion.walker.budget.count(len(fields.words))
    if len(fields.words) == 1 and all(isinstance(part, Text) for part in token.parts):
        fields.words[0].span = token.span
    return fields.words


def expand_unsplit(expansion: Expansion, token: Token) -> Word:
    fields = Fields(token.source, "")
    add_parts(expansion, _expand_tilde(expansion, token.parts), fields)
    return fields.single_word()


def expand_pattern(expansion: Expansion, token: Token) -> tuple[Word, str]:
    """Return the word, and its text as a pattern of `case` or `[[ ]]`."""
    fields = Fields(token.source, "")
    add_parts(expansion, _expand_tilde(expansion, token.parts), fields)
    pattern = UNKNOWN if any(isinstance(part, Computed) for part in token.parts) else fields.pattern()
    word = fields.single_word()
    return word, UNKNOWN if word.glob else pattern


def add_parts(expansion: Expansion, parts: Sequence[Part], fields: Fields) -> None:
    for number, part in enumerate(parts):
        if isinstance(part, Text):
            fields.add(part.text, quoted=part.quoted, origin=expansion.frame.origin)
        elif isinstance(part, Parameter):
            _add_parameter(expansion, part, fields, parts[number + 1 : number + 3])
        elif isinstance(part, Substitution):
            _add_substitution(expansion, part, fields)
        else:
            _add_computed(expansion, part, fields)


def _add_computed(expansion: Expansion, part: Computed, fields: Fields) -> None:
    inner = Fields("", "")
    add_parts(expansion, part.parts, inner)
    if part.value:
        from hdr.shell.variables import forget_assigned

        expansion.scope = forget_assigned(expansion.scope, inner.single_word().text)
        fields.add(part.value, quoted=True)


def _add_substitution(expansion: Expansion, part: Substitution, fields: Fields) -> None:
    walker, frame = expansion.walker, expansion.frame
    captured: list[str] = []
    first = len(walker.commands)
    inner = (frame if expansion.passes_status else frame.optional()).replace(
        redirects=(), captured_output=captured, output_shown=False
    )
    with walker.budget.nested():
        walker.walk_subshell(
            part.body, expansion.scope.replace(options=expansion.scope.options - {"errexit"}), inner
        )
    ran = walker.commands[first:]
    if len(ran) == 1 and not ran[0].words and ran[0].redirects[0].operator == "<":  # `$(<file)`
        captured.append(UNKNOWN)
    output = Word("".join(captured), origin=ran)
    walker.budget.count(len(output.text) // 1000 + len(ran) // 10)
    if part.sign == "$":
        fields.add_value(Word(output.text.rstrip("\n"), origin=ran), quoted=part.quoted)
    else:
        fields.add_pipe(output)


def _expand_tilde(expansion: Expansion, parts: Sequence[Part]) -> Sequence[Part]:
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


def _add_parameter(
    expansion: Expansion, parameter: Parameter, fields: Fields, following: Sequence[Part]
) -> None:
    from hdr.shell.variables import UNKNOWN_VALUE, is_safe_tmpdir_use, parameter_values, whole_array_subscript

    operator, subscript, index = parameter.operator, whole_array_subscript(parameter), "0"
    if parameter.index is not None and not subscript:
        index = expand_unsplit(expansion, Token(parameter.index, "")).text
    values = parameter_values(expansion, parameter, index)
    if operator.lstrip(":") in ("-", "=", "+", "?"):
        values = _apply_presence_test(expansion, parameter, values, fields)
    elif operator:
        from hdr.shell.trimming import transform_values

        argument = Fields("", "")
        add_parts(expansion, parameter.argument, argument)
        values = UNKNOWN_VALUE if values is None else values
        values = transform_values(expansion, parameter, argument.pattern(), values)
    if values is None:
        is_tmpdir = parameter.name == "TMPDIR" and not expansion.frame.remote
        values = [Word("/tmp")] if is_tmpdir and is_safe_tmpdir_use(following) else UNKNOWN_VALUE
    expansion.walker.budget.count(sum(1 + len(value.text) // 1000 for value in values))
    if parameter.quoted and subscript != "@":
        if len(values) != 1:
            origin = [command for value in values for command in value.origin]
            values = [Word(" ".join([value.text for value in values]), origin=origin)]
        fields.add_value(values[0], quoted=True)
    else:
        fields.add_list(values, quoted=parameter.quoted)


def _apply_presence_test(
    expansion: Expansion, parameter: Parameter, values: Sequence[Word] | None, fields: Fields
) -> Sequence[Word] | None:
    """Expand `${x:-a}`, `${x:=a}`, `${x:+a}` or `${x:?a}`, or their forms without the colon."""
    sign = parameter.operator[-1]
    if values is None and sign in "-=" and parameter.name not in expansion.walker.environ:
        values = []  # the text has a default for it, and nothing suggests that it is set
    alternative = Fields("", "" if sign == "=" else fields.separators)
    add_parts(expansion, _expand_tilde(expansion, parameter.argument), alternative)
    alternative.end_word()
    text = "".join([value.text for value in values or ()])
    if sign == "?":
        is_missing = values is not None and not (text if parameter.operator == ":?" else values)
        expansion.aborts |= is_missing
        return values
    if values is None or (text and not text.strip(UNKNOWN)):
        return [Word(UNKNOWN)] if values is None or sign == "+" else values
    is_set = bool(text if parameter.operator[0] == ":" else values)
    if is_set != (sign == "+"):
        return values if is_set else []
    if sign == "=":
        expansion.scope = expansion.scope.with_variable(parameter.name, alternative.words or [Word("")])
    return alternative.words


def assign(expansion: Expansion, assignment: Assignment) -> Word:
    """Set a variable, and return its value as a program would get it."""
    from hdr.shell.variables import store

    values = [expand_unsplit(expansion, assignment)]
    if assignment.elements is not None:
        values = [word for token in assignment.elements for word in expand(expansion, token)]
    if assignment.index is not None:  # only for the commands that the index may run
        expand_unsplit(expansion, Token(assignment.index, ""))
    return store(expansion, assignment, values)
