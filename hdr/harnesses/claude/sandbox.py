"""Claude Code's sandbox. Its lists are merged across settings files, so hdr can only add to them."""

import json
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from hdr.harnesses.sandbox import (
    Confinement,
    HarnessSandbox,
    SandboxPlan,
    SettingValues,
    output_of,
    with_subdomains,
)
from hdr.path_kinds import SANDBOX_PLACEHOLDERS
from hdr.repo import SANDBOX_IGNORE_FILE
from hdr.util.errors import HdrError
from hdr.util.jsontext import JsonObject, object_at
from hdr.util.paths import is_under, read_bytes, with_tilde, xdg_folder
from hdr.util.text import decode_lossy, short_list
from hdr.workspace import Workspace

_LINUX_PROGRAMS = {"bwrap": "bubblewrap", "socat": "socat"}  # each with its package
_OWN_PLACEHOLDERS = """agents commands hooks launch.json loop.md output-styles routines scheduled_tasks.json
    settings.json settings.local.json skills workflows""".split()
_REMARKS = [
    "Claude Code keeps .git/config and .git/hooks read-only: `git config`, `git remote add`, "
    "`git worktree add` and saving an upstream fail.",
    "Commands cannot use Unix sockets, such as Docker's or the ssh agent's.",
]
_LINUX_REMARK = "Each command has its own loopback: start a dev server and its client in one command."


class ClaudeSandbox(HarnessSandbox):
    file = ".claude/settings.local.json"
    why_ignored = "Another settings file may override them: `/sandbox` in Claude Code shows what is in force."

    def plan(self, workspace: Workspace, confinement: Confinement, own: JsonObject) -> SandboxPlan:
        _require_programs(workspace)
        theirs = self._merged(workspace, own)
        writable, read_only = confinement.where_denial_wins()
        git_folder = workspace.require_tree().common_dir
        if not is_under(git_folder, workspace.root):  # Claude Code protects these only in its own folder
            read_only += [f"{git_folder}/config", f"{git_folder}/hooks"]

        def spelled(paths: list[str]) -> list[str]:
            """An absolute path starts with two slashes here."""
            short = [with_tilde(path, workspace.home) for path in paths]
            return [path if path.startswith("~") else f"/{path}" for path in short]

        values: SettingValues = {
            ("enabled",): True,
            ("failIfUnavailable",): True,
            ("allowUnsandboxedCommands",): False,
            ("filesystem", "denyRead"): spelled(list(confinement.hidden)),
            ("filesystem", "denyWrite"): spelled(read_only),
            ("network", "deniedDomains"): with_subdomains(confinement.denied_hosts),
        }
        plan = SandboxPlan({}, [*_REMARKS], adds_places=not theirs.get("enabled"))
        if plan.adds_places:
            values[("autoAllowBashIfSandboxed",)] = False  # or it would skip its permission prompts
            values[("filesystem", "allowWrite")] = spelled(writable)
            values[("network", "allowedDomains")] = confinement.host_patterns
            values[("network", "allowLocalBinding")] = True
            if confinement.has_allow_list:
                plan.remarks.append(
                    "For a host outside the allow-list, Claude Code's permission mode decides."
                )
        elif confinement.has_allow_list:
            plan.not_held = dict.fromkeys(confinement.host_rules, "your own `allowedDomains` decide")
        if excluded := theirs.get("excludedCommands"):
            plan.remarks.append(f"Your `excludedCommands` run unconfined: {short_list(excluded)}.")
        plan.values = {("sandbox", *keys): value for keys, value in values.items() if value != []}
        if sys.platform == "linux":
            plan.remarks.append(_LINUX_REMARK)
            _have_git_ignore_placeholders(workspace, plan, own)
        return plan

    def run_inside(self, workspace: Workspace, script: str) -> str:
        """It runs with a settings folder of its own, so it uses no account and leaves no history."""
        # The first hook of a session loads this module, and must not pay for an HTTP server.
        from hdr.harnesses.claude.one_command_model import one_command_model

        users = object_at(self.profile.read_user_file("settings.json", workspace.environ), "sandbox")
        with tempfile.TemporaryDirectory() as folder, one_command_model(f"sh {shlex.quote(script)}") as model:
            Path(folder, "settings.json").write_text(json.dumps({"sandbox": users}))
            variables = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "unused", "NO_PROXY": "*"}
            variables |= {f"CLAUDE_CODE_USE_{name}": "" for name in ("BEDROCK", "VERTEX", "FOUNDRY")}
            variables |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
            settings = json.dumps({"disableAllHooks": True, "env": variables})
            options = ["--settings", settings, "--strict-mcp-config", "--permission-mode", "default"]
            environ = {**workspace.environ, **variables, "CLAUDE_CONFIG_DIR": folder}
            command = ["claude", "-p", "Probe.", *options, "--allowedTools", "Bash"]
            printed = output_of(command, workspace.root, environ)
            return model.result or printed

    def confines(self, workspace: Workspace, transcript: str) -> bool | None:
        own = self.profile.read_settings(f"{workspace.root}/{self.file}")
        return self._merged(workspace, own).get("enabled") is True

    def _merged(self, workspace: Workspace, own: JsonObject) -> JsonObject:
        """The `sandbox` settings in force. An administrator's come last."""
        read, facts = self.profile.read_settings, self.profile.facts
        lower = [facts.user_paths(workspace.environ)[0], f"{workspace.root}/{facts.project_files[0]}"]
        layers = [*map(read, lower), own, *map(read, self.profile.managed_files)]
        return {key: value for layer in layers for key, value in object_at(layer, "sandbox").items()}


SANDBOX = ClaudeSandbox("claude")


def _require_programs(workspace: Workspace) -> None:
    path = workspace.environ.get("PATH", "")
    missing = [package for name, package in _LINUX_PROGRAMS.items() if not shutil.which(name, path=path)]
    if missing and sys.platform == "linux":
        hint = f"Install it, as with `sudo apt-get install {' '.join(missing)}`."
        raise HdrError(f"Claude Code's sandbox needs {' and '.join(missing)}", hint=hint)


def _have_git_ignore_placeholders(workspace: Workspace, plan: SandboxPlan, own: JsonObject) -> None:
    """`git add -A` fails on the sandbox's placeholders. The file that ignores them repeats the user's own."""
    variables = {**workspace.environ, **object_at(own, "env")}
    if not variables.get("GIT_CONFIG_VALUE_0", SANDBOX_IGNORE_FILE).endswith(SANDBOX_IGNORE_FILE):
        plan.remarks.append("`git add -A` fails on the sandbox's placeholder files. `git add PATH` works.")
        return
    default = xdg_folder(workspace.environ, "XDG_CONFIG_HOME", ".config") + "/git/ignore"
    named = workspace.require_tree().settings().get("core.excludesfile", [default])[-1]
    users = decode_lossy(read_bytes(os.path.join(workspace.root, named.replace("~", workspace.home, 1))))
    names = [*SANDBOX_PLACEHOLDERS, *[f".claude/{name}" for name in _OWN_PLACEHOLDERS]]
    # A placeholder is never a folder, so a real folder of that name is not ignored.
    lines = "".join(f"/{name}\n!/{name}/\n" for name in names)
    path = workspace.tree_state.file(SANDBOX_IGNORE_FILE)
    plan.files[path] = lines + users
    setting = {"COUNT": "1", "KEY_0": "core.excludesFile", "VALUE_0": path}
    plan.values |= {("env", f"GIT_CONFIG_{name}"): value for name, value in setting.items()}
