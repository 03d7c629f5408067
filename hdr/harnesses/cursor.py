"""Cursor's command hooks, from its documentation: none of this is verified live."""

from __future__ import annotations

from hdr.events import Result
from hdr.harnesses.payloads import (
    Tools,
    blocks_with_text,
    filled,
    new_event,
    table,
    text,
    text_of_blocks,
    whole_number,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from hdr.events import Call, Event, EventKind, Reply

KINDS: dict[str, EventKind] = {
    "sessionStart": "session_start",
    "beforeSubmitPrompt": "prompt",
    "preToolUse": "before",
    "beforeShellExecution": "before",
    "beforeMCPExecution": "before",
    "beforeReadFile": "before",
    "postToolUse": "after",
    "postToolUseFailure": "after",
    "stop": "stop",
    "sessionEnd": "session_end",
}
# The keys of the file tools are not documented, so each plausible one is read.
TOOLS = Tools(
    {
        "shell": "Shell Bash",
        "read": "Read",
        "search": "Grep",
        "list": "Glob LS List",
        "write": "Write",
        "edit": "Edit StrReplace",
        "patch": "ApplyPatch",
        "delete": "Delete",
        "web": "WebFetch WebSearch",
        "subagent": "Task",
        "inert": "TodoWrite ReadLints AskQuestion",
    },
    file="file_path path target_file filePath",
    folder="path file_path target_directory",
    workdir="working_directory cwd",
    content="content contents",
    patch="patch input",
    background="is_background",
)


def decode(payload: Mapping[str, Any], environ: Mapping[str, str]) -> Event:
    name = text(payload, "hook_event_name")
    name = name[:1].lower() + name[1:]
    roots = payload.get("workspace_roots")
    root = str(roots[0]) if isinstance(roots, list) and roots else text(environ, "CURSOR_PROJECT_DIR")
    session = text(payload, "conversation_id", "session_id")
    event = new_event("cursor", KINDS, name, payload, session=session, cwd=text(payload, "cwd") or root)
    event.can_ask = name in ("beforeShellExecution", "beforeMCPExecution")
    event.stop_was_blocked = bool(payload.get("loop_count"))
    if event.kind in ("before", "after"):
        event.call = call = _call(event, name)
        if name == "postToolUseFailure":
            event.result = Result(text(payload, "error_message"), failed=True)
        elif name == "postToolUse":
            event.result = _result(call, payload.get("tool_output"))
    elif event.kind == "stop" and payload.get("status") == "aborted":
        event.kind = "other"  # the person interrupted: nothing may send the agent back to work
    return event


def encode(event: Event, reply: Reply) -> dict[str, Any] | None:
    """Always an object: with `failClosed`, silence counts as a failure."""
    if event.kind == "stop":
        return filled(followup_message=reply.decision == "deny" and reply.reason)
    if reply.decision != "pass":
        # The model has been seen to get either message.
        return {"permission": reply.decision, "user_message": reply.reason, "agent_message": reply.reason}
    answer = filled(additional_context=event.can_add_context and reply.context)
    if reply.output is not None and event.result and event.result.replaceable:
        original = table(event.payload.get("tool_output"))
        content = blocks_with_text(original.get("content"), reply.output)
        answer["updated_mcp_tool_output"] = {**original, "content": content}
    return answer


def _call(event: Event, name: str) -> Call:
    payload = event.payload
    id, native = text(payload, "tool_use_id"), text(payload, "tool_name")
    if name == "beforeShellExecution":
        return TOOLS.call(event, id, "Shell", {"command": payload.get("command")})
    if name == "beforeReadFile":
        return TOOLS.call(event, id, "Read", {"file_path": payload.get("file_path")})
    is_mcp = name == "beforeMCPExecution" or native.startswith("MCP:")
    mcp = f"{text(payload, 'mcp_server_name') or 'unknown'}/{native.removeprefix('MCP:')}" if is_mcp else ""
    return TOOLS.call(event, id, native, payload.get("tool_input"), mcp=mcp)


def _result(call: Call, output: object) -> Result:
    fields = table(output)
    status = whole_number(fields.get("exitCode"))
    streams = [
        text(fields, "stdout", "output"),
        text(fields, "stderr"),
        text_of_blocks(fields.get("content")),
    ]
    return Result(
        "\n".join(filter(None, streams)) if fields else text_of_blocks(output),
        exit_status=status,
        failed=bool(status),
        still_running=call.background,
        replaceable=call.tool.startswith("mcp:"),
    )
