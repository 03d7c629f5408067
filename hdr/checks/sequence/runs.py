"""A session's test runs: how the latest ones ended and on which files, and the failures that still stand."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from hdr.checks import notify
from hdr.checks.done.commands import plan_of
from hdr.checks.protocol import EndedCall, Notes
from hdr.checks.sequence.files import part_of, stem_of
from hdr.checks.sequence.rules import FALSE_CLAIM
from hdr.checks.sequence.session_files import SessionFiles, Versions
from hdr.checks.sequence.statements import is_source
from hdr.checks.test_runs.outcome import EndedCommands, Outcome, Status
from hdr.events import Call
from hdr.secrets.masking import redact
from hdr.snapshots.model import StoredVersion
from hdr.state.home import path_key
from hdr.state.notices import OpenNotices
from hdr.state.records import ActivityRecord
from hdr.state.session import Session
from hdr.util.paths import is_under
from hdr.workspace import Workspace
from hdr.worktree.movement import git_subcommand

_MAX_RUNS, _MAX_FAILURES = 6, 10
# With one of these in its call, a run may have been on other files than those that the call left.
_SWAP_FILES = ("stash", "checkout", "restore", "switch", "bisect")


@dataclass
class TestRun:
    label: str
    status: Status
    versions: dict[str, StoredVersion]  # of the files that the session had changed

    def ran_on(self, versions: Versions) -> bool:
        # JSON has turned the stored versions into lists.
        own, other = ({path: tuple(each[path] or ()) for path in each} for each in (self.versions, versions))
        return own == other


@dataclass
class Failure:
    label: str
    folder: str  # where it ran
    tests: list[str]  # this and the next two are as in `Outcome`
    files: list[str]
    operands: list[str]

    def is_about(self, path: str, text: str) -> bool:
        """Whether a test of this file failed. If the output names none, any that the command ran may have."""
        if any(_names_file(name, path) for name in self.files):
            return True
        if any(_is_test_file(name) for name in self.files):
            return False
        if self.tests:
            # Minitest makes `test_adds_up` of `test "adds up"`.
            return any(
                name in text or name.removeprefix("test_").replace("_", " ") in text for name in self.tests
            )
        selected = [name.partition("::")[0] for name in self.operands]
        selected = [name for name in selected if _is_test_file(name) and is_source(name)]
        return not selected or any(_names_file(name, path) for name in selected)

    def is_ended_by(self, passed: Outcome, folder: str) -> bool:
        """Whether a run that passed has run the failing tests too."""
        if not is_under(self.folder, folder):
            return not passed.operands and self._is_all_under([folder])
        selectors = [name.rpartition("::")[2].strip("^$") for name in passed.operands]
        words = [word for selector in selectors for word in selector.replace(" or ", "|").split("|")]
        if self.tests and all(any(word in test for word in words) for test in self.tests):
            return True
        if self._is_all_under([os.path.join(folder, name.removesuffix("...")) for name in passed.operands]):
            return True
        names = {os.path.basename(name) for name in passed.operands}
        has_files = bool(self.files) and names.issuperset(map(os.path.basename, self.files))
        return not passed.operands or set(passed.operands) == set(self.operands) or has_files

    def _is_all_under(self, folders: list[str]) -> bool:
        files = [os.path.normpath(os.path.join(self.folder, name)) for name in self.files]
        return bool(files) and all(
            any(is_under(file, os.path.normpath(folder)) for folder in folders) for file in files
        )


def _names_file(name: str, path: str) -> bool:
    """A runner gives a path from any folder, or a class."""
    if not is_source(name):
        return name == stem_of(path)
    name = os.path.normpath(name)
    return f"/{path}".endswith(f"/{name}") or name.endswith(f"/{path}")


def _is_test_file(name: str) -> bool:
    return part_of(name.lstrip("./") if "." in name else f"{name}.java") == "test"


@dataclass
class RunHistory:
    """The document `runs/TREE.json` in a session's state."""

    runs: list[TestRun] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    claimed: str = ""  # a digest of the files about which the agent was last told that its claim is false

    @classmethod
    def load(cls, workspace: Workspace, session: Session) -> "RunHistory":
        stored = (session.folder / "runs").read_or_empty(_file_name(workspace))
        runs = [TestRun(**fields) for fields in stored.get("runs", [])]
        return cls(
            runs, [Failure(**fields) for fields in stored.get("failures", [])], stored.get("claimed", "")
        )

    def save(self, workspace: Workspace, session: Session) -> None:
        self.runs, self.failures = self.runs[-_MAX_RUNS:], self.failures[-_MAX_FAILURES:]
        (session.folder / "runs").write(_file_name(workspace), asdict(self))
        session.data["tests_fail"] = bool(self.failures)


def _file_name(workspace: Workspace) -> str:
    return f"{path_key(workspace.root)}.json"


def note_run(workspace: Workspace, session: Session, ended: EndedCall, notes: Notes) -> None:
    if not (ended.call and ended.result and (outcome := _outcome_of(workspace, ended))):
        return
    history, files, step = RunHistory.load(workspace, session), SessionFiles(workspace, session), ended.step
    versions = files.versions_now()
    if ended.changes.changes:
        later = set(_written_after_the_run(workspace, ended.call)).intersection(ended.changes.paths())
        versions |= {path: files.histories[path]["before"] for path in later & files.histories.keys()}
    last = history.runs[-1] if history.runs else None
    if not outcome.may_have_passed and last and last.status == "failed" and last.ran_on(versions):
        return  # `npm run check` may only lint, so the failure stands
    history.runs.append(TestRun(step.label, outcome.status, versions))
    folder = next((run.folder for run in reversed(step.runs) if run.opaque and run.folder), workspace.root)
    if outcome.status == "failed":
        named = (outcome.tests, outcome.files, outcome.operands)
        failure = Failure(step.label, folder, *[[redact(text, workspace) for text in each] for each in named])
        history.failures = [each for each in history.failures if each.label != step.label] + [failure]
    elif outcome.status == "passed":
        history.failures = [each for each in history.failures if not each.is_ended_by(outcome, folder)]
        history.claimed = ""
        for notice in OpenNotices(workspace.tree_state).all(FALSE_CLAIM.id):
            notify.close(workspace, notice, "cleared", notes if notice.session == session.key else None)
    history.save(workspace, session)
    if outcome.status != "unknown" or outcome.is_test_command:
        record: ActivityRecord = {
            "type": "activity",
            "step": step.number,
            "kind": "tests",
            "name": step.label,
        }
        failing = [failure.label for failure in history.failures]
        notes.records.append({**record, "status": outcome.status, "still_failing": failing})


def _outcome_of(workspace: Workspace, ended: EndedCall) -> Outcome | None:
    call, result, runs = ended.call, ended.result, ended.step.runs
    if call is None or result is None:
        return None
    if call.tool != "shell":
        return Outcome("unknown", "another tool may have run tests", may_have_passed="test" in call.tool)
    outcome = EndedCommands(workspace, call, result).of_tests()
    is_elsewhere = not any(run.opaque and is_under(run.cwd or workspace.root, workspace.root) for run in runs)
    may_be_other_files = is_elsewhere or any(git_subcommand(run) in _SWAP_FILES for run in runs)
    return Outcome("unknown", "it may have run on other files") if outcome and may_be_other_files else outcome


def _written_after_the_run(workspace: Workspace, call: Call) -> Iterator[str]:
    """As by `pytest && sed -i ...`."""
    for effect in reversed(plan_of(workspace, call).effects):
        if effect.by is None or effect.by.opaque:
            return
        if effect.kind in ("write", "delete") and effect.path and effect.by.words[:1] != ["tee"]:
            yield workspace.relative(effect.path)
