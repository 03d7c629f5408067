"""A replay's outcome in the terminal."""

import os

from hdr.report.histories import harnesses_with_history
from hdr.report.sections import Cell, code, number, rule_names, status, table
from hdr.report.summary import Item
from hdr.report.terminal import Screen
from hdr.report.times import local_minute
from hdr.util.text import pluralize, short_list, truncate

LONGEST_SHOWN = 140
ROWS_PER_DOUBTFUL_ROW = 5


def print_replay(replay: Item, most: int) -> None:
    screen, totals, is_history = Screen(), replay["totals"], replay["source"] == "transcripts"
    screen.wrapped(screen.text(_subject(replay), "bold"))
    if totals["calls"]:
        screen.wrapped(screen.text(_headline(replay), "yellow" if totals["changed"] else "green"))
    roots = {call["root"] for call in (*replay["changed"], *replay["uncertain"])}

    def row(call: Item) -> list[Cell]:
        where = [Cell(os.path.basename(call["root"]), tone="dim")] if len(roots) > 1 else []
        was = (
            []
            if is_history
            else [Cell(f"step {call['step']}", tone="dim"), Cell(f"{call['before']} ->", tone="dim")]
        )
        rules = call["rules"] or call["rules_before"]
        text = truncate(" ".join((call["summary"] or "").split()), LONGEST_SHOWN)
        doubt = f"  (unknown: {short_list(call['unknown'], 2)})" if call["unknown"] and not is_history else ""
        when = Cell(local_minute(call["time"]), tone="dim")
        return [when, *where, *was, status(call["after"]), rule_names(rules), code(text + doubt)]

    if replay["changed"]:
        title = "hdr would have objected" if is_history else "Verdicts that change"
        section = table(title, "", replay["changed"][::-1], row, most)
        section.more = totals["changed"] - len(section.rows)
        screen.section(section)
    doubtful: dict[str, list[Item]] = {}
    for call in replay["uncertain"][::-1]:
        title = (
            f"At worst, depending on {call['unknown'][0]}"
            if is_history
            else "Cannot be told from the journal"
        )
        doubtful.setdefault(title, []).append(call)
    for title, calls in sorted(doubtful.items(), key=lambda item: -len(item[1])):
        screen.section(table(title, "", calls, row, most // ROWS_PER_DOUBTFUL_ROW))
    if replay["by_rule"]:
        screen.section(table("By rule", "Rule|Calls|Perhaps", replay["by_rule"], _rule, most))
    skipped = [f"{pluralize(totals['skipped'], 'record')} could not be judged"] if totals["skipped"] else []
    if notes := [*replay["notes"], *skipped]:
        screen.line()
        for note in notes:
            screen.wrapped(screen.text(f"{note}.", "dim"))


def _rule(row: Item) -> list[Cell]:
    return [code(row["rule"]), number(row["changed"]), number(row["uncertain"])]


def _subject(replay: Item) -> str:
    totals = replay["totals"]
    if not totals["calls"] and replay["source"] == "transcripts":
        return f"The histories of {harnesses_with_history()} hold no tool call."
    if not totals["calls"]:
        return "No call is recorded. `hdr replay --transcripts` reads the harnesses' own histories."
    harnesses = ", ".join(f"{name} {sessions:,}" for name, sessions in replay.get("by_harness", {}).items())
    sessions = pluralize(totals["sessions"], "session") + (f" ({harnesses})" if harnesses else "")
    policy = replay["policy"] or "the policy in force"
    return f"Judged {pluralize(totals['calls'], 'call')} of {sessions} by {policy}."


def _headline(replay: Item) -> str:
    changed, uncertain = replay["totals"]["changed"], replay["totals"]["uncertain"]
    if replay["source"] == "transcripts":
        known = f"hdr would have objected to {changed:,}" if changed else "hdr has no certain objection"
    else:
        known = (
            f"{pluralize(changed, 'verdict')} change{'s' * (changed == 1)}"
            if changed
            else "No verdict changes"
        )
    open_calls = f"{uncertain:,} {'more ' * bool(changed)}depend{'s' * (uncertain == 1)} on what is not known"
    return f"{known}; {open_calls}." if uncertain else f"{known}."
