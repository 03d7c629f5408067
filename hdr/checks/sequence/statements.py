"""Splits source code into statements of tokens, roughly, in any of the usual languages.

It knows comments, strings and brackets, which is enough to compare two versions of a file.
"""

import functools
import os
import re
from dataclasses import dataclass, field
from typing import Literal

from hdr.output.shortening.patterns import Patterns

PATTERNS = Patterns("patterns.txt", beside=__file__)
_HASH, _SLASHES = r"#(?!\[).*", r"//.*|/\*(?s:.*?)(?:\*/|\Z)"
_COMMENTS = {
    **dict.fromkeys(".py .pyi .rb .ex .exs .sh .pl .r".split(), _HASH),
    **dict.fromkeys(".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .go .rs .java .kt".split(), _SLASHES),
    **dict.fromkeys(".scala .groovy .cs .swift .dart .c .h .cc .cpp .hpp .zig".split(), _SLASHES),
    ".php": f"{_HASH}|{_SLASHES}",
}
_LONG_STRING = r'''"""(?s:.*?)"""|\'\'\'(?s:.*?)\'\'\'|`(?:\\.|[^`\\])*`|r#"(?s:.*?)"#'''
_HEREDOC = r"""<<[<~-]['"]?(?P<end>[A-Z_]+)['"]?(?s:.{0,5000}?)\n[ \t]*(?P=end)\b"""
_SHORT_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*\'"""
_RUST_STRING = r""""(?s:\\.|[^"\\])*"|'(?:\\.|[^'\\\n])\'"""  # `'a` is a lifetime
_CONSTANTS = {"true": "true", "false": "false", **dict.fromkeys(["none", "null", "nil", "undefined"], "null")}
_CLOSERS = {")": "(", "]": "[", "}": "{"}
_CONTINUE_A_LINE = {",", "\\", "=", ":=", "==", "+", "&&", "||", ".", "?"}
_BEFORE_A_BLOCK = {")", "=>", "->", "else", "try", "do", "finally"}
_BLOCK_KEYWORDS = {"if", "else", "for", "while", "switch", "func", "fn", "fun"}


@dataclass(eq=False)
class Token:
    text: str  # in one spelling: strings in double quotes, `3` for `3.0`, `null` for `None`
    kind: Literal["string", "number", "constant", "word", "symbol"]
    line: int
    within: int | None = None  # the index, in its statement, of the bracket that is open around it

    @property
    def is_literal(self) -> bool:
        return self.kind in ("string", "number", "constant")


@dataclass(eq=False)
class Statement:
    """One that has a block ends where that opens."""

    tokens: list[Token] = field(default_factory=list)
    heading: str = ""  # the name of the function or test that it belongs to

    @functools.cached_property
    def text(self) -> str:
        return " ".join(token.text for token in self.tokens)


@dataclass
class Comment:
    text: str
    line: int
    is_before_code: bool  # no code comes before it in the file


def comments_of(path: str, text: str) -> list[Comment]:
    found, line, position, has_code = [], 1, 0, False
    for match in _scanner(os.path.splitext(path)[1]).finditer(text):
        if match["comment"]:
            line, position = line + text.count("\n", position, match.start()), match.start()
            found.append(Comment(match[0], line, not has_code))
        has_code = has_code or not match["comment"]
    return found


def without_comments(path: str, text: str) -> str:
    """Python's docstrings go too. No line moves."""

    def kept(match: re.Match[str]) -> str:
        is_alone = path.endswith(".py") and match[0].startswith(('"""', "'''"))
        is_docstring = is_alone and not text[text.rfind("\n", 0, match.start()) + 1 : match.start()].strip()
        return "\n" * match[0].count("\n") if match["comment"] or is_docstring else match[0]

    return _scanner(os.path.splitext(path)[1]).sub(kept, text)


def is_source(path: str) -> bool:
    return os.path.splitext(path)[1] in _COMMENTS


def statements_of(path: str, text: str) -> list[Statement]:
    suffix = os.path.splitext(path)[1]
    statements, brackets = [Statement()], list[int]()
    outer: list[tuple[Statement, list[int]]] = []  # the statements whose blocks are open
    current, last_line = statements[0], 0
    for token, end_line, is_spaced in _tokens(suffix, text):
        previous = current.tokens[-1].text if current.tokens else ""
        is_continued = previous in _CONTINUE_A_LINE or token.text in (".", "->", "{")
        if previous == "," and not brackets and any(each.text == "=>" for each in current.tokens[:20]):
            is_continued = False  # an arm of a `match` has ended
        is_new_line, last_line = token.line > last_line, end_line
        if token.text == "{" and suffix != ".py" and _opens_block(current, bool(brackets), is_spaced):
            outer.append((current, brackets))
            current, brackets = Statement(), []
            statements.append(current)
        elif token.text == "}" and outer and not any(current.tokens[at].text == "{" for at in brackets):
            current, brackets = outer.pop()
            if not brackets:
                statements.append(current := Statement())
        else:
            ends = token.text == ";" and current.tokens[:1] and current.tokens[0].text not in _BLOCK_KEYWORDS
            if not brackets and (ends or (is_new_line and not is_continued)):
                statements.append(current := Statement())
            if not ends:
                _append(current, brackets, token)
    # A string that stands alone documents the code.
    kept = [each for each in statements if each.tokens and not _is_docstring(each, suffix)]
    _set_headings(kept)
    return kept


def _is_docstring(statement: Statement, suffix: str) -> bool:
    return suffix == ".py" and [token.kind for token in statement.tokens] == ["string"]


def _append(statement: Statement, brackets: list[int], token: Token) -> None:
    if brackets and statement.tokens[brackets[-1]].text == _CLOSERS.get(token.text):
        brackets.pop()
        if statement.tokens[-1].text == ",":  # formatters add and remove it
            statement.tokens.pop()
    token.within = brackets[-1] if brackets else None
    statement.tokens.append(token)
    if token.text in _CLOSERS.values():
        brackets.append(len(statement.tokens) - 1)


def _opens_block(statement: Statement, is_in_brackets: bool, is_spaced: bool) -> bool:
    """Whether a `{` after these tokens opens a block of code, and not a value."""
    tokens = statement.tokens
    if not tokens or tokens[-1].text in _BEFORE_A_BLOCK:
        return True
    if is_in_brackets:
        return False
    if tokens[0].text in _BLOCK_KEYWORDS:
        return is_spaced
    return tokens[-1].text != "," and not any(token.text in ("=", ":=", "return") for token in tokens[:20])


def _set_headings(statements: list[Statement]) -> None:
    heading, decorators = "", list[Statement]()
    for statement in statements:
        if found := PATTERNS.heading.search(statement.text[:2000]):
            heading = next(filter(None, found.groups()), "")
        if statement.tokens[0].text in ("@", "#") and not found:
            decorators.append(statement)  # it belongs to the next heading
            continue
        for each in (*decorators, statement):
            each.heading = heading
        decorators = []


@functools.cache
def _scanner(suffix: str) -> re.Pattern[str]:
    strings = "|".join([_LONG_STRING, _HEREDOC, _RUST_STRING if suffix == ".rs" else _SHORT_STRING])
    return re.compile(
        rf"(?P<comment>{_COMMENTS[suffix]})|(?P<string>{strings})"
        r"|(?P<number>(?:(?<![\w)\]])-)?\d(?:[\w]|\.\d|(?<=[eE])[-+]\d)*)|\$?(?P<word>[^\W\d]\w*)"
        r"|(?P<symbol>[=!]==?|[<>:]=|[=-]>|::|&&|\|\||\S)"
    )


def _tokens(suffix: str, text: str) -> list[tuple[Token, int, bool]]:
    """Each token, the line on which it ends, and whether a space comes before it."""
    found, line, position = [], 1, 0
    for match in _scanner(suffix).finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        if not match["comment"]:
            is_spaced = text[position - 1 : position].isspace()
            found.append((_token(match, line), line + match[0].count("\n"), is_spaced))
    return found


def _token(match: re.Match[str], line: int) -> Token:
    if text := match["string"]:
        content = " ".join(text.split()) if "\n" in text else text
        unquoted = content.strip(content[0]).replace("\\'", "'").replace('\\"', '"')
        return Token(f'"{unquoted}"', "string", line)
    if text := match["number"]:
        return Token(_plain_number(text), "number", line)
    if text := match["word"]:
        constant = _CONSTANTS.get(text.lower())
        return Token(constant or text, "constant" if constant else "word", line)
    return Token(match[0], "symbol", line)


def _plain_number(text: str) -> str:
    digits = re.sub(r"(?:[LlfFdn]|[iuf](?:\d+|size))$", "", text.replace("_", ""))
    if "x" in text or not re.fullmatch(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?", digits):
        return text
    return digits if digits.lstrip("-").isdigit() else repr(float(digits)).removesuffix(".0")
