"""The bytes that a policy is compiled from."""

from __future__ import annotations

import os

from hdr.util.paths import read_bytes, xdg_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.workspace import Workspace

PROJECT_FILE = ".hdr/policy.toml"
DECISIONS_FOLDER = ".hdr/decisions"
USER_FILE = "~/.config/hdr/policy.toml"
PACKS_FOLDER = os.path.join(os.path.dirname(__file__), "packs")
# Stands for a file that is there but cannot be read: that is a mistake, not an empty policy.
UNREADABLE = b"\0unreadable: "


class Sources:
    def __init__(
        self,
        user: bytes | None = None,
        project: bytes | None = None,
        decisions: dict[str, bytes] | None = None,
        user_file: str = USER_FILE,
    ) -> None:
        self.user = user
        self.project = project
        self.decisions = decisions or {}  # by file name
        self.user_file = user_file  # for messages

    @property
    def content(self) -> tuple[bytes | None, bytes | None, list[tuple[str, bytes]]]:
        return self.user, self.project, sorted(self.decisions.items())


def is_decision_record(path: str) -> bool:
    """Whether a path from the project's root is read as a decision record."""
    folder, name = os.path.split(path)
    return folder == DECISIONS_FOLDER and name.lower().endswith(".json") and not name.startswith(".")


def user_policy_path(workspace: Workspace) -> str:
    return xdg_folder(workspace.environ, "XDG_CONFIG_HOME", ".config") + "/hdr/policy.toml"


def project_policy_path(workspace: Workspace) -> str:
    """Where the policy is or would be. Its name may be in any letter case."""
    names = [name for name in _names(f"{workspace.root}/.hdr") if name.lower() == "policy.toml"]
    return f"{workspace.root}/.hdr/{max(names, default='policy.toml')}"


def read_sources(workspace: Workspace) -> Sources:
    folder, user_file = f"{workspace.root}/{DECISIONS_FOLDER}", user_policy_path(workspace)
    names = [name for name in _names(folder) if name.lower().endswith(".json") and name[0] != "."]
    decisions = {name: _read(f"{folder}/{name}") or b"" for name in names}
    return Sources(_read(user_file), _read(project_policy_path(workspace)), decisions, user_file)


def pack_names() -> list[str]:
    return [name.removesuffix(".toml") for name in _names(PACKS_FOLDER) if name.endswith(".toml")]


def _names(folder: str) -> list[str]:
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
