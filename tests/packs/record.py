"""The verdict, rules and effects of every command case, as recorded in `recorded.jsonl`.

A label says only `stop` or `pass`. The record also notices a call that stops for another reason, or that
turns from opaque to read-only. After a change that is meant, run `python -m tests.packs.record` and read the
difference in Git.
"""

import json
import os
import re
import tempfile
import uuid
from pathlib import Path

from hdr.effects.wildcards import has_wildcard
from hdr.engine.assess import assess
from hdr.harnesses import decode
from hdr.util.paths import is_under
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
    # The machine may have files of its own in `/tmp`, so each name there becomes one that nothing has.
    text = re.sub(r"(?<![\w.~}])/tmp/(?=\w)", f"/tmp/{uuid.uuid4().hex}-", json.dumps(case["input"]))
    tool_input = json.loads(text.replace("/home/dev", str(project.home)))
    payload = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(project.root)}
    event = decode("claude", payload | {"tool_name": case["tool"], "tool_input": tool_input}, project.env)
    found = assess(event.call, project.workspace())
    effects = [effect for effect in found.effects if effect.kind not in ("use", "run")]
    outside = [effect for effect in effects if _is_outside(project, effect)]
    if any(map(_depends_on_wildcard, outside)):
        # What a wildcard reaches there differs by machine, and so do the rules that it triggers.
        # Only a failure of hdr itself is kept among them.
        rules = [rule for rule in found.verdict.rule_ids if rule == "hdr.unsure"]
        return {"case": case["id"], "verdict": found.verdict.name, "rules": rules}
    # A folder such as `/usr` holds hdr itself on some machines.
    own_program = [effect for effect in outside if effect.name == "hdr.program"]
    return {
        "case": case["id"],
        "verdict": found.verdict.name,
        "rules": [rule for rule in found.verdict.rule_ids if not (own_program and rule == "core.program")],
        "call": "read-only" if found.plan.read_only else "opaque" if found.plan.opaque else "known writes",
        "effects": sorted({_portable(project, effect) for effect in effects if effect not in own_program}),
    }


def _is_outside(project, effect):
    return effect.path is not None and not is_under(effect.path, str(project.home))


def _depends_on_wildcard(effect):
    """A folder that a case makes in `/tmp` is empty on every machine."""
    is_in_new_folder = os.path.dirname(effect.path).startswith(os.path.realpath("/tmp") + "/")
    return effect.by is not None and any(map(has_wildcard, effect.by.words)) and not is_in_new_folder


def _portable(project, effect):
    """Where links outside the scratch home lead differs by machine."""
    text = describe(project, effect)
    if _is_outside(project, effect):
        return f"{text.partition(' ')[0]} (outside)"
    return text.replace(str(project.home), "~")


def recorded():
    return {entry["case"]: entry for entry in map(json.loads, lines_of(RECORD))}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        busy = busy_project(Path(folder))
        entries = [json.dumps(judged(busy, case), ensure_ascii=False) + "\n" for case in CASES]
    RECORD.write_text("".join(entries), "utf-8")
