"""`hdr log`."""

from typing import Any

import click

from hdr.cli.common import current_workspace, json_option, print_json, say
from hdr.cli.steps import find_session, journal_of, session_option, snapshot_settings
from hdr.report.formatting import local_minute
from hdr.snapshots.model import kind_of
from hdr.snapshots.timeline import Timeline, net_changes
from hdr.util.errors import Refusal
from hdr.util.text import pluralize, printable

_MOST_FILES = 8
_COLOURS = {"deny": "red", "ask": "yellow", "warn": "yellow", "rewrite": "cyan", "undo": "magenta"}
_LETTERS = {"added": ("A", "green"), "modified": ("M", "cyan"), "deleted": ("D", "red")}


@click.command()
@session_option
@click.option("--changed", is_flag=True, help="List only the steps that changed files.")
@click.option("--limit", "-n", type=click.IntRange(1), metavar="N", help="List only the last N steps.")
@json_option
def command(session: str | None, changed: bool, limit: int | None, as_json: bool) -> None:
    """List a session's steps, with verdicts and changed files.

    The numbers are what `hdr diff`, `hdr undo` and `hdr fork` take.
    """
    workspace = current_workspace()
    try:
        found = find_session(workspace, session)
    except Refusal as nothing:
        print_json({"session": None, "steps": []}) if as_json else say(f"{nothing}")
        return
    steps = _steps(Timeline(workspace, found, snapshot_settings(workspace) if workspace.tree else None))
    shown = [step for step in steps if step["changes"] or not changed][-(limit or len(steps)) :]
    name, harness = found.data.get("id", found.key), found.data.get("harness", "")
    if as_json:
        print_json({"session": name, "harness": harness, "root": workspace.root, "steps": shown})
        return
    began = f", from {local_minute(steps[0]['time'])}" if steps and steps[0]["time"] else ""
    say(f"Session {printable(name)} ({harness}): {pluralize(len(steps), 'step')}{began}", bold=True)
    for step in shown:
        _show(step, len(str(steps[-1]["step"])) + 1)


def _blank(number: int) -> dict[str, Any]:
    texts = {"time": None, "tool": None, "call": "", "verdict": None, "status": "open", "exit": None}
    return {
        "step": number,
        **texts,
        "rules": [],
        "snapshot": "none",
        "gaps": [],
        "changes": [],
        "undone_by": [],
    }


def _steps(timeline: Timeline) -> list[dict[str, Any]]:
    """From the journal, and from the store, which has every changed file and the steps still open."""
    steps: dict[int, dict[str, Any]] = {}
    for line in journal_of(timeline.session):
        if line["type"] not in ("call", "result", "undo"):
            continue
        step = steps.setdefault(line["step"], _blank(line["step"]) | {"time": line["time"]})
        step |= {
            name: line[name]
            for name in ("tool", "verdict", "status", "exit", "snapshot", "gaps")
            if name in line
        }
        step["changes"] += [change for change in line.get("changes", []) if change not in step["changes"]]
        if line["type"] == "call":
            step |= {"call": line.get("summary", ""), "rules": [rule["id"] for rule in line.get("rules", [])]}
            step["status"] = "refused" if step["verdict"] == "deny" else step["status"]
        elif line["type"] == "undo":
            step |= {"call": "hdr undo", "undoes": line.get("undoes", []), "status": "ok"}
    grouped: dict[int, list[Any]] = {}
    for record in timeline.records:
        grouped.setdefault(record.step, []).append(record)
    taken = timeline.taken_back()
    for number, records in grouped.items():
        step, last = steps.setdefault(number, _blank(number)), records[-1]
        step["changes"] = [
            {"path": path, "change": kind_of(pair)} for path, pair in net_changes(records).items()
        ]
        step |= {"call": step["call"] or last.label, "snapshot": last.status, "gaps": last.named_gaps()}
        step["undone_by"] = sorted({undo for undos in taken.get(number, {}).values() for undo in undos})
        if last.undoes:
            step |= {"call": last.label, "undoes": last.undoes, "status": "ok" if last.finished else "failed"}
    return [steps[number] for number in sorted(steps)]


def _show(step: dict[str, Any], width: int) -> None:
    verdict = "undo" if "undoes" in step else step["verdict"] or "unseen"
    notes = list(step["rules"])
    if step["status"] != "ok" and verdict != "deny":
        words = {"open": "not ended", "unknown": "end not seen", "refused": "not run"}
        notes.append(f"exit {step['exit']}" if step["exit"] else words.get(step["status"], step["status"]))
    notes += [f"undone by {undo}" for undo in step["undone_by"]]
    call = printable(" ".join(step["call"].split())) + (f"  [{', '.join(notes)}]" if notes else "")
    say(f"{step['step']:>{width}}  {verdict:<7}  {call}", colour=_COLOURS.get(verdict))
    indent = " " * (width + 11)
    for change in step["changes"][:_MOST_FILES]:
        letter, colour = _LETTERS[change["change"]]
        say(f"{indent}{letter} {printable(change['path'])}", colour=colour)
    if len(step["changes"]) > _MOST_FILES:
        say(f"{indent}and {len(step['changes']) - _MOST_FILES:,} more: hdr diff {step['step']} --name-status")
    if step["snapshot"] in ("partial", "failed"):
        gaps = "; ".join(step["gaps"][:3]) + ("; ..." if len(step["gaps"]) > 3 else "")
        say(
            f"{indent}snapshot {step['snapshot']}, not saved: {printable(gaps) or 'anything'}",
            colour="yellow",
        )
