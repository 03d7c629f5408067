"""What the model reads in place of a call's own output."""

from __future__ import annotations

from hdr.output.secrets import mask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from hdr.events import Call, Result
    from hdr.step import Step
    from hdr.workspace import Workspace


class Treated:
    def __init__(self, original: str, text: str, masked: int = 0) -> None:
        self.text = None if text == original else text
        self.bytes_before = len(original.encode(errors="replace"))
        self.bytes_after = len(text.encode(errors="replace"))
        self.masked = masked


def treat(ws: Workspace, settings: Mapping[str, Any], step: Step, call: Call, result: Result) -> Treated:
    """`settings` is the policy's `[output]` table."""
    if not result.replaceable or not settings["mask"]:
        return Treated(result.output, result.output)
    return Treated(result.output, *mask(result.output, ws))
