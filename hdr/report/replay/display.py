"""Prints the result of a replay in the terminal."""

import os

from hdr.harnesses.profile import all_profiles
from hdr.report.cells import Cell, code_cell, dim_cell, number_cell, rules_cell, status_cell, table
from hdr.report.console import ConsolePrinter
from hdr.report.formatting import local_minute
from hdr.report.replay.model import Replay, ReplayedCall, ReplayedRule
from hdr.util.text import pluralize, short_list, truncate

_MAX_COMMAND_LENGTH = 140


def print_replay(replay: Replay, limit: int) -> None:
    printer, totals, from_transcripts = ConsolePrinter(), replay["totals"], replay["source"] == "transcripts"
    printer.wrapped(printer.text(_subject(replay), "bold"))
    if totals["calls"]:
        printer.wrapped(printer.text(_headline(replay), "yellow" if totals["changed"] else "green"))
    roots = {call["root"] for call in (*replay["changed"], *replay["uncertain"])}

    def call_row(call: ReplayedCall) -> list[Cell]:
        cells = [dim_cell(local_minute(call["time"]))]
        text = truncate(" ".join((call["summary"] or "").split()), _MAX_COMMAND_LENGTH)
        if len(roots) > 1:
            cells.append(dim_cell(os.path.basename(call["root"])))
        if not from_transcripts:
            cells += [dim_cell(f"step {call['step']}"), dim_cell(f"{call['before']} ->")]
            text += f"  (unknown: {short_list(call['unknown'], 2)})" if call["unknown"] else ""
        rules = rules_cell(call["rules"] or call["rules_before"])
        return [*cells, status_cell(call["after"]), rules, code_cell(text)]

    if replay["changed"]:
        title = "hdr would have objected" if from_transcripts else "Verdicts that change"
        section = table(title, replay["changed"][::-1], call_row, limit)
        section.more = totals["changed"] - len(section.rows)
        printer.section(section)
    uncertain: dict[str, list[ReplayedCall]] = {}
    for call in replay["uncertain"][::-1]:
        title = "Cannot be told from the journal"
        if from_transcripts:
            title = f"At worst, depending on {call['unknown'][0]}"
        uncertain.setdefault(title, []).append(call)
    for title, calls in sorted(uncertain.items(), key=lambda item: -len(item[1])):
        printer.section(table(title, calls, call_row, limit // 5))
    if replay["by_rule"]:
        printer.section(table("By rule", replay["by_rule"], _rule_row, limit, "Rule Calls Perhaps"))
    skipped = [f"{pluralize(totals['skipped'], 'record')} could not be judged"] if totals["skipped"] else []
    if notes := [*replay["notes"], *skipped]:
        printer.line()
        for note in notes:
            printer.wrapped(printer.text(f"{note}.", "dim"))


def _rule_row(row: ReplayedRule) -> list[Cell]:
    return [code_cell(row["rule"]), number_cell(row["changed"]), number_cell(row["uncertain"])]


def _subject(replay: Replay) -> str:
    totals = replay["totals"]
    if not totals["calls"] and replay["source"] == "transcripts":
        *others, last = [profile.facts.title for profile in all_profiles() if profile.transcripts]
        return f"The histories of {', '.join(others)} and {last} hold no tool call."
    if not totals["calls"]:
        return "No call is recorded. `hdr replay --transcripts` reads the harnesses' own histories."
    harnesses = ", ".join(f"{name} {sessions:,}" for name, sessions in replay.get("by_harness", {}).items())
    sessions = pluralize(totals["sessions"], "session") + (f" ({harnesses})" if harnesses else "")
    policy = replay["policy"] or "the policy in force"
    return f"Judged {pluralize(totals['calls'], 'call')} of {sessions} by {policy}."


def _headline(replay: Replay) -> str:
    changed, uncertain = replay["totals"]["changed"], replay["totals"]["uncertain"]
    if replay["source"] == "transcripts":
        text = f"hdr would have objected to {changed:,}" if changed else "hdr has no certain objection"
    elif changed:
        text = "1 verdict changes" if changed == 1 else f"{changed:,} verdicts change"
    else:
        text = "No verdict changes"
    if uncertain:
        verb = "depends" if uncertain == 1 else "depend"
        text += f"; {uncertain:,}{' more' if changed else ''} {verb} on what is not known"
    return f"{text}."
