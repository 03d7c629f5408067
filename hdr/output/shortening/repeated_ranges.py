"""Finds repetitive ranges that are cut as a whole: exact repeats, and a C++ compiler's lists of overloads."""

from hdr.output.shortening.output_lines import Cut, LineKind, OutputLines
from hdr.output.shortening.patterns import PATTERNS
from hdr.util.text import pluralize

_MAX_CYCLE_LINES = 60
_MIN_REPEATS = 3
_MIN_DATA_REPEATS = 500  # fewer equal rows of data are a result, and stay
_BLANK_OR_DATA = (LineKind.BLANK, LineKind.DATA)
_CANDIDATES_SHOWN = 2
_MIN_CANDIDATES_CUT = 3


def find_cycles(output: OutputLines) -> list[Cut]:
    """Exact repeats of one or more lines. The first round stays, and the marker counts the rest."""
    lines, cuts = output.lines, []
    last_seen: dict[str, int] = {}
    at = handled_to = 0
    while at < len(lines):
        earlier = last_seen.get(lines[at], -1)
        last_seen[lines[at]] = at
        period = at - earlier
        if earlier >= handled_to and period <= _MAX_CYCLE_LINES:
            end = at
            while end < len(lines) and lines[end] == lines[end - period]:
                end += 1
            repeats = (end - at) // period
            if repeats >= _MIN_REPEATS:
                handled_to = at + repeats * period
                ignored = _BLANK_OR_DATA if repeats < _MIN_DATA_REPEATS else (LineKind.BLANK,)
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
        if ": note: candidate" not in lines[at] or not PATTERNS.candidate.match(lines[at]):
            at += 1
            continue
        starts, end = [], at
        while at < len(lines) and PATTERNS.part_of_candidate.match(lines[at]):
            if PATTERNS.candidate.match(lines[at]):
                starts.append(at)
            at += 1
            if not PATTERNS.included_from.match(lines[at - 1]):
                end = at
        if len(starts) >= _CANDIDATES_SHOWN + _MIN_CANDIDATES_CUT:
            start = starts[_CANDIDATES_SHOWN]
            locations = [location for line in lines[start:end] for location in _locations(line)]
            description = f"{len(starts) - _CANDIDATES_SHOWN} more library candidates"
            cuts.append(Cut(start, end, description, "  at " + " ".join(dict.fromkeys(locations))))
    return cuts


def _locations(line: str) -> list[str]:
    """Each word that names a line of a file, without its column."""
    words = [word.rstrip(",:") for word in line.split() if ":" in word]
    paths = [word for word in words if "/" in word or PATTERNS.location.search(word)]
    return [PATTERNS.column_of_location.sub("", path) for path in paths if path[-1:].isdigit()]
