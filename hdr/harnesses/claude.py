"""Claude Code's command hooks."""

from __future__ import annotations

from hdr.events import Result
from hdr.harnesses.payloads import (
    Tools,
    blocks_with_text,
    expand_home,
    new_event,
    rewritten,
    saved_output,
    specific_reply,
    table,
    tables,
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
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "PostToolUseFailure": "after",
    "PostToolBatch": "batch_end",
    "Stop": "stop",
    "SessionEnd": "session_end",
    "ConfigChange": "config",
}
TOOLS = Tools(
    {
        "shell": "Bash Monitor PowerShell",
        "read": "Read NotebookRead",
        "search": "Grep",
        "list": "Glob LS",
        "write": "Write",
        "edit": "Edit MultiEdit NotebookEdit",
        "web": "WebFetch WebSearch",
        "subagent": "Agent Task Workflow",
        "inert": "TodoWrite TodoRead TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop BashOutput "
        "KillShell KillBash AskUserQuestion EnterPlanMode ExitPlanMode ToolSearch LSP SendMessage "
        "ListAgents CronCreate CronDelete CronList ScheduleWakeup StructuredOutput ReportFindings "
        "ListMcpResourcesTool ReadMcpResourceTool",
    },
    file="file_path notebook_path",
    background="run_in_background",
)
# Longer output goes to a file, of which the model sees a preview.
_MOST_INLINE = 30_000


def decode(payload: Mapping[str, Any], environ: Mapping[str, str]) -> Event:
    name = text(payload, "hook_event_name")
    cwd = text(payload, "cwd") or text(environ, "CLAUDE_PROJECT_DIR")
    event = new_event("claude", KINDS, name, payload, session=text(payload, "session_id"), cwd=cwd)
    if event.kind in ("before", "after"):
        event.call = call = _call(event, environ)
        if name == "PostToolUseFailure":
            event.result = _failure(call, text(payload, "error"))
        elif name == "PostToolUse":
            event.result = _success(call, payload.get("tool_response"))
    elif event.kind == "batch_end":
        event.ended_calls = [
            id for call in tables(payload.get("tool_calls")) if (id := text(call, "tool_use_id"))
        ]
    elif event.kind == "stop" and isinstance(payload.get("background_tasks"), list):
        states = [task.get("status", "running") for task in tables(payload["background_tasks"])]
        event.background_running = any(state in ("running", "pending") for state in states)
    elif event.kind == "config":
        event.settings_file = text(payload, "file_path")
    return event


def encode(event: Event, reply: Reply) -> dict[str, Any] | None:
    if event.kind == "before":
        objects = reply.decision != "pass"
        answer = specific_reply(
            event,
            reply,
            permissionDecision=objects and reply.decision,
            permissionDecisionReason=objects and reply.reason,
            updatedInput=rewritten(event, reply),
        )
    else:
        answer = specific_reply(event, reply, updatedToolOutput=_replaced(event, reply.output))
        if reply.decision == "deny":
            answer |= {"decision": "block", "reason": reply.reason}
    return answer or None


def _call(event: Event, environ: Mapping[str, str]) -> Call:
    payload = event.payload
    call = TOOLS.call(
        event,
        text(payload, "tool_use_id"),
        text(payload, "tool_name"),
        payload.get("tool_input"),
        normalise=lambda path: expand_home(path, environ),
    )
    if call.native_tool == "Monitor":
        call.background = True
    elif call.tool == "search" and call.arguments.get("output_mode") in ("files_with_matches", "count"):
        call.tool = "list"  # no content is shown
    return call


def _failure(call: Call, error: str) -> Result:
    first, _, rest = error.partition("\n")
    status = whole_number(first.removeprefix("Exit code ")) if call.tool == "shell" else None
    return Result(error if status is None else rest, exit_status=status, failed=True)


def _success(call: Call, response: object) -> Result:
    fields = response if isinstance(response, dict) else {}
    if call.tool != "shell":
        shown = _shown(call, response)
        return Result(shown, replaceable=bool(shown))
    if call.background or fields.get("backgroundTaskId"):
        return Result(text(fields, "stdout"), still_running=True)
    streams = [
        saved_output(text(fields, "persistedOutputPath")) or text(fields, "stdout"),
        text(fields, "stderr"),
    ]
    interrupted = fields.get("interrupted") is True
    # `grep` and `diff` arrive here with status 1 too, and then the status is put into words.
    is_zero = not (interrupted or fields.get("exitMeaning") or fields.get("returnCodeInterpretation"))
    return Result(
        "\n".join(filter(None, streams)) if fields else text_of_blocks(response),
        exit_status=0 if is_zero else None,
        failed=interrupted,
        replaceable=bool(fields) and not fields.get("isImage"),
    )


def _shown(call: Call, response: object) -> str:
    """The text of the shapes that `_replaced` can put together again."""
    if not isinstance(response, dict):
        return text_of_blocks(response)
    if call.tool == "read":
        return text(table(response.get("file")), "content")
    if call.tool == "search" or call.tool.startswith("mcp:"):
        return text_of_blocks(response.get("content"))
    return text(response, "result") if call.tool == "web" else ""


def _replaced(event: Event, output: str | None) -> object:
    """The response with other text. One of another shape would be dropped, and the original shown."""
    if output is None or event.call is None or event.result is None or not event.result.replaceable:
        return None
    response, tool = event.payload.get("tool_response"), event.call.tool
    if not isinstance(response, dict):
        return output if isinstance(response, str) else blocks_with_text(response, output)
    if tool == "shell":
        # With these keys the text is shown as the preview of a file, which is right only for a part.
        if len(output) <= _MOST_INLINE and saved_output(text(response, "persistedOutputPath")):
            response = {key: value for key, value in response.items() if not key.startswith("persisted")}
        return {"interrupted": False, "isImage": False, **response, "stdout": output, "stderr": ""}
    if tool == "read":
        return {**response, "file": {**table(response["file"]), "content": output}}
    if tool == "web":
        return {**response, "result": output}
    content = response["content"]
    return {**response, "content": output if isinstance(content, str) else blocks_with_text(content, output)}
