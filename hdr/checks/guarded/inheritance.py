"""A new linked work tree starts with the findings that its commits hold, so that it launders none."""

from __future__ import annotations

import os

from hdr.checks.guarded.alteration import Alteration
from hdr.checks.guarded.arrivals import Arrivals
from hdr.checks.guarded.contents import ABSENT, Sight
from hdr.checks.guarded.guards import full_path
from hdr.checks.guarded.taints import Taints
from hdr.policy.active import acceptance_of
from hdr.policy.sources import read_sources
from hdr.worktree.movement import GitSources

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.checks.guarded.compare import Comparison
    from hdr.workspace import Workspace


def inherit_findings(comparison: Comparison) -> None:
    """Follows the comparison that made the baseline, which took every file as it found it."""
    workspace, ledger = comparison.workspace, comparison.ledger
    taints = Taints(workspace)
    for path in sorted(taints.paths - ledger.findings.keys()):
        sight = Sight(full_path(workspace, path), follow=comparison.guards.is_followed(path))
        if not ledger.git.get("head") or not (taint := taints.find(path, sight.content, ["HEAD"])):
            continue
        change = Alteration(workspace, ledger.copies, path, ABSENT, sight.version, [])
        arrivals = Arrivals(workspace, GitSources("", ledger.git["head"], [], []), [change])
        if earlier := arrivals.last_untainted(change, taints):
            version, content = earlier
            ledger.keep(path, version, "", content)
            ledger.findings[path] = taint | {"accepted": version, "seen": sight.version}
            ledger.findings[path] |= {"told": [], "blocked": []}
            if comparison.guards.is_policy(path):
                _keep_in_force(workspace, path, content)


def _keep_in_force(workspace: Workspace, path: str, content: bytes | None) -> None:
    sources = read_sources(workspace)
    acceptance = acceptance_of(workspace, sources)
    policy, decisions = acceptance.project() or (sources.project, sources.decisions)
    if path.lower().endswith(".toml"):
        policy = content
    elif content is None:
        decisions.pop(os.path.basename(path), None)
    else:
        decisions[os.path.basename(path)] = content
    acceptance.keep_project(policy, decisions)
    workspace.cached_policy = None
