"""Finds the body of a PEM or OpenSSH private key, line by line, so that masking keeps the line numbers."""

from __future__ import annotations

from hdr.secrets.scanning import BASE64, Span, find_all
from hdr.util.hints import Iterator

_DASHES = "-----"
_MAX_KEY_LENGTH = 1 << 16
_MIN_LINE_LENGTH = 40
_MIN_ADJACENT_LENGTH = 12  # of a line that directly follows the key so far, in a key that has a footer
_MAX_GAP = 240  # between two lines of a key, for a line number or the file name that grep prints
_ONLY_BASE64 = {code: chr(code) if chr(code) in BASE64 else " " for code in range(128)}


def find_private_keys(text: str) -> Iterator[Span]:
    """Searches from the header and from the footer, since `head` or `tail` may have cut off either."""
    for at in find_all(text, "PRIVATE KEY"):
        label_start = text.rfind(_DASHES, max(0, at - 30), at)
        label_end = text.find(_DASHES, at, at + 30)
        if label_start < 0 or label_end < 0:
            continue
        if text.startswith("BEGIN", label_start + len(_DASHES)):
            lines = _after_header(text, label_end + len(_DASHES))
        else:
            lines = _before_footer(text, label_start)
        in_diff = text[label_start - 1 : label_start] == "+"
        for start, end in lines:
            yield start + (in_diff and text[start] == "+"), end, "private-key"


def _base64_words(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The start and end of each Base64 word that could be a line of a key."""
    region = text[start:end].replace("\\n", "  ").replace("\\r", "  ")
    blanked = region.encode("ascii", "replace").decode().translate(_ONLY_BASE64)
    found, at = [], start
    for word in blanked.split(" "):
        if len(word) >= 4 and text[at + len(word) : at + len(word) + 1] in " \r\n\\\"'`-":
            found.append((at, at + len(word)))
        at += len(word) + 1
    return found


def _after_header(text: str, start: int) -> list[tuple[int, int]]:
    footer = text.find(_DASHES, start, start + _MAX_KEY_LENGTH)
    has_footer = footer >= 0
    end = footer if has_footer else start + _MAX_KEY_LENGTH
    lines: list[tuple[int, int]] = []
    key_edge = start
    for word_start, word_end in _base64_words(text, start, end):
        if word_start - key_edge > _MAX_GAP:
            break
        is_adjacent = not text[key_edge:word_start].replace("\\n", "").replace("\\r", "").strip()
        ends_line = text[word_end : word_end + 1] != " " or word_end + 1 == end
        is_last_line = has_footer and bool(lines) and ends_line and end - word_end < _MAX_GAP
        min_length = _MIN_ADJACENT_LENGTH if is_adjacent and has_footer else _MIN_LINE_LENGTH
        if is_last_line or word_end - word_start >= min_length:
            lines.append((word_start, word_end))
            key_edge = word_end
    return lines


def _before_footer(text: str, end: int) -> list[tuple[int, int]]:
    earliest = max(0, end - _MAX_KEY_LENGTH)
    start = max(earliest, text.rfind(_DASHES, earliest, end - 1))
    lines = []
    key_edge = end
    for word_start, word_end in reversed(_base64_words(text, start, end)):
        if key_edge - word_end > _MAX_GAP:
            break
        if word_end - word_start >= _MIN_LINE_LENGTH:
            lines.append((word_start, word_end))
            key_edge = word_start
    return lines
