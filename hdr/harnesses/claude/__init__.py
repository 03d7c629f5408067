"""Claude Code's adapter, for its command hooks.

A call that Claude Code refuses counts as running until the next call reads the transcript. The file to which
it saves long output keeps the original, and beyond 4 MB hdr sees only the first 30,000 characters.
"""

from __future__ import annotations

from hdr.events import Call, Event, Reply, Result
from hdr.harnesses.adapter import (
    Adapter,
    Fields,
    blocks_with_text,
    expand_home,
    has_running_task,
    hook_specific_reply,
    read_saved_output,
    rewritten_input,
    text_of_blocks,
)
from hdr.util.hints import Callable, Mapping, Sequence
from hdr.util.jsontext import JsonObject, as_int, as_object, objects_in, text_at

# Longer output goes to a file, of which the model sees a preview.
_MAX_INLINE_OUTPUT = 30_000
# Base64 can hold the prefix of a token by chance, and a marker would corrupt it.
_BINARY_TYPES = ("image", "audio", "pdf", "document")
_BINARY_KEYS = ("base64", "blob", "image_data")


class ClaudeAdapter(Adapter):
    def sender(self, payload: Fields) -> str:
        """Cursor and Copilot CLI run the hooks in Claude Code's settings, and Gemini CLI can import them."""
        if "cursor_version" in payload:
            return "cursor"
        if "hook_event_name" not in payload:
            return "copilot" if "sessionId" in payload else "claude"
        # Gemini CLI and Copilot always send `timestamp`, and never the other two.
        if "timestamp" not in payload or "tool_use_id" in payload or "permission_mode" in payload:
            return "claude"
        transcript = str(payload.get("transcript_path"))
        if "/chats/session-" in transcript or payload["hook_event_name"] in ("BeforeTool", "AfterTool"):
            return "gemini"
        return "claude" if transcript.endswith(f"/{payload.get('session_id')}.jsonl") else "copilot"

    def decode(self, payload: Fields, environ: Mapping[str, str]) -> Event:
        name = text_at(payload, "hook_event_name")
        cwd = text_at(payload, "cwd") or text_at(environ, "CLAUDE_PROJECT_DIR")
        event = self.new_event(name, payload, session=text_at(payload, "session_id"), cwd=cwd)
        event.is_attended &= environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0"  # as under `claude -p`
        if event.kind in ("before", "after"):
            event.call = call = self._call(event, environ)
            call.shell = environ.get("CLAUDE_CODE_SHELL", call.shell)
            if name == "PostToolUseFailure":
                event.result = _failed_result(call, text_at(payload, "error"))
            elif name == "PostToolUse":
                event.result = _successful_result(call, payload.get("tool_response"))
                event.result.replaceable &= not _ignores_replaced_output(payload, environ)
            if event.result:
                event.result.duration_ms = as_int(payload.get("duration_ms"))
        elif event.kind == "batch_end":  # only an earlier hdr registered this event
            from hdr.harnesses.claude.ended_calls import is_refusal_by_person

            event.ended_calls = [
                id for call in objects_in(payload.get("tool_calls")) if (id := text_at(call, "tool_use_id"))
            ]
            responses = [call.get("tool_response") for call in objects_in(payload.get("tool_calls"))]
            event.person_answered = any(map(is_refusal_by_person, responses))
        elif event.kind == "stop":
            event.background_running = has_running_task(payload)
        elif event.kind == "config":
            event.settings_file = text_at(payload, "file_path")
        return event

    def encode(self, event: Event, reply: Reply) -> JsonObject | None:
        if event.kind == "before":
            has_objection = reply.decision != "pass"
            answer = hook_specific_reply(
                event,
                reply,
                permissionDecision=reply.decision if has_objection else None,
                permissionDecisionReason=reply.reason if has_objection else None,
                updatedInput=rewritten_input(event, reply),
            )
        else:
            answer = hook_specific_reply(event, reply, updatedToolOutput=_response_with(event, reply.output))
            if reply.decision == "deny":
                answer |= {"decision": "block", "reason": reply.reason}
        return answer or None

    def calls_that_ended(
        self, event: Event, ids: Sequence[str], subagent: str, *, wait: bool
    ) -> dict[str, bool]:
        from hdr.harnesses.claude.ended_calls import ended_in

        transcript = event.transcript
        if subagent:
            transcript = f"{transcript.removesuffix('.jsonl')}/subagents/agent-{subagent}.jsonl"
        return ended_in(transcript, ids, wait=wait)

    def last_compaction(self, event: Event) -> int | None:
        """A session with no transcript still reports a compaction, as a new start."""
        return super().last_compaction(event) or 0

    def _call(self, event: Event, environ: Mapping[str, str]) -> Call:
        payload = event.payload
        arguments = as_object(payload.get("tool_input"))
        if payload.get("tool_name") == "Monitor" and "ws" in arguments and not arguments.get("command"):
            call = Call(text_at(payload, "tool_use_id"), "web", "Monitor", event.cwd, arguments=arguments)
            call.urls = [text_at(as_object(arguments["ws"]), "url")]
            return call
        call = self.new_call(
            event,
            text_at(payload, "tool_use_id"),
            text_at(payload, "tool_name"),
            payload.get("tool_input"),
            normalise=lambda path: expand_home(path, environ),
        )
        if call.native_tool == "Monitor":
            call.background = True
        elif call.native_tool == "Skill" and event.kind == "before":
            from hdr.harnesses.claude.skills import commands_of_skill

            if commands := commands_of_skill(call, environ):
                call.tool, call.command, event.can_rewrite = "shell", commands, False
        elif call.native_tool == "EnterWorktree":
            call.work_tree = "add"
        elif call.native_tool == "ExitWorktree" and call.arguments.get("action") == "remove":
            call.work_tree = "discard" if call.arguments.get("discard_changes") else "remove"
        elif call.tool == "search" and call.arguments.get("output_mode") != "content":
            call.tool = "list"  # by default, only the names of files are shown
        return call


ADAPTER_CLASS = ClaudeAdapter


def _ignores_replaced_output(payload: Fields, environ: Mapping[str, str]) -> bool:
    """True of a version before 2.1.121. The two names that it lacks came just before that one."""
    return "CLAUDE_CODE_ENTRYPOINT" in environ and "AI_AGENT" not in environ and "duration_ms" not in payload


def _failed_result(call: Call, error: str) -> Result:
    first, _, rest = error.partition("\n")
    status = as_int(first.removeprefix("Exit code ")) if call.tool == "shell" else None
    return Result(error if status is None else rest, exit_status=status, failed=True)


def _successful_result(call: Call, response: object) -> Result:
    fields = response if isinstance(response, dict) else {}
    if call.tool != "shell":
        shown = _response_text(call, response) or _other_text(call, response)
        return Result(shown, replaceable=bool(shown))
    if call.background or fields.get("backgroundTaskId"):
        so_far = "\n".join(filter(None, [text_at(fields, "stdout"), text_at(fields, "stderr")]))
        return Result(so_far, still_running=True, replaceable=bool(so_far), replacing_is_lossy=True)
    streams = [
        read_saved_output(text_at(fields, "persistedOutputPath")) or text_at(fields, "stdout"),
        text_at(fields, "stderr"),
    ]
    interrupted = fields.get("interrupted") is True
    # `grep` and `diff` arrive here with status 1 too, which Claude Code reports only in words.
    is_zero = not (interrupted or fields.get("exitMeaning") or fields.get("returnCodeInterpretation"))
    output = "\n".join(filter(None, streams)) if fields else text_of_blocks(response)
    return Result(
        output,
        exit_status=0 if is_zero else None,
        failed=interrupted,
        replaceable=bool(fields) and not fields.get("isImage"),
        may_be_cut="persistedOutputPath" in fields or len(output) >= _MAX_INLINE_OUTPUT,
    )


def _response_text(call: Call, response: object) -> str:
    """The text that the model reads, if the response has it in one known place."""
    if not isinstance(response, dict):
        return text_of_blocks(response)
    if call.tool == "read":
        return text_at(as_object(response.get("file")), "content")
    if call.tool == "search" or (call.tool.startswith("mcp:") and "structuredContent" not in response):
        return text_of_blocks(response.get("content"))
    return text_at(response, "result") if call.tool == "web" else ""


def _other_text(call: Call, response: object) -> str:
    """All text in a response of any shape. Of an edit's response, the model reads only that it worked."""
    if call.tool in ("write", "edit"):
        return ""
    texts: list[str] = []

    def collect(text: str) -> str:
        texts.append(text)
        return text

    _map_text(response, collect)
    return "\n".join(texts)


def _with_other_text(response: object, masked: str) -> object:
    """The reverse of `_other_text`. Masking keeps the number of lines, so each text gets its own back."""
    lines = iter(masked.split("\n"))
    return _map_text(response, lambda text: "\n".join([next(lines, "") for _ in text.split("\n")]))


def _map_text(value: object, change: Callable[[str], str]) -> object:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_map_text(item, change) for item in value]
    if not isinstance(value, dict) or value.get("type") in _BINARY_TYPES:
        return value
    return {key: item if key in _BINARY_KEYS else _map_text(item, change) for key, item in value.items()}


def _response_with(event: Event, output: str | None) -> object:
    """The response with other text. Claude Code ignores a replacement that has another shape."""
    if output is None or event.call is None or event.result is None or not event.result.replaceable:
        return None
    response, tool = event.payload.get("tool_response"), event.call.tool
    if tool != "shell" and not _response_text(event.call, response):
        return _with_other_text(response, output)
    if not isinstance(response, dict):
        return output if isinstance(response, str) else blocks_with_text(response, output)
    if tool == "shell":
        # The `persisted` keys would present the text as only a preview of the saved file.
        if len(output) <= _MAX_INLINE_OUTPUT and read_saved_output(text_at(response, "persistedOutputPath")):
            response = {key: value for key, value in response.items() if not key.startswith("persisted")}
        return {"interrupted": False, "isImage": False, **response, "stdout": output, "stderr": ""}
    if tool == "read":
        return {**response, "file": {**as_object(response["file"]), "content": output}}
    if tool == "web":
        return {**response, "result": output}
    content = response["content"]
    return {**response, "content": output if isinstance(content, str) else blocks_with_text(content, output)}
