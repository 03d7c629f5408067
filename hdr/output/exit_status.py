"""The line in which `hdr run` states an exit status, for harnesses that give a hook none."""

from __future__ import annotations

from hdr.util.hints import TYPE_CHECKING, Sequence

if TYPE_CHECKING:
    from hdr.effects.model import Run
    from hdr.worktree.calls import Step

_LINE_START = "[hdr run: exit status "


def status_line(status: int) -> str:
    return f"{_LINE_START}{status}]\n"


def _is_hdr_run(words: Sequence[str]) -> bool:
    return bool(words) and words[0] == "hdr" and "run" in words[1:4]


def reported_status(step: Step, output: str) -> int | None:
    """The call's exit status, if the call ends with `hdr run` and that printed one."""
    wrappers = [at for at, run in enumerate(step.runs) if _is_hdr_run(run.words)]
    if not wrappers or not _ends_the_call(step.runs[wrappers[-1]], step.runs[wrappers[-1] + 1 :]):
        return None
    stated = [part[:4].partition("]")[0] for part in output.split(_LINE_START)[1:]]
    statuses = [int(number) for number in stated if number.isascii() and number.isdigit()]
    if statuses and statuses[-1]:
        return statuses[-1]
    # With more lines than runs, the command printed one itself. The two streams come in any order, so
    # the last line may not be hdr's.
    if len(statuses) < len(wrappers) or (len(statuses) > len(wrappers) and any(statuses)):
        return None
    return 0


def _ends_the_call(wrapper: Run, later: Sequence[Run]) -> bool:
    """Whether every later run is a part of the wrapped command."""
    if not wrapper.status_visible or (len(later) > 1 and not later[0].is_wrapper):
        return False
    text = " ".join(wrapper.words)
    return all(run.words[0] in text for run in later if run.words)
