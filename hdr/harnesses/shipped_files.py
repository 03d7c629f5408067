"""Reads hooks/ and plugins/, and knows the commands that an earlier hdr registered."""

import json
import re
from pathlib import Path

import hdr
from hdr.harnesses.profile import Profile, Registration, registrations_in
from hdr.util.jsontext import JsonObject

# Finds hdr on PATH, or else through the link that `hdr init` makes.
PORTABLE_HDR = 'PATH="$PATH:${XDG_STATE_HOME:-$HOME/.local/state}/hdr/bin" hdr'
# Starts hdr and does nothing else. The first group is the executable.
PLAIN_COMMAND = re.compile(r"(hdr|/[\w./-]*/hdr|'/[^']*/hdr') hook[\w =-]*")


def shipped_text(name: str) -> str:
    """A file of hooks/ or plugins/: inside the package in a wheel, beside it in a checkout."""
    package = Path(hdr.__file__).parent
    folder = package / "shipped" if (package / "shipped").is_dir() else package.parent
    return (folder / name).read_text(encoding="utf-8")


def hook_arguments(command: str) -> str:
    """What follows the executable in a shipped command."""
    return command[command.index(" hook --harness ") :]


def earlier_project_commands(profile: Profile) -> list[str]:
    return [f"{PORTABLE_HDR} hook --harness {profile.facts.name}", *profile.retired_commands]


def updated_handler(profile: Profile, old: Registration) -> JsonObject | None:
    """The handler that replaces one which an earlier hdr wrote. None for any other, and for a current one."""
    if profile.uses_plugin:
        return None
    shipped = registrations_in(json.loads(shipped_text(f"hooks/{profile.facts.name}.json")))
    for new in [each for each in shipped if each.event == old.event]:
        if old.command in earlier_project_commands(profile):
            return new.handler
        executable, found, _ = old.command.partition(" hook --harness ")
        ends_as_before = old.command.endswith(tuple(map(hook_arguments, earlier_project_commands(profile))))
        command = executable + hook_arguments(new.command)
        if found and executable.startswith(("/", "'/")) and ends_as_before and command != old.command:
            return new.handler | {"command": command}
    return None
