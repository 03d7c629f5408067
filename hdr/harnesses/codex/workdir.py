"""Finds a command's folder in the transcript, for the versions of Codex that leave it out of the payload.

With `--ephemeral` there is no transcript, and the command is judged in the session's folder.
"""

import time

from hdr.events import Call
from hdr.harnesses.codex.code_mode import shell_calls
from hdr.util.jsontext import JsonObject, as_object, object_at, text_at
from hdr.util.paths import last_lines

_TAIL_BYTES = 1 << 22
_WAIT_SECONDS, _MAX_WAITS = 0.05, 10


def find_workdir(transcript: str, call: Call) -> str | None:
    """The call's `workdir`, which is empty if it has none. None if the transcript does not show it."""
    for _ in range(_MAX_WAITS):
        lines = [line for line in last_lines(transcript, _TAIL_BYTES) if b'"call_id"' in line]
        items = (object_at(as_object(line.decode(errors="replace")), "payload") for line in reversed(lines))
        for item in items:
            if item.get("type") == "function_call" and item.get("call_id") == call.id:
                return text_at(as_object(item.get("arguments")), "workdir")
            if call.id.startswith("exec-") and item.get("type") == "custom_tool_call":
                if workdirs := _workdirs_in_script(item, call.command):
                    return workdirs.pop() if len(workdirs) == 1 else None
                break
        time.sleep(_WAIT_SECONDS)  # Codex writes the line while it starts the hook
    return None


def _workdirs_in_script(item: JsonObject, command: str) -> set[str | None]:
    script = text_at(item, "input")
    possible = [each for each in shell_calls(script) if each.command in (None, command)]
    return {each.workdir if "workdir" in script else "" for each in possible}
