"""Finds the long lists of library overloads that a C++ compiler tried. Their locations stay."""

import re

from hdr.output.shapes import LOCATION
from hdr.output.sheet import Cut, Sheet

_SHOWN = 2
_FEWEST_CUT = 3
_LIBRARY = r"(?:/usr/(?:local/)?(?:include|lib)/|/[^\s:]{0,200}/include/c\+\+/)[^\s:]+"
_NOTE = re.compile(rf"{_LIBRARY}:\d+:\d+: note: ")
_CANDIDATE = re.compile(rf"{_NOTE.pattern}candidate")
_REASON = re.compile(r"\S+:\d+:\d+: note:  ")  # indented under its candidate, wherever it points
_EXCERPT = re.compile(r" *\d* \| ")
_INCLUDED = re.compile(r"(?:In file included| +) from \S+[,:]$")
_COLUMN = re.compile(r"(?<=\d):\d+$")


def find_candidates(sheet: Sheet) -> list[Cut]:
    lines, cuts, at = sheet.lines, [], 0
    while at < len(lines):
        if ": note: candidate" not in lines[at] or not _CANDIDATE.match(lines[at]):
            at += 1
            continue
        starts, end = [], at
        while at < len(lines) and _belongs(lines[at]):
            if _CANDIDATE.match(lines[at]):
                starts.append(at)
            at += 1
            if not _INCLUDED.match(lines[at - 1]):
                end = at
        if len(starts) >= _SHOWN + _FEWEST_CUT:
            start = starts[_SHOWN]
            places = [_COLUMN.sub("", place) for line in lines[start:end] for place in _places(line)]
            what = f"{len(starts) - _SHOWN} more library candidates"
            cuts.append(Cut(start, end, what, "  at " + " ".join(dict.fromkeys(places))))
    return cuts


def _belongs(line: str) -> bool:
    return any(pattern.match(line) for pattern in (_NOTE, _REASON, _EXCERPT, _INCLUDED))


def _places(line: str) -> list[str]:
    """Each word that names a line of a file."""
    words = [word.rstrip(",:") for word in line.split() if ":" in word]
    return [word for word in words if word[-1:].isdigit() and ("/" in word or LOCATION.search(word))]
