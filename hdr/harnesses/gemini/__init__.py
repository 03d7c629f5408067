"""Gemini CLI's adapter. Its calls have no ids, and `ask` makes a headless run hang.

A replaced result reaches the model as an error, so hdr masks secrets there but does not shorten.
"""

from __future__ import annotations

import os

from hdr.events import Call, Event, Reply, Result
from hdr.harnesses.adapter import (
    Adapter,
    Fields,
    hook_specific_reply,
    replacement_as_error,
    rewritten_input,
    text_of_blocks,
)
from hdr.util.hints import Mapping
from hdr.util.jsontext import JsonObject, as_int, as_object, strings_in, text_at

_OPENING, _CLOSING = "<untrusted_context>\n", "\n</untrusted_context>"
_TRAILERS = ("Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: ")


class GeminiAdapter(Adapter):
    def decode(self, payload: Fields, environ: Mapping[str, str]) -> Event:
        name, session = text_at(payload, "hook_event_name"), text_at(payload, "session_id")
        event = self.new_event(name, payload, session=session, cwd=text_at(payload, "cwd"))
        if event.kind == "stop":
            # The payload joins all that the agent said in its turn, also before its last calls.
            last = self.last_message_in(event.transcript).strip()
            event.last_message = (
                last if last and event.last_message.strip().endswith(last) else event.last_message
            )
        if event.kind not in ("before", "after"):
            return event
        server = as_object(payload.get("mcp_context"))
        mcp = f"{text_at(server, 'server_name')}/{text_at(server, 'tool_name')}" if server else ""
        native_tool = text_at(payload, "tool_name")
        event.call = call = self.new_call(event, "", native_tool, payload.get("tool_input"), mcp=mcp)
        if native_tool == "read_many_files":
            call.paths = _files_named(call)
        elif call.tool == "search" and call.arguments.get("names_only") is True:
            call.tool = "list"  # no content is shown
        if event.kind == "after":
            event.result = _result(call, as_object(payload.get("tool_response")))
            event.result.replaceable = event.result.replacing_is_lossy = True
        return event

    def encode(self, event: Event, reply: Reply) -> JsonObject | None:
        answer = hook_specific_reply(event, reply, tool_input=rewritten_input(event, reply))
        if reply.decision != "pass":
            answer |= {"decision": "deny", "reason": reply.reason}
        elif reply.output is not None and event.result and event.result.replaceable:
            answer |= {"decision": "deny", "reason": _replacement(event.result, reply.output)}
        return answer or None


ADAPTER_CLASS = GeminiAdapter


def _files_named(call: Call) -> list[str]:
    from glob import glob

    paths = []
    for pattern in strings_in(call.arguments.get("include")):
        paths += glob(pattern, root_dir=call.cwd, recursive=True, include_hidden=True) or [pattern]
    return [os.path.normpath(path) for path in paths]


def _result(call: Call, response: Fields) -> Result:
    shown = text_of_blocks(response.get("llmContent"))
    if shown.startswith(_OPENING):
        shown = shown.removeprefix(_OPENING).removesuffix(_CLOSING)
    failed = bool(response.get("error"))
    if call.tool != "shell" or not shown.startswith("Output: "):
        in_background = call.background or shown.startswith("Command moved to background")
        return Result(shown, failed=failed, still_running=in_background and not failed)
    # Gemini CLI's own lines follow the output, each at most once and in a fixed order.
    trailers = {}
    for label in _TRAILERS:
        rest, _, last = shown.rpartition("\n")
        if last.startswith(label):
            shown, trailers[label] = rest, last.removeprefix(label)
    status = None if failed or "Signal: " in trailers else as_int(trailers.get("Exit Code: ", 0))
    return Result(
        shown.removeprefix("Output: "),
        exit_status=status,
        failed=status != 0,
        still_running="Background PIDs: " in trailers,
    )


def _replacement(result: Result, output: str) -> str:
    status = f"\nExit Code: {result.exit_status}" if result.exit_status else ""
    return replacement_as_error(result, f"{_OPENING}{output}{status}{_CLOSING}")
