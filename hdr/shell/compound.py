"""The compound commands of bash, and the functions that parse them."""

from __future__ import annotations

from hdr.shell.dollars import read_arithmetic, read_balanced
from hdr.shell.model import UNKNOWN
from hdr.shell.scanner import OPENING_KEYWORDS, Scanner
from hdr.shell.syntax import CommandGroup, Compound, Computed, Node, Part, Script, Text, Token
from hdr.util.hints import Callable, Sequence, fast_dataclass


@fast_dataclass
class Conditional(Compound):
    """`[[ ... ]]` or `(( ... ))`."""

    tokens: Sequence[Token]
    is_arithmetic: bool
    is_conditional = True


@fast_dataclass
class If(Compound):
    branches: Sequence[tuple[Script, Script]]
    otherwise: Script | None


@fast_dataclass
class While(Compound):
    """Also `until`, and `for ((...))`."""

    condition: Node
    body: Script
    is_until: bool


@fast_dataclass
class For(Compound):
    """Also `select`. With no `words` it loops over the arguments."""

    name: str
    words: Sequence[Token] | None
    body: Script


@fast_dataclass
class Case(Compound):
    """Each arm is its patterns, its commands, and whether the next arm may follow it."""

    subject: Token
    arms: Sequence[tuple[Sequence[Token], Script, bool]]


@fast_dataclass
class FunctionDefinition(Compound):
    name: str
    body: Node


def read_compound(parser: Scanner) -> Compound:
    word = parser.keyword()
    if word not in _READERS:
        raise parser.unexpected()
    parser.take_keyword(word)
    with parser.budget.nested():
        node = _READERS[word](parser)
    redirections = []
    while parser.skip_blanks() and (redirection := parser.redirection()):
        redirections.append(redirection)
    node.redirections = redirections
    return node


def read_function(parser: Scanner, name: Token, *, has_keyword: bool = False) -> FunctionDefinition:
    """Read the rest of a definition, after the function's name."""
    start = parser.at
    if parser.take("(") and not (parser.skip_blanks() and parser.take(")")):
        parser.at = start
        if not has_keyword:  # after `function f`, the parenthesis may open the body
            raise parser.unexpected()
    parser.skip_lines()
    if not _at_compound(parser):
        raise parser.unexpected()
    return FunctionDefinition(name.source, read_compound(parser))


def _at_compound(parser: Scanner) -> bool:
    return parser.peek() == "(" or parser.keyword() in OPENING_KEYWORDS


def _expect(parser: Scanner, word: str) -> None:
    if not parser.take_keyword(word):
        raise parser.unexpected() if parser.peek() else parser.error(f"`{word}` is missing")


def _body(parser: Scanner, closer: str = "") -> Script:
    script = parser.script()
    if not script.items:
        raise parser.unexpected()
    if closer:
        _expect(parser, closer)
    return script


def _arithmetic_command(expression: Sequence[Part]) -> Conditional:
    return Conditional([Token([Computed(expression, UNKNOWN)], "")], is_arithmetic=True)


def _parentheses(parser: Scanner) -> Compound:
    if (expression := read_arithmetic(parser)) is not None:
        return _arithmetic_command(expression)
    start = parser.at
    parser.at += 1
    body = _body(parser)
    parser.close_parenthesis(start)
    return CommandGroup(body, is_subshell=True)


def _if(parser: Scanner) -> Compound:
    branches = [(_body(parser, "then"), _body(parser))]
    while parser.take_keyword("elif"):
        branches.append((_body(parser, "then"), _body(parser)))
    otherwise = _body(parser) if parser.take_keyword("else") else None
    _expect(parser, "fi")
    return If(branches, otherwise)


def _for(parser: Scanner) -> Compound:
    parser.skip_blanks()
    if (expression := read_arithmetic(parser)) is not None:
        return While(_arithmetic_command(expression), _loop_body(parser), is_until=False)
    name, words = parser.required_token(), None
    parser.skip_lines()
    if parser.take_keyword("in"):
        words = []
        while parser.skip_blanks() not in (";", "\n"):
            words.append(parser.required_token())
    return For(name.source, words, _loop_body(parser))


def _loop_body(parser: Scanner) -> Script:
    parser.skip_blanks()
    parser.take(";")
    parser.skip_lines()
    if parser.take_keyword("{"):
        return _body(parser, "}")
    _expect(parser, "do")
    return _body(parser, "done")


def _case(parser: Scanner) -> Compound:
    subject = parser.required_token()
    parser.skip_lines()
    _expect(parser, "in")
    arms = []
    while parser.skip_lines() and parser.keyword() != "esac":
        parser.take("(")
        patterns = [parser.required_token()]
        while parser.skip_blanks() and parser.take("|"):
            patterns.append(parser.required_token())
        if not parser.take(")"):
            raise parser.unexpected()
        body = parser.script()
        falls_through = parser.take(";;&") or parser.take(";&")
        arms.append((patterns, body, falls_through))
        if not falls_through and not parser.take(";;"):
            break
    _expect(parser, "esac")
    return Case(subject, arms)


def _conditional(parser: Scanner) -> Compound:
    tokens = []
    while parser.skip_lines() and parser.keyword() != "]]":
        if parser.at_word():
            tokens.append(parser.token())
            if tokens[-1].source == "=~":
                tokens.append(Token(_regular_expression(parser), ""))
        elif operator := parser.take_any(("&&", "||", "(", ")", "<", ">")):
            parser.budget.count()
            tokens.append(Token([Text(operator, True)], operator))
        else:
            raise parser.unexpected()
    _expect(parser, "]]")
    return Conditional(tokens, is_arithmetic=False)


def _regular_expression(parser: Scanner) -> list[Part]:
    """Read the word after `=~`, which may contain `|` and anything in parentheses."""
    parts: list[Part] = []
    parser.skip_blanks()
    while True:
        if parser.take("("):
            parts += read_balanced(parser, "(", ")")
        elif parser.take("|"):
            parts.append(Text("|", False))
        elif parser.at_word():
            parts += parser.word_parts()
        else:
            return parts


def _function(parser: Scanner) -> Compound:
    name = parser.required_token()
    parser.skip_blanks()
    return read_function(parser, name, has_keyword=True)


def _coprocess(parser: Scanner) -> Compound:
    parser.skip_blanks()
    start = parser.at
    if not _at_compound(parser) and not (parser.name() and parser.skip_blanks() and _at_compound(parser)):
        parser.at = start
    return CommandGroup(Script([(parser.command(), True)]), is_subshell=True)


_READERS: dict[str, Callable[[Scanner], Compound]] = {
    "": _parentheses,
    "{": lambda parser: CommandGroup(_body(parser, "}"), is_subshell=False),
    "[[": _conditional,
    "if": _if,
    "for": _for,
    "select": _for,
    "while": lambda parser: While(_body(parser, "do"), _body(parser, "done"), is_until=False),
    "until": lambda parser: While(_body(parser, "do"), _body(parser, "done"), is_until=True),
    "case": _case,
    "function": _function,
    "coproc": _coprocess,
}
