"""Reads the words of bash text. The rarer forms are in `dollars.py` and `heredocs.py`."""

from __future__ import annotations

from hdr.shell.model import BadSyntax, Unreadable
from hdr.shell.syntax import Redirection, Text, Token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.shell.syntax import Node, Part, Script

MOST_CHARACTERS = 4_000_000
MOST_PIECES = 100_000
MOST_DEPTH = 40

ENDS_WORD = frozenset(" \t\n;&|()<>")
_SPECIAL = ENDS_WORD | frozenset("'\"\\$`")
_SPECIAL_IN_QUOTES = frozenset('"\\$`')
NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")

OPENERS = frozenset(["{", "[[", "if", "for", "select", "while", "until", "case"])
CLOSERS = frozenset(["}", "then", "elif", "else", "fi", "do", "done", "esac"])
_RESERVED = OPENERS | CLOSERS | {"function", "coproc", "time", "!", "in", "]]"}
_REDIRECTIONS = ("<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">")
CHOSEN_DESCRIPTOR = 10  # for `{name}>file`


def is_name(text: str) -> bool:
    return text.isidentifier() and text.isascii()


class Budget:
    """What one call's text has used of the limits, the texts inside it included."""

    def __init__(self) -> None:
        self.characters = 0
        self.pieces = 0
        self.depth = 0

    def read(self, text: str) -> None:
        self.characters += len(text)
        if self.characters > MOST_CHARACTERS:
            raise Unreadable(f"the command is longer than {MOST_CHARACTERS:,} characters")

    def count(self, pieces: int = 1) -> None:
        self.pieces += pieces
        if self.pieces > MOST_PIECES:
            raise Unreadable(f"the command has more than {MOST_PIECES:,} words and expansions")

    def nested(self) -> Budget:
        return self

    def __enter__(self) -> None:
        if self.depth >= MOST_DEPTH:
            raise Unreadable(f"the command is nested more than {MOST_DEPTH} levels deep")
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1


class Scanner:
    def __init__(self, text: str, budget: Budget, offset: int | None) -> None:
        self.text = text
        self.at = 0
        self.budget = budget
        self.offset = offset  # of this text in the outermost one, if it stands there letter for letter
        self.heredocs: list[Redirection] = []  # whose bodies start on the next line
        self.in_substitution = False
        self.not_arithmetic: set[int] = set()  # each `((` is tried once, or nesting would be exponential

    def substitution(self) -> Script:
        """The commands up to and including a closing parenthesis."""
        raise NotImplementedError

    def inner(self, text: str) -> Scanner:
        """A reader for text that bash parses only when it gets there."""
        return type(self)(text, self.budget, None)

    def whole(self, *, forgiving: bool = False) -> Script:
        raise NotImplementedError

    def script(self) -> Script:
        raise NotImplementedError

    def command(self) -> Node:
        raise NotImplementedError

    def expansion(self, parts: list[Part], quoted: bool) -> None:
        raise NotImplementedError

    def extended_pattern(self, parts: list[Part]) -> None:
        raise NotImplementedError

    def read_heredocs(self) -> None:
        raise NotImplementedError

    def error(self, problem: str, at: int | None = None) -> BadSyntax:
        line = self.text.count("\n", 0, self.at if at is None else at) + 1
        return BadSyntax(f"{problem} on line {line}")

    def peek(self) -> str:
        return self.text[self.at : self.at + 1]

    def take(self, expected: str) -> bool:
        if self.text.startswith(expected, self.at):
            self.at += len(expected)
            return True
        return False

    def skip_blanks(self) -> str:
        """Pass blanks, continued lines and a comment. Returns the next character."""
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

    def run_of(self, stops: frozenset[str]) -> str:
        """The characters before the next of `stops`."""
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
            if plain := self.run_of(_SPECIAL):
                add_text(parts, plain, False)
            if self.at_word():
                self.special(parts)
            elif plain and plain[-1] in "?*+@!" and self.peek() == "(" and not self._at_empty_parentheses():
                self.extended_pattern(parts)
            else:
                return parts

    def _at_empty_parentheses(self) -> bool:
        return self.text.startswith("()", self.at)

    def special(self, parts: list[Part]) -> None:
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
            self.quoted(parts, '"')
            if not self.take('"'):
                raise self.error('a " is never closed', start)
        elif character == "\\":
            escaped = self.text[start + 1 : start + 2]
            self.at += 1 + len(escaped)
            if escaped != "\n":
                parts.append(Text(escaped or "\\", True))
        else:
            self.expansion(parts, False)

    def quoted(self, parts: list[Part], closer: str) -> None:
        """Read what stands between double quotes or, with no `closer`, in a heredoc."""
        pieces: list[str] = []
        before = len(parts)
        while True:
            pieces.append(self.run_of(_SPECIAL_IN_QUOTES))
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
        """The reserved word that stands here, if one does."""
        ahead = self.text[self.at : self.at + 24].replace("\\\n", "")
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
        found = self.text[self.at : self.at + 20].split()
        if not found or self.peek() == "\n":
            return self.error("the command ends too early")
        return self.error(f"bash does not expect `{found[0]}`")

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
            descriptor = CHOSEN_DESCRIPTOR if is_name(self.name()) and self.take("}") else None
        elif (digits := self.name()).isdigit() and len(digits) < 10:
            descriptor = int(digits)
        if first in "<>&" or (descriptor is not None and self.peek() != "&"):
            for operator in () if self.at_word() else _REDIRECTIONS:
                if self.take(operator):
                    return self._redirection(descriptor, operator)
        self.at = start
        return None

    def _redirection(self, descriptor: int | None, operator: str) -> Redirection:
        if descriptor is None:
            descriptor = 0 if operator[0] == "<" else 1
        redirection = Redirection(descriptor, operator, self.required_token())
        if operator in ("<<", "<<-"):
            self.heredocs.append(redirection)
        return redirection


def add_text(parts: list[Part], text: str, quoted: bool) -> None:
    last = parts[-1] if parts else None
    if isinstance(last, Text) and last.quoted == quoted and len(last.text) < 1000:
        last.text += text
    else:
        parts.append(Text(text, quoted))
