"""A list and a text that draw only their visible rows, so that their length does not matter."""

import math
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from rich.cells import chop_cells
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from hdr.cli.review.model import Entry, Paragraph, Span

_LAYOUT_SECONDS = 0.03  # at a time, between which keys are answered
_MIN_WIDTH = 16
_CONTINUED = "↳"  # a space would make the rest of a changed line look unchanged


def _strip(spans: Sequence[Span], width: int, base: Style) -> Strip:
    segments = [Segment(text, base + Style.parse(style)) for text, style in spans]
    return Strip(segments).adjust_cell_length(width, base)


def _cut(text: str, width: int) -> list[str]:
    if text.isascii():
        return [text[at : at + width] for at in range(0, len(text), width)]
    return chop_cells(text, width)


def _wrap(paragraph: Paragraph, width: int, console: Console) -> Iterator[Sequence[Span]]:
    spans, margin = paragraph.spans, " " * min(paragraph.indent, width // 2)
    if all(span.text.isascii() for span in spans) and sum(len(span.text) for span in spans) <= width:
        yield spans
    elif paragraph.is_code:
        ((text, style),) = spans
        first = _cut(text[:width], width)[0]
        yield (Span(first, style),)
        yield from ((Span(_CONTINUED + part, style),) for part in _cut(text[len(first) :], width - 1))
    else:
        rows = Text.assemble(*spans).wrap(console, width - len(margin), overflow="fold")
        for number, row in enumerate(rows):
            parts = [Span(part.text, str(part.style or "")) for part in row.render(console)]
            yield [Span(margin), *parts] if number else parts


def _count_rows(paragraph: Paragraph, width: int, console: Console) -> int:
    if paragraph.is_code and (text := paragraph.spans[0].text).isascii():
        return 1 + math.ceil(max(len(text) - width, 0) / (width - 1))
    return sum(1 for _ in _wrap(paragraph, width, console))


class TextPane(ScrollView):
    """Counts the rows of a long text a part at a time, and wraps a paragraph when it is drawn."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.text: list[Paragraph] = []
        self._tops = [0]  # the first row of each paragraph that has been counted, and the row after them
        self._width = _MIN_WIDTH
        self._is_counting = False
        self._rows_of = lru_cache(maxsize=256)(self._wrapped)

    def show(self, text: list[Paragraph], *, keep_place: bool = False) -> None:
        self.text, self._tops, self._width = text, [0], self._room
        self._rows_of.cache_clear()
        self._count_more()
        if not keep_place:
            self.scroll_to(y=0, animate=False, immediate=True)

    @property
    def _room(self) -> int:
        return max(self.scrollable_content_region.width, _MIN_WIDTH)

    def on_resize(self) -> None:
        if self._room != self._width:
            self.show(self.text, keep_place=True)

    def _count_more(self) -> None:
        deadline, tops, console = time.thread_time() + _LAYOUT_SECONDS, self._tops, self.app.console
        for paragraph in islice(self.text, len(tops) - 1, None):
            tops.append(tops[-1] + _count_rows(paragraph, self._width, console))
            if time.thread_time() > deadline:
                break
        uncounted = len(self.text) + 1 - len(tops)  # each has at least one row
        self.virtual_size = Size(0, tops[-1] + uncounted)
        if uncounted and not self._is_counting:
            self._is_counting = True
            self.set_timer(0.001, self._go_on)
        self.refresh()

    def _go_on(self) -> None:
        was_at_end, self._is_counting = 0 < self.max_scroll_y <= self.scroll_y, False
        self._count_more()
        if was_at_end:
            self.scroll_end(animate=False, immediate=True)

    def _wrapped(self, index: int) -> list[Sequence[Span]]:
        return list(_wrap(self.text[index], self._width, self.app.console))

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        index = bisect_right(self._tops, y) - 1
        spans = self._rows_of(index)[y - self._tops[index]] if y < self._tops[-1] else ()
        return _strip(spans, self.size.width, self.rich_style)


class EntryList(ScrollView):
    """An entry has two rows. The selected one is marked, so that it also shows without colours."""

    BINDINGS = [
        Binding("up", "move(-1)", priority=True),
        Binding("down", "move(1)", priority=True),
        Binding("home", "move(-1000000)", priority=True),
        Binding("end", "move(1000000)", priority=True),
        Binding("shift+up", "move(-10)", priority=True),
        Binding("shift+down", "move(10)", priority=True),
    ]

    class Moved(Message):
        pass

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._rows: list[tuple[Span, int | None]] = []  # each with the index of its entry
        self._tops: list[int] = []  # each entry's first row
        self._entries: list[Entry] = []
        self._index = 0

    @property
    def selected(self) -> Entry | None:
        return self._entries[self._index] if self._entries else None

    def show(self, items: Sequence[Entry | Span], selected_id: str | None) -> None:
        """If the entry with this id is gone, the one that has taken its place is selected."""
        self._rows, self._tops, self._entries, before = [], [], [], self._index
        for item in items:
            if isinstance(item, Entry):
                self._tops.append(len(self._rows))
                self._rows += [(item.title, len(self._entries)), (item.subtitle, len(self._entries))]
                self._entries.append(item)
            else:
                self._rows += [(Span(""), None), (item, None)] if self._rows else [(item, None)]
        self.virtual_size = Size(0, len(self._rows))
        found = (index for index, entry in enumerate(self._entries) if entry.id == selected_id)
        self._select(0 if selected_id is None else next(found, before))

    def action_move(self, distance: int) -> None:
        self._select(self._index + distance)
        self.post_message(self.Moved())

    def on_click(self, event: events.Click) -> None:
        row = (
            (offset.y + self.scroll_offset.y)
            if (offset := event.get_content_offset(self))
            else len(self._rows)
        )
        if row < len(self._rows) and (index := self._rows[row][1]) is not None:
            self.action_move(index - self._index)

    def on_resize(self) -> None:
        self._select(self._index)

    def _select(self, index: int) -> None:
        self._index = max(min(index, len(self._entries) - 1), 0)
        if self._entries:
            # The row above it may be a heading.
            place = Region(0, max(self._tops[self._index] - 1, 0), 1, 3)
            self.scroll_to_region(place, animate=False, immediate=True, force=True)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        y, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        (text, style), index = self._rows[y] if y < len(self._rows) else (Span(""), None)
        if index is not None:
            is_title, is_selected = self._tops[index] == y, index == self._index
            text = ("> " if is_selected and is_title else "  " if is_title else "    ") + text
            if is_selected:
                style = ("reverse" if self.has_focus else "") + (" bold" if is_title else "")
        line = Text(text)
        line.truncate(width, overflow="ellipsis", pad=True)
        return _strip([Span(line.plain, style.strip())], self.size.width, self.rich_style)
