"""The share of bytes that hdr saves in recorded sessions, without and with repeats.

    python benchmarks/sessions.py SESSIONS.jsonl[.xz] [--replaced FILE]

Each line is one call, in order: `session`, `harness` (claude, codex or opencode), `agent` (empty for the
main one), `cwd`, `tool`, `input`, `result` and `error`. A line whose `tool` is `(compaction)` marks one.
No command is run. Each shell result goes through its harness's adapter and hdr's filters, with the default
policy. The file has no prompts and no times, so the figure with repeats is an upper bound.
"""

import argparse
import json
import lzma
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hdr.effects.plan import plan_call
from hdr.engine.call_record import CallDescriber
from hdr.harnesses import adapter_of, decode
from hdr.output.filtering import filter_repeat, filter_result
from hdr.output.originals import size_of
from hdr.policy.active import active_policy
from hdr.state.session import Session
from hdr.util.jsontext import JsonObject
from hdr.workspace import Workspace


class Outcome(NamedTuple):
    line: int  # counted from 1
    is_shell: bool
    result: str
    shortened: str
    with_repeats: str


def after_payload(call: JsonObject, id: str, transcript: Path) -> JsonObject:
    """What the harness would have sent to the hook. A failure's exit status is taken to be 1."""
    status, result = int(bool(call["error"])), call["result"] or ""
    if call["harness"] == "opencode":
        return {
            "hook": "tool.execute.after",
            "directory": call["cwd"],
            "compactions": 0,
            "rootSessionID": "main",
            "input": {
                "sessionID": call["agent"] or "main",
                "callID": id,
                "tool": call["tool"],
                "args": call["input"],
            },
            "output": {"output": result, "metadata": {"exit": status}},
        }
    payload = {"hook_event_name": "PostToolUse", "cwd": call["cwd"], "agent_id": call["agent"]}
    payload |= {"tool_name": call["tool"], "tool_input": call["input"], "tool_use_id": id}
    if call["harness"] == "codex":
        item = {"type": "CommandExecution", "id": id, "exit_code": status}
        transcript.write_text(json.dumps({"payload": {"item": item}}) + "\n")
        return payload | {"tool_response": result, "transcript_path": str(transcript)}
    if status:
        return payload | {"hook_event_name": "PostToolUseFailure", "error": result}
    return payload | {"tool_response": {"stdout": result}}


def play(calls: list[JsonObject], folder: Path) -> Iterator[Outcome]:
    environ = {"HOME": str(folder), "XDG_STATE_HOME": str(folder / "state")}
    workspace = Workspace(str(folder), environ)
    policy = active_policy(workspace)
    settings = policy.settings["output"]
    for line, recorded in enumerate(calls, 1):
        session = Session.of(workspace.state, recorded["harness"], recorded["session"])
        if recorded["tool"] == "(compaction)":
            session.forget_outputs()
            continue
        number, text = session.next_step(), recorded["result"] or ""
        if adapter_of(recorded["harness"]).tool_kind(recorded["tool"]) != "shell":
            yield Outcome(line, False, text, text, text)
            continue
        event = decode(recorded["harness"], after_payload(recorded, str(line), folder / "rollout"), environ)
        assert event.call and event.result
        plan = plan_call(event.call, workspace, policy.programs, reads_scripts=False)
        step = CallDescriber(workspace).step(session, event.call, plan)
        step.number = number
        filtered = filter_result(workspace, settings, step, event.call, event.result)
        shortened = filtered.text or text
        filter_repeat(workspace, settings, session, event, step, filtered)
        yield Outcome(line, True, text, shortened, filtered.text or text)


def print_shares(outcomes: list[Outcome]) -> None:
    print("| Results | Number | Bytes | Saved without repeats | Saved with repeats |\n|---|---|---|---|---|")
    for name, chosen in ("All", outcomes), ("Of the shell", [each for each in outcomes if each.is_shell]):
        total = sum(size_of(each.result) for each in chosen)
        without = total - sum(size_of(each.shortened) for each in chosen)
        with_repeats = total - sum(size_of(each.with_repeats) for each in chosen)
        shares = " | ".join(f"{saved / (total or 1):.2%}" for saved in (without, with_repeats))
        print(f"| {name} | {len(chosen):,} | {total:,} | {shares} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("--replaced", type=Path, help="write each replaced result here, as a line of JSON")
    options = parser.parse_args()
    try:
        raw = options.sessions.read_bytes()
        lines = (lzma.decompress(raw) if options.sessions.suffix == ".xz" else raw).splitlines()
        calls = [json.loads(line) for line in lines]
    except (OSError, ValueError, lzma.LZMAError) as error:
        parser.error(f"cannot read {options.sessions}: {error}")
    with tempfile.TemporaryDirectory() as folder:
        outcomes = list(play(calls, Path(folder)))
    print_shares(outcomes)
    replaced = [each for each in outcomes if each.with_repeats != each.result]
    repeats = Counter(each.with_repeats != each.shortened for each in replaced)
    print(f"\nReplaced as a repeat: {repeats[True]}. Only shortened or masked: {repeats[False]}.")
    if options.replaced:
        options.replaced.write_text("".join(json.dumps(each._asdict()) + "\n" for each in replaced))


if __name__ == "__main__":
    main()
