"""Collects the secret values in the project's `.env` files and in the environment."""

from __future__ import annotations

import os
import time

from hdr.path_kinds import FOLDERS_WITHOUT_DOTENV, is_dotenv_template, sets_variables
from hdr.secrets.scanning import count_character_classes, is_placeholder, is_secret_name
from hdr.util.errors import HdrError
from hdr.util.hints import Iterator
from hdr.util.paths import is_under
from hdr.workspace import Workspace

_MAX_FILE_BYTES = 1 << 18
_PLACEHOLDER_PREFIX_LENGTH = 12
# Folders below the root are searched this often, this deep, and up to this many entries.
_SEARCH_SECONDS = 120
_SEARCH_DEPTH = 3
_SEARCH_ENTRIES = 4000

_cache: tuple[Workspace, list[str]] | None = None  # the latest workspace, and its values


def secret_env_values(workspace: Workspace) -> list[str]:
    global _cache
    if _cache is None or _cache[0] is not workspace:
        _cache = workspace, _collect(workspace)
    return _cache[1]


def _collect(workspace: Workspace) -> list[str]:
    values = {
        workspace.environ[name]
        for name in workspace.environ
        if _could_be_secret(name) and is_secret_name(name)
    }
    template_values = set()
    for path in _env_files(workspace):
        is_template = is_dotenv_template(path.lower())
        for name, value in _assignments(path):
            if is_template:
                template_values.add(value)
            elif is_secret_name(name):
                values.update(value.replace("\\n", "\n").split("\n"))
            elif "://" in value and "@" in value:
                values.add(value.partition("://")[2].rpartition("@")[0].partition(":")[2])
    return [value for value in values - template_values if _is_distinctive(value)]


def _could_be_secret(name: str) -> bool:
    """A quick test that rules out most environment variables."""
    return "KEY" in name or "TOKEN" in name or "SECRET" in name or "PASS" in name


def _is_distinctive(value: str) -> bool:
    """Whether a value is so unusual that any text which holds it holds the secret."""
    if len(value) < 8 or _is_unfilled_placeholder(value) or value.startswith(("./", "../", "~/", "-----")):
        return False
    if value.startswith("/") and (
        count_character_classes(value) < 3 or "." in value or os.path.exists(value.replace("\0", ""))
    ):
        return False
    if value.isalpha() and count_character_classes(value) == 1:
        return len(value) >= 16
    return len(value) >= 12 or count_character_classes(value) == 3


def _is_unfilled_placeholder(value: str) -> bool:
    """Stricter than `is_placeholder`: a real password may hold any word, so only its start counts."""
    looks_generated = value[0].isalpha() and any(map(str.isdigit, value))
    return (
        is_placeholder(value) and is_placeholder(value[:_PLACEHOLDER_PREFIX_LENGTH]) and not looks_generated
    )


def _assignments(path: str) -> Iterator[tuple[str, str]]:
    try:
        if not os.path.isfile(path):
            return
        with open(path, "rb") as file:
            raw = file.read(_MAX_FILE_BYTES)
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
        # A quoted value may span lines. NUL stands for an escaped quote until the closing one is found.
        quote, parts = value[0], [value[1:].replace("\\" + value[0], "\0")]
        while quote not in parts[-1] and not line.startswith("#") and (more := next(lines, None)) is not None:
            parts.append(more)
        yield name, "\n".join(parts).partition(quote)[0].replace("\0", quote)


def _env_files(workspace: Workspace) -> set[str]:
    found = set(_cached_env_files(workspace)) if workspace.tree else set()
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


def _cached_env_files(workspace: Workspace) -> list[str]:
    """The `.env` files in the project's subfolders. Their paths are cached, never their values."""
    folder = workspace.tree_state / "output"
    try:
        index = folder.read_or_empty("env-files.json")
    except (OSError, HdrError):  # such as the index of a newer hdr, which stays as it is
        return _search_subfolders(workspace.root)
    if 0 <= time.time() - index.get("searched", 0) < _SEARCH_SECONDS:
        return list(index["paths"])
    paths = _search_subfolders(workspace.root)
    try:
        if os.path.isdir(workspace.tree_state.path):
            folder.write("env-files.json", {"searched": int(time.time()), "paths": paths})
    except OSError:
        pass
    return paths


def _search_subfolders(root: str) -> list[str]:
    found: list[str] = []
    level, entries_left = [root], _SEARCH_ENTRIES
    for _ in range(_SEARCH_DEPTH + 1):
        below = []
        for folder in level:
            if entries_left <= 0:
                found += filter(os.path.isfile, [f"{folder}/.env"])
                continue
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        entries_left -= 1
                        if sets_variables(entry.name):
                            found.append(entry.path)
                        elif entry.name[0] != "." and entry.is_dir(follow_symlinks=False):
                            below.append(entry.path)
            except OSError:
                continue
        level = [folder for folder in below if os.path.basename(folder) not in FOLDERS_WITHOUT_DOTENV]
    return found
