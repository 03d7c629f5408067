"""Finds in Claude Code's transcript that a call is over. A refused call has no event of its own."""

from __future__ import annotations

import time

from hdr.harnesses.adapter import text_of_blocks
from hdr.util.hints import Sequence
from hdr.util.jsontext import as_object, object_at, objects_in, text_at
from hdr.util.paths import last_lines

# How the result of a call begins that a person refused. With nobody to ask, the result is hdr's reason.
_REFUSED_BY_PERSON = "The user doesn't want to"
_TAIL_BYTES = 1 << 20
# Claude Code writes its transcript about ten times a second.
_WAIT_SECONDS, _MAX_WAITS = 0.05, 8


def is_refusal_by_person(result: object) -> bool:
    return text_of_blocks(result).startswith(_REFUSED_BY_PERSON)


def ended_in(transcript: str, ids: Sequence[str], *, wait: bool) -> dict[str, bool]:
    """For each call that has a result, whether a person refused it."""
    ended: dict[str, bool] = {}
    for waits_left in range(_MAX_WAITS if wait else 0, -1, -1):
        lines = last_lines(transcript, _TAIL_BYTES)
        for id in ids:
            quoted = f'"{id}"'.encode(errors="replace")
            for line in [line for line in lines if quoted in line and b'"tool_result"' in line]:
                message = object_at(as_object(line.decode(errors="replace")), "message")
                for block in objects_in(message.get("content")):
                    if text_at(block, "tool_use_id") == id:
                        ended[id] = is_refusal_by_person(block.get("content"))
        if ended or not lines or not waits_left:
            break
        time.sleep(_WAIT_SECONDS)
    return ended
