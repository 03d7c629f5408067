"""Small helpers for putting users' text into messages, so that it stays text."""

from __future__ import annotations

import sys

from hdr.util.hints import Sequence

# Python calls these unprintable, yet they are part of French, Japanese, Persian and emoji, and of file names.
_SPACES_AND_JOINERS = "\xa0\u202f\u3000\u200c\u200d"


def printable(text: str, *, keep: str = "") -> str:
    """Spell out control characters, so that no terminal acts on them."""
    if text.isprintable():
        return text
    keep += _SPACES_AND_JOINERS
    return "".join([c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text])


def composed(name: str) -> str:
    """On macOS, `é` and `e` with an accent after it are one file name. This gives the first form there."""
    if name.isascii() or not is_macos():
        return name
    import unicodedata

    return unicodedata.normalize("NFC", name)


def folded(name: str) -> str:
    """The same for all spellings of a name on a file system that ignores case."""
    return composed(name).casefold()


def is_macos() -> bool:
    return sys.platform == "darwin"


def truncate(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def shell_word(text: str) -> str:
    """Quote a word for a command that hdr suggests (`shlex` would import `re`)."""
    if text and all(c.isalnum() or c in "@%+=:,./-_" for c in text):
        return text
    return "'" + text.replace("'", "'\\''") + "'"


def short_list(names: Sequence[str], most: int = 3) -> str:
    """Lists the first few names, made printable: `a, b, c and 4 more`."""
    shown = ", ".join([truncate(printable(name), 80) for name in names[:most]])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def pluralize(number: int, noun: str) -> str:
    """`1 file`, `1,200 files`."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def decode(raw: bytes) -> str:
    """Text as editors save it: UTF-8 with or without a byte-order mark, or UTF-16.

    Raises `UnicodeDecodeError`.
    """
    if raw.startswith((b"\xff\xfe", b"\xfe\xff")):
        return raw.decode("utf-16")
    if b"\0" in raw[:2]:
        return raw.decode("utf-16-be" if raw[0] == 0 else "utf-16-le")
    return raw.decode().removeprefix("\ufeff")


def decode_lossy(raw: bytes | None) -> str:
    """Like `decode`, but None gives an empty string, and invalid bytes are replaced."""
    try:
        return decode(raw or b"")
    except UnicodeDecodeError:
        return (raw or b"").decode(errors="replace")


def matches_word(pattern: str, word: str) -> bool:
    """Whether a word matches a pattern in which `*` stands for any text."""
    first, *rest = pattern.split("*")
    if not rest:
        return word == pattern
    at, end = len(first), len(word) - len(rest[-1])
    if end < at or not word.startswith(first) or not word.endswith(rest[-1]):
        return False
    for piece in rest[:-1]:
        at = word.find(piece, at, end)
        if at < 0:
            return False
        at += len(piece)
    return True
