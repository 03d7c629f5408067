"""Marks the lines of tests that passed, with the lines that only announce or group them."""

from collections import Counter

from hdr.output.shortening.output_lines import MAX_LINE_LENGTH, LineKind, OutputLines, indent
from hdr.output.shortening.patterns import PATTERNS

_LABEL = "test"
_MIN_TESTS = 8
_MIN_HEADINGS = 3


def mark_passing_tests(output: OutputLines) -> None:
    passing = output.of_kind(LineKind.PASSING_TEST)
    if len(passing) < _MIN_TESTS or not PATTERNS.sign_of_test_run.search("\n".join(output.lines).lower()):
        return
    output.kept.add(passing[0])  # shows what the cut lines look like
    for at in passing:
        output.noise.update(dict.fromkeys(_with_details(output.lines, at), _LABEL))
    _mark_announcements(output, passing)
    _mark_sections(output)
    _mark_headings(output)


def _with_details(lines: list[str], at: int) -> range:
    """A passing test's line, with the line that introduces it and the TAP block that gives its duration."""
    start = at - 1 if at and _introduces_test(lines[at - 1], lines[at]) else at
    end = at + 2
    if end < len(lines) and lines[at + 1].strip() == "---":
        while end < len(lines) - 1 and PATTERNS.tap_detail.fullmatch(lines[end]):
            end += 1
        if lines[end].strip() == "...":
            return range(start, end + 1)
    return range(start, at + 1)


def _introduces_test(before: str, line: str) -> bool:
    """unittest prints the name of a test with a docstring on a line of its own."""
    is_unittest_name = line.endswith(" ok") and PATTERNS.unittest_name.fullmatch(before)
    return bool(is_unittest_name or PATTERNS.tap_plan.fullmatch(before))


def _mark_announcements(output: OutputLines, passing: list[int]) -> None:
    """A test that starts and never passes may be the one that hung, so its line stays."""
    started = {
        at: (found[1] or found[2]).strip()
        for at, line in enumerate(output.lines)
        if (found := PATTERNS.test_start.match(line))
    }
    if not started:
        return
    passed = set()
    for at in passing:
        line = output.lines[at]
        passed.update(line.replace(",", " ").split())
        passed.add(line.partition("PASSED ")[2].strip())
        passed.add(line[line.find("'") : line.rfind("'") + 1])
        if found := PATTERNS.tap_pass.match(line):
            passed.add(found[1].strip())
    for at in sorted(started, reverse=True):
        is_followed_by_output = at + 1 not in output.noise and at + 1 not in started
        if started[at] in passed and not is_followed_by_output:
            output.noise[at] = _LABEL
            output.kinds[at] = LineKind.PASSING_TEST  # whatever words the test's name holds


def _mark_sections(output: OutputLines) -> None:
    """Marks separators and TAP plans after a passing test, and unindented titles with only passes below."""
    titles, title, has_passed = [], None, False
    for at, line in enumerate(output.lines):
        if at - 1 in output.noise and at not in output.noise and PATTERNS.section_end.fullmatch(line):
            output.noise[at] = _LABEL
        if at in output.noise:
            has_passed |= output.kinds[at] is LineKind.PASSING_TEST and not line.startswith("#")
        elif output.kinds[at] is not LineKind.BLANK:
            is_title = bool(PATTERNS.section_title.fullmatch(line[:MAX_LINE_LENGTH]))
            if is_title and has_passed and title is not None:
                titles.append(title)
            title = at if is_title and not PATTERNS.failure_or_skip.search(line) else None
            has_passed = False
    if len(titles) >= _MIN_TESTS:
        for at in titles:
            output.noise[at] = _LABEL
            output.kinds[at] = LineKind.PASSING_TEST


def _mark_headings(output: OutputLines) -> None:
    """Marks the titles under which every more indented line is noise."""
    headings = []
    # The indents of what follows, innermost last, and whether all at or below each is noise.
    following: list[tuple[int, bool]] = []
    for at in reversed(range(len(output.lines))):
        if output.kinds[at] is LineKind.BLANK:
            continue
        line = output.lines[at]
        depth, below = indent(line), []
        while following and following[-1][0] > depth:
            below.append(following.pop()[1])
        looks_like_title = depth > 0 or line.startswith("▶ ") or " " not in line  # unlike a test's prints
        is_title = output.kinds[at] is LineKind.OTHER and looks_like_title and ":" not in line
        is_heading = is_title and bool(below) and all(below) and at not in output.noise
        if is_heading:
            headings.append((at, depth))
        following.append((depth, (is_heading or at in output.noise) and all(below)))
    depths = Counter(depth for _, depth in headings)
    output.noise.update({at: _LABEL for at, depth in headings if depths[depth] >= _MIN_HEADINGS})
