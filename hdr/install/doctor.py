"""Finds out whether hdr is really running in a project, and if not, why. It changes nothing."""

import datetime
import os
import re
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from hdr.checks.self_protection.hook_settings import hook_loss
from hdr.harnesses.profile import InstallScope, Profile, RegisteredFile, all_profiles, registrations_in
from hdr.harnesses.transcript import Transcript
from hdr.install import shipped
from hdr.install.removal import was_uninstalled
from hdr.install.setup import is_present, path_advice
from hdr.policy.active import active_policy
from hdr.policy.loosening import describe_waiver
from hdr.policy.problems import Problem
from hdr.report.formatting import local_minute
from hdr.report.histories import Histories
from hdr.report.journals import Journal
from hdr.snapshots.capture import NO_WHOLE_SNAPSHOTS
from hdr.state.home import is_off
from hdr.state.journal import timestamp
from hdr.state.records import FaultRecord
from hdr.state.session import Session, sessions_of
from hdr.util.errors import HdrError
from hdr.util.paths import is_under, read_bytes
from hdr.util.text import shell_word
from hdr.workspace import Workspace

_DIAGNOSES = tomllib.loads(Path(__file__).with_name("diagnoses.toml").read_text(encoding="utf-8"))
_EVENT_BY_LINE_TYPE = {
    "start": "session start",
    "call": "before",
    "result": "after",
    "stop": "stop",
    "end": "session end",
}
_JOURNALS_TO_READ = 3
_MAX_SESSIONS_LISTED = 10
# The keys with which a handler makes the harness refuse a call if the hook fails.
_FAIL_CLOSED_KEYS = ("onFailure", "failClosed")
# Why each hook command failed, or None if it works. It is shared so that no command runs twice.
ProbeResults = dict[str, str | None]


@dataclass(frozen=True)
class Diagnosis:
    id: str
    message: str
    cure: str
    is_problem: bool = True  # otherwise only a note
    reinstall: InstallScope | None = None  # the registration that `--fix` writes again


def diagnosis_of(id: str, **values: object) -> Diagnosis:
    """An entry of diagnoses.toml, with the values filled in."""
    entry = _DIAGNOSES[id]
    message, cure = entry["message"].format(**values), entry["cure"].format(**values)
    return Diagnosis(id, message, cure, entry.get("is_problem", True))


@dataclass
class HarnessHealth:
    harness: str
    grade: Literal["not installed", "registered", "seen live"] = "not installed"
    files: list[str] = field(default_factory=list)
    last_seen: str | None = None
    events: list[str] = field(default_factory=list)
    sessions_without_hdr: list[str] = field(default_factory=list)
    diagnoses: list[Diagnosis] = field(default_factory=list)


@dataclass
class ProjectHealth:
    root: str
    harnesses: list[HarnessHealth]
    diagnoses: list[Diagnosis]

    @property
    def problem_count(self) -> int:
        of_harnesses = [diagnosis for harness in self.harnesses for diagnosis in harness.diagnoses]
        return sum(diagnosis.is_problem for diagnosis in self.diagnoses + of_harnesses)


def examine(workspace: Workspace, since: float, probed: ProbeResults) -> ProjectHealth:
    sessions = sessions_of(workspace.state, workspace.tree_state)
    missed = Histories(workspace.environ, since, workspace.root).sessions_without_hdr(workspace.state, since)
    harnesses = []
    for profile in all_profiles():
        name = profile.facts.name
        own_sessions = [session for session in sessions if session.key.startswith(f"{name}-")]
        health = _examine_harness(workspace, profile, own_sessions, probed)
        own_missed = [transcript for transcript in missed if transcript.harness == name]
        _add_missed_sessions(workspace, health, own_sessions, own_missed)
        harnesses.append(health)
    diagnoses = [*_check_machine(workspace), *_check_policy(workspace)]
    if all(health.grade == "not installed" for health in harnesses):
        diagnoses.append(diagnosis_of("unguarded"))
        if was_uninstalled(workspace):
            diagnoses = [diagnosis_of("uninstalled")]
            harnesses = [replace(health, diagnoses=[]) for health in harnesses]
    return ProjectHealth(workspace.root, harnesses, diagnoses)


def _examine_harness(
    workspace: Workspace, profile: Profile, sessions: list[Session], probed: ProbeResults
) -> HarnessHealth:
    name, checks = profile.facts.name, _RegistrationChecks(workspace, profile, probed)
    health = HarnessHealth(name, files=[file.path for file in checks.files])
    _read_journals(health, sessions)
    if checks.files:
        health.grade = "seen live" if health.last_seen else "registered"
        health.diagnoses += checks.run()
    elif health.last_seen:
        scope: InstallScope = "project" if workspace.tree else "user"
        vanished = diagnosis_of("vanished", harness=name, scope=scope, time=local_minute(health.last_seen))
        health.diagnoses.append(replace(vanished, reinstall=scope))
    elif is_present(workspace, profile):
        health.diagnoses.append(diagnosis_of("not-installed", harness=name, title=profile.facts.title))
    return health


def _add_missed_sessions(
    workspace: Workspace, health: HarnessHealth, sessions: list[Session], missed: list[Transcript]
) -> None:
    """A session that ran without hdr is a problem only if hdr had been set up by then."""
    health.sessions_without_hdr = [transcript.id for transcript in missed]
    paths = [*health.files, *(session.journal_path for session in sessions), f"{workspace.root}/.hdr"]
    set_up_at = min((os.path.getmtime(path) for path in paths if os.path.exists(path)), default=float("inf"))
    for transcript in missed[-_MAX_SESSIONS_LISTED:]:
        time = local_minute(timestamp(transcript.modified))
        diagnosis = diagnosis_of("unguarded-session", session=transcript.id, time=time)
        health.diagnoses.append(replace(diagnosis, is_problem=transcript.modified > set_up_at))


def _read_journals(health: HarnessHealth, sessions: list[Session]) -> None:
    """Add when the hook last ran, which events it got, and the last fault of each part of hdr."""
    kinds = set()
    faults: dict[str, FaultRecord] = {}
    for session in sorted(sessions, key=lambda each: each.data.get("seen", 0))[-_JOURNALS_TO_READ:]:
        for record in Journal.of(session).records():
            # hdr also writes a `start` or a `result` line when that event never came.
            is_inferred = record.get("status") in ("unknown", "refused") or record.get("source") == ""
            if record["type"] in _EVENT_BY_LINE_TYPE and not is_inferred:
                kinds.add(record["type"])
                health.last_seen = max(health.last_seen or "", record["time"])
            elif record["type"] == "fault":
                faults[record.get("part", "")] = record
    for part, fault in faults.items():
        time, error = local_minute(fault["time"]), fault.get("message", "")
        key = shell_word(fault.get("session", ""))
        health.diagnoses.append(diagnosis_of("fault", part=part, time=time, error=error, session=key))
    health.events = [event for kind, event in _EVENT_BY_LINE_TYPE.items() if kind in kinds]


def _check_machine(workspace: Workspace) -> Iterator[Diagnosis]:
    folder = workspace.state.folder.path
    while not os.path.lexists(folder):
        folder = os.path.dirname(folder)
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        yield diagnosis_of("state", folder=folder)
    if is_off(workspace.tree_state):
        yield diagnosis_of("off")
    if workspace.tree is None:
        yield diagnosis_of("no-repository")
    else:
        try:
            workspace.tree.git("rev-parse", "--git-dir")
        except HdrError as error:
            yield diagnosis_of("git", error=error.message, hint=error.hint)
        if workspace.root in (workspace.home, "/"):
            yield diagnosis_of("too-wide", limit=NO_WHOLE_SNAPSHOTS.capitalize())
    if advice := path_advice(workspace):
        yield diagnosis_of("path", advice=advice)
    if b"\nimport re\n" in (read_bytes(sys.argv[0]) or b""):
        yield diagnosis_of("slow-launcher")


def _check_policy(workspace: Workspace) -> Iterator[Diagnosis]:
    policy, today = active_policy(workspace), datetime.date.today().isoformat()
    for problem in [*policy.problems, *[Problem(**remark) for remark in policy.policies[-1].remarks]]:
        yield diagnosis_of("policy", problem=str(problem))
    if policy.waits_for_person:
        yield diagnosis_of("waiting")
    if policy.accepted.mode == "warn":
        yield diagnosis_of("mode")
    for waiver in policy.policies[-1].waivers:
        if waiver.has_expired(today):
            waived = describe_waiver(waiver.fields)
            yield diagnosis_of("expired-waiver", waived=waived, date=waiver.expires, source=waiver.source)


class _RegistrationChecks:
    """Whether the registration in one harness is complete, current, trusted and able to run."""

    def __init__(self, workspace: Workspace, profile: Profile, probed: ProbeResults) -> None:
        self._workspace, self._profile, self._probed = workspace, profile, probed
        self._harness, self._title = profile.facts.name, profile.facts.title
        self._shipped = [] if profile.uses_plugin else registrations_in(shipped.shipped_hooks(self._harness))
        self.files = list(self._registered_files())

    def run(self) -> Iterator[Diagnosis]:
        for file in self.files:
            yield from self._check_plugin(file) if self._profile.uses_plugin else self._check_settings(file)
        yield from self._check_switches()
        for problem in self._profile.trust_problems(self._workspace, self.files):
            yield diagnosis_of(problem.id, harness=self._harness, title=self._title, where=problem.where)
        yield from self._check_subfolder_start()

    def _registered_files(self) -> Iterator[RegisteredFile]:
        workspace, profile = self._workspace, self._profile
        scopes: dict[str, InstallScope] = {
            f"{workspace.root}/{name}": "project" for name in profile.facts.project_files
        }
        scopes[profile.facts.user_paths(workspace.environ)[0]] = "user"
        for path, scope in scopes.items():
            text = _read_text(path)
            settings = profile.parse_settings(text)
            registrations = registrations_in(settings or {})
            if profile.uses_plugin:
                is_registered = os.path.lexists(path)
            elif settings is None:
                is_registered = "hdr" in text and " hook " in text
            else:
                is_registered = bool(registrations) or profile.enables_hdr_plugin(settings)
            if is_registered:
                yield RegisteredFile(scope, path, text, registrations)

    def _check_plugin(self, file: RegisteredFile) -> Iterator[Diagnosis]:
        hdr_path = shipped.hdr_path_in_plugin(file.text)
        if not shipped.is_unedited_plugin(file.text):
            yield self._about(file, "edited-plugin")
        elif file.text.replace("\r\n", "\n") != shipped.shipped_plugin(self._harness, hdr_path):
            yield self._about(file, "stale-plugin", fixable=True)
        yield from self._check_command(file, shipped.hook_command(self._harness, hdr_path))

    def _check_settings(self, file: RegisteredFile) -> Iterator[Diagnosis]:
        if self._profile.parse_settings(file.text) is None:
            yield self._about(file, "unreadable")
        elif file.registrations:
            yield from self._check_events(file)
            for command in dict.fromkeys(each.command for each in file.registrations):
                yield from self._check_command(file, command)

    def _check_events(self, file: RegisteredFile) -> Iterator[Diagnosis]:
        working = {
            each.event: each.handler
            for each in file.registrations
            if (each.matches_every_tool or each.group["matcher"] == ".*")
            and not (each.handler.get("async") or each.handler.get("if"))
        }
        if missing := [each.event for each in self._shipped if each.event not in working]:
            yield self._about(file, "missing-events", fixable=True, events=", ".join(missing))
        for wanted in self._shipped:
            keys = [key for key in _FAIL_CLOSED_KEYS if key in wanted.handler]
            handler = working.get(wanted.event)
            if handler and any(handler.get(key) != wanted.handler[key] for key in keys):
                yield self._about(file, "fails-open", fixable=True, event=wanted.event)

    def _check_command(self, file: RegisteredFile, command: str) -> Iterator[Diagnosis]:
        # Anybody can write a repository's settings, and the doctor must not become a way to run them.
        if file.scope == "project" and not self._starts_only_hdr(command):
            yield self._about(file, "not-probed")
            return
        if command not in self._probed:
            self._probed[command] = shipped.probe_hook(self._workspace, command)
        if failure := self._probed[command]:
            yield self._about(file, "broken-hook", fixable=True, failure=failure)

    def _starts_only_hdr(self, command: str) -> bool:
        if command in (shipped.hook_command(self._harness, None), *[each.command for each in self._shipped]):
            return True
        plain = re.fullmatch(r"(hdr|/[\w./-]*/hdr|'/[^']*/hdr') hook[\w =-]*", command)
        if plain is None:
            return False
        program = os.path.abspath(os.path.join("/", plain[1].strip("'")))
        return not is_under(program, self._workspace.root)

    def _check_switches(self) -> Iterator[Diagnosis]:
        workspace, facts = self._workspace, self._profile.facts
        names = (*facts.project_files, *facts.project_switch_files)
        paths = [f"{workspace.root}/{name}" for name in names] + facts.user_paths(workspace.environ)
        for path in filter(os.path.isfile, dict.fromkeys(paths)):
            # Compared with no file at all, any loss comes from a setting that this file has.
            content = _read_text(path).encode()
            if loss := hook_loss(workspace, self._harness, path, None, content, by_installer=True):
                where = ("" if loss.hooks_still_run else "Hooks are disabled in ") + workspace.relative(path)
                found = diagnosis_of("hooks-disabled", where=where, loss=loss.message)
                yield replace(found, is_problem=not loss.hooks_still_run)

    def _check_subfolder_start(self) -> Iterator[Diagnosis]:
        workspace, local_copy = self._workspace, self._profile.local_copy
        is_covered = any(
            file.scope == "user" or file.path == f"{workspace.root}/{local_copy}" for file in self.files
        )
        if not (is_covered or self._profile.reads_project_from_subfolder):
            # The cure is the project's local copy if the harness has one, and else the user's registration.
            file = self.files[0]._replace(scope="project" if local_copy else "user")
            diagnosis = self._about(file, "subdirectory", fixable=bool(local_copy))
            yield replace(diagnosis, is_problem=workspace.cwd != workspace.root)

    def _about(self, file: RegisteredFile, id: str, *, fixable: bool = False, **values: str) -> Diagnosis:
        values |= {"harness": self._harness, "title": self._title, "scope": file.scope}
        diagnosis = diagnosis_of(id, path=self._workspace.relative(file.path), **values)
        return replace(diagnosis, reinstall=file.scope if fixable else None)


def _read_text(path: str) -> str:
    try:
        return (read_bytes(path) or b"").decode(errors="replace")
    except OSError:
        return ""
