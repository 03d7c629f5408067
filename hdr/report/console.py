"""Prints reports in a terminal of any width. All text is printed as text: no markup, no escapes."""

import os
import sys

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from hdr.report.cells import Cell, Section
from hdr.report.formatting import local_second
from hdr.report.journal_lines import rule_ids
from hdr.report.model import Need
from hdr.report.sections import Outline
from hdr.report.timeline import caption_of
from hdr.state.records import Record
from hdr.util.text import printable

TONE_STYLES = {"good": "green", "warn": "yellow", "bad": "red", "info": "cyan", "dim": "dim", "": ""}
_PIPE_WIDTH = 1000
_MIN_WRAPPED_WIDTH = 24
GAP = "  "


class ConsolePrinter:
    def __init__(self) -> None:
        has_width = sys.stdout.isatty() or os.environ.get("COLUMNS", "").isdigit()
        plain = bool(os.environ.get("NO_COLOR"))
        self._console = Console(
            width=None if has_width else _PIPE_WIDTH, color_system=None if plain else "auto"
        )
        self.width = max(self._console.width, 20)

    def text(self, text: str, style: str = "") -> Text:
        encoding = self._console.encoding
        return Text(printable(text).encode(encoding, "backslashreplace").decode(encoding), style)

    def cell(self, cell: Cell) -> Text:
        lines = cell.text.split("\n") if cell.kind == "message" else [cell.text]
        return Text("\n").join([self.text(line, TONE_STYLES[cell.tone]) for line in lines])

    def line(self, text: Text | None = None) -> None:
        """Print without wrapping, since a command must stay whole to be pasted."""
        text = text or Text()
        text.rstrip()
        self._console.print(text, soft_wrap=True)

    def wrapped(self, text: Text, prefix: Text | str = "", indent: int | None = None) -> None:
        """Print wrapped text after `prefix`. Further lines are indented as far, or by `indent`."""
        prefix = Text.assemble(prefix)
        hanging = prefix.cell_len if indent is None else indent
        width = max(self.width - max(hanging, prefix.cell_len), 8)
        for number, part in enumerate(self.lines(text, width)):
            self.line(Text.assemble(" " * hanging if number else prefix, part))

    def lines(self, text: Text, width: int) -> list[Text]:
        return list(text.wrap(self._console, width, overflow="fold"))

    def heading(self, title: str, style: str = "bold") -> None:
        self.line()
        self.wrapped(self.text(title, style))

    def section(self, section: Section) -> None:
        self.heading(section.title)
        rows = [[self.cell(cell) for cell in row] for row in section.rows]
        while not section.columns and len(rows[0]) > 1 and not any(row[-1] for row in rows):
            rows = [row[:-1] for row in rows]
        names = [self.text(name, "dim") for name in section.columns]
        lines = [names, *rows] if names else rows
        widths = [max(text.cell_len for text in column) for column in zip(*lines, strict=True)]
        align_right = [cell.kind == "number" for cell in section.rows[0][: len(widths)]]
        last_width = widths[-1] if align_right[-1] else min(widths[-1], _MIN_WRAPPED_WIDTH)
        if sum(widths[:-1]) + len(GAP) * len(widths) + last_width <= self.width:
            for row in lines:
                padded = [_pad(*parts) for parts in zip(row, widths, align_right, strict=True)]
                prefix = Text(GAP).join([Text(), *padded[:-1], Text()])
                self.wrapped(padded[-1] if align_right[-1] else row[-1], prefix)
        else:
            # The table does not fit, so each row becomes a sentence.
            for row in rows:
                labelled = [Text.assemble(name, " ", text) for name, text in zip(names, row, strict=False)]
                self.wrapped(Text(", " if names else GAP).join([row[0], *(labelled or row)[1:]]), GAP, 4)
        self.note_left_out(section.more)

    def note_left_out(self, number: int) -> None:
        if number > 0:
            self.wrapped(self.text(f"and {number:,} more (see --full)", "dim"), GAP)

    def need(self, need: Need) -> None:
        title = self.text(need["title"] + (":" if need["subject"] else ""), "bold")
        bullet = Text.assemble(GAP, ("! ", "bold red"))
        self.wrapped(Text(" ").join([title, self.text(need["subject"])]), bullet)
        if need["detail"]:
            self.wrapped(self.text(" ".join(need["detail"].split("\n"))), GAP * 2)
        longest = max(cell_len(action["command"]) for action in need["commands"])
        for action in need["commands"]:
            command, effect = self.text(action["command"], "cyan"), self.text(f"# {action['effect']}", "dim")
            if 4 + longest + len(GAP) + effect.cell_len <= self.width:
                self.line(Text.assemble(GAP * 2, _pad(command, longest, False), GAP, effect))
            else:
                self.wrapped(effect, GAP * 2)
                self.line(Text.assemble(GAP * 2, command))


def _pad(text: Text, width: int, right: bool) -> Text:
    room = " " * (width - text.cell_len)
    return Text.assemble(room, text) if right else Text.assemble(text, room)


def print_report(outline: Outline) -> None:
    printer, needs = ConsolePrinter(), outline.report["needs_you"]
    printer.wrapped(printer.text(outline.subject, "bold"))
    printer.wrapped(printer.text(outline.period or outline.advice, "dim"))
    if headline := outline.headline:
        printer.line()
        printer.wrapped(Text.assemble(Text(", ").join(map(printer.cell, headline)), ".", style="bold"))
    if needs:
        printer.heading("Needs you", "bold red")
        for need in needs[: outline.limit]:
            printer.need(need)
        printer.note_left_out(len(needs) - outline.limit)
    is_short = outline.is_quiet and outline.limit < sys.maxsize
    for section in [*outline.story(), *outline.activity(), *([] if is_short else outline.statistics())]:
        printer.section(section)
    if is_short and outline.usage_line:
        printer.heading(outline.usage_line, "dim")


def print_event(printer: ConsolePrinter, record: Record, session: str) -> None:
    """Print one line of `hdr report --follow`."""
    if caption := caption_of(record):
        rules = ", ".join(rule_ids(record)) if record["type"] == "call" else ""
        clock = printer.text(f"{local_second(record['time'])} {session}".rstrip(), "dim")
        prefix = Text.assemble(clock, " ", printer.text(f"{caption.label:9}", TONE_STYLES[caption.tone]))
        line = Text.assemble(printer.text(caption.text), printer.text(f"  {rules}", "dim"))
        if caption.label == "ask" and (code := record.get("code")) and not record.get("approved"):
            line.append_text(printer.text(f"  hdr accept {code}", "cyan"))
        printer.wrapped(line, prefix)
