"""Checks a shortened text against the raw one. It shares no pattern with the reducers, on purpose."""

import re
from collections.abc import Iterable

_STYLE = re.compile(r"\x1b(?:\[[0-9;:]*m|\[\?[0-9;]*[hl]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B])")
_BREAK = re.compile(r"[\r\x08]|\x1b(?:\[[0-?]*[ -/]*[@-~]|[78=>Mc])")
_CLOCK = re.compile(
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
_PLACE = re.compile(r"(?<![\w./-])[\w./-]*\.[A-Za-z]\w{0,9}(?::\d+|\(\d+,\d+\)|\", line \d+)")
_TALLY = re.compile(r"(?<![\w.])\d+ (?:passed|passing|failed|tests?)\b|^Tests run: \d+")
# The name of a test that started or passed may hold any word, and its place is not a fault's.
_TEST_NAME = re.compile(r"[✓✔√✅]|\b(?:PASS(?:ED)?|[Pp]assed|ok|OK|RUN)\b|\(pass\)|^# Subtest: |^\S+::\S")
_VERDICT = re.compile(r"(?:^|\s)(?:FAIL(?:ED)?|ERROR)\b|^[✗✕✖✘×●]")
# Every line that is needed holds one of these, and they cost far less to look for.
_CUE = re.compile(r"err|fa[it]|crit|panic|exception|traceback|warn|not ok|e  |[✗✕✖✘×●]|:\d|\(\d+,|line \d")
_EXCERPT = re.compile(r"\d* *\| |\S+ note: ")


def first_loss(raw: str, short: str, unwanted: Iterable[str] = ()) -> str | None:
    """The first error line, failing test, `file:line` or final count that `short` lacks.

    A warning counts as present if it differs only in its time. Of the `unwanted` lines, which
    the project's `drop` patterns match, only warnings are excused.
    """
    lines = [line.strip() for line in _BREAK.sub("\n", _STYLE.sub("", raw)).split("\n")]
    present = {line.strip() for line in short.split("\n")}
    missing = [line for line in dict.fromkeys(lines) if line not in present]
    excused = {line.strip() for line in unwanted if _WARNS.search(line)}
    places = set(_PLACE.findall(short))
    untimed, shown = _CLOCK.sub("", "\n".join(missing)), _CLOCK.sub("", short)
    shown_lines = {line.strip() for line in shown.split("\n")}
    forms = _MORE_DIGITS.sub("1", untimed.translate(_DIGITS)).split("\n")
    needs = {form: _need(form.strip()) for form in set(forms)}
    for line, timeless, form in zip(missing, untimed.split("\n"), forms, strict=False):
        need = needs[form]
        if not need or (need != "error" and line in excused):
            continue
        # A redraw can leave a line as a part of a longer one.
        if need == "error":
            is_there = line in short
        elif need == "warning":
            is_there = timeless.strip() in shown_lines or timeless.strip() in shown
        else:
            is_there = places.issuperset(_PLACE.findall(timeless))
        if not is_there:
            return line
    return _lost_tally([_CLOCK.sub("", line).strip() for line in lines[-_LAST_LINES:]], shown)


def _need(line: str) -> str:
    if not _CUE.search(line.lower()):
        return ""
    is_failure = line.startswith("not ok") or (_FAILURE.search(line) and not _EXCERPT.match(line))
    if _TEST_NAME.search(line) and not line.startswith("not ok"):
        return "error" if is_failure and _VERDICT.search(line) else ""
    if is_failure:
        return "error"
    return "warning" if _WARNING.search(line) else "place" if _PLACE.search(line) else ""


def _lost_tally(lines: list[str], shown: str) -> str | None:
    for line in reversed(lines):
        if _TALLY.search(line) and not line.startswith(("✓", "✔", "√", "ok ", "PASS")):
            return None if line in shown else line
    return None
