"""The lines of one output: the kind of each, and what the passes of `shorten` have decided about it."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from hdr.output.shortening.patterns import PATTERNS

MAX_LINE_LENGTH = 4000  # a longer line is never noise
TIME_MARK = "\ue000"  # replaces each timestamp
_LAST_LINES = 3
_ANY_IDENTIFIER = "a" * 12  # replaces each UUID, address or hash


class LineKind(Enum):
    BLANK = auto()
    ERROR = auto()
    WARNING = auto()  # also a mere `file:line`, or words that hint at trouble
    TEST_COUNT = auto()  # `12 passed`
    PASSING_TEST = auto()
    PROGRESS_BAR = auto()
    ACTIVITY = auto()  # `Compiling x`, a compiler's command line: noise where there are many alike
    LOG = auto()
    DATA = auto()  # a row of a table, CSV, JSON or the like, whatever words it holds
    OTHER = auto()


class OutputLines:
    """Every list has one item for each line, and lines are named by their index."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        without_times = PATTERNS.timestamp.sub(TIME_MARK, "\n".join(lines))
        self.without_times = without_times.split("\n")
        without_ids = PATTERNS.identifier.sub(_ANY_IDENTIFIER, without_times)
        self.without_ids = without_ids.split("\n")
        # Also with every number but zero replaced by 1. A long log then has few lines to classify.
        self.normalized = PATTERNS.number_above_one.sub("1", without_ids).split("\n")
        kind_of = {text: classify(text) for text in set(self.normalized)}
        self.kinds = [kind_of[text] for text in self.normalized]
        self.noise: dict[int, str] = {}  # the lines that may be cut, each with its label for the marker
        self.kept: set[int] = set()  # the lines that stay even if they are noise
        self.log_entries: dict[int, list[int]] = {}  # the lines of each multi-line entry, by its first

    def of_kind(self, kind: LineKind) -> list[int]:
        return [at for at, other in enumerate(self.kinds) if other is kind]

    def matching(self, patterns: Sequence[str]) -> set[int]:
        return {
            at
            for pattern in map(re.compile, patterns)
            for at, line in enumerate(self.lines)
            if pattern.search(line[:MAX_LINE_LENGTH])
        }

    def last_lines(self) -> list[int]:
        """The last few that are not blank, where a program states its result."""
        return [at for at, kind in enumerate(self.kinds) if kind is not LineKind.BLANK][-_LAST_LINES:]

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


def is_diagnostic(line: str) -> bool:
    kind = classify(PATTERNS.timestamp.sub(TIME_MARK, line))
    return kind in (LineKind.ERROR, LineKind.WARNING) or has_location(line)


def has_location(line: str) -> bool:
    return bool(PATTERNS.line_number.search(line) and PATTERNS.location.search(line))


def classify(line: str) -> LineKind:
    """Goes by the text alone, never by the program that printed it. Timestamps must be `TIME_MARK`."""
    if not line.strip():
        return LineKind.BLANK
    body, lowered = without_prefix(line), f" {line.lower()}"
    is_short = len(line) <= MAX_LINE_LENGTH
    names_trouble = "err" in lowered or "fail" in lowered or "warn" in lowered
    significant = PATTERNS.no_trouble.sub("", line) if names_trouble else line
    looks_passed = is_short and PATTERNS.passing_test.fullmatch(body)
    if looks_passed and not PATTERNS.failure_or_skip.search(without_prefix(significant)):
        return LineKind.PASSING_TEST
    words = f" {significant.lower()}"
    if PATTERNS.error_word.search(words) or PATTERNS.error_sign.search(significant):
        return LineKind.ERROR
    if PATTERNS.warning_word.search(words) or PATTERNS.warning_sign.search(significant):
        return LineKind.WARNING
    if not is_short:
        return LineKind.OTHER
    if PATTERNS.test_count.search(body):
        return LineKind.TEST_COUNT
    is_data = PATTERNS.data_row.match(line) and not _is_json_log(line)
    is_log = not is_data and _is_log(line, lowered)
    if not is_log and _hints_at_trouble(line, lowered):
        return LineKind.WARNING
    is_bar = PATTERNS.progress_bar.search(body) and any(map(str.isdigit, body))
    if is_bar or PATTERNS.image_layer.match(body):
        return LineKind.PROGRESS_BAR
    if is_data:
        return LineKind.DATA
    if PATTERNS.activity.match(body) or (PATTERNS.compiler_option.search(body) and body.count(" -") >= 2):
        return LineKind.ACTIVITY
    return LineKind.LOG if is_log else LineKind.OTHER


def without_prefix(line: str) -> str:
    prefix = PATTERNS.line_prefix.match(line)
    return line[prefix.end() if prefix else 0 :].rstrip()


def _is_json_log(line: str) -> bool:
    return bool(PATTERNS.json_level.search(line) and PATTERNS.json_message.search(line))


def _hints_at_trouble(line: str, lowered: str) -> bool:
    return bool(has_location(line) or PATTERNS.position.search(line) or PATTERNS.trouble_word.search(lowered))


def _is_log(line: str, lowered: str) -> bool:
    unquoted = " " + line.replace('"', " ")
    if PATTERNS.low_log_level.search(line[:120]) or PATTERNS.request.search(unquoted) or _is_json_log(line):
        return True
    time = PATTERNS.log_time.match(line)
    has_message = time and PATTERNS.log_message.search(line, time.end() - 1)
    return bool(has_message) and not PATTERNS.trouble_word.search(lowered)
