"""Finds the lines that must not be cut: errors and warnings with their details, diffs and tables."""

from collections.abc import Callable

from hdr.output.shortening.output_lines import LineKind, OutputLines, has_location, indent
from hdr.output.shortening.patterns import PATTERNS

_PLAIN_KINDS = (LineKind.OTHER, LineKind.DATA)
_ROUTINE_KINDS = (LineKind.PASSING_TEST, LineKind.PROGRESS_BAR, LineKind.ACTIVITY)


def diagnostic_lines(output: OutputLines) -> dict[int, LineKind]:
    """Maps each line that belongs to a diagnostic to the kind of that diagnostic, error or warning."""
    found: dict[int, LineKind] = {}
    current: _Diagnostic | None = None
    for at, kind in enumerate(output.kinds):
        line = output.lines[at]
        if current and not current.continues_with(line, kind):
            current = None
        is_start = kind is LineKind.ERROR or kind is LineKind.WARNING
        if is_start and (current is None or (kind is LineKind.ERROR and current.kind is LineKind.WARNING)):
            current = _Diagnostic(line, kind)
        if current and kind is not LineKind.BLANK:
            found[at] = current.kind
    return found


class _Diagnostic:
    """An error or a warning whose lines are being read."""

    def __init__(self, first_line: str, kind: LineKind) -> None:
        self.kind = kind
        self._depth = indent(first_line)
        self._opens_list = first_line.rstrip().endswith(":")
        # After a warning or a suite's verdict, indented tests and downloads are not part of it.
        self._ends_at_routine_line = kind is LineKind.WARNING or bool(PATTERNS.failed_suite.match(first_line))
        self._after_blank = False

    def continues_with(self, line: str, kind: LineKind) -> bool:
        """Whether the next line continues it. Call this once for each line, in order."""
        after_blank, self._after_blank = self._after_blank, kind is LineKind.BLANK
        if kind is LineKind.BLANK:
            self._opens_list = False
            return True
        is_deeper = indent(line) > self._depth
        if kind in _ROUTINE_KINDS:
            return is_deeper and not self._ends_at_routine_line and not after_blank
        if is_deeper:
            self._opens_list = False
            return True
        return bool(PATTERNS.detail_start.match(line.lstrip())) or (self._opens_list and kind in _PLAIN_KINDS)


def diff_hunks(output: OutputLines) -> list[int]:
    """The lines inside the hunks of a diff, whichever program printed it."""
    found, lines_left = [], 0
    for at, line in enumerate(output.lines):
        if line.startswith("@@") and (header := PATTERNS.hunk_header.match(line)):
            lines_left = int(header[1] or 1) + int(header[2] or 1)
        elif lines_left > 0 and line[:1] in " +-\\":
            lines_left -= {"+": 1, "-": 1, "\\": 0}.get(line[:1], 2)
            found.append(at)
        else:
            lines_left = 0
    return found


def table_rows(lines: list[str]) -> list[int]:
    """The lines under a table's header, which is its column names or a horizontal rule with columns."""
    found, header = [], ""
    for at, line in enumerate(lines):
        is_spaced = "  " in line or "\t" in line or "--" in line or "──" in line
        if is_spaced and PATTERNS.table_rule.fullmatch(line):
            header = line
        elif header and _fits_header(line, header):
            found.append(at)
        else:
            header = line if is_spaced and PATTERNS.column_names.fullmatch(line) else ""
    return found


def _fits_header(row: str, header: str) -> bool:
    if "\t" in header:
        return row.count("\t") == header.count("\t")
    return len(row) == len(header) or (
        bool(PATTERNS.table_rule.fullmatch(header)) and ("  " in row.strip() or "|" in row)
    )


def numeric_failures(output: OutputLines) -> list[int]:
    """Log lines that report a failure only by a number: an HTTP status or a log level."""
    requests = _noise_matching(output, PATTERNS.before_http_status.search)
    with_level = _noise_matching(output, lambda text: '"level":' in text)
    return [at for at in requests if PATTERNS.failed_request.search(output.lines[at])] + [
        at for at in with_level if PATTERNS.high_json_level.search(output.lines[at])
    ]


def first_location_mentions(output: OutputLines) -> list[int]:
    """For each `file:line` in the noise, the first line of noise that names it."""
    first: dict[str, int] = {}
    for at in _noise_matching(output, has_location):
        for location in PATTERNS.location.findall(output.lines[at]):
            first.setdefault(location, at)
    return list(first.values())


def _noise_matching(output: OutputLines, matches: Callable[[str], object]) -> list[int]:
    """The matching lines of noise, except passing tests, whose names may hold any word."""
    noise = [at for at in output.noise if output.kinds[at] is not LineKind.PASSING_TEST]
    normalized = set(filter(matches, {output.normalized[at] for at in noise}))
    return sorted(at for at in noise if output.normalized[at] in normalized)
