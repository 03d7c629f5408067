"""Marks progress bars, and downloads and build steps of which there are many alike."""

import re
from collections import Counter
from itertools import pairwise

from hdr.output.shapes import Shape, has_finding, is_listed_activity, parts_of
from hdr.output.sheet import Sheet

LABEL = "progress"
_FEWEST_ALIKE = 4
_FEWEST_UNLISTED = 30
_FEWEST_FINDINGS = 200
_DRAWN = re.compile(r"[━█▉▊▋▌▍▎▏░▒▓■]{2}|\[[=#]{2}|\| #{3}")
_MOVING = re.compile(r"[\dB]/\d|/s\b|s/it|\d:\d\d|\b(?i:eta)\b")
_PERCENT = re.compile(r"(\d{1,3})(?:\.\d+)?%")


def mark_progress(sheet: Sheet) -> None:
    activities = sheet.having(Shape.ACTIVITY)
    parts = {form: parts_of(form) for form in {sheet.forms[at] for at in activities}}
    # A word that is the subject of one step is a name in the others too, and no remark.
    names = {subject for subject, _ in parts.values()}
    skeletons = {
        form: tuple(word for word in words if word not in names) for form, (_, words) in parts.items()
    }
    # A finished bar often ends in a result, such as an epoch's loss, so only its earlier states are noise.
    bars = [at for at in _without_charts(sheet, sheet.having(Shape.BAR)) if not _has_result(sheet.lines[at])]
    alike = Counter(skeletons[sheet.forms[at]] for at in activities)
    routine = {form for form, skeleton in skeletons.items() if alike[skeleton] >= _fewest(form)}
    steps = [at for at in activities if sheet.forms[at] in routine]
    sheet.noise.update(dict.fromkeys(bars + steps, LABEL))
    sheet.pinned.update(steps[:1] or bars[-1:])


def _fewest(step: str) -> int:
    if has_finding(step):
        return _FEWEST_FINDINGS
    return _FEWEST_ALIKE if is_listed_activity(step) else _FEWEST_UNLISTED


def _without_charts(sheet: Sheet, bars: list[int]) -> list[int]:
    """A bar with no rate, time or count shows progress only where the percentages keep rising."""
    bare = [at for at in bars if _DRAWN.search(sheet.lines[at]) and not _MOVING.search(sheet.lines[at])]
    shares = [int(found[1]) for at in bare if (found := _PERCENT.search(sheet.lines[at]))]
    falls = sum(after < before < 100 for before, after in pairwise(shares))
    is_progress = len(shares) == len(bare) and falls <= len(shares) // 10
    return bars if is_progress else sorted(set(bars) - set(bare))


def _has_result(bar: str) -> bool:
    is_finished = "100%" in bar or "[" + "=" * 30 + "]" in bar or "/step" in bar
    return is_finished and ("=" in bar.rpartition("|")[2].replace("==", "") or " - " in bar)
