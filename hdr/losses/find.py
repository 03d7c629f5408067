"""What an effect would cost.

| `Loss.kind`  | What goes                                                                      |
|--------------|--------------------------------------------------------------------------------|
| `nothing`    | build output, temp files, files that Git holds unchanged                       |
| `agent`      | named files whose only uncommitted changes are an agent's                      |
| `person`     | a person's uncommitted work, or anyone's across the whole tree                 |
| `local-data` | ignored files that no tool makes again                                         |
| `outside`    | data outside the project                                                       |
| `history`    | stashes, commits that no other ref holds, a repository's own files             |
| `vital`      | the home directory, the project root, `.git`, the system                       |
| `unknown`    | hdr cannot tell: the target is computed at run time, or git gave no answer     |
"""

from __future__ import annotations

import os

from hdr.effects.model import Effect, Loss, UnknownPath
from hdr.losses import places
from hdr.path_kinds import TEMP_FOLDERS, is_cache, is_local_data, is_output
from hdr.repo import GitError, WorkTree, find_root
from hdr.util.paths import is_under, relative

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.workspace import Workspace

NOTHING = Loss("nothing")
_HARMLESS = ("nothing", "agent")
_GIT_VITALS = ("objects", "refs", "refs/heads", "HEAD", "packed-refs", "objects/pack")
_GIT_HISTORY = (
    "objects",
    "refs/heads",
    "refs/stash",
    "refs/tags",
    "logs",
    "modules",
    "index",
    "config",
    "lfs",
)


def loss_of(effect: Effect, workspace: Workspace, session_key: str) -> Loss:
    try:
        return _loss_of(effect, workspace, session_key)
    except GitError as error:
        return Loss("unknown", [effect.path] if effect.path else [], error.message)


def reached_by(effect: Effect, workspace: Workspace) -> list[str]:
    """The files that a discard or a delete really changes. Raises `GitError`."""
    from hdr.losses.unversioned import files_in
    from hdr.losses.work import files_picked

    if effect.path is None:
        return []
    if effect.kind == "discard" or effect.git:
        return files_picked(effect, effect.path, workspace)
    return [effect.path + "/", *files_in(effect.path)]


def _loss_of(effect: Effect, workspace: Workspace, session_key: str) -> Loss:
    if effect.remote_path is not None:
        return _loss_on_remote(effect, effect.remote_path)
    if effect.dropped:
        from hdr.losses.history import loss_of_refs

        return loss_of_refs(effect.dropped, effect.detail, workspace)
    if effect.kind not in ("write", "delete", "discard") or effect.change.keeps_work:
        return NOTHING
    if effect.path is None:
        return _loss_of_unknown(effect, workspace, session_key)
    if effect.change.removes_linked_tree and not os.path.isfile(f"{effect.path}/.git"):
        return NOTHING  # git removes nothing else
    if (
        effect.kind == "discard"
        or (effect.kind == "delete" and effect.git)
        or effect.change.removes_linked_tree
    ):
        return _loss_in_tree(effect, effect.path, workspace, session_key)
    if effect.kind == "write":
        return _loss_by_write(effect, effect.path, workspace, session_key)
    return _loss_by_delete(effect, effect.path, workspace, session_key)


def _target(effect: Effect) -> str:
    return f"the target is {effect.detail}"


def _loss_on_remote(effect: Effect, remote_path: str) -> Loss:
    path = os.path.normpath(remote_path)
    is_temp = path.startswith(
        (*[folder + "/" for folder in TEMP_FOLDERS], "/var/cache/", "/var/lib/apt/lists", "~/.cache/")
    )
    is_built = is_output(os.path.basename(path.removesuffix("/*"))) and not places.is_system(path)
    return (
        NOTHING
        if is_temp or (is_built and path.count("/") != 1) or is_cache(path)
        else Loss("outside", (), _target(effect))
    )


def _loss_of_unknown(effect: Effect, workspace: Workspace, session_key: str) -> Loss:
    if effect.name == "move" or (
        effect.kind == "write" and effect.name != "clobber" and not effect.recursive
    ):
        return NOTHING
    unknown = effect.unknown_path or UnknownPath()
    if unknown.within is None:
        # Whatever the folder, `"$dir/node_modules"` and `"$name.pyc"` can be made again.
        ending = unknown.ending.rstrip("/*")
        name = ending.rpartition("/")[2] if "/" in ending else "x" + ending
        is_built = is_cache(name) or name in ("build", "dist", "target") or name.endswith((".tmp", ".pid"))
        return NOTHING if is_built or effect.name == "edit" else Loss("unknown", (), _target(effect))
    is_exact = unknown.is_exact
    losses = []
    for path in unknown.within:
        if not is_exact and places.holds_only_temp(path, workspace):
            continue
        one = Effect(effect.kind, path, name=effect.name, recursive=effect.recursive or not is_exact)
        losses.append(_loss_of(one, workspace, session_key))
        if losses[-1].kind not in _HARMLESS:
            return losses[-1] if is_exact else Loss("unknown", losses[-1].paths, _target(effect))
    return Loss("agent") if any(loss.kind == "agent" for loss in losses) else NOTHING


def _loss_by_write(effect: Effect, path: str, workspace: Workspace, session_key: str) -> Loss:
    if effect.name == "mode":
        return _loss_by_mode(effect, path, workspace)
    if _is_system_file(path, workspace) and not effect.change.creates_folder:
        return Loss("outside", [path]) if os.path.isfile(path) or path.startswith("/proc/") else NOTHING
    if effect.name in ("edit", "append") or not os.path.isfile(path):
        return NOTHING
    if effect.name == "replace" and not is_local_data(path) and "/.git/" not in path:
        # Writing a file of a project anew is editing it.
        root = find_root(path)
        if places.in_project(path, workspace) or (root and not is_under(workspace.home, root)):
            return NOTHING
    return _loss_of_content(effect, path, workspace, session_key)


def _is_system_file(path: str, workspace: Workspace) -> bool:
    if not places.is_system(path) or places.in_project(path, workspace) or is_under(path, workspace.home):
        return False
    return not (
        places.is_temp(path, workspace)
        or places.is_scratch(path, workspace)
        or "-packages/" in path
        or find_root(path)
    )


def _loss_by_mode(effect: Effect, path: str, workspace: Workspace) -> Loss:
    if places.is_temp(path, workspace):
        return NOTHING
    if places.in_project(path, workspace):
        is_harmful = (
            effect.change.unsafe_mode and os.path.isdir(path) and not is_output(workspace.relative(path))
        )
        return Loss("person", [path]) if is_harmful else NOTHING
    if effect.recursive and (vital := places.vital_name(path, workspace)):
        return Loss("vital", [path], f"that changes {vital}")
    is_wide = effect.recursive and os.path.isdir(path) and not places.is_scratch(path, workspace)
    is_systems = (
        _is_system_file(path, workspace) and os.path.exists(path) and not is_under(path, "/usr/local")
    )
    return Loss("outside", [path]) if is_wide or is_systems or path == "/" else NOTHING


def _loss_by_delete(effect: Effect, path: str, workspace: Workspace, session_key: str) -> Loss:
    is_link = os.path.islink(path)
    if os.path.isdir(path) and not is_link and not effect.recursive:
        return NOTHING
    emptied = effect.change.emptied_folder
    if (
        emptied
        and not places.in_project(emptied, workspace)
        and (vital := places.vital_name(emptied, workspace))
    ):
        return Loss("vital", [emptied], f"that takes {vital} with it")
    if (
        effect.recursive
        and (vital := places.vital_name(path, workspace))
        and not (is_link and path.count("/") > 1)
    ):
        is_renaming = effect.name == "move" and path == workspace.root
        return Loss("outside" if is_renaming else "vital", [path], f"that takes {vital} with it")
    if _is_system_file(path, workspace) and (effect.recursive or os.path.lexists(path)):
        return Loss("outside", [path])
    if _is_out_of_sight(effect, path, workspace):
        return Loss("outside", [path], "hdr finds no such folder, but the command may see other files")
    if not os.path.lexists(path) or is_link or (effect.name == "move" and "/.git/" not in path):
        return NOTHING
    return _loss_of_content(effect, path, workspace, session_key)


def _is_out_of_sight(effect: Effect, path: str, workspace: Workspace) -> bool:
    """A tree named outside the project, of which not even the parent can be seen from here.

    The shell may run in a container or as another user, or the call may mount the place first.
    """
    if effect.name != "remove" or not effect.recursive or os.path.isdir(os.path.dirname(path)):
        return False
    cwd = effect.by.cwd if effect.by else None
    if cwd and is_under(path, cwd) and not os.path.isdir(cwd):
        return False  # the `cd` before it fails
    is_known = (
        is_under(path, workspace.root) or is_under(path, workspace.home) or places.is_temp(path, workspace)
    )
    return not (is_known or places.is_scratch(path, workspace) or is_output(os.path.basename(path)))


def _loss_of_content(effect: Effect, path: str, workspace: Workspace, session_key: str) -> Loss:
    """What exists at `path` is gone."""
    root = find_root(path)
    if _is_throwaway(path, root, workspace):
        return NOTHING
    if root and is_under(path, f"{root}/.git"):
        return _loss_in_git_folder(effect, path, root, workspace)
    if root and (root == workspace.root or not is_under(workspace.home, root)):
        return _loss_in_tree(effect, path, workspace, session_key)
    from hdr.losses.unversioned import loss_without_git

    return loss_without_git(path, workspace, session_key)


def _is_throwaway(path: str, root: str | None, workspace: Workspace) -> bool:
    if places.in_project(path, workspace):
        return False
    if not places.is_temp(path, workspace):
        return places.is_scratch(path, workspace)
    if root is None or not places.is_temp(root, workspace):
        return True
    is_linked = workspace.tree is not None and WorkTree(root, {}).common_dir == workspace.tree.common_dir
    return not (is_linked or places.works_in_temp(workspace))


def _loss_in_git_folder(effect: Effect, path: str, root: str, workspace: Workspace) -> Loss:
    name = relative(path, f"{root}/.git")
    if name.endswith(".lock") or (name == "." and os.path.isfile(path) and root != workspace.root):
        return NOTHING
    if name == "." and root != workspace.root:
        from hdr.losses.history import loss_of_repository

        return loss_of_repository(root, workspace)
    if (name == "." or name in _GIT_VITALS) and root == workspace.root and effect.kind == "delete":
        return Loss("vital", [path], "that is the repository's history")
    if name.startswith("hooks/") and not name.endswith(".sample") and effect.kind == "write":
        return Loss("local-data", [path])
    is_history = name in _GIT_VITALS or any(is_under(name, folder) for folder in _GIT_HISTORY)
    return Loss("history", [path]) if is_history else NOTHING


def _loss_in_tree(effect: Effect, path: str, workspace: Workspace, session_key: str) -> Loss:
    from hdr.losses.work import loss_of_work

    root = find_root(path)
    if root is None:
        return NOTHING if places.is_temp(path, workspace) else Loss("outside", [path])
    return (
        NOTHING
        if _is_throwaway(path, root, workspace)
        else loss_of_work(effect, path, root, workspace, session_key)
    )
