"""Codex's command hooks. One unknown key voids a reply there, and `ask` lets the call run."""

from __future__ import annotations

import os

from hdr.events import Result
from hdr.harnesses.payloads import (
    Tools,
    new_event,
    own_folder,
    rewritten,
    specific_reply,
    table,
    text,
    text_of_blocks,
    whole_number,
)
from hdr.repo import find_root

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from hdr.events import Call, Event, EventKind, Reply

KINDS: dict[str, EventKind] = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "Stop": "stop",
    "SessionEnd": "session_end",
}
TOOLS = Tools(
    {
        "shell": "Bash",
        "patch": "apply_patch",
        "read": "view_image",
        "web": "web_search",
        "subagent": "spawn_agent collaborationspawn_agent",
        "inert": "update_plan request_user_input tool_search wait_agent list_agents close_agent "
        "collaborationwait_agent collaborationlist_agents collaborationsend_message "
        "collaborationfollowup_task collaborationinterrupt_agent get_goal create_goal update_goal "
        "list_mcp_resources list_mcp_resource_templates read_mcp_resource list_agent_models",
    },
    file="path",
    patch="command",
)
_TAIL_SIZES = (1 << 16, 1 << 22)


def decode(payload: Mapping[str, Any], environ: Mapping[str, str]) -> Event:
    name, session = text(payload, "hook_event_name"), text(payload, "session_id")
    event = new_event("codex", KINDS, name, payload, session=session, cwd=text(payload, "cwd"))
    if event.kind not in ("before", "after"):
        return event
    id, native = text(payload, "tool_use_id"), text(payload, "tool_name")
    event.call = call = TOOLS.call(event, id, native, payload.get("tool_input"))
    named = text(payload, "workspace_cwd")
    event.cwd = named if named.startswith("/") and "\0" not in named else _session_folder(event, environ)
    if event.kind == "after":
        event.result = _result(event, call)
        # A patch in a heredoc is a shell call that never gets an after-event of its own.
        event.ended_calls = [parent] if (parent := text(payload, "parent_tool_use_id")) else []
    return event


def encode(event: Event, reply: Reply) -> dict[str, Any] | None:
    if event.kind == "before" and reply.decision != "pass":
        return specific_reply(event, reply, permissionDecision="deny", permissionDecisionReason=reply.reason)
    if event.kind == "before" and (arguments := rewritten(event, reply)):
        # Codex takes a rewrite only with `allow`, which there skips neither approval nor sandbox.
        return specific_reply(event, reply, permissionDecision="allow", updatedInput=arguments)
    answer = specific_reply(event, reply)
    if event.kind == "stop" and reply.decision == "deny":
        answer |= {"decision": "block", "reason": reply.reason}
    elif reply.output is not None and event.result and event.result.replaceable:
        answer |= {"continue": False, "stopReason": _status_line(event) + reply.output}
    return answer or None


def _session_folder(event: Event, environ: Mapping[str, str]) -> str:
    """A shell call's `cwd` is its own `workdir`. The hook itself starts where the session did."""
    here = own_folder()
    own_root, call_root = find_root(here), find_root(os.path.realpath(event.cwd))
    if own_root in (None, call_root):
        return event.cwd
    from hdr.state.home import State
    from hdr.state.session import Session

    known_root = Session.of(State(environ), "codex", event.session).data.get("root")
    return here if call_root is None or known_root == own_root else event.cwd


def _result(event: Event, call: Call) -> Result:
    response = event.payload.get("tool_response")
    output = text_of_blocks(response.get("content") if isinstance(response, dict) else response)
    status = _exit_status(event.transcript, call.id) if call.tool == "shell" else None
    # In code mode a script gets the output, and no reply changes that without aborting it.
    return Result(
        output,
        exit_status=status,
        failed=bool(status),
        replaceable=not call.id.startswith("exec-"),
        replacing_is_lossy=call.tool == "shell" and status is None,
    )


def _exit_status(transcript: str, id: str) -> int | None:
    """No payload has it, but the transcript's last lines do."""
    wanted = f'"{id}"'.encode(errors="replace")
    try:
        size = os.path.getsize(transcript) if os.path.isfile(transcript) else 0
        for most in _TAIL_SIZES if size else ():
            with open(transcript, "rb") as file:
                file.seek(max(0, size - most))
                lines = file.read(most).split(b"\n")
            for line in reversed(lines):
                if wanted in line and b'"CommandExecution"' in line:
                    item = table(table(table(line.decode(errors="replace")).get("payload")).get("item"))
                    if item.get("id") == id:
                        return whole_number(item.get("exit_code"))
            if size <= most:
                break
    except OSError:
        pass
    return None


def _status_line(event: Event) -> str:
    """A replacement also drops the line in which Codex gives the exit status."""
    if event.call is None or event.result is None or event.call.tool != "shell":
        return ""
    if event.result.exit_status is None:
        return "[hdr replaced this output and does not know the exit status]\n"
    return f"Process exited with code {event.result.exit_status}\nOutput:\n"
