"""Renders a report as Markdown for a pull request, with the statistics collapsed."""

import re

from hdr.report.model import Need
from hdr.report.sections import Cell, Outline, Section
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


def _section(section: Section, level: str) -> list[str]:
    rows = [[_cell(cell) for cell in row] for row in section.rows]
    if section.columns:
        rule = ["---:" if cell.kind == "number" else "---" for cell in section.rows[0]]
        lines = ["| " + " | ".join(row) + " |" for row in [section.columns, rule, *rows]]
    else:
        lines = ["- " + " · ".join(filter(None, row)) for row in rows]
    more = [f"And {section.more:,} more.", ""] if section.more else []
    return [f"{level} {section.title}", "", *lines, "", *more]


def _need(need: Need) -> list[str]:
    lines = [f"- **{prose(need['title'])}** {code(need['subject'])}".rstrip()]
    if need["detail"]:
        lines.append(f"  - {prose(need['detail'])}")
    return lines + [f"  - {code(action['command'])}: {action['effect']}" for action in need["commands"]]


def markdown(outline: Outline) -> str:
    needs = outline.report["needs_you"]
    lines = [f"## hdr: {', '.join(cell.text for cell in outline.headline) or 'no session recorded'}", ""]
    lines += [prose(". ".join(filter(None, [outline.subject, outline.period])) + "."), ""]
    if needs:
        lines += ["### Needs you", "", *[line for need in needs[: outline.limit] for line in _need(need)], ""]
        lines += [f"And {len(needs) - outline.limit:,} more.", ""] if len(needs) > outline.limit else []
    lines += [line for section in outline.activity() for line in _section(section, "###")]
    if statistics := outline.statistics():
        lines += ["<details><summary>Rules, tokens and hook time</summary>", ""]
        lines += [line for section in statistics for line in _section(section, "####")]
        lines.append("</details>")
    return "\n".join(lines).rstrip() + "\n"
