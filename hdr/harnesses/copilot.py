"""Copilot CLI's command hooks in both their spellings, from its documentation: not verified live."""

from __future__ import annotations

from hdr.events import Result
from hdr.harnesses.payloads import Tools, filled, new_event, rewritten, table, text, whole_number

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
    "Stop": "stop",
    "SessionEnd": "session_end",
}
# Whether arguments are renamed along with the tools is not documented, so both names are read.
TOOLS = Tools(
    {
        "shell": "bash Bash powershell",
        "read": "view Read",
        "search": "grep rg Grep",
        "list": "glob Glob",
        "write": "create Write",
        "edit": "edit Edit",
        "patch": "apply_patch",
        "web": "web_fetch web_search WebFetch WebSearch",
        "subagent": "task Agent Task",
        "inert": "ask_user update_todo report_intent read_bash AskUserQuestion TodoWrite",
    },
    file="path file_path",
    content="file_text content",
    old="old_str old_string",
    new="new_str new_string",
    patch="input patch command",
    background="detach",
)
# The camel-case payloads name no event. The first of these fields that is present tells it.
_TELLING_FIELDS = {
    "toolResult": "PostToolUse",
    "error": "PostToolUseFailure",
    "toolName": "PreToolUse",
    "agentName": "SubagentStop",
    "stopReason": "Stop",
    "source": "SessionStart",
    "reason": "SessionEnd",
    "prompt": "UserPromptSubmit",
}


def decode(payload: Mapping[str, Any], environ: Mapping[str, str]) -> Event:
    name = text(payload, "hook_event_name") or _implied_name(payload)
    session = text(payload, "session_id", "sessionId")
    event = new_event("copilot", KINDS, name, payload, session=session, cwd=text(payload, "cwd"))
    if event.kind in ("before", "after"):
        arguments = payload.get("tool_input", payload.get("toolArgs"))
        event.call = call = TOOLS.call(event, "", text(payload, "tool_name", "toolName"), arguments)
        if name == "PostToolUseFailure":
            event.result = Result(text(payload, "error"), failed=True)
        elif name == "PostToolUse":
            event.result = _result(call, table(payload.get("tool_result", payload.get("toolResult"))))
    return event


def encode(event: Event, reply: Reply) -> dict[str, Any] | None:
    answer = filled(
        additionalContext=event.can_add_context and reply.context, modifiedArgs=rewritten(event, reply)
    )
    if event.kind == "before" and reply.decision != "pass":
        answer |= {"permissionDecision": reply.decision, "permissionDecisionReason": reply.reason}
    elif reply.decision == "deny":
        answer |= {"decision": "block", "reason": reply.reason}
    elif reply.output is not None and event.result and event.result.replaceable:
        answer["modifiedResult"] = {"resultType": "success", "textResultForLlm": reply.output}
    return answer or None


def _implied_name(payload: Mapping[str, Any]) -> str:
    if "error" in payload and "toolName" not in payload:
        return "ErrorOccurred"
    told = (name for field, name in _TELLING_FIELDS.items() if field in payload)
    return next(told, "Unknown" if "sessionId" in payload else "")


def _result(call: Call, result: Mapping[str, Any]) -> Result:
    shown = text(result, "text_result_for_llm", "textResultForLlm")
    _, found, number = shown.rstrip().rpartition("with exit code ")
    status = whole_number(number.removesuffix(">")) if found and call.tool == "shell" else None
    succeeded = text(result, "result_type", "resultType") in ("", "success")
    return Result(
        shown,
        exit_status=status,
        failed=bool(status) or not succeeded,
        still_running=call.background,
        replaceable=succeeded,
    )
