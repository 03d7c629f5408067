"""What plugins/pi forwards: `{hook, event, ctx}`."""

from __future__ import annotations

from hdr.events import Result
from hdr.harnesses.payloads import (
    Tools,
    expand_home,
    fitted,
    new_event,
    plugin_reply,
    saved_output,
    table,
    text,
    text_of_blocks,
    whole_number,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from hdr.events import Event, EventKind, Reply

KINDS: dict[str, EventKind] = {
    "session_start": "session_start",
    "before_agent_start": "prompt",
    "tool_call": "before",
    "tool_result": "after",
    "tool_execution_end": "batch_end",
    "agent_before_settle": "stop",
    "session_shutdown": "session_end",
}
TOOLS = Tools(
    {
        "shell": "bash powershell",
        "read": "read",
        "search": "grep",
        "list": "find ls",
        "write": "write",
        "edit": "edit",
        "inert": "codemode tool_search",  # each call that a script makes is an event of its own
    },
    file="path",
    old="oldText",
    new="newText",
)
_ODD_SPACES = dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000], " ")


def decode(payload: Mapping[str, Any], environ: Mapping[str, str]) -> Event:
    about, context = table(payload.get("event")), table(payload.get("ctx"))
    name, session = text(payload, "hook"), text(context, "sessionId")
    event = new_event("pi", KINDS, name, payload, session=session, cwd=text(context, "cwd"))
    event.transcript = text(context, "sessionFile")
    event.can_ask = context.get("hasUI") is True
    id = text(about, "toolCallId")
    if event.kind in ("before", "after"):
        native, arguments = text(about, "toolName"), about.get("input")
        event.call = TOOLS.call(event, id, native, arguments, normalise=lambda path: _as_pi(path, environ))
    if event.kind == "after":
        # What a script gets is data for a program. The model reads the script's own result.
        event.can_add_context = not about.get("parentToolCallId")
        event.result = _result(about, replaceable=event.can_add_context)
    elif event.kind == "batch_end":
        event.ended_calls = [id]
    elif event.kind == "session_start":
        event.start_reason = text(about, "reason")
    elif event.kind == "session_end" and about.get("reason") == "reload":
        event.kind = "other"  # the session goes on
    return event


def encode(event: Event, reply: Reply) -> dict[str, Any] | None:
    saved_at = text(table(table(event.payload.get("event")).get("details")), "fullOutputPath")
    return plugin_reply(reply, fitted(reply.output, saved_at) if reply.output and saved_at else reply.output)


def _result(about: Mapping[str, Any], *, replaceable: bool) -> Result:
    status = whole_number(table(about.get("structuredContent")).get("exit_code"))
    whole = "" if status is None else saved_output(text(table(about.get("details")), "fullOutputPath"))
    if whole and status:
        whole += f"\n\nCommand exited with code {status}"  # as pi itself ends the text
    output = whole or text_of_blocks(about.get("content"))
    return Result(output, exit_status=status, failed=about.get("isError") is True, replaceable=replaceable)


def _as_pi(path: str, environ: Mapping[str, str]) -> str:
    """The hook sees a path before pi normalises it."""
    path = path.translate(_ODD_SPACES).removeprefix("@")
    if path.startswith("file://"):
        from urllib.parse import unquote, urlsplit

        return unquote(urlsplit(path).path)
    return expand_home(path, environ)
