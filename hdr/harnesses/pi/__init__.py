"""pi's adapter. plugins/pi sends `{hook, event, ctx}`.

All calls of a parallel batch are judged before any of them runs.
"""

from __future__ import annotations

from hdr.events import Event, Reply, Result
from hdr.harnesses.adapter import (
    Adapter,
    Fields,
    expand_home,
    plugin_reply,
    read_saved_output,
    text_of_blocks,
)
from hdr.util.hints import Mapping
from hdr.util.jsontext import JsonObject, as_int, object_at, text_at

_UNICODE_SPACES = dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000], " ")


class PiAdapter(Adapter):
    def decode(self, payload: Fields, environ: Mapping[str, str]) -> Event:
        fields, context = object_at(payload, "event"), object_at(payload, "ctx")
        name, session = text_at(payload, "hook"), text_at(context, "sessionId")
        event = self.new_event(name, payload, session=session, cwd=text_at(context, "cwd"))
        event.transcript = text_at(context, "sessionFile")
        event.can_ask = context.get("hasUI") is True
        id = text_at(fields, "toolCallId")
        if event.kind in ("before", "after"):
            native_tool, arguments = text_at(fields, "toolName"), fields.get("input")
            event.call = self.new_call(
                event, id, native_tool, arguments, normalise=lambda path: _normalise_path(path, environ)
            )
        if event.kind == "after":
            # What a script gets is data for a program. The model reads the script's own result.
            event.can_add_context = not fields.get("parentToolCallId")
            event.result = _result(fields, replaceable=event.can_add_context)
        elif event.kind == "batch_end":
            event.ended_calls, event.person_answered = [id], True  # pi asks only where it has a user
        elif event.kind == "prompt":
            event.prompt = text_at(fields, "prompt")
        elif event.kind == "stop":
            event.last_message = text_of_blocks(fields.get("content"))
        elif event.kind == "session_start":
            event.start_reason = text_at(fields, "reason")
        elif event.kind == "session_end" and fields.get("reason") == "reload":
            event.kind = "other"  # the session goes on
        return event

    def encode(self, event: Event, reply: Reply) -> JsonObject | None:
        return plugin_reply(reply, text_at(object_at(event.payload, "event", "details"), "fullOutputPath"))


ADAPTER_CLASS = PiAdapter


def _result(fields: Fields, *, replaceable: bool) -> Result:
    status = as_int(object_at(fields, "structuredContent").get("exit_code"))
    saved_at = text_at(object_at(fields, "details"), "fullOutputPath")
    full = "" if status is None else read_saved_output(saved_at)
    if full and status:
        full += f"\n\nCommand exited with code {status}"  # as pi itself ends the text
    output = full or text_of_blocks(fields.get("content"))
    failed = fields.get("isError") is True
    return Result(
        output, exit_status=status, failed=failed, replaceable=replaceable, may_be_cut=bool(saved_at)
    )


def _normalise_path(path: str, environ: Mapping[str, str]) -> str:
    """The path that pi will use. The hook sees it as the model wrote it."""
    path = path.translate(_UNICODE_SPACES).removeprefix("@")
    if path.startswith("file://"):
        from urllib.parse import unquote, urlsplit

        return unquote(urlsplit(path).path)
    return expand_home(path, environ)
