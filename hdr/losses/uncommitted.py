"""Finds the uncommitted work that an effect would destroy, in one work tree or where there is none."""

from __future__ import annotations

import os
from weakref import WeakKeyDictionary, proxy

from hdr.effects.model import NO_LOSS, Effect, GitSelection, Loss
from hdr.losses import places
from hdr.path_kinds import OUTPUT_FOLDERS, is_cache, is_output, is_program, marked_folder
from hdr.repo import Status, StatusEntry, WorkTree, find_root, submodule_folders
from hdr.shell.globs import matches
from hdr.util.hints import Sequence, cached_property
from hdr.util.paths import have_same_content, is_under, path_prefixes, relative
from hdr.util.text import composed, folded
from hdr.workspace import Workspace
from hdr.worktree.linked_trees import is_made_by_agent

_UNTRACKED, _IGNORED, _UNMERGED = "??", "!!", "UU"
_NO_SELECTION = GitSelection()
# Some projects commit these by mistake, and then they change with every run.
_REGENERATED_ENDINGS = (".pyc", ".DS_Store", ".coverage", ".tsbuildinfo")
_MAX_LISTED_FILES = 2_000
_CACHES: WeakKeyDictionary[Workspace, dict[str, _TreeCache]] = WeakKeyDictionary()


class _TreeCache:
    """git's answers about one work tree, shared by all effects of a call."""

    def __init__(self, root: str, workspace: Workspace) -> None:
        self._workspace = workspace
        self.root = root
        self.tree = workspace.tree_at(root)
        self._fold = folded if self.tree.ignores_case else composed
        self._entries_by_prefix: dict[Status, dict[str, list[StatusEntry]]] = {}

    def entries(self, name: str, pathspecs: Sequence[str], *, ignored: bool) -> list[StatusEntry]:
        """The entries of `git status` at or under a relative path, or else that of a folder above it."""
        status = self.tree.status(pathspecs, ignored=ignored)
        if name == ".":
            return status.entries
        if status not in self._entries_by_prefix:
            index = self._entries_by_prefix[status] = {}
            for entry in status.entries:
                for path in path_prefixes(self._fold(entry.path.rstrip("/"))):
                    index.setdefault(path, []).append(entry)
        index, name = self._entries_by_prefix[status], self._fold(name)
        if name in index:
            return index[name]
        # git lists an ignored folder as one entry, so a path inside it uses that entry.
        above = [index[path][0] for path in reversed(path_prefixes(name)) if len(index.get(path, ())) == 1]
        return [e for e in above[:1] if e.path.endswith("/") and name.startswith(self._fold(e.path))]

    @cached_property
    def tracked_folders(self) -> set[str]:
        """The folders that have a tracked file at any depth."""
        folders = {os.path.dirname(name) for name in self.tree.files()}
        return {path for folder in folders for path in path_prefixes(folder)}

    @cached_property
    def hidden_edits(self) -> dict[str, str]:
        """Those of `WorkTree.flagged_files` that are edited, which `git status` does not show."""
        flagged = self.tree.flagged_files()
        names = [name for name in flagged if _is_regular_file(f"{self.root}/{name}")]
        if not names:
            return {}
        from hdr.worktree.blobs import blob_ids_on_disk

        # A file that git cannot be asked about counts as edited.
        indexed, ids = self.tree.index_files(), blob_ids_on_disk(self.tree, names)
        return {name: flagged[name] for name in names if ids.get(name) != indexed[name].id}

    def made_by_agents(self, names: Sequence[str], session_key: str) -> set[str]:
        from hdr.snapshots.file_history import agent_made

        # The session's own project records a file of another work tree by its path from the project.
        by_path = {self._workspace.relative(f"{self.root}/{name}"): name for name in names}
        made = {by_path[path] for path in agent_made(self._workspace, session_key, by_path)}
        if self.tree is not self._workspace.tree:
            made |= agent_made(Workspace(self.root, self._workspace.environ), session_key, names)
        return made


def _cache_for(root: str, workspace: Workspace) -> _TreeCache:
    caches = _CACHES.setdefault(workspace, {})
    if root not in caches:
        caches[root] = _TreeCache(root, proxy(workspace))  # a strong reference would keep the key alive
    return caches[root]


def loss_of_work(effect: Effect, path: str, root: str, workspace: Workspace, session_key: str) -> Loss:
    """The loss from an effect on `path`, which lies in the work tree at `root`."""
    if effect.kind == "delete" and path.endswith(("/__pycache__", *_REGENERATED_ENDINGS)):
        return NO_LOSS
    removes_tree = effect.kind == "delete" and path == root and not effect.git
    if removes_tree and (loss := _loss_of_clone(root, workspace)):
        return loss
    cache, git = _cache_for(root, workspace), effect.git or _NO_SELECTION
    work, ignored = [], []
    for entry in _affected_entries(effect, path, cache):
        file = f"{root}/{entry.path}".rstrip("/")
        if _is_build_output(entry, cache) or not _loses_content(entry, effect, file):
            continue
        if os.path.lexists(f"{file}/.git"):
            is_cleaned = entry.code in (_UNTRACKED, _IGNORED) and not git.skips_repositories
            if effect.kind == "delete" or is_cleaned:
                removal = Effect("delete", file, name="remove", recursive=True)
                if (loss := loss_of_work(removal, file, file, workspace, session_key)).kind != "nothing":
                    return loss
        elif entry.code == _IGNORED:
            files = [inner for inner in files_in(file) if not _is_backed_up(inner, effect)]
            ignored += [name for inner in files if not is_output(name := relative(inner, root))]
        else:
            work.append(entry.path)
    for inner in submodule_folders(root, nested=False) if effect.kind == "delete" and not effect.git else ():
        # `git status` does not list a submodule that has only ignored files.
        if is_under(inner, path):
            removal = Effect("delete", inner, name="remove", recursive=True)
            if (loss := loss_of_work(removal, inner, inner, workspace, session_key)).kind == "local-data":
                return loss
    work += _affected_hidden_edits(effect, path, cache)
    if ignored and cache.tree.is_linked:
        ignored = [name for name in ignored if not _is_copy_of_main_trees(name, cache.tree)]
    if not work and not ignored:
        return NO_LOSS
    # A command for the whole tree is asked about even if it takes only an agent's work, unless the tree
    # is the agent's too.
    is_whole_tree = _is_whole_tree(effect, path, root) and not is_made_by_agent(cache.tree, workspace)
    by_agents = set() if is_whole_tree else cache.made_by_agents(work + ignored, session_key)
    for kind, names in (("person", work), ("local-data", ignored)):
        if lost := [f"{root}/{name}" for name in names if name not in by_agents]:
            return Loss(kind, lost)
    return Loss("agent", [f"{root}/{name}" for name in work + ignored])


def loss_without_git(path: str, workspace: Workspace, session_key: str) -> Loss:
    from hdr.snapshots.file_history import agent_made

    if places.in_project(path, workspace):
        files = [file for file in files_in(path) if not is_output(workspace.relative(file))]
        if not files or is_program(path) or marked_folder(workspace.root, workspace.relative(path)):
            return NO_LOSS
        return Loss("person", files, "There is no repository to hold a copy")
    files = [] if is_cache(os.path.basename(path)) else files_in(path)
    if not files:
        return NO_LOSS
    all_by_agents = len(agent_made(workspace, session_key, files)) == len(files)
    return Loss("agent" if all_by_agents else "outside", [path])


def affected_files(effect: Effect, workspace: Workspace) -> list[str]:
    """The files that a discard or a delete changes. Raises `GitError`."""
    path = effect.path
    only_changes = effect.kind == "discard" or effect.change.removes_linked_tree
    if path and not only_changes and not effect.git:
        return [path + "/", *files_in(path)]
    if not path or not (root := find_root(path)):
        return []
    cache = _cache_for(root, workspace)
    if only_changes:
        entries = _affected_entries(effect, path, cache)
        if effect.change.removes_linked_tree:  # an ignored file matters only if it is a loss
            entries = [entry for entry in entries if entry.code != _IGNORED and root == path]
        paths = [f"{root}/{entry.path}".rstrip("/") for entry in entries]
        return [file for path in paths for file in files_in(path) or [path]]
    pathspecs = (effect.git or _NO_SELECTION).pathspecs or [":(literal)" + relative(path, root)]
    return [f"{root}/{name}" for name in cache.tree.files(pathspecs)]


def _affected_hidden_edits(effect: Effect, path: str, cache: _TreeCache) -> list[str]:
    git, folder = effect.git or _NO_SELECTION, relative(path, cache.root)
    if effect.kind == "discard" and (effect.name != "tracked" or git.keeps_unstaged):
        return []
    # git overwrites a file that is assume-unchanged (`h`), and leaves one that is skip-worktree.
    names = [name for name, tag in cache.hidden_edits.items() if tag == "h" or effect.kind != "discard"]
    names = [name for name in names if folder == "." or is_under(name, folder)]
    if names and git.pathspecs:
        selected = cache.tree.files(git.pathspecs)
        names = [name for name in names if name in selected]
    return [name for name in names if f"{cache.root}/{name}" not in effect.change.backed_up]


def _loss_of_clone(root: str, workspace: Workspace) -> Loss | None:
    """The loss from removing a whole repository, or None if that depends on its uncommitted work."""
    from hdr.losses.history import loss_of_detached_head, loss_of_repository

    if not os.path.isdir(f"{root}/.git"):  # a linked work tree or a submodule, whose refs are kept elsewhere
        tree = workspace.tree_at(root)
        return loss_of_detached_head(tree) if tree.is_linked else None
    if not places.in_project(root, workspace):
        return Loss("outside", [root])
    if is_output(workspace.relative(root)):
        return NO_LOSS
    loss = loss_of_repository(root, workspace)
    return None if loss.kind == "nothing" else loss


def _is_copy_of_main_trees(name: str, tree: WorkTree) -> bool:
    """Whether the main work tree has the same file, as when `.env` was copied into a new work tree."""
    own, other = f"{tree.root}/{name}", f"{os.path.dirname(tree.common_dir)}/{name}"
    return not is_under(os.path.realpath(other), tree.root) and have_same_content(own, other)


def _is_whole_tree(effect: Effect, path: str, root: str) -> bool:
    git = effect.git or _NO_SELECTION
    if git.whole_tree or effect.change.emptied_folder == root:
        return True
    is_by_git = effect.kind == "discard" or effect.git is not None
    return is_by_git and path == root and not git.pathspecs and not git.aborts


def _affected_entries(effect: Effect, path: str, cache: _TreeCache) -> list[StatusEntry]:
    """The entries of `git status` that the effect changes.

    If git lists only a folder above the path, the entry returned is for the path itself.
    """
    name, git = relative(path, cache.root), effect.git or _NO_SELECTION
    is_git_rm = effect.kind == "delete" and effect.git is not None
    kinds = {effect.name} if effect.kind == "discard" else {"tracked", "untracked", "ignored"}
    if effect.change.only_ignored:
        kinds = {"ignored"}
    if is_git_rm:
        kinds.remove("ignored")
    if git.overwrites_untracked and os.path.isfile(path):
        kinds.add("untracked")
    affected = []
    for entry in cache.entries(name, git.pathspecs, ignored="ignored" in kinds):
        kind = {_UNTRACKED: "untracked", _IGNORED: "ignored"}.get(entry.code, "tracked")
        file = max(f"{cache.root}/{entry.path}".rstrip("/"), path, key=len)  # the deeper of the two
        if is_git_rm and kind == "untracked" and not any(is_under(file, added) for added in git.newly_added):
            continue
        if kind not in kinds or _was_saved(file, kind, effect) or _is_kept_by_clean(entry, git, name, cache):
            continue
        is_folder_above = name != "." and len(entry.path.rstrip("/")) < len(name)
        if is_folder_above and not _is_build_output(entry, cache):
            entry = StatusEntry(entry.code, name)
        affected.append(entry)
    return affected


def _was_saved(file: str, kind: str, effect: Effect) -> bool:
    """Whether an earlier git command of the call has committed or stashed this work, or written a patch."""
    by_place = effect.change.saved_by_git
    saved = {name for place, kinds in by_place.items() if is_under(file, place) for name in kinds}
    discards_unstaged_only = effect.kind == "discard" and not (effect.git and effect.git.staged)
    return kind in saved or ("patched" in saved and kind == "tracked" and discards_unstaged_only)


def _is_kept_by_clean(entry: StatusEntry, git: GitSelection, name: str, cache: _TreeCache) -> bool:
    """`git clean` keeps what its `-e` patterns match and, without `-d`, folders with no tracked file."""
    for pattern in [pattern.strip("/") for pattern in git.excluded]:
        if is_under(entry.path, pattern) or any(matches(pattern, part) for part in entry.path.split("/")):
            return True
    folder = os.path.dirname(entry.path)
    if not git.skips_folders or folder in ("", name):
        return False
    return entry.path.endswith("/") or (entry.code == _UNTRACKED and folder not in cache.tracked_folders)


def _is_backed_up(path: str, effect: Effect) -> bool:
    return any(is_under(path, copied) for copied in effect.change.backed_up)


def _loses_content(entry: StatusEntry, effect: Effect, path: str) -> bool:
    """Whether the effect destroys content that is in no commit and no backup."""
    git = effect.git or _NO_SELECTION
    if _is_backed_up(path, effect):
        return False
    if entry.code in (_UNTRACKED, _IGNORED):
        return os.path.lexists(path) and not os.path.islink(path)
    if entry.code == _UNMERGED:
        return not git.picks_side and not (git.aborts and _has_conflict_markers(path))
    staged, unstaged = entry.code[0] in "MAT", entry.code[1] in "MAT"  # modified, added or of a new type
    if git.keeps_unstaged:
        return staged
    # The index keeps a staged change when its file is deleted, but the person still finds the file gone.
    return unstaged or (staged and (effect.kind != "discard" or git.staged))


def _has_conflict_markers(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return b"\n=======" in file.read(4 << 20)
    except OSError:
        return True


def _is_build_output(entry: StatusEntry, cache: _TreeCache) -> bool:
    name = entry.path
    if entry.code not in (_UNTRACKED, _IGNORED):
        return name.endswith(_REGENERATED_ENDINGS)
    if is_cache(name) or (entry.code == _IGNORED and is_output(name)):
        return True
    top = name.partition("/")[0]
    folder = top if top in OUTPUT_FOLDERS and top != name else marked_folder(cache.root, name)
    return (bool(folder) and folder not in cache.tracked_folders) or is_program(f"{cache.root}/{name}")


def files_in(path: str) -> list[str]:
    """The regular files at or under a path, except caches. Folders that were not entered are listed too."""
    if os.path.islink(path) or not os.path.isdir(path):
        return [path] if _is_regular_file(path) else []
    files: list[str] = []
    pending = [path]
    while pending and len(files) < _MAX_LISTED_FILES:
        folder = pending.pop()
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            files.append(folder)
            continue
        for entry in [entry for entry in entries if not is_cache(entry.name)]:
            if entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)
            elif entry.is_file(follow_symlinks=False):
                files.append(entry.path)
    return files + pending


def _is_regular_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)
