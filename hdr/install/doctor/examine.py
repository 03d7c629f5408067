"""The health of hdr in one project."""

import datetime
import os
import sys
from collections.abc import Iterator

from hdr.harnesses.abilities import ABILITIES
from hdr.harnesses.adapters import NAMES
from hdr.install.advice import path_advice
from hdr.install.doctor import registrations
from hdr.install.doctor.model import Ailment, HarnessHealth, Health
from hdr.install.doctor.trust import missing_trust
from hdr.install.presence import is_present
from hdr.install.register import Scope
from hdr.policy.active import active_policy
from hdr.policy.compile import describe_waiver
from hdr.policy.problems import Problem
from hdr.report.journals import Journal, Record
from hdr.report.times import local_minute
from hdr.report.transcripts.model import Transcript
from hdr.report.transcripts.unguarded import sessions_without_hdr
from hdr.snapshots.capture import TOO_WIDE
from hdr.state.home import is_off
from hdr.state.journal import timestamp
from hdr.state.session import Session, sessions_of
from hdr.util.errors import HdrError
from hdr.util.paths import read_bytes
from hdr.util.text import shell_word
from hdr.workspace import Workspace

_EVENTS = {
    "start": "session start",
    "call": "before",
    "result": "after",
    "stop": "stop",
    "end": "session end",
}
_SESSIONS_READ = 3
_SESSIONS_NAMED = 10


def examine(workspace: Workspace, since: float, probed: dict[str, str | None]) -> Health:
    sessions, unseen = (
        sessions_of(workspace.state, workspace.tree_state),
        sessions_without_hdr(workspace, since),
    )
    harnesses = []
    for name in NAMES:
        own = [session for session in sessions if session.key.startswith(f"{name}-")]
        harnesses.append(
            _harness(workspace, name, own, [each for each in unseen if each.harness == name], probed)
        )
    ailments = [*_machine(workspace), *_policy(workspace)]
    if all(health.grade == "not installed" for health in harnesses):
        ailments.append(Ailment("unguarded", "hdr is registered with no harness here.", "Run `hdr init`."))
    return Health(workspace.root, harnesses, ailments)


def _harness(
    workspace: Workspace,
    name: str,
    sessions: list[Session],
    unseen: list[Transcript],
    probed: dict[str, str | None],
) -> HarnessHealth:
    found = registrations.find_registrations(workspace, name)
    health = HarnessHealth(name, files=[each.path for each in found])
    _read_journals(health, sessions)
    title = ABILITIES[name].title
    if found:
        health.grade = "seen live" if health.last_seen else "registered"
        health.ailments += [
            each for one in found for each in registrations.ailments_of(workspace, one, probed)
        ]
        health.ailments += [*registrations.switches(workspace, name), *missing_trust(workspace, name, found)]
        health.ailments += registrations.subdirectory_trap(workspace, name, found)
    elif health.last_seen:
        message = f"The registration is missing; the hook last ran on {local_minute(health.last_seen)}."
        scope: Scope = "project" if workspace.tree else "user"
        health.ailments.append(
            Ailment("vanished", message, f"Run `hdr install {name} --{scope}`.", reinstall=scope)
        )
    elif is_present(workspace, name):
        message = f"{title} is here, and hdr does not guard it."
        health.ailments.append(
            Ailment("not-installed", message, f"Run `hdr install {name}`.", is_problem=False)
        )
    health.sessions_without_hdr = [transcript.id for transcript in unseen]
    marks = [*health.files, *(session.journal_path for session in sessions), f"{workspace.root}/.hdr"]
    set_up = min((os.path.getmtime(path) for path in marks if os.path.exists(path)), default=float("inf"))
    for transcript in unseen[-_SESSIONS_NAMED:]:
        message = f"Session {transcript.id} ran without hdr ({local_minute(timestamp(transcript.modified))})."
        cure = "`hdr replay --transcripts` judges its calls."
        health.ailments.append(Ailment("unguarded-session", message, cure, transcript.modified > set_up))
    return health


def _read_journals(health: HarnessHealth, sessions: list[Session]) -> None:
    kinds = set()
    faults: dict[str, Record] = {}
    for session in sorted(sessions, key=lambda each: each.data.get("seen", 0))[-_SESSIONS_READ:]:
        for record in Journal.of(session).records():
            # Any first event writes a start, and the end of a batch a result: only the real ones count.
            is_made_up = record.get("status") in ("unknown", "refused") or record.get("source") == ""
            if record["type"] in _EVENTS and not is_made_up:
                kinds.add(record["type"])
                health.last_seen = max(health.last_seen or "", record["time"])
            elif record["type"] == "fault":
                faults[record.get("part", "")] = record
    for part, fault in faults.items():
        message = f"hdr's {part} failed on {local_minute(fault['time'])}: {fault.get('message', '')}."
        cure = f"`hdr report --session {shell_word(fault.get('session', ''))}` shows what went unseen."
        health.ailments.append(Ailment("fault", message, cure, is_problem=False))
    health.events = [event for kind, event in _EVENTS.items() if kind in kinds]


def _machine(workspace: Workspace) -> Iterator[Ailment]:
    folder = workspace.state.home.path
    while not os.path.lexists(folder):
        folder = os.path.dirname(folder)
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        cure = "Make it a writable folder, or point XDG_STATE_HOME elsewhere."
        yield Ailment("state", f"hdr cannot keep its state in {folder}.", cure)
    if is_off(workspace.tree_state):
        yield Ailment("off", "hdr is off in this project.", "Run `hdr on`.")
    if workspace.tree is None:
        message = "This is no Git repository, so there is a gate but no baseline and no undo."
        yield Ailment("no-repository", message, "Run `git init` to get them.", is_problem=False)
    else:
        try:
            workspace.tree.git("rev-parse", "--git-dir")
        except HdrError as error:
            yield Ailment("git", f"{error.message}.", error.hint)
        if workspace.root in (workspace.home, "/"):
            yield Ailment(
                "too-wide", f"{TOO_WIDE.capitalize()}.", "Work in a project's own.", is_problem=False
            )
    if advice := path_advice(workspace):
        yield Ailment("path", advice, "", is_problem=False)
    if b"\nimport re\n" in (read_bytes(sys.argv[0]) or b""):
        message = "An old pip wrote hdr's launcher, which makes each hook about a quarter slower."
        cure = "Upgrade pip to 25.2 or newer, and install hdr again."
        yield Ailment("slow-launcher", message, cure, is_problem=False)


def _policy(workspace: Workspace) -> Iterator[Ailment]:
    policy, today = active_policy(workspace), datetime.date.today().isoformat()
    for problem in [*policy.problems, *[Problem(**remark) for remark in policy.policies[-1].remarks]]:
        yield Ailment("policy", str(problem), "`hdr validate` checks it again.")
    if not policy.problems and (policy.has_unaccepted_changes or policy.accepted.waiting):
        message = "A part of the policy waits for a person."
        yield Ailment("waiting", message, "Run `hdr accept --policy`.", is_problem=False)
    if policy.accepted.mode == "warn":
        yield Ailment("mode", 'The policy has mode = "warn".', "Remove that to stop calls.", is_problem=False)
    for waiver in policy.policies[-1].waivers:
        if waiver.has_expired(today):
            message = f"The waiver of {describe_waiver(waiver.fields)} expired on {waiver.expires}."
            yield Ailment(
                "expired-waiver", message, f"Remove it from {waiver.source}, or renew it with `hdr waive`."
            )
