"""Splits JavaScript, Go and Rust into tokens nested by brackets, which is enough syntax to find tests."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from hdr.checks.weakened_tests.model import SOMETIMES, TestCheck, literal, repeats_assertion
from hdr.util.text import decode

_DOUBLE_QUOTED = r'"(?:[^"\\\n]|\\.)*+"'
_CHARACTER = r"'(?:[^'\\\n]|\\[^\n][^'\n]{0,8})'"
_STRINGS = {
    # A quote right after a letter is an apostrophe in JSX text.
    "javascript": rf"{_DOUBLE_QUOTED}|(?<!\w)'(?:[^'\\\n]|\\.)*+'",
    "go": rf"{_DOUBLE_QUOTED}|`[^`]*+`|{_CHARACTER}",
    "rust": rf'[bc]?r(?P<fence>\#*)".*?"(?P=fence)|[bc]?"(?:[^"\\]|\\.)*+"|b?{_CHARACTER}',
}
_OTHER_TOKENS = (
    r"|(?P<comment>(?:(?<!http:)(?<!https:)//[^\n]*+))|(?P<number>\d[\w]*+(?:\.\d\w*+)?)|(?P<name>[\w$]++)"
    r"|(?P<punctuation>/\*|===?|!==?|=>|[<>:]=|&&|\|\||::|\?\.|\.\.\.|\S))"
)
_REGEX = r"/(?:[^/\\\[\n]|\\.|\[(?:[^]\\\n]|\\.)*+\])++/"
_JSX_TAG = re.compile(r"</(?P<closes>[\w.:-]*)\s*>|<(?P<opens>[A-Za-z_][\w.:-]*|(?=>))|(?<!<)/>")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_SKIPS = {"skip", "Skip", "Skipf", "SkipNow"}
_CONSTANTS = ("true", "false", "null", "undefined", "nil")


@dataclass(slots=True, eq=False)
class TokenTree:
    kind: str  # `name`, `literal`, `punctuation`, or `group` for a pair of brackets
    text: str  # a group's is its opening bracket, and a literal's begins with `'`
    line: int
    items: list[TokenTree] = field(default_factory=list)  # what a group encloses


NO_TOKEN = TokenTree("punctuation", "", 0)


def tokenize(raw: bytes, language: str) -> list[TokenTree]:
    """Raises `SyntaxError` if a bracket, a comment or a template stays open, or JSX text is misread."""
    try:
        text = decode(raw)
    except UnicodeDecodeError:
        text = raw.decode("latin-1")
    return _Tokenizer(text.replace("\r\n", "\n"), language).read_until("")


class _Tokenizer:
    def __init__(self, text: str, language: str) -> None:
        self.text, self.language = text, language
        self.pattern = re.compile(rf"\s*+(?:(?P<string>{_STRINGS[language]}){_OTHER_TOKENS}", re.DOTALL)
        self.at = 0
        self._counted_to, self._line = 0, 1
        self._open_tags: list[list[str]] = []  # the names of the open JSX elements, for each open bracket

    def read_until(self, closer: str) -> list[TokenTree]:
        items: list[TokenTree] = []
        self._open_tags.append([])
        while found := self.pattern.match(self.text, self.at):
            kind, self.at = found.lastgroup or "", found.end()
            word, start = found[kind], found.start(kind)
            if word == closer:
                break
            if word == "/*":
                self._skip_comment()
            elif kind != "comment":
                self._line += self.text.count("\n", self._counted_to, start)
                self._counted_to = start
                items.append(self._token(kind, word, items[-1] if items else NO_TOKEN))
            if self.language == "javascript" and kind != "name" and word not in _CLOSERS:
                self._check_jsx(start)
        if closer and not found:
            raise SyntaxError(f"no closing {closer}")
        self._open_tags.pop()
        return items

    def _check_jsx(self, start: int) -> None:
        """Raise `SyntaxError` if the token from `start` shows that JSX text was taken for code.

        Text such as `:)`, `src/*` or a backtick would hide tests. It puts an element's closing tag in
        other brackets than its opening tag, or inside a comment or a literal.
        """
        tags, token = self._open_tags[-1], self.text[start : self.at]
        if token not in ("<", "/"):
            inner: list[str] = []
            for each in _JSX_TAG.finditer(token):
                if not _apply_tag(each, inner) and any(each["closes"] in names for names in self._open_tags):
                    raise SyntaxError(f"{each[0]} seems to be in a comment or a literal")
        elif (tag := _JSX_TAG.match(self.text, start)) and not _apply_tag(tag, tags):
            raise SyntaxError(f"{tag[0]} has no opening tag in the same brackets")

    def _token(self, kind: str, word: str, last: TokenTree) -> TokenTree:
        line = self._line
        if word in _CLOSERS:
            return TokenTree("group", word, line, self.read_until(_CLOSERS[word]))
        if kind == "string":
            content = word.lstrip("bcr").strip("#")[1:-1].replace("\\'", "'").replace('\\"', '"')
            return TokenTree("literal", literal(content), line)
        if kind == "number" or word in _CONSTANTS:
            return TokenTree("literal", literal(word), line)
        if self.language == "javascript" and word == "`":
            return TokenTree("literal", literal(self._template()), line)
        starts_value = last.text == "return" or (last.kind == "punctuation" and last.text not in ("<", ">"))
        if self.language == "javascript" and word == "/" and starts_value:
            regex = re.compile(_REGEX).match(self.text, self.at - 1)
            if regex:
                self.at = regex.end()
                return TokenTree("literal", literal(regex[0]), line)
        return TokenTree(kind, word, line)

    def _skip_comment(self) -> None:
        pattern = re.compile(r"/\*|\*/" if self.language == "rust" else r"\*/")
        depth = 1
        while depth:
            found = self._next(pattern)
            depth += 1 if found == "/*" else -1

    def _template(self) -> str:
        start, pattern = self.at, re.compile(r"\\.|`|\$\{", re.DOTALL)
        while (found := self._next(pattern)) != "`":
            if found == "${":
                self.read_until("}")
        return self.text[start : self.at - 1]

    def _next(self, pattern: re.Pattern[str]) -> str:
        found = pattern.search(self.text, self.at)
        if found is None:
            raise SyntaxError("a comment or template has no end")
        self.at = found.end()
        return found[0]


def _apply_tag(tag: re.Match[str], open_tags: list[str]) -> bool:
    """Open or close an element. Return False for a closing tag whose element is not open."""
    if tag["opens"] is not None:
        open_tags.append(tag["opens"])
    elif tag["closes"] is None:  # `/>`
        del open_tags[-1:]
    elif tag["closes"] in open_tags:
        open_tags.remove(tag["closes"])
    else:
        return False
    return True


def at(tokens: Sequence[TokenTree], index: int) -> TokenTree:
    """Return the token at an index, or `NO_TOKEN` if the index is out of range."""
    return tokens[index] if 0 <= index < len(tokens) else NO_TOKEN


def flatten(tokens: Sequence[TokenTree]) -> Iterator[TokenTree]:
    for token in tokens:
        yield token
        yield from flatten(token.items)


def words_of(tokens: Sequence[TokenTree]) -> list[str]:
    """Return the names and literals in the tokens, at any depth."""
    return [token.text for token in flatten(tokens) if token.kind in ("name", "literal")]


def texts_of(tokens: Sequence[TokenTree]) -> list[str]:
    return [token.text for token in flatten(tokens)]


def split(tokens: Sequence[TokenTree], separator: str = ",") -> list[list[TokenTree]]:
    parts: list[list[TokenTree]] = [[]]
    for token in tokens:
        if token.text == separator:
            parts.append([])
        else:
            parts[-1].append(token)
    return [part for part in parts if part]


def constant_truth(tokens: Sequence[TokenTree]) -> bool | None:
    """Return a condition's truth value if its text alone decides it, and otherwise None."""
    for operator, decisive in (("||", True), ("&&", False)):
        if len(parts := split(tokens, operator)) > 1:
            values = [constant_truth(part) for part in parts]
            return decisive if decisive in values else None if None in values else not decisive
    if len(tokens) == 1 and tokens[0].text == "(":
        return constant_truth(tokens[0].items)
    if len(tokens) == 2 and tokens[0].text == "!":
        inner = constant_truth(tokens[1:])
        return None if inner is None else not inner
    return {"'true": True, "'1": True, "'false": False, "'0": False}.get(" ".join(texts_of(tokens)))


def is_trivial_comparison(left: Sequence[TokenTree], right: Sequence[TokenTree]) -> bool:
    """Whether comparing the two tests nothing. `f() == f()` does test that f is repeatable."""
    if all(token.kind != "name" for token in flatten([*left, *right])):
        return True
    return texts_of(left) == texts_of(right) and "(" not in texts_of(left)


def is_always_true(condition: Sequence[TokenTree]) -> bool:
    sides = split(condition, "===" if "===" in [token.text for token in condition] else "==")
    return constant_truth(condition) is True or (len(sides) == 2 and is_trivial_comparison(*sides))


def reachable(body: Sequence[TokenTree]) -> list[TokenTree]:
    """Return a block without what follows a bare `return`, and without branches that are never taken."""
    kept: list[TokenTree] = []
    index = 0
    while index < len(body):
        token, last, following = body[index], at(body, index - 1), at(body, index + 1)
        if token.text == "if" and (block := block_after(body, index)):
            truth = constant_truth(body[index + 1 : block])
            if truth is False:
                index = block + 1
                continue
            if truth and at(body[block].items, 0).text == "return":
                break
        starts_statement = last.text in ("", ";", "{") or (last.line < token.line and last.text != "else")
        is_guarded = last.text == "(" and at(body, index - 2).text == "if" and not constant_truth(last.items)
        is_bare = following.text in ("", ";") or following.line > token.line or following.text == "Ok"
        always_runs = (starts_statement or at(body, index - 2).text == "if") and not is_guarded
        if token.text == "return" and is_bare and always_runs and last.text != ":":
            break
        kept.append(token)
        index += 1
    return kept


def early_returns(
    body: Sequence[TokenTree], checks_of: Callable[[Sequence[TokenTree]], list[TestCheck]]
) -> int:
    """Return the skip weight of each `if ... return` before a test's assertions, which acts as a skip."""
    total = 0
    for index in [index for index, token in enumerate(body) if token.text == "if"]:
        is_bare = at(body, index + 1).text == "(" and at(body, index + 2).text == "return"
        end = index + 2 if is_bare else block_after(body, index)
        branch, condition = body[end].items if end else [], body[index + 1 : end]
        returns = is_bare or "return" in [token.text for token in branch]
        fails_or_skips = checks_of(body[index : end + 1]) or not _SKIPS.isdisjoint(texts_of(branch))
        if (
            returns
            and not fails_or_skips
            and constant_truth(condition) is None
            and checks_of(body[end + 1 :])
        ):
            total += 0 if repeats_assertion(words_of(condition), checks_of(body[:index])) else SOMETIMES
    return total


def compares_with_zero(condition: Sequence[TokenTree], operators: Sequence[str]) -> bool:
    """Whether the condition ends in one of these operators and a zero."""
    return at(condition, len(condition) - 2).text in operators and condition[-1].text == "'0"


def block_after(tokens: Sequence[TokenTree], index: int) -> int:
    """Return the index of the block of the `if` or the function at `index`, or 0 if there is none."""
    for place in range(index + 1, min(len(tokens), index + 200)):
        if tokens[place].text == "{":
            return place
    return 0
