"""The compound commands of bash, and how each is read."""

from __future__ import annotations

from hdr.shell.dollars import arithmetic, balanced
from hdr.shell.model import UNKNOWN
from hdr.shell.scanner import OPENERS
from hdr.shell.syntax import Compound, Computed, Script, Text, Token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from hdr.shell.scanner import Scanner
    from hdr.shell.syntax import Node, Part


class Group(Compound):
    def __init__(self, body: Script, is_subshell: bool) -> None:
        self.body = body
        self.is_subshell = is_subshell


class Test(Compound):
    """`[[ ... ]]` or `(( ... ))`."""

    def __init__(self, tokens: Sequence[Token], is_arithmetic: bool) -> None:
        self.tokens = tokens
        self.is_arithmetic = is_arithmetic


class If(Compound):
    def __init__(self, branches: Sequence[tuple[Script, Script]], otherwise: Script | None) -> None:
        self.branches = branches
        self.otherwise = otherwise


class While(Compound):
    """Also `until`, and `for ((...))`."""

    def __init__(self, condition: Node, body: Script, is_until: bool) -> None:
        self.condition = condition
        self.body = body
        self.is_until = is_until


class For(Compound):
    """Also `select`. With no `words` it goes over the arguments."""

    def __init__(self, name: str, words: Sequence[Token] | None, body: Script) -> None:
        self.name = name
        self.words = words
        self.body = body


class Case(Compound):
    """Each arm is its patterns, its commands, and whether the next arm may follow it."""

    def __init__(self, subject: Token, arms: Sequence[tuple[Sequence[Token], Script, bool]]) -> None:
        self.subject = subject
        self.arms = arms


class Function(Compound):
    def __init__(self, name: str, body: Node) -> None:
        self.name = name
        self.body = body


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


def read_function(parser: Scanner, name: Token, *, has_keyword: bool = False) -> Function:
    """The rest of a definition, after the function's name."""
    start = parser.at
    if parser.take("(") and not (parser.skip_blanks() and parser.take(")")):
        parser.at = start
        if not has_keyword:  # after `function f`, the parenthesis may open the body
            raise parser.unexpected()
    parser.skip_lines()
    if not _at_compound(parser):
        raise parser.unexpected()
    return Function(name.source, read_compound(parser))


def _at_compound(parser: Scanner) -> bool:
    return parser.peek() == "(" or parser.keyword() in OPENERS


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


def _calculation(expression: Sequence[Part]) -> Test:
    return Test([Token([Computed(expression, UNKNOWN)], "")], True)


def _parentheses(parser: Scanner) -> Compound:
    if (expression := arithmetic(parser)) is not None:
        return _calculation(expression)
    start = parser.at
    parser.at += 1
    body = _body(parser)
    if not parser.take(")"):
        raise parser.unexpected() if parser.peek() else parser.error("a ( is never closed", start)
    return Group(body, True)


def _if(parser: Scanner) -> Compound:
    branches = [(_body(parser, "then"), _body(parser))]
    while parser.take_keyword("elif"):
        branches.append((_body(parser, "then"), _body(parser)))
    otherwise = _body(parser) if parser.take_keyword("else") else None
    _expect(parser, "fi")
    return If(branches, otherwise)


def _for(parser: Scanner) -> Compound:
    parser.skip_blanks()
    if (expression := arithmetic(parser)) is not None:
        return While(_calculation(expression), _loop_body(parser), False)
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
        elif operator := next(filter(parser.take, ("&&", "||", "(", ")", "<", ">")), ""):
            parser.budget.count()
            tokens.append(Token([Text(operator, True)], operator))
        else:
            raise parser.unexpected()
    _expect(parser, "]]")
    return Test(tokens, False)


def _regular_expression(parser: Scanner) -> list[Part]:
    """After `=~`, bars and whatever stands in parentheses belong to the word."""
    parts: list[Part] = []
    parser.skip_blanks()
    while True:
        if parser.take("("):
            parts += balanced(parser, "(", ")")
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
    return Group(Script([(parser.command(), True)]), True)


_READERS: dict[str, Callable[[Scanner], Compound]] = {
    "": _parentheses,
    "{": lambda parser: Group(_body(parser, "}"), False),
    "[[": _conditional,
    "if": _if,
    "for": _for,
    "select": _for,
    "while": lambda parser: While(_body(parser, "do"), _body(parser, "done"), False),
    "until": lambda parser: While(_body(parser, "do"), _body(parser, "done"), True),
    "case": _case,
    "function": _function,
    "coproc": _coprocess,
}
