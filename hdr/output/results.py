"""Tells the data that a program prints as its result from its chatter, whatever words the data holds."""

import re

_ROW = re.compile(
    r"""\s*[|│┃║].*[|│┃║]\s*$ # between borders
    | [^\s,;|]*([,;|])\S.*\1                # CSV and its kin
    | \ *\d+(?:\t|\ {2,}(?![✓✔√✅]))\S.*(?:\t|\ \ )\S   # in columns, after its number
    | \s*(?:[\[{(]+\s*(?:["']|-?[\d.]+(?:,|[\])],?$)|$)|[\]})]+,?$|"[^"]*":)   # JSON and literals
    | \s*(?:<\w.*>|\w+\(\w+=.*\),?|\w+=\S*|[\d.,\ \[\]-]+)$   # markup, an object, a setting, numbers
    | (?:INSERT\ INTO|UPDATE|COPY)\ .*;$
    """,
    re.VERBOSE,
)
_RULE = re.compile(r"\s*[|+]?[-=:─━]{2,}(?:[ |+┼]+[-=:─━]{2,})+[|+]?\s*")
_NAMES = re.compile(r" *[A-Za-z_]\w*(?: [A-Za-z_]\w*)*+(?:(?:\t| {2,})[A-Za-z_]\w*(?: [A-Za-z_]\w*)*+)+")


def is_row(line: str) -> bool:
    return bool(_ROW.match(line))


def table_rows(lines: list[str]) -> list[int]:
    """The lines under a table's head: its column names, or a rule that is divided into columns."""
    found, head = [], ""
    for at, line in enumerate(lines):
        is_spaced = "  " in line or "\t" in line or "--" in line or "──" in line
        if is_spaced and _RULE.fullmatch(line):
            head = line
        elif head and _fits(line, head):
            found.append(at)
        else:
            head = line if is_spaced and _NAMES.fullmatch(line) else ""
    return found


def _fits(row: str, head: str) -> bool:
    if "\t" in head:
        return row.count("\t") == head.count("\t")
    return len(row) == len(head) or (bool(_RULE.fullmatch(head)) and ("  " in row.strip() or "|" in row))
