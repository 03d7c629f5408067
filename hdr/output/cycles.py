"""Finds lines that repeat exactly, one by one or in a cycle such as a runaway recursion's frames."""

from hdr.output.shapes import Shape
from hdr.output.sheet import Cut, Sheet
from hdr.util.text import pluralize

_LONGEST_CYCLE = 60
_FEWEST_REPEATS = 3
_RUNAWAY = 500  # fewer equal rows are a result


def find_cycles(sheet: Sheet) -> list[Cut]:
    """Nothing is lost here: the first round stays, and the marker says how many followed."""
    lines, cuts = sheet.lines, []
    last_seen: dict[str, int] = {}
    at = floor = 0
    while at < len(lines):
        earlier, last_seen[lines[at]] = last_seen.get(lines[at], -1), at
        period = at - earlier
        if earlier >= floor and period <= _LONGEST_CYCLE:
            end = at
            while end < len(lines) and lines[end] == lines[end - period]:
                end += 1
            repeats = (end - at) // period
            if repeats >= _FEWEST_REPEATS:
                floor = at + repeats * period
                spared = (Shape.BLANK, Shape.DATA) if repeats < _RUNAWAY else (Shape.BLANK,)
                if not all(
                    sheet.is_cut(line) or sheet.shapes[line] in spared for line in range(at, at + period)
                ):
                    above = "the line" if period == 1 else f"the {period} lines"
                    cuts.append(Cut(at, floor, f"{pluralize(repeats, 'repeat')} of {above} above"))
                    sheet.pinned.update(range(earlier, at))
                at = floor
                continue
        at += 1
    return cuts
