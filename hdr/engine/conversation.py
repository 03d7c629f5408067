"""What the journal keeps of the person's prompts and of the agent's last message: a short, masked copy."""

from __future__ import annotations

from hdr.engine.context import EventContext
from hdr.policy.active import records_messages
from hdr.util.text import truncate

_MAX_READ = 20_000  # characters. The rest is dropped before the text is masked
_MAX_KEPT = 1000


def record_prompt(context: EventContext) -> None:
    event, data = context.event, context.session.data
    # Some harnesses deliver hdr's reason for blocking a stop as the next prompt.
    if event.subagent or (data.get("blocks") and event.prompt.startswith("hdr")):
        return
    if text := short_copy(context, event.prompt):
        with context.locks(lock_tree=False):
            if context.remember_event(f"prompt {data.get('steps', 0)} {text}"):
                context.notes.records.append({"type": "prompt", "text": text})


def short_copy(context: EventContext, message: str) -> str:
    """Empty if the policy keeps messages out of the journal."""
    if not message.strip() or not records_messages(context.workspace):
        return ""
    from hdr.secrets.prose import redact_prose

    # Masking comes first: a secret that is cut in half is no longer recognised.
    return truncate(redact_prose(message.strip()[:_MAX_READ], context.workspace), _MAX_KEPT)
