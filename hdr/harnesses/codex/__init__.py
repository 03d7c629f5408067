"""Codex's adapter. Codex ignores a reply that has an unknown key, and runs a call that hdr asks about.

A failed patch or MCP call, and a command that is not polled to its end, have no after-event, so they count as
running until the turn ends. In code mode a script can swallow a refusal's text. Codex judges a rewritten
command, not the original, by its own rules.
"""

from __future__ import annotations

import os

from hdr.events import Call, Event, Reply, Result
from hdr.harnesses.adapter import (
    Adapter,
    Fields,
    hook_specific_reply,
    is_older,
    rewritten_input,
    text_of_blocks,
)
from hdr.repo import find_root
from hdr.util.hints import Mapping
from hdr.util.jsontext import JsonObject, as_int, as_object, object_at, text_at
from hdr.util.paths import current_folder, last_lines

# How much of the end of a transcript to search for an exit status: first a little, then more.
_TAIL_SIZES = (1 << 16, 1 << 22)
_HEADER_BYTES = 8192
_MAX_HOOK_TEXT = 9000  # bytes. Codex cuts a hook's text at about 10,000
_FIRST_WITH_WORKDIR = "0.177.3"  # the first that is known to give a shell call's own folder as `cwd`


class CodexAdapter(Adapter):
    def decode(self, payload: Fields, environ: Mapping[str, str]) -> Event:
        name, session = text_at(payload, "hook_event_name"), text_at(payload, "session_id")
        event = self.new_event(name, payload, session=session, cwd=text_at(payload, "cwd"))
        if event.kind not in ("before", "after"):
            return event
        id, native_tool = text_at(payload, "tool_use_id"), text_at(payload, "tool_name")
        event.call = call = self.new_call(event, id, native_tool, payload.get("tool_input"))
        event.cwd = _session_folder(event, environ)
        if event.kind == "before" and call.tool == "shell" and _may_omit_workdir(event):
            call.cwd = _folder_from_transcript(event, call)
        elif event.kind == "after":
            event.result = _result(event, call)
            # A patch in a heredoc is a shell call that never gets an after-event of its own.
            event.ended_calls = [parent] if (parent := text_at(payload, "parent_tool_use_id")) else []
        return event

    def encode(self, event: Event, reply: Reply) -> JsonObject | None:
        if event.kind == "before" and reply.decision != "pass":
            return hook_specific_reply(
                event, reply, permissionDecision="deny", permissionDecisionReason=reply.reason
            )
        if event.kind == "before" and (arguments := rewritten_input(event, reply)):
            # Codex takes a rewrite only with `allow`, which there skips neither approval nor sandbox.
            return hook_specific_reply(event, reply, permissionDecision="allow", updatedInput=arguments)
        answer = hook_specific_reply(event, reply)
        if event.kind == "stop" and reply.decision == "deny":
            answer |= {"decision": "block", "reason": reply.reason}
        elif reply.output is not None and event.result and event.result.replaceable:
            answer |= {"continue": False, "stopReason": _status_line(event) + reply.output}
        return answer or None


ADAPTER_CLASS = CodexAdapter


def _session_folder(event: Event, environ: Mapping[str, str]) -> str:
    """Where the session started. In a shell call's payload, `cwd` is the call's own `workdir`."""
    given = text_at(event.payload, "workspace_cwd")
    if given.startswith("/") and "\0" not in given:
        return given
    # The hook's process starts in the session's folder.
    hook_folder = current_folder()
    hook_root, call_root = find_root(hook_folder), find_root(os.path.realpath(event.cwd))
    if hook_root in (None, call_root):
        return event.cwd
    from hdr.state.home import State
    from hdr.state.session import Session

    known_root = Session.of(State(environ), "codex", event.session).data.get("root")
    return hook_folder if call_root is None or known_root == hook_root else event.cwd


def _may_omit_workdir(event: Event) -> bool:
    """An older Codex gives the session's folder as `cwd`. The transcript's first line has its version."""
    if not os.path.isfile(event.transcript):
        return False
    with open(event.transcript, "rb", buffering=0) as file:
        version = file.read(_HEADER_BYTES).partition(b'"cli_version":"')[2].partition(b'"')[0]
    is_old = is_older(version.decode(errors="replace").partition("-")[0], _FIRST_WITH_WORKDIR)
    # A session that an old version began may have been resumed in a new one.
    return is_old and os.path.realpath(text_at(event.payload, "cwd")) == current_folder()


def _folder_from_transcript(event: Event, call: Call) -> str:
    from hdr.harnesses.codex.workdir import find_workdir

    if (workdir := find_workdir(event.transcript, call)) is None:
        raise ValueError(
            f"a Codex before {_FIRST_WITH_WORKDIR} does not say where a command runs: "
            "give `workdir` as plain text or use `cd`, or upgrade Codex"
        )
    return os.path.normpath(os.path.join(call.cwd, workdir))


def _result(event: Event, call: Call) -> Result:
    response = event.payload.get("tool_response")
    output = text_of_blocks(response.get("content") if isinstance(response, dict) else response)
    status = _exit_status(event.transcript, call.id) if call.tool == "shell" else None
    # In code mode (ids `exec-...`) the model's script gets the output, and replacing it aborts the script.
    return Result(
        output,
        exit_status=status,
        failed=bool(status),
        replaceable=not call.id.startswith("exec-"),
        replacing_is_lossy=call.tool == "shell" and status is None,
        may_be_cut=" truncated…" in output or len(output.encode(errors="replace")) > _MAX_HOOK_TEXT,
    )


def _exit_status(transcript: str, id: str) -> int | None:
    """A call's exit status, which is in no payload but in the transcript's last lines."""
    wanted = f'"{id}"'.encode(errors="replace")
    for tail_size in _TAIL_SIZES:
        for line in reversed(last_lines(transcript, tail_size)):
            if wanted in line and b'"CommandExecution"' in line:
                item = object_at(as_object(line.decode(errors="replace")), "payload", "item")
                if item.get("id") == id:
                    return as_int(item.get("exit_code"))
    return None


def _status_line(event: Event) -> str:
    """Stands in for Codex's line with the exit status, which is lost when output is replaced."""
    if event.call is None or event.result is None or event.call.tool != "shell":
        return ""
    if event.result.exit_status is None:
        return "[hdr replaced this output and does not know the exit status]\n"
    return f"Process exited with code {event.result.exit_status}\nOutput:\n"
