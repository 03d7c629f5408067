"""What the model reads in place of a call's own output."""

from __future__ import annotations

from hdr.secrets.masking import mask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from hdr.effects.model import Plan
    from hdr.events import Call, Result
    from hdr.workspace import Workspace
    from hdr.worktree.calls import Step

SHORT = 1500  # characters; less is not worth a cut
LONGEST = 20_000_000  # more would take a hook past its deadline
_FEWEST_LINES = 12


class Treated:
    """`text` is None where nothing changed. `fault` says why text that was masked could not be shortened."""

    def __init__(self, original: str, text: str, masked: int = 0, fault: str = "") -> None:
        self.text = None if text == original else text
        self.bytes_before = len(original.encode(errors="replace"))
        self.bytes_after = len(text.encode(errors="replace"))
        self.masked = masked
        self.fault = fault


def treat(
    workspace: Workspace, settings: Mapping[str, Any], step: Step, call: Call, result: Result
) -> Treated:
    """`settings` is the policy's `[output]` table."""
    if not result.replaceable:
        return Treated(result.output, result.output)
    return treat_text(
        workspace, settings, result.output, is_content=call.tool != "shell" or is_asked_for(step)
    )


def is_asked_for(call: Plan | Step) -> bool:
    """What `hdr run` printed is short already, and the steps that a dry run lists are its answer."""
    whole = any(run.words[0] == "hdr" or _is_dry(run.words) for run in call.runs if run.words)
    return call.shows_content or call.read_only or whole


def _is_dry(words: Sequence[str]) -> bool:
    return "--dry-run" in words or (words[0] in ("make", "just", "ninja") and "-n" in words)


def treat_text(
    workspace: Workspace,
    settings: Mapping[str, Any],
    text: str,
    *,
    is_content: bool,
    may_use_temp: bool = False,
) -> Treated:
    shown, masked = mask(text, workspace) if settings["mask"] else (text, 0)
    has_lines = text.count("\n") + text.count("\r") + text.count("\x1b") + text.count("\b") >= _FEWEST_LINES
    if is_content or not settings["shorten"] or not has_lines or not SHORT <= len(text) <= LONGEST:
        return Treated(text, shown, masked)
    try:
        from hdr.output import store
        from hdr.output.shorten import shorten

        original = store.as_bytes(shown if settings["mask"] else mask(text, workspace)[0])
        short = shorten(shown, store.ref_of(original), settings["drop"], settings["keep"])
        is_saved = short is not None and store.save(workspace, original, may_use_temp=may_use_temp)
    except Exception as error:  # the masks must reach the model even so
        return Treated(text, shown, masked, fault=f"{type(error).__name__}: {error}")
    return Treated(text, short if short and is_saved else shown, masked)
