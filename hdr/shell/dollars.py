"""Reads what starts with `$`, a backtick, `<(` or `>(`, and other bracketed parts of a word."""

from __future__ import annotations

from hdr.shell.model import UNKNOWN, BadSyntax
from hdr.shell.scanner import Scanner, add_text
from hdr.shell.syntax import Computed, Parameter, Part, Script, Substitution, Text

_ONE_LETTER_NAMES = tuple("0123456789@*#?-$!")
_OPERATORS = (":-", ":=", ":?", ":+", "##", "%%", "//", "/#", "/%", "^^", ",,", *"-=?+#%/^,:@")
_QUOTING = frozenset("'\"\\$`")
_ENDS_BACKTICKS = frozenset("`\\")
_ENDS_ANSI = frozenset("'\\")


def read_expansion(scanner: Scanner, parts: list[Part], quoted: bool) -> None:
    start, sign = scanner.at, scanner.peek()
    scanner.at += 1
    if sign == "`":
        parts.append(_backticks(scanner, quoted))
        return
    if sign == "(":  # `!(a|b)` and the like are treated as `*`, which matches at least as much
        before = parts.pop()
        assert isinstance(before, Text)
        parts += [Text(before.text[:-1] + "*", False), Computed(read_balanced(scanner, "(", ")"), "")]
        return
    while scanner.take("\\\n"):
        pass
    following = scanner.peek()
    if sign == "$" and (expression := read_arithmetic(scanner)) is not None:
        parts.append(Computed(expression, UNKNOWN))
    elif scanner.take("("):
        parts.append(Substitution(sign, _substitution(scanner), quoted))
    elif scanner.take("{"):
        parts.append(_braced_parameter(scanner, quoted))
    elif scanner.take("["):
        parts.append(Computed(read_balanced(scanner, "[", "]"), UNKNOWN))
    elif name := scanner.take_any(_ONE_LETTER_NAMES) or scanner.name():
        parts.append(parameter := Parameter(name, quoted))
        if scanner.is_zsh and scanner.peek() in ("[", ":"):
            from hdr.shell.zsh import read_parameter_suffix

            read_parameter_suffix(scanner, parameter)
    elif following == "'" and not quoted:
        parts.append(_ansi_quoted(scanner, start))
    elif following != '"' or quoted:
        add_text(parts, "$", quoted)


def read_arithmetic(scanner: Scanner) -> list[Part] | None:
    """Read `((...))`, unless it turns out to be a subshell inside parentheses."""
    start, heredocs = scanner.at, list(scanner.heredocs)
    if start in scanner.not_arithmetic or not scanner.take("(("):
        return None
    try:
        parts = read_balanced(scanner, "(", ")", expands_in_quotes=True)
        if scanner.take(")"):
            return parts
    except BadSyntax:
        pass
    scanner.budget.count_text(scanner.text[start : scanner.at])
    scanner.not_arithmetic.add(start)
    scanner.at, scanner.heredocs = start, heredocs
    return None


def read_balanced(
    scanner: Scanner, opener: str, closer: str, *, expands_in_quotes: bool = False
) -> list[Part]:
    """Read up to and including the `closer` that matches the `opener` just read."""
    start, depth = scanner.at, 1
    stops = _QUOTING | {opener, closer}
    parts: list[Part] = []
    while True:
        if plain := scanner.read_until(stops):
            add_text(parts, plain, False)
        character = scanner.peek()
        if not character:
            raise scanner.error(f"a {opener} is never closed", start)
        if character == "'" and expands_in_quotes:
            _single_quotes_with_expansions(scanner, parts)
        elif character in _QUOTING:
            scanner.read_special(parts)
        else:
            scanner.at += 1
            depth += 1 if character == opener else -1
            if not depth:
                return parts
            add_text(parts, character, False)


def _substitution(scanner: Scanner) -> Script:
    """Read commands up to and including a closing parenthesis."""
    start, outer_heredocs, was_in_substitution = scanner.at, scanner.heredocs, scanner.in_substitution
    scanner.heredocs, scanner.in_substitution = [], True
    try:
        script = scanner.script()
    finally:
        scanner.heredocs, scanner.in_substitution = outer_heredocs + scanner.heredocs, was_in_substitution
    scanner.close_parenthesis(start)
    return script


def parse_expansions(scanner: Scanner, text: str) -> list[Part]:
    """Return the parts of text such as a heredoc's body. As in bash, a syntax error ends it."""
    parts: list[Part] = []
    try:
        scanner.parser_for(text).read_double_quoted(parts, "")
    except BadSyntax:
        parts.append(Text(UNKNOWN, True))
    return parts


def _single_quotes_with_expansions(scanner: Scanner, parts: list[Part]) -> None:
    """In arithmetic and in `"${x:-...}"`, single quotes hide a bracket but not an expansion."""
    start = scanner.at
    scanner.read_special([])
    parts += parse_expansions(scanner, scanner.text[start : scanner.at])


def _braced_parameter(scanner: Scanner, quoted: bool) -> Part:
    start = scanner.at
    prefix = "" if scanner.peek(2).endswith("}") else scanner.take_any(("#", "!"))
    is_split = scanner.is_zsh and bool(scanner.take_any(("=", "~")))
    name = scanner.name()
    if not name and scanner.peek(2) not in ("$(", "${"):
        name = scanner.take_any(_ONE_LETTER_NAMES)
    parameter = Parameter(name, quoted, prefix, is_split=is_split)
    if scanner.take("["):
        parameter.index = _parts_until(scanner, "]}", True, start)
        scanner.take("]")
    parameter.operator = scanner.take_any(_OPERATORS)
    is_pattern = parameter.operator[:1] in ("#", "%", "/", "^", ",")
    parameter.argument = _parts_until(scanner, "}", quoted and not is_pattern, start)
    scanner.at += 1
    if not name or (parameter.argument and not parameter.operator):
        return Computed([*(parameter.index or ()), *parameter.argument], UNKNOWN)
    return parameter


def _parts_until(scanner: Scanner, closers: str, quoted: bool, start: int) -> list[Part]:
    stops = _QUOTING | set(closers) | set("" if quoted else "<>")
    parts: list[Part] = []
    while True:
        if plain := scanner.read_until(stops):
            add_text(parts, plain, quoted)
        character = scanner.peek()
        if not character:
            raise scanner.error("a ${ is never closed", start)
        if character in closers:
            return parts
        if character == "'" and quoted:
            _single_quotes_with_expansions(scanner, parts)
        elif character in "$`" and scanner.peek(2) != "$'":
            scanner.expansion(parts, quoted)
        elif scanner.at_word():
            scanner.read_special(parts)
        else:
            add_text(parts, character, quoted)
            scanner.at += 1


def _backticks(scanner: Scanner, quoted: bool) -> Substitution:
    start, pieces = scanner.at, []
    while True:
        pieces.append(scanner.read_until(_ENDS_BACKTICKS))
        if scanner.take("`"):
            return Substitution("$", scanner.parser_for("".join(pieces)).parse_all(forgiving=True), quoted)
        pair = scanner.peek(2)
        if len(pair) < 2:
            raise scanner.error("a ` is never closed", start)
        pieces.append(pair[1] if pair[1] in "$`\\" or (quoted and pair[1] == '"') else pair)
        scanner.at += 2


def _ansi_quoted(scanner: Scanner, start: int) -> Text:
    from hdr.shell.escapes import unescape

    scanner.at += 1
    first = scanner.at
    while True:
        scanner.read_until(_ENDS_ANSI)
        if scanner.take("'"):
            return Text(unescape(scanner.text[first : scanner.at - 1], ends_at_nul=True), True)
        if not scanner.peek():
            raise scanner.error("a $' is never closed", start)
        scanner.at = min(scanner.at + 2, len(scanner.text))
