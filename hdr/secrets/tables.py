"""Finds secrets in tables: next to a secret's name in a row, or below one in the heading."""

from __future__ import annotations

from hdr.secrets.credentials import is_secret_value, names_credential
from hdr.secrets.scanning import COLUMN_BARS, MIN_VALUE_LENGTH, WORDS, Span, is_csv_heading
from hdr.util.hints import Iterator

_Cell = tuple[int, str]  # its start in the line, and its text
_MAX_LINE_LENGTH = 4000
_MAX_NAME_LENGTH = 80
_TO_BAR = str.maketrans(dict.fromkeys(COLUMN_BARS, "|"))


def find_in_tables(text: str) -> Iterator[Span]:
    heading: list[str] = []
    wrapped: list[int] = []  # the columns of the previous row's secrets, which may go on in this row
    line_start, is_csv = 0, False
    for line in text.split("\n"):
        is_csv = (is_csv and line.count(",") + 1 == len(heading)) or is_csv_heading(line)
        cells = _cells(line, is_csv=is_csv) if len(line) <= _MAX_LINE_LENGTH else []
        texts = [cell for _, cell in cells]
        if not line.strip():
            heading = []
        elif len(cells) > 1 and any(map(str.isalnum, line)):
            if len(cells) != len(heading):
                heading, wrapped = texts, []
            is_continuation = sum(map(bool, texts)) == 1
            wrapped = [at for at in wrapped if is_continuation and texts[at] and " " not in texts[at]]
            wrapped = wrapped or _secret_columns(texts, heading)
            for start, value in [cells[at] for at in wrapped]:
                yield line_start + start, line_start + start + len(value), "credential"
        line_start += len(line) + 1


def _cells(line: str, *, is_csv: bool) -> list[_Cell]:
    """Commas or bars separate the cells or, in a line without any, a tab or two spaces do."""
    barred = line.translate(_TO_BAR) if any(bar in line for bar in COLUMN_BARS) else ""
    barred = line.replace("|", "_").replace(",", "|") if is_csv else barred
    cells, start = [], 0
    for piece in barred.split("|") if barred else line.replace("\t", "|").replace("  ", " |").split("|"):
        if (cell := piece.strip()) or barred:
            cell = cell.strip("`\"'")
            cells.append((start + piece.find(cell), cell))
        start += len(piece) + 1
    return cells


def _secret_columns(row: list[str], heading: list[str]) -> list[int]:
    found = []
    for at, value in enumerate(row):
        if len(value) < MIN_VALUE_LENGTH or " " in value:
            continue
        title = heading[at].lower()
        # Under the heading `VALUE`, the name need not be in the cell just before.
        names = [heading[at], *row[0 if title == "value" else max(0, at - 1) : at]]
        is_named = any(_is_name(name, len(value)) for name in names)
        if is_named and title not in WORDS["non_secret_columns"] and is_secret_value(value):
            found.append(at)
    return found


def _is_name(cell: str, value_length: int) -> bool:
    is_short = len(cell) <= _MAX_NAME_LENGTH and cell.count(" ") <= 3
    return is_short and names_credential(cell.replace(" ", "_"), value_length)
