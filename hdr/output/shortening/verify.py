"""Checks a shortened text against the raw one. It has its own patterns, so that one bug cannot fool both."""

import re
from collections.abc import Iterable

_STYLE = re.compile(r"\x1b(?:\[[0-9;:]*m|\[\?[0-9;]*[hl]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B])")
_BREAK = re.compile(r"[\r\x08]|\x1b(?:\[[0-?]*[ -/]*[@-~]|[78=>Mc])")
_TIME = re.compile(
    r"\d(?<![\d.:]\d)(?:\d(?:\d\d[-/]\d\d[-/]\d\d[T ]\d\d)?|(?=.{6} [AP]M)):\d\d:\d\d(?:[.,]\d+)?"
)
_DIGITS = str.maketrans("23456789", "1" * 8)
_MORE_DIGITS = re.compile(r"1[01]+")
_LAST_LINES = 200  # the final count is among these

_FAILURE = re.compile(
    r"(?:^|[\s\[])(?:FAIL(?:ED|URE)?|ERROR|FATAL|CRITICAL|PANIC)(?:$|[\s:\]])"
    r"|(?:^|\s)(?i:error|fatal|panic)(?:\[\w+\]| [A-Z]+\d+)?:"
    r"(?! ?(?:\d|null|nil|<nil>|[Nn]one|false|\"\"|\[\]))"
    r"|[a-z](?:Error|Exception):(?!:)|^(?:not ok|Traceback|[✗✕✖✘×●] |E {2})"
    r"|(?<![\w.])[1-9]\d* (?:failed|failing|failures?|errors?)(?![\w/@.-])"
)
_WARNING = re.compile(r"(?:^|[\s\[])WARN(?:ING)?[\s:\]]|(?:^|\s)warning:(?! ?\d)|[a-z]Warning:")
_WARNS = re.compile("warn|deprecat", re.IGNORECASE)
_LOCATION = re.compile(r"(?<![\w./-])[\w./-]*\.[A-Za-z]\w{0,9}(?::\d+|\(\d+,\d+\)|\", line \d+)")
_TEST_COUNT = re.compile(r"(?<![\w.])\d+ (?:passed|passing|failed|tests?)\b|^Tests run: \d+")
# The name of a test that started or passed may hold any word, and its location is not that of a failure.
_TEST_NAME = re.compile(r"[✓✔√✅]|\b(?:PASS(?:ED)?|[Pp]assed|ok|OK|RUN)\b|\(pass\)|^# Subtest: |^\S+::\S")
_VERDICT = re.compile(r"(?:^|\s)(?:FAIL(?:ED)?|ERROR)\b|^[✗✕✖✘×●]")
# Every line that is needed holds one of these, and they cost far less to look for.
_QUICK_FILTER = re.compile(
    r"err|fa[it]|crit|panic|exception|traceback|warn|not ok|e  |[✗✕✖✘×●]|:\d|\(\d+,|line \d"
)
_EXCERPT = re.compile(r"\d* *\| |\S+ note: ")


def first_lost_line(raw: str, short: str, dropped: Iterable[str] = ()) -> str | None:
    """The first error line, failing test, `file:line` or final count that `short` lacks.

    A warning counts as present if it differs only in its time. Of the `dropped` lines, which
    the project's `drop` patterns match, only warnings are excused.
    """
    lines = [line.strip() for line in _BREAK.sub("\n", _STYLE.sub("", raw)).split("\n")]
    present = {line.strip() for line in short.split("\n")}
    missing = [line for line in dict.fromkeys(lines) if line not in present]
    excused = {line.strip() for line in dropped if _WARNS.search(line)}
    locations = set(_LOCATION.findall(short))
    without_times, shown = _TIME.sub("", "\n".join(missing)), _TIME.sub("", short)
    shown_lines = {line.strip() for line in shown.split("\n")}
    normalized = _MORE_DIGITS.sub("1", without_times.translate(_DIGITS)).split("\n")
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
            is_present = locations.issuperset(_LOCATION.findall(without_time))
        if not is_present:
            return line
    return _lost_test_count([_TIME.sub("", line).strip() for line in lines[-_LAST_LINES:]], shown)


def _importance(line: str) -> str:
    """What must survive of a line: `error`, `warning`, `location`, or nothing."""
    if not _QUICK_FILTER.search(line.lower()):
        return ""
    is_failure = line.startswith("not ok") or (_FAILURE.search(line) and not _EXCERPT.match(line))
    if _TEST_NAME.search(line) and not line.startswith("not ok"):
        return "error" if is_failure and _VERDICT.search(line) else ""
    if is_failure:
        return "error"
    return "warning" if _WARNING.search(line) else "location" if _LOCATION.search(line) else ""


def _lost_test_count(lines: list[str], shown: str) -> str | None:
    for line in reversed(lines):
        if _TEST_COUNT.search(line) and not line.startswith(("✓", "✔", "√", "ok ", "PASS")):
            return None if line in shown else line
    return None
