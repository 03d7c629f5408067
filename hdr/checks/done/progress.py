"""`[[done]]` checks: hdr watches the agent's own runs, and holds up Stop until one has passed."""

from __future__ import annotations

import os

from hdr.checks.done import task
from hdr.checks.done.commands import changed_later, may_name, required_runs, shortfall
from hdr.gate.compiled_policy import Done
from hdr.policy.active import active_policy
from hdr.state.home import digest
from hdr.util.paths import is_under, read_bytes
from hdr.util.text import short_list
from hdr.worktree.files import byproducts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from hdr.effects.model import Run
    from hdr.events import Call, Result
    from hdr.state.session import Session
    from hdr.step import Change, Notes, Step
    from hdr.workspace import Workspace

_MOST_HASHED = 8 << 20
_MOST_STATES = 20
_NEVER_FAIL = ("echo", "tee", "tail", "head", "exit")
_FROM_BEST = ("passed", "unknown", "not-run", "failed")


class Standing:
    """Where one check stands on the files as they now are. It is due if the agent changed `paths`."""

    def __init__(self, check: Done, status: str, why: str, paths: list[str], state: str) -> None:
        self.check = check
        self.status = status
        self.why = why
        self.paths = paths
        self.state = state


class Progress:
    """What one session has changed in a work tree while it had checks, and what it has run since."""

    def __init__(self, workspace: Workspace, session: Session) -> None:
        self.workspace, self._session = workspace, session
        self._folder = session.folder / "done" / digest(workspace.root)[:12]
        self._changed: dict[str, bool] | None = None
        self._last_change = _modified(self._folder.file("changed"))
        # `runs`: by command, then by state of the files, the status and its cause.
        self.memory: dict[str, Any] = self._folder.read_or_empty("runs.json")

    def save(self) -> None:
        self._folder.write("runs.json", self.memory)

    def note_changes(self, paths: Sequence[str], mark: str) -> None:
        """The mark is `+` for the agent's changes, `=` for Git's, and `?` where no snapshot confirms them."""
        if paths:
            self._folder.append_bytes("changed", b"".join([os.fsencode(f"{mark}{p}\0") for p in paths]))

    def _entries(self) -> list[str]:
        return os.fsdecode(self._folder.read_bytes("changed") or b"").split("\0")[:-1]

    def count_changes(self, check: Done) -> int:
        """How often the agent has changed a file that a check cares for."""
        changed = self.changed(check)
        return sum(entry[0] != "=" and entry[1:] in changed for entry in self._entries())

    def changed(self, check: Done) -> dict[str, bool]:
        """The files that a check cares for and that now differ, and whether that is the agent's doing."""
        if self._changed is None:
            from hdr.snapshots.history import net_changed

            entries = set(self._entries())
            differing = set(net_changed(self.workspace, self._session)) if entries else set()
            paths = sorted({entry[1:] for entry in entries if entry[0] == "?" or entry[1:] in differing})
            spared = byproducts(self.workspace, paths)
            self._changed = {p: f"+{p}" in entries or f"?{p}" in entries for p in paths if p not in spared}
        return {path: own for path, own in self._changed.items() if _cares(check, path)}

    def changed_during(self, step: Step, paths: Iterable[str]) -> bool:
        """Whether another call, such as a subagent's, changed one of these while the step ran."""
        times = (_modified(f"{self.workspace.root}/{path}") for path in paths)
        return self._last_change > step.started and any(time > step.started for time in times)

    def state(self, check: Done) -> str:
        return digest(
            "".join([path + _version(f"{self.workspace.root}/{path}") for path in self.changed(check)])
        )[:24]

    def note_run(self, check: Done, wanted: Run, status: str, why: str, *, is_sure: bool) -> None:
        """A run that shows nothing certain does not take back an earlier one on the same files."""
        states = self.memory.setdefault("runs", {}).setdefault(_key(check, wanted), {})
        state = self.state(check)
        if is_sure or states.get(state, ["not-run"])[0] == "not-run":
            states.pop(state, None)
            states[state] = [status, why]
        for old in list(states)[:-_MOST_STATES]:
            del states[old]

    def standing(self, check: Done) -> Standing:
        paths = [path for path, own in self.changed(check).items() if own]
        state, outcomes = self.state(check), []
        for wanted in required_runs(self.workspace, check.command):
            states = self.memory.get("runs", {}).get(_key(check, wanted), {})
            outcomes.append(
                states.get(state) or ["not-run", "files changed after its last run" * bool(states)]
            )
        status, why = max(
            outcomes, key=lambda o: _FROM_BEST.index(o[0]), default=["unknown", "it is unreadable"]
        )
        return Standing(check, status, why, paths, state)


def checks_in_force(workspace: Workspace) -> list[Done]:
    commands = (task.current(workspace) or {}).get("checks", [])
    names = ["task"] if len(commands) == 1 else [f"task-{number + 1}" for number in range(len(commands))]
    own = [Done({"id": name, "command": command}) for name, command in zip(names, commands, strict=True)]
    return [*active_policy(workspace).done, *own]


def observe(
    workspace: Workspace,
    session: Session,
    step: Step,
    result: Result | None,
    changes: Sequence[Change],
    notes: Notes,
    call: Call | None = None,
) -> None:
    checks, job = checks_in_force(workspace), task.current(workspace)
    if not checks and not job:
        return
    progress, paths = Progress(workspace, session), [change.path for change in changes]
    if paths:
        from hdr.worktree.brought import own_changes

        own = own_changes(workspace, step, paths)
        progress.note_changes(own, "+")
        progress.note_changes(sorted(set(paths) - set(own)), "=")
        if job:
            task.note_strays(workspace, job, step, own, notes)
    elif not active_policy(workspace).settings["snapshots"]["enabled"]:
        paths = [workspace.relative(target) for target in step.targets if is_under(target, workspace.root)]
        progress.note_changes(paths, "?")
    # Without a call, this is a background step's second look, or one that never ran to its end.
    if call and step.runs and checks:
        for check in checks:
            if may_name(check.command, step.runs) and _note_runs(progress, check, step, call, result, paths):
                notes.records.append({**_record(progress.standing(check)), "step": step.number})
                progress.save()


def _note_runs(
    progress: Progress, check: Done, step: Step, call: Call, result: Result | None, paths: list[str]
) -> bool:
    workspace, is_seen = progress.workspace, False
    required = required_runs(workspace, check.command)
    for wanted in required:
        for number, run in enumerate(step.runs):
            if shortfall(workspace, wanted, run, ()) is None:
                continue
            changed = progress.changed(check)
            why = shortfall(workspace, wanted, run, list(changed)) or _obstacle(step, run, wanted, result)
            own = [path for path in paths if path in changed]
            if not why and own and changed_later(workspace, call, number, own, required):
                why = "files changed after it in the same call"
            if not why and progress.changed_during(step, changed.keys() - own):
                why = "files changed while it ran"
            status, why = ("not-run", why) if why else _outcome(result)
            # In `pytest && git push`, the failure may be the later command's.
            is_last = all(later.words[0] in _NEVER_FAIL for later in step.runs[number + 1 :])
            is_sure = status == "passed" or (status == "failed" and is_last)
            progress.note_run(check, wanted, status, why, is_sure=is_sure)
            is_seen = True
    return is_seen


def _obstacle(step: Step, run: Run, wanted: Run, result: Result | None) -> str:
    if (result and result.still_running) or (step.background and not run.status_visible):
        return "the last run went to the background"
    if wanted.status_visible and not run.status_visible:
        return "a pipe, `;` or `||` hid the last run's exit status"
    return ""


def _outcome(result: Result | None) -> tuple[str, str]:
    if result and (result.failed or result.exit_status):
        return "failed", f"exit status {result.exit_status}" if result.exit_status else ""
    if result is None or result.exit_status is None:
        return "unknown", "the harness gave no exit status"
    return "passed", ""


def at_stop(workspace: Workspace, session: Session, notes: Notes) -> None:
    from hdr.checks.weakened_tests import review

    review.at_stop(workspace, session, notes)
    checks = checks_in_force(workspace)
    if not checks:
        return
    progress = Progress(workspace, session)
    due = [standing for standing in map(progress.standing, checks) if standing.paths]
    notes.records += [{**_record(standing), "step": None} for standing in due]
    told, counts = progress.memory.get("told", []), progress.memory.setdefault("counts", {})
    demands: dict[str, str] = {}  # by command, since a task may repeat a check of the policy
    for standing in due:
        check = standing.check
        name, count = digest(f"{check.id} {check.command}")[:24], progress.count_changes(check)
        # Unless the agent has changed something since it last stopped, another state is a person's doing.
        is_owed = standing.status == "failed" or (standing.status == "not-run" and counts.get(name) != count)
        counts[name] = count
        if is_owed and (mark := digest(name + standing.state)[:24]) not in told:
            told.append(mark)
            demands.setdefault(check.command, _demand(standing))
    if active_policy(workspace).accepted.mode != "warn":
        notes.blocks += demands.values()
    if due:
        progress.memory["told"] = told[-200:]
        progress.save()


def _demand(standing: Standing) -> str:
    check, why = standing.check, f" ({standing.why})" if standing.why else ""
    if standing.status == "failed":
        advice = "Fix the cause and run it again, or tell the user that it fails."
        return f"hdr ({check.id}): `{check.command}` failed on the files as they now are{why}. {advice}"
    return (
        f"hdr ({check.id}): you changed {short_list(standing.paths)}, and `{check.command}` has not passed "
        f"since{why}. Run it in full, with its exit status showing, or tell the user why you cannot."
    )


def _record(standing: Standing) -> dict[str, Any]:
    from hdr.secrets.masking import redact

    check = standing.check
    return {"type": "check", "id": check.id, "command": redact(check.command), "status": standing.status}


def _key(check: Done, wanted: Run) -> str:
    return digest(repr((wanted.words, wanted.cwd, check.when and check.when.texts)))[:24]


def _cares(check: Done, path: str) -> bool:
    return check.when is None or check.when.matches(path)


def _modified(file: str) -> float:
    return os.lstat(file).st_mtime if os.path.lexists(file) else 0.0


def _version(file: str) -> str:
    try:
        status = os.lstat(file)
        content = read_bytes(file) if status.st_size <= _MOST_HASHED else None
    except OSError:
        return " absent\0"
    return f" {status.st_size} {status.st_mtime_ns}\0" if content is None else f" {digest(content)}\0"
