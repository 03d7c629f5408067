"""Marks progress bars, and downloads and build steps of which there are many alike."""

import re
from collections import Counter
from itertools import pairwise

from hdr.output.shortening.line_kinds import LineKind, is_routine_activity, split_activity, states_result
from hdr.output.shortening.output_lines import OutputLines

LABEL = "progress"
_MIN_ROUTINE_LINES = 4
_MIN_OTHER_LINES = 30
_MIN_LINES_WITH_RESULT = 200
_DRAWN_BAR = re.compile(r"[━█▉▊▋▌▍▎▏░▒▓■]{2}|\[[=#]{2}|\| #{3}")
_RATE_OR_TIME = re.compile(r"[\dB]/\d|/s\b|s/it|\d:\d\d|\b(?i:eta)\b")
_PERCENT = re.compile(r"(\d{1,3})(?:\.\d+)?%")


def mark_progress(output: OutputLines) -> None:
    activities = output.of_kind(LineKind.ACTIVITY)
    parts = {text: split_activity(text) for text in {output.normalized[at] for at in activities}}
    # A word that is the subject of one step is a name in the others too, and no remark.
    names = {subject for subject, _ in parts.values()}
    fixed_words = {
        text: tuple(word for word in words if word not in names) for text, (_, words) in parts.items()
    }
    # A finished bar often ends in a result, such as an epoch's loss, so only its earlier states are noise.
    bars = [
        at
        for at in _without_charts(output, output.of_kind(LineKind.PROGRESS_BAR))
        if not _is_finished_with_result(output.lines[at])
    ]
    similar = Counter(fixed_words[output.normalized[at]] for at in activities)
    routine = {text for text, words in fixed_words.items() if similar[words] >= _min_similar(text)}
    steps = [at for at in activities if output.normalized[at] in routine]
    output.noise.update(dict.fromkeys(bars + steps, LABEL))
    output.kept.update(steps[:1] or bars[-1:])


def _min_similar(step: str) -> int:
    """How many similar activity lines it takes to make them noise."""
    if states_result(step):
        return _MIN_LINES_WITH_RESULT
    return _MIN_ROUTINE_LINES if is_routine_activity(step) else _MIN_OTHER_LINES


def _without_charts(output: OutputLines, bars: list[int]) -> list[int]:
    """Leaves out bar charts: bars with no rate, time or count, whose percentages do not keep rising."""
    bare = [
        at
        for at in bars
        if _DRAWN_BAR.search(output.lines[at]) and not _RATE_OR_TIME.search(output.lines[at])
    ]
    percentages = [int(found[1]) for at in bare if (found := _PERCENT.search(output.lines[at]))]
    falls = sum(after < before < 100 for before, after in pairwise(percentages))
    is_progress = len(percentages) == len(bare) and falls <= len(percentages) // 10
    return bars if is_progress else sorted(set(bars) - set(bare))


def _is_finished_with_result(bar: str) -> bool:
    is_finished = "100%" in bar or "[" + "=" * 30 + "]" in bar or "/step" in bar
    return is_finished and ("=" in bar.rpartition("|")[2].replace("==", "") or " - " in bar)
