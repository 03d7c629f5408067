"""`hdr log`."""

from collections import defaultdict
from typing import NotRequired, TypedDict

import click

from hdr.cli.common import current_workspace, json_option, print_json, say
from hdr.cli.steps import find_session, session_option, snapshot_settings, step_records
from hdr.report.formatting import local_minute
from hdr.snapshots.model import change_kind, describe_unsaved
from hdr.snapshots.recovery.session_steps import SessionSteps, net_changes
from hdr.state.records import ChangedFile
from hdr.state.session import Session
from hdr.util.errors import Refusal
from hdr.util.text import pluralize, printable

_MAX_FILES = 8
_COLOURS = {"deny": "red", "ask": "yellow", "warn": "yellow", "rewrite": "cyan", "undo": "magenta"}
_LETTERS = {"added": ("A", "green"), "modified": ("M", "cyan"), "deleted": ("D", "red")}
_STATUS_TEXTS = {"open": "not ended", "unknown": "end not seen", "refused": "not run"}


class LoggedStep(TypedDict):
    step: int
    time: str | None
    tool: str | None
    call: str
    verdict: str | None
    status: str
    exit: int | None
    rules: list[str]
    snapshot: str
    gaps: list[str]
    changes: list[ChangedFile]
    undone_by: list[int]
    undoes: NotRequired[list[int]]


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
    except Refusal as no_session:
        if as_json:
            print_json({"session": None, "steps": []})
        else:
            say(str(no_session))
        return
    steps = _steps(SessionSteps(workspace, found, snapshot_settings(workspace) if workspace.tree else None))
    shown = [step for step in steps if step["changes"] or not changed][-(limit or len(steps)) :]
    name, harness = found.data.get("id", found.key), found.data.get("harness", "")
    if as_json:
        print_json({"session": name, "harness": harness, "root": workspace.root, "steps": shown})
        return
    began = f", from {local_minute(steps[0]['time'])}" if steps and steps[0]["time"] else ""
    say(f"Session {printable(name)} ({harness}): {pluralize(len(steps), 'step')}{began}", bold=True)
    for step in shown:
        _show(step, len(str(steps[-1]["step"])) + 1)


def _empty_step(number: int, time: str | None = None) -> LoggedStep:
    return {
        "step": number,
        "time": time,
        "tool": None,
        "call": "",
        "verdict": None,
        "status": "open",
        "exit": None,
        "rules": [],
        "snapshot": "none",
        "gaps": [],
        "changes": [],
        "undone_by": [],
    }


def _steps_in_journal(session: Session) -> dict[int, LoggedStep]:
    steps: dict[int, LoggedStep] = {}
    for line in step_records(session):
        step = steps.setdefault(line["step"], _empty_step(line["step"], line["time"]))
        if line["type"] == "call":
            step["tool"], step["verdict"] = line.get("tool"), line.get("verdict")
            step["call"] = line.get("summary", "")
            step["rules"] = [rule["id"] for rule in line.get("rules", [])]
            step["status"] = "refused" if step["verdict"] == "deny" else step["status"]
            continue
        step["changes"] += [change for change in line.get("changes", []) if change not in step["changes"]]
        if line["type"] == "undo":
            step["call"], step["undoes"], step["status"] = "hdr undo", line.get("undoes", []), "ok"
        else:
            for name in ("status", "exit", "snapshot", "gaps"):
                if name in line:
                    step[name] = line[name]
    return steps


def _steps(timeline: SessionSteps) -> list[LoggedStep]:
    """The journal is completed from the snapshot store, which has every changed file and unfinished steps."""
    steps, taken_back = _steps_in_journal(timeline.session), timeline.undone_steps()
    by_step = defaultdict(list)
    for record in timeline.records:
        by_step[record.step].append(record)
    for number, records in by_step.items():
        step, last = steps.setdefault(number, _empty_step(number)), records[-1]
        changes = net_changes(records)
        step["changes"] = [{"path": path, "change": change_kind(pair)} for path, pair in changes.items()]
        step["call"] = step["call"] or last.label
        step["snapshot"], step["gaps"] = last.status, describe_unsaved(last.unsaved)
        step["undone_by"] = sorted({undo for undos in taken_back.get(number, {}).values() for undo in undos})
        if last.undoes:
            step["call"], step["undoes"] = last.label, last.undoes
            step["status"] = "ok" if last.finished else "failed"
    return [steps[number] for number in sorted(steps)]


def _show(step: LoggedStep, width: int) -> None:
    verdict = "undo" if "undoes" in step else step["verdict"] or "unseen"
    notes, status = list(step["rules"]), step["status"]
    if status != "ok" and verdict != "deny":
        notes.append(f"exit {step['exit']}" if step["exit"] else _STATUS_TEXTS.get(status, status))
    notes += [f"undone by {undo}" for undo in step["undone_by"]]
    call = printable(" ".join(step["call"].split())) + (f"  [{', '.join(notes)}]" if notes else "")
    say(f"{step['step']:>{width}}  {verdict:<7}  {call}", colour=_COLOURS.get(verdict))
    indent = " " * (width + 11)
    for change in step["changes"][:_MAX_FILES]:
        letter, colour = _LETTERS[change["change"]]
        say(f"{indent}{letter} {printable(change['path'])}", colour=colour)
    if len(step["changes"]) > _MAX_FILES:
        say(f"{indent}and {len(step['changes']) - _MAX_FILES:,} more: hdr diff {step['step']} --name-status")
    if step["snapshot"] in ("partial", "failed"):
        gaps = "; ".join(step["gaps"][:3]) + ("; ..." if len(step["gaps"]) > 3 else "")
        missing = printable(gaps) or "anything"
        say(f"{indent}snapshot {step['snapshot']}, not saved: {missing}", colour="yellow")
