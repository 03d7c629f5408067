"""Describes a command's output by its last run: in one line if it is the same, or else as what changed."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby

from hdr.events import Result
from hdr.output.originals import cut_marker, size_of
from hdr.output.shortening.output_lines import LineKind, OutputLines, indent
from hdr.output.shortening.patterns import PATTERNS
from hdr.output.shortening.terminal import screen_lines
from hdr.output.shortening.verify import is_error_line
from hdr.util.text import pluralize

_MAX_SHARE = 0.5  # of the text that it replaces
_MAX_LINES = 2000  # comparing more would be slow
_CONTEXT_LINES = 2
_MIN_LINES_CUT = 3


def describe_repeat(earlier: str, text: str, ref: str, result: Result, keep: Sequence[str]) -> str | None:
    """None unless it is clearly shorter than `text`. `ref` names the original, and `keep` is the policy's."""
    output = OutputLines(_lines(text))
    kept = output.matching(keep)
    status = f" (exit status {result.exit_status} again)" if result.failed else ""
    if earlier == text:
        marker = cut_marker(f"the same output as this command's last run{status}", size_of(text), ref)
        short = "\n".join([marker, *[output.lines[at] for at in sorted(kept)]])
    else:
        old, failures = _lines(earlier), _failures(output, has_failed=result.failed)
        # A failure in words that hdr does not know could be in any line.
        if max(len(old), len(output.lines)) > _MAX_LINES or (result.failed and not failures):
            return None
        changes = "\n".join(_changes(old, output, kept | failures))
        what = f"lines that are the same as in this command's last run{status}"
        marker = cut_marker(what, max(0, size_of(text) - size_of(changes)), ref)
        short = f"{marker}\n[+ is new, - is gone, and unchanged errors are shown again]\n{changes}"
    return short if size_of(short) <= size_of(text) * _MAX_SHARE else None


def _lines(text: str) -> list[str]:
    return screen_lines(text.rstrip("\n"))[0]


def _failures(output: OutputLines, *, has_failed: bool) -> set[int]:
    """The lines that may name a failure. A plain warning does so only if the command failed."""
    found = set()
    for at, (line, kind) in enumerate(zip(output.lines, output.kinds, strict=True)):
        may_be_error = kind is LineKind.WARNING and (has_failed or not PATTERNS.mentions_warning.search(line))
        if kind is LineKind.ERROR or may_be_error or is_error_line(line):
            found.add(at)
    return found


def _changes(old: list[str], output: OutputLines, needed: set[int]) -> Iterator[str]:
    """The lines of a unified diff, in which the `needed` lines are shown even if they are unchanged."""
    lines = output.lines
    opcodes = SequenceMatcher(None, old, lines).get_opcodes()
    shown = needed | set(output.last_lines()) | set(output.of_kind(LineKind.TEST_COUNT)[-1:])
    for tag, _, _, start, end in opcodes:
        if tag != "equal":
            shown.update(range(max(0, start - _CONTEXT_LINES), min(len(lines), end + _CONTEXT_LINES)))
    shown |= _headings(lines, shown)
    for tag, old_start, old_end, start, end in opcodes:
        if tag != "equal":
            yield from (f"- {line}" for line in old[old_start:old_end])
            yield from (f"+ {line}" for line in lines[start:end])
            continue
        for is_shown, group in groupby(range(start, end), shown.__contains__):
            unchanged = [f"  {lines[at]}" for at in group]
            is_cut = not is_shown and len(unchanged) >= _MIN_LINES_CUT
            yield from [f"[{pluralize(len(unchanged), 'unchanged line')}]"] if is_cut else unchanged


def _headings(lines: list[str], shown: set[int]) -> set[int]:
    """The lines under which the shown ones are indented, such as a file's name or a suite's."""
    found: set[int] = set()
    above: list[int] = []
    for at, line in enumerate(lines):
        if line.strip():
            above = [heading for heading in above if indent(lines[heading]) < indent(line)]
            if at in shown:
                found.update(above)
            above.append(at)
    return found
