"""The one door to the harnesses' formats. Only the adapter that an event needs is imported."""

from __future__ import annotations

import sys

from hdr.events import Event, Reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, Protocol

    class Adapter(Protocol):
        def decode(self, payload: Mapping[str, Any], environ: Mapping[str, str]) -> Event: ...
        def encode(self, event: Event, reply: Reply) -> dict[str, Any] | None: ...


NAMES = ("claude", "codex", "opencode", "pi", "gemini", "cursor", "copilot")


def decode(name: str, payload: object, environ: Mapping[str, str]) -> Event:
    """Raises `ValueError` with the cause. The event names the harness that really sent the payload."""
    if not isinstance(payload, dict):
        raise ValueError("the payload is not a JSON object")
    return _adapter(_sender(payload) if name == "claude" else name).decode(payload, environ)


def encode(event: Event, reply: Reply) -> dict[str, Any] | None:
    """What to print, or None for nothing."""
    return _adapter(event.harness).encode(event, reply)


def failure(name: str, reason: str) -> dict[str, Any] | None:
    """The reply to a payload that cannot be read: it may be a call, so it must not run unasked."""
    from hdr.harnesses.abilities import ABILITIES

    return encode(Event("before", name, "", ""), Reply("ask" if ABILITIES[name].ask else "deny", reason))


def _sender(payload: Mapping[str, Any]) -> str:
    """Cursor and Copilot run the hooks in Claude Code's settings, and Gemini CLI can import them."""
    if "cursor_version" in payload:
        return "cursor"
    if "hook_event_name" not in payload:
        return "copilot" if "sessionId" in payload else "claude"
    if "timestamp" not in payload or "tool_use_id" in payload or "permission_mode" in payload:
        return "claude"
    transcript = str(payload.get("transcript_path"))
    if "/chats/session-" in transcript or payload["hook_event_name"] in ("BeforeTool", "AfterTool"):
        return "gemini"
    return "claude" if transcript.endswith(f"/{payload.get('session_id')}.jsonl") else "copilot"


def _adapter(name: str) -> Adapter:
    if name not in NAMES:
        raise ValueError(f"{name!r} is none of {', '.join(NAMES)}")
    __import__(f"hdr.harnesses.{name}")  # importlib would bring `warnings` along
    adapter: Any = sys.modules[f"hdr.harnesses.{name}"]
    return adapter  # type: ignore[no-any-return]
