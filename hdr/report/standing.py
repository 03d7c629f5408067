"""How a project stands now. A journal tells only how it stood when a session last wrote."""

from dataclasses import dataclass, field
from typing import Any

from hdr.checks.done.progress import checks_in_force
from hdr.checks.weakened_tests.review import open_weakenings
from hdr.policy.active import active_policy
from hdr.policy.pending import pending
from hdr.report.pending import findings_now
from hdr.secrets.masking import redact
from hdr.state.home import is_off
from hdr.util.errors import HdrError
from hdr.workspace import Workspace


@dataclass
class Standing:
    root: str
    is_off: bool = False
    findings: list[dict[str, Any]] | None = None  # None where they could not be looked up
    weakened: set[tuple[str, str]] | None = None  # the path and the name of each test that still is
    waivers: list[dict[str, Any]] | None = None
    checks: set[str] | None = None  # the commands of those in force
    policy_problems: list[str] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)  # what a changed policy would loosen
    failures: list[str] = field(default_factory=list)


def standing_of(workspace: Workspace, *, with_tests: bool) -> Standing:
    standing = Standing(workspace.root, is_off(workspace.tree_state))
    try:
        standing.findings = findings_now(workspace)
        if with_tests and workspace.tree:
            with workspace.tree_state.lock():
                found = [test for _, tests in open_weakenings(workspace) for test in tests]
            standing.weakened = {(test.path, redact(test.test)) for test in found}
    except (HdrError, OSError) as error:
        standing.failures.append(f"Findings cannot be looked up: {error}")
    try:
        _read_policy(workspace, standing)
    except (HdrError, OSError) as error:
        standing.failures.append(f"The policy cannot be read: {error}")
    return standing


def _read_policy(workspace: Workspace, standing: Standing) -> None:
    in_force = active_policy(workspace)
    standing.policy_problems = in_force.problems
    if not in_force.problems and (in_force.has_unaccepted_changes or in_force.accepted.waiting):
        standing.waiting = pending(workspace)
    standing.checks = {redact(check.command, workspace) for check in checks_in_force(workspace)}
    standing.waivers = [
        {"rule": waiver.rule, "justification": waiver.justification, "expires": waiver.expires}
        for waiver in in_force.accepted.waivers
    ]
