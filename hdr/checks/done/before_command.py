"""`before` in a `[[done]]`: the check is due before certain commands too, such as `git push`."""

from __future__ import annotations

from hdr.checks.done.commands import is_whole_run, required_runs
from hdr.checks.done.progress import Progress
from hdr.effects.model import CHANGING_KINDS, Effect, Plan, Run
from hdr.gate.compiled_policy import Done
from hdr.state.session import Session
from hdr.util.hints import Sequence
from hdr.util.paths import is_under
from hdr.util.text import short_list
from hdr.workspace import Workspace
from hdr.worktree.files import ignored_or_cached


def predict_unchecked(
    workspace: Workspace, session: Session, plan: Plan, check: Done, run: Run
) -> list[Effect]:
    """The effect for the gate, if the check would not have passed by the time that `run` starts."""
    if run.remote or not is_under(run.folder or workspace.root, workspace.root):
        return []
    earlier = plan.effects[: next(index for index, each in enumerate(plan.effects) if each.by is run)]
    state = Progress(workspace, session).state_of(check)
    passes_at = _position_of_check(workspace, check, earlier)
    if changed := _changed_files(workspace, check, earlier[passes_at or 0 :]):
        problem = f"this call changes {short_list(changed)}, and `{check.command}` must pass after that"
    elif passes_at is not None or not state.paths or state.status in ("passed", "unknown"):
        return []
    elif state.status == "failed":
        problem = f"`{check.command}` failed on the files as they now are"
    else:
        why = f" ({state.why})" if state.why else ""
        problem = f"you changed {short_list(state.paths)}, and `{check.command}` has not passed since{why}"
    return [Effect("act", name="session.unchecked", detail=f"{problem} (check {check.id})", by=run)]


def _position_of_check(workspace: Workspace, check: Done, effects: Sequence[Effect]) -> int | None:
    """Where the call itself last runs the check, if its failure would end the call: `pytest && git push`."""
    runs = {
        index: e.by for index, e in enumerate(effects) if e.kind == "run" and e.by and e.by.status_visible
    }
    positions = [
        max((index for index, run in runs.items() if is_whole_run(workspace, wanted, run)), default=-1)
        for wanted in required_runs(workspace, check.command)
    ]
    return min(positions) if positions and min(positions) >= 0 else None


def _changed_files(workspace: Workspace, check: Done, effects: Sequence[Effect]) -> list[str]:
    """The files of the check that these effects name. What Git or the check itself writes is left out."""
    own = required_runs(workspace, check.command)
    paths = {
        workspace.relative(effect.path): None
        for effect in effects
        if effect.kind in CHANGING_KINDS and effect.path and is_under(effect.path, workspace.root)
        if not (effect.by and effect.by.words[0] in ("git", "tee"))
        if not (
            effect.by and any(is_whole_run(workspace, wanted, effect.by.with_callers[-1]) for wanted in own)
        )
    }
    covered = [path for path in paths if not check.when or check.when.matches(path)]
    ignored = ignored_or_cached(workspace, covered)
    return [path for path in covered if path not in ignored]
