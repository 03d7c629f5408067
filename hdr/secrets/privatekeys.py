"""The bodies of private keys, line by line, so that the lines around them keep their numbers."""

from __future__ import annotations

from hdr.secrets.scan import BASE64, places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from hdr.secrets.scan import Span

_RULE = "-----"
_REACH = 1 << 16
_FULL_LINE = 40
_WIDEST_GAP = 240  # between two lines of a key: a line number, or the file name that grep prints
_ONLY_BASE64 = {code: chr(code) if chr(code) in BASE64 else " " for code in range(128)}


def find_private_keys(text: str) -> Iterator[Span]:
    """A key may have lost its first or last lines to `head` or `tail`, so each end is followed inward."""
    for at in places(text, "PRIVATE KEY"):
        label_start = text.rfind(_RULE, max(0, at - 30), at)
        label_end = text.find(_RULE, at, at + 30)
        if label_start < 0 or label_end < 0:
            continue
        if text.startswith("BEGIN", label_start + len(_RULE)):
            start = label_end + len(_RULE)
            footer = text.find(_RULE, start, start + _REACH)
            lines = _after_header(text, start, footer if footer >= 0 else start + _REACH, footer >= 0)
        else:
            floor = max(0, label_start - _REACH)
            lines = _before_footer(text, max(floor, text.rfind(_RULE, floor, label_start - 1)), label_start)
        in_diff = text[label_start - 1 : label_start] == "+"
        for start, end in lines:
            yield start + (in_diff and text[start] == "+"), end, "private-key"


def _runs(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The stretches of Base64 that could be a line of a key."""
    region = text[start:end].replace("\\n", "  ").replace("\\r", "  ")
    blanked = region.encode("ascii", "replace").decode().translate(_ONLY_BASE64)
    found, at = [], start
    for word in blanked.split(" "):
        if len(word) >= 4 and text[at + len(word) : at + len(word) + 1] in " \r\n\\\"'`-":
            found.append((at, at + len(word)))
        at += len(word) + 1
    return found


def _after_header(text: str, start: int, end: int, is_closed: bool) -> list[tuple[int, int]]:
    lines: list[tuple[int, int]] = []
    reached = start
    for first, last in _runs(text, start, end):
        if first - reached > _WIDEST_GAP:
            break
        is_next = not text[reached:first].replace("\\n", "").replace("\\r", "").strip()
        ends_line = text[last : last + 1] != " " or last + 1 == end
        is_last = is_closed and bool(lines) and ends_line and end - last < _WIDEST_GAP
        if last - first >= _FULL_LINE or is_last or (is_next and is_closed and last - first >= 12):
            lines.append((first, last))
            reached = last
    return lines


def _before_footer(text: str, start: int, end: int) -> list[tuple[int, int]]:
    lines = []
    reached = end
    for first, last in reversed(_runs(text, start, end)):
        if reached - last > _WIDEST_GAP:
            break
        if last - first >= _FULL_LINE:
            lines.append((first, last))
            reached = first
    return lines
