"""Replay of the histories that harnesses keep, for a person who has never installed hdr."""

import os
from collections import Counter
from typing import Any

from hdr.effects.model import Effect, Plan
from hdr.effects.plan import plan_call
from hdr.events import Call
from hdr.gate.compiled_policy import Policy
from hdr.harnesses.adapters import decode
from hdr.report.redaction import Redactor
from hdr.report.replay.hindsight import judge_in_hindsight
from hdr.report.replay.outcome import Outcome
from hdr.report.replay.policies import Candidate
from hdr.report.selection import Progress
from hdr.report.summary import Item
from hdr.report.times import moment_of
from hdr.report.transcripts.model import PastCall, Transcript
from hdr.report.transcripts.readers import Histories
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
    histories, outcome, redactor = (
        Histories(workspace.environ, since, root),
        Outcome("transcripts", candidate),
        Redactor(workspace),
    )
    transcripts = [found for found in histories.transcripts if session is None or _is_named(found, session)]
    if session is not None and not transcripts:
        raise HdrError(f"no harness remembers a session {session!r}")
    harnesses: Counter[str] = Counter()
    seen, opaque = set(), 0
    for done, transcript in enumerate(transcripts):
        if progress:
            progress(done, len(transcripts))
        project, policies = candidate.at(transcript.cwd)
        redactor.enter(project.root)
        before = outcome.counts["calls"]
        for past in histories.calls(transcript):
            # A session that was forked or resumed can repeat the calls of the one that it came from.
            mark = hash((past.id, past.time))
            if mark not in seen and not 0 < moment_of(past.time) < since:
                seen.add(mark)
                opaque += _replay(transcript, past, project, policies, outcome, redactor)
        harnesses[transcript.harness] += outcome.counts["calls"] > before
        outcome.counts["skipped"] += transcript.skipped
    outcome.counts["sessions"] = harnesses.total()
    outcome.notes |= dict.fromkeys(histories.problems)
    if opaque:
        note = "ran programs whose changes no transcript shows; installed, hdr compares the files after each"
        outcome.notes[f"{pluralize(opaque, 'call')} {note}"] = None
    return outcome.to_json() | {"by_harness": dict(+harnesses)}


def _is_named(transcript: Transcript, name: str) -> bool:
    return transcript.id.startswith(name) or f"{transcript.harness}-{transcript.id}".startswith(name)


def _replay(
    transcript: Transcript,
    past: PastCall,
    workspace: Workspace,
    policies: list[Policy],
    outcome: Outcome,
    redactor: Redactor,
) -> bool:
    """Returns whether the call is opaque."""
    try:
        call = decode(transcript.harness, _payload(transcript, past), workspace.environ).call
        if call is None:
            raise ValueError("no call")
        plan = plan_call(call, workspace)
        worst, best, unknown = judge_in_hindsight(
            workspace, plan.effects + _in_lost_repository(call, plan, workspace), policies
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


def _in_lost_repository(call: Call, plan: Plan, workspace: Workspace) -> list[Effect]:
    """In a folder that is gone git would now do nothing, so it is planned for one that is unknown."""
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


def _payload(transcript: Transcript, past: PastCall) -> dict[str, Any]:
    """The event that the harness would have sent before the call."""
    if transcript.harness == "opencode":
        about = {"tool": past.tool, "sessionID": transcript.id, "callID": past.id}
        return {
            "hook": "tool.execute.before",
            "input": about,
            "output": {"args": past.arguments},
            "directory": past.cwd,
        }
    if transcript.harness == "pi":
        event = {"toolName": past.tool, "toolCallId": past.id, "input": past.arguments}
        return {"hook": "tool_call", "event": event, "ctx": {"cwd": past.cwd, "sessionId": transcript.id}}
    return {
        "hook_event_name": "BeforeTool" if transcript.harness == "gemini" else "PreToolUse",
        "session_id": transcript.id,
        "cwd": past.cwd,
        "workspace_cwd": transcript.cwd,
        "tool_name": past.tool,
        "tool_input": past.arguments,
        "tool_use_id": past.id,
    }
