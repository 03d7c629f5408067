"""What plugins/opencode forwards: `{hook, input, output}` or `{hook, event}`, and where it happened."""

from __future__ import annotations

from hdr.events import Result
from hdr.harnesses.payloads import (
    Tools,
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
    "session.created": "session_start",
    "chat.message": "prompt",
    "tool.execute.before": "before",
    "tool.execute.after": "after",
    "tool.error": "after",
    "session.idle": "stop",
    "dispose": "session_end",
}
TOOLS = Tools(
    {
        "shell": "bash",
        "read": "read",
        "search": "grep",
        "list": "glob list",
        "write": "write",
        "edit": "edit multiedit",
        "patch": "apply_patch patch",
        "web": "webfetch websearch codesearch",
        "subagent": "task",
        "inert": "todowrite todoread skill question invalid lsp plan_enter plan_exit",
    },
    file="filePath",
    workdir="workdir",
    include="include",
    old="oldString",
    new="newString",
    every="replaceAll",
    patch="patchText",
)


def decode(payload: Mapping[str, Any], environ: Mapping[str, str]) -> Event:
    name, about, output = text(payload, "hook"), table(payload.get("input")), table(payload.get("output"))
    if name == "event":
        name, about, output = _bus_event(table(payload.get("event")))
    own = text(about, "sessionID")
    session = text(payload, "rootSessionID") or text(table(about.get("info")), "parentID") or own
    event = new_event(
        "opencode", KINDS, name, payload, session=session, cwd=text(payload, "directory", "cwd")
    )
    if own and own != session:
        event.subagent = own
        if event.kind not in ("before", "after"):
            event.kind = "other"  # a subagent starts and stops within its parent's turn
    if event.kind in ("before", "after"):
        native = text(about, "tool")
        arguments = output.get("args") if event.kind == "before" else about.get("args")
        mcp = _mcp_name(native, payload.get("mcpServers"))
        event.call = TOOLS.call(event, text(about, "callID"), native, arguments, mcp=mcp)
    if name == "tool.error":
        event.result, event.can_add_context = Result(text(output, "error"), failed=True), False
    elif event.kind == "after":
        event.result = _result(output)
    return event


def encode(event: Event, reply: Reply) -> dict[str, Any] | None:
    saved_at = _saved_at(table(event.payload.get("output")))
    return plugin_reply(reply, fitted(reply.output, saved_at) if reply.output and saved_at else reply.output)


def _saved_at(output: Mapping[str, Any]) -> str:
    """Where the whole output of a command is, if opencode cut it. After a timeout its own text says more."""
    metadata = table(output.get("metadata"))
    return "" if metadata.get("exit") is None else text(metadata, "outputPath")


def _bus_event(event: Mapping[str, Any]) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """A tool that fails has no after-hook. Only the event bus tells of it."""
    properties = table(event.get("properties"))
    part = table(properties.get("part"))
    state = table(part.get("state"))
    if state.get("status") == "error":
        return "tool.error", {**part, "args": state.get("input")}, state
    return text(event, "type"), properties, {}


def _mcp_name(native: str, servers: object) -> str:
    """An MCP tool is named `server_tool`, so only the configured servers tell it from others."""
    names = [name for name in servers if isinstance(name, str)] if isinstance(servers, list) else []
    for server in sorted(names, key=len, reverse=True):
        prefix = "".join([c if c.isalnum() or c in "-_" else "_" for c in server]) + "_"
        if native.startswith(prefix) and TOOLS.kind(native) == "other":
            return f"{server}/{native.removeprefix(prefix)}"
    return ""


def _result(output: Mapping[str, Any]) -> Result:
    metadata = table(output.get("metadata"))
    status = whole_number(metadata.get("exit"))
    shown = text(output, "output") or text_of_blocks(output.get("content"))
    whole = saved_output(_saved_at(output))
    return Result(
        whole if whole.endswith(shown[-200:]) else shown,
        exit_status=status,
        failed=("exit" in metadata and status != 0) or output.get("isError") is True,
        replaceable=True,
    )
