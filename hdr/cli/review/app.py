"""The main screen: a list on the left, and the selected entry's details on the right."""

import time
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import Static

from hdr.cli.common import Line
from hdr.cli.review.dialog import PlanScreen, TextScreen, key_hints
from hdr.cli.review.jobs import Jobs
from hdr.cli.review.model import Entry, Listing, Paragraph, Source, Span, style_of
from hdr.cli.review.panes import EntryList, TextPane
from hdr.cli.review.worker import Worker
from hdr.report.sessions import SessionFilter
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.cli.review.inbox import Inbox

_TICK_SECONDS = 0.25
_POLL_SECONDS = 1.0
# A person's own edits are in no journal, so everything is read again this often.
_REREAD_SECONDS = 15.0
# However long a reading takes, the view rests this many times as long before the next.
_REST_FACTOR = 3
_MAX_MESSAGE_ROWS = 6
_HELP = {
    "↑ ↓": "Choose an entry. With Shift, move by ten",
    "enter, →": "Open a session's steps, or the files of a step or a finding",
    "esc, ←": "Go back",
    "pgup pgdn": "Scroll the details. So do space and b",
    "tab": "Give the arrows, Home and End to the other side",
    "z": "Show the details at full width",
    "a": "Approve a stopped call once, or a change of the policy",
    "w": "Approve calls like it for a while",
    "d": "Decline it, with a reason for the agent",
    "r": "Restore a guarded file as it was last accepted",
    "k": "Keep things as they are, and close the entry",
    "u": "Undo a session, a step or a file",
    "ctrl+r": "Read everything again now",
    "q": "Quit",
}


@dataclass(eq=False)
class _Level:
    """One of the lists that the person has opened."""

    source: Source
    listing: Listing
    selected_id: str | None = None  # None until the person moves, so that the first entry stays selected


class InboxScreen(Screen[None]):
    # With priority, each key is handled before the next is read, so what is typed ahead reaches the plan.
    BINDINGS = [
        Binding(keys, action, priority=True)
        for keys, action in {
            **{key: f"choose('{key}')" for key in "awdrku"},
            "enter,right": "open",
            "escape,left,backspace": "back",
            "space": "app.page(1)",
            "b": "app.page(-1)",
            "tab": "app.focus_next",
            "z": "zoom",
            "ctrl+r": "read",
            "question_mark": "help",
            "q": "app.quit",
        }.items()
    ]

    def __init__(
        self, workspace: Workspace, wanted: SessionFilter, worker: Worker, outcomes: list[Line]
    ) -> None:
        super().__init__()
        self._workspace, self._wanted, self._outcomes = workspace, wanted, outcomes
        self._worker, self._jobs = worker, Jobs(workspace, worker)
        self._levels = [_Level(lambda progress: self._inbox.overview(progress), Listing(Span("")))]
        self._reading: object = None  # identifies the reading that is under way
        self._progress = "Reading..."  # empty once the list is complete
        self._stamp: object = None  # of the journals, when they were last read
        self._next_poll = self._next_reread = 0.0
        self._shown: Entry | None = None  # whose details are on the right, or have been asked for
        self._header, self._message = Static(id="header"), Static(classes="message")
        self._list, self._details, self._keys = EntryList("list"), TextPane("text"), Static(classes="keys")

    @cached_property
    def _inbox(self) -> "Inbox":
        """The worker loads this, with pygit2 and jsonschema, while the first screen is already there."""
        from hdr.cli.review.inbox import Inbox

        return Inbox(self._workspace, self._wanted)

    def compose(self) -> ComposeResult:
        yield self._header
        yield Horizontal(self._list, self._details)
        yield self._message
        yield self._keys

    def on_mount(self) -> None:
        self._say([])
        self._show_level()
        self.call_after_refresh(self.action_read)
        self.set_interval(_TICK_SECONDS, self._tick)

    def _tick(self) -> None:
        if self._progress:
            self._show_header()
        if (
            self._reading is None
            and self._next_poll
            and time.monotonic() > self._next_poll
            and self.is_active
        ):
            self._read(only_if_changed=time.monotonic() < self._next_reread)

    def action_read(self) -> None:
        self._read(only_if_changed=False)

    def _read(self, *, only_if_changed: bool) -> None:
        level, reading, known = self._levels[-1], object(), self._stamp
        self._reading = reading

        def progress(total: int, done: int, _: float) -> None:
            if self._progress and self._reading is reading:
                self._progress = f"Reading: {done:,} of {total:,}"
            self._worker.pause_listing()

        def work() -> tuple[object, float] | None:
            began, stamp = time.thread_time(), self._inbox.stamp()
            if only_if_changed and stamp == known:
                return None
            for listing in level.source(progress):
                self.call_later(self._receive, reading, listing)
            return stamp, 0 if self._progress else time.thread_time() - began

        self._jobs.start(
            "listing", work, self, partial(self._has_read, reading), partial(self._cannot_read, reading)
        )

    def _receive(self, reading: object, listing: Listing) -> None:
        if reading is self._reading:
            self._levels[-1].listing = listing
            self._show_level(is_new_reading=True)

    def _has_read(self, reading: object, result: tuple[object, float] | None) -> None:
        if reading is self._reading:
            self._reading, self._progress, rest = None, "", 0.0
            if result:
                self._stamp, rest = result[0], result[1] * _REST_FACTOR
                self._next_reread = time.monotonic() + _REREAD_SECONDS
                self._show_header()
            self._next_poll = time.monotonic() + max(_POLL_SECONDS, rest)

    def _cannot_read(self, reading: object, problem: str) -> None:
        self._receive(
            reading, Listing(Span("Cannot read", "bold red"), if_empty=[Paragraph([Span(problem, "red")])])
        )
        self._has_read(reading, (None, _POLL_SECONDS))

    def _show_header(self) -> None:
        listing = self._levels[-1].listing
        parts = [listing.headline, Span(self._progress, "yellow"), Span(listing.subject, "dim")]
        texts = [Text(*part) for part in [Span("hdr review", "bold"), *parts] if part.text]
        self._header.update(Text("  ").join(texts), layout=False)

    def _show_level(self, *, is_new_reading: bool = False) -> None:
        level = self._levels[-1]
        self._list.show(level.listing.rows, level.selected_id)
        self._show_header()
        self._show_selected(is_new_reading=is_new_reading)

    def on_entry_list_moved(self) -> None:
        self._say([])
        self._remember_selection()
        self._show_selected()

    def _remember_selection(self) -> None:
        self._levels[-1].selected_id = entry.id if (entry := self._list.selected) else None

    def _show_selected(self, *, is_new_reading: bool = False) -> None:
        entry, before = self._list.selected, self._shown
        if self._levels[-1].selected_id is not None:
            self._remember_selection()
        self._shown = entry
        self._show_keys()
        if entry is None:
            self._details.show(self._levels[-1].listing.if_empty)
            return
        is_same = before is not None and before.id == entry.id
        if not is_same:
            self._details.show([Paragraph([entry.title]), Paragraph([Span("Reading...", "dim")])])
        elif before and entry.version == before.version and (entry.version is not None or not is_new_reading):
            return

        def show(text: list[Paragraph]) -> None:
            if self._shown and self._shown.id == entry.id and text != self._details.text:
                self._details.show(text, keep_place=True)

        self._jobs.start(
            "details", entry.details, self, show, lambda why: show([Paragraph([Span(why, "red")])])
        )

    def _show_keys(self) -> None:
        entry = self._list.selected
        hints = [(choice.key, choice.label) for choice in entry.choices] if entry else []
        hints += [("enter", entry.contents_name)] if entry and entry.contents else []
        hints += [("esc", "back")] if len(self._levels) > 1 or not self._list.display else []
        self._keys.update(key_hints(*hints, ("z", "zoom"), ("?", "keys"), ("q", "quit")))

    def _say(self, lines: list[Line]) -> None:
        self._message.update(Text("\n").join(Text(line.text, style_of(line)) for line in lines))
        self._message.display = bool(lines)

    async def action_choose(self, key: str) -> None:
        entry = self._list.selected
        choice = next((choice for choice in entry.choices if choice.key == key), None) if entry else None
        self._say([] if choice else [Line(f"{key} does nothing here. The keys for this entry are below.")])
        if entry and choice:
            await self.app.push_screen(PlanScreen(choice, self._jobs), partial(self._after_plan, entry))

    def _after_plan(self, entry: Entry, outcome: list[Line] | None) -> None:
        if outcome is None:
            return
        self._outcomes += outcome
        listing, has_failed = self._levels[-1].listing, any(line.err for line in outcome)
        # It goes at once, so that the next key is about the next entry.
        if entry.is_need and not has_failed:
            listing.rows = [
                row for row in listing.rows if not (isinstance(row, Entry) and row.id == entry.id)
            ]
        self._show_level()
        self.action_read()
        texts = [(text, style_of(line)) for line in outcome for text in line.text.split("\n")]
        if has_failed or sum(len(text) // self.size.width + 1 for text, _ in texts) > _MAX_MESSAGE_ROWS:
            self.app.push_screen(TextScreen([Paragraph([Span(*text)]) for text in texts]))
        else:
            self._say([Line(texts[0][0], "green", bold=True), *[Line(text) for text, _ in texts[1:]]])

    def action_open(self) -> None:
        entry = self._list.selected
        if entry and entry.contents and self._list.display:
            self._remember_selection()
            self._levels.append(_Level(entry.contents, Listing(Span(""))))
            self._change_level()

    def action_back(self) -> None:
        if not self._list.display:
            self.action_zoom()
        elif len(self._levels) > 1:
            self._levels.pop()
            self._change_level()

    def _change_level(self) -> None:
        # What the list said when the person left it may no longer be true.
        self._levels[-1].listing.headline, self._progress, self._shown = Span(""), "Reading...", None
        self._say([])
        self._list.focus()
        self._show_level()
        self.action_read()

    def action_zoom(self) -> None:
        self._list.display = not self._list.display
        (self._list if self._list.display else self._details).focus()
        self._show_keys()

    def action_help(self) -> None:
        text = [
            Paragraph([Span(f"{key:11}", "bold cyan"), Span(meaning)], 11) for key, meaning in _HELP.items()
        ]
        note = "Each answer shows its plan first, and nothing happens until you press Enter."
        self.app.push_screen(TextScreen([*text, Paragraph(), Paragraph([Span(note)])]))


class ReviewApp(App[None]):
    CSS_PATH = "review.tcss"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS = [
        Binding("ctrl+c", "quit", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
    ]

    def __init__(self, workspace: Workspace, wanted: SessionFilter) -> None:
        super().__init__(ansi_color=True)
        self.theme, self.animation_level = "ansi-dark", "none"  # the terminal's own colours
        self.worker, self.outcomes = Worker(), list[Line]()
        self._main = InboxScreen(workspace, wanted, self.worker, self.outcomes)

    def get_default_screen(self) -> Screen[None]:
        return self._main

    def action_page(self, direction: int) -> None:
        pane = self.screen.query_one(TextPane)
        pane.scroll_relative(y=direction * max(pane.size.height - 2, 1), animate=False)
