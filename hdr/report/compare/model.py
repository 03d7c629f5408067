"""Builds a comparison of two sessions. Its fields are those of `hdr compare --json`."""

import os
from dataclasses import dataclass

from hdr.report import model
from hdr.report.build import build_report
from hdr.report.compare.files import FileDifference, FinalFiles, difference
from hdr.report.formatting import ReaderShell, parse_time
from hdr.report.journals import Journal
from hdr.report.redaction import Redactor
from hdr.report.sessions import SessionFilter, select
from hdr.snapshots.recovery.clone import fork_origin
from hdr.state.records import Record
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.workspace import Workspace

COMPARISON_VERSION = 1


@dataclass
class ComparedStep:
    step: int
    tool: str
    call: str
    verdict: str
    status: str | None = None  # None if it has no result

    def is_like(self, other: "ComparedStep") -> bool:
        """Harnesses name their tools differently, so an edit is known by its files."""
        if self.tool != "shell" and other.tool != "shell":
            calls = [(each.tool, each.call.partition(" ")[2]) for each in (self, other)]
        else:
            calls = [(each.tool, each.call) for each in (self, other)]
        return calls[0] == calls[1] and (self.verdict, self.status) == (other.verdict, other.status)


@dataclass
class ComparedSession:
    session: str  # its key
    harness: str
    root: str
    seconds: float
    prompt: str | None  # the first
    last_message: str | None
    totals: model.Totals
    checks: list[model.CheckRow]
    test_runs: list[model.ActivityRow]
    stopped: list[model.StoppedCall]
    warnings: dict[str, int]  # by rule
    needs_you: list[model.Need]
    commits: list[model.ActivityRow]
    pushes: list[model.ActivityRow]
    steps: list[ComparedStep]
    forked_after: int | None = None  # the step of the other session from which its work tree was made
    first_different_step: int | None = None  # None if it has no step after the common ones


@dataclass
class Comparison:
    version: int
    a: ComparedSession
    b: ComparedSession
    common_steps: int
    files: FileDifference


def compare(workspace: Workspace, first: str, second: str, shell: ReaderShell) -> Comparison:
    a, b = _read_session(workspace, first, shell), _read_session(workspace, second, shell)
    if a.session == b.session:
        raise HdrError(
            f"both names mean the session {a.session}", hint="`hdr report --all` lists the sessions."
        )
    common = _find_where_they_part(workspace, a, b)
    return Comparison(COMPARISON_VERSION, a, b, common, _file_difference(workspace, a, b))


def _read_session(workspace: Workspace, name: str, shell: ReaderShell) -> ComparedSession:
    steps: dict[int, ComparedStep] = {}
    redactor = Redactor(workspace)

    def note_step(_: Journal, record: Record) -> None:
        if record["type"] == "call" and "step" in record:
            redactor.use_project(record.get("root", ""))
            call = redactor.text(record.get("summary", ""))
            steps[record["step"]] = ComparedStep(
                record["step"], record.get("tool", ""), call, record.get("verdict", "")
            )
        elif record["type"] == "result" and (step := steps.get(record.get("step", 0))):
            step.status = step.status or record.get("status")

    report = build_report(workspace, select(workspace, SessionFilter(name, 0, True)), shell, note_step)
    if not report["sessions"]:
        raise HdrError(
            f"the session {name!r} has no journal that can be read", hint="See `hdr report --verify`."
        )
    row = report["sessions"][0]
    redactor.use_project(row["root"])
    shown = redactor.value(report)
    return ComparedSession(
        session=row["session"],
        harness=row["harness"],
        root=row["root"],
        seconds=round(parse_time(row["time"]) - parse_time(row["started"]), 1),
        prompt=next((prompt["text"] for prompt in shown["prompts"]), None),
        last_message=next((message["text"] for message in shown["last_messages"]), None),
        totals=shown["totals"],
        checks=shown["checks"],
        test_runs=shown["test_runs"],
        stopped=shown["stopped"],
        warnings={rule["rule"]: rule["warn"] for rule in shown["by_rule"] if rule["warn"]},
        needs_you=shown["needs_you"],
        commits=shown["commits"],
        pushes=[push for push in shown["pushes"] if push["status"] == "done"],
        steps=list(steps.values()),
    )


def _find_where_they_part(workspace: Workspace, a: ComparedSession, b: ComparedSession) -> int:
    """Return how many steps are alike. A fork's first step is set beside the step after the fork."""
    rests = [a.steps, b.steps]
    for index, (fork, source) in enumerate(((b, a), (a, b))):
        origin = fork_origin(Workspace(fork.root, workspace.environ)) if os.path.isdir(fork.root) else None
        if origin and origin[0] == source.session:
            fork.forked_after = origin[1]
            rests[index] = [step for step in source.steps if step.step > origin[1]]
    pairs = list(zip(*rests, strict=False))
    common = next((count for count, (one, other) in enumerate(pairs) if not one.is_like(other)), len(pairs))
    for session, rest in zip((a, b), rests, strict=True):
        session.first_different_step = rest[common].step if common < len(rest) else None
    return common


def _file_difference(workspace: Workspace, a: ComparedSession, b: ComparedSession) -> FileDifference:
    sides = []
    for label, each in (("A", a), ("B", b)):
        try:
            sides.append(FinalFiles(workspace, Session(workspace.state, each.session), each.root))
        except HdrError as error:
            return FileDifference(why_unknown=f"for session {label}, {error.message}")
    return difference(*sides)
