"""Codex's permission profiles. hdr's profile extends the one that was in force."""

import json
import os
from contextlib import suppress

from hdr.harnesses.sandbox import (
    Confinement,
    HarnessSandbox,
    SandboxPlan,
    SettingValues,
    output_of,
    with_subdomains,
)
from hdr.path_kinds import TEMP_FOLDERS
from hdr.util.errors import Refusal
from hdr.util.jsontext import SHAPE_ERRORS, JsonObject, object_at, value_at
from hdr.util.paths import last_lines, with_tilde
from hdr.workspace import Workspace

_PROFILE = ("permissions", "hdr")
_WORKSPACE, _FULL_ACCESS = ":workspace", ":danger-full-access"
_OLDER_KEYS = ("sandbox_mode", "sandbox_workspace_write")
_TRANSCRIPT_TAIL = 1 << 22
_REMARKS = [
    "Codex uses the profile only in a project that it trusts, and not when started with `--sandbox`.",
    "A command that you let out of the sandbox at Codex's prompt runs unconfined.",
]
_NO_NETWORK = (
    "Codex's network stays off, loopback too, so installs, pushes and dev servers need your approval as "
    "before. `network = true` under [sandbox] in the policy opens it."
)


class CodexSandbox(HarnessSandbox):
    file = ".codex/config.toml"
    why_ignored = "It reads them only once you trust the project: start `codex` here."

    def plan(self, workspace: Workspace, confinement: Confinement, own: JsonObject) -> SandboxPlan:
        base = self._profile_in_force(workspace, own)
        plan = SandboxPlan({}, [*_REMARKS], adds_places=base in (None, _FULL_ACCESS))
        # Codex may try to make an empty file for a missing path, and then not start.
        access = dict.fromkeys(filter(os.path.exists, confinement.hidden), "deny")
        if plan.adds_places:
            git_folder = workspace.require_tree().common_dir
            # It has its own temporary folders, and puts placeholders in each folder that it can write.
            others = (workspace.root, git_folder, *TEMP_FOLDERS)
            places = [path for path in confinement.writable if path not in others]
            access |= dict.fromkeys(places, "write")
            if base == _FULL_ACCESS:
                access[git_folder] = "write"
            else:
                access[git_folder] = "read"
                plan.remarks.append("Codex keeps .git read-only, so a commit needs your approval as before.")
        # Under the user's own profile, `read` could open what that one denies.
        if plan.adds_places or base == _WORKSPACE:
            access |= dict.fromkeys(confinement.read_only, "read")
        values: SettingValues = {("extends",): _WORKSPACE if plan.adds_places else base}
        for path, kind in access.items():
            values["filesystem", with_tilde(path, workspace.home)] = kind
        plan.values = {("default_permissions",): "hdr"}
        plan.values |= {(*_PROFILE, *keys): value for keys, value in values.items()}
        if base == _FULL_ACCESS or (plan.adds_places and confinement.opens_network):
            plan.values |= _open_network(confinement)
        elif plan.adds_places:
            plan.remarks.append(_NO_NETWORK)
        else:
            plan.not_held = dict.fromkeys(confinement.host_rules, f"your profile `{base}` decides on hosts")
        return plan

    def run_inside(self, workspace: Workspace, script: str) -> str:
        return output_of(["codex", "sandbox", "--", "sh", script], workspace.root, workspace.environ)

    def confines(self, workspace: Workspace, transcript: str) -> bool | None:
        """A command-line option overrides the settings, so only the transcript can tell."""
        for line in reversed(last_lines(transcript, _TRANSCRIPT_TAIL)):
            if b'"turn_context"' in line:
                with suppress(*SHAPE_ERRORS):
                    return bool(json.loads(line)["payload"]["sandbox_policy"]["type"] != "danger-full-access")
        return None

    def _profile_in_force(self, workspace: Workspace, own: JsonObject) -> str | None:
        """The permission profile that the user chose, if any."""
        users = self.profile.read_user_file("config.toml", workspace.environ)
        selected = object_at(users, "profiles", str(users.get("profile")))
        for where, layer in (("your config.toml", users), ("your config.toml", selected), (self.file, own)):
            if key := next((key for key in _OLDER_KEYS if key in layer), None):
                raise Refusal(
                    f"{where} sets `{key}`, which Codex does not combine with a permission profile",
                    hint="Remove it, or replace it with `default_permissions`, and run this again.",
                )
            if value_at(layer, *_PROFILE) is not None:
                raise Refusal(f"{where} already has a profile named `hdr`", hint="Remove or rename it.")
        chosen = own.get("default_permissions") or users.get("default_permissions")
        return str(chosen) if chosen else None


SANDBOX = CodexSandbox("codex")


def _open_network(confinement: Confinement) -> SettingValues:
    network = (*_PROFILE, "network")
    values: SettingValues = {(*network, "enabled"): True}
    if confinement.host_rules:
        choices = dict.fromkeys(confinement.host_patterns, "allow")
        choices |= dict.fromkeys(with_subdomains(confinement.denied_hosts), "deny")
        values |= {(*network, "domains", host): choice for host, choice in choices.items()}
        values[(*network, "allow_local_binding")] = True
        values["features", "network_proxy"] = True  # without it, Codex ignores the domains
    return values
