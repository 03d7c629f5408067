"""Claude Code's profile."""

import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from hdr.harnesses import HDR_VARIABLES, read_table
from hdr.harnesses.claude import transcript
from hdr.harnesses.profile import HookLoss, Profile, SettingsChange, ShellPrefix
from hdr.util.jsontext import JsonObject, object_at
from hdr.util.paths import is_under
from hdr.workspace import Workspace


def _argument_of_eval(script: str) -> str:
    """Claude Code runs the agent's command with the last `eval` of a script. Falls back to the script."""
    try:
        backward = shlex.split(script)[::-1]
        return backward[backward.index("eval") - 1]
    except ValueError:
        return script


_OFF_VARIABLES = read_table("claude", "profile")["off_variables"]
_SHELL_PREFIX = ShellPrefix(
    variable="CLAUDE_CODE_SHELL_PREFIX",
    file_name="hdr-shell",
    template=Path(__file__).with_name("hdr-shell.bash"),
    max_output=30_000,
    agent_command=_argument_of_eval,
)


class ClaudeSettingsProfile(Profile):
    """For any harness that reads settings in Claude Code's format."""

    off_switches = {"disableAllHooks": True, "allowManagedHooksOnly": True}
    switch_word = "disableAllHooks"
    hook_keys = ("hooks", "enabledPlugins")
    env_variables = (*_OFF_VARIABLES, *HDR_VARIABLES, _SHELL_PREFIX.variable)

    def enables_hdr_plugin(self, settings: JsonObject) -> bool:
        return any(_hdr_plugins(settings).values())

    def hdr_plugin_keys(self, settings: JsonObject) -> list[tuple[str, str]]:
        return [("enabledPlugins", name) for name in _hdr_plugins(settings)]

    def switches_in(self, settings: JsonObject) -> Iterator[str]:
        yield from super().switches_in(settings)
        yield from (f"enabledPlugins.{name}" for name, is_on in _hdr_plugins(settings).items() if not is_on)

    def bypasses_in(self, settings: JsonObject, environ: Mapping[str, str]) -> Iterator[str]:
        harmless = (None, "", "0", PROFILE.shell_prefix_path(environ))
        for name in self.env_variables:
            if (value := object_at(settings, "env").get(name)) not in harmless:
                yield f"env.{name}={value}"

    def covering_file(self, workspace: Workspace, path: str) -> str | None:
        """The local file only repeats the shared one, except for a session that began in a subfolder."""
        start = os.path.realpath(workspace.environ.get("CLAUDE_PROJECT_DIR") or workspace.root)
        began_in_subfolder = start != workspace.root and is_under(start, workspace.root)
        folder, name = os.path.split(path)
        return f"{folder}/settings.json" if name == "settings.local.json" and not began_in_subfolder else None

    def other_loss(self, workspace: Workspace, change: SettingsChange) -> HookLoss | None:
        is_shell_prefix = os.path.basename(change.path) == _SHELL_PREFIX.file_name
        if is_shell_prefix and change.old != change.new and not change.by_installer:
            return HookLoss("Claude Code starts hdr's hooks through it")
        before, after = _hdr_plugins(change.before), _hdr_plugins(change.after)
        if any(was_on and not after.get(name) for name, was_on in before.items()):
            return HookLoss("hdr's plugin is no longer enabled")
        return None


class ClaudeProfile(ClaudeSettingsProfile):
    shell_prefix = _SHELL_PREFIX

    def option_turns_hooks_off(self, option: str, value: str) -> bool:
        if option == "--setting-sources":
            return not {"user", "project"} <= set(value.split(","))
        return option in self.off_options or (option == "--settings" and "disableAllHooks:true" in value)


PROFILE = ClaudeProfile("claude", transcript)


def _hdr_plugins(settings: JsonObject) -> JsonObject:
    plugins = object_at(settings, "enabledPlugins")
    return {name: is_on for name, is_on in plugins.items() if name.startswith("hdr@")}
