"""Checks a shortened text against the raw one. It has its own patterns, so that one bug cannot fool both."""

from collections.abc import Iterable

from hdr.output.shortening.patterns import Patterns

_PATTERNS = Patterns("verify_patterns.txt")
_DIGITS_TO_ONES = str.maketrans("23456789", "1" * 8)
_LAST_LINES = 200  # the final count is among these


def first_lost_line(raw: str, short: str, dropped: Iterable[str] = ()) -> str | None:
    """The first error line, failing test, `file:line` or final count that `short` lacks.

    A warning counts as present if it differs only in its time. Of the `dropped` lines, which
    the project's `drop` patterns match, only warnings are excused.
    """
    plain = _PATTERNS.cursor_move.sub("\n", _PATTERNS.style_code.sub("", raw))
    lines = [line.strip() for line in plain.split("\n")]
    present = {line.strip() for line in short.split("\n")}
    missing = [line for line in dict.fromkeys(lines) if line not in present]
    excused = {line.strip() for line in dropped if _PATTERNS.mentions_warning.search(line)}
    locations = set(_PATTERNS.location.findall(short))
    without_times, shown = _PATTERNS.time.sub("", "\n".join(missing)), _PATTERNS.time.sub("", short)
    shown_lines = {line.strip() for line in shown.split("\n")}
    normalized = _PATTERNS.long_number.sub("1", without_times.translate(_DIGITS_TO_ONES)).split("\n")
    importance_of = {normal_form: _importance(normal_form.strip()) for normal_form in set(normalized)}
    for line, without_time, normal_form in zip(missing, without_times.split("\n"), normalized, strict=False):
        importance = importance_of[normal_form]
        if not importance or (importance != "error" and line in excused):
            continue
        # A redraw can leave a line as a part of a longer one.
        if importance == "error":
            is_present = line in short
        elif importance == "warning":
            is_present = without_time.strip() in shown_lines or without_time.strip() in shown
        else:
            is_present = locations.issuperset(_PATTERNS.location.findall(without_time))
        if not is_present:
            return line
    for line in reversed(lines[-_LAST_LINES:]):
        line = _PATTERNS.time.sub("", line).strip()
        if _PATTERNS.test_count.search(line) and not line.startswith(("✓", "✔", "√", "ok ", "PASS")):
            return None if line in shown else line
    return None


def is_error_line(line: str) -> bool:
    return _importance(line.strip()) == "error"


def _importance(line: str) -> str:
    """What must survive of a line: `error`, `warning`, `location`, or nothing."""
    if not _PATTERNS.quick_filter.search(line.lower()):
        return ""
    if line.startswith("not ok"):
        return "error"
    is_failure = _PATTERNS.failure.search(line) and not _PATTERNS.source_excerpt.match(line)
    if _PATTERNS.test_name.search(line):
        return "error" if is_failure and _PATTERNS.failed_test.search(line) else ""
    if is_failure:
        return "error"
    if _PATTERNS.warning.search(line):
        return "warning"
    return "location" if _PATTERNS.location.search(line) else ""
