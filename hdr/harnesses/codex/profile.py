"""Codex's profile. Codex runs a hook only in a trusted project, and only after a person approves it."""

import json
import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from hashlib import sha256

from hdr.harnesses.adapter import is_older
from hdr.harnesses.codex import transcript
from hdr.harnesses.profile import (
    HookLoss,
    Profile,
    RegisteredFile,
    Registration,
    SettingsChange,
    TrustProblem,
    registrations_in,
)
from hdr.util.jsontext import JsonObject, object_at, value_at
from hdr.util.paths import is_under
from hdr.workspace import Workspace

_HASHED_KEYS = ("type", "command", "timeout", "async", "statusMessage", "onFailure")


class CodexProfile(Profile):
    def parse_settings(self, text: str) -> JsonObject | None:
        text = text.removeprefix("\ufeff")
        if text.lstrip().startswith("{"):
            return super().parse_settings(text)
        try:
            return tomllib.loads(text)
        except (ValueError, RecursionError):
            return None

    def switches_in(self, settings: JsonObject) -> Iterator[str]:
        for layer in (settings, *object_at(settings, "profiles").values()):
            yield from super().switches_in(layer)
        for key, state in object_at(settings, "hooks", "state").items():
            if value_at(state, "enabled") is False and self._is_key_of_hdr_handler(key):
                yield "hooks.state"

    def option_turns_hooks_off(self, option: str, value: str) -> bool:
        if option in ("-c", "--config") and value.startswith(("features", "hooks")):
            return "hooks=false" in value or "enabled=false" in value
        return option in self.off_options or (option == "--disable" and value in self.hooks_feature_names)

    def other_loss(self, workspace: Workspace, change: SettingsChange) -> HookLoss | None:
        if change.by_installer:
            return None
        for key in object_at(change.before, "hooks", "state"):
            was_changed = _approval(change.before, key) not in (None, _approval(change.after, key))
            if was_changed and self._is_key_of_hdr_handler(key):
                return HookLoss("Codex's approval of hdr's hook is changed or removed")
        for folder in object_at(change.before, "projects"):
            lost_trust = _trusts(change.before, folder) and not _trusts(change.after, folder)
            has_hooks = os.path.exists(f"{workspace.root}/.codex/hooks.json")
            if lost_trust and has_hooks and is_under(workspace.root, folder):
                return HookLoss("Codex no longer trusts the project, so it skips the project's hooks")
        return None

    def trust_problems(
        self, workspace: Workspace, files: list[RegisteredFile], version: str
    ) -> list[TrustProblem]:
        config = self.read_user_file("config.toml", workspace.environ)
        # In a linked work tree Codex uses the main checkout's trust and its file.
        checkout = os.path.dirname(workspace.tree.common_dir) if workspace.tree else workspace.root
        is_trusted = _trusts(config, workspace.root) or _trusts(config, checkout)
        # A version that ignores `onFailure` leaves it out of the hash. Which one first read it is not known.
        key_sets = [_HASHED_KEYS, *([_HASHED_KEYS[:-1]] if is_older(version, self.verified_version) else [])]
        problems = []
        for file in files:
            paths = [file.path, checkout + file.path.removeprefix(workspace.root)]
            unapproved = [
                each.event
                for each in file.registrations
                if not any(_is_approved(config, paths, each, keys) for keys in key_sets)
            ]
            if file.scope == "project" and not is_trusted:
                problems.append(TrustProblem("untrusted"))
            elif not unapproved:
                return []  # one working registration is enough
            if unapproved:
                where = f"{workspace.relative(file.path)}: {', '.join(unapproved)}"
                problems.append(TrustProblem("unapproved", where))
        return problems

    def _is_key_of_hdr_handler(self, key: str) -> bool:
        """A key of `hooks.state` is `FILE:EVENT:GROUP:HANDLER`. A plugin's FILE begins `NAME@MARKET:`."""
        file = key.rsplit(":", 3)[0]
        if key.startswith("hdr@"):
            return True
        return any(_state_key(file, each) == key for each in registrations_in(self.read_settings(file)))


PROFILE = CodexProfile("codex", transcript)


def _trusts(config: JsonObject, folder: str) -> bool:
    return bool(value_at(config, "projects", folder, "trust_level") == "trusted")


def _approval(config: JsonObject, key: str) -> object:
    return value_at(config, "hooks", "state", key, "trusted_hash")


def _is_approved(
    config: JsonObject, paths: list[str], registration: Registration, keys: Sequence[str]
) -> bool:
    wanted = approval_hash(registration, keys)
    return any(_approval(config, _state_key(path, registration)) == wanted for path in paths)


def _state_key(path: str, registration: Registration) -> str:
    return f"{path}:{_snake_case(registration.event)}:{registration.group_index}:{registration.handler_index}"


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


def approval_hash(registration: Registration, keys: Sequence[str] = _HASHED_KEYS) -> str:
    """What Codex stores when a person approves a handler."""
    event = _snake_case(registration.event)
    handler = {"async": False, "timeout": 1 if event == "session_end" else 600}
    handler |= {key: value for key, value in registration.handler.items() if key in keys}
    identity = {"event_name": event, "hooks": [handler]}
    if "matcher" in registration.group:
        identity["matcher"] = registration.group["matcher"]
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(text.encode()).hexdigest()}"
