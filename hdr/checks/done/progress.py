"""What a session has changed, and how its runs of each check's command ended on those files."""

from __future__ import annotations

import os

from hdr.checks.done.commands import required_runs
from hdr.checks.done.task import current_task
from hdr.effects.model import Run
from hdr.gate.compiled_policy import Done
from hdr.policy.active import active_policy
from hdr.secrets.masking import redact
from hdr.state.home import digest, path_key
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING, Iterable, Sequence, fast_dataclass
from hdr.util.paths import read_bytes
from hdr.workspace import Workspace
from hdr.worktree.calls import Step
from hdr.worktree.files import ignored_or_cached

if TYPE_CHECKING:
    from hdr.state.records import CheckRecord, CheckStatus

    Outcome = tuple[CheckStatus, str]  # with the reason

_MAX_HASHED_BYTES = 8 << 20
_MAX_OUTCOMES = 20
_MAX_KEYS = 200
_OUT_OF_DATE = "files changed after its last run"
_BEST_TO_WORST = ("passed", "unknown", "not-run", "failed")
# Each entry of the file `changed` is one of these characters and a path.
BY_AGENT, BY_GIT, UNCONFIRMED = "+", "=", "?"  # unconfirmed: a call named it, and snapshots are off


@fast_dataclass
class CheckState:
    """One check, on the files as they are now."""

    check: Done
    status: CheckStatus
    why: str
    paths: list[str]  # the agent's changes that make the check due
    files_digest: str

    @property
    def key(self) -> str:
        return digest(_name_of(self.check) + self.files_digest)[:24]


class Progress:
    """What one session has changed in a work tree while it had checks, and how its runs of them ended."""

    def __init__(self, workspace: Workspace, session: Session) -> None:
        self.workspace, self._session = workspace, session
        self._folder = session.folder / "done" / path_key(workspace.root)
        self._changed: dict[str, bool] | None = None
        self._last_change_time = _modified_at(self._folder.file("changed"))
        stored = self._folder.read_or_empty("runs.json")
        # By command, and then by the digest of the files that it ran on.
        self._outcomes: dict[str, dict[str, Outcome]] = stored.get("runs", {})
        self._blocked: list[str] = stored.get("told", [])  # a check blocks once for each state of its files
        self._changes_at_last_stop: dict[str, int] = stored.get("counts", {})  # by check
        self._hinted: list[str] = stored.get("hinted", [])  # the agent was told how to make a run count
        self._dismissed: list[str] = stored.get("dismissed", [])  # by a person
        self._due: dict[str, bool] = stored.get("due", {})  # by check: what its last journal line said

    def save(self) -> None:
        keys = {"told": self._blocked, "hinted": self._hinted, "dismissed": self._dismissed}
        latest = {name: listed[-_MAX_KEYS:] for name, listed in keys.items()}
        by_check = {"counts": self._changes_at_last_stop, "due": self._due}
        self._folder.write("runs.json", {"runs": self._outcomes, **latest, **by_check})

    @property
    def is_started(self) -> bool:
        return self._folder.has("runs.json")

    def was_due(self, check: Done) -> bool:
        return self._due.get(_name_of(check), False)

    def journal_record(self, state: CheckState, step: int | None) -> CheckRecord:
        """Whether the line says that the check is due is remembered."""
        self._due[_name_of(state.check)] = bool(state.paths)
        return {
            "type": "check",
            "id": state.check.id,
            "command": redact(state.check.command),
            "status": state.status,
            "step": step,
            "due": bool(state.paths),
            "dismissed": state.key in self._dismissed,
        }

    def dismiss(self, state: CheckState) -> None:
        """The check needs nobody, and blocks no stop, until its files change again."""
        self._dismissed.append(state.key)
        self._blocked.append(state.key)

    def is_first_hint(self, state: CheckState) -> bool:
        """True once for each state of a check's files."""
        if state.key in self._hinted:
            return False
        self._hinted.append(state.key)
        return True

    def note_changes(self, paths: Sequence[str], prefix: str) -> None:
        if paths:
            self._folder.append_bytes("changed", b"".join([os.fsencode(f"{prefix}{p}\0") for p in paths]))

    def changed_files(self, check: Done) -> dict[str, bool]:
        """The files that a check covers and that now differ, and for each whether the agent changed it."""
        if self._changed is None:
            from hdr.snapshots.file_history import still_changed

            entries = set(self._entries())
            noted = sorted({entry[1:] for entry in entries})
            ignored = ignored_or_cached(self.workspace, noted)
            differing = set(still_changed(self.workspace, self._session, set(noted) - ignored))
            paths = sorted({e[1:] for e in entries if e[0] == UNCONFIRMED or e[1:] in differing})
            by_agent = {entry[1:] for entry in entries if entry[0] != BY_GIT}
            self._changed = {path: path in by_agent for path in paths if path not in ignored}
        when = check.when
        return {path: own for path, own in self._changed.items() if not when or when.matches(path)}

    def changed_during(self, step: Step, paths: Iterable[str]) -> bool:
        """Whether another call, such as a subagent's, changed one of these while the step ran."""
        times = (_modified_at(f"{self.workspace.root}/{path}") for path in paths)
        return self._last_change_time > step.started and any(time > step.started for time in times)

    def note_run(self, check: Done, required: Run, outcome: Outcome, *, is_certain: bool) -> None:
        """An uncertain outcome does not replace that of an earlier run on the same files."""
        outcomes = self._outcomes.setdefault(_command_key(check, required), {})
        files = self._files_digest(check)
        if is_certain or files not in outcomes or outcomes[files][0] == "not-run":
            outcomes.pop(files, None)
            outcomes[files] = outcome
        for oldest in list(outcomes)[:-_MAX_OUTCOMES]:
            del outcomes[oldest]

    def state_of(self, check: Done) -> CheckState:
        """If a check's command starts several programs, the worst of their outcomes counts."""
        files = self._files_digest(check)
        outcomes: list[Outcome] = []
        for required in required_runs(self.workspace, check.command):
            known = self._outcomes.get(_command_key(check, required), {})
            outcomes.append(known.get(files) or ("not-run", _OUT_OF_DATE if known else ""))
        outcomes = outcomes or [("unknown", "it is unreadable")]
        status, why = max(outcomes, key=lambda outcome: _BEST_TO_WORST.index(outcome[0]))
        by_agent = [path for path, own in self.changed_files(check).items() if own]
        return CheckState(check, status, why, by_agent, files)

    def should_block(self, state: CheckState) -> bool:
        """Whether a check that is due blocks this stop. The answer is remembered."""
        name, files = _name_of(state.check), self.changed_files(state.check)
        changes = sum(entry[0] != BY_GIT and entry[1:] in files for entry in self._entries())
        # If the agent has changed nothing since it last stopped, it was a person who changed the files.
        agent_changed_files = self._changes_at_last_stop.get(name) != changes
        self._changes_at_last_stop[name] = changes
        is_unmet = state.status == "failed" or (state.status == "not-run" and agent_changed_files)
        if not is_unmet or state.key in self._blocked:
            return False
        self._blocked.append(state.key)
        return True

    def _entries(self) -> list[str]:
        return os.fsdecode(self._folder.read_bytes("changed") or b"").split("\0")[:-1]

    def _files_digest(self, check: Done) -> str:
        ids = [path + _content_id(f"{self.workspace.root}/{path}") for path in self.changed_files(check)]
        return digest("".join(ids))[:24]


def checks_in_force(workspace: Workspace) -> list[Done]:
    task = current_task(workspace)
    commands = task["checks"] if task else []
    ids = ["task"] if len(commands) == 1 else [f"task-{number + 1}" for number in range(len(commands))]
    of_task = [Done({"id": id, "command": command}) for id, command in zip(ids, commands, strict=True)]
    return [*active_policy(workspace).done, *of_task]


def _name_of(check: Done) -> str:
    return digest(f"{check.id} {check.command}")[:24]


def _command_key(check: Done, required: Run) -> str:
    return digest(repr((required.words, required.cwd, check.when and check.when.texts)))[:24]


def _modified_at(file: str) -> float:
    return os.lstat(file).st_mtime if os.path.lexists(file) else 0.0


def _content_id(file: str) -> str:
    """It depends on the content, so that a check still counts after an edit is made and taken back."""
    try:
        status = os.lstat(file)
        content = read_bytes(file) if status.st_size <= _MAX_HASHED_BYTES else None
    except OSError:
        return " absent\0"
    return f" {status.st_size} {status.st_mtime_ns}\0" if content is None else f" {digest(content)}\0"
