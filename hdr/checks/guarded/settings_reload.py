"""Keeps a harness from loading changed settings that would end hdr's hooks in a running session."""

import os

from hdr.checks.guarded.findings import peek, restore_command
from hdr.checks.guarded.ledger import has_baseline
from hdr.harnesses.registry import profile_of
from hdr.workspace import Workspace

_NEXT_SESSION = "It applies from the next session on. To stop hdr now, a person runs `hdr off`."


def why_refuse_settings(workspace: Workspace, harness: str, path: str) -> str:
    """A reload comes seconds after the edit, too late to tell whose it was. So a person's is refused too."""
    if not path:
        return ""
    file = os.path.realpath(os.path.join(workspace.cwd, path))
    reason = _known_to_baseline(workspace, file) if workspace.tree and has_baseline(workspace) else ""
    # This hook has fired, so the settings that the harness is using do not have the switch.
    profile = profile_of(harness)
    if not reason and (switch := profile.main_switch_in(profile.read_settings(file))):
        reason = f"{switch} turns hdr's hooks off. {_NEXT_SESSION}"
    opening = f"hdr keeps the earlier settings (rule core.hooks). {workspace.relative(file)} changed"
    return f"{opening}: {reason}" if reason else ""


def _known_to_baseline(workspace: Workspace, file: str) -> str:
    ledger, reason = peek(workspace).ledger, ""
    for name in [*ledger.unhooked, *ledger.findings]:
        if os.path.realpath(os.path.join(workspace.root, name)) != file:
            continue
        if name in ledger.unhooked:
            reason = f"{ledger.unhooked[name]}. {_NEXT_SESSION}"
        for objection in ledger.findings.get(name, {}).get("objections", ()):
            if objection["id"] == "core.hooks":
                restore = restore_command(workspace, [name])
                reason = f"{objection['detail']}. `{restore}` puts it back, and `hdr accept` keeps it."
    return reason
