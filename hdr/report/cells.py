"""The cells and tables from which every format of a report is rendered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from hdr.util.text import short_list

Row = TypeVar("Row")
_STATUS_TONES = {
    **dict.fromkeys(["deny", "deleted", "failed", "open"], "bad"),
    **dict.fromkeys(["ask", "warn", "not-run", "unknown", "modified"], "warn"),
    **dict.fromkeys(["pass", "added", "passed", "restored"], "good"),
}


@dataclass
class Cell:
    text: str
    # `code` is a command or a name that a person or an agent typed. Only a `message` may have several lines.
    kind: Literal["text", "code", "number", "message"] = "text"
    tone: str = ""  # chooses the colour: good, warn, bad or dim


@dataclass
class Section:
    title: str
    columns: list[str]  # empty where the rows explain themselves
    rows: list[list[Cell]]
    more: int = 0  # rows left out


def code_cell(text: str) -> Cell:
    return Cell(text, "code")


def dim_cell(text: str) -> Cell:
    return Cell(text, tone="dim")


def rules_cell(ids: list[str]) -> Cell:
    return Cell(short_list(ids, 2), "code", "dim")


def status_cell(text: str) -> Cell:
    return Cell(text, tone=_STATUS_TONES.get(text, "dim"))


def number_cell(value: int) -> Cell:
    return Cell(f"{value:,}", "number", "" if value else "dim")


def table(
    title: str, items: Sequence[Row], cells: Callable[[Row], list[Cell]], limit: int, columns: str = ""
) -> Section:
    """Return a section with the first `limit` items. `columns` holds the headings, separated by spaces."""
    rows = [cells(item) for item in items[:limit]]
    return Section(title, columns.split(), rows, len(items) - len(rows))
