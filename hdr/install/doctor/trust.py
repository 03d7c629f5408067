"""Whether a person has given the trust without which a harness skips its hooks in silence."""

import json
import re
import tomllib
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from hdr.harnesses.abilities import ABILITIES
from hdr.harnesses.registration import Registration, user_folder
from hdr.install.doctor.model import Ailment
from hdr.install.doctor.registrations import Found
from hdr.util.paths import is_under
from hdr.workspace import Workspace

_TRUST_FILES = {"pi": "trust.json", "gemini": "trustedFolders.json"}


def missing_trust(workspace: Workspace, harness: str, found: list[Found]) -> Iterator[Ailment]:
    if harness == "codex":
        yield from _codex(workspace, found)
    elif harness in _TRUST_FILES and found and all(each.scope == "project" for each in found):
        folders = _load(Path(user_folder(harness, workspace.environ), _TRUST_FILES[harness]))
        parents = {str(Path(path).parent) for path, level in folders.items() if level == "TRUST_PARENT"}
        trusted = parents | {path for path, level in folders.items() if level in (True, "TRUST_FOLDER")}
        if not any(is_under(workspace.root, folder) for folder in trusted):
            message = f"{ABILITIES[harness].title} does not trust this project, so it skips the hooks."
            yield Ailment("untrusted", message, f"Start `{harness}` here and trust the project.")


def _codex(workspace: Workspace, found: list[Found]) -> Iterator[Ailment]:
    config = _load(Path(user_folder("codex", workspace.environ), "config.toml"))
    checkout = str(Path(workspace.tree.common_dir).parent) if workspace.tree else workspace.root
    ailments = []
    for each in found:
        own = []
        levels = [_get(config, "projects", root, "trust_level") for root in (workspace.root, checkout)]
        if each.scope == "project" and "trusted" not in levels:
            message = "Codex does not trust this project, so it skips the hooks."
            own.append(Ailment("untrusted", message, "Start `codex` here and trust the project."))
        # In a linked work tree Codex runs the main checkout's file.
        paths = [each.path, checkout + each.path.removeprefix(workspace.root)]
        unapproved = [
            one.event for one in each.handlers if not any(_is_approved(config, p, one) for p in paths)
        ]
        if unapproved:
            message = (
                f"Codex skips unapproved hooks in {workspace.relative(each.path)}: {', '.join(unapproved)}."
            )
            own.append(Ailment("unapproved", message, "Start `codex` and approve them with `/hooks`."))
        if not own:
            return
        ailments += own
    yield from ailments


def _is_approved(config: dict[str, Any], path: str, registration: Registration) -> bool:
    event = re.sub(r"(?<!^)(?=[A-Z])", "_", registration.event).lower()
    key = f"{path}:{event}:{registration.place[0]}:{registration.place[1]}"
    return bool(_get(config, "hooks", "state", key, "trusted_hash") == approval_hash(event, registration))


def approval_hash(event: str, registration: Registration) -> str:
    """What Codex stores when a person approves a handler."""
    given = registration.handler
    handler = {"async": False, "timeout": 1 if event == "session_end" else 600}
    handler |= {
        k: v
        for k, v in given.items()
        if k in ("type", "command", "timeout", "async", "statusMessage", "onFailure")
    }
    identity = {"event_name": event, "hooks": [handler]}
    identity |= {"matcher": registration.group["matcher"]} if "matcher" in registration.group else {}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(text.encode()).hexdigest()}"


def _get(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _load(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return dict(tomllib.loads(text) if path.suffix == ".toml" else json.loads(text))
    except (OSError, ValueError, TypeError):
        return {}
