"""Finds secrets on a command line, for the journal. Hiding too much is harmless there, so a name suffices."""

from __future__ import annotations

from hdr.secrets.scanning import (
    MIN_VALUE_LENGTH,
    ROWS,
    URL_SAFE,
    WORDS,
    Span,
    count_character_classes,
    find_all,
    is_placeholder,
    is_random,
    is_secret_name,
    skip_over,
)
from hdr.util.hints import Iterator

_Word = tuple[int, str]  # its start, and its text with any quotes
_NAME_CHARACTERS = URL_SAFE + "."
_MAX_VALUE_LENGTH = 2048
_HEADERS = ("authorization", "proxy-authorization", "cookie")
_AUTH_SCHEMES = ("bearer", "basic", "token", "digest")
_PASSWORD_OPTIONS = {
    command: row.partition(":")[2].split()
    for row in ROWS["password_options"]
    for command in row.partition(":")[0].split()
}
_COMMAND_ENDS = "\n;&|()"
_WORD_ENDS = _COMMAND_ENDS + " \t"
_MAX_WORDS = 60  # that are looked at to know a command
_MAX_DEPTH = 2  # of commands within quotes


def find_in_command(text: str) -> Iterator[Span]:
    yield from _in_assignments(text)
    yield from _in_commands(text)


def _in_assignments(text: str) -> Iterator[Span]:
    """`NAME=value`, `"name": "value"` and `Header-Name: value`."""
    for sign in "=:":
        for at in find_all(text, sign):
            before = text[max(0, at - 80) : at].rstrip("\"'\\")
            name = before[len(before.rstrip(_NAME_CHARACTERS)) :]
            if sign == ":" and name.lower() in _HEADERS:
                yield from _header_value(text, at + 1)
            elif is_secret_name(name) and text[at + 1 : at + 2] != sign:
                is_field = text[at - 1] in "\"'"
                if sign == "=" or is_field:
                    yield from _word_value(text, skip_over(text, at + 1, " " if is_field else ""))
                elif name[0].isalpha() and "-" in name:
                    yield from _field_value(text, name, at)


def _field_value(text: str, name: str, colon: int) -> Iterator[Span]:
    """`X-Api-Key: value` is a header only as one word. A sentence such as `tests-pass: not run` is none."""
    start = skip_over(text, colon + 1, " ")
    is_quoted = text[max(0, colon - len(name) - 1) : colon - len(name)] in ("'", '"')
    if (is_quoted or start == colon + 1) and not name.endswith("pass"):
        yield from _word_value(text, start)


def _commands(text: str) -> Iterator[tuple[list[_Word], bool]]:
    """The words of each simple command, and whether a pipe leads to it. The text need not be valid bash."""
    words: list[_Word] = []
    at, is_piped = 0, False
    while (at := skip_over(text, at, " \t")) < len(text):
        if text.startswith("\\\n", at):
            at += 2
        elif text[at] in _COMMAND_ENDS:
            if words:
                yield words, is_piped
                words, is_piped = [], text[at] == "|" and text[at + 1 : at + 2] != "|"
            at += 1
        else:
            start = at
            while at < len(text) and text[at] not in _WORD_ENDS:
                closing = text.find(text[at], at + 1, at + _MAX_VALUE_LENGTH) if text[at] in "'\"" else -1
                at = max(at, closing) + 1
            words.append((start, text[start:at]))
    if words:
        yield words, is_piped


def _in_commands(text: str, depth: int = 0) -> Iterator[Span]:
    printed: list[_Word] = []  # what `echo` has put into the pipe
    for words, is_piped in _commands(text):
        line = " ".join(["", *[word for _, word in words[:_MAX_WORDS] if " " not in word], ""])
        stores = _has_phrase(line, "storing_commands")
        secrets = list(_secret_words(words, line, stores=stores))
        printed = printed if is_piped else []
        if stores or _has_phrase(line, "commands_reading_secrets"):
            secrets += printed + [_after(word, 3) for word in words if word[1].startswith("<<<")]
            secrets += [word for (_, before), word in _pairs(words) if before == "<<<"]
            printed = []
        if words[0][1] in ("echo", "printf"):
            printed = [word for word in words[1:] if not word[1].strip("'\"").startswith(("-", "%s"))]
        for start, word in secrets:
            is_quoted = len(word) > 1 and word[0] in "'\"" and word[-1] == word[0]
            yield from _span(start + is_quoted, word[1:-1] if is_quoted else word)
        # A quoted word may be a command too, as after `bash -c`.
        for start, word in words if depth < _MAX_DEPTH else ():
            if " " in word and word[0] in "'\"":
                for inner_start, inner_end, kind in _in_commands(word[1:].removesuffix(word[0]), depth + 1):
                    yield start + 1 + inner_start, start + 1 + inner_end, kind


def _secret_words(words: list[_Word], line: str, *, stores: bool) -> Iterator[_Word]:
    """`line` is the command without its quoted sentences. `stores`: it is like `gh secret set`."""
    options = set(WORDS["stored_value_options"] if stores else ())
    if any(word.rpartition("/")[2].startswith(WORDS["joined_password_programs"]) for word in line.split()):
        yield from [_after(word, 2) for word in words if word[1].startswith("-p")]
    if _has_phrase(line, "commands_ending_in_secrets") and len(words) > 2:
        yield from [word for word in words[-1:] if not word[1].startswith("-")]
    sets_value = stores or "config set " in line or "configure set " in line
    for (_, before), word in _pairs(words):
        options.update(_PASSWORD_OPTIONS.get(before.rpartition("/")[2], ()))
        text = word[1]
        name, equals, value = text.partition("=")
        if text.startswith("-"):
            if equals and (name in options or _is_generated(value)):
                yield _after(word, len(name) + 1)
            elif text[:2] in options and text[2:]:
                yield _after(word, 2)
        elif before in ("-u", "--user") and "curl" in line:
            if ":" in text:  # `user:password`
                yield _after((word[0], text.rstrip("'\"")), text.index(":") + 1)
        elif before in options or _is_secret_option(before):
            yield word
        elif stores and equals:
            yield _after((word[0], text.rstrip(text[0]) if text[0] in "'\"" else text), len(name) + 1)
        elif (stores or before.startswith("-")) and _is_generated(text):
            yield word
        elif sets_value and before not in ("secret", "secrets") and is_secret_name(before.rpartition(":")[2]):
            yield from [word] if text[0] not in "<>" and text != "set" else []


def _has_phrase(line: str, list_name: str) -> bool:
    return any(f" {phrase} " in line for phrase in ROWS[list_name])


def _is_secret_option(word: str) -> bool:
    return word.startswith("--") and not word.startswith("--no-") and "=" not in word and is_secret_name(word)


def _is_generated(word: str) -> bool:
    """Hashes and UUIDs have one letter case, and stay."""
    word = word.strip("'\"")[:200]
    is_mixed = len(word) >= MIN_VALUE_LENGTH and count_character_classes(word) == 3
    return is_mixed and not word.strip(URL_SAFE) and is_random(word)


def _pairs(words: list[_Word]) -> Iterator[tuple[_Word, _Word]]:
    return ((words[at - 1], words[at]) for at in range(1, len(words)))


def _after(word: _Word, length: int) -> _Word:
    """The word without its first characters."""
    return word[0] + length, word[1][length:]


def _header_value(text: str, start: int) -> Iterator[Span]:
    start = skip_over(text, start, " ")
    scheme, space, _ = text[start : start + 8].partition(" ")
    if space and scheme.lower() in _AUTH_SCHEMES:
        start += len(scheme) + 1
    yield from _value_until(text, start, "\"'\n")


def _word_value(text: str, start: int) -> Iterator[Span]:
    if text.startswith('\\"', start):
        start += 1
    quote = text[start : start + 1]
    if quote in ("'", '"'):
        yield from _value_until(text, start + 1, quote)
    else:
        yield from _value_until(text, start, " \t\n\"';&|)")


def _value_until(text: str, start: int, terminators: str) -> Iterator[Span]:
    value = text[start : start + _MAX_VALUE_LENGTH]
    for terminator in terminators:
        value = value.partition(terminator)[0]
    yield from _span(start, value.rstrip("\\"))


def _span(start: int, value: str) -> Iterator[Span]:
    # Paths stay, since a replay judges the command by them.
    is_path = value.startswith(("/", "./", "~/"))
    if not (
        is_path or value == "$" or is_placeholder(value[:64]) or value[:8].lower() in WORDS["switch_values"]
    ):
        yield start, start + len(value), "secret"
