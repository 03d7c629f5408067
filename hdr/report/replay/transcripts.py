"""Replay of the histories that harnesses keep, for a person who has never installed hdr."""

import os
from collections import Counter

from hdr.effects.model import Effect, Plan
from hdr.effects.plan import plan_call
from hdr.events import Call
from hdr.gate.compiled_policy import Policy, programs_of
from hdr.harnesses.transcript import PastCall, Transcript
from hdr.report.formatting import parse_time
from hdr.report.histories import Histories
from hdr.report.redaction import Redactor
from hdr.report.replay.hindsight import judge_worst_and_best
from hdr.report.replay.model import Replay, ReplayBuilder, ReplayedCall
from hdr.report.replay.policies import ReplayPolicies
from hdr.report.sessions import ProgressCallback
from hdr.util.errors import HdrError
from hdr.util.text import pluralize, truncate
from hdr.workspace import Workspace

_MAX_SUMMARY_LENGTH = 300


def replay_transcripts(
    workspace: Workspace,
    policies: ReplayPolicies,
    *,
    root: str | None,
    session: str | None,
    since: float,
    progress: ProgressCallback | None,
) -> Replay:
    histories = Histories(workspace.environ, since, root)
    replay, redactor = ReplayBuilder("transcripts", policies), Redactor(workspace)
    transcripts = [
        found for found in histories.transcripts if session is None or _id_starts_with(found, session)
    ]
    if session is not None and not transcripts:
        raise HdrError(f"no harness remembers a session {session!r}")
    sessions_by_harness: Counter[str] = Counter()
    seen, opaque_calls = set(), 0
    for done, transcript in enumerate(transcripts):
        if progress:
            progress(done, len(transcripts))
        project, applied = policies.for_project(transcript.cwd)
        redactor.use_project(project.root)
        calls_before = replay.totals["calls"]
        for past in histories.calls(transcript):
            # A session that was forked or resumed can repeat the calls of the one that it came from.
            key = hash((past.id, past.time))
            if key not in seen and not 0 < parse_time(past.time) < since:
                seen.add(key)
                opaque_calls += _replay_call(histories, transcript, past, project, applied, replay, redactor)
        sessions_by_harness[transcript.harness] += replay.totals["calls"] > calls_before
        replay.totals["skipped"] += transcript.skipped
    replay.totals["sessions"] = sessions_by_harness.total()
    for problem in histories.problems:
        policies.note(problem)
    if opaque_calls:
        note = "ran programs whose changes no transcript shows; installed, hdr compares the files after each"
        policies.note(f"{pluralize(opaque_calls, 'call')} {note}")
    return {**replay.build(), "by_harness": dict(+sessions_by_harness)}


def _id_starts_with(transcript: Transcript, name: str) -> bool:
    return transcript.id.startswith(name) or f"{transcript.harness}-{transcript.id}".startswith(name)


def _replay_call(
    histories: Histories,
    transcript: Transcript,
    past: PastCall,
    workspace: Workspace,
    policies: list[Policy],
    replay: ReplayBuilder,
    redactor: Redactor,
) -> bool:
    """Adds the verdict to `replay`, and returns whether the call is opaque."""
    try:
        call = histories.as_call(transcript, past)
        plan = plan_call(call, workspace, programs_of(policies))
        worst, best, unknown = judge_worst_and_best(
            workspace, plan.effects + _discards_in_deleted_folder(call, plan, workspace), policies
        )
    except Exception:  # One odd call among years of history must not end the replay.
        replay.totals["skipped"] += 1
        return False
    replay.totals["calls"] += 1
    if worst.hits:
        verdict = best if best.stops or best.name == worst.name else worst
        replayed: ReplayedCall = {
            "session": f"{transcript.harness}-{transcript.id}",
            "step": None,
            "time": past.time,
            "root": workspace.root,
            "summary": truncate(redactor.text(_summary(call, workspace)), _MAX_SUMMARY_LENGTH),
            "before": None,
            "after": verdict.name,
            "rules_before": [],
            "rules": verdict.rule_ids,
            "unknown": unknown if best.name != worst.name else [],
        }
        replay.add("changed" if verdict is best else "uncertain", replayed)
    return plan.opaque


def _discards_in_deleted_folder(call: Call, plan: Plan, workspace: Workspace) -> list[Effect]:
    """Git would do nothing in a folder that is gone, so the call is planned again in an unknown folder."""
    if plan.read_only or os.path.isdir(call.cwd) or not any(run.words[:1] == ["git"] for run in plan.runs):
        return []
    elsewhere = Call(
        call.id, call.tool, call.native_tool, workspace.home, command=f'cd "$(unknown)"\n{call.command}'
    )
    return [effect for effect in plan_call(elsewhere, workspace).effects if effect.kind == "discard"]


def _summary(call: Call, workspace: Workspace) -> str:
    given = [*call.paths, *(edit.path for edit in call.edits)]
    paths = [workspace.relative(os.path.join(call.cwd, path)) for path in given]
    return call.command if call.tool == "shell" else " ".join([call.native_tool, *paths, *call.urls])
