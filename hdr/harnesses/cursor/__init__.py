"""Cursor's adapter, written from its documentation and not verified live."""

from __future__ import annotations

from hdr.events import Call, Event, Reply, Result
from hdr.harnesses.adapter import Adapter, Fields, blocks_with_text, text_of_blocks, without_empty
from hdr.util.hints import Mapping
from hdr.util.jsontext import JsonObject, as_int, as_object, text_at


class CursorAdapter(Adapter):
    def decode(self, payload: Fields, environ: Mapping[str, str]) -> Event:
        name = text_at(payload, "hook_event_name")
        name = name[:1].lower() + name[1:]
        roots = payload.get("workspace_roots")
        root = str(roots[0]) if isinstance(roots, list) and roots else text_at(environ, "CURSOR_PROJECT_DIR")
        session = text_at(payload, "conversation_id", "session_id")
        event = self.new_event(name, payload, session=session, cwd=text_at(payload, "cwd") or root)
        event.can_ask = name in ("beforeShellExecution", "beforeMCPExecution")
        event.stop_was_blocked = bool(payload.get("loop_count"))
        if event.kind in ("before", "after"):
            event.call = call = self._call(event, name)
            if name == "postToolUseFailure":
                event.result = Result(text_at(payload, "error_message"), failed=True)
            elif name == "postToolUse":
                event.result = _result(call, payload.get("tool_output"))
        elif event.kind == "stop" and payload.get("status") == "aborted":
            event.kind = "other"  # the person interrupted: nothing may send the agent back to work
        return event

    def encode(self, event: Event, reply: Reply) -> JsonObject | None:
        """Always an object: with `failClosed`, silence counts as a failure."""
        if event.kind == "stop":
            return without_empty(followup_message=reply.decision == "deny" and reply.reason)
        if reply.decision != "pass":
            # The model has been seen to get either message.
            return {"permission": reply.decision, "user_message": reply.reason, "agent_message": reply.reason}
        answer = without_empty(additional_context=event.can_add_context and reply.for_agent)
        if reply.output is not None and event.result and event.result.replaceable:
            original = as_object(event.payload.get("tool_output"))
            content = blocks_with_text(original.get("content"), reply.output)
            answer["updated_mcp_tool_output"] = {**original, "content": content}
        return answer

    def _call(self, event: Event, name: str) -> Call:
        payload = event.payload
        id, native_tool = text_at(payload, "tool_use_id"), text_at(payload, "tool_name")
        if name == "beforeShellExecution":
            return self.new_call(event, id, "Shell", {"command": payload.get("command")})
        if name == "beforeReadFile":
            return self.new_call(event, id, "Read", {"file_path": payload.get("file_path")})
        mcp = ""
        if name == "beforeMCPExecution" or native_tool.startswith("MCP:"):
            mcp = f"{text_at(payload, 'mcp_server_name') or 'unknown'}/{native_tool.removeprefix('MCP:')}"
        return self.new_call(event, id, native_tool, payload.get("tool_input"), mcp=mcp)


ADAPTER_CLASS = CursorAdapter


def _result(call: Call, output: object) -> Result:
    fields = as_object(output)
    status = as_int(fields.get("exitCode"))
    streams = [
        text_at(fields, "stdout", "output"),
        text_at(fields, "stderr"),
        text_of_blocks(fields.get("content")),
    ]
    return Result(
        "\n".join(filter(None, streams)) if fields else text_of_blocks(output),
        exit_status=status,
        failed=bool(status),
        still_running=call.background,
        replaceable=call.tool.startswith("mcp:"),
    )
