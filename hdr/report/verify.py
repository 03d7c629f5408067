"""Whether the journals are as hdr wrote them."""

from hdr.report.journals import HARMLESS
from hdr.report.selection import Selection
from hdr.report.summary import Item


def verify(selection: Selection) -> Item:
    problems, journals, lines = [], 0, 0
    for journal in selection.journals():
        journal.verify()
        journals, lines = journals + 1, lines + journal.lines
        problems += [{"session": journal.key, "file": journal.place, **found} for found in journal.problems]
    intact = all(problem["kind"] in HARMLESS for problem in problems)
    return {"version": 1, "intact": intact, "journals": journals, "lines": lines, "problems": problems}
