"""Follows a session's changes and its runs of each check's command, and blocks Stop until they pass."""

from __future__ import annotations

import os

from hdr.checks.done.task import current_task, report_changes_outside
from hdr.checks.protocol import EndedCall, Notes
from hdr.effects.model import Plan, Run
from hdr.events import Call, Result
from hdr.gate.compiled_policy import Done
from hdr.policy.active import active_policy
from hdr.programs.catalogue import Program, built_in_catalogue, word_list
from hdr.secrets.masking import redact
from hdr.state.home import digest
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING, Iterable, Sequence, fast_dataclass
from hdr.util.paths import is_under, read_bytes
from hdr.util.text import short_list, truncate
from hdr.workspace import Workspace
from hdr.worktree.calls import Step
from hdr.worktree.files import ignored_or_cached, may_write_anywhere
from hdr.worktree.movement import MOVES_HEAD, git_subcommand

if TYPE_CHECKING:
    from hdr.state.records import CheckRecord, CheckStatus

    Outcome = tuple[CheckStatus, str]  # with the reason

_MAX_HASHED_BYTES = 8 << 20
_MAX_OUTCOMES = 20
_MAX_BLOCKED = 200
_MAX_BRIEFED_CHECKS = 12
_OUT_OF_DATE = "files changed after its last run"
_NEVER_FAIL = ("echo", "tee", "tail", "head", "exit")
_BEST_TO_WORST = ("passed", "unknown", "not-run", "failed")
# Each entry of the file `changed` is one of these characters and a path.
_BY_AGENT, _BY_GIT, _UNCONFIRMED = "+", "=", "?"  # unconfirmed: a call named it, and snapshots are off
_ALL_TESTS = (".", "...", "test", "tests")  # as operands, these leave no test out
_SETUP_COMMANDS = ("cd", "pushd", "export", "set", "source", ".", "echo", "exit")


@fast_dataclass
class CheckState:
    """One check, on the files as they are now."""

    check: Done
    status: CheckStatus
    why: str
    paths: list[str]  # the agent's changes that make the check due
    files_digest: str

    def journal_record(self, step: int | None) -> CheckRecord:
        command = redact(self.check.command)
        return {"type": "check", "id": self.check.id, "command": command, "status": self.status, "step": step}


class Progress:
    """What one session has changed in a work tree while it had checks, and how its runs of them ended."""

    def __init__(self, workspace: Workspace, session: Session) -> None:
        self.workspace, self._session = workspace, session
        self._folder = session.folder / "done" / digest(workspace.root)[:12]
        self._changed: dict[str, bool] | None = None
        self._last_change_time = _modified_at(self._folder.file("changed"))
        stored = self._folder.read_or_empty("runs.json")
        # By command, and then by the digest of the files that it ran on.
        self._outcomes: dict[str, dict[str, Outcome]] = stored.get("runs", {})
        self._blocked: list[str] = stored.get("told", [])  # a check blocks once for each state of its files
        self._changes_at_last_stop: dict[str, int] = stored.get("counts", {})  # by check

    def save(self) -> None:
        blocked, counts = self._blocked[-_MAX_BLOCKED:], self._changes_at_last_stop
        self._folder.write("runs.json", {"runs": self._outcomes, "told": blocked, "counts": counts})

    def note_changes(self, paths: Sequence[str], prefix: str) -> None:
        if paths:
            self._folder.append_bytes("changed", b"".join([os.fsencode(f"{prefix}{p}\0") for p in paths]))

    def changed_files(self, check: Done) -> dict[str, bool]:
        """The files that a check covers and that now differ, and for each whether the agent changed it."""
        if self._changed is None:
            from hdr.snapshots.file_history import still_changed

            entries = set(self._entries())
            differing = set(still_changed(self.workspace, self._session)) if entries else set()
            paths = sorted({e[1:] for e in entries if e[0] == _UNCONFIRMED or e[1:] in differing})
            ignored = ignored_or_cached(self.workspace, paths)
            by_agent = {entry[1:] for entry in entries if entry[0] != _BY_GIT}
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
        name, files = digest(f"{state.check.id} {state.check.command}")[:24], self.changed_files(state.check)
        changes = sum(entry[0] != _BY_GIT and entry[1:] in files for entry in self._entries())
        # If the agent has changed nothing since it last stopped, it was a person who changed the files.
        agent_changed_files = self._changes_at_last_stop.get(name) != changes
        self._changes_at_last_stop[name] = changes
        key = digest(name + state.files_digest)[:24]
        is_unmet = state.status == "failed" or (state.status == "not-run" and agent_changed_files)
        if not is_unmet or key in self._blocked:
            return False
        self._blocked.append(key)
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


def briefing(workspace: Workspace) -> list[str]:
    lines = []
    for check in active_policy(workspace).done[:_MAX_BRIEFED_CHECKS]:
        files = short_list(check.when.texts) if check.when else "files"
        demand = f"After changing {files}, `{check.command}` must pass before you stop."
        lines.append(f"{demand} Do not hide its exit status.")
    if task := current_task(workspace):
        checks = "".join([f" `{check}` must pass." for check in task["checks"]])
        scope = f" Write only in {short_list(task['scope'], 8)}." if task["scope"] else ""
        lines.append(f"Task: {truncate(task['goal'], 200)}.{scope}{checks}")
    return lines


def after_call(workspace: Workspace, session: Session, ended: EndedCall, notes: Notes) -> None:
    progress, step, paths = Progress(workspace, session), ended.step, ended.changes.paths()
    if paths:
        by_agent = ended.changes.paths("call", "unknown")
        progress.note_changes(by_agent, _BY_AGENT)
        progress.note_changes(ended.changes.paths("git"), _BY_GIT)
        report_changes_outside(workspace, step, by_agent, notes)
    elif not active_policy(workspace).settings["snapshots"]["enabled"]:
        paths = [workspace.relative(target) for target in step.targets if is_under(target, workspace.root)]
        progress.note_changes(paths, _UNCONFIRMED)
    if ended.call is None or not step.runs:
        return
    for check in checks_in_force(workspace):
        if _may_run(check.command, step.runs) and _note_runs(progress, check, ended, ended.call, paths):
            notes.records.append(progress.state_of(check).journal_record(step.number))
            progress.save()


def _note_runs(progress: Progress, check: Done, ended: EndedCall, call: Call, paths: list[str]) -> bool:
    """Note the call's runs of a check's command, and return whether it had any. It changed `paths`."""
    workspace, step, found = progress.workspace, ended.step, False
    all_required = required_runs(workspace, check.command)
    for required in all_required:
        for index, run in enumerate(step.runs):
            if not is_same_command(required, run):
                continue
            covered = progress.changed_files(check)
            why = why_incomplete(workspace, required, run, list(covered))
            why = why or _why_status_hidden(ended, run, required)
            own = [path for path in paths if path in covered]
            if not why and own and _changed_after_run(workspace, call, index, own, all_required):
                why = "files changed after it in the same call"
            if not why and progress.changed_during(step, covered.keys() - own):
                why = "files changed while it ran"
            outcome: Outcome = ("not-run", why) if why else _outcome_of(ended.result)
            # In `pytest && git push`, the failure may be the later command's.
            is_last = all(later.words[0] in _NEVER_FAIL for later in step.runs[index + 1 :])
            is_certain = outcome[0] == "passed" or (outcome[0] == "failed" and is_last)
            progress.note_run(check, required, outcome, is_certain=is_certain)
            found = True
    return found


def _why_status_hidden(ended: EndedCall, run: Run, required: Run) -> str:
    if (ended.result and ended.result.still_running) or (ended.step.background and not run.status_visible):
        return "the last run went to the background"
    if required.status_visible and not run.status_visible:
        return "a pipe, `;` or `||` hid the last run's exit status"
    return ""


def _outcome_of(result: Result | None) -> Outcome:
    if result and (result.failed or result.exit_status):
        return "failed", f"exit status {result.exit_status}" if result.exit_status else ""
    if result is None or result.exit_status is None:
        return "unknown", "the harness gave no exit status"
    return "passed", ""


def at_stop(workspace: Workspace, session: Session, notes: Notes) -> None:
    progress = Progress(workspace, session)
    due = [state for state in map(progress.state_of, checks_in_force(workspace)) if state.paths]
    notes.records += [state.journal_record(None) for state in due]
    reasons: dict[str, str] = {}  # by command, since a task may repeat a check of the policy
    for state in filter(progress.should_block, due):
        reasons.setdefault(state.check.command, _block_reason(state))
    if active_policy(workspace).accepted.mode != "warn":
        notes.blocks += reasons.values()
    if due:
        progress.save()


def _block_reason(state: CheckState) -> str:
    check, why = state.check, f" ({state.why})" if state.why else ""
    if state.status == "failed":
        advice = "Fix the cause and run it again, or tell the user that it fails."
        return f"hdr ({check.id}): `{check.command}` failed on the files as they now are{why}. {advice}"
    return (
        f"hdr ({check.id}): you changed {short_list(state.paths)}, and `{check.command}` has not passed "
        f"since{why}. Run it in full, with its exit status showing, or tell the user why you cannot."
    )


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


# Whether a run is the command that a check names


def _may_run(command: str, runs: Sequence[Run]) -> bool:
    """A quick test, so that the check's command is not parsed after every `ls`."""
    words = command.translate(str.maketrans(dict.fromkeys("/;&|()'\"", " "))).split()
    known = {_entry(word).name or word for word in words}
    return any(_normalized(run.words)[0] in known for run in runs if run.words)


def required_runs(workspace: Workspace, command: str) -> list[Run]:
    """The programs that a check's command starts, without their wrappers."""
    runs = _plan(workspace, Call("", "shell", "", workspace.root, command=command)).runs
    return [run for run in runs if not run.is_wrapper and run.words[0] not in _SETUP_COMMANDS] or runs


def _plan(workspace: Workspace, call: Call) -> Plan:
    from hdr.effects.plan import plan_call

    return plan_call(call, workspace, active_policy(workspace).programs)


def is_same_command(wanted: Run, run: Run) -> bool:
    """Whether a run has the program and all the arguments of the wanted one. It may have more."""
    return _extra_arguments(wanted, run) is not None


def _extra_arguments(wanted: Run, run: Run) -> list[int] | None:
    """The indexes of the arguments that only `run` has, or None if it is another command."""
    needed, given = _normalized(wanted.words), _normalized(run.words)
    if needed[0] != given[0] or wanted.remote != run.remote:
        return None
    extra = list(range(1, len(given)))
    for word in map(os.path.normpath, needed[1:]):
        index = next((index for index in extra if os.path.normpath(given[index]) == word), None)
        if index is None:
            return None
        extra.remove(index)
    return extra


def why_incomplete(workspace: Workspace, wanted: Run, run: Run, changed: Sequence[str]) -> str:
    """Why a run of the wanted command does not count as a whole one, or "" if it does."""
    given = _normalized(run.words)
    for index in _extra_arguments(wanted, run) or ():
        if _narrows(given, index, run.cwd or workspace.root):
            return f"the last run had `{given[index]}`"
    if run.cwd != wanted.cwd and not run.remote:
        # In a monorepo, a check without a `cd` may run in the package that holds all the changes.
        covers = all(is_under(f"{workspace.root}/{path}", run.cwd or "\0") for path in changed)
        if wanted.cwd != workspace.root or not is_under(run.cwd or "", workspace.root) or not covers:
            return "the last run was in another folder"
    return ""


def _normalized(words: Sequence[str]) -> list[str]:
    """One spelling for each command: `test.sh` for `sh bin/test.sh`, and `npm test` for `npm run test`."""
    program, *rest = words
    is_interpreter = "interpreter" in _entry(program.rstrip("0123456789.")).traits
    if "shell" in _entry(program).traits and rest and rest[0].rstrip("euvx") == "-":
        rest.append(rest.pop(0))  # `sh -e FILE` runs all of the script too
    if is_interpreter and rest and not rest[0].startswith("-"):
        program, rest = os.path.basename(rest[0]), rest[1:]
    first, runs_scripts = rest[0] if rest else "", "runs-package-scripts" in _entry(program).traits
    if runs_scripts and first == "t":
        rest[0] = "test"
    elif (runs_scripts and first in ("run", "run-script")) or (program == "vitest" and first == "run"):
        del rest[0]
    return [_entry(program).name or program, *rest]


def _entry(program: str) -> Program:
    return built_in_catalogue().find(program)


def _narrows(words: list[str], index: int, cwd: str) -> bool:
    """Whether the argument at `index` makes the program run fewer tests, or none."""
    program, word, previous = words[0], words[index], words[index - 1]
    if word.startswith("-"):
        names = [word.partition("=")[0]]
        # `-qk` is `-q -k`. In pytest's `-rxs`, `-Wignore` and make's `-Ctests`, the rest is a value.
        if word[1:2] != "-" and (program == "make" or (program == "pytest" and word[1:2] != "r")):
            names += [f"-{letter}" for letter in (word[1:2] if word[1:2] in "pnWocjCf" else names[0][1:])]
        general, specific = word_list("incomplete_run_options"), word_list("incomplete_runs")
        return any(name in general or f"{program} {name}" in specific for name in names)
    if program in ("make", "just") or os.path.normpath(word) in _ALL_TESTS:
        return False
    if previous in word_list("test_runner_path_options"):
        return False
    # After an option that may take a value, the word selects tests only if it names a file.
    is_flag = "=" in previous or previous in word_list("test_runner_flags") or not previous.strip("-qvxs")
    may_be_value = previous.startswith("-") and not is_flag
    return not may_be_value or os.path.exists(os.path.join(cwd, word.partition("::")[0]))


def _changed_after_run(
    workspace: Workspace, call: Call, number: int, changed: list[str], required: list[Run]
) -> bool:
    """Whether a part of the call that follows its `number`th run may have made one of the changes."""
    effects = _plan(workspace, call).effects
    starts = [index for index, effect in enumerate(effects) if effect.kind == "run"]
    if number >= len(starts):
        return False
    own, files = effects[starts[number]].by, [f"{workspace.root}/{path}" for path in changed]
    earlier = {effect.path for effect in effects[: starts[number]] if effect.kind in ("write", "delete")}
    for effect in effects[starts[number] :]:
        run = effect.by
        if run is own or (run and any(_is_whole_run(workspace, wanted, run) for wanted in required)):
            continue
        if effect.kind in ("write", "delete", "discard") and effect.path:
            # `pytest | tee log` writes the check's own output.
            if any(is_under(file, effect.path) for file in files) and not (run and run.words[:1] == ["tee"]):
                return True
        elif (may_write_anywhere(effect) and not earlier.issuperset(files)) or (run and _checks_out(run)):
            return True
    return False


def _is_whole_run(workspace: Workspace, wanted: Run, run: Run) -> bool:
    return is_same_command(wanted, run) and not why_incomplete(workspace, wanted, run, ())


def _checks_out(run: Run) -> bool:
    makes_branch = not {"-b", "-c"}.isdisjoint(run.flags)
    return not makes_branch and git_subcommand(run) in (*MOVES_HEAD, "stash")
