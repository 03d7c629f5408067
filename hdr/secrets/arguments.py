"""Secrets on a command line. The journal can afford to hide too much, so a telling name is enough."""

from __future__ import annotations

from hdr.secrets.scan import URL_SAFE, is_placeholder, names_secret, places, run_end

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from hdr.secrets.scan import Span

_NAME = URL_SAFE + "."
_LONGEST = 2048
_HEADERS = ("authorization", "proxy-authorization", "cookie")
_SCHEMES = ("bearer", "basic", "token", "digest")
# What a command must mention for a short option to carry a password.
_SHORT_OPTIONS = {
    "-p": ("sshpass", " login"),
    "-a": ("redis-cli",),
    "-u": ("curl",),
    "--user": ("curl",),
}
_NOT_VALUES = ("true", "false", "none", "null", "yes", "no", "0", "1")


def find_in_command(text: str) -> Iterator[Span]:
    for sign in "=:":
        for at in places(text, sign):
            before = text[max(0, at - 80) : at].rstrip("\"'\\")
            name = before[len(before.rstrip(_NAME)) :]
            if sign == ":" and name.lower() in _HEADERS:
                yield from _header(text, at + 1)
            elif names_secret(name) and text[at + 1 : at + 2] != sign:
                is_field = text[at - 1] in "\"'" or (sign == ":" and name[0].isalpha() and "-" in name)
                if sign == "=" or is_field:
                    yield from _value(text, run_end(text, at + 1, " " if is_field else ""))
    for at in places(text, " -"):
        end = run_end(text, at + 1, URL_SAFE)
        option, value_start = text[at + 1 : end], run_end(text, end, " ")
        command = text[max(0, at - 200) : at + 1].rpartition("\n")[2].rpartition("&")[2].rpartition("|")[2]
        if option.startswith("-p") and ("mysql" in command or "mariadb" in command):
            yield from _value(text, at + 3)
        elif value_start == end or text.startswith("-", value_start):
            continue
        elif option.startswith("--") and not option.startswith("--no-") and names_secret(option):
            yield from _value(text, value_start)
        elif any(word in command for word in _SHORT_OPTIONS.get(option, ())):
            for start, stop, kind in _value(text, value_start):
                if "u" not in option:
                    yield start, stop, kind
                elif (colon := text.find(":", start, stop)) >= 0 and not is_placeholder(
                    text[colon + 1 : stop]
                ):
                    yield colon + 1, stop, kind


def _header(text: str, start: int) -> Iterator[Span]:
    start = run_end(text, start, " ")
    scheme, space, _ = text[start : start + 8].partition(" ")
    if space and scheme.lower() in _SCHEMES:
        start += len(scheme) + 1
    yield from _until(text, start, "\"'\n")


def _value(text: str, start: int) -> Iterator[Span]:
    start += text.startswith('\\"', start)
    quote = text[start : start + 1]
    if quote in ("'", '"'):
        yield from _until(text, start + 1, quote)
    else:
        yield from _until(text, start, " \t\n\"';&|)")


def _until(text: str, start: int, enders: str) -> Iterator[Span]:
    value = text[start : start + _LONGEST]
    for ender in enders:
        value = value.partition(ender)[0]
    value = value.rstrip("\\")
    # Paths stay, since a replay judges the command by them.
    if (
        not is_placeholder(value[:64])
        and value[:8].lower() not in _NOT_VALUES
        and not value.startswith(("/", "./", "~/"))
    ):
        yield start, start + len(value), "secret"
