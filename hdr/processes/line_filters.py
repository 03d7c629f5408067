"""Applies grep and awk to the lines that `ps` or `lsof` would print.

`head`, `tail` and awk's tests of numbers are not applied, so they spare no process.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from hdr.effects.regexes import compiled
from hdr.shell.model import UNKNOWN, Command, Word
from hdr.shell.options import options_of
from hdr.util import timed_regex

# In awk: `/node/`, `!/grep/`, `$11 ~ /node/` or `$1 == "node"`.
_AWK_TEST = re.compile(r'(!?)\s*~?\s*/((?:\\.|[^/])+)/|([=!])=\s*"([^"]*)"')


class Row(NamedTuple):
    """One line about a process. It has the words that people search for, but not the real columns."""

    pid: int
    line: str


class UnknownSelection(Exception):
    """A pattern is computed at run time. The message is the pattern as it was written."""


def regex_test(
    word: Word, *, extended: bool = True, fixed: bool = False, ignore_case: bool = False, whole: bool = False
) -> Callable[[str], bool]:
    """An unknown part of the pattern stands for any text."""
    if not word.known and not word.text.strip(UNKNOWN):
        raise UnknownSelection(word.source)
    text = ".*".join(re.escape(part) if fixed else part for part in word.text.split(UNKNOWN))
    regex = compiled(text.replace(r"\<", r"\b").replace(r"\>", r"\b"), extended=extended or fixed)
    if regex is None:
        raise UnknownSelection(word.source)
    pattern = f"^(?:{regex.pattern})$" if whole else regex.pattern
    return lambda line: timed_regex.search(pattern, line, re.IGNORECASE if ignore_case else 0)


def filter_rows(command: Command, rows: list[Row]) -> list[Row]:
    """The rows that a stage of a pipeline lets through. One that hdr does not know keeps them all."""
    options = options_of(command.entry, command.words[1:])
    if not rows:
        return rows
    if command.name in ("grep", "rg"):
        patterns = options.values("-e", "--regexp") or options.operands[:1]
        if options.has("-o", "--only-matching") and not any(":" in word.text for word in patterns):
            return rows  # it picks the id out of each line
        extended = command.program in ("rg", "egrep") or options.has("-E", "-P", "--extended-regexp")
        fixed, ignore_case = options.has("-F", "--fixed-strings"), options.has("-i", "--ignore-case")
        is_inverse = options.has("-v", "--invert-match")
        patterns = [word for word in patterns if word.known or not is_inverse]
        tests = [
            regex_test(word, extended=extended, fixed=fixed, ignore_case=ignore_case) for word in patterns
        ]
        return [row for row in rows if any(test(row.line) for test in tests) != is_inverse]
    if command.name == "awk" and options.operands:
        return _filter_by_awk(options.operands[0].text, rows)
    return rows


def _filter_by_awk(program: str, rows: list[Row]) -> list[Row]:
    """A test of one column is applied to the whole line."""
    condition = program.partition("{")[0].strip() or "".join(
        re.findall(r"\bif\s*\((.*?)\)\s*[{p]", program)[:1]
    )
    tests = []
    for negation, regex, comparison, text in _AWK_TEST.findall(condition):
        # The real columns are not known, so `^` and `$` stand for the edges of a word.
        regex = re.sub(r"^\^|\$$", r"\\b", regex)
        tests.append((regex_test(Word(regex or text), fixed=not regex), "!" in (negation, comparison)))
    combine = any if "||" in condition else all
    return [row for row in rows if not tests or combine(test(row.line) != negated for test, negated in tests)]
