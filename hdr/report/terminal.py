"""Reports for a terminal of any width. All text is printed as text: no markup, no escapes."""

import os
import sys

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from hdr.report.sections import Cell, Outline, Section
from hdr.report.summary import Item
from hdr.report.tally import rule_ids
from hdr.report.timeline import TONES, describe
from hdr.report.times import local_second
from hdr.util.text import printable

STYLES = {"good": "green", "warn": "yellow", "bad": "red", "info": "cyan", "dim": "dim", "": ""}
PIPE_WIDTH = 1000
NARROWEST_COLUMN = 24
GAP = "  "


class Screen:
    def __init__(self) -> None:
        is_fitted = sys.stdout.isatty() or os.environ.get("COLUMNS", "").isdigit()
        plain = bool(os.environ.get("NO_COLOR"))
        self._console = Console(
            width=None if is_fitted else PIPE_WIDTH, color_system=None if plain else "auto"
        )
        self.width = max(self._console.width, 20)

    def text(self, text: str, style: str = "") -> Text:
        encoding = self._console.encoding
        return Text(printable(text).encode(encoding, "backslashreplace").decode(encoding), style)

    def cell(self, cell: Cell) -> Text:
        return self.text(cell.text, STYLES[cell.tone])

    def line(self, text: Text | None = None) -> None:
        """Print as it is: a command must stay whole to be pasted."""
        text = text or Text()
        text.rstrip()
        self._console.print(text, soft_wrap=True)

    def wrapped(self, text: Text, lead: Text | str = "", indent: int | None = None) -> None:
        """`lead` begins the first line, and the others are indented as far, or by `indent`."""
        lead = Text.assemble(lead)
        hang = lead.cell_len if indent is None else indent
        for number, part in enumerate(
            text.wrap(self._console, max(self.width - max(hang, lead.cell_len), 8), overflow="fold")
        ):
            self.line(Text.assemble(" " * hang if number else lead, part))

    def heading(self, title: str, style: str = "bold") -> None:
        self.line()
        self.wrapped(self.text(title, style))

    def section(self, section: Section) -> None:
        self.heading(section.title)
        rows = [[self.cell(cell) for cell in row] for row in section.rows]
        names = [self.text(name, "dim") for name in section.columns]
        widths = [
            max(text.cell_len for text in column)
            for column in zip(*filter(None, [names]), *rows, strict=True)
        ]
        right = [cell.kind == "number" for cell in section.rows[0]]
        last = widths[-1] if right[-1] else min(widths[-1], NARROWEST_COLUMN)
        if sum(widths[:-1]) + len(GAP) * len(widths) + last <= self.width:
            for row in [*filter(None, [names]), *rows]:
                padded = [_padded(*parts) for parts in zip(row, widths, right, strict=True)]
                lead = Text(GAP).join([Text(), *padded[:-1], Text()])
                self.wrapped(padded[-1] if right[-1] else row[-1], lead)
        else:
            for row in rows:
                labelled = [Text.assemble(name, " ", text) for name, text in zip(names, row, strict=False)]
                self.wrapped(Text(", " if names else GAP).join([row[0], *(labelled or row)[1:]]), GAP, 4)
        if section.more:
            self.wrapped(self.text(f"and {section.more:,} more (see --full)", "dim"), GAP)

    def need(self, need: Item) -> None:
        title = Text(" ").join(
            [self.text(need["title"] + ":" * bool(need["subject"]), "bold"), self.text(need["subject"])]
        )
        self.wrapped(title, Text.assemble(GAP, ("! ", "bold red")))
        if need["detail"]:
            self.wrapped(self.text(" ".join(need["detail"].split("\n"))), GAP * 2)
        longest = max(cell_len(action["command"]) for action in need["commands"])
        for action in need["commands"]:
            command, effect = self.text(action["command"], "cyan"), self.text(f"# {action['effect']}", "dim")
            if 4 + longest + len(GAP) + effect.cell_len <= self.width:
                self.line(Text.assemble(GAP * 2, _padded(command, longest, False), GAP, effect))
            else:
                self.wrapped(effect, GAP * 2)
                self.line(Text.assemble(GAP * 2, command))


def _padded(text: Text, width: int, right: bool) -> Text:
    room = " " * (width - text.cell_len)
    return Text.assemble(room, text) if right else Text.assemble(text, room)


def print_report(outline: Outline) -> None:
    screen, needs = Screen(), outline.report["needs_you"]
    screen.wrapped(screen.text(outline.subject, "bold"))
    screen.wrapped(screen.text(outline.period or outline.advice, "dim"))
    if headline := outline.headline:
        screen.line()
        screen.wrapped(Text.assemble(Text(", ").join(map(screen.cell, headline)), ".", style="bold"))
    if needs:
        screen.heading("Needs you", "bold red")
        for need in needs[: outline.most]:
            screen.need(need)
        if len(needs) > outline.most:
            screen.wrapped(screen.text(f"and {len(needs) - outline.most:,} more (see --full)", "dim"), GAP)
    for section in [*outline.work(), *outline.statistics()]:
        screen.section(section)


def print_event(screen: Screen, record: Item, session: str) -> None:
    """One line of the live view."""
    if described := describe(record):
        label, text = described
        rules = ", ".join(rule_ids(record)) if record["type"] == "call" else ""
        clock = screen.text(f"{local_second(record['time'])} {session}".rstrip(), "dim")
        lead = Text.assemble(clock, " ", screen.text(f"{label:9}", STYLES[TONES.get(label, "dim")]))
        line = Text.assemble(screen.text(text), screen.text(f"  {rules}", "dim"))
        if label == "ask" and record.get("code") and not record.get("approved"):
            line.append_text(screen.text(f"  hdr accept {record['code']}", "cyan"))
        screen.wrapped(line, lead)
