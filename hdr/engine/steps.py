"""Makes the step that hdr remembers of a call."""

from __future__ import annotations

import time

from hdr.effects.model import Run
from hdr.engine.describe import Describer
from hdr.step import Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.model import Plan
    from hdr.engine.turn import Turn
    from hdr.events import Call

_MOST_RUNS = 50


def step_of(turn: Turn, call: Call, plan: Plan, number: int, command: str | None = None) -> Step:
    """`command` is the rewritten one. A step is kept on disk, so it holds no secret."""
    describer = Describer(turn.workspace)
    return Step(
        turn.session.key,
        call.id,
        number,
        describer.clean(" ".join(describer.summary(call, plan, command).split()), 100),
        time.time(),
        read_only=plan.read_only,
        opaque=plan.opaque,
        background=plan.background or call.background,
        shows_content=plan.shows_content,
        targets=plan.targets,
        runs=[_kept(run, describer) for run in plan.runs[:_MOST_RUNS]],
    )


def _kept(run: Run, describer: Describer) -> Run:
    flags = [flag.partition("=")[0] for flag in sorted(set(run.flags))]
    return Run(**{**vars(run), "words": describer.words(run), "flags": flags})
