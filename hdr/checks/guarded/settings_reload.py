"""Keeps a harness from loading changed settings that would end hdr's hooks in a running session."""

import os

from hdr.checks.guarded.compare_files import compare_in_memory
from hdr.checks.guarded.findings import restore_command
from hdr.checks.guarded.guarded_paths import absolute_path
from hdr.harnesses.registry import profile_of
from hdr.state.baseline_files import has_baseline
from hdr.workspace import Workspace

_NEXT_SESSION = "It applies from the next session on. To stop hdr now, a person runs `hdr off`."


def why_refuse_settings(workspace: Workspace, harness: str, path: str) -> str:
    """A reload comes seconds after the edit, too late to tell whose it was. So a person's is refused too."""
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
