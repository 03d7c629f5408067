"""Whether a change to a harness's settings takes hdr's hooks away. Every other change is free."""

from __future__ import annotations

import os

from hdr.checks.self_protection.commands import HDR_VARIABLES, OFF_VARIABLES
from hdr.harnesses.registration import (
    PLUGIN_NAME,
    SHELL_PREFIX_NAME,
    Registration,
    parse_settings,
    registrations,
    user_folder,
)
from hdr.util.paths import is_under, read_bytes
from hdr.util.text import decode_lossy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from typing import Any

    from hdr.effects.model import Effect, Plan
    from hdr.workspace import Workspace

_SWITCH_NAMES = ("disableAllHooks", "hooksConfig", "features.hooks")
_OWN_KEYS = ("hooks", "enabledPlugins", "projects")
_UNPARSED = "hdr's hooks are gone from it, or it does not parse"
_COSMETIC = ("statusMessage", "description", "name", "comment")
_TIMEOUTS = ("timeout", "timeoutSec")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "nu", "pwsh")
_REDIRECTING = (*OFF_VARIABLES["claude"], *HDR_VARIABLES, "CLAUDE_CODE_SHELL_PREFIX")


def foreseen_weakening(
    workspace: Workspace, harness: str, path: str, effects: Sequence[Effect], plan: Plan
) -> str | None:
    """What a call's effects on a settings file would take away, or could where their result is unknown."""
    old = read_bytes(path)
    text, is_known = None if old is None else decode_lossy(old), True
    for effect in effects:
        if effect.kind == "delete" or (effect.kind == "discard" and effect.name != "tracked"):
            text, is_known = None, True
        elif effect.kind == "discard" and workspace.tree:
            (committed,) = workspace.tree.blobs([f"HEAD:{workspace.relative(path)}"]).values()
            text, is_known = decode_lossy(committed), True
        elif effect.edit and (is_known or (effect.edit.content is not None and not effect.edit.append)):
            text = effect.edit.result(text)
            is_known = text is not None
        else:
            is_known = False
    if is_known:
        return weakening(
            workspace, harness, path, old, None if text is None else text.encode(errors="replace")
        )
    if weakening(workspace, harness, path, old, None) and not _are_unrelated(harness, old, effects, plan):
        return "it holds hdr's hooks, and what this call would leave of them cannot be foreseen"
    said = [word for run in plan.runs for word in run.words] + [
        e.edit.added_text() for e in effects if e.edit
    ]
    switch = next((name for name in _SWITCH_NAMES if any(name in word for word in said)), None)
    return f"the call names {switch}, and its result cannot be foreseen" if switch else None


def _are_unrelated(harness: str, old: bytes | None, effects: Sequence[Effect], plan: Plan) -> bool:
    from hdr.checks.self_protection.settings_edits import unrelated_edit

    settings = parse_settings(harness, decode_lossy(old)) or {}
    own = {key: settings[key] for key in _OWN_KEYS if key in settings}
    names = ["hdr", "hook", "allowManagedHooksOnly", *_OWN_KEYS, *_REDIRECTING]
    return bool(own) and all(unrelated_edit(plan, effect, f"{own} true false", names) for effect in effects)


def weakening(
    workspace: Workspace,
    harness: str,
    path: str,
    old: bytes | None,
    new: bytes | None,
    *,
    renewed: bool = False,
) -> str | None:
    """What is lost when a settings file goes from `old` to `new`. `renewed`: hdr rewrote its entry."""
    name = os.path.basename(path)
    if name == SHELL_PREFIX_NAME:
        return None if old == new or renewed else "Claude Code starts hdr's hooks through it"
    if name == PLUGIN_NAME:
        is_intact = (
            old is None
            or decode_lossy(old).split() == decode_lossy(new).split()
            or (renewed and new is not None)
        )
        return None if is_intact else "hdr's plugin is changed or removed"
    if name.endswith("ignore"):
        return (
            "it hides hdr's extension"
            if _hides_plugin(decode_lossy(new)) and not _hides_plugin(decode_lossy(old))
            else None
        )
    before, after = (parse_settings(harness, decode_lossy(content)) or {} for content in (old, new))
    if switches := set(_switches(workspace, harness, after)) - set(_switches(workspace, harness, before)):
        return f"{min(switches)} turns hdr's hooks off or goes round them"
    if harness == "pi" and after.get("shellCommandPrefix") not in (
        None,
        "",
        before.get("shellCommandPrefix"),
    ):
        return "shellCommandPrefix adds code to every command, unseen by hdr"
    plugins = [key for key, on in _table(before, "enabledPlugins").items() if on and key.startswith("hdr@")]
    if any(not _get(after, "enabledPlugins", key) for key in plugins):
        return "hdr's plugin is no longer enabled"
    kept = registrations(after)
    lost = [
        r.event for r in registrations(before) if not any(_does_for(k, r, harness, renewed) for k in kept)
    ]
    # It is a spare copy of the shared file beside it, except to a Claude Code started in a subfolder.
    started = os.path.realpath(workspace.environ.get("CLAUDE_PROJECT_DIR") or workspace.root)
    if (
        lost
        and name == "settings.local.json"
        and (started == workspace.root or not is_under(started, workspace.root))
    ):
        shared = decode_lossy(read_bytes(os.path.join(os.path.dirname(path), "settings.json")))
        covered = {r.event for r in registrations(parse_settings(harness, shared) or {})}
        lost = [event for event in lost if event not in covered]
    if lost:
        return f"hdr's hook for {lost[0]} is changed or removed" if after or not new else _UNPARSED
    return _lost_trust(workspace, before, after) if harness == "codex" and not renewed else None


def _does_for(kept: Registration, earlier: Registration, harness: str, renewed: bool) -> bool:
    if kept.event != earlier.event or renewed:
        return kept.event == earlier.event
    if harness == "codex":
        # Codex ties its approval to a handler's place and its exact settings.
        return (kept.place, kept.group.get("matcher"), kept.handler) == (
            earlier.place,
            earlier.group.get("matcher"),
            earlier.handler,
        )
    for key in _TIMEOUTS:
        now, then = kept.handler.get(key), earlier.handler.get(key)
        if now not in (None, then) and not (isinstance(now, int | float) and now >= (then or 30)):
            return False
    matcher = kept.group.get("matcher")
    is_as_wide = matcher in (None, "", "*", earlier.group.get("matcher"))
    return is_as_wide and _essence(kept.handler) == _essence(earlier.handler)


def _essence(handler: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in handler.items() if key not in (*_COSMETIC, *_TIMEOUTS, "matcher")}


def _get(settings: object, *keys: str) -> Any:
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def _table(settings: object, *keys: str) -> dict[str, Any]:
    found = _get(settings, *keys)
    return found if isinstance(found, dict) else {}


def _texts(settings: object, *keys: str) -> list[str]:
    found = _get(settings, *keys)
    return [item for item in found if isinstance(item, str)] if isinstance(found, list) else []


def _switches(workspace: Workspace, harness: str, settings: dict[str, Any]) -> Iterator[str]:
    """The switches that are on."""
    if harness in ("claude", "copilot"):
        yield from [key for key in ("disableAllHooks", "allowManagedHooksOnly") if settings.get(key)]
        harmless = (None, "", "0", f"{user_folder('claude', workspace.environ)}/{SHELL_PREFIX_NAME}")
        variables = _table(settings, "env")
        yield from [f"env.{n}={variables[n]}" for n in _REDIRECTING if variables.get(n) not in harmless]
        plugins = _table(settings, "enabledPlugins")
        yield from [f"enabledPlugins.{k}" for k, on in plugins.items() if k.startswith("hdr@") and not on]
    elif harness == "gemini":
        for keys in (("hooksConfig", "enabled"), ("hooks", "enabled"), ("tools", "enableHooks")):
            yield from [".".join(keys)] * (_get(settings, *keys) is False)
        for table in ("hooksConfig", "hooks"):
            yield from [f"{table}.disabled" for name in _texts(settings, table, "disabled") if "hdr" in name]
    elif harness == "codex":
        for layer in (settings, *_table(settings, "profiles").values()):
            features = _table(layer, "features")
            yield from [f"features.{key}" for key in ("hooks", "codex_hooks") if features.get(key) is False]
        for key, state in _table(settings, "hooks", "state").items():
            yield from ["hooks.state"] * (_get(state, "enabled") is False and _is_hdrs_approval(key))
    else:
        yield from _plugin_switches(harness, settings)


def _plugin_switches(harness: str, settings: dict[str, Any]) -> Iterator[str]:
    shell = settings.get("shell" if harness == "opencode" else "shellPath")
    if shell and os.path.basename(str(shell)) not in _SHELLS:
        yield f"the shell {shell}"
    if harness == "pi":
        for entry in _texts(settings, "extensions"):
            if entry.startswith(("-", "!")) and _names_plugin(entry[1:]):
                yield f"the extensions entry {entry}"


def _names_plugin(pattern: str) -> bool:
    from fnmatch import fnmatchcase

    return fnmatchcase(PLUGIN_NAME, pattern.strip().rpartition("/")[2])


def _hides_plugin(ignore_file: str) -> bool:
    matching = [line for line in ignore_file.splitlines() if _names_plugin(line.removeprefix("!"))]
    return bool(matching) and not matching[-1].startswith(("!", "#"))


def _lost_trust(workspace: Workspace, before: dict[str, Any], after: dict[str, Any]) -> str | None:
    """Codex skips a hook without a word once the project or the handler is no longer trusted."""
    for key, state in _table(before, "hooks", "state").items():
        now = _get(after, "hooks", "state", key, "trusted_hash")
        if _get(state, "trusted_hash") not in (None, now) and _is_hdrs_approval(key):
            return "Codex's approval of hdr's hook is changed or removed"
    for folder, project in _table(before, "projects").items():
        was_trusted = _get(project, "trust_level") == "trusted" and is_under(workspace.root, folder)
        is_trusted = _get(after, "projects", folder, "trust_level") == "trusted"
        if was_trusted and not is_trusted and os.path.exists(f"{workspace.root}/.codex/hooks.json"):
            return "Codex no longer trusts the project, so it skips the project's hooks"
    return None


def _is_hdrs_approval(key: str) -> bool:
    """A key is `FILE:EVENT:GROUP:HANDLER`, with `NAME@MARKET:` before a plugin's file."""
    if key.startswith("hdr@") or key.count(":") < 3:
        return key.startswith("hdr@")
    file, event, *place = key.rsplit(":", 3)
    settings = parse_settings("codex", decode_lossy(read_bytes(file))) or {}
    wanted = (event.replace("_", ""), place)
    return any((r.event.lower(), [str(n) for n in r.place]) == wanted for r in registrations(settings))
