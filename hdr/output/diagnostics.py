"""Finds what must stay whole: each error or warning with the lines that belong to it."""

import re
from collections.abc import Callable

from hdr.output.shapes import LOCATION, Shape, has_location
from hdr.output.sheet import Sheet, indent

_GUTTER = re.compile(r"E |[>|+?^│!-]|\d+ *[|│]|Caused by|@@")
_SUITE_VERDICT = re.compile(r"\W*FAIL\b|\s*[❯✗✕✖✘×] ")
_BEFORE_STATUS = re.compile(
    r"""(?:HTTP/[\d.]+"?|\b(?:status|status_?[Cc]ode|code)"?[=:]|\b(?:GET|POST|PUT|PATCH|DELETE)(?: \S+)?)"""
    r"|\[(?=\d+\]: [A-Z])"
)
_FAILED_REQUEST = re.compile(rf"(?:{_BEFORE_STATUS.pattern}) ?[45]\d\d\b(?! ?ms)")
_GRAVE_LEVEL = re.compile(r'"level": ?(?![123]0,)\d')
_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_PLAIN = (Shape.OTHER, Shape.DATA)
_ROUTINE = (Shape.PASSING, Shape.BAR, Shape.ACTIVITY)


def blocks(sheet: Sheet) -> dict[int, Shape]:
    """Each line of a diagnostic, with the gravest shape among the lines that lead to it."""
    found: dict[int, Shape] = {}
    block: _Block | None = None
    for at, shape in enumerate(sheet.shapes):
        line = sheet.lines[at]
        if block and not block.takes(line, shape):
            block = None
        is_head = shape is Shape.ERROR or shape is Shape.WARNING
        if is_head and (block is None or (shape is Shape.ERROR and block.shape is Shape.WARNING)):
            block = _Block(line, shape)
        if block and shape is not Shape.BLANK:
            found[at] = block.shape
    return found


class _Block:
    def __init__(self, head: str, shape: Shape) -> None:
        self.shape = shape
        self._depth = indent(head)
        self._opens_list = head.rstrip().endswith(":")
        # Tests and downloads go on, indented, after a suite's verdict or a warning.
        self._yields = shape is Shape.WARNING or bool(_SUITE_VERDICT.match(head))
        self._after_blank = False

    def takes(self, line: str, shape: Shape) -> bool:
        after_blank, self._after_blank = self._after_blank, shape is Shape.BLANK
        if shape is Shape.BLANK:
            self._opens_list = False
            return True
        is_deeper = indent(line) > self._depth
        if shape in _ROUTINE:
            return is_deeper and not self._yields and not after_blank
        if is_deeper:
            self._opens_list = False
            return True
        return bool(_GUTTER.match(line.lstrip())) or (self._opens_list and shape in _PLAIN)


def diff_hunks(sheet: Sheet) -> list[int]:
    """A diff is content, whichever program prints it."""
    found, left = [], 0
    for at, line in enumerate(sheet.lines):
        if line.startswith("@@") and (header := _HUNK.match(line)):
            left = int(header[1] or 1) + int(header[2] or 1)
        elif left > 0 and line[:1] in " +-\\":
            left -= {"+": 1, "-": 1, "\\": 0}.get(line[:1], 2)
            found.append(at)
        else:
            left = 0
    return found


def numbered_failures(sheet: Sheet) -> list[int]:
    """Log lines that tell of trouble only by a number: an HTTP status or a level."""
    requests = _noise_matching(sheet, _BEFORE_STATUS.search)
    levelled = _noise_matching(sheet, lambda form: '"level":' in form)
    return [at for at in requests if _FAILED_REQUEST.search(sheet.lines[at])] + [
        at for at in levelled if _GRAVE_LEVEL.search(sheet.lines[at])
    ]


def first_mentions(sheet: Sheet) -> list[int]:
    """For each `file:line` that only noise names, the first line that does."""
    first: dict[str, int] = {}
    for at in _noise_matching(sheet, has_location):
        for place in LOCATION.findall(sheet.lines[at]):
            first.setdefault(place, at)
    return list(first.values())


def _noise_matching(sheet: Sheet, matches: Callable[[str], object]) -> list[int]:
    """A passing test's name may hold anything."""
    noise = [at for at in sheet.noise if sheet.shapes[at] is not Shape.PASSING]
    forms = set(filter(matches, {sheet.forms[at] for at in noise}))
    return sorted(at for at in noise if sheet.forms[at] in forms)
