"""Replay of the histories that harnesses keep, for a person who has never installed hdr."""

import os
from collections import Counter

from hdr.effects.model import Effect, Plan
from hdr.effects.plan import plan_call
from hdr.events import Call
from hdr.gate.compiled_policy import Policy
from hdr.harnesses.transcript import PastCall, Transcript
from hdr.report.histories import Histories
from hdr.report.redaction import Redactor
from hdr.report.replay.hindsight import judge_in_hindsight
from hdr.report.replay.outcome import Outcome
from hdr.report.replay.policies import Candidate
from hdr.report.selection import Progress
from hdr.report.summary import Item
from hdr.report.times import moment_of
from hdr.util.errors import HdrError
from hdr.util.text import pluralize, truncate
from hdr.workspace import Workspace

LONGEST_SUMMARY = 300


def replay_transcripts(
    workspace: Workspace,
    candidate: Candidate,
    *,
    root: str | None,
    session: str | None,
    since: float,
    progress: Progress | None,
) -> Item:
    histories = Histories(workspace.environ, since, root)
    outcome, redactor = Outcome("transcripts", candidate), Redactor(workspace)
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
        project, policies = candidate.at(transcript.cwd)
        redactor.enter(project.root)
        calls_before = outcome.counts["calls"]
        for past in histories.calls(transcript):
            # A session that was forked or resumed can repeat the calls of the one that it came from.
            key = hash((past.id, past.time))
            if key not in seen and not 0 < moment_of(past.time) < since:
                seen.add(key)
                opaque_calls += _replay_call(
                    histories, transcript, past, project, policies, outcome, redactor
                )
        sessions_by_harness[transcript.harness] += outcome.counts["calls"] > calls_before
        outcome.counts["skipped"] += transcript.skipped
    outcome.counts["sessions"] = sessions_by_harness.total()
    outcome.notes |= dict.fromkeys(histories.problems)
    if opaque_calls:
        note = "ran programs whose changes no transcript shows; installed, hdr compares the files after each"
        outcome.notes[f"{pluralize(opaque_calls, 'call')} {note}"] = None
    return outcome.to_json() | {"by_harness": dict(+sessions_by_harness)}


def _id_starts_with(transcript: Transcript, name: str) -> bool:
    return transcript.id.startswith(name) or f"{transcript.harness}-{transcript.id}".startswith(name)


def _replay_call(
    histories: Histories,
    transcript: Transcript,
    past: PastCall,
    workspace: Workspace,
    policies: list[Policy],
    outcome: Outcome,
    redactor: Redactor,
) -> bool:
    """Adds the verdict to `outcome`, and returns whether the call is opaque."""
    try:
        call = histories.as_call(transcript, past)
        plan = plan_call(call, workspace)
        worst, best, unknown = judge_in_hindsight(
            workspace, plan.effects + _discards_in_deleted_folder(call, plan, workspace), policies
        )
    except Exception:  # One odd call among years of history must not end the replay.
        outcome.counts["skipped"] += 1
        return False
    outcome.counts["calls"] += 1
    if worst.hits:
        verdict = best if best.stops or best.name == worst.name else worst
        found = {"session": f"{transcript.harness}-{transcript.id}", "step": None, "time": past.time}
        found |= {
            "root": workspace.root,
            "summary": truncate(redactor.text(_summary(call, workspace)), LONGEST_SUMMARY),
        }
        judged = {"before": None, "after": verdict.name, "rules_before": [], "rules": verdict.rule_ids}
        unknown = unknown if best.name != worst.name else []
        outcome.add("changed" if verdict is best else "uncertain", {**found, **judged, "unknown": unknown})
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
    paths = [
        workspace.relative(os.path.join(call.cwd, path))
        for path in (*call.paths, *[e.path for e in call.edits])
    ]
    return call.command if call.tool == "shell" else " ".join([call.native_tool, *paths, *call.urls])
