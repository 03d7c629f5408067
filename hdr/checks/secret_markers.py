"""Keeps the markers that stand for secrets out of files.

An agent that has read masked output could write a marker back in place of the real value.
"""

from __future__ import annotations

from hdr.checks.protocol import Check
from hdr.effects.model import Effect, Plan
from hdr.secrets.masking import count_markers
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING
from hdr.util.paths import read_bytes

if TYPE_CHECKING:
    from hdr.util.edits import FileEdit


class SecretMarkers(Check):
    name = "secret markers"

    def predict(self, plan: Plan, session: Session | None) -> list[Effect]:
        detail = "a marker that stands for a secret"
        return [
            Effect("act", effect.path, name="mask.write", detail=detail, by=effect.by)
            for effect in plan.effects
            if effect.kind == "write" and _writes_marker(effect)
        ]


def _writes_marker(effect: Effect) -> bool:
    if effect.edit:
        return _adds_marker(effect.edit, effect.path)
    # The new text is not known, as with `sed -i`, so the command's own words are all there is to go by.
    if effect.by is None or effect.by.words[0] in ("grep", "egrep", "fgrep", "rg", "git"):
        return False
    return any(map(count_markers, effect.by.words))


def _adds_marker(edit: FileEdit, path: str | None) -> bool:
    if edit.content is None:
        added = sum(count_markers(new) - count_markers(old) for old, new in edit.replacements)
        return added + count_markers(edit.added or "") > 0
    written = count_markers(edit.content)
    if not written or edit.append or path is None:
        return written > 0
    return written > count_markers((read_bytes(path) or b"").decode(errors="replace"))
