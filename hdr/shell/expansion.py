"""Turns a token into words (braces, `~`, variables, substitutions, splitting), and assigns variables."""

from __future__ import annotations

import os

from hdr.shell.model import PIPE_PATH, UNKNOWN, Command, Word
from hdr.shell.scanner import NAME_CHARACTERS, is_name
from hdr.shell.syntax import (
    Assignment,
    Computed,
    GlobQualifiers,
    Parameter,
    Part,
    Substitution,
    Text,
    Token,
    literal_word,
)
from hdr.shell.walk_state import ARGUMENTS, ZSH, Expansion, Scope
from hdr.util.hints import Sequence

_BLANKS = " \t\n"
_ESCAPED = {ord(character): "\\" + character for character in "\\*?[]"}
# The hook's environment is not that of the agent's shell. Only these are taken to be the same in both.
_FROM_ENVIRONMENT = ("HOME", "TMPDIR", "USER", "LOGNAME")
_ASSUMED_VALUES = {
    "IFS": _BLANKS,
    "SHELL": "/bin/sh",
    "BASH": "/bin/bash",
    # Scripts use these to make a new file name. No process has this number.
    **dict.fromkeys(["$", "BASHPID", "RANDOM", "SRANDOM"], "4194305"),
}
_UNKNOWN_VALUE = (Word(UNKNOWN),)


class _Fields:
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
        self._unknowns: list[str] = []
        self._content: Word | None = None
        self._is_pattern = False

    def add(
        self, text: str, *, quoted: bool, origin: Sequence[Command] = (), unknowns: Sequence[str] = ()
    ) -> None:
        self._texts.append(text)
        self._patterns.append(text.translate(_ESCAPED) if quoted else text)
        if UNKNOWN in text:
            self._origin += origin
            self._unknowns += unknowns or [""] * text.count(UNKNOWN)
        if self.separators and not quoted and ("*" in text or "?" in text or "[" in text):
            self._is_pattern = True

    def add_value(self, value: Word, *, quoted: bool) -> None:
        if value.glob:  # a loop's variable that stands for every match of a glob
            self._texts.append(value.text)
            self._patterns.append(value.glob)
            self._origin += value.origin
            self._unknowns += [""] * value.text.count(UNKNOWN)
            self._is_pattern = True
        elif quoted or not self.separators:
            self.add(value.text, quoted=quoted, origin=value.origin, unknowns=value.unknowns)
        else:
            first = self.separators[0]
            pieces = value.text.translate(dict.fromkeys(map(ord, self.separators), first)).split(first)
            unknowns = value.unknowns
            for number, piece in enumerate(pieces):
                if number:
                    self.end_word()
                if piece:
                    count = piece.count(UNKNOWN)
                    self.add(piece, quoted=False, origin=value.origin, unknowns=unknowns[:count])
                    unknowns = unknowns[count:]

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
            word = Word("".join(self._texts), source=self._source, glob=glob, origin=self._origin)
            word.content, word.unknowns = self._content, self._unknowns if any(self._unknowns) else ()
            self.words.append(word)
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
    fields = _Fields(token.source, (ifs[0].text or "\1") if ifs and ifs[0].known else _BLANKS)
    for parts in alternatives:
        _add_parts(expansion, _expand_tilde(expansion, parts), fields)
        fields.end_word()
    expansion.walker.budget.count(len(fields.words))
    if token.parts and isinstance(last := token.parts[-1], GlobQualifiers):
        from hdr.shell.zsh import qualified

        cwd = None if expansion.frame.remote else expansion.scope.cwd
        return [found for word in fields.words for found in qualified(word, last.letters, cwd)]
    if len(fields.words) == 1 and all(isinstance(part, Text) for part in token.parts):
        fields.words[0].span = token.span
    return fields.words


def _unsplit(expansion: Expansion, parts: Sequence[Part], source: str = "") -> _Fields:
    fields = _Fields(source, "")
    _add_parts(expansion, parts, fields)
    return fields


def expand_unsplit(expansion: Expansion, token: Token) -> Word:
    return _unsplit(expansion, _expand_tilde(expansion, token.parts), token.source).single_word()


def expand_pattern(expansion: Expansion, token: Token) -> tuple[Word, str]:
    """Return the word, and its text as a pattern of `case` or `[[ ]]`."""
    fields = _unsplit(expansion, _expand_tilde(expansion, token.parts), token.source)
    pattern = UNKNOWN if any(isinstance(part, Computed) for part in token.parts) else fields.pattern()
    word = fields.single_word()
    return word, UNKNOWN if word.glob else pattern


def _add_parts(expansion: Expansion, parts: Sequence[Part], fields: _Fields) -> None:
    for number, part in enumerate(parts):
        if isinstance(part, Text):
            fields.add(part.text, quoted=part.quoted, origin=expansion.frame.origin)
        elif isinstance(part, Parameter):
            _add_parameter(expansion, part, fields, parts[number + 1 : number + 3])
        elif isinstance(part, Substitution):
            _add_substitution(expansion, part, fields)
        else:
            expression = _unsplit(expansion, part.parts).single_word()
            if part.value:
                expansion.scope = forget_assigned(expansion.scope, expression.text)
                fields.add(part.value, quoted=True)


def _add_substitution(expansion: Expansion, part: Substitution, fields: _Fields) -> None:
    walker, frame = expansion.walker, expansion.frame
    captured: list[str] = []
    first = len(walker.commands)
    inner = (frame if expansion.passes_status else frame.optional()).replace(redirects=()).capturing(captured)
    scope = expansion.scope.replace(options=expansion.scope.options - {"errexit"})
    with walker.budget.nested():
        walker.walk_subshell(part.body, scope, inner)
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
    expansion: Expansion, parameter: Parameter, fields: _Fields, following: Sequence[Part]
) -> None:
    is_zsh = ZSH in expansion.scope.options
    is_plain_name = parameter.index is None and is_name(parameter.name)
    if is_zsh and is_plain_name and len(_lookup(expansion, parameter.name) or ()) > 1:
        parameter = parameter.replace(index=[Text("*", False)])  # `$a` is the whole array
    operator, subscript, index = parameter.operator, _whole_array_subscript(parameter), "0"
    if parameter.index is not None and not subscript:
        index = expand_unsplit(expansion, Token(parameter.index, "")).text
        if is_zsh:
            from hdr.shell.zsh import bash_index

            index = bash_index(index)
    values = _parameter_values(expansion, parameter, index)
    if operator.lstrip(":") in ("-", "=", "+", "?"):
        values = _apply_presence_test(expansion, parameter, values, fields)
    elif (
        is_zsh
        and operator == ":"
        and (text := _unsplit(expansion, parameter.argument).pattern())[:1].isalpha()
    ):
        from hdr.shell.zsh import modified

        values = modified(_UNKNOWN_VALUE if values is None else values, text, expansion.scope.cwd)
    elif operator:
        from hdr.shell.trimming import transform_values

        pattern = _unsplit(expansion, parameter.argument).pattern()
        values = transform_values(expansion, parameter, pattern, _UNKNOWN_VALUE if values is None else values)
    if values is None:
        is_tmpdir = parameter.name == "TMPDIR" and not expansion.frame.remote
        inherited = Word(UNKNOWN, unknowns=[parameter.name])
        values = [Word("/tmp") if is_tmpdir and _is_safe_tmpdir_use(following) else inherited]
    expansion.walker.budget.count(sum(1 + len(value.text) // 1000 for value in values))
    if parameter.quoted and subscript != "@":
        if len(values) != 1:
            origin = [command for value in values for command in value.origin]
            values = [Word(" ".join([value.text for value in values]), origin=origin)]
        fields.add_value(values[0], quoted=True)
    elif is_zsh and not (parameter.quoted or parameter.is_split):
        fields.add_list([value for value in values if value.text], quoted=True)
    else:
        fields.add_list(values, quoted=parameter.quoted)


def _apply_presence_test(
    expansion: Expansion, parameter: Parameter, values: Sequence[Word] | None, fields: _Fields
) -> Sequence[Word] | None:
    """Expand `${x:-a}`, `${x:=a}`, `${x:+a}` or `${x:?a}`, or their forms without the colon."""
    sign = parameter.operator[-1]
    if values is None and sign in "-=" and parameter.name not in expansion.walker.environ:
        values = []  # the text has a default for it, and nothing suggests that it is set
    alternative = _Fields("", "" if sign == "=" else fields.separators)
    _add_parts(expansion, _expand_tilde(expansion, parameter.argument), alternative)
    alternative.end_word()
    text = "".join([value.text for value in values or ()])
    if sign == "?":
        is_missing = values is not None and not (text if parameter.operator == ":?" else values)
        expansion.aborts |= is_missing
        return values
    if values is None or (text and not text.strip(UNKNOWN)):
        unknown = Word(UNKNOWN, unknowns=() if sign == "+" else [parameter.name])
        return [unknown] if values is None or sign == "+" else values
    is_set = bool(text if parameter.operator[0] == ":" else values)
    if is_set != (sign == "+"):
        return values if is_set else []
    if sign == "=":
        expansion.scope = expansion.scope.with_variable(parameter.name, alternative.words or [Word("")])
    return alternative.words


def assign(expansion: Expansion, assignment: Assignment) -> Word:
    """Set a variable, and return its value as a program would get it."""
    values = [expand_unsplit(expansion, assignment)]
    if assignment.elements is not None:
        values = [word for token in assignment.elements for word in expand(expansion, token)]
    if assignment.index is not None:  # only for the commands that the index may run
        expand_unsplit(expansion, Token(assignment.index, ""))
    # Indexes are not tracked. An unknown first element makes the position of every other one unknown.
    if any(token.source.startswith("[") for token in assignment.elements or ()):
        values = [*_UNKNOWN_VALUE, *[Word(value.text.partition("]=")[2] or value.text) for value in values]]
    earlier = _lookup(expansion, assignment.name)
    if assignment.index is not None:
        values = [*_UNKNOWN_VALUE, *(earlier or ()), *values]
    elif assignment.appends and assignment.elements is not None:
        values = [*(earlier or ()), *values]
    elif assignment.appends:
        first, *rest = (_UNKNOWN_VALUE if earlier is None else earlier) or [Word("")]
        values = [Word(first.text + values[0].text, origin=[*first.origin[-20:], *values[0].origin]), *rest]
    expansion.walker.budget.count(sum(1 + len(value.text) // 1000 for value in values))
    expansion.scope = expansion.scope.with_variable(assignment.name, values)
    expansion.walker.assigned.add(assignment.name)
    return values[0] if values else Word("")


def _lookup(expansion: Expansion, name: str) -> Sequence[Word] | None:
    """Return a variable's elements: an empty list if it is unset, and None if nothing is known of it."""
    scope, environ = expansion.scope, expansion.walker.environ
    if name in scope.variables:
        return scope.variables[name]
    if name == "PWD":
        return [Word(scope.cwd or UNKNOWN)]
    if name in _ASSUMED_VALUES:
        return [Word(_ASSUMED_VALUES[name])]
    if expansion.frame.remote:
        return [Word("~")] if name == "HOME" else None
    if (name in _FROM_ENVIRONMENT or name.startswith("XDG_")) and environ.get(name):
        return [Word(environ[name])]
    if name in ("*", "#") or (name.isdigit() and name != "0" and len(name) < 6):
        return _arguments(scope.variables.get(ARGUMENTS), name)
    # A variable that the text sets only in another branch or shell is empty here.
    return [] if name in expansion.walker.assigned and name not in environ else None


def _arguments(arguments: Sequence[Word] | None, name: str) -> Sequence[Word] | None:
    """Return the value of `$*`, `$#`, or `$1` and the like."""
    if name == "*" or arguments is None:
        return arguments
    if name == "#":
        return [Word(str(len(arguments)))] if all(word.is_literal for word in arguments) else _UNKNOWN_VALUE
    return _element(arguments, int(name) - 1)


def _element(values: Sequence[Word], index: int) -> Sequence[Word]:
    """Return the element at an index. An unknown word or a glob before it makes the result unknown."""
    if index < 0:
        return values[index:][:1] if all(word.is_literal for word in values[index:]) else _UNKNOWN_VALUE
    if index < len(values) and all(word.is_literal or word.source[:1] == '"' for word in values[:index]):
        return values[index : index + 1]
    uncountable = [word for word in values[:index] if not word.is_literal]
    return [Word(UNKNOWN, origin=uncountable[0].origin)] if uncountable else []


def _is_safe_tmpdir_use(following: Sequence[Part]) -> bool:
    """`$TMPDIR/name` is harmless even if the variable is unset. `$TMPDIR/*` is not."""
    text = "".join([part.text if isinstance(part, Text) else "x" for part in following])
    return not text.startswith("/") or text.lstrip("/")[:1] not in ("", "*", "?", "[")


def _whole_array_subscript(parameter: Parameter) -> str:
    """Return `@` or `*` if the parameter means all elements, and otherwise an empty string."""
    index = parameter.index
    text = index[0].text if index and len(index) == 1 and isinstance(index[0], Text) else parameter.name
    return text if text in ("@", "*") else ""


def _parameter_values(expansion: Expansion, parameter: Parameter, index: str) -> Sequence[Word] | None:
    """Return the elements that a parameter selects, before its operator applies, or None if unknown."""
    values, is_whole_array = _lookup(expansion, parameter.name), _whole_array_subscript(parameter)
    if values is not None and not is_whole_array:
        is_number = index.removeprefix("-").isdecimal() and len(index) < 6
        values = _element(values, int(index)) if is_number else _UNKNOWN_VALUE
    if parameter.prefix == "!" and values and is_name(values[0].text) and not is_whole_array:
        return (_lookup(expansion, values[0].text) or _UNKNOWN_VALUE)[:1]
    return _UNKNOWN_VALUE if parameter.prefix else values


def forget_assigned(scope: Scope, expression: str) -> Scope:
    """Return the scope with all variables of an arithmetic expression unknown, if it assigns."""
    changes = expression.replace("==", "").replace("!=", "").replace(" <=", "").replace(" >=", "")
    if "=" not in changes and "++" not in changes and "--" not in changes:
        return scope
    names = "".join([c if c in NAME_CHARACTERS else " " for c in expression]).split()
    return scope.with_unknown([name for name in names if is_name(name)])
