"""Copilot CLI's adapter. Its payloads come in snake case or in camel case, and its calls have no ids.

A command that goes on in the background has an exit status only if the agent reads it with `read_bash` in the
same turn. Large output is saved to a file before the hook sees a preview, so it is not shortened and the file
keeps its secrets. A subagent's own subagent is recorded as another session.
"""

from __future__ import annotations

import time

from hdr.events import Call, Event, Reply, Result
from hdr.harnesses import HarnessFacts, read_table
from hdr.harnesses.adapter import Adapter, Fields, rewritten_input, without_empty
from hdr.repo import find_root
from hdr.util.hints import Mapping
from hdr.util.jsontext import JsonObject, as_int, as_object, object_at, text_at
from hdr.util.paths import last_lines

_MAX_CONFIG_BYTES = _TAIL_BYTES = 1 << 20
_WAIT_SECONDS, _MAX_WAITS = 0.05, 30


class CopilotAdapter(Adapter):
    def decode(self, payload: Fields, environ: Mapping[str, str]) -> Event:
        name = text_at(payload, "hook_event_name") or _implied_event_name(payload)
        # A subagent has a session id of its own.
        session = text_at(payload, "parent_agent_id", "session_id", "sessionId")
        event = self.new_event(name, payload, session=session, cwd=text_at(payload, "cwd"))
        if "parent_agent_id" in payload and event.kind not in ("before", "after"):
            event.kind = "other"  # it starts and stops within its parent's turn
        elif event.kind in ("before", "after"):
            arguments = payload.get("tool_input", payload.get("toolArgs"))
            tool = text_at(payload, "tool_name", "toolName")
            mcp = _mcp_name(tool, event.cwd, environ) if "-" in tool else ""
            event.call = call = self.new_call(event, "", tool, arguments, mcp=mcp)
            if call.tool == "shell":
                call.background |= call.arguments.get("mode") == "async"
            elif call.tool == "search" and call.arguments.get("output_mode") != "content":
                call.tool = "list"  # by default, only the names of files are shown
            if name == "PostToolUseFailure":
                event.result = Result(text_at(payload, "error"), failed=True)
            elif name == "PostToolUse":
                event.result = _result(call, as_object(payload.get("tool_result", payload.get("toolResult"))))
                if call.native_tool == "read_bash":
                    shown = _command_result(event.result.output)
                    event.ended_command = shown if shown.exit_status is not None else None
        return event

    def last_message_in(self, transcript: str) -> str:
        """The transcript is written with a delay. It is complete once it shows the start of this hook."""
        for _ in range(_MAX_WAITS):
            hooks = [
                line for line in last_lines(transcript, _TAIL_BYTES) if line.startswith(b'{"type":"hook.')
            ]
            if not hooks or (b'"hook.start"' in hooks[-1] and b'"hookType":"agentStop"' in hooks[-1]):
                break
            time.sleep(_WAIT_SECONDS)
        return super().last_message_in(transcript)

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


def _mcp_name(tool: str, cwd: str, environ: Mapping[str, str]) -> str:
    """An MCP tool is named `server-tool`. Both parts may hold hyphens, so the configured servers decide."""
    root, servers = find_root(cwd) or cwd, ["github-mcp-server"]
    user_file = f"{HarnessFacts('copilot').user_folder(environ)}/mcp-config.json"
    for path in (user_file, f"{root}/.mcp.json", f"{root}/.github/mcp.json"):
        text = b"\n".join(last_lines(path, _MAX_CONFIG_BYTES)).decode(errors="replace")
        servers += object_at(as_object(text.strip()), "mcpServers")
    known = [server for server in servers if tool.startswith(f"{server}-")]
    server = max(known, key=len, default=tool.rpartition("-")[0])
    return f"{server}/{tool.removeprefix(f'{server}-')}"


def _result(call: Call, fields: Fields) -> Result:
    shown = text_at(fields, "text_result_for_llm", "textResultForLlm")
    succeeded = text_at(fields, "result_type", "resultType") in ("", "success")
    result = _command_result(shown) if call.tool == "shell" else Result(shown)
    result.failed |= not succeeded
    result.still_running |= call.background and succeeded and result.exit_status is None
    result.replaceable = succeeded
    return result


def _command_result(shown: str) -> Result:
    """The last line is `<shellId: 0 completed with exit code 3>`, or says that the command goes on."""
    last_line = shown.rstrip().rpartition("\n")[2].removesuffix(">")
    _, has_ended, number = last_line.rpartition("with exit code ")
    status = as_int(number) if has_ended else None
    shell_id = last_line.partition("shellId: ")[2].partition(" ")[0] if last_line.startswith("<") else ""
    is_running = bool(shell_id) and not has_ended
    return Result(shown, status, failed=bool(status), still_running=is_running, background_id=shell_id)
