"""Tells where a path lies: in the project, a temporary folder, a cache, the system or a vital folder."""

from __future__ import annotations

import os

from hdr.harnesses import is_harness_scratch
from hdr.path_kinds import TEMP_FOLDERS
from hdr.repo import find_root
from hdr.util.paths import is_under, without_private_prefix, xdg_folder
from hdr.workspace import Workspace

_SYSTEM = tuple("/bin /boot /dev /etc /lib /lib32 /lib64 /proc /sbin /sys /usr /var /System /Library".split())
_VITAL = frozenset(
    """/ /home /Users /root /opt /srv /mnt /media /Volumes /Applications /private /usr/bin /usr/sbin
    /usr/lib /usr/lib64 /usr/local /usr/share /var/lib""".split()
).union(_SYSTEM)
_SYSTEM_CACHES = ("/var/cache", "/var/lib/apt/lists")
_HOME_CACHES = """Library/Caches Library/Developer/Xcode/DerivedData .npm .pnpm-store .yarn/cache
    .bun/install/cache .gradle/caches .m2/repository .cargo/registry go/pkg/mod .nuget/packages
    .cargo/git .gradle/daemon .gradle/wrapper .ivy2/cache .pub-cache .node-gyp .composer/cache .nvm/.cache
    .local/share/pnpm/store .conda/pkgs .cocoapods/repos .terraform.d/plugin-cache .kube/cache .ccache
    go/pkg/sumdb .gradle/native .gradle/.tmp .m2/wrapper .yarn/berry"""


def vital_name(path: str, workspace: Workspace) -> str:
    """Names the vital thing that removing the folder at `path` would destroy, or returns an empty string."""
    if without_private_prefix(path) in _VITAL and path != workspace.home:
        return "the system"
    is_someones_home = os.path.dirname(path) in ("/home", "/Users") and path != workspace.root
    if is_under(workspace.home, path) or is_someones_home:
        return "the home directory"
    if is_under(workspace.root, path) and path not in TEMP_FOLDERS:
        return "the whole project"
    if workspace.tree and is_under(workspace.tree.common_dir, path):
        return "the repository's history"
    return ""


def is_system(path: str) -> bool:
    return any(is_under(without_private_prefix(path), folder) for folder in _SYSTEM)


def is_system_file(path: str, workspace: Workspace) -> bool:
    """Whether a path in a system folder belongs to the system, and not to a user, a cache or a package."""
    if not is_system(path) or in_project(path, workspace) or is_under(path, workspace.home):
        return False
    is_disposable = is_temp(path, workspace) or is_scratch(path, workspace)
    return not (is_disposable or "-packages/" in path or find_root(path))


def _has_project(workspace: Workspace) -> bool:
    """The session's folder counts as a project unless it is vital or temporary, or contains home."""
    root = workspace.root
    return root not in _VITAL and root not in TEMP_FOLDERS and not is_under(workspace.home, root)


def in_project(path: str, workspace: Workspace) -> bool:
    return _has_project(workspace) and is_under(path, workspace.root)


def temp_folders(workspace: Workspace) -> list[str]:
    named = workspace.environ.get("TMPDIR", "")
    own = os.path.realpath(named) if named.startswith("/") else "/"
    return [*TEMP_FOLDERS, *([] if own in _VITAL or own in (workspace.home, workspace.root) else [own])]


def _protected_under(folder: str, workspace: Workspace) -> list[str]:
    """Those of home, hdr's state and the project that are at or under a folder."""
    project = [workspace.root] if _has_project(workspace) else []
    return [
        path for path in (workspace.home, workspace.state.folder.path, *project) if is_under(path, folder)
    ]


def holds_only_temp(path: str, workspace: Workspace) -> bool:
    """Whether a path is itself a temporary folder, and contains neither the project, home nor hdr's state."""
    return path in temp_folders(workspace) and not _protected_under(path, workspace)


def is_temp(path: str, workspace: Workspace) -> bool:
    """Whether a path lies in a temporary folder, but not in a project, home or state folder inside that."""
    for folder in temp_folders(workspace):
        if path != folder and is_under(path, folder):
            protected = [place for place in _protected_under(folder, workspace) if place != folder]
            if not any(is_under(path, place) or is_under(place, path) for place in protected):
                return True
    return False


def project_is_in_temp(workspace: Workspace) -> bool:
    """If the project lies in a temporary folder, other repositories there may matter too."""
    return workspace.tree is not None and any(is_under(workspace.root, folder) for folder in TEMP_FOLDERS)


def is_system_cache(path: str) -> bool:
    return any(is_under(path, folder) for folder in _SYSTEM_CACHES)


def package_caches(workspace: Workspace) -> list[str]:
    """The user's caches, whether or not they exist."""
    general = xdg_folder(workspace.environ, "XDG_CACHE_HOME", ".cache")
    return [general, *[f"{workspace.home}/{name}" for name in _HOME_CACHES.split()]]


def is_scratch(path: str, workspace: Workspace) -> bool:
    """Whether a path is in a cache outside the project, or among the notes that an agent keeps."""
    folders = [*package_caches(workspace), *_SYSTEM_CACHES]
    return is_harness_scratch(path, workspace.home) or any(is_under(path, folder) for folder in folders)
