"""Finds and reads the files that a policy is compiled from."""

from __future__ import annotations

import os

from hdr.util.hints import fast_dataclass
from hdr.util.paths import read_bytes, xdg_folder
from hdr.workspace import Workspace

PROJECT_FILE = ".hdr/policy.toml"
DECISIONS_FOLDER = ".hdr/decisions"
PACKS_FOLDER = os.path.join(os.path.dirname(__file__), "packs")
# Starts the content of a file that exists but cannot be read, so that it is reported, not taken as empty.
UNREADABLE = b"\0unreadable: "


@fast_dataclass
class Sources:
    """The bytes of the user's policy, the project's policy and the decision records. None means no file."""

    user: bytes | None = None
    project: bytes | None = None
    decisions: dict[str, bytes] = {}  # by file name
    user_file: str = "~/.config/hdr/policy.toml"  # for messages

    @property
    def content(self) -> tuple[bytes | None, bytes | None, list[tuple[str, bytes]]]:
        """Everything that affects the compiled policy, in a form that can be compared and hashed."""
        return self.user, self.project, sorted(self.decisions.items())


def user_policy_path(workspace: Workspace) -> str:
    return xdg_folder(workspace.environ, "XDG_CONFIG_HOME", ".config") + "/hdr/policy.toml"


def project_policy_path(workspace: Workspace) -> str:
    """Where the policy is or would be. Its name may be in any letter case."""
    names = [name for name in _list_folder(f"{workspace.root}/.hdr") if name.lower() == "policy.toml"]
    return f"{workspace.root}/.hdr/{max(names, default='policy.toml')}"


def read_sources(workspace: Workspace) -> Sources:
    folder, user_file = f"{workspace.root}/{DECISIONS_FOLDER}", user_policy_path(workspace)
    names = [name for name in _list_folder(folder) if is_decision_file(name)]
    decisions = {name: _read(f"{folder}/{name}") or b"" for name in names}
    return Sources(_read(user_file), _read(project_policy_path(workspace)), decisions, user_file)


def is_decision_file(name: str) -> bool:
    """Whether a name in the decisions folder is a record. The hidden files of editors and macOS are not."""
    return name.lower().endswith(".json") and not name.startswith(".") and "/" not in name


def is_decision_record(path: str) -> bool:
    """Whether a path from the project's root is read as a decision record."""
    folder, name = os.path.split(path)
    return folder == DECISIONS_FOLDER and is_decision_file(name)


def pack_names() -> list[str]:
    return [name.removesuffix(".toml") for name in _list_folder(PACKS_FOLDER) if name.endswith(".toml")]


def starter_policy() -> bytes:
    """The policy that `hdr init` writes."""
    with open(f"{os.path.dirname(__file__)}/starter.toml", "rb") as file:
        return file.read()


def _list_folder(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _read(path: str) -> bytes | None:
    try:
        content = read_bytes(path)
    except OSError as error:
        return UNREADABLE + str(error.strerror).encode()
    return UNREADABLE + b"it is no regular file" if content is None and os.path.lexists(path) else content
