"""Finds out whether hdr is really running in a project, and if not, why. It changes nothing."""

import datetime
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from hdr.harnesses.profile import InstallScope, Profile
from hdr.harnesses.registry import all_profiles
from hdr.harnesses.transcript import Transcript
from hdr.install.registration_checks import Diagnosis, ProbeResults, RegistrationChecks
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
        _add_missed(workspace, health, own_sessions, [each for each in missed if each.harness == name])
        harnesses.append(health)
    diagnoses = [*_check_machine(workspace), *_check_policy(workspace)]
    if all(health.grade == "not installed" for health in harnesses):
        diagnoses.append(Diagnosis("unguarded", "hdr is registered with no harness here.", "Run `hdr init`."))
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
        message = f"The registration is missing; the hook last ran on {local_minute(health.last_seen)}."
        scope: InstallScope = "project" if workspace.tree else "user"
        cure = f"Run `hdr install {name} --{scope}`."
        health.diagnoses.append(Diagnosis("vanished", message, cure, reinstall=scope))
    elif is_present(workspace, profile):
        message, cure = (
            f"{profile.facts.title} is here, and hdr does not guard it.",
            f"Run `hdr install {name}`.",
        )
        health.diagnoses.append(Diagnosis("not-installed", message, cure, is_problem=False))
    return health


def _add_missed(
    workspace: Workspace, health: HarnessHealth, sessions: list[Session], missed: list[Transcript]
) -> None:
    """A session that ran without hdr is a problem only if hdr had been set up by then."""
    health.sessions_without_hdr = [transcript.id for transcript in missed]
    paths = [*health.files, *(session.journal_path for session in sessions), f"{workspace.root}/.hdr"]
    set_up_at = min((os.path.getmtime(path) for path in paths if os.path.exists(path)), default=float("inf"))
    for transcript in missed[-_MAX_SESSIONS_LISTED:]:
        message = f"Session {transcript.id} ran without hdr ({local_minute(timestamp(transcript.modified))})."
        cure = "`hdr replay --transcripts` judges its calls."
        health.diagnoses.append(
            Diagnosis("unguarded-session", message, cure, transcript.modified > set_up_at)
        )


def _read_journals(health: HarnessHealth, sessions: list[Session]) -> None:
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
        message = f"hdr's {part} failed on {local_minute(fault['time'])}: {fault.get('message', '')}."
        cure = f"`hdr report --session {shell_word(fault.get('session', ''))}` shows what went unseen."
        health.diagnoses.append(Diagnosis("fault", message, cure, is_problem=False))
    health.events = [event for kind, event in _EVENT_BY_LINE_TYPE.items() if kind in kinds]


def _check_machine(workspace: Workspace) -> Iterator[Diagnosis]:
    folder = workspace.state.home.path
    while not os.path.lexists(folder):
        folder = os.path.dirname(folder)
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        cure = "Make it a writable folder, or point XDG_STATE_HOME elsewhere."
        yield Diagnosis("state", f"hdr cannot keep its state in {folder}.", cure)
    if is_off(workspace.tree_state):
        yield Diagnosis("off", "hdr is off in this project.", "Run `hdr on`.")
    if workspace.tree is None:
        message = "This is no Git repository, so there is a gate but no baseline and no undo."
        yield Diagnosis("no-repository", message, "Run `git init` to get them.", is_problem=False)
    else:
        try:
            workspace.tree.git("rev-parse", "--git-dir")
        except HdrError as error:
            yield Diagnosis("git", f"{error.message}.", error.hint)
        if workspace.root in (workspace.home, "/"):
            yield Diagnosis(
                "too-wide",
                f"{NO_WHOLE_SNAPSHOTS.capitalize()}.",
                "Work in a project's own.",
                is_problem=False,
            )
    if advice := path_advice(workspace):
        yield Diagnosis("path", advice, "", is_problem=False)
    if b"\nimport re\n" in (read_bytes(sys.argv[0]) or b""):
        message = "An old pip wrote hdr's launcher, which makes each hook about a quarter slower."
        cure = "Upgrade pip to 25.2 or newer, and install hdr again."
        yield Diagnosis("slow-launcher", message, cure, is_problem=False)


def _check_policy(workspace: Workspace) -> Iterator[Diagnosis]:
    policy, today = active_policy(workspace), datetime.date.today().isoformat()
    for problem in [*policy.problems, *[Problem(**remark) for remark in policy.policies[-1].remarks]]:
        yield Diagnosis("policy", str(problem), "`hdr validate` checks it again.")
    if not policy.problems and (policy.has_unaccepted_changes or policy.accepted.waiting):
        message = "A part of the policy waits for a person."
        yield Diagnosis("waiting", message, "Run `hdr accept --policy`.", is_problem=False)
    if policy.accepted.mode == "warn":
        yield Diagnosis(
            "mode", 'The policy has mode = "warn".', "Remove that to stop calls.", is_problem=False
        )
    for waiver in policy.policies[-1].waivers:
        if waiver.has_expired(today):
            message = f"The waiver of {describe_waiver(waiver.fields)} expired on {waiver.expires}."
            yield Diagnosis(
                "expired-waiver", message, f"Remove it from {waiver.source}, or renew it with `hdr waive`."
            )
