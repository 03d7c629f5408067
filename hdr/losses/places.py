"""What kind of place a path is in: vital, temporary, the system's, or a project's."""

from __future__ import annotations

import os

from hdr.harnesses.registry import is_harness_scratch
from hdr.path_kinds import TEMP_FOLDERS
from hdr.util.paths import is_under, xdg_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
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
    .local/share/pnpm/store .conda/pkgs .cocoapods/repos .terraform.d/plugin-cache .kube/cache .ccache"""


def _plain(path: str) -> str:
    """macOS keeps /etc and /var under /private."""
    return path.removeprefix("/private") if path.startswith("/private/") else path


def vital_name(path: str, workspace: Workspace) -> str:
    """What must never go, if removing the folder at `path` would take it along."""
    if _plain(path) in _VITAL and path != workspace.home:
        return "the system"
    if is_under(workspace.home, path) or (
        os.path.dirname(path) in ("/home", "/Users") and path != workspace.root
    ):
        return "the home directory"
    if is_under(workspace.root, path) and path not in TEMP_FOLDERS:
        return "the whole project"
    if workspace.tree and is_under(workspace.tree.common_dir, path):
        return "the repository's history"
    return ""


def is_system(path: str) -> bool:
    return any(is_under(_plain(path), folder) for folder in _SYSTEM)


def has_project(workspace: Workspace) -> bool:
    """Outside a repository the session's folder is the project, unless it is one that holds everything."""
    return (
        workspace.root not in _VITAL
        and workspace.root not in TEMP_FOLDERS
        and not is_under(workspace.home, workspace.root)
    )


def in_project(path: str, workspace: Workspace) -> bool:
    return has_project(workspace) and is_under(path, workspace.root)


def _temp_folders(workspace: Workspace) -> list[str]:
    named = workspace.environ.get("TMPDIR", "")
    own = os.path.realpath(named) if named.startswith("/") else "/"
    return [*TEMP_FOLDERS, *([] if own in _VITAL or own in (workspace.home, workspace.root) else [own])]


def _kept_places(workspace: Workspace) -> list[str]:
    return [workspace.home, workspace.state.home.path, *([workspace.root] if has_project(workspace) else [])]


def holds_only_temp(path: str, workspace: Workspace) -> bool:
    """Whether this is a temp folder itself, with no project, home or state in it."""
    return path in _temp_folders(workspace) and not any(
        is_under(place, path) for place in _kept_places(workspace)
    )


def is_temp(path: str, workspace: Workspace) -> bool:
    """Whether a path lies in a temp folder, and in no project, home or state that lies there too."""
    kept = _kept_places(workspace)
    if any(is_under(place, path) for place in kept):
        return False
    return any(
        path != folder
        and is_under(path, folder)
        and not any(is_under(path, place) and is_under(place, folder) and place != folder for place in kept)
        for folder in _temp_folders(workspace)
    )


def works_in_temp(workspace: Workspace) -> bool:
    """Where the project itself lies in a temp folder, so may other repositories that matter."""
    return workspace.tree is not None and any(is_under(workspace.root, folder) for folder in TEMP_FOLDERS)


def is_scratch(path: str, workspace: Workspace) -> bool:
    """Caches outside the project, and the notes that a harness lets its agent keep."""
    folders = [xdg_folder(workspace.environ, "XDG_CACHE_HOME", ".cache"), *_SYSTEM_CACHES]
    folders += [f"{workspace.home}/{name}" for name in _HOME_CACHES.split()]
    return is_harness_scratch(path, workspace.home) or any(is_under(path, folder) for folder in folders)
