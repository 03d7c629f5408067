"""Gemini CLI's command hooks. Calls have no ids there, and `ask` hangs a headless run."""

from __future__ import annotations

import os

from hdr.events import Result
from hdr.harnesses.payloads import (
    Tools,
    new_event,
    rewritten,
    specific_reply,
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
    "SessionStart": "session_start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before",
    "AfterTool": "after",
    "AfterAgent": "stop",
    "SessionEnd": "session_end",
}
TOOLS = Tools(
    {
        "shell": "run_shell_command",
        "read": "read_file",
        "search": "grep_search search_file_content read_many_files",
        "list": "glob list_directory",
        "write": "write_file",
        "edit": "replace",
        "web": "web_fetch google_web_search",
        "subagent": "invoke_agent",
        "inert": "write_todos ask_user complete_task activate_skill get_internal_docs update_topic "
        "enter_plan_mode exit_plan_mode list_background_processes read_background_output "
        "list_mcp_resources read_mcp_resource",
    },
    file="file_path",
    folder="dir_path",
    workdir="dir_path",
    include="include_pattern",
    every="allow_multiple",
    background="is_background",
)
_OPENING, _CLOSING = "<untrusted_context>\n", "\n</untrusted_context>"
_TRAILERS = ("Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: ")


def decode(payload: Mapping[str, Any], environ: Mapping[str, str]) -> Event:
    name, session = text(payload, "hook_event_name"), text(payload, "session_id")
    event = new_event("gemini", KINDS, name, payload, session=session, cwd=text(payload, "cwd"))
    if event.kind not in ("before", "after"):
        return event
    server = table(payload.get("mcp_context"))
    mcp = f"{text(server, 'server_name')}/{text(server, 'tool_name')}" if server else ""
    event.call = call = TOOLS.call(event, "", text(payload, "tool_name"), payload.get("tool_input"), mcp=mcp)
    if call.native_tool == "read_many_files":
        call.paths = _files_named(call)
    elif call.tool == "search" and call.arguments.get("names_only") is True:
        call.tool = "list"  # no content is shown
    if event.kind == "after":
        event.result = _result(call, table(payload.get("tool_response")))
        event.result.replaceable = event.result.replacing_is_lossy = True
    return event


def encode(event: Event, reply: Reply) -> dict[str, Any] | None:
    answer = specific_reply(event, reply, tool_input=rewritten(event, reply))
    if reply.decision != "pass":
        answer |= {"decision": "deny", "reason": reply.reason}
    elif reply.output is not None and event.result and event.result.replaceable:
        answer |= {"decision": "deny", "reason": _replacement(event.result, reply.output)}
    return answer or None


def _files_named(call: Call) -> list[str]:
    from glob import glob

    given = call.arguments.get("include")
    patterns = [pattern for pattern in given if isinstance(pattern, str)] if isinstance(given, list) else []
    found = [
        glob(each, root_dir=call.cwd, recursive=True, include_hidden=True) or [each] for each in patterns
    ]
    return [os.path.normpath(path) for paths in found for path in paths]


def _result(call: Call, response: Mapping[str, Any]) -> Result:
    shown = text_of_blocks(response.get("llmContent"))
    if shown.startswith(_OPENING):
        shown = shown.removeprefix(_OPENING).removesuffix(_CLOSING)
    failed = bool(response.get("error"))
    if call.tool != "shell" or not shown.startswith("Output: "):
        in_background = call.background or shown.startswith("Command moved to background")
        return Result(shown, failed=failed, still_running=in_background and not failed)
    # Gemini CLI's own lines follow the output, each at most once and in a fixed order.
    facts = {}
    for label in _TRAILERS:
        rest, _, last = shown.rpartition("\n")
        if last.startswith(label):
            shown, facts[label] = rest, last.removeprefix(label)
    status = None if failed or "Signal: " in facts else whole_number(facts.get("Exit Code: ", 0))
    return Result(
        shown.removeprefix("Output: "),
        exit_status=status,
        failed=status != 0,
        still_running="Background PIDs: " in facts,
    )


def _replacement(result: Result, output: str) -> str:
    """A replacement reaches the model as an error, so it starts by saying how the call went."""
    outcome = "failed" if result.failed else "succeeded"
    status = f"\nExit Code: {result.exit_status}" if result.exit_status else ""
    return f"The call ran and {outcome}; hdr only edited its result.\n{_OPENING}{output}{status}{_CLOSING}"
