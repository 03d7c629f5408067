"""The base class of the profiles, and how hdr's entries are recognised in a harness's settings.

The installer, the doctor and self-protection work from a profile, and know no harness themselves.
"""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from hdr.harnesses import NAMES, HarnessFacts, load_from, toml_text
from hdr.harnesses.transcript import TranscriptReader
from hdr.util.json_comments import strict_json
from hdr.util.jsontext import JsonObject, object_at, text_at, value_at
from hdr.util.paths import is_under, read_bytes
from hdr.util.text import decode_lossy
from hdr.workspace import Workspace

InstallScope = Literal["user", "project"]

EVERY_EVENT = "*"
PLUGIN_FILE = "hdr.ts"
_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "an object": (dict,),
    "a list": (list,),
    "a string": (str,),
    "a number": (int, float),
    "true or false": (bool,),
}
HOOK_TIMEOUT = 30  # seconds, as every registration gives the hook
_COMMAND_KEYS = ("command", "bash", "exec")


@dataclass(frozen=True)
class Registration:
    """A handler that starts hdr, at `hooks[event][group_index]["hooks"][handler_index]` in the settings."""

    event: str
    group: JsonObject  # the handler itself if the harness has no groups
    handler: JsonObject
    group_index: int
    handler_index: int

    @property
    def position(self) -> tuple[int, int]:
        return self.group_index, self.handler_index

    @property
    def matches_every_tool(self) -> bool:
        return self.group.get("matcher") in (None, "", "*")

    @property
    def command(self) -> str:
        command, arguments = text_at(self.handler, *_COMMAND_KEYS), self.handler.get("args")
        return shlex.join([command, *map(str, arguments)]) if isinstance(arguments, list) else command


class RegisteredFile(NamedTuple):
    """A settings file or a plugin that registers hdr."""

    scope: InstallScope
    path: str
    text: str
    registrations: list[Registration]


class SettingsChange(NamedTuple):
    """Two versions of a settings file. `before` and `after` are empty if it is absent or does not parse."""

    path: str
    old: bytes | None
    new: bytes | None
    before: JsonObject
    after: JsonObject
    by_installer: bool  # hdr's installer made the change, so hdr's entries may differ


class HookLoss(NamedTuple):
    """How a change of settings weakens hdr's hooks."""

    message: str
    hooks_still_run: bool = False  # the setting may let something get past them


class TrustProblem(NamedTuple):
    id: Literal["untrusted", "unapproved"]  # the project is not trusted, or some hooks are not approved
    where: str = ""  # the file and the events of the unapproved hooks


@dataclass(frozen=True)
class ShellPrefix:
    """A script through which a harness runs commands, so that hdr can treat the output of failed ones."""

    variable: str  # in the settings' `env`; names the script
    file_name: str  # in the user folder, so that it outlives hdr's state and installation
    template: Path
    max_output: int  # the harness reads this many bytes of a failed command's output
    agent_command: Callable[[str], str]  # finds the agent's command in what the harness gives the script

    @staticmethod
    def works_here() -> bool:
        return os.path.isdir("/proc/self/fd")

    def script(self, python: str) -> str:
        """With a `python` that is empty or gone, the script only runs the command."""
        return self.template.read_text(encoding="utf-8").replace("@PYTHON@", shlex.quote(python))

    def python_in(self, script: str) -> str:
        """The reverse of `script`. Empty if the text names none."""
        _, _, rest = script.partition("\npython=")
        try:
            return "".join(shlex.split(rest.partition("\n")[0]))
        except ValueError:
            return ""


class Profile:
    """What hdr knows of a harness apart from its payloads. Its `harness.toml` sets what differs."""

    # Versions.
    verified_version = ""  # the one that tests/live runs
    oldest_version = ""  # the oldest that hdr has been run with
    harm_to_older = ""  # what the registration would do to a still older one; hdr then writes none
    lacks_before: Mapping[str, str] = {}  # by version, what those before it lack

    # How hdr is registered.
    uses_plugin = False  # by plugins/NAME/hdr.ts, and not by the entries of hooks/NAME.json
    project_signs: Sequence[str]  # a project that has one of these paths uses the harness
    reads_project_from_subfolder = True  # finds the project's settings if started below the root
    local_copy = ""  # a personal file that it does find then; hdr registers there too, and has Git ignore it
    shell_prefix: ShellPrefix | None = None
    steps_left: Mapping[InstallScope, list[str]] = {}  # what a person must do after `hdr install`
    approves_each_handler = False  # any change to a handler or its position cancels a person's approval
    # Events that only an earlier hdr registered, each with the first version that reads a file which has it.
    retired_events: Mapping[str, str] = {}
    retired_commands: Sequence[str] = ()  # an earlier hdr registered these in projects
    event_aliases: Mapping[str, str] = {}  # for its own name of an event, the name in decision records

    # Which settings files it reads.
    allows_comments = True
    allows_byte_order_mark = True
    allowed_keys: Sequence[str] = ()  # if any are listed, it ignores a JSON file that has another key
    # By the name of a type, the dotted keys for which another type makes it ignore the whole file.
    keys_by_type: Mapping[str, Sequence[str]] = {}

    # What turns hooks off.
    off_options: Sequence[str] = ()
    off_variables: Sequence[str] = ()
    hooks_feature_names: Sequence[str] = ("hooks",)  # as in `HARNESS features disable NAME`
    off_switches: Mapping[str, bool] = {}  # dotted key: the value that means off; the main one is first
    switch_word = ""  # a command that sets the main switch contains this
    hook_keys: Sequence[str] = ("hooks",)  # the top-level keys on which hdr's hooks depend
    env_variables: Sequence[str] = ()  # those that weaken the hooks if the settings give them a value
    shell_key = ""  # the setting that chooses the program that runs the agent's commands

    # Sandboxes.
    sandbox_keys: Sequence[str] = ()  # the top-level keys of its own sandbox, which its `sandbox.py` sets up
    managed_files: Sequence[str] = ()  # an administrator's settings
    data_folders: Sequence[str] = ()  # from the home directory: where else it writes, besides its user folder

    def __init__(self, name: str, transcripts: TranscriptReader | None = None) -> None:
        self.facts, self.transcripts = HarnessFacts(name), transcripts
        vars(self).update(tomllib.loads(toml_text(name))["profile"])

    def parse_settings(self, text: str) -> JsonObject | None:
        """A settings file as the harness reads it, or None if the harness would ignore it."""
        text = text.removeprefix("\ufeff")
        try:
            settings = json.loads(strict_json(text) if self.allows_comments else text)
        except (ValueError, RecursionError):
            return None
        return settings if isinstance(settings, dict) and not self.why_ignored(settings) else None

    def read_settings(self, path: str) -> JsonObject:
        return self.parse_settings(decode_lossy(read_bytes(path))) or {}

    def shell_prefix_path(self, environ: Mapping[str, str]) -> str:
        """Where the script of the shell prefix is or would be. Empty if the harness takes none."""
        return f"{self.facts.user_folder(environ)}/{self.shell_prefix.file_name}" if self.shell_prefix else ""

    def why_ignored(self, settings: JsonObject) -> str:
        """Why the harness would ignore a file with these settings. Empty if hdr knows of no reason."""
        start = f"{self.facts.title} ignores the whole file because"
        if self.allowed_keys and (unknown := set(settings).difference(self.allowed_keys)):
            return f"{start} of the key `{min(unknown)}`"
        for type_name, keys in self.keys_by_type.items():
            for key in keys:
                *tables, name = key.split(".")
                table = object_at(settings, *tables)
                if name in table and type(table[name]) not in _JSON_TYPES[type_name]:
                    return f"{start} `{key}` is not {type_name}"
        return ""

    def enables_hdr_plugin(self, settings: JsonObject) -> bool:
        """Whether the settings load hdr from the harness's own store of plugins."""
        return False

    def hdr_plugin_keys(self, settings: JsonObject) -> list[tuple[str, str]]:
        """The table and the key of each setting that turns that plugin on or off."""
        return []

    def registered_events(self, text: str) -> set[str]:
        """The events, and their aliases, at which a file's text makes the harness wait for hdr."""
        if self.uses_plugin:
            return {EVERY_EVENT} if all(word in text for word in ("hdr", "hook", "export")) else set()
        settings = self.parse_settings(text)
        if settings is None or self.main_switch_in(settings):
            return set()
        events = {each.event for each in registrations_in(settings) if not each.handler.get("async")}
        return events | {alias for event, alias in self.event_aliases.items() if event in events}

    def main_switch_in(self, settings: JsonObject) -> str | None:
        """The key of the switch that turns all hooks off, if the settings use it."""
        key = next(iter(self.off_switches), None)
        return key if key and self._is_switched_off(settings, key) else None

    def switches_in(self, settings: JsonObject) -> Iterator[str]:
        """The names of the settings that turn hdr's hooks off."""
        return (key for key in self.off_switches if self._is_switched_off(settings, key))

    def _is_switched_off(self, settings: JsonObject, key: str) -> bool:
        value = value_at(settings, *key.split("."))
        return bool(value) if self.off_switches[key] else value is False

    def bypasses_in(self, settings: JsonObject, environ: Mapping[str, str]) -> Iterator[str]:
        """The names of the settings that could let something get past the hooks."""
        return iter(())

    def option_turns_hooks_off(self, option: str, value: str) -> bool:
        """Whether a command-line option does so. `value` has no spaces or double quotes."""
        return option in self.off_options

    def covering_file(self, workspace: Workspace, path: str) -> str | None:
        """Another settings file whose registrations make those in `path` redundant."""
        return None

    def other_loss(self, workspace: Workspace, change: SettingsChange) -> HookLoss | None:
        """A way to weaken the hooks that only this harness has."""
        return None

    def trusted_folders(self, environ: Mapping[str, str]) -> list[str] | None:
        """The folders in which it runs a project's hooks. None if it needs no trust or hdr cannot tell."""
        return None

    def trust_problems(
        self, workspace: Workspace, files: list[RegisteredFile], version: str
    ) -> list[TrustProblem]:
        """The trust that a person has yet to give, without which the harness silently skips hdr."""
        folders = self.trusted_folders(workspace.environ)
        if folders is None or any(file.scope == "user" for file in files):
            return []
        is_trusted = any(is_under(workspace.root, folder) for folder in folders)
        return [] if is_trusted else [TrustProblem("untrusted")]

    def read_user_file(self, name: str, environ: Mapping[str, str]) -> JsonObject:
        """A JSON or TOML file in the user folder; empty if it cannot be read."""
        try:
            text = Path(self.facts.user_folder(environ), name).read_text(encoding="utf-8-sig")
            return dict(tomllib.loads(text) if name.endswith(".toml") else json.loads(text))
        except (OSError, ValueError, TypeError):
            return {}


def profile_of(harness: str) -> Profile:
    profile: Profile = load_from(harness, ".profile", "PROFILE")
    return profile


def all_profiles() -> list[Profile]:
    return [profile_of(name) for name in NAMES]


def registrations_in(settings: JsonObject) -> list[Registration]:
    found = []
    for event, groups in object_at(settings, "hooks").items():
        if not isinstance(groups, list):
            continue
        for group_index, group in enumerate(groups):
            handlers = value_at(group, "hooks")
            for handler_index, handler in enumerate(handlers if isinstance(handlers, list) else [group]):
                if is_hdr_handler(handler):
                    found.append(Registration(event, group, handler, group_index, handler_index))
    return found


def seems_to_register_hdr(text: str) -> bool:
    """A guess, for a settings file that does not parse."""
    return "hdr" in text and " hook " in text


def is_hdr_handler(handler: object) -> bool:
    """Whether a hook's handler starts `hdr hook`: in shell or exec form, by any path, or as a module."""
    arguments = value_at(handler, "args")
    rest = [str(word) for word in arguments] if isinstance(arguments, list) else []
    for key in _COMMAND_KEYS:
        if isinstance(command := value_at(handler, key), str):
            words = re.findall(r"""[^\s"'`;&|(){}]+""", " ".join([command, *rest]))
            if any(_is_hdr(program) and word == "hook" for program, word in pairwise(words)):
                return True
    return False


def _is_hdr(word: str) -> bool:
    """True for `/bin/hdr`, `${HDR:-hdr}` and `hdr@1.0` too."""
    name = os.path.basename(word.replace("\\", "/"))
    return name.rpartition(":-")[2].partition("@")[0] in ("hdr", "hdr.exe", "-mhdr")
