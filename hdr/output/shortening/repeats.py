"""Finds repetitive ranges that are cut as a whole: exact repeats, and a C++ compiler's lists of overloads."""

import re

from hdr.output.shortening.line_kinds import LOCATION, LineKind
from hdr.output.shortening.output_lines import Cut, OutputLines
from hdr.util.text import pluralize

_MAX_CYCLE_LINES = 60
_MIN_REPEATS = 3
_MIN_DATA_REPEATS = 500  # fewer equal rows of data are a result, and stay
_CANDIDATES_SHOWN = 2
_MIN_CANDIDATES_CUT = 3
_LIBRARY = r"(?:/usr/(?:local/)?(?:include|lib)/|/[^\s:]{0,200}/include/c\+\+/)[^\s:]+"
_NOTE = re.compile(rf"{_LIBRARY}:\d+:\d+: note: ")
_CANDIDATE = re.compile(rf"{_NOTE.pattern}candidate")
_REASON = re.compile(r"\S+:\d+:\d+: note:  ")  # indented under its candidate, wherever it points
_EXCERPT = re.compile(r" *\d* \| ")
_INCLUDED = re.compile(r"(?:In file included| +) from \S+[,:]$")
_COLUMN = re.compile(r"(?<=\d):\d+$")


def find_cycles(output: OutputLines) -> list[Cut]:
    """Exact repeats of one or more lines. The first round stays, and the marker counts the rest."""
    lines, cuts = output.lines, []
    last_seen: dict[str, int] = {}
    at = handled_to = 0
    while at < len(lines):
        earlier, last_seen[lines[at]] = last_seen.get(lines[at], -1), at
        period = at - earlier
        if earlier >= handled_to and period <= _MAX_CYCLE_LINES:
            end = at
            while end < len(lines) and lines[end] == lines[end - period]:
                end += 1
            repeats = (end - at) // period
            if repeats >= _MIN_REPEATS:
                handled_to = at + repeats * period
                ignored = (
                    (LineKind.BLANK, LineKind.DATA) if repeats < _MIN_DATA_REPEATS else (LineKind.BLANK,)
                )
                cycle = range(at, at + period)
                if any(not output.is_cut(line) and output.kinds[line] not in ignored for line in cycle):
                    above = "the line" if period == 1 else f"the {period} lines"
                    cuts.append(Cut(at, handled_to, f"{pluralize(repeats, 'repeat')} of {above} above"))
                    output.kept.update(range(earlier, at))
                at = handled_to
                continue
        at += 1
    return cuts


def find_overload_lists(output: OutputLines) -> list[Cut]:
    """Long lists of the library overloads that a C++ compiler tried. Their locations stay."""
    lines, cuts, at = output.lines, [], 0
    while at < len(lines):
        if ": note: candidate" not in lines[at] or not _CANDIDATE.match(lines[at]):
            at += 1
            continue
        starts, end = [], at
        while at < len(lines) and _is_part_of_candidate(lines[at]):
            if _CANDIDATE.match(lines[at]):
                starts.append(at)
            at += 1
            if not _INCLUDED.match(lines[at - 1]):
                end = at
        if len(starts) >= _CANDIDATES_SHOWN + _MIN_CANDIDATES_CUT:
            start = starts[_CANDIDATES_SHOWN]
            locations = [
                _COLUMN.sub("", location) for line in lines[start:end] for location in _locations(line)
            ]
            description = f"{len(starts) - _CANDIDATES_SHOWN} more library candidates"
            cuts.append(Cut(start, end, description, "  at " + " ".join(dict.fromkeys(locations))))
    return cuts


def _is_part_of_candidate(line: str) -> bool:
    return any(pattern.match(line) for pattern in (_NOTE, _REASON, _EXCERPT, _INCLUDED))


def _locations(line: str) -> list[str]:
    """Each word that names a line of a file."""
    words = [word.rstrip(",:") for word in line.split() if ":" in word]
    return [word for word in words if word[-1:].isdigit() and ("/" in word or LOCATION.search(word))]
