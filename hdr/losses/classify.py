"""Works out what an effect would destroy. `Loss` describes the possible answers."""

from __future__ import annotations

import os

from hdr.effects.model import CHANGING_KINDS, NO_LOSS, Effect, Loss, UnknownPath
from hdr.losses import places
from hdr.path_kinds import TEMP_FOLDERS, is_cache, is_local_data, is_output
from hdr.repo import GitError, WorkTree, find_root
from hdr.util.hints import fast_dataclass
from hdr.util.paths import is_under, relative
from hdr.workspace import Workspace

# Paths in `.git`: without one of the first the repository is unusable, and the second hold history.
_GIT_VITALS = ("objects", "refs", "refs/heads", "HEAD", "packed-refs", "objects/pack")
_GIT_HISTORY = "objects refs/heads refs/stash refs/tags logs modules index config lfs".split()
_BUILD_FOLDERS = ("build", "dist", "target")


def loss_of(effect: Effect, workspace: Workspace, session_key: str) -> Loss:
    try:
        return _Classifier(workspace, session_key).loss_of(effect)
    except GitError as error:
        return Loss("unknown", [effect.path] if effect.path else [], error.message)


@fast_dataclass
class _Classifier:
    workspace: Workspace
    session_key: str

    def loss_of(self, effect: Effect) -> Loss:
        if effect.remote_path is not None:
            return _loss_on_remote(effect, os.path.normpath(effect.remote_path))
        if effect.ends:
            from hdr.processes.loss import loss_of_processes

            return loss_of_processes(effect.ends, self.workspace, self.session_key)
        if effect.dropped:
            from hdr.losses.history import loss_of_refs

            return loss_of_refs(effect.dropped, effect.detail, self.workspace)
        if effect.kind not in CHANGING_KINDS or effect.change.loses_nothing:
            return NO_LOSS
        if effect.path is None:
            return self._of_unknown_path(effect, effect.unknown_path or UnknownPath())
        if effect.kind == "write":
            return self._of_write(effect, effect.path)
        if effect.change.removes_linked_tree and not os.path.isfile(f"{effect.path}/.git"):
            return NO_LOSS  # git refuses, because it is not a linked work tree
        if effect.kind == "discard" or effect.git or effect.change.removes_linked_tree:
            return self._of_uncommitted_work(effect, effect.path)
        return self._of_delete(effect, effect.path)

    def _of_unknown_path(self, effect: Effect, unknown: UnknownPath) -> Loss:
        is_plain_write = effect.kind == "write" and effect.name != "clobber" and not effect.recursive
        if effect.name == "move" or is_plain_write:
            return NO_LOSS
        if unknown.within is None:
            # In any folder, a tool can recreate `"$dir/node_modules"` and `"$name.pyc"`.
            ending = unknown.ending.rstrip("/*")
            name = ending.rpartition("/")[2] if "/" in ending else "x" + ending  # `x` is the unknown part
            is_built = is_cache(name) or name in _BUILD_FOLDERS or name.endswith((".tmp", ".pid"))
            return NO_LOSS if is_built or effect.name == "edit" else Loss("unknown", (), _target(effect))
        result, recursive = NO_LOSS, effect.recursive or not unknown.is_exact
        for path in unknown.within:
            if not unknown.is_exact and places.holds_only_temp(path, self.workspace):
                continue
            loss = self.loss_of(Effect(effect.kind, path, name=effect.name, recursive=recursive))
            if loss.kind == "agent":
                result = Loss("agent")
            elif loss.kind != "nothing":
                return loss if unknown.is_exact else Loss("unknown", loss.paths, _target(effect))
        return result

    def _of_write(self, effect: Effect, path: str) -> Loss:
        workspace = self.workspace
        if effect.name == "mode":
            return _loss_by_mode_change(effect, path, workspace)
        if places.is_system_file(path, workspace) and not effect.change.creates_folder:
            return Loss("outside", [path]) if os.path.isfile(path) or path.startswith("/proc/") else NO_LOSS
        if effect.name in ("edit", "append") or not os.path.isfile(path):
            return NO_LOSS
        if effect.name == "replace" and not is_local_data(path) and "/.git/" not in path:
            # Replacing the text of a project's file counts as editing it.
            root = find_root(path)
            if places.in_project(path, workspace) or (root and not is_under(workspace.home, root)):
                return NO_LOSS
        return self._of_content(effect, path)

    def _of_delete(self, effect: Effect, path: str) -> Loss:
        workspace, is_link = self.workspace, os.path.islink(path)
        if os.path.isdir(path) and not is_link and not effect.recursive:
            return NO_LOSS
        emptied = effect.change.emptied_folder
        empties_outside = emptied and not places.in_project(emptied, workspace)
        if empties_outside and (vital := places.vital_name(emptied, workspace)):
            return Loss("vital", [emptied], f"that takes {vital} with it")
        is_ordinary_link = is_link and path.count("/") > 1  # unlike `/bin`, which is often a link
        if effect.recursive and not is_ordinary_link and (vital := places.vital_name(path, workspace)):
            is_renaming = effect.name == "move" and path == workspace.root
            return Loss("outside" if is_renaming else "vital", [path], f"that takes {vital} with it")
        if places.is_system_file(path, workspace) and (effect.recursive or os.path.lexists(path)):
            return Loss("outside", [path])
        if _removes_unseen_folder(effect, path, workspace):
            return Loss("outside", [path], "hdr finds no such folder, but the command may see other files")
        if not os.path.lexists(path) or is_link or (effect.name == "move" and "/.git/" not in path):
            return NO_LOSS
        loss = self._of_content(effect, path)
        if loss.kind == "nothing" and self.session_key and workspace.tree and not effect.change.backed_up:
            from hdr.snapshots.file_history import moved_work_under

            # A build folder or a temporary one is disposable, until the only copy of some work is put there.
            if moved := moved_work_under(workspace, self.session_key, path):
                return Loss("person", moved, "an earlier call moved it there")
        return loss

    def _of_content(self, effect: Effect, path: str) -> Loss:
        """The loss if everything at `path` is destroyed."""
        workspace, root = self.workspace, find_root(path)
        if _is_disposable(path, root, workspace):
            return NO_LOSS
        if root and is_under(path, f"{root}/.git"):
            return _loss_in_git_folder(effect, path, root, workspace)
        # Another repository that contains the home folder, as one for dotfiles does, is no project.
        if root and (root == workspace.root or not is_under(workspace.home, root)):
            return self._of_uncommitted_work(effect, path)
        from hdr.losses.uncommitted import loss_without_git

        return loss_without_git(path, workspace, self.session_key)

    def _of_uncommitted_work(self, effect: Effect, path: str) -> Loss:
        from hdr.losses.uncommitted import loss_of_work

        workspace, root = self.workspace, find_root(path)
        if root is None:
            return NO_LOSS if places.is_temp(path, workspace) else Loss("outside", [path])
        if _is_disposable(path, root, workspace):
            return NO_LOSS
        return loss_of_work(effect, path, root, workspace, self.session_key)


def _target(effect: Effect) -> str:
    return f"the target is {effect.detail}"


def _loss_on_remote(effect: Effect, path: str) -> Loss:
    """hdr cannot look at another machine, so the path's name decides."""
    is_temp = path.startswith(tuple([folder + "/" for folder in (*TEMP_FOLDERS, "~/.cache")]))
    is_built = is_output(os.path.basename(path.removesuffix("/*"))) and not places.is_system(path)
    is_system_cache = places.is_system_cache(path) and path != "/var/cache"  # programs need that folder
    is_top_level = path.count("/") == 1
    if is_temp or is_system_cache or is_cache(path) or (is_built and not is_top_level):
        return NO_LOSS
    return Loss("outside", (), _target(effect))


def _loss_by_mode_change(effect: Effect, path: str, workspace: Workspace) -> Loss:
    if places.is_temp(path, workspace):
        return NO_LOSS
    if places.in_project(path, workspace):
        is_unsafe = effect.change.unsafe_mode and os.path.isdir(path)
        return Loss("person", [path]) if is_unsafe and not is_output(workspace.relative(path)) else NO_LOSS
    if effect.recursive and (vital := places.vital_name(path, workspace)):
        return Loss("vital", [path], f"that changes {vital}")
    is_folder_tree = effect.recursive and os.path.isdir(path) and not places.is_scratch(path, workspace)
    is_system = places.is_system_file(path, workspace) and os.path.exists(path)
    if is_folder_tree or path == "/" or (is_system and not is_under(path, "/usr/local")):
        return Loss("outside", [path])
    return NO_LOSS


def _removes_unseen_folder(effect: Effect, path: str, workspace: Workspace) -> bool:
    """Whether it removes a folder outside the project whose parent does not even exist, as hdr sees it.

    The shell may run in a container or as another user, or the call may mount the folder first.
    """
    if effect.name != "remove" or not effect.recursive or os.path.isdir(os.path.dirname(path)):
        return False
    cwd = effect.by.cwd if effect.by else None
    if cwd and is_under(path, cwd) and not os.path.isdir(cwd):
        return False  # the `cd` before it fails
    if is_under(path, workspace.root) or is_under(path, workspace.home) or places.is_temp(path, workspace):
        return False
    return not (places.is_scratch(path, workspace) or is_output(os.path.basename(path)))


def _is_disposable(path: str, root: str | None, workspace: Workspace) -> bool:
    """Whether a path is a cache or a temporary file outside the project. `root` is its work tree, if any."""
    if places.in_project(path, workspace):
        return False
    if not places.is_temp(path, workspace):
        return places.is_scratch(path, workspace)
    if root is None or not places.is_temp(root, workspace):
        return True
    is_linked = workspace.tree is not None and WorkTree(root, {}).common_dir == workspace.tree.common_dir
    return not (is_linked or places.project_is_in_temp(workspace))


def _loss_in_git_folder(effect: Effect, path: str, root: str, workspace: Workspace) -> Loss:
    name, is_own = relative(path, f"{root}/.git"), root == workspace.root
    if name.endswith(".lock") or (name == "." and os.path.isfile(path) and not is_own):
        return NO_LOSS
    if name == "." and not is_own:
        from hdr.losses.history import loss_of_repository

        return loss_of_repository(root, workspace)
    if (name == "." or name in _GIT_VITALS) and is_own and effect.kind == "delete":
        return Loss("vital", [path], "that is the repository's history")
    if name.startswith("hooks/") and not name.endswith(".sample") and effect.kind == "write":
        return Loss("local-data", [path])
    is_history = name in _GIT_VITALS or any(is_under(name, folder) for folder in _GIT_HISTORY)
    return Loss("history", [path]) if is_history else NO_LOSS
