"""The list of checks. Each class loads the rest of its package only when it has work to do."""

from __future__ import annotations

from hdr.checks import (
    decisions,
    done,
    git_activity,
    guarded,
    leaked_secrets,
    lost_work,
    secret_markers,
    self_protection,
    sequence,
    shortcuts,
    weakened_tests,
)
from hdr.checks.protocol import Check
from hdr.workspace import Workspace

# Their results are reported in this order.
CHECKS: tuple[type[Check], ...] = (
    guarded.GuardedFiles,
    self_protection.SelfProtection,
    lost_work.LostWork,
    secret_markers.SecretMarkers,
    leaked_secrets.LeakedSecrets,
    decisions.Decisions,
    weakened_tests.WeakenedTests,
    sequence.OrderOfEvents,
    shortcuts.Shortcuts,
    done.DoneChecks,
    git_activity.GitActivity,
)


def checks_of(workspace: Workspace) -> list[Check]:
    return [check(workspace) for check in CHECKS]
