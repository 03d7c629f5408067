"""Whether a change to a harness's settings weakens hdr's hooks. Every other change is allowed."""

import os
from collections.abc import Sequence

from hdr.checks.self_protection.settings_edits import is_unrelated_edit
from hdr.effects.model import Effect, Plan
from hdr.harnesses.profile import (
    HOOK_TIMEOUT,
    PLUGIN_FILE,
    HookLoss,
    Profile,
    Registration,
    SettingsChange,
    profile_of,
    registrations_in,
)
from hdr.harnesses.shipped_files import updated_handler
from hdr.programs.catalogue import built_in_catalogue
from hdr.state.home import SANDBOX_FOLDER
from hdr.util.jsontext import JsonObject, as_object
from hdr.util.paths import read_bytes
from hdr.util.text import decode_lossy
from hdr.workspace import Workspace

_TIMEOUT_KEYS = ("timeout", "timeoutSec")
# Keys of a handler that do not change what it does, or that are compared separately.
_UNCOMPARED_KEYS = ("statusMessage", "description", "name", "comment", "matcher", *_TIMEOUT_KEYS)


def predict_hook_loss(
    workspace: Workspace, harness: str, path: str, effects: Sequence[Effect], plan: Plan
) -> HookLoss | None:
    """What a call's effects on a settings file would lose, or could lose if their result is unknown."""
    old = read_bytes(path)
    text, is_known = None if old is None else decode_lossy(old), True
    for effect in effects:
        if effect.removes_files:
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
        new = None if text is None else text.encode(errors="replace")
        return hook_loss(workspace, harness, path, old, new)
    profile = profile_of(harness)
    holds_hooks = hook_loss(workspace, harness, path, old, None) is not None
    if holds_hooks and not _are_unrelated_edits(workspace, profile, old, effects, plan):
        return HookLoss("it holds hdr's hooks, and what this call would leave of them cannot be foreseen")
    texts = [word for run in plan.runs for word in run.words]
    texts += [effect.edit.added_text() for effect in effects if effect.edit]
    if profile.switch_word and any(profile.switch_word in text for text in texts):
        return HookLoss(f"the call names {profile.switch_word}, and its result cannot be foreseen")
    return None


def _are_unrelated_edits(
    workspace: Workspace, profile: Profile, old: bytes | None, effects: Sequence[Effect], plan: Plan
) -> bool:
    settings = profile.parse_settings(decode_lossy(old)) or {}
    hook_settings = {key: settings[key] for key in profile.hook_keys if key in settings}
    # Python spells these two values differently from the file.
    hook_text = f"{hook_settings} true false"
    # The main switch is left out: the caller has a more exact message for it.
    names = [
        "hdr",
        "hook",
        *profile.hook_keys,
        *profile.env_variables,
        *_guarded_sandbox_keys(workspace, profile),
        *list(profile.off_switches)[1:],
    ]
    return bool(hook_settings) and all(is_unrelated_edit(plan, each, hook_text, names) for each in effects)


def hook_loss(
    workspace: Workspace,
    harness: str,
    path: str,
    old: bytes | None,
    new: bytes | None,
    *,
    by_installer: bool = False,
) -> HookLoss | None:
    """What is lost when a file changes from `old` to `new`. hdr's installer may rewrite hdr's entries."""
    if os.path.basename(path) == PLUGIN_FILE:
        is_same = decode_lossy(old).split() == decode_lossy(new).split()
        is_intact = old is None or is_same or (by_installer and new is not None)
        return None if is_intact else HookLoss("hdr's plugin is changed or removed")
    profile = profile_of(harness)
    before, after = (profile.parse_settings(decode_lossy(content)) or {} for content in (old, new))
    change = SettingsChange(path, old, new, before, after, by_installer)
    loss = _new_switch(workspace, profile, change) or _lost_handler(workspace, profile, change)
    return loss or profile.other_loss(workspace, change) or _sandbox_change(workspace, profile, change)


def _sandbox_change(workspace: Workspace, profile: Profile, change: SettingsChange) -> HookLoss | None:
    keys = () if change.by_installer else _guarded_sandbox_keys(workspace, profile)
    changed = [key for key in keys if change.before.get(key) != change.after.get(key)]
    message = f"`{min(changed, default='')}` sets up the sandbox, which only a person changes"
    return HookLoss(message, hooks_still_run=True) if changed else None


def _guarded_sandbox_keys(workspace: Workspace, profile: Profile) -> Sequence[str]:
    """While hdr keeps a sandbox on, only a person changes its settings, in any of the harness's files."""
    return profile.sandbox_keys if (workspace.tree_state / SANDBOX_FOLDER).has(profile.facts.name) else ()


def _new_switch(workspace: Workspace, profile: Profile, change: SettingsChange) -> HookLoss | None:
    switches = set(profile.switches_in(change.after)) - set(profile.switches_in(change.before))
    bypasses = _bypasses(workspace, profile, change.after) - _bypasses(workspace, profile, change.before)
    if not (switches or bypasses):
        return None
    name = min(switches | bypasses)
    return HookLoss(f"{name} turns hdr's hooks off or goes round them", hooks_still_run=name in bypasses)


def _bypasses(workspace: Workspace, profile: Profile, settings: JsonObject) -> set[str]:
    found = set(profile.bypasses_in(settings, workspace.environ))
    if profile.shell_key and (shell := settings.get(profile.shell_key)):
        program = built_in_catalogue(workspace.state.cache).find(os.path.basename(str(shell)))
        if {"shell", "other-shell"}.isdisjoint(program.traits):
            found.add(f"the shell {shell}")
    return found


def _lost_handler(workspace: Workspace, profile: Profile, change: SettingsChange) -> HookLoss | None:
    remaining = registrations_in(change.after)
    lost_events = [
        old.event
        for old in registrations_in(change.before)
        if old.event not in profile.retired_events
        and not any(
            new.event == old.event and (change.by_installer or _is_as_good(profile, new, old))
            for new in remaining
        )
    ]
    if lost_events and (other_file := profile.covering_file(workspace, change.path)):
        covered = {each.event for each in registrations_in(profile.read_settings(other_file))}
        lost_events = [event for event in lost_events if event not in covered]
    if not lost_events:
        return None
    if change.new and not change.after:
        reason = profile.why_ignored(as_object(decode_lossy(change.new)))
        return HookLoss(reason or "hdr's hooks are gone from it, or it does not parse")
    return HookLoss(f"hdr's hook for {lost_events[0]} is changed or removed")


def _is_as_good(profile: Profile, new: Registration, old: Registration) -> bool:
    """Whether the new handler runs the same command, for at least the same tools and as long."""
    has_same_matcher = new.group.get("matcher") == old.group.get("matcher")
    if profile.approves_each_handler:
        return has_same_matcher and new.position == old.position and new.handler == old.handler
    if new.matches_every_tool and new.handler != old.handler and new.handler == updated_handler(profile, old):
        return True
    for key in _TIMEOUT_KEYS:
        timeout, old_timeout = new.handler.get(key), old.handler.get(key)
        is_long_enough = isinstance(timeout, int | float) and timeout >= (old_timeout or HOOK_TIMEOUT)
        if timeout not in (None, old_timeout) and not is_long_enough:
            return False
    return (has_same_matcher or new.matches_every_tool) and _compared_keys(new) == _compared_keys(old)


def _compared_keys(registration: Registration) -> JsonObject:
    return {key: value for key, value in registration.handler.items() if key not in _UNCOMPARED_KEYS}
