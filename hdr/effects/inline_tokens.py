"""Cuts inline code into tokens, so that strings and comments are not taken for code."""

from __future__ import annotations

from hdr.shell.escapes import unescape
from hdr.shell.model import UNKNOWN

_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_PYTHON_PREFIXES = ("r", "b", "f", "u", "rb", "br", "rf", "fr")
_PERL_QUOTES = {"q": 1, "qq": 1, "qw": 1, "qx": 1, "qr": 1, "m": 1, "s": 2, "tr": 2, "y": 2}
_OPERATORS = ("==", "!=", "<=", ">=", "=>", "=~", "::", "->", "?.", "+=", "||", "&&")
_MOST_TOKENS = 100_000
_MOST_DEPTH = 30


class Token:
    """`kind` is `name`, `string`, `command`, `operator`, `other`, or an opening bracket."""

    def __init__(self, kind: str, text: str = "", inside: list[Token] | None = None) -> None:
        self.kind = kind
        self.text = text
        self.inside = inside or []  # of a bracket, or of a string: its pieces, with code in `{` tokens


def tokens_of(code: str, language: str, depth: int = 0) -> list[Token]:
    return _Lexer(code, language, depth).read()


class _Lexer:
    def __init__(self, code: str, language: str, depth: int) -> None:
        self.code = code
        self.language = language
        self.depth = depth
        self.at = 0
        self.open: list[Token] = [Token("{")]

    def read(self) -> list[Token]:
        for _ in range(_MOST_TOKENS):
            while self.code[self.at : self.at + 1] in (" ", "\t", "\r"):
                self.at += 1
            if self.at >= len(self.code):
                break
            if token := self._next(self.code[self.at]):
                self.open[-1].inside.append(token)
                if token.kind in "([{" and len(self.open) + self.depth < _MOST_DEPTH:
                    self.open.append(token)
        return self.open[0].inside

    def _next(self, character: str) -> Token | None:
        code, start, language = self.code, self.at, self.language
        if self._skip_comment():
            return None
        if character.isalnum() or character in "_$":
            return self._word()
        if character in "'\"`":
            return self._string("")
        if language == "ruby" and code[start : start + 3] in (
            "%x(",
            "%x{",
            "%x[",
            "%q(",
            "%Q(",
            "%w[",
            "%w(",
        ):
            self.at += 2
            return self._quoted("qx" if code[start + 1] == "x" else "q" + code[start + 1].strip("qQ"))
        if character == "/" and language not in ("python", "php") and self._expects_value():
            self._delimited("/", one_line=True)
            return Token("other")
        text = next((operator for operator in _OPERATORS if code.startswith(operator, start)), character)
        self.at += len(text)
        if text in "([{":
            return Token(text)
        if text in ")]}" and len(self.open) > 1:
            self.open.pop()
            return None
        if text == "\n" and self.open[-1].kind != "{":
            return None
        return Token("operator", {"\n": ";", "::": ".", "->": ".", "?.": "."}.get(text, self._spelled(text)))

    def _spelled(self, operator: str) -> str:
        return "+" if operator == "." and self.language in ("perl", "php") else operator

    def _skip_comment(self) -> bool:
        code, has_slashes = self.code, self.language in ("javascript", "php")
        if code.startswith("\\\n", self.at):
            self.at += 2
        elif has_slashes and code.startswith("/*", self.at):
            end = code.find("*/", self.at + 2)
            self.at = len(code) if end < 0 else end + 2
        elif (has_slashes and code.startswith("//", self.at)) or (
            code[self.at] == "#" and self.language != "javascript"
        ):
            end = code.find("\n", self.at)
            self.at = len(code) if end < 0 else end
        else:
            return False
        return True

    def _expects_value(self) -> bool:
        before = self.open[-1].inside[-1:]
        return (
            not before
            or before[0].kind == "operator"
            or before[0].text in ("if", "unless", "return", "split")
        )

    def _word(self) -> Token:
        code, start = self.code, self.at
        self.at += 2 if code.startswith("$#", start) else 1
        while (character := code[self.at : self.at + 1]).isalnum() or character == "_":
            self.at += 1
        word = code[start : self.at]
        if self.language == "python" and character in ("'", '"') and word.lower() in _PYTHON_PREFIXES:
            return self._string(word.lower())
        if self.language == "perl" and word in _PERL_QUOTES and character and character in "/|#!{([~:@%'\"":
            return self._quoted(word)
        return Token("name", word)

    def _quoted(self, operator: str) -> Token:
        """Perl's `qx{...}`, `s/a/b/` and their kin."""
        opener = self.code[self.at]
        text = self._delimited(opener)
        if _PERL_QUOTES[operator] == 2:
            self.at -= opener not in _CLOSERS
            self._delimited(opener)
        if operator == "qw":
            words = [Token("string", "", [Token("string", word)]) for word in text.split()]
            return Token("list", "", words)
        if operator in ("q", "qq", "qx"):
            return Token("command" if operator == "qx" else "string", "", self._pieces(text, operator != "q"))
        return Token("other")

    def _string(self, prefix: str) -> Token:
        quote, language = self.code[self.at], self.language
        if language == "python" and self.code.startswith(quote * 3, self.at):
            quote *= 3
        text = self._delimited(quote, one_line=language in ("python", "javascript") and quote in ("'", '"'))
        interpolates = {"python": "f" in prefix, "javascript": quote == "`"}.get(language, quote != "'")
        runs = quote == "`" and language in ("ruby", "perl", "php")
        is_raw = "r" in prefix or (quote == "'" and language in ("ruby", "perl", "php"))
        pieces = [Token("string", text)] if is_raw and not interpolates else self._pieces(text, interpolates)
        return Token("command" if runs else "string", "", pieces)

    def _delimited(self, opener: str, *, one_line: bool = False) -> str:
        code, closer = self.code, _CLOSERS.get(opener, opener)
        at = start = self.at + len(opener)
        depth = 1
        while at < len(code) and not (one_line and code[at] == "\n"):
            if code[at] == closer[0] and code.startswith(closer, at) and not (depth := depth - 1):
                self.at = at + len(closer)
                return code[start:at]
            depth += code[at] == opener != closer
            at += 2 if code[at] == "\\" else 1
        self.at = at
        return code[start:at]

    def _pieces(self, text: str, interpolates: bool) -> list[Token]:
        mark = {"python": "{", "javascript": "${", "ruby": "#{"}.get(self.language, "$")
        first, *others = text.replace("{{", UNKNOWN).split(mark) if interpolates else [text]
        pieces = [Token("string", unescape(first))]
        for other in others:
            if mark == "$":
                size = len(other) - len(
                    other.lstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
                )
                size = other.find("}") + 1 if other.startswith("ENV{") else size
                code, rest = "$" + other[:size], other[size:]
            else:
                code, _, rest = other.partition("}")
            depth = len(self.open) + self.depth + 1
            pieces += [Token("{", "", tokens_of(code, self.language, depth)), Token("string", unescape(rest))]
        return pieces
