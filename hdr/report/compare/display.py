"""Prints a comparison in the terminal: in two columns, or one session below the other where it is narrow."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import zip_longest

from rich.text import Text

from hdr.report import formatting
from hdr.report.cells import Cell, code_cell, dim_cell, table
from hdr.report.compare.model import ComparedSession, ComparedStep, Comparison
from hdr.report.console import GAP, ConsolePrinter
from hdr.report.formatting import ReaderShell
from hdr.util.text import pluralize, short_list, truncate

_LABEL_WIDTH, _MIN_COLUMN_WIDTH, _MAX_COLUMN_WIDTH = 14, 26, 70
_MAX_MESSAGE = 200
_CHANGE_WORDS = {"added": "only in B", "deleted": "only in A", "modified": "differs"}


def print_comparison(comparison: Comparison, shell: ReaderShell, limit: int) -> None:
    printer, sessions = ConsolePrinter(), (comparison.a, comparison.b)
    _print_pair(printer, "", "A", "B", style="bold")
    for label, describe in _rows(shell).items():
        if any(texts := [describe(session) for session in sessions]):
            _print_pair(printer, label, *[text or "none" for text in texts])
    printer.heading("Steps")
    for sentence in _sentences_on_steps(comparison):
        printer.wrapped(printer.text(sentence), GAP)
    rests = [
        [step for step in each.steps if each.first_different_step and step.step >= each.first_different_step]
        for each in sessions
    ]
    for pair in list(zip_longest(*rests))[:limit]:
        _print_pair(printer, "", *map(_describe_step, pair))
    printer.note_left_out(max(map(len, rests)) - limit)
    _print_files(printer, comparison, limit)


def _rows(shell: ReaderShell) -> dict[str, Callable[[ComparedSession], str]]:
    """A row is left out if its text is empty for both sessions."""
    return {
        "Session": lambda each: formatting.short_session_key(each.session),
        "In": lambda each: shell.short_path(each.root),
        "Prompt": lambda each: _message(each.prompt),
        "Last message": lambda each: _message(each.last_message),
        "Needs you": lambda each: _counted(need["title"] for need in each.needs_you),
        "Checks": lambda each: ", ".join(f"{check['id']} {check['status']}" for check in each.checks),
        "Tests": lambda each: short_list([f"{run['status']}: {run['name']}" for run in each.test_runs[::-1]]),
        "Calls": lambda each: f"{each.totals['calls']:,}, of which {each.totals['failed']:,} failed",
        "Stopped": lambda each: (
            _counted(rule for call in each.stopped for rule in call["rules"][:1]) or "none"
        ),
        "Warnings": lambda each: _counted(Counter(each.warnings).elements()) or "none",
        "Files": lambda each: formatting.format_files_changed(each.totals["files_changed"], each.totals),
        "Commits": lambda each: short_list([row["text"] or row["name"][:7] for row in each.commits]),
        "Pushed": lambda each: short_list([row["name"] for row in each.pushes]),
        "Time": lambda each: formatting.format_duration(each.seconds),
        "Tokens": lambda each: formatting.format_tokens_and_cost(each.totals)[0],
        "Cost": lambda each: formatting.format_tokens_and_cost(each.totals)[1],
    }


def _message(text: str | None) -> str:
    return truncate(" ".join((text or "").split()), _MAX_MESSAGE)


def _counted(names: Iterable[str]) -> str:
    return short_list(
        [name + (f" ({count} times)" if count > 1 else "") for name, count in Counter(names).items()]
    )


def _describe_step(step: ComparedStep | None) -> str:
    if step is None:
        return ""
    notes = [word for word in (step.verdict, step.status) if word not in ("pass", "ok", None)]
    return f"{step.step} {_message(step.call)}" + (f" ({', '.join(filter(None, notes))})" if notes else "")


def _sentences_on_steps(comparison: Comparison) -> list[str]:
    named, common = {"A": comparison.a, "B": comparison.b}, comparison.common_steps
    sentences = [
        f"{name} began in a fork of {other}, made after its step {named[name].forked_after}."
        for name, other in ("AB", "BA")
        if named[name].forked_after is not None
    ]
    if common:
        which = "next" if sentences else "first"
        sentences.append(f"The {which} {pluralize(common, 'step')} of both had the same calls and results.")
    parts = [
        f"step {each.first_different_step} of {name}"
        for name, each in named.items()
        if each.first_different_step
    ]
    if len(parts) == 2:
        return [*sentences, f"They part at {parts[0]} and {parts[1]}:"]
    return [*sentences, f"Only one goes on, from {parts[0]}:" if parts else "Neither has any other step."]


def _print_pair(printer: ConsolePrinter, label: str, a: str, b: str, style: str = "") -> None:
    width = min((printer.width - _LABEL_WIDTH - len(GAP)) // 2, _MAX_COLUMN_WIDTH)
    if width < _MIN_COLUMN_WIDTH:
        if label:
            printer.line(printer.text(label, "dim"))
        for name, text in (("A", a), ("B", b)):
            if text and not style:
                printer.wrapped(printer.text(text), f"{GAP}{name}{GAP}")
        return
    columns = [printer.lines(printer.text(text, style), width) for text in (a, b)]
    for number, (left, right) in enumerate(zip_longest(*columns, fillvalue=Text())):
        start = printer.text(("" if number else label).ljust(_LABEL_WIDTH), "dim")
        printer.line(Text.assemble(start, left, " " * (width - left.cell_len), GAP, right))


def _print_files(printer: ConsolePrinter, comparison: Comparison, limit: int) -> None:
    files = comparison.files
    if not files.changes:
        printer.heading("Files")
        text = (
            f"The difference is unknown: {files.why_unknown}."
            if files.why_unknown
            else "Both left the same files."
        )
        printer.wrapped(printer.text(text), GAP)
        return
    rows = [
        [
            Cell(_CHANGE_WORDS[file["change"]]),
            code_cell(file["path"]),
            dim_cell(files.left_out.get(file["path"], "")),
        ]
        for file in files.changes
    ]
    printer.section(table("Files", rows, list, limit))
