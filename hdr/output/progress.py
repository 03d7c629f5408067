"""Marks progress bars, and downloads and build steps of which there are many alike."""

from collections import Counter

from hdr.output.shapes import Shape, is_listed_activity, skeleton
from hdr.output.sheet import Sheet

LABEL = "progress"
_FEWEST_ALIKE = 4
_FEWEST_UNLISTED = 30


def mark_progress(sheet: Sheet) -> None:
    activities = sheet.having(Shape.ACTIVITY)
    skeletons = {form: skeleton(form) for form in {sheet.forms[at] for at in activities}}
    # A finished bar often ends in a result, such as an epoch's loss, so only its earlier states are noise.
    bars = [at for at in sheet.having(Shape.BAR) if not _has_result(sheet.lines[at])]
    alike = Counter(skeletons[sheet.forms[at]] for at in activities)
    routine = {
        form
        for form, shape in skeletons.items()
        if alike[shape] >= _FEWEST_UNLISTED or (alike[shape] >= _FEWEST_ALIKE and is_listed_activity(form))
    }
    steps = [at for at in activities if sheet.forms[at] in routine]
    sheet.noise.update(dict.fromkeys(bars + steps, LABEL))
    sheet.pinned.update(steps[:1] or bars[-1:])


def _has_result(bar: str) -> bool:
    is_finished = "100%" in bar or "[" + "=" * 30 + "]" in bar or "/step" in bar
    return is_finished and ("=" in bar.rpartition("|")[2].replace("==", "") or " - " in bar)
