"""Marks progress bars, and downloads and build steps of which there are many alike."""

from collections import Counter
from itertools import pairwise

from hdr.output.shortening.output_lines import LineKind, OutputLines, without_prefix
from hdr.output.shortening.patterns import PATTERNS

_LABEL = "progress"
_MIN_ROUTINE_LINES = 4
_MIN_OTHER_LINES = 30
_MIN_LINES_WITH_RESULT = 200


def mark_progress(output: OutputLines) -> None:
    activities = output.of_kind(LineKind.ACTIVITY)
    parts = {text: _split_activity(text) for text in {output.normalized[at] for at in activities}}
    # A word that is the subject of one step is a name in the others too, and no remark.
    names = {subject for subject, _ in parts.values()}
    fixed_words = {
        text: tuple(word for word in words if word not in names) for text, (_, words) in parts.items()
    }
    # A finished bar often ends in a result, such as an epoch's loss, so only its earlier states are noise.
    bars = _without_charts(output, output.of_kind(LineKind.PROGRESS_BAR))
    bars = [at for at in bars if not _is_finished_with_result(output.lines[at])]
    similar = Counter(fixed_words[output.normalized[at]] for at in activities)
    routine = {text for text, words in fixed_words.items() if similar[words] >= _min_similar(text)}
    steps = [at for at in activities if output.normalized[at] in routine]
    output.noise.update(dict.fromkeys(bars + steps, _LABEL))
    output.kept.update(steps[:1] or bars[-1:])


def _split_activity(activity: str) -> tuple[str, list[str]]:
    """The subject of an activity line, and its other plain words, in which `|` marks the subject's place.

    `Compiling libc v0.2` and `Compiling serde v1.0` have equal words. A remark or a state changes them.
    """
    body = without_prefix(activity)
    start = PATTERNS.activity.match(body)
    opening, _, subject = start[0].rpartition(" ") if start else ("", "", "")
    rest = PATTERNS.from_clause.sub("", body[start.end() if start else 0 :])
    words = [word.strip("()[],:;.!") for word in [*opening.split(), "|", *rest.split()]]
    plain = [word for word in words if word.replace("=", "").isalpha() or word == "|"]
    return ("", [*plain, subject]) if PATTERNS.state_word.fullmatch(subject) else (subject, plain)


def _min_similar(step: str) -> int:
    """How many similar activity lines it takes to make them noise."""
    if PATTERNS.stated_result.search(step) and not PATTERNS.compiler_option.search(step):
        return _MIN_LINES_WITH_RESULT
    body = without_prefix(step)
    is_routine = PATTERNS.routine_activity.match(body) or PATTERNS.compiler_option.search(body)
    return _MIN_ROUTINE_LINES if is_routine else _MIN_OTHER_LINES


def _without_charts(output: OutputLines, bars: list[int]) -> list[int]:
    """Leaves out bar charts: bars with no rate, time or count, whose percentages do not keep rising."""
    drawn = [at for at in bars if PATTERNS.drawn_bar.search(output.lines[at])]
    bare = [at for at in drawn if not PATTERNS.rate_or_time.search(output.lines[at])]
    percentages = [int(found[1]) for at in bare if (found := PATTERNS.percentage.search(output.lines[at]))]
    falls = sum(after < before < 100 for before, after in pairwise(percentages))
    is_progress = len(percentages) == len(bare) and falls <= len(percentages) // 10
    return bars if is_progress else sorted(set(bars) - set(bare))


def _is_finished_with_result(bar: str) -> bool:
    is_finished = "100%" in bar or "[" + "=" * 30 + "]" in bar or "/step" in bar
    return is_finished and ("=" in bar.rpartition("|")[2].replace("==", "") or " - " in bar)
