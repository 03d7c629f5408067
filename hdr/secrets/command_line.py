"""Finds secrets on a command line, for the journal. Hiding too much is harmless there, so a name suffices."""

from __future__ import annotations

from hdr.secrets.scanning import URL_SAFE, Span, find_all, is_placeholder, is_secret_name, skip_over
from hdr.util.hints import Iterator

_NAME_CHARACTERS = URL_SAFE + "."
_MAX_VALUE_LENGTH = 2048
_HEADERS = ("authorization", "proxy-authorization", "cookie")
_AUTH_SCHEMES = ("bearer", "basic", "token", "digest")
# Options that carry a password only in a command that holds one of these words.
_PASSWORD_OPTIONS = {"-p": ("sshpass", " login"), "-a": ("redis-cli",), "-u": ("curl",), "--user": ("curl",)}
_NON_SECRET_VALUES = ("true", "false", "none", "null", "yes", "no", "0", "1")


def find_in_command(text: str) -> Iterator[Span]:
    yield from _in_assignments(text)
    yield from _in_options(text)


def _in_assignments(text: str) -> Iterator[Span]:
    """`NAME=value`, `"name": "value"` and `Header-Name: value`."""
    for sign in "=:":
        for at in find_all(text, sign):
            before = text[max(0, at - 80) : at].rstrip("\"'\\")
            name = before[len(before.rstrip(_NAME_CHARACTERS)) :]
            if sign == ":" and name.lower() in _HEADERS:
                yield from _header_value(text, at + 1)
            elif is_secret_name(name) and text[at + 1 : at + 2] != sign:
                is_field = text[at - 1] in "\"'" or (sign == ":" and name[0].isalpha() and "-" in name)
                if sign == "=" or is_field:
                    yield from _word_value(text, skip_over(text, at + 1, " " if is_field else ""))


def _in_options(text: str) -> Iterator[Span]:
    for at in find_all(text, " -"):
        end = skip_over(text, at + 1, URL_SAFE)
        option, value_start = text[at + 1 : end], skip_over(text, end, " ")
        command = text[max(0, at - 200) : at + 1].rpartition("\n")[2].rpartition("&")[2].rpartition("|")[2]
        if option.startswith("-p") and ("mysql" in command or "mariadb" in command):
            yield from _word_value(text, at + 3)
        elif value_start == end or text.startswith("-", value_start):
            continue
        elif option.startswith("--") and not option.startswith("--no-") and is_secret_name(option):
            yield from _word_value(text, value_start)
        elif any(word in command for word in _PASSWORD_OPTIONS.get(option, ())):
            for start, stop, kind in _word_value(text, value_start):
                colon = text.find(":", start, stop)
                if option not in ("-u", "--user"):
                    yield start, stop, kind
                elif colon >= 0 and not is_placeholder(text[colon + 1 : stop]):  # `user:password`
                    yield colon + 1, stop, kind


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
    value = value.rstrip("\\")
    # Paths stay, since a replay judges the command by them.
    is_path = value.startswith(("/", "./", "~/"))
    if not (is_path or is_placeholder(value[:64]) or value[:8].lower() in _NON_SECRET_VALUES):
        yield start, start + len(value), "secret"
