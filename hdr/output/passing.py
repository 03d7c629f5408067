"""Marks the lines of tests that passed, with the lines that only announce or group them."""

import re
from collections import Counter

from hdr.output.shapes import LONGEST, Shape, is_loud
from hdr.output.sheet import Sheet, indent

LABEL = "test"
_FEWEST = 8
_FEWEST_HEADINGS = 3
_ANNOUNCEMENT = re.compile(
    r"\s*(?:=== (?:RUN|PAUSE|CONT|NAME) +|# Subtest: |\[ RUN +\] |Start +\d+: |\[INFO\] Running "
    r"|(?=\S+::\S))(\S.*)|Test [Cc]ase ('[^']*') started"
)
_NAME_BEFORE_DOCSTRING = re.compile(r"\w+ \([\w.]+\)")
_TAP_NAME = re.compile(r"\s*ok \d+ - (.*)")
_TAP_DETAIL = re.compile(r"\s+(?:duration_ms: [\d.]+|type: '\w+')")
_TAP_PLAN = re.compile(r"\s+1\.\.\d+")
# Without one of these, ticks and `... OK` are a script's findings or a migration's steps.
_TEST_RUN = re.compile(r"test|spec|pass(?:ed|ing|\b)|\nok(?: \d|: \[)|\d ?ms\)")
_SECTION = re.compile(r"# [^\s:=][^:=]*|\S.* \*{8,}|\S+ \.{2,} ?")
_FILLER = re.compile(r"-{20,}|={20,}|1\.\.\d+|ok")


def mark_passing(sheet: Sheet) -> None:
    passing = sheet.having(Shape.PASSING)
    if len(passing) < _FEWEST or not _TEST_RUN.search("\n".join(sheet.lines).lower()):
        return
    sheet.pinned.add(passing[0])  # shows what the cut lines look like
    for at in passing:
        sheet.noise.update(dict.fromkeys(_with_details(sheet.lines, at), LABEL))
    _mark_announcements(sheet, passing)
    _mark_sections(sheet)
    _mark_headings(sheet)


def _with_details(lines: list[str], at: int) -> range:
    start = at - 1 if at and _is_lead_in(lines[at - 1], lines[at]) else at
    end = at + 2
    if end < len(lines) and lines[at + 1].strip() == "---":
        while end < len(lines) - 1 and _TAP_DETAIL.fullmatch(lines[end]):
            end += 1
        if lines[end].strip() == "...":
            return range(start, end + 1)
    return range(start, at + 1)


def _is_lead_in(before: str, line: str) -> bool:
    return bool(
        _TAP_PLAN.fullmatch(before) or (line.endswith(" ok") and _NAME_BEFORE_DOCSTRING.fullmatch(before))
    )


def _mark_announcements(sheet: Sheet, passing: list[int]) -> None:
    """A test that starts and never passes may be the one that hung, so its line stays."""
    started = {
        at: (found[1] or found[2]).strip()
        for at, line in enumerate(sheet.lines)
        if (found := _ANNOUNCEMENT.match(line))
    }
    if not started:
        return
    passed = set()
    for at in passing:
        line = sheet.lines[at]
        passed.update(line.replace(",", " ").split())
        passed.add(line.partition("PASSED ")[2].strip())
        passed.add(line[line.find("'") : line.rfind("'") + 1])
        if found := _TAP_NAME.match(line):
            passed.add(found[1].strip())
    for at in sorted(started, reverse=True):
        heads_output = at + 1 not in sheet.noise and at + 1 not in started
        if started[at] in passed and not heads_output:
            sheet.noise[at] = LABEL
            sheet.shapes[at] = Shape.PASSING  # whatever words the test's name holds


def _mark_sections(sheet: Sheet) -> None:
    """The rules and plans after a passing test, and a title at the margin after which everything passed."""
    titles, title, has_passed = [], None, False
    for at, line in enumerate(sheet.lines):
        if at - 1 in sheet.noise and at not in sheet.noise and _FILLER.fullmatch(line):
            sheet.noise[at] = LABEL
        if at in sheet.noise:
            has_passed |= sheet.shapes[at] is Shape.PASSING and not line.startswith("#")
        elif sheet.shapes[at] is not Shape.BLANK:
            is_title = bool(_SECTION.fullmatch(line[:LONGEST]))
            if is_title and has_passed and title is not None:
                titles.append(title)
            title, has_passed = at if is_title and not is_loud(line) else None, False
    if len(titles) >= _FEWEST:
        for at in titles:
            sheet.noise[at] = LABEL
            sheet.shapes[at] = Shape.PASSING


def _mark_headings(sheet: Sheet) -> None:
    """An indented title under which everything passed."""
    headings = []
    # The indents of what follows, innermost last, and whether all at or below each is noise.
    following: list[tuple[int, bool]] = []
    for at in reversed(range(len(sheet.lines))):
        if sheet.shapes[at] is Shape.BLANK:
            continue
        line = sheet.lines[at]
        depth, below = indent(line), []
        while following and following[-1][0] > depth:
            below.append(following.pop()[1])
        is_apart = depth > 0 or line.startswith("▶ ") or " " not in line  # from what a test prints
        is_title = sheet.shapes[at] is Shape.OTHER and is_apart and ":" not in line
        is_heading = is_title and bool(below) and all(below) and at not in sheet.noise
        if is_heading:
            headings.append((at, depth))
        following.append((depth, (is_heading or at in sheet.noise) and all(below)))
    depths = Counter(depth for _, depth in headings)
    sheet.noise.update({at: LABEL for at, depth in headings if depths[depth] >= _FEWEST_HEADINGS})
