"""Renders a report as Markdown for a pull request, with the statistics collapsed."""

import re
from importlib.resources import files

import jinja2

from hdr.report.cells import Cell
from hdr.report.sections import Outline
from hdr.util.text import printable

# `@` and `#` would notify people and link issues, and `:` and `.` make links of addresses.
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$!]|[@#](?=\w)|:(?=//)|(?<=www)\.|^[-+=#]|^\d+[.)](?!\d)")


def prose(text: str) -> str:
    """Escape text so that it is rendered as it is."""
    return _MARKUP.sub(_escape, printable(" ".join(text.split("\n"))).strip())


def _escape(match: re.Match[str]) -> str:
    mark = match[0]
    if mark[0].isdigit():
        return f"{mark[:-1]}\\{mark[-1]}"
    if mark in "@#:.":
        return f"&#{ord(mark)};&#8288;"  # a word joiner, since GitHub looks for these after decoding
    return {"<": "&lt;", ">": "&gt;", "&": "&amp;", "\\": "&#92;"}.get(mark, f"\\{mark}")


def code(text: str) -> str:
    """Return the text as inline code, which is also safe in a table."""
    text = printable(text)
    if re.search(r"[`<|]", text):
        return "<code>" + re.sub(r"[^\w ,/=-]|_", lambda match: f"&#{ord(match[0])};", text) + "</code>"
    return f"`{text}`" if text.strip() else ""


def _cell(cell: Cell) -> str:
    return code(cell.text) if cell.kind == "code" else prose(cell.text)


def markdown(outline: Outline) -> str:
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters.update(prose=prose, code=code, cell=_cell)
    template = files("hdr.report").joinpath("report.md.jinja").read_text(encoding="utf-8")
    return environment.from_string(template).render(outline=outline).rstrip() + "\n"
