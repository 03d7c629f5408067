"""The adapter for `hdr mcp`, which calls the hook on behalf of a client that has no hooks."""

from __future__ import annotations

from hdr.events import Event, EventKind, Reply, Result
from hdr.harnesses.adapter import Adapter, Fields, plugin_reply
from hdr.util.hints import Mapping
from hdr.util.jsontext import JsonObject, strings_in, text_at

_EVENTS: list[EventKind] = ["session_start", "before", "after", "batch_end", "session_end"]


class McpProxyAdapter(Adapter):
    can_rewrite = False
    # The model reads only results. The proxy drops the briefing at the start, which would change the first.
    context_events = ("session_start", "after")

    def __init__(self, name: str) -> None:
        super().__init__(name, {kind: [kind] for kind in _EVENTS}, {}, {})

    def decode(self, payload: Fields, environ: Mapping[str, str]) -> Event:
        session, cwd = text_at(payload, "session"), text_at(payload, "cwd")
        event = self.new_event(text_at(payload, "event"), payload, session=session, cwd=cwd)
        event.ended_calls = strings_in(payload.get("ended_calls"))
        if event.kind in ("before", "after"):
            tool = text_at(payload, "tool")
            name = f"{text_at(payload, 'server')}/{tool}"
            event.call = self.new_call(
                event, text_at(payload, "id"), tool, payload.get("arguments"), mcp=name
            )
        if event.kind == "after":
            output, failed = text_at(payload, "output"), payload.get("failed") is True
            event.result = Result(output, failed=failed, replaceable=True, replacing_is_lossy=True)
        return event

    def encode(self, event: Event, reply: Reply) -> JsonObject | None:
        return plugin_reply(reply, "")
