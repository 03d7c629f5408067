"""The open findings of a work tree, and what they mean when a session starts or reloads its settings."""

import os

from hdr.checks.guarded.baseline import Baseline
from hdr.checks.guarded.compare_files import compare_in_memory
from hdr.checks.guarded.findings import LOST_BASELINE, Finding, group_findings, restore_command
from hdr.checks.guarded.guarded_paths import absolute_path
from hdr.state.baseline_files import has_baseline
from hdr.util.errors import HdrError
from hdr.util.text import short_list
from hdr.workspace import Workspace

_NEXT_SESSION = "It applies from the next session on. To stop hdr now, a person runs `hdr off`."
_MAX_FINDINGS_IN_BRIEFING = 12


def open_findings(workspace: Workspace) -> list[Finding]:
    """Compares first and stores nothing, so it also works where hdr's state is read-only."""
    if not has_baseline(workspace.tree_state):
        return []
    return findings_in(compare_in_memory(workspace).baseline)


def findings_in(baseline: Baseline) -> list[Finding]:
    return group_findings(baseline.findings) + ([LOST_BASELINE] if baseline.was_lost else [])


def briefing(workspace: Workspace) -> list[str]:
    """A line for each open finding, for the agent at the start of a session."""
    try:
        findings = open_findings(workspace)[:_MAX_FINDINGS_IN_BRIEFING]
    except HdrError:
        return ["Whether any finding is open is unknown: `hdr check` says why."]
    lines = []
    for finding in findings:
        if finding.paths:
            command = restore_command(workspace, finding.paths)
            lines.append(
                f"Open finding ({finding.id}): {short_list(finding.paths)}. `{command}` puts it back."
            )
        else:
            lines.append(finding.message)
    return lines


def why_refuse_settings(workspace: Workspace, harness: str, path: str) -> str:
    """Refuse settings that would end hdr's hooks, even a person's: a reload is too late to tell whose."""
    from hdr.harnesses.profile import profile_of

    if not path:
        return ""
    file = os.path.realpath(os.path.join(workspace.cwd, path))
    can_compare = workspace.tree and has_baseline(workspace.tree_state)
    reason = _reason_from_baseline(workspace, file) if can_compare else ""
    # This hook has fired, so the settings that the harness is using do not have the switch.
    profile = profile_of(harness)
    if not reason and (switch := profile.main_switch_in(profile.read_settings(file))):
        reason = f"{switch} turns hdr's hooks off. {_NEXT_SESSION}"
    opening = f"hdr keeps the earlier settings (rule core.hooks). {workspace.relative(file)} changed"
    return f"{opening}: {reason}" if reason else ""


def _reason_from_baseline(workspace: Workspace, file: str) -> str:
    baseline, reason = compare_in_memory(workspace).baseline, ""
    for path in [*baseline.removed_hooks, *baseline.findings]:
        if os.path.realpath(absolute_path(workspace, path)) != file:
            continue
        if path in baseline.removed_hooks:
            reason = f"{baseline.removed_hooks[path]}. {_NEXT_SESSION}"
        broken_rules = baseline.findings[path]["objections"] if path in baseline.findings else []
        for rule in broken_rules:
            if rule["id"] == "core.hooks":
                restore = restore_command(workspace, [path])
                reason = f"{rule['detail']}. `{restore}` puts it back, and `hdr accept` keeps it."
    return reason
