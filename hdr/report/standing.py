"""How a project stands now. A journal tells only how it stood when a session last wrote."""

from dataclasses import dataclass, field
from typing import Any

from hdr.checks.done.progress import checks_in_force
from hdr.checks.weakened_tests.review import open_weakenings
from hdr.policy.inforce import policy_in_force
from hdr.policy.pending import pending
from hdr.report.pending import findings_now
from hdr.secrets.masking import redact
from hdr.state.switch import is_off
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


def standing_of(ws: Workspace, *, with_tests: bool) -> Standing:
    standing = Standing(ws.root, is_off(ws.folder))
    try:
        standing.findings = findings_now(ws)
        if with_tests and ws.tree:
            with ws.folder.lock():
                found = [test for _, tests in open_weakenings(ws) for test in tests]
            standing.weakened = {(test.path, redact(test.test)) for test in found}
    except (HdrError, OSError) as error:
        standing.failures.append(f"Findings cannot be looked up: {error}")
    try:
        _read_policy(ws, standing)
    except (HdrError, OSError) as error:
        standing.failures.append(f"The policy cannot be read: {error}")
    return standing


def _read_policy(ws: Workspace, standing: Standing) -> None:
    in_force = policy_in_force(ws)
    standing.policy_problems = in_force.problems
    if not in_force.problems and (in_force.differs or in_force.main.waiting):
        standing.waiting = pending(ws)
    standing.checks = {redact(check.command, ws) for check in checks_in_force(ws)}
    standing.waivers = [
        {"rule": waiver.rule, "justification": waiver.justification, "expires": waiver.expires}
        for waiver in in_force.main.waivers
    ]
