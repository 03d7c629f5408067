"""Replay of journals, with the facts that were recorded at the time."""

import os
import shlex
from typing import cast

from hdr.apply_policy import rejudge
from hdr.effects.plan import plan_call
from hdr.events import Call
from hdr.gate.compiled_policy import Policy, programs_of
from hdr.gate.record import StoredEffect, StoredFacts
from hdr.gate.verdict import VERDICTS
from hdr.harnesses.transcript import SHAPE_ERRORS
from hdr.report.journals import rule_ids
from hdr.report.replay.model import Replay, ReplayBuilder, ReplayedCall
from hdr.report.replay.policies import ReplayPolicies
from hdr.report.sessions import SessionSelection
from hdr.state.records import CallRecord
from hdr.workspace import Workspace


def replay_journals(selection: SessionSelection, policies: ReplayPolicies) -> Replay:
    replay = ReplayBuilder("journals", policies)
    for journal in selection.journals():
        replay.totals["sessions"] += 1
        for record in selection.records(journal):
            if record["type"] == "call":
                try:
                    _replay_call(journal.key, record, policies, replay)
                except SHAPE_ERRORS:
                    replay.totals["skipped"] += 1
        if not journal.is_intact:
            policies.note(f"The journal of {journal.key} is not as hdr wrote it; see `hdr report --verify`")
    return replay.build()


def _replay_call(session: str, record: CallRecord, policies: ReplayPolicies, replay: ReplayBuilder) -> None:
    root, before = record["root"], record["verdict"]
    if policies.file is None and not os.path.isdir(root):
        policies.note(f"{root} is gone, and its policy with it; name one with --policy")
        replay.totals["skipped"] += 1
        return
    workspace, applied = policies.for_project(root)
    effects = [*record.get("effects", []), *_newly_described_effects(record, workspace, applied, policies)]
    verdict, unknown = rejudge(workspace, {**record, "effects": effects}, applied)
    # An objection that goes away may have rested on what the journal lacks.
    is_no_stricter = VERDICTS.index(verdict.name) <= VERDICTS.index(before)
    replay.totals["calls"] += 1
    if verdict.name == "deny":
        unknown = []  # nothing could make it stricter
    elif verdict.name != before and [record.get("policy")] == [policy.digest for policy in applied]:
        unknown = unknown or ["what else the verdict rested on, since the policy is the same"]
    if verdict.name != before or unknown:
        call: ReplayedCall = {
            "session": session,
            "step": record.get("step"),
            "time": record["time"],
            "root": root,
            "summary": record.get("summary"),
            "before": before,
            "after": verdict.name,
            "rules_before": rule_ids(record),
            "rules": verdict.rule_ids,
            "unknown": unknown,
        }
        replay.add("uncertain" if unknown and is_no_stricter else "changed", call)


def _newly_described_effects(
    record: CallRecord, workspace: Workspace, applied: list[Policy], policies: ReplayPolicies
) -> list[StoredEffect]:
    """The effects on files that a `[[program]]` gives to the recorded runs, if the policy has changed."""
    programs, runs = programs_of(applied), cast(StoredFacts, record.get("facts", {})).get("runs", [])
    described = [
        number for number, run in enumerate(runs) if run["words"][:1] and run["words"][0] in programs
    ]
    if not described or [record.get("policy")] == [policy.digest for policy in applied]:
        return []
    if any(run["words"][:1] in (["cd"], ["pushd"]) or "remote" in run for run in runs):
        policies.note("A new [[program]] is not applied to calls that changed folder or ran elsewhere")
        return []
    known = {(effect["kind"], effect.get("path")) for effect in record.get("effects", [])}
    found: list[StoredEffect] = []
    for number in described:
        call = Call("", "shell", "", record["cwd"], command=shlex.join(runs[number]["words"]))
        for effect in plan_call(call, workspace, programs).effects:
            if effect.path and (effect.kind, effect.path) not in known:
                found.append({"kind": effect.kind, "path": effect.path, "name": effect.name, "by": number})
    return found
