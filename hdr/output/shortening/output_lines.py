"""The lines of one output, and what the passes of `shorten` have decided about each."""

import re
from typing import NamedTuple

from hdr.output.shortening.line_kinds import TIME_MARK, TIMESTAMP, LineKind, classify

# A UUID, an address such as 0x7f3a10, or a hash.
_IDENTIFIER = re.compile(
    r"[0-9a-f](?<![0-9A-Za-z].)(?:[0-9a-f]{7}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<=0)x[0-9a-f]{6,}"
    r"|(?:(?<=\d)(?=\d{0,15}[a-f])|(?<=[a-f])(?=[a-f]{0,15}\d))[0-9a-f]{6,})(?![0-9A-Za-z])"
)
_NUMBER_ABOVE_ONE = re.compile(r"[0-9](?:[0-9]+|(?<=[2-9]))")
_ANY_IDENTIFIER = "a" * 12


class OutputLines:
    """Every list has one item for each line, and lines are named by their index."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        without_times = TIMESTAMP.sub(TIME_MARK, "\n".join(lines))
        self.without_times = without_times.split("\n")
        without_ids = _IDENTIFIER.sub(_ANY_IDENTIFIER, without_times)
        self.without_ids = without_ids.split("\n")
        # Also with every number but zero replaced by 1. A long log then has few lines to classify.
        self.normalized = _NUMBER_ABOVE_ONE.sub("1", without_ids).split("\n")
        kind_of = {text: classify(text) for text in set(self.normalized)}
        self.kinds = [kind_of[text] for text in self.normalized]
        self.noise: dict[int, str] = {}  # the lines that may be cut, each with its label for the marker
        self.kept: set[int] = set()  # the lines that stay even if they are noise
        self.log_entries: dict[int, list[int]] = {}  # the lines of each multi-line entry, by its first

    def of_kind(self, kind: LineKind) -> list[int]:
        return [at for at, other in enumerate(self.kinds) if other is kind]

    def is_cut(self, at: int) -> bool:
        return at in self.noise and at not in self.kept


class Cut(NamedTuple):
    """The lines from `start` up to `end` are replaced by a marker."""

    start: int
    end: int
    description: str
    extra_line: str = ""  # shown after the marker


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())
