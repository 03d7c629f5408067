"""A session's steps as `hdr log` and `hdr review` list them, from its journal and its snapshots."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from hdr.gate.policy_data import SnapshotSettings
from hdr.policy.active import active_policy
from hdr.report.journal_lines import records_after
from hdr.snapshots.model import change_kind, describe_unsaved
from hdr.snapshots.recovery.session_steps import SessionSteps, net_changes
from hdr.state.records import CallRecord, ChangedFile, ResultRecord, UndoRecord
from hdr.state.session import Session, with_present_paths
from hdr.workspace import Workspace
from hdr.worktree.changes import changed_file

_STATUS_TEXTS = {"open": "not ended", "unknown": "end not seen", "refused": "not run"}
STEP_COLOURS = {"deny": "red", "ask": "yellow", "warn": "yellow", "rewrite": "cyan", "undo": "magenta"}
CHANGE_LETTERS = {"added": ("A", "green"), "modified": ("M", "cyan"), "deleted": ("D", "red")}
ORIGIN_NOTES = {"git": "  (by Git)", "unknown": "  (by the call or a person)"}


def snapshot_settings(workspace: Workspace) -> SnapshotSettings:
    return active_policy(workspace).settings["snapshots"]


def step_records(session: Session) -> Iterator[CallRecord | ResultRecord | UndoRecord]:
    """Yield the journal's records that begin or end a step."""
    moves = session.moves()
    for stored, _ in records_after(session.journal_path, 0):
        if not stored or "step" not in stored:
            continue
        record = with_present_paths(stored, moves)
        if record["type"] == "call" or record["type"] == "result" or record["type"] == "undo":
            yield record


@dataclass
class LoggedStep:
    step: int
    time: str | None = None
    tool: str | None = None
    call: str = ""
    verdict: str | None = None
    status: str = "open"
    exit: int | None = None
    rules: list[str] = field(default_factory=list)
    snapshot: str = "none"
    gaps: list[str] = field(default_factory=list)
    changes: list[ChangedFile] = field(default_factory=list)
    undone_by: list[int] = field(default_factory=list)
    undoes: list[int] | None = None  # None unless the step is an undo
    approved: bool = False  # hdr asked, and a person allowed the call
    reason: str = ""  # what the agent was told, if a rule spoke

    @property
    def label(self) -> str:
        return "undo" if self.undoes is not None else self.verdict or "unseen"

    @property
    def notes(self) -> list[str]:
        notes = [*self.rules, "approved"] if self.approved else list(self.rules)
        if self.status != "ok" and self.label != "deny":
            notes.append(f"exit {self.exit}" if self.exit else _STATUS_TEXTS.get(self.status, self.status))
        return notes + [f"undone by {undo}" for undo in self.undone_by]

    def as_json(self) -> dict[str, object]:
        left_out = ("reason", "undoes") if self.undoes is None else ("reason",)
        return {name: value for name, value in vars(self).items() if name not in left_out}


def _steps_in_journal(session: Session) -> dict[int, LoggedStep]:
    steps: dict[int, LoggedStep] = {}
    for line in step_records(session):
        step = steps.setdefault(line["step"], LoggedStep(line["step"], line["time"]))
        step.approved |= bool(line.get("approved"))
        if line["type"] == "call":
            step.tool, step.verdict = line.get("tool"), line.get("verdict")
            step.call, step.reason = line.get("summary", ""), line.get("reason", "")
            step.rules = [rule["id"] for rule in line.get("rules", [])]
            step.status = "refused" if step.verdict == "deny" else step.status
            continue
        step.changes += [change for change in line.get("changes", []) if change not in step.changes]
        if line["type"] == "undo":
            step.call, step.undoes, step.status = "hdr undo", line.get("undoes", []), "ok"
        else:
            step.status, step.exit = line.get("status", step.status), line.get("exit", step.exit)
            step.snapshot, step.gaps = line.get("snapshot", step.snapshot), line.get("gaps", step.gaps)
    return steps


def logged_steps(saved: SessionSteps) -> list[LoggedStep]:
    """The journal is completed from the snapshot store, which has every changed file and unfinished steps."""
    steps, taken_back = _steps_in_journal(saved.session), saved.undone_steps()
    by_step = defaultdict(list)
    for record in saved.records:
        by_step[record.step].append(record)
    for number, records in by_step.items():
        step, last = steps.setdefault(number, LoggedStep(number)), records[-1]
        changes = net_changes(records)
        origins = {path: record.origin_of(path) for record in records for path in record.changes}
        step.changes = [
            changed_file(path, change_kind(pair), origins.get(path, "call")) for path, pair in changes.items()
        ]
        step.call = step.call or last.label
        step.snapshot, step.gaps = last.status, describe_unsaved(last.unsaved)
        step.undone_by = sorted({undo for undos in taken_back.get(number, {}).values() for undo in undos})
        if last.undoes:
            step.call, step.undoes = last.label, last.undoes
            step.status = "ok" if last.finished else "failed"
    return [steps[number] for number in sorted(steps)]
