"""Reads the words, keywords and redirections of bash text, and keeps its size within limits."""

from __future__ import annotations

from hdr.shell.model import BadSyntax, ScriptLine, Unreadable
from hdr.shell.syntax import Node, Part, Redirection, Script, Text, Token
from hdr.util.hints import Sequence, fast_dataclass

MAX_CHARACTERS = 4_000_000
MAX_PIECES = 100_000
MAX_DEPTH = 40

ENDS_WORD = frozenset(" \t\n;&|()<>")
_SPECIAL = ENDS_WORD | frozenset("'\"\\$`")
_SPECIAL_IN_QUOTES = frozenset('"\\$`')
NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")

OPENING_KEYWORDS = frozenset(["{", "[[", "if", "for", "select", "while", "until", "case"])
CLOSING_KEYWORDS = frozenset(["}", "then", "elif", "else", "fi", "do", "done", "esac"])
_RESERVED = OPENING_KEYWORDS | CLOSING_KEYWORDS | {"function", "coproc", "time", "!", "in", "]]"}
_REDIRECTIONS = ("<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">")
_PATTERN_SIGNS = ("?", "*", "+", "@", "!")
_ALLOCATED_DESCRIPTOR = 10  # what bash picks for `{name}>file`


def is_name(text: str) -> bool:
    return text.isidentifier() and text.isascii()


@fast_dataclass
class Budget:
    """Counts how much of the limits one text has used, with the shell text nested in it."""

    characters: int = 0
    pieces: int = 0
    depth: int = 0

    def count_text(self, text: str) -> None:
        self.characters += len(text)
        if self.characters > MAX_CHARACTERS:
            raise Unreadable(f"the command is longer than {MAX_CHARACTERS:,} characters")

    def count(self, pieces: int = 1) -> None:
        self.pieces += pieces
        if self.pieces > MAX_PIECES:
            raise Unreadable(f"the command has more than {MAX_PIECES:,} words and expansions")

    def nested(self) -> Budget:
        """Return a context manager that counts one level of nesting."""
        return self

    def __enter__(self) -> None:
        if self.depth >= MAX_DEPTH:
            raise Unreadable(f"the command is nested more than {MAX_DEPTH} levels deep")
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1


@fast_dataclass
class Scanner:
    """A position in bash text.

    `Parser` implements the abstract methods. They are declared here so that `compound.py`, `dollars.py` and
    `heredocs.py` can call them without importing the parser, which imports those modules.
    """

    text: str
    budget: Budget
    offset: int | None  # where this text starts in the call's text, or None if it is not there as it is
    is_zsh: bool = False
    at: int = 0
    heredocs: list[Redirection] = []  # those whose bodies start on the next line
    in_substitution: bool = False
    not_arithmetic: set[int] = set()  # where `((` opened subshells; retries would be exponential
    start: ScriptLine | None = None  # the first line of this text, if it is in a script file

    def parse_all(self, *, forgiving: bool = False) -> Script:
        raise NotImplementedError

    def script(self) -> Script:
        raise NotImplementedError

    def command(self) -> Node:
        raise NotImplementedError

    def expansion(self, parts: list[Part], quoted: bool) -> None:
        raise NotImplementedError

    def read_heredocs(self) -> None:
        raise NotImplementedError

    def read_zsh_parentheses(self, parts: list[Part]) -> bool:
        raise NotImplementedError

    def parser_for(self, text: str) -> Scanner:
        """Return a parser for nested text, such as that between backticks."""
        return type(self)(text, self.budget, None, self.is_zsh)

    def error(self, problem: str, at: int | None = None) -> BadSyntax:
        line = self.text.count("\n", 0, self.at if at is None else at) + 1
        return BadSyntax(f"{problem} on line {line}")

    def peek(self, size: int = 1) -> str:
        return self.text[self.at : self.at + size]

    def take(self, expected: str) -> bool:
        """Advance past `expected` if it comes next, and return whether it did."""
        if self.text.startswith(expected, self.at):
            self.at += len(expected)
            return True
        return False

    def take_any(self, choices: Sequence[str]) -> str:
        """Advance past the first of `choices` that comes next, and return it or an empty string."""
        return next(filter(self.take, choices), "")

    def skip_blanks(self) -> str:
        """Skip blanks, continued lines and a comment, and return the next character."""
        text = self.text
        while True:
            character = text[self.at : self.at + 1]
            if character == " " or character == "\t":
                self.at += 1
            elif character == "#":
                end = text.find("\n", self.at)
                self.at = len(text) if end < 0 else end
            elif character != "\\" or not self.take("\\\n"):
                return character

    def skip_lines(self) -> str:
        while (character := self.skip_blanks()) == "\n":
            self.at += 1
            if self.heredocs:
                self.read_heredocs()
        return character

    def read_until(self, stops: frozenset[str]) -> str:
        """Read the characters before the next of `stops`."""
        text, start = self.text, self.at
        at, size = start, len(text)
        while at < size and text[at] not in stops:
            at += 1
        self.at = at
        return text[start:at]

    def name(self) -> str:
        start = self.at
        while self.peek() in NAME_CHARACTERS:
            self.at += 1
        return self.text[start : self.at]

    def at_word(self) -> bool:
        character = self.peek()
        return bool(character) and (character not in ENDS_WORD or self.text.startswith(("<(", ">("), self.at))

    def token(self) -> Token:
        start = self.at
        parts = self.word_parts()
        span = None if self.offset is None else (self.offset + start, self.offset + self.at)
        return Token(parts, self.text[start : self.at], span)

    def word_parts(self) -> list[Part]:
        self.budget.count()
        parts: list[Part] = []
        while True:
            if plain := self.read_until(_SPECIAL):
                add_text(parts, plain, False)
            if self.at_word():
                self.read_special(parts)
            elif self.is_zsh and parts and self.peek() == "(":
                if not self.read_zsh_parentheses(parts):
                    return parts
            elif plain.endswith(_PATTERN_SIGNS) and self.peek() == "(" and self.peek(2) != "()":
                self.expansion(parts, False)  # as in `!(a|b)`
            else:
                return parts

    def read_special(self, parts: list[Part]) -> None:
        """Read the quotation, escape or expansion that starts here, outside double quotes."""
        character, start = self.peek(), self.at
        if character == "'":
            end = self.text.find("'", start + 1)
            if end < 0:
                raise self.error("a ' is never closed")
            parts.append(Text(self.text[start + 1 : end], True))
            self.at = end + 1
        elif character == '"':
            self.at += 1
            self.read_double_quoted(parts, '"')
            if not self.take('"'):
                raise self.error('a " is never closed', start)
        elif character == "\\":
            escaped = self.text[start + 1 : start + 2]
            self.at += 1 + len(escaped)
            if escaped != "\n":
                parts.append(Text(escaped or "\\", True))
        else:
            self.expansion(parts, False)

    def read_double_quoted(self, parts: list[Part], closer: str) -> None:
        """Read the text between double quotes or, with no `closer`, that of a heredoc."""
        pieces: list[str] = []
        before = len(parts)
        while True:
            pieces.append(self.read_until(_SPECIAL_IN_QUOTES))
            character = self.peek()
            if character in ("", closer):
                break
            following = self.text[self.at + 1 : self.at + 2]
            if character == "\\" and following and following in "$`\\\n" + closer:
                pieces.append("" if following == "\n" else following)
                self.at += 2
            elif character in '"\\':
                pieces.append(character)
                self.at += 1
            else:
                if any(pieces):
                    parts.append(Text("".join(pieces), True))
                pieces = []
                self.expansion(parts, True)
        if any(pieces) or len(parts) == before:
            parts.append(Text("".join(pieces), True))

    def keyword(self) -> str:
        """Return the reserved word at this position, or an empty string."""
        ahead = self.peek(24).replace("\\\n", "")  # the longest keyword, and line continuations
        for size, character in enumerate(ahead):
            if character in ENDS_WORD:
                ahead = "" if ahead.startswith(("<(", ">("), size) else ahead[:size]
                break
        return ahead if ahead in _RESERVED else ""

    def take_keyword(self, word: str) -> bool:
        if self.keyword() != word:
            return False
        for _ in word:
            while self.take("\\\n"):
                pass
            self.at += 1
        return True

    def unexpected(self) -> BadSyntax:
        found = self.peek(20).split()
        if not found or self.peek() == "\n":
            return self.error("the command ends too early")
        return self.error(f"{'zsh' if self.is_zsh else 'bash'} does not expect `{found[0]}`")

    def close_parenthesis(self, opened_at: int) -> None:
        if not self.take(")"):
            raise self.unexpected() if self.peek() else self.error("a ( is never closed", opened_at)

    def required_token(self) -> Token:
        self.skip_blanks()
        if not self.at_word():
            raise self.unexpected()
        return self.token()

    def redirection(self) -> Redirection | None:
        start, first = self.at, self.peek()
        if not first or first not in "<>&{0123456789":
            return None
        descriptor = None
        if self.take("{"):
            descriptor = _ALLOCATED_DESCRIPTOR if is_name(self.name()) and self.take("}") else None
        elif (digits := self.name()).isdigit() and len(digits) < 10:
            descriptor = int(digits)
        may_redirect = first in "<>&" or (descriptor is not None and self.peek() != "&")
        # `<(` starts a word.
        operator = self.take_any(_REDIRECTIONS) if may_redirect and not self.at_word() else ""
        if not operator:
            self.at = start
            return None
        if descriptor is None:
            descriptor = 0 if operator[0] == "<" else 1
        redirection = Redirection(descriptor, operator, self.required_token())
        if operator in ("<<", "<<-"):
            self.heredocs.append(redirection)
        return redirection


def add_text(parts: list[Part], text: str, quoted: bool) -> None:
    """Append text, joining it to the last part unless that is long, since copying would be slow."""
    last = parts[-1] if parts else None
    if isinstance(last, Text) and last.quoted == quoted and len(last.text) < 1000:
        last.text += text
    else:
        parts.append(Text(text, quoted))
