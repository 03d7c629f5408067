"""Looks up each project's present status, since a journal only says how it was when a session last wrote."""

from dataclasses import dataclass, field
from datetime import date, timedelta

from hdr.checks.done.progress import checks_in_force
from hdr.checks.weakened_tests.review import sessions_with_open_items
from hdr.policy.active import active_policy
from hdr.policy.changes import pending_changes
from hdr.report.model import FindingRow, NoticeRow, WaiverRow, WeakenedRow
from hdr.report.recheck import current_findings, current_notices
from hdr.secrets.masking import redact
from hdr.state.home import is_off
from hdr.util.errors import HdrError
from hdr.workspace import Workspace
from hdr.worktree.calls import UnrecordedCalls

_EXPIRING_DAYS = 14


@dataclass
class ProjectStatus:
    """A field is None where it could not be looked up."""

    root: str
    is_off: bool
    findings: list[FindingRow] | None = None
    weakened: set[tuple[str, str]] | None = None  # the path and name of each test that is still weakened
    notices: list[NoticeRow] | None = None
    waivers: list[WaiverRow] | None = None
    check_commands: set[str] | None = None
    policy_problems: list[str] = field(default_factory=list)
    unaccepted_changes: list[str] = field(default_factory=list)  # what a changed policy would loosen
    failures: list[str] = field(default_factory=list)


def read_status(workspace: Workspace, *, with_tests: bool) -> ProjectStatus:
    status = ProjectStatus(workspace.root, is_off(workspace.tree_state))
    try:
        if UnrecordedCalls(workspace.tree_state).steps():
            status.failures.append("hdr could not record a call, so what it changed is unknown.")
        status.findings = current_findings(workspace)
        status.notices = current_notices(workspace)
        if with_tests and workspace.tree:
            with workspace.tree_state.lock():
                found = [test for tests in sessions_with_open_items(workspace) for test in tests.open]
            status.weakened = {(test.path, redact(test.test)) for test in found}
    except (HdrError, OSError) as error:
        status.failures.append(f"Findings cannot be looked up: {error}")
    try:
        _read_policy(workspace, status)
    except (HdrError, OSError) as error:
        status.failures.append(f"The policy cannot be read: {error}")
    return status


def _read_policy(workspace: Workspace, status: ProjectStatus) -> None:
    policy = active_policy(workspace)
    status.policy_problems = policy.problems
    if policy.waits_for_person:
        status.unaccepted_changes = pending_changes(workspace)
    status.check_commands = {redact(check.command, workspace) for check in checks_in_force(workspace)}
    status.waivers = [
        {"rule": waiver.rule, "justification": waiver.justification, "expires": waiver.expires}
        for waiver in policy.accepted.waivers
    ]


def update_findings(recorded: list[FindingRow], statuses: list[ProjectStatus]) -> list[FindingRow]:
    """Findings outlive sessions, so where there is a baseline, it decides which are open."""
    current = {status.root: status.findings for status in statuses if status.findings is not None}
    rows = {(row["root"], row["id"], row["path"]): row for row in recorded}
    for row in rows.values():
        if row["status"] == "open" and row["root"] in current:
            row["status"] = "settled"
    for findings in current.values():
        for finding in findings:
            row = rows.setdefault((finding["root"], finding["id"], finding["path"]), finding)
            row["status"], row["message"] = "open", finding["message"]
    return list(rows.values())


def update_notices(recorded: list[NoticeRow], statuses: list[ProjectStatus]) -> list[NoticeRow]:
    """A notice that needs a person outlives its session, so the project's state decides which are open."""
    current = {status.root: status.notices for status in statuses if status.notices is not None}
    rows = {row["code"]: row for row in recorded}
    for row in rows.values():
        if row["status"] == "open" and row["needs_person"] and row["root"] in current:
            row["status"] = "cleared"
    for notices in current.values():
        for notice in notices:
            if notice["code"] in rows or notice["needs_person"]:
                rows[notice["code"]] = {**notice, "time": rows.get(notice["code"], notice)["time"]}
    return list(rows.values())


def update_weakened(recorded: list[WeakenedRow], statuses: list[ProjectStatus]) -> list[WeakenedRow]:
    """A person who puts a test back after the session leaves no line in its journal."""
    current = {status.root: status.weakened for status in statuses if status.weakened is not None}
    for test in recorded:
        if test["root"] in current and (test["path"], test["test"]) not in current[test["root"]]:
            test["status"] = "cleared"
    return recorded


def update_waivers(used: list[WaiverRow], statuses: list[ProjectStatus]) -> list[WaiverRow]:
    """Add the policies' unused waivers, and note which waivers are still there and which expire."""
    current = {status.root: status.waivers for status in statuses if status.waivers is not None}
    rows = {(row["root"], row["rule"], row["justification"]): row for row in used}
    for row in rows.values():
        row["in_policy"] = False if row["root"] in current else None
    for root, waivers in current.items():
        for waiver in waivers:
            row = rows.setdefault((root, waiver["rule"], waiver["justification"]), {"uses": 0})
            row.update({**waiver, "root": root, "in_policy": True})
    today, soon = date.today().isoformat(), (date.today() + timedelta(days=_EXPIRING_DAYS)).isoformat()
    for row in rows.values():
        expires = str(row["expires"])
        row["expires"] = expires or None
        row["expired"] = bool(expires) and expires < today
        row["expiring"] = bool(expires) and today <= expires <= soon and row["in_policy"] is not False
    return sorted(rows.values(), key=lambda row: -row["uses"])
