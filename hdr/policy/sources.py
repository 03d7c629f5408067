"""Finds and reads the files that a policy is compiled from."""

from __future__ import annotations

import marshal
import os
import sys

from hdr import __version__
from hdr.state.acceptance import ProjectFiles
from hdr.state.home import ADMIN_POLICY, digest, has_admin_policy
from hdr.util.hints import Any, Callable, fast_dataclass
from hdr.util.paths import read_bytes, xdg_folder
from hdr.util.text import decode_lossy
from hdr.workspace import Workspace

PROJECT_FILE = ".hdr/policy.toml"
DECISIONS_FOLDER = ".hdr/decisions"
PACKS_FOLDER = os.path.join(os.path.dirname(__file__), "packs")
# Starts the content of a file that exists but cannot be read, so that it is reported, not taken as empty.
UNREADABLE = b"\0unreadable: "
MISSING = UNREADABLE + b"it does not exist"  # the content of a file that is extended and is not there


@fast_dataclass
class Sources:
    """The bytes of each policy file and decision record. None means no file."""

    user: bytes | None = None
    project: bytes | None = None
    decisions: dict[str, bytes] = {}  # by file name
    user_file: str = "~/.config/hdr/policy.toml"  # for messages
    extended: dict[str, bytes] = {}  # the files that the project's policy extends, by path from the root
    admin: bytes | None = None  # needs no acceptance, so it is always as on disk

    @property
    def content(self) -> tuple[bytes | list[tuple[str, bytes]] | None, ...]:
        """Everything that affects the compiled policy, in a form that can be compared and hashed."""
        by_name = sorted(self.decisions.items()), sorted(self.extended.items())
        return self.admin, self.user, self.project, *by_name

    @property
    def project_files(self) -> ProjectFiles:
        return self.project, self.decisions, self.extended

    def with_project(self, files: ProjectFiles) -> Sources:
        """A copy in which these take the place of the project's files."""
        policy, decisions, extended = files
        return Sources(self.user, policy, dict(decisions), self.user_file, dict(extended), self.admin)


def with_policy_text(workspace: Workspace, sources: Sources, policy: bytes | None) -> Sources:
    """A copy with another text for the project's policy, and the files on disk that this text extends."""
    extended = read_extended(policy, lambda path: _read(f"{workspace.root}/{path}"))
    return sources.with_project((policy, sources.decisions, extended))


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
    admin = _read_admin_policy() if has_admin_policy() else None
    others = Sources(_read(user_file), None, decisions, user_file, admin=admin)
    return with_policy_text(workspace, others, _read(project_policy_path(workspace)))


def read_extended(
    policy: bytes | None, read: Callable[[str], bytes | None], file: str = PROJECT_FILE
) -> dict[str, bytes]:
    """The files that a policy extends, directly or through others. `read` gets a path from the root."""
    found: dict[str, bytes] = {}
    queue = [(file, policy)] if policy else []
    while queue:
        extending, content = queue.pop()
        for name in _extended_names(content):
            if (path := extended_path(extending, name)) and path not in (*found, file):
                found[path] = MISSING if (text := read(path)) is None else text
                queue.append((path, found[path]))
    return found


def extended_path(extending: str, name: str) -> str | None:
    """The path from the root for an item of `extends`. None if it is no TOML file under `.hdr/`."""
    name = os.path.normpath(name.strip().replace("\\", "/"))
    folder = "" if name.startswith(".hdr/") else os.path.dirname(extending)
    path = os.path.normpath(os.path.join(folder, name))
    return path if path.startswith(".hdr/") and path.lower().endswith(".toml") and ":" not in path else None


def _extended_names(content: bytes) -> list[str]:
    """The quoted items of `extends`, found without a TOML parser, which is too slow for each hook.

    Compiling does parse the file, and fails for an item that was not found here.
    """
    if b"extends" not in content.replace(b"\0", b"").lower():
        return []
    names: list[str] = []
    is_in_value = False
    for line in decode_lossy(content).splitlines():
        code = line.partition("#")[0].replace("'", '"')
        key, _, value = code.partition("=")
        if key.strip(' \t"').lower() == "extends":
            is_in_value, code = True, value
        if is_in_value:
            names += code.split('"')[1::2]
            if "]" in code or (value and "[" not in code):
                break
    return names


def is_decision_file(name: str) -> bool:
    """Whether a name in the decisions folder is a record. The hidden files of editors and macOS are not."""
    return name.lower().endswith(".json") and not name.startswith(".") and "/" not in name


def is_decision_record(path: str) -> bool:
    """Whether a path from the project's root is read as a decision record."""
    folder, name = os.path.split(path)
    return folder == DECISIONS_FOLDER and is_decision_file(name)


def cache_key(*parts: Any) -> bytes:
    """Changes with these values, and with the version of hdr, of Python or of a pack."""
    packs = sorted([(entry.name, entry.stat().st_mtime_ns) for entry in os.scandir(PACKS_FOLDER)])
    # In format 2, equal values give equal bytes.
    return digest(marshal.dumps((__version__, sys.hexversion, packs, parts), 2)).encode()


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


def _read_admin_policy() -> bytes:
    content = _read(ADMIN_POLICY)
    return UNREADABLE + b"its folder cannot be entered" if content is None else content


def _read(path: str) -> bytes | None:
    try:
        content = read_bytes(path)
    except OSError as error:
        return UNREADABLE + str(error.strerror).encode()
    return UNREADABLE + b"it is no regular file" if content is None and os.path.lexists(path) else content
