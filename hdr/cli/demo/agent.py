"""Plays Claude Code: sends each call to the real hook, and carries it out unless the hook stops it."""

import json
import shutil
import subprocess
import textwrap
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from hdr.cli.common import VERDICT_COLOURS, say
from hdr.cli.demo.scratch import Scratch
from hdr.harnesses import all_facts
from hdr.util.jsontext import JsonObject

_HARNESS = "claude"
_INDENT = " " * 8


@dataclass
class Played:
    call: str
    verdict: str
    said: list[str] = field(default_factory=list)  # what hdr told the agent
    output: str = ""  # what the agent read of a command's output; at the end of a turn, the person's summary


class PlayedAgent:
    def __init__(self, scratch: Scratch, session: str, cwd: Path) -> None:
        self._scratch, self._session, self._cwd = scratch, session, cwd

    def start(self) -> None:
        self._send("SessionStart", source="startup")

    def run(self, command: str) -> Played:
        call = _new_call("Bash", command=command)
        before = self._send("PreToolUse", **call)
        if "permissionDecision" in before:
            return self._stopped(command, call, before)
        done = subprocess.run(
            ["sh", "-c", before.get("updatedInput", {}).get("command", command)],
            cwd=self._cwd,
            env=self._scratch.environ | {all_facts()[_HARNESS].agent_variable: "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        response = {"stdout": done.stdout, "stderr": "", "interrupted": False, "isImage": False}
        if done.returncode:
            error = f"Exit code {done.returncode}\n{done.stdout}"
            after = self._send("PostToolUseFailure", **call, error=error)
        else:
            after = self._send("PostToolUse", **call, tool_response=response)
        verdict = "rewrite" if "updatedInput" in before else "pass"
        output = after.get("updatedToolOutput", response)["stdout"]
        return Played(command, verdict, _messages(before, after), output)

    def edit(self, name: str, old: str, new: str) -> Played:
        path, label = self._scratch.root / name, f"Edit {name}"
        call = _new_call("Edit", file_path=str(path), old_string=old, new_string=new)
        before = self._send("PreToolUse", **call)
        if "permissionDecision" in before:
            return self._stopped(label, call, before)
        path.write_text(path.read_text().replace(old, new))
        return Played(label, "pass", _messages(before, self._send("PostToolUse", **call, tool_response={})))

    def end_turn(self, message: str) -> Played:
        reply = self._send(
            "Stop", last_assistant_message=message, stop_hook_active=False, background_tasks=[]
        )
        label = f'End the turn: "{message}"'
        if reply.get("decision") == "block":
            return Played(label, "deny", [reply["reason"]])
        return Played(label, "pass", output=reply.get("systemMessage", ""))

    def _stopped(self, label: str, call: JsonObject, reply: JsonObject) -> Played:
        self._send("PostToolBatch", tool_calls=[call])
        return Played(label, reply["permissionDecision"], [reply["permissionDecisionReason"]])

    def _send(self, event: str, **fields: object) -> JsonObject:
        payload = {"session_id": self._session, "cwd": str(self._cwd), "hook_event_name": event, **fields}
        text = self._scratch.output_of("hdr", "hook", "--harness", _HARNESS, stdin=json.dumps(payload))
        reply: JsonObject = json.loads(text or "{}")
        return {**reply, **reply.get("hookSpecificOutput", {})}


def screen_width() -> int:
    return max(30, min(shutil.get_terminal_size().columns, 100))


def show_call(played: Played) -> None:
    say(f"  {played.verdict:5} {played.call}", colour=VERDICT_COLOURS[played.verdict], bold=True)
    for line in played.output.splitlines():
        say(_INDENT + line)
    wrapper = textwrap.TextWrapper(screen_width(), _INDENT, _INDENT, break_on_hyphens=False)
    for line in "\n".join(played.said).splitlines():
        say(wrapper.fill(line))


def _new_call(tool: str, **arguments: str) -> JsonObject:
    return {"tool_name": tool, "tool_input": arguments, "tool_use_id": uuid.uuid4().hex}


def _messages(*replies: JsonObject) -> list[str]:
    return [reply["additionalContext"] for reply in replies if "additionalContext" in reply]
