"""Copilot CLI's adapter, written from its documentation and not verified live.

Its payloads come in two spellings: snake case and camel case.
"""

from __future__ import annotations

from hdr.events import Call, Event, Reply, Result
from hdr.harnesses import read_table
from hdr.harnesses.adapter import Adapter, Fields, as_int, as_object, rewritten_input, text_at, without_empty
from hdr.util.hints import Mapping
from hdr.util.jsontext import JsonObject


class CopilotAdapter(Adapter):
    def decode(self, payload: Fields, environ: Mapping[str, str]) -> Event:
        name = text_at(payload, "hook_event_name") or _implied_event_name(payload)
        session = text_at(payload, "session_id", "sessionId")
        event = self.new_event(name, payload, session=session, cwd=text_at(payload, "cwd"))
        if event.kind in ("before", "after"):
            arguments = payload.get("tool_input", payload.get("toolArgs"))
            event.call = call = self.new_call(event, "", text_at(payload, "tool_name", "toolName"), arguments)
            if name == "PostToolUseFailure":
                event.result = Result(text_at(payload, "error"), failed=True)
            elif name == "PostToolUse":
                event.result = _result(call, as_object(payload.get("tool_result", payload.get("toolResult"))))
        return event

    def encode(self, event: Event, reply: Reply) -> JsonObject | None:
        answer = without_empty(
            additionalContext=event.can_add_context and reply.for_agent,
            modifiedArgs=rewritten_input(event, reply),
        )
        if event.kind == "before" and reply.decision != "pass":
            answer |= {"permissionDecision": reply.decision, "permissionDecisionReason": reply.reason}
        elif reply.decision == "deny":
            answer |= {"decision": "block", "reason": reply.reason}
        elif reply.output is not None and event.result and event.result.replaceable:
            answer["modifiedResult"] = {"resultType": "success", "textResultForLlm": reply.output}
        return answer or None


ADAPTER_CLASS = CopilotAdapter


def _implied_event_name(payload: Fields) -> str:
    if "error" in payload and "toolName" not in payload:
        return "ErrorOccurred"
    names = (name for field, name in read_table("copilot", "event_by_field").items() if field in payload)
    return next(names, "Unknown" if "sessionId" in payload else "")


def _result(call: Call, result: Fields) -> Result:
    shown = text_at(result, "text_result_for_llm", "textResultForLlm")
    _, found, number = shown.rstrip().rpartition("with exit code ")
    status = as_int(number.removesuffix(">")) if found and call.tool == "shell" else None
    succeeded = text_at(result, "result_type", "resultType") in ("", "success")
    return Result(
        shown,
        exit_status=status,
        failed=bool(status) or not succeeded,
        still_running=call.background,
        replaceable=succeeded,
    )
