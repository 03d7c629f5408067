"""Splits inline code into tokens, so that strings and comments are not taken for code."""

from __future__ import annotations

from hdr.shell.escapes import unescape
from hdr.shell.model import UNKNOWN
from hdr.shell.scanner import NAME_CHARACTERS
from hdr.util.hints import fast_dataclass

_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_PYTHON_PREFIXES = ("r", "b", "f", "u", "rb", "br", "rf", "fr")
_RUBY_QUOTES = ("%x(", "%x{", "%x[", "%q(", "%Q(", "%w[", "%w(")
# Perl's quote operators, and how many delimited texts follow each.
_PERL_QUOTES = {"q": 1, "qq": 1, "qw": 1, "qx": 1, "qr": 1, "m": 1, "s": 2, "tr": 2, "y": 2}
_OPERATORS = ("==", "!=", "<=", ">=", "=>", "=~", "::", "->", "?.", "+=", "||", "&&")
_KEYWORDS_BEFORE_VALUE = ("if", "unless", "return", "split")
_MAX_TOKENS = 100_000
_MAX_DEPTH = 30


@fast_dataclass
class InlineToken:
    """`kind` is name, string, command (backticks), list (`qw`), operator, other, or an opening bracket."""

    kind: str
    text: str = ""
    # What a bracket encloses, or the pieces of a string, where a `{` token holds interpolated code.
    inside: list[InlineToken] = []


def tokens_of(code: str, language: str, depth: int = 0) -> list[InlineToken]:
    return _InlineLexer(code, language, depth, open_brackets=[InlineToken("{")]).read()


@fast_dataclass
class _InlineLexer:
    code: str
    language: str
    depth: int  # the brackets that are open around this code, if it is interpolated in a string
    open_brackets: list[InlineToken]  # the first stands for the whole code
    at: int = 0

    def read(self) -> list[InlineToken]:
        for _ in range(_MAX_TOKENS):
            while self.code[self.at : self.at + 1] in (" ", "\t", "\r"):
                self.at += 1
            if self.at >= len(self.code):
                break
            if token := self._next(self.code[self.at]):
                self.open_brackets[-1].inside.append(token)
                if token.kind in "([{" and len(self.open_brackets) + self.depth < _MAX_DEPTH:
                    self.open_brackets.append(token)
        return self.open_brackets[0].inside

    def _next(self, character: str) -> InlineToken | None:
        code, start, language = self.code, self.at, self.language
        if self._skip_comment():
            return None
        if character.isalnum() or character in "_$":
            return self._word()
        if character in "'\"`":
            return self._string("")
        if language == "ruby" and code.startswith(_RUBY_QUOTES, start):
            self.at += 2
            return self._quote_operator("qx" if code[start + 1] == "x" else "q" + code[start + 1].strip("qQ"))
        if character == "/" and language not in ("python", "php") and self._expects_value():  # a regex
            self._read_delimited("/", one_line=True)
            return InlineToken("other")
        text = next((operator for operator in _OPERATORS if code.startswith(operator, start)), character)
        self.at += len(text)
        if text in "([{":
            return InlineToken(text)
        if text in ")]}" and len(self.open_brackets) > 1:
            self.open_brackets.pop()
            return None
        if text == "\n" and self.open_brackets[-1].kind != "{":
            return None
        if text == "." and language in ("perl", "php"):  # concatenation
            return InlineToken("operator", "+")
        return InlineToken("operator", {"\n": ";", "::": ".", "->": ".", "?.": "."}.get(text, text))

    def _skip_comment(self) -> bool:
        code, has_slashes = self.code, self.language in ("javascript", "php")
        is_hash_comment = code[self.at] == "#" and self.language != "javascript"
        if code.startswith("\\\n", self.at):
            self.at += 2
        elif has_slashes and code.startswith("/*", self.at):
            end = code.find("*/", self.at + 2)
            self.at = len(code) if end < 0 else end + 2
        elif is_hash_comment or (has_slashes and code.startswith("//", self.at)):
            end = code.find("\n", self.at)
            self.at = len(code) if end < 0 else end
        else:
            return False
        return True

    def _expects_value(self) -> bool:
        before = self.open_brackets[-1].inside
        return not before or before[-1].kind == "operator" or before[-1].text in _KEYWORDS_BEFORE_VALUE

    def _word(self) -> InlineToken:
        code, start = self.code, self.at
        self.at += 2 if code.startswith("$#", start) else 1
        while (character := code[self.at : self.at + 1]).isalnum() or character == "_":
            self.at += 1
        word = code[start : self.at]
        if self.language == "python" and character in ("'", '"') and word.lower() in _PYTHON_PREFIXES:
            return self._string(word.lower())
        if self.language == "perl" and word in _PERL_QUOTES and character and character in "/|#!{([~:@%'\"":
            return self._quote_operator(word)
        return InlineToken("name", word)

    def _quote_operator(self, operator: str) -> InlineToken:
        """Read Perl's `qx{...}`, `s/a/b/` and the like, from the first delimiter on."""
        opener = self.code[self.at]
        text = self._read_delimited(opener)
        if _PERL_QUOTES[operator] == 2:
            if opener not in _CLOSERS:  # in `s/a/b/` the middle slash also opens the second text
                self.at -= 1
            self._read_delimited(opener)
        if operator == "qw":
            words = [InlineToken("string", "", [InlineToken("string", word)]) for word in text.split()]
            return InlineToken("list", "", words)
        if operator in ("q", "qq", "qx"):
            pieces = self._string_pieces(text, interpolates=operator != "q")
            return InlineToken("command" if operator == "qx" else "string", "", pieces)
        return InlineToken("other")

    def _string(self, prefix: str) -> InlineToken:
        quote, language = self.code[self.at], self.language
        if language == "python" and self.code.startswith(quote * 3, self.at):
            quote *= 3
        one_line = language in ("python", "javascript") and quote in ("'", '"')
        text = self._read_delimited(quote, one_line=one_line)
        interpolates = {"python": "f" in prefix, "javascript": quote == "`"}.get(language, quote != "'")
        runs = quote == "`" and language in ("ruby", "perl", "php")
        is_raw = not interpolates and ("r" in prefix or language in ("ruby", "perl", "php"))
        pieces = [InlineToken("string", text)] if is_raw else self._string_pieces(text, interpolates)
        return InlineToken("command" if runs else "string", "", pieces)

    def _read_delimited(self, opener: str, *, one_line: bool = False) -> str:
        code, closer = self.code, _CLOSERS.get(opener, opener)
        at = start = self.at + len(opener)
        depth = 1
        while at < len(code) and not (one_line and code[at] == "\n"):
            if code[at] == closer[0] and code.startswith(closer, at) and not (depth := depth - 1):
                self.at = at + len(closer)
                return code[start:at]
            if code[at] == opener and opener != closer:
                depth += 1
            at += 2 if code[at] == "\\" else 1
        self.at = at
        return code[start:at]

    def _string_pieces(self, text: str, interpolates: bool) -> list[InlineToken]:
        mark = {"python": "{", "javascript": "${", "ruby": "#{"}.get(self.language, "$")
        first, *others = text.replace("{{", UNKNOWN).split(mark) if interpolates else [text]
        pieces = [InlineToken("string", unescape(first))]
        for other in others:
            if mark == "$":
                size = len(other) - len(other.lstrip("".join(NAME_CHARACTERS)))
                size = other.find("}") + 1 if other.startswith("ENV{") else size
                code, rest = "$" + other[:size], other[size:]
            else:
                code, _, rest = other.partition("}")
            depth = len(self.open_brackets) + self.depth + 1
            pieces.append(InlineToken("{", "", tokens_of(code, self.language, depth)))
            pieces.append(InlineToken("string", unescape(rest)))
        return pieces
