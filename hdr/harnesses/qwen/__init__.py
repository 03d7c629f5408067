"""Qwen Code's adapter. It has Claude Code's events and replies, and Gemini CLI's tools and results.

A replaced result reaches the model as an error, so hdr masks secrets there but does not shorten. A headless
run sends no event at its end. Its tools for audio and video count as opaque.
"""

from __future__ import annotations

import os

from hdr.events import Call, Event, Reply, Result
from hdr.harnesses.adapter import (
    Adapter,
    Fields,
    has_running_task,
    hook_specific_reply,
    replacement_as_error,
    text_of_blocks,
)
from hdr.repo import find_root
from hdr.util.hints import Mapping
from hdr.util.jsontext import JsonObject, as_int, text_at, value_at


class QwenAdapter(Adapter):
    def decode(self, payload: Fields, environ: Mapping[str, str]) -> Event:
        name, session = text_at(payload, "hook_event_name"), text_at(payload, "session_id")
        event = self.new_event(name, payload, session=session, cwd=text_at(payload, "cwd"))
        if event.kind == "prompt" and not text_at(payload, "prompt", "submitted_prompt"):
            # It sends this event with no text when it hands the results of some calls to the model.
            event.kind, event.can_add_context = "batch_end", False
        elif event.kind == "stop":
            event.background_running = has_running_task(payload)
        elif event.kind in ("before", "after"):
            event.call = call = self._call(event)
            if name == "PostToolUseFailure":
                event.result = _result(call, text_at(payload, "error"), failed=True)
            elif name == "PostToolUse":
                content = value_at(payload, "tool_response", "llmContent")
                text = text_of_blocks([content] if isinstance(content, dict) else content)
                event.result = _result(call, text, failed=False)
        return event

    def encode(self, event: Event, reply: Reply) -> JsonObject | None:
        if event.kind == "before" and reply.decision != "pass":
            return hook_specific_reply(
                event, reply, permissionDecision=reply.decision, permissionDecisionReason=reply.reason
            )
        answer = hook_specific_reply(event, reply)
        if reply.decision == "deny":
            answer |= {"decision": "block", "reason": reply.reason}
        elif reply.output is not None and event.result and event.result.replaceable:
            # Only this text then reaches the model, so it carries the message for the agent too.
            text = replacement_as_error(event.result, reply.output)
            answer |= {"continue": False, "stopReason": f"{text}\n{reply.for_agent}".rstrip()}
        return answer or None

    def _call(self, event: Event) -> Call:
        payload = event.payload
        id, native_tool = text_at(payload, "tool_use_id"), text_at(payload, "tool_name")
        call = self.new_call(event, id, native_tool, payload.get("tool_input"))
        if native_tool == "monitor":
            call.background = True
        elif native_tool == "enter_worktree":
            call.work_tree = "add"
        elif native_tool == "exit_worktree" and call.arguments.get("action") == "remove":
            call.work_tree = "discard" if call.arguments.get("discard_changes") else "remove"
            root = (find_root(call.cwd) or call.cwd).partition("/.qwen/worktrees/")[0]
            call.cwd = os.path.join(root, ".qwen/worktrees", text_at(call.arguments, "name"))
        return call


ADAPTER_CLASS = QwenAdapter


def _result(call: Call, shown: str, *, failed: bool) -> Result:
    """A command's result is `Command: ...`, `Directory: ...`, `Output: ...`, `Error: ...` and its status."""
    result = Result(shown, failed=failed, replaceable=not failed, replacing_is_lossy=True)
    if call.tool != "shell":
        return result
    rest, has_status, status = shown.rpartition("\nExit Code: ")
    if has_status and "\nOutput: " in rest:
        result.exit_status = as_int(status.partition("\n")[0])
        result.failed = failed or bool(result.exit_status)
        output = rest.removeprefix(f"Command: {call.command}").partition("\nOutput: ")[2]
        result.output = output.rpartition("\nError: ")[0]
    else:  # such as a command that a person has sent to the background
        result.still_running = not failed and (call.background or "background" in shown[:200].lower())
    return result
