"""The lines of one output, and what the reducers have decided about each."""

import re

from hdr.output.shapes import TIME, TIMESTAMP, Shape, shape_of

_IDENTIFIER = re.compile(
    r"[0-9a-f](?<![0-9A-Za-z].)(?:[0-9a-f]{7}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<=0)x[0-9a-f]{6,}"
    r"|(?:(?<=\d)(?=\d{0,15}[a-f])|(?<=[a-f])(?=[a-f]{0,15}\d))[0-9a-f]{6,})(?![0-9A-Za-z])"
)
_NONZERO = re.compile(r"[0-9](?:[0-9]+|(?<=[2-9]))")
_ANY_IDENTIFIER = "a" * 12


class Sheet:
    """A line is cut if it has a label in `noise` and is not in `pinned`."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        untimed = TIMESTAMP.sub(TIME, "\n".join(lines))
        self.untimed = untimed.split("\n")
        general = _IDENTIFIER.sub(_ANY_IDENTIFIER, untimed)
        self.general = general.split("\n")  # also without hashes and UUIDs
        # Numbers matter to a shape only as zero or not, so a long log has few forms to judge.
        self.forms = _NONZERO.sub("1", general).split("\n")
        known = {form: shape_of(form) for form in set(self.forms)}
        self.shapes = [known[form] for form in self.forms]
        self.noise: dict[int, str] = {}
        self.pinned: set[int] = set()
        self.entries: dict[int, list[int]] = {}  # by its first line, the lines of a log's longer entry

    def having(self, *shapes: Shape) -> list[int]:
        return [at for at, shape in enumerate(self.shapes) if shape in shapes]

    def is_cut(self, at: int) -> bool:
        return at in self.noise and at not in self.pinned


class Cut:
    """Lines `start` up to `end` give way to a marker. `what` names them and `residue` follows it."""

    def __init__(self, start: int, end: int, what: str, residue: str = "") -> None:
        self.start, self.end = start, end
        self.what = what
        self.residue = residue


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())
