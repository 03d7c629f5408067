"""Filters a call's output before the model reads it: masks its secrets, and shortens it if it is long."""

from __future__ import annotations

from hdr.secrets.masking import mask
from hdr.state.home import digest
from hdr.util.hints import TYPE_CHECKING, Callable, Sequence
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.effects.model import Plan
    from hdr.events import Call, Event, Result
    from hdr.gate.policy_data import OutputSettings
    from hdr.state.session import Session
    from hdr.worktree.calls import Step

MIN_CHARACTERS = 1500  # shorter output is not worth shortening
MAX_CHARACTERS = 20_000_000  # longer output would take a hook past its deadline
_MIN_LINES = 12


class FilteredOutput:
    """What the model reads of one output."""

    def __init__(self, original: str, text: str, masked: int = 0) -> None:
        self.bytes_before = self.bytes_after = len(original.encode(errors="replace"))
        self.text: str | None = None  # None if nothing changed
        self.unshortened = text
        self.masked = masked  # how many secrets
        self.fault = ""  # why shortening failed
        if text != original:
            self.replace_with(text)

    def replace_with(self, text: str) -> None:
        self.text, self.bytes_after = text, len(text.encode(errors="replace"))


def filter_result(
    workspace: Workspace,
    settings: OutputSettings,
    step: Step,
    call: Call,
    result: Result,
    on_masked: Callable[[str], None] | None = None,
) -> FilteredOutput:
    if not result.replaceable:
        return FilteredOutput(result.output, result.output)
    is_content = call.tool != "shell" or is_requested_content(step)
    return filter_text(workspace, settings, result.output, is_content=is_content, on_masked=on_masked)


def filter_repeat(
    workspace: Workspace,
    settings: OutputSettings,
    session: Session,
    event: Event,
    step: Step,
    filtered: FilteredOutput,
) -> None:
    """Replaces the text of `filtered` if the model has just read the same, or nearly, from this command."""
    call, result = event.call, event.result
    # No harness is known to tell a hook when it compacts a subagent's context.
    if not (call and result and call.tool == "shell") or event.subagent:
        return
    key = digest(f"{event.transcript}\0{call.cwd}\0{call.command}")[:16]
    is_wanted = settings["shorten"] and settings["repeats"] and len(result.output) >= MIN_CHARACTERS
    is_read_whole = result.replaceable and not (result.may_be_cut or result.still_running)
    has_status = result.exit_status is not None
    if is_wanted and is_read_whole and has_status and not is_requested_content(step):
        from hdr.output.repeats import RepeatFilter

        # What the model reads is saved for the next run, so it must hold no secret.
        if settings["mask"] or not mask(result.output, workspace)[1]:
            repeats, shown = RepeatFilter(workspace, session, step, key), filtered.text or result.output
            if text := repeats.replacement(event, result, shown, filtered.unshortened, settings["keep"]):
                filtered.replace_with(text)
            return
    session.forget_outputs(key)  # a reference always means the command's last run


def is_requested_content(call: Plan | Step) -> bool:
    """Whether the output is the answer that the agent asked for, which is never shortened."""
    if call.shows_content or call.read_only:
        return True
    # The output of `hdr run` is short already, and the steps that a dry run lists are its answer.
    return any(run.words[0] == "hdr" or _is_dry_run(run.words) for run in call.runs if run.words)


def _is_dry_run(words: Sequence[str]) -> bool:
    if "--dry-run" in words:
        return True
    if "-n" not in words:
        return False
    from hdr.programs.catalogue import word_list

    return words[0] in word_list("build_tools_with_dry_run")


def filter_text(
    workspace: Workspace,
    settings: OutputSettings,
    text: str,
    *,
    is_content: bool,
    may_use_temp: bool = False,
    on_masked: Callable[[str], None] | None = None,
) -> FilteredOutput:
    """With `is_content`, only masks. `may_use_temp` lets the original be saved in a temporary folder.

    If there are secrets, `on_masked` gets the masked text before shortening starts, which can be slow.
    """
    shown, masked = mask(text, workspace) if settings["mask"] else (text, 0)
    filtered = FilteredOutput(text, shown, masked)
    if masked and on_masked:
        on_masked(shown)
    # Redrawn text has lines too, which end in a carriage return, an escape code or a backspace.
    line_count = sum(map(text.count, "\n\r\x1b\b"))
    is_long = line_count >= _MIN_LINES and MIN_CHARACTERS <= len(text) <= MAX_CHARACTERS
    if is_content or not settings["shorten"] or not is_long:
        return filtered
    try:
        from hdr.output import originals
        from hdr.output.shortening.shorten import shorten

        original = originals.as_bytes(shown if settings["mask"] else mask(text, workspace)[0])
        short = shorten(shown, originals.ref_of(original), settings["drop"], settings["keep"])
        is_saved = short is not None and originals.save(workspace, original, may_use_temp=may_use_temp)
    except Exception as error:  # the masks must reach the model even so
        filtered.fault = f"{type(error).__name__}: {error}"
        return filtered
    if short and is_saved:
        filtered.replace_with(short)
    return filtered
