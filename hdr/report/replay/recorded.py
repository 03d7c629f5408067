"""Replay of journals, with the facts that were recorded at the time."""

import os

from hdr.apply_policy import rejudge
from hdr.gate.verdict import VERDICTS
from hdr.harnesses.transcript import SHAPE_ERRORS
from hdr.report.journals import Journal, Record
from hdr.report.replay.outcome import Outcome
from hdr.report.replay.policies import Candidate
from hdr.report.selection import Selection
from hdr.report.summary import Item
from hdr.report.tally import rule_ids


def replay_journals(selection: Selection, candidate: Candidate) -> Item:
    outcome = Outcome("journals", candidate)
    for journal in selection.journals():
        outcome.counts["sessions"] += 1
        for record in selection.records(journal):
            if record["type"] == "call":
                try:
                    _replay(journal, record, candidate, outcome)
                except SHAPE_ERRORS:
                    outcome.counts["skipped"] += 1
        if not journal.is_intact:
            outcome.notes[
                f"The journal of {journal.key} is not as hdr wrote it; see `hdr report --verify`"
            ] = None
    return outcome.to_json()


def _replay(journal: Journal, record: Record, candidate: Candidate, outcome: Outcome) -> None:
    root, before = record["root"], record["verdict"]
    if candidate.file is None and not os.path.isdir(root):
        outcome.notes[f"{root} is gone, and its policy with it; name one with --policy"] = None
        outcome.counts["skipped"] += 1
        return
    workspace, policies = candidate.at(root)
    verdict, unknown = rejudge(workspace, record, policies)
    # An objection that goes away may have rested on what the journal lacks.
    is_doubtful = VERDICTS.index(verdict.name) <= VERDICTS.index(before)
    outcome.counts["calls"] += 1
    if verdict.name == "deny":
        unknown = []  # nothing could make it stricter
    elif verdict.name != before and [record.get("policy")] == [policy.digest for policy in policies]:
        unknown = unknown or ["what else the verdict rested on, since the policy is the same"]
    if verdict.name != before or unknown:
        call = {
            "session": journal.key,
            **{name: record.get(name) for name in ("step", "time", "root", "summary")},
        }
        call |= {
            "before": before,
            "after": verdict.name,
            "rules_before": rule_ids(record),
            "rules": verdict.rule_ids,
        }
        outcome.add("uncertain" if unknown and is_doubtful else "changed", call | {"unknown": unknown})
