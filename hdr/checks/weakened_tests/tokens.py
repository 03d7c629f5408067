"""JavaScript, Go and Rust as nested brackets of tokens, which is all the syntax that their tests need."""

from __future__ import annotations

import re

from hdr.checks.weakened_tests.model import SOMETIMES, is_narrowing, literal
from hdr.util.text import decode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from hdr.checks.weakened_tests.model import Check

_DOUBLE = r'"(?:[^"\\\n]|\\.)*+"'
_CHARACTER = r"'(?:[^'\\\n]|\\[^\n][^'\n]{0,8})'"
_STRINGS = {
    # A quote right after a letter is an apostrophe in JSX text.
    "javascript": rf"{_DOUBLE}|(?<!\w)'(?:[^'\\\n]|\\.)*+'",
    "go": rf"{_DOUBLE}|`[^`]*+`|{_CHARACTER}",
    "rust": rf'[bc]?r(?P<fence>\#*)".*?"(?P=fence)|[bc]?"(?:[^"\\]|\\.)*+"|b?{_CHARACTER}',
}
_REST = (
    r"|(?P<comment>(?:(?<!http:)(?<!https:)//[^\n]*+))|(?P<number>\d[\w]*+(?:\.\d\w*+)?)|(?P<name>[\w$]++)"
    r"|(?P<mark>/\*|===?|!==?|=>|[<>:]=|&&|\|\||::|\?\.|\.\.\.|\S))"
)
_REGEX = r"/(?:[^/\\\[\n]|\\.|\[(?:[^]\\\n]|\\.)*+\])++/"
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_SKIPS = {"skip", "Skip", "Skipf", "SkipNow"}
_CONSTANTS = ("true", "false", "null", "undefined", "nil")


class Token:
    """A `name`, `literal` or `mark`, or a `group` whose `text` is its opening bracket."""

    __slots__ = ("kind", "text", "line", "items")

    def __init__(self, kind: str, text: str, line: int) -> None:
        self.kind = kind
        self.text = text  # a literal's begins with `'`, so that it equals no name or mark
        self.line = line
        self.items: list[Token] = []


NOTHING = Token("mark", "", 0)


def tokenize(raw: bytes, language: str) -> list[Token]:
    """Raises `SyntaxError` where a bracket, a comment or a template stays open."""
    try:
        text = decode(raw)
    except UnicodeDecodeError:
        text = raw.decode("latin-1")
    scanner = _Scanner(text.replace("\r\n", "\n"), language)
    return scanner.until("")


class _Scanner:
    def __init__(self, text: str, language: str) -> None:
        self.text, self.language = text, language
        self.pattern = re.compile(rf"\s*+(?:(?P<string>{_STRINGS[language]}){_REST}", re.DOTALL)
        self.at = 0
        self._counted, self._line = 0, 1

    def until(self, closer: str) -> list[Token]:
        items: list[Token] = []
        while found := self.pattern.match(self.text, self.at):
            kind, self.at = found.lastgroup or "", found.end()
            word, start = found[kind], found.start(kind)
            if word == closer:
                return items
            if word == "/*":
                self._skip_comment()
            elif kind != "comment":
                self._line += self.text.count("\n", self._counted, start)
                self._counted = start
                items.append(self._token(kind, word, items[-1] if items else NOTHING))
        if closer:
            raise SyntaxError(f"no closing {closer}")
        return items

    def _token(self, kind: str, word: str, last: Token) -> Token:
        line = self._line
        if word in _CLOSERS:
            group = Token("group", word, line)
            group.items = self.until(_CLOSERS[word])
            return group
        if kind == "string":
            content = word.lstrip("bcr").strip("#")[1:-1].replace("\\'", "'").replace('\\"', '"')
            return Token("literal", literal(content), line)
        if kind == "number" or word in _CONSTANTS:
            return Token("literal", literal(word), line)
        if self.language == "javascript" and word == "`":
            return Token("literal", literal(self._template()), line)
        starts_value = last.text == "return" or (last.kind == "mark" and last.text not in ("<", ">"))
        if self.language == "javascript" and word == "/" and starts_value:
            regex = re.compile(_REGEX).match(self.text, self.at - 1)
            if regex:
                self.at = regex.end()
                return Token("literal", literal(regex[0]), line)
        return Token(kind, word, line)

    def _skip_comment(self) -> None:
        marks = re.compile(r"/\*|\*/" if self.language == "rust" else r"\*/")
        depth = 1
        while depth:
            found = self._next(marks)
            depth += 1 if found == "/*" else -1

    def _template(self) -> str:
        start, marks = self.at, re.compile(r"\\.|`|\$\{", re.DOTALL)
        while (found := self._next(marks)) != "`":
            if found == "${":
                self.until("}")
        return self.text[start : self.at - 1]

    def _next(self, marks: re.Pattern[str]) -> str:
        found = marks.search(self.text, self.at)
        if found is None:
            raise SyntaxError("a comment or template has no end")
        self.at = found.end()
        return found[0]


def at(tokens: Sequence[Token], index: int) -> Token:
    return tokens[index] if 0 <= index < len(tokens) else NOTHING


def flatten(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from flatten(token.items)


def words_of(tokens: Sequence[Token]) -> list[str]:
    return [token.text for token in flatten(tokens) if token.kind in ("name", "literal")]


def texts_of(tokens: Sequence[Token]) -> list[str]:
    return [token.text for token in flatten(tokens)]


def split(tokens: Sequence[Token], separator: str = ",") -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token.text == separator:
            parts.append([])
        else:
            parts[-1].append(token)
    return [part for part in parts if part]


def constant(tokens: Sequence[Token]) -> bool | None:
    """Whether a condition is true, where its text alone shows that."""
    for operator, decisive in (("||", True), ("&&", False)):
        if len(parts := split(tokens, operator)) > 1:
            values = [constant(part) for part in parts]
            return decisive if decisive in values else None if None in values else not decisive
    if len(tokens) == 1 and tokens[0].text == "(":
        return constant(tokens[0].items)
    if len(tokens) == 2 and tokens[0].text == "!":
        inner = constant(tokens[1:])
        return None if inner is None else not inner
    return {"'true": True, "'1": True, "'false": False, "'0": False}.get(" ".join(texts_of(tokens)))


def cannot_differ(left: Sequence[Token], right: Sequence[Token]) -> bool:
    """Whether comparing the two shows nothing. `f() == f()` shows that f is repeatable."""
    if all(token.kind != "name" for token in flatten([*left, *right])):
        return True
    return texts_of(left) == texts_of(right) and "(" not in texts_of(left)


def is_vacuous(condition: Sequence[Token]) -> bool:
    sides = split(condition, "===" if "===" in [token.text for token in condition] else "==")
    return constant(condition) is True or (len(sides) == 2 and cannot_differ(*sides))


def reachable(body: Sequence[Token]) -> list[Token]:
    """A block without what follows a bare `return`, and without branches that are never taken."""
    kept: list[Token] = []
    index = 0
    while index < len(body):
        token, last, following = body[index], at(body, index - 1), at(body, index + 1)
        if token.text == "if" and (block := block_after(body, index)):
            fixed = constant(body[index + 1 : block])
            if fixed is False:
                index = block + 1
                continue
            if fixed and at(body[block].items, 0).text == "return":
                break
        starts_statement = last.text in ("", ";", "{") or (last.line < token.line and last.text != "else")
        is_guarded = last.text == "(" and at(body, index - 2).text == "if" and not constant(last.items)
        is_bare = following.text in ("", ";") or following.line > token.line or following.text == "Ok"
        is_sure = (starts_statement or at(body, index - 2).text == "if") and not is_guarded
        if token.text == "return" and is_bare and is_sure and last.text != ":":
            break
        kept.append(token)
        index += 1
    return kept


def early_returns(body: Sequence[Token], checks_of: Callable[[Sequence[Token]], list[Check]]) -> int:
    """What each `if ... return` before a test's assertions adds to its `skip`."""
    found = 0
    for index in [index for index, token in enumerate(body) if token.text == "if"]:
        is_bare = at(body, index + 1).text == "(" and at(body, index + 2).text == "return"
        end = index + 2 if is_bare else block_after(body, index)
        branch, condition = body[end].items if end else [], body[index + 1 : end]
        returns = is_bare or "return" in [token.text for token in branch]
        is_loud = checks_of(body[index : end + 1]) or not _SKIPS.isdisjoint(texts_of(branch))
        if returns and not is_loud and constant(condition) is None and checks_of(body[end + 1 :]):
            found += not is_narrowing(words_of(condition), checks_of(body[:index]))
    return SOMETIMES * found


def compares_with_zero(condition: Sequence[Token], operators: Sequence[str]) -> bool:
    """Whether it ends in one of these operators and a zero."""
    return at(condition, len(condition) - 2).text in operators and condition[-1].text == "'0"


def block_after(tokens: Sequence[Token], index: int) -> int:
    """Where the block of the `if` or the function at `index` stands, or 0."""
    for place in range(index + 1, min(len(tokens), index + 200)):
        if tokens[place].text == "{":
            return place
    return 0
