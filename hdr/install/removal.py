"""What `hdr uninstall --all` needs besides the installer: the known projects, and all of hdr's state."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from hdr.checks.guarded.open_findings import open_findings
from hdr.output.originals import temp_folder
from hdr.policy.sources import user_policy_path
from hdr.report.formatting import format_size
from hdr.state.notices import OpenNotices
from hdr.util.errors import HdrError
from hdr.util.text import pluralize
from hdr.workspace import Workspace


def _marker(workspace: Workspace) -> Path:
    """It tells the doctor that hdr is absent on purpose. It lies outside the state, which may be purged."""
    return Path(user_policy_path(workspace)).with_name("uninstalled")


def was_uninstalled(workspace: Workspace) -> bool:
    return os.path.exists(_marker(workspace))


def set_uninstalled(workspace: Workspace, is_uninstalled: bool) -> None:
    marker = _marker(workspace)
    with suppress(OSError):  # a read-only folder only costs a complaint of the doctor's
        if is_uninstalled:
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.write_text("`hdr uninstall --all` removed hdr. Only `hdr doctor` reads this file.\n")
        else:
            marker.unlink()
            marker.parent.rmdir()


def known_projects(here: Workspace, timeout: float) -> tuple[list[Workspace], list[str]]:
    """The work trees that hdr knows, and the roots of those that are no longer there."""
    roots = list(dict.fromkeys([here.root, *here.state.known_roots()]))
    found = [Workspace(root, here.environ, timeout) for root in roots if os.path.isdir(root)]
    present = {workspace.root: workspace for workspace in found if workspace.tree}
    return list(present.values()), [root for root in roots if not os.path.isdir(root)]


def state_folders(workspace: Workspace) -> list[str]:
    """Those that exist. The temporary one holds the output that was saved while the state was read-only."""
    temporary = temp_folder(workspace)
    paths = [workspace.state.folder.path, *([temporary.path] if temporary else [])]
    return list(filter(os.path.lexists, paths))


def losses_by_purge(here: Workspace, projects: list[Workspace]) -> list[str]:
    state = here.state
    if not state_folders(here):
        return []
    saved = format_size(sum(_size_of(state.trees.file(f"{name}/snapshots")) for name in state.trees.names()))
    losses = [
        f"The snapshots ({saved}). They may hold the only copy of work that an agent deleted or overwrote.",
        f"The journals of {pluralize(len(state.journals.names()), 'session')}. `hdr export` saves them.",
        "Accepted policies, approvals, saved output, and the backups of settings and plugin files.",
    ]
    for workspace in projects:
        with suppress(HdrError, OSError):  # damaged state must not prevent its own removal
            if count := len(open_findings(workspace)) + len(OpenNotices(workspace.tree_state).all()):
                losses.append(f"{pluralize(count, 'open item')} in {workspace.root}. See `hdr report` there.")
    return losses


def _size_of(folder: str) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        with suppress(OSError):  # a running hook has removed a file
            size += sum(os.lstat(f"{parent}/{name}").st_size for name in names)
    return size


def purge_folder(path: str) -> None:
    """A link may lead to a folder that holds more than hdr's state, so that is left to a person."""
    if os.path.islink(path):
        hint = f"Remove {os.path.realpath(path)} and the link yourself."
        raise HdrError(f"{path} is a symbolic link, so hdr's state stays", hint=hint)
    shutil.rmtree(path)
