"""The secret values that hdr can know: those in the project's `.env` files and in the environment."""

from __future__ import annotations

import os
import time

from hdr.path_kinds import FOLDERS_WITHOUT_DOTENV, is_dotenv_template, sets_variables
from hdr.secrets.scan import is_placeholder, names_secret, variety
from hdr.util.errors import HdrError
from hdr.util.paths import is_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from hdr.workspace import Workspace

_LARGEST_FILE = 1 << 18
_PLACEHOLDER_START = 12
# Folders below the root are searched this often, this deep, and up to this many entries.
_SEARCH_SECONDS = 120
_SEARCH_DEPTH = 3
_SEARCH_ENTRIES = 4000

_last: tuple[Workspace, list[str]] | None = None


def known_values(workspace: Workspace) -> list[str]:
    global _last
    if _last is None or _last[0] is not workspace:
        _last = workspace, _collect(workspace)
    return _last[1]


def _collect(workspace: Workspace) -> list[str]:
    values = {
        workspace.environ[name] for name in workspace.environ if _could_be_secret(name) and names_secret(name)
    }
    published = set()
    for path in _env_files(workspace):
        is_template = is_dotenv_template(path.lower())
        for name, value in _assignments(path):
            if is_template:
                published.add(value)
            elif names_secret(name):
                values.update(value.replace("\\n", "\n").split("\n"))
            elif "://" in value and "@" in value:
                values.add(value.partition("://")[2].rpartition("@")[0].partition(":")[2])
    return [value for value in values - published if _is_telling(value)]


def _could_be_secret(name: str) -> bool:
    return "KEY" in name or "TOKEN" in name or "SECRET" in name or "PASS" in name


def _is_telling(value: str) -> bool:
    """Whether a value is so unusual that any text which holds it holds the secret."""
    if len(value) < 8 or _is_unfilled(value) or value.startswith(("./", "../", "~/", "-----")):
        return False
    if value.startswith("/") and (
        variety(value) < 3 or "." in value or os.path.exists(value.replace("\0", ""))
    ):
        return False
    if value.isalpha() and variety(value) == 1:
        return len(value) >= 16
    return len(value) >= 12 or variety(value) == 3


def _is_unfilled(value: str) -> bool:
    """A value in use is a secret whatever words it holds, unless it begins as a placeholder does."""
    looks_made = value[0].isalpha() and any(map(str.isdigit, value))
    return is_placeholder(value) and is_placeholder(value[:_PLACEHOLDER_START]) and not looks_made


def _assignments(path: str) -> Iterator[tuple[str, str]]:
    try:
        if not os.path.isfile(path):
            return
        with open(path, "rb") as file:
            raw = file.read(_LARGEST_FILE)
    except OSError:
        return
    text = raw.decode("utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8", "replace")
    lines = iter(text.removeprefix("\ufeff").splitlines())
    for line in lines:
        # A value that was commented out is often still valid.
        name, sign, value = line.lstrip("# \t").removeprefix("export ").partition("=")
        name, value = name.strip(), value.strip()
        if not sign or " " in name:
            continue
        if value[:1] not in ("'", '"'):
            yield name, value.partition(" #")[0].rstrip()
            continue
        quote, parts = value[0], [value[1:].replace("\\" + value[0], "\0")]
        while quote not in parts[-1] and not line.startswith("#") and (more := next(lines, None)) is not None:
            parts.append(more)
        yield name, "\n".join(parts).partition(quote)[0].replace("\0", quote)


def _env_files(workspace: Workspace) -> set[str]:
    found = set(_files_below(workspace)) if workspace.tree else set()
    folder = workspace.cwd
    while is_under(folder, workspace.root):
        try:
            found.update([f"{folder}/{name}" for name in os.listdir(folder) if sets_variables(name)])
        except OSError:
            pass
        if folder == workspace.root:
            break
        folder = os.path.dirname(folder)
    return found


def _files_below(workspace: Workspace) -> list[str]:
    """The `.env` files of a project's parts. Their names are remembered, never their values."""
    folder = workspace.tree_state / "output"
    try:
        index = folder.read_or_empty("env-files.json")
    except (OSError, HdrError):  # such as the index of a newer hdr, which stays as it is
        return _search(workspace.root)
    if 0 <= time.time() - index.get("searched", 0) < _SEARCH_SECONDS:
        return list(index["paths"])
    paths = _search(workspace.root)
    try:
        if os.path.isdir(workspace.tree_state.path):
            folder.write("env-files.json", {"searched": int(time.time()), "paths": paths})
    except OSError:
        pass
    return paths


def _search(root: str) -> list[str]:
    found: list[str] = []
    level, left = [root], _SEARCH_ENTRIES
    for _ in range(_SEARCH_DEPTH + 1):
        below = []
        for folder in level:
            if left <= 0:
                found += filter(os.path.isfile, [f"{folder}/.env"])
                continue
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        left -= 1
                        if sets_variables(entry.name):
                            found.append(entry.path)
                        elif entry.name[0] != "." and entry.is_dir(follow_symlinks=False):
                            below.append(entry.path)
            except OSError:
                continue
        level = [folder for folder in below if os.path.basename(folder) not in FOLDERS_WITHOUT_DOTENV]
    return found
