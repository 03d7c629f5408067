"""The verdict, rules and effects of every command case, as recorded in `recorded.jsonl`.

A label says only `stop` or `pass`. The record also notices a call that stops for another reason, or that
turns from opaque to read-only. After a change that is meant, run `python -m tests.packs.record` and read the
difference in Git.
"""

import json
import tempfile
from pathlib import Path

from hdr.engine.assess import assess
from hdr.harnesses import decode
from tests.effects.judge import busy_project, describe

HERE = Path(__file__).parent
RECORD = HERE / "recorded.jsonl"


def lines_of(path):
    return [line for line in path.read_text("utf-8").split("\n") if line]


def _command_case(line):
    """A line is `stop` or `pass` and a command, with ⏎ for a line break."""
    expect, command = line.split(" ", 1)
    return {"id": command, "tool": "Bash", "input": {"command": command.replace("⏎", "\n")}, "expect": expect}


CASES = [json.loads(line) for line in lines_of(HERE / "reported.jsonl")] + [
    _command_case(line) for path in sorted((HERE / "commands").glob("*.txt")) for line in lines_of(path)
]


def judged(project, case):
    tool_input = json.loads(json.dumps(case["input"]).replace("/home/dev", str(project.home)))
    payload = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(project.root)}
    event = decode("claude", payload | {"tool_name": case["tool"], "tool_input": tool_input}, project.env)
    found = assess(event.call, project.workspace())
    effects = {describe(project, effect) for effect in found.effects if effect.kind not in ("use", "run")}
    return {
        "case": case["id"],
        "verdict": found.verdict.name,
        "rules": found.verdict.rule_ids,
        "call": "read-only" if found.plan.read_only else "opaque" if found.plan.opaque else "known writes",
        "effects": sorted({_portable(project, effect) for effect in effects}),
    }


def _portable(project, effect):
    """What a wildcard matches outside the scratch home, and where links there lead, differs by machine."""
    kind, _, path = effect.partition(" ")
    return f"{kind} (outside)" if path.startswith("/") else effect.replace(str(project.home), "~")


def recorded():
    return {entry["case"]: entry for entry in map(json.loads, lines_of(RECORD))}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        busy = busy_project(Path(folder))
        entries = [json.dumps(judged(busy, case), ensure_ascii=False) + "\n" for case in CASES]
    RECORD.write_text("".join(entries), "utf-8")
