"""Whether each registration is whole, current and able to start hdr."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from hdr.checks.self_protection.hook_settings import weakening
from hdr.harnesses.abilities import ABILITIES
from hdr.harnesses.registration import (
    Registration,
    parse_settings,
    project_files,
    project_settings,
    registrations,
    user_settings,
)
from hdr.install import plugin
from hdr.install.doctor.model import Ailment
from hdr.install.probe import hook_command, probe
from hdr.install.register import CLAUDE_LOCAL, Scope, targets
from hdr.install.shipped import PLUGIN_HARNESSES, wanted_hooks, wanted_plugin
from hdr.util.paths import is_under, read_bytes
from hdr.workspace import Workspace

_FAIL_CLOSED = ("onFailure", "failClosed")


@dataclass(frozen=True)
class Found:
    """A file that mentions hdr's hook."""

    harness: str
    scope: Scope
    path: str
    text: str

    @property
    def handlers(self) -> list[Registration]:
        return registrations(parse_settings(self.harness, self.text) or {})

    def ailment(self, workspace: Workspace, id: str, message: str, *, fixable: bool = True) -> Ailment:
        cure = f"Run `hdr install {self.harness} --{self.scope}{'' if fixable else ' --force'}`."
        return Ailment(
            id,
            f"{workspace.relative(self.path)}: {message}.",
            cure,
            reinstall=self.scope if fixable else None,
        )


def find_registrations(workspace: Workspace, harness: str) -> list[Found]:
    places: dict[str, Scope] = {f"{workspace.root}/{name}": "project" for name in project_files(harness)}
    places |= dict.fromkeys(targets(workspace, harness, "user"), "user")
    found = [Found(harness, scope, path, _text(path)) for path, scope in places.items()]
    return [each for each in found if _is_registration(each)]


def _is_registration(found: Found) -> bool:
    if found.harness in PLUGIN_HARNESSES:
        return os.path.lexists(found.path)
    settings = parse_settings(found.harness, found.text)
    if settings is None:
        return "hdr" in found.text and " hook " in found.text
    plugins = settings.get("enabledPlugins")
    as_plugin = isinstance(plugins, dict) and any(
        on and name.startswith("hdr@") for name, on in plugins.items()
    )
    return bool(found.handlers) or as_plugin


def _text(path: str) -> str:
    try:
        return (read_bytes(path) or b"").decode(errors="replace")
    except OSError:
        return ""


def ailments_of(workspace: Workspace, found: Found, probed: dict[str, str | None]) -> Iterator[Ailment]:
    """`probed` keeps what each command did, so that none runs twice."""
    commands = []
    if found.harness in PLUGIN_HARNESSES:
        named = re.search(r'const HDR = ("[^\n]*")', found.text)
        pinned = None if not named or named[1] == '"hdr"' else _unquoted(named[1])
        commands = [hook_command(found.harness, pinned)]
        if not plugin.is_unedited(found.text):
            yield found.ailment(
                workspace, "edited-plugin", "the plugin is not as hdr wrote it", fixable=False
            )
        elif found.text.replace("\r\n", "\n") != plugin.stamped(wanted_plugin(found.harness, pinned)):
            yield found.ailment(
                workspace, "stale-plugin", "the plugin is stale: another version of hdr wrote it"
            )
    elif parse_settings(found.harness, found.text) is None:
        message = (
            f"{ABILITIES[found.harness].title} cannot read "
            f"{workspace.relative(found.path)}, so it skips the hooks."
        )
        yield Ailment(
            "unreadable", message, f"`hdr install {found.harness} --{found.scope}` names the mistake."
        )
    elif found.handlers:
        yield from _gaps(workspace, found)
        commands = list(dict.fromkeys(_command(each) for each in found.handlers))
    for command in commands:
        if found.scope == "project" and not _starts_only_hdr(workspace, found.harness, command):
            message = (
                f"{workspace.relative(found.path)} starts hdr in a way of its own, "
                "which the doctor does not run."
            )
            yield Ailment("not-probed", message, "Try one refusal in the harness.", is_problem=False)
            continue
        if command not in probed:
            probed[command] = probe(workspace, command)
        if failure := probed[command]:
            yield found.ailment(
                workspace, "broken-hook", f"the hook's executable is missing or broken ({failure})"
            )


def _unquoted(literal: str) -> str:
    try:
        return str(json.loads(literal))
    except ValueError:
        return literal


def _command(registration: Registration) -> str:
    handler = registration.handler
    command = str(handler.get("command") or handler.get("bash") or handler.get("exec"))
    arguments = handler.get("args")
    return shlex.join([command, *map(str, arguments)]) if isinstance(arguments, list) else command


def _starts_only_hdr(workspace: Workspace, harness: str, command: str) -> bool:
    """A repository's settings are anybody's text, and the doctor must not become a way to run it."""
    shipped = {_command(each) for each in registrations(_wanted(harness))}
    if command in shipped or command == hook_command(harness, None):
        return True
    plain = re.fullmatch(r"(hdr|/[\w./-]*/hdr|'/[^']*/hdr') hook[\w =-]*", command)
    return plain is not None and not is_under(
        os.path.abspath(os.path.join("/", plain[1].strip("'"))), workspace.root
    )


def _wanted(harness: str) -> dict[str, object]:
    return {} if harness in PLUGIN_HARNESSES else wanted_hooks(harness, None)


def _gaps(workspace: Workspace, found: Found) -> Iterator[Ailment]:
    working = {
        each.event: each.handler
        for each in found.handlers
        if each.group.get("matcher") in (None, "", "*", ".*")
        and not {"async", "if"} & {k for k, v in each.handler.items() if v}
    }
    wanted = registrations(_wanted(found.harness))
    if missing := [each.event for each in wanted if each.event not in working]:
        yield found.ailment(workspace, "missing-events", f"hdr does not get every {', '.join(missing)} event")
    for each in wanted:
        given = working.get(each.event)
        if given and any(key in each.handler and given.get(key) != each.handler[key] for key in _FAIL_CLOSED):
            yield found.ailment(workspace, "fails-open", f"a {each.event} call would run if the hook failed")


def switches(workspace: Workspace, harness: str) -> Iterator[Ailment]:
    files = {f"{workspace.root}/{name}": owner for name, owner in project_settings().items()} | user_settings(
        workspace.environ
    )
    for path in [path for path, owner in files.items() if owner == harness and os.path.isfile(path)]:
        if cause := weakening(workspace, harness, path, None, _text(path).encode(), renewed=True):
            goes_round = cause.startswith(("env.", "the shell", "shell"))
            message = (
                f"{workspace.relative(path)}: {cause}."
                if goes_round
                else f"Hooks are disabled in {workspace.relative(path)}: {cause}."
            )
            yield Ailment("hooks-disabled", message, "Remove that setting.", is_problem=not goes_round)


def subdirectory_trap(workspace: Workspace, harness: str, found: list[Found]) -> Iterator[Ailment]:
    """Started below the root, these harnesses do not read the project's shared file."""
    is_covered = any(each.scope == "user" or each.path.endswith(CLAUDE_LOCAL) for each in found)
    if harness in ("claude", "pi", "gemini") and found and not is_covered:
        message = (
            f"Started in a subdirectory, {ABILITIES[harness].title} skips "
            f"{workspace.relative(found[0].path)}."
        )
        scope: Scope = "project" if harness == "claude" else "user"
        cure = f"Run `hdr install {harness} --{scope}`."
        yield Ailment(
            "subdirectory",
            message,
            cure,
            workspace.cwd != workspace.root,
            scope if harness == "claude" else None,
        )
