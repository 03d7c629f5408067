"""Runs the reducers over one output and puts a marker in place of each cut."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from hdr.output import diagnostics, logs
from hdr.output.candidates import find_candidates
from hdr.output.cycles import find_cycles
from hdr.output.passing import mark_passing
from hdr.output.progress import mark_progress
from hdr.output.results import table_rows
from hdr.output.shapes import LOCATION, LONGEST, Shape
from hdr.output.sheet import Cut, Sheet
from hdr.output.store import marker
from hdr.output.terminal import Screen
from hdr.output.verify import first_loss
from hdr.util.text import pluralize

_LAST_LINES = 3
_SMALLEST_CUT = 160  # about two markers
_LEAST_SAVING = 0.1
_DROPPED = "dropped"
_WARNS = re.compile(r"warn|deprecat", re.IGNORECASE)


def shorten(text: str, ref: str, drop: Sequence[str] = (), keep: Sequence[str] = ()) -> str | None:
    """The text without its noise, or None where that gains little or would lose something needed."""
    screen = Screen(text)
    sheet = Sheet(screen.lines)
    kept, unwanted = _matching(sheet, keep), _matching(sheet, drop)
    _mark(sheet, unwanted)
    kept.update(diagnostics.diff_hunks(sheet), set(table_rows(sheet.lines)) - unwanted)
    sheet.pinned |= kept
    for entry in sheet.entries.values():
        if not all(map(sheet.is_cut, entry)):
            sheet.pinned.update(set(entry) - unwanted)
    whole = [cut for cut in find_candidates(sheet) + find_cycles(sheet) if _is_worthwhile(sheet, cut)]
    whole = [cut for cut in whole if kept.isdisjoint(range(cut.start, cut.end))]
    short = _render(text, screen, sheet, _with_noise(sheet, whole), ref)
    if _size(short) > _size(text) * (1 - _LEAST_SAVING):
        return None
    return short if first_loss(text, short, [sheet.lines[at] for at in unwanted]) is None else None


def _matching(sheet: Sheet, patterns: Sequence[str]) -> set[int]:
    return {
        at
        for pattern in map(re.compile, patterns)
        for at, line in enumerate(sheet.lines)
        if pattern.search(line[:LONGEST])
    }


def _mark(sheet: Sheet, unwanted: set[int]) -> None:
    mark_passing(sheet)
    mark_progress(sheet)
    logs.mark_logs(sheet)
    blocks = diagnostics.blocks(sheet)
    sheet.pinned.update(blocks, diagnostics.numbered_failures(sheet), diagnostics.first_mentions(sheet))
    logs.mark_storms(sheet, blocks)
    # The step before a diagnostic is often the one that caused it.
    causes = [at - 1 for at in blocks if at in sheet.pinned and at - 1 not in blocks]
    sheet.pinned.update(at for at in causes if at >= 0 and sheet.shapes[at] is not Shape.PASSING)
    written = [at for at, shape in enumerate(sheet.shapes) if shape is not Shape.BLANK]
    sheet.pinned.update(written[-_LAST_LINES:])
    for at in unwanted:
        is_located = LOCATION.search(sheet.lines[at]) and not _WARNS.search(sheet.lines[at])
        if blocks.get(at) is not Shape.ERROR and sheet.shapes[at] is not Shape.COUNT and not is_located:
            sheet.noise[at] = _DROPPED
            sheet.pinned.discard(at)


def _with_noise(sheet: Sheet, whole: list[Cut]) -> list[Cut]:
    """Those cuts, and one for each stretch of noise between them."""
    cuts, reached = [], 0
    for cut in sorted(whole, key=lambda cut: cut.start):
        if cut.start >= reached:
            cuts += [*_stretches(sheet, reached, cut.start), cut]
            reached = cut.end
    return [*cuts, *_stretches(sheet, reached, len(sheet.lines))]


def _stretches(sheet: Sheet, start: int, end: int) -> Iterator[Cut]:
    members: list[int] = []
    for at in range(start, end + 1):
        if at < end and sheet.is_cut(at):
            members.append(at)
        elif members and (at == end or sheet.shapes[at] is not Shape.BLANK):
            cut = Cut(members[0], members[-1] + 1, _describe(sheet, members))
            if _is_worthwhile(sheet, cut):
                yield cut
            members = []


def _describe(sheet: Sheet, members: list[int]) -> str:
    labels = Counter(sheet.noise[at] for at in members)
    repeated = labels.pop(logs.REPEATED_DIAGNOSTIC, 0)
    label = next(iter(labels)) if len(labels) == 1 else "routine" if labels else logs.LABEL
    what = pluralize(members[-1] + 1 - members[0], f"{label} line")
    return f"{what}, {repeated:,} repeating a diagnostic above" if repeated else what


def _is_worthwhile(sheet: Sheet, cut: Cut) -> bool:
    return sum(map(len, sheet.lines[cut.start : cut.end])) + cut.end - cut.start >= _SMALLEST_CUT


def _render(text: str, screen: Screen, sheet: Sheet, cuts: list[Cut], ref: str) -> str:
    lines, reached = sheet.lines, 0
    shown: list[str] = []
    scattered: list[str] = []
    for cut in [*cuts, Cut(len(lines), len(lines), "")]:
        for at in range(reached, cut.start):
            is_dropped = sheet.noise.get(at) == _DROPPED and at not in sheet.pinned
            (scattered if is_dropped else shown).append(lines[at])
        if cut.what:
            numbers = screen.numbers[cut.start : cut.end]
            size = _size("\n".join(lines[cut.start : cut.end])) + 1
            shown.append(marker(cut.what, size, f"{ref} --lines {min(numbers)}:{max(numbers)}"))
            shown += [cut.residue] if cut.residue else []
        reached = cut.end
    notes = []
    if (unseen := _size(text) - _size("\n".join(lines))) >= _SMALLEST_CUT:
        notes.append(marker("terminal codes and redrawn text", unseen, ref))
    if scattered:
        what = pluralize(len(scattered), f"scattered {_DROPPED} line")
        notes.append(marker(what, _size("\n".join(scattered)) + 1, ref))
    return "\n".join(notes + shown)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
