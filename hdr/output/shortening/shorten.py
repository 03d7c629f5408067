"""Shortens one output: marks its noise, replaces each range of noise by a marker, and checks the result."""

from collections import Counter
from collections.abc import Iterator, Sequence

from hdr.output.originals import cut_marker, size_of
from hdr.output.shortening import diagnostics, log_lines
from hdr.output.shortening.output_lines import Cut, LineKind, OutputLines
from hdr.output.shortening.passing_tests import mark_passing_tests
from hdr.output.shortening.patterns import PATTERNS
from hdr.output.shortening.progress_lines import mark_progress
from hdr.output.shortening.repeated_ranges import find_cycles, find_overload_lists
from hdr.output.shortening.terminal import screen_lines
from hdr.output.shortening.verify import first_lost_line
from hdr.util.text import pluralize

_MIN_CUT_SIZE = 160  # about two markers
_MIN_SAVING = 0.1
_DROPPED = "dropped"


def shorten(text: str, ref: str, drop: Sequence[str] = (), keep: Sequence[str] = ()) -> str | None:
    """The text without its noise, or None where that gains little or would lose something needed.

    `ref` names the saved original in the markers. `drop` and `keep` are the policy's patterns.
    """
    lines, line_numbers = screen_lines(text)
    output = OutputLines(lines)
    must_stay, dropped = output.matching(keep), output.matching(drop)
    _mark_lines(output, dropped)
    must_stay.update(diagnostics.diff_hunks(output), set(diagnostics.table_rows(lines)) - dropped)
    output.kept |= must_stay
    # A log entry of several lines stays whole if any of them stays.
    for entry in output.log_entries.values():
        if not all(map(output.is_cut, entry)):
            output.kept.update(set(entry) - dropped)
    repeats = find_overload_lists(output) + find_cycles(output)
    repeats = [cut for cut in repeats if _is_worthwhile(output, cut)]
    repeats = [cut for cut in repeats if must_stay.isdisjoint(range(cut.start, cut.end))]
    short = _render(text, line_numbers, output, _add_noise_cuts(output, repeats), ref)
    if size_of(short) > size_of(text) * (1 - _MIN_SAVING):
        return None
    return short if first_lost_line(text, short, [output.lines[at] for at in dropped]) is None else None


def _mark_lines(output: OutputLines, dropped: set[int]) -> None:
    mark_passing_tests(output)
    mark_progress(output)
    log_lines.mark_logs(output)
    diagnosed = diagnostics.diagnostic_lines(output)
    output.kept.update(
        diagnosed, diagnostics.numeric_failures(output), diagnostics.first_location_mentions(output)
    )
    log_lines.mark_repeated_diagnostics(output, diagnosed)
    # The step before a diagnostic is often the one that caused it.
    causes = [at - 1 for at in diagnosed if at in output.kept and at - 1 not in diagnosed]
    output.kept.update(at for at in causes if at >= 0 and output.kinds[at] is not LineKind.PASSING_TEST)
    output.kept.update(output.last_lines())
    for at in dropped:
        line = output.lines[at]
        is_result = diagnosed.get(at) is LineKind.ERROR or output.kinds[at] is LineKind.TEST_COUNT
        may_be_error = PATTERNS.location.search(line) and not PATTERNS.mentions_warning.search(line)
        if not is_result and not may_be_error:
            output.noise[at] = _DROPPED
            output.kept.discard(at)


def _add_noise_cuts(output: OutputLines, repeats: list[Cut]) -> list[Cut]:
    """The given cuts in order, without overlaps, and a cut for each range of noise between them."""
    cuts, reached = [], 0
    for cut in sorted(repeats, key=lambda cut: cut.start):
        if cut.start >= reached:
            cuts += [*_noise_cuts(output, reached, cut.start), cut]
            reached = cut.end
    return [*cuts, *_noise_cuts(output, reached, len(output.lines))]


def _noise_cuts(output: OutputLines, start: int, end: int) -> Iterator[Cut]:
    noise_lines: list[int] = []
    for at in range(start, end + 1):
        if at < end and output.is_cut(at):
            noise_lines.append(at)
        elif noise_lines and (at == end or output.kinds[at] is not LineKind.BLANK):
            cut = Cut(noise_lines[0], noise_lines[-1] + 1, _describe(output, noise_lines))
            if _is_worthwhile(output, cut):
                yield cut
            noise_lines = []


def _describe(output: OutputLines, noise_lines: list[int]) -> str:
    labels = Counter(output.noise[at] for at in noise_lines)
    repeated = labels.pop(log_lines.REPEATED_DIAGNOSTIC, 0)
    label = next(iter(labels)) if len(labels) == 1 else "routine" if labels else log_lines.LABEL
    description = pluralize(noise_lines[-1] + 1 - noise_lines[0], f"{label} line")
    return f"{description}, {repeated:,} repeating a diagnostic above" if repeated else description


def _is_worthwhile(output: OutputLines, cut: Cut) -> bool:
    return sum(map(len, output.lines[cut.start : cut.end])) + cut.end - cut.start >= _MIN_CUT_SIZE


def _render(text: str, line_numbers: list[int], output: OutputLines, cuts: list[Cut], ref: str) -> str:
    lines, reached = output.lines, 0
    shown: list[str] = []
    scattered: list[str] = []  # dropped lines that are too few in a row for a marker of their own
    for cut in [*cuts, Cut(len(lines), len(lines), "")]:
        for at in range(reached, cut.start):
            is_dropped = output.noise.get(at) == _DROPPED and at not in output.kept
            (scattered if is_dropped else shown).append(lines[at])
        if cut.description:
            numbers = line_numbers[cut.start : cut.end]
            size = size_of("\n".join(lines[cut.start : cut.end])) + 1
            shown.append(cut_marker(cut.description, size, f"{ref} --lines {min(numbers)}:{max(numbers)}"))
            shown += [cut.extra_line] if cut.extra_line else []
        reached = cut.end
    notes = []
    if (removed_size := size_of(text) - size_of("\n".join(lines))) >= _MIN_CUT_SIZE:
        notes.append(cut_marker("terminal codes and redrawn text", removed_size, ref))
    if scattered:
        description = pluralize(len(scattered), f"scattered {_DROPPED} line")
        notes.append(cut_marker(description, size_of("\n".join(scattered)) + 1, ref))
    return "\n".join(notes + shown)
