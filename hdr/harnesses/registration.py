"""Where each harness keeps hdr's registration, and how to recognise it there."""

from __future__ import annotations

import os

from hdr.util.paths import home_of, xdg_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

EVERY_EVENT = "*"
PLUGIN_NAME = "hdr.ts"
SHELL_PREFIX_NAME = "hdr-shell"  # Claude Code starts every hook through it, where that is set up
_PI_IGNORES = ("extensions/.gitignore", "extensions/.ignore", "extensions/.fdignore")
# The file that `hdr install --project` writes comes first.
_PROJECT_FILES = {
    "claude": (".claude/settings.json", ".claude/settings.local.json"),
    "codex": (".codex/hooks.json", ".codex/config.toml"),
    "opencode": (".opencode/plugins/hdr.ts",),
    "pi": (".pi/extensions/hdr.ts",),
    "gemini": (".gemini/settings.json",),
    "cursor": (".cursor/hooks.json",),
    "copilot": (
        ".github/hooks/hdr.json",
        ".github/copilot/settings.json",
        ".github/copilot/settings.local.json",
    ),
}
# These hold no registration, but can turn one off.
_PROJECT_SWITCHES = {
    "opencode": ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"),
    "pi": (".pi/settings.json", *[f".pi/{name}" for name in _PI_IGNORES]),
}
# For each harness: the variable that moves its folder, the folder in the home directory, the files in it.
_USER_FILES = {
    "claude": ("CLAUDE_CONFIG_DIR", ".claude", ("settings.json", SHELL_PREFIX_NAME)),
    "codex": ("CODEX_HOME", ".codex", ("hooks.json", "config.toml")),
    "opencode": ("", "", ("plugins/hdr.ts", "opencode.json", "opencode.jsonc")),
    "pi": ("PI_CODING_AGENT_DIR", ".pi/agent", ("extensions/hdr.ts", "settings.json", *_PI_IGNORES)),
    "gemini": ("GEMINI_CLI_HOME", ".gemini", ("settings.json",)),
    "cursor": ("", ".cursor", ("hooks.json",)),
    "copilot": ("COPILOT_HOME", ".copilot", ("hooks/hdr.json", "settings.json", "config.json")),
}
_COMMAND_KEYS = ("command", "bash", "exec")
_SHELL_MARKS = str.maketrans(dict.fromkeys("\"'`;&|(){}", " "))


def project_files(harness: str) -> list[str]:
    """The files, from the project's root, that can hold the project's registration."""
    return list(_PROJECT_FILES.get(harness, ()))


def project_settings() -> dict[str, str]:
    """Each file of a project that can hold a registration or a switch, and its harness."""
    tables = (_PROJECT_FILES, _PROJECT_SWITCHES)
    return {name: harness for table in tables for harness, names in table.items() for name in names}


def user_folder(harness: str, environ: Mapping[str, str]) -> str:
    variable, default, _ = _USER_FILES[harness]
    if harness == "opencode":
        return xdg_folder(environ, "XDG_CONFIG_HOME", ".config") + "/opencode"
    if moved := environ.get(variable):
        # Gemini's variable stands for the home directory, the others for the folder itself.
        return os.path.abspath(f"{moved}/{default}" if harness == "gemini" else moved)
    return f"{home_of(environ)}/{default}"


def user_settings(environ: Mapping[str, str]) -> dict[str, str]:
    """The same as `project_settings` for the user's own files, by absolute path."""
    found = {}
    for harness, (_, _, names) in _USER_FILES.items():
        folder = user_folder(harness, environ)
        found.update({f"{folder}/{name}": harness for name in names})
    return found


def is_hdr_handler(handler: object) -> bool:
    """Whether a hook's handler starts `hdr hook`: in shell or exec form, by any path, or as a module."""
    if not isinstance(handler, dict):
        return False
    arguments = handler.get("args")
    rest = [str(word) for word in arguments] if isinstance(arguments, list) else []
    for key in _COMMAND_KEYS:
        if isinstance(text := handler.get(key), str):
            words = " ".join([text, *rest]).translate(_SHELL_MARKS).split()
            if any(word == "hook" and _names_hdr(words[at]) for at, word in enumerate(words[1:])):
                return True
    return False


def _names_hdr(word: str) -> bool:
    name = word.replace("\\", "/").rpartition("/")[2]
    return name.rpartition(":-")[2].partition("@")[0] in ("hdr", "hdr.exe", "-mhdr")


class Registration:
    """One handler of hdr's, with the group around it and its place among the event's groups and handlers."""

    def __init__(
        self, event: str, group: dict[str, Any], handler: dict[str, Any], place: tuple[int, int]
    ) -> None:
        self.event = event
        self.group = group  # the handler itself where the harness has no groups
        self.handler = handler
        self.place = place


def registrations(settings: Mapping[str, Any]) -> list[Registration]:
    hooks = settings.get("hooks")
    found = []
    for event, groups in hooks.items() if isinstance(hooks, dict) else ():
        for number, group in enumerate(groups if isinstance(groups, list) else ()):
            inner = group.get("hooks") if isinstance(group, dict) else None
            for position, handler in enumerate(inner if isinstance(inner, list) else [group]):
                if is_hdr_handler(handler):
                    found.append(Registration(event, group, handler, (number, position)))
    return found


def registered_events(harness: str, text: str) -> set[str]:
    """The harness's own names of the events for which a file's text registers hdr."""
    if harness in ("opencode", "pi"):
        return {EVERY_EVENT} if all(word in text for word in ("hdr", "hook", "export")) else set()
    settings = parse_settings(harness, text)
    if settings is None or settings.get("disableAllHooks") is True:
        return set()
    return {found.event for found in registrations(settings) if not found.handler.get("async")}


def parse_settings(harness: str, text: str) -> dict[str, Any] | None:
    """A settings file as its harness reads it, or None where the harness would drop it."""
    text = text.removeprefix("\ufeff")
    try:
        if harness == "codex" and not text.lstrip().startswith("{"):
            import tomllib

            return tomllib.loads(text)
        import json

        settings = json.loads(text if harness in ("claude", "codex") else _plain_json(text))
    except (ValueError, RecursionError):
        return None
    if not isinstance(settings, dict) or (harness == "codex" and set(settings) - {"hooks", "description"}):
        return None
    return settings


def _plain_json(text: str) -> str:
    """JSON without the comments and trailing commas that some harnesses allow."""
    import re

    for extra in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[}\]])"):
        text = re.sub(rf'("(?:[^"\\]|\\.)*")|{extra}', lambda match: match[1] or "", text, flags=re.DOTALL)
    return text
