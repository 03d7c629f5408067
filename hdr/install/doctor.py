"""Finds out whether hdr is really running in a project, and if not, why. It changes nothing."""

import datetime
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from hdr.harnesses import MCP_PROXY, all_facts
from hdr.harnesses.profile import InstallScope, Profile, all_profiles
from hdr.harnesses.transcript import Transcript
from hdr.install.diagnoses import Diagnosis, diagnosis_of
from hdr.install.registration_checks import ProbeResults, RegistrationChecks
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
from hdr.util.paths import read_bytes
from hdr.util.text import shell_word
from hdr.workspace import Workspace

_EVENT_BY_LINE_TYPE = {
    "start": "session start",
    "call": "before",
    "result": "after",
    "stop": "stop",
    "end": "session end",
}
_JOURNALS_TO_READ = 3
_MAX_SESSIONS_LISTED = 10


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
        has_proxy = any(session.key.startswith(f"{MCP_PROXY}-") for session in sessions)
        diagnoses.append(diagnosis_of("only-mcp") if has_proxy else diagnosis_of("unguarded"))
        if was_uninstalled(workspace):
            diagnoses = [diagnosis_of("uninstalled")]
            harnesses = [replace(health, diagnoses=[]) for health in harnesses]
    return ProjectHealth(workspace.root, harnesses, diagnoses)


def _examine_harness(
    workspace: Workspace, profile: Profile, sessions: list[Session], probed: ProbeResults
) -> HarnessHealth:
    name, checks = profile.facts.name, RegistrationChecks(workspace, profile, probed)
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
        in_agents_shell = any(facts.agent_variable in workspace.environ for facts in all_facts().values())
        is_hidden = in_agents_shell and folder == workspace.state.folder.path and os.path.isdir(folder)
        if is_hidden:
            yield diagnosis_of("state-read-only", folder=folder)
        else:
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
