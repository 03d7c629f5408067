"""Takes a snapshot of the whole work tree, of a call's targets, or of both."""

from __future__ import annotations

import errno
import os
from stat import S_ISLNK

from hdr.path_kinds import is_git_data, is_output
from hdr.repo import GitError, WorkTree
from hdr.snapshots import files_not_in_status
from hdr.snapshots.disk import MEGABYTE, FileCopier
from hdr.snapshots.files_not_in_status import IndexSummary
from hdr.snapshots.model import DISPOSABLE_AND_LARGE, UNKNOWN, Snapshot, is_unsaved
from hdr.state.home import DATA_INDEX_FOLDER
from hdr.util.hints import TYPE_CHECKING, Container, Iterable, Mapping, Sequence
from hdr.util.paths import is_under, is_within, parent_folders

if TYPE_CHECKING:
    from hdr.gate.policy_data import SnapshotSettings
    from hdr.snapshots.local_data.watch import LocalData

MAX_FILES = 10_000  # uncommitted files in a snapshot, and files in one target
MAX_DISPOSABLE_FILES = 500  # in a target that is build output, or outside both the project and home
MAX_DISPOSABLE_BYTES = 16 * MEGABYTE
MAX_OPTIONAL_BYTES = 32 * MEGABYTE  # of the files that git can check out again


class SnapshotBuilder:
    """Call `add_whole_tree` first if at all, then the other `add_` methods, then `finish`."""

    def __init__(self, copier: FileCopier, cache: Mapping[str, IndexSummary]) -> None:
        umask = os.umask(0o077)  # the only way to read it is to set it
        os.umask(umask)
        self.snapshot = Snapshot(umask)
        self.copier = copier
        self.indexes: dict[str, IndexSummary] = {}  # by repository folder
        self._cached_indexes = cache
        self._workspace = copier.workspace
        self._uncommitted: dict[str, None] = {}
        self._target_files: dict[str, None] = {}
        self._ignored: list[str] = []
        self._ignored_as_listed: list[str] = []  # a folder ends in `/`
        self._deleted: set[str] = set()  # these need no copy, so they do not count against `MAX_FILES`
        self.data: LocalData | None = None

    def add_whole_tree(self) -> None:
        """If it raises `GitError`, it has added nothing."""
        workspace, snapshot = self._workspace, self.snapshot
        self._add_repository("", workspace.require_tree())
        if is_under(workspace.state.folder.path, workspace.root):
            state = workspace.relative(workspace.state.folder.path)
            self._uncommitted = {path: None for path in self._uncommitted if not is_under(path, state)}
            snapshot.unscanned[state] = None
        while len(self._uncommitted.keys() - self._deleted) > MAX_FILES:
            self._skip_largest_folder()
        # git records no folders, so empty ones and their modes are found by listing a small tree.
        # Only the index of a small repository has its `expected` files.
        is_small = all(index["expected"] is not None for index in self.indexes.values())
        limit = 2 * files_not_in_status.SMALL_REPOSITORY_FILES
        if is_small and (listing := self._list("", limit, snapshot.unscanned)):
            snapshot.folders |= listing[1]
            snapshot.has_all_folders = True

    def add_local_data(
        self, settings: SnapshotSettings, targets: Sequence[str], *, retry_all: bool = False
    ) -> None:
        """Bring the index of local data up to date. The snapshot holds only those files that are targets."""
        has_index = self._workspace.tree_state.has(DATA_INDEX_FOLDER)
        if not has_index and all(map(is_output, self._ignored_as_listed)):
            return
        from hdr.snapshots.local_data.watch import LocalData

        data = LocalData(self.copier.store, settings, retry_all=retry_all)
        data.update(self._ignored_as_listed, targets)
        self.data, self.copier.find_copy = data, data.saved_id
        self.snapshot.unsaved |= data.unwatched

    def add_target(self, path: str) -> None:
        snapshot = self.snapshot
        for folder in (path, *parent_folders(path)):
            if mode := self.copier.folder_mode(folder):
                snapshot.folders[folder] = mode
        is_folder = not path or path in snapshot.folders
        if not is_folder:
            self._target_files[path] = snapshot.scanned[path] = None
            snapshot.unscanned.pop(path, None)
        elif not snapshot.repositories or path.startswith("/") or is_within(path, snapshot.unscanned):
            self._add_folder(path)

    def add_ignored_under(self, folders: Container[str]) -> None:
        """Treat the ignored paths inside these folders as targets too."""
        for path in [path for path in self._ignored if is_within(path, folders)]:
            if path in self.snapshot.unscanned and path not in self.snapshot.unsaved:
                self.add_target(path)

    def finish(self) -> None:
        """Copy the files to the store."""
        snapshot, copier = self.snapshot, self.copier
        snapshot.files = copier.copy(self._target_files)
        snapshot.files |= copier.copy([path for path in self._uncommitted if path not in self._target_files])
        snapshot.files |= dict.fromkeys(self._files_replaced_by_symlink_loops())
        snapshot.unsaved |= copier.unsaved
        # The remaining files are optional: one that does not fit is not reported as unsaved.
        not_targets = [path for path in self._ignored if path in snapshot.unscanned]
        snapshot.ignored = {path: None for path in not_targets if path not in self._uncommitted}
        remaining = [path for path in snapshot.differs_from_blob if path not in snapshot.files]
        versions = copier.copy(remaining, max_bytes=MAX_OPTIONAL_BYTES)
        snapshot.files |= {path: version for path, version in versions.items() if not is_unsaved(version)}
        copier.unsaved.clear()

    def _add_repository(self, folder: str, tree: WorkTree) -> None:
        snapshot, prefix = self.snapshot, folder + "/" if folder else ""
        status = tree.status(ignored=True)
        index = files_not_in_status.summarize_index(tree, self._cached_indexes.get(folder), snapshot.umask)
        self.indexes[folder] = index
        objects = tree.common_dir + "/objects" if folder else ""
        snapshot.repositories[folder] = {"head": status.head, "objects": objects, "crlf": index["crlf"]}
        if not folder:
            snapshot.branch = status.branch
        nested = dict.fromkeys(index["submodules"])
        in_status = set()
        for entry in status.entries:
            path = entry.path.rstrip("/")
            in_status.add(path)
            if entry.code == "!!":
                self._ignored.append(prefix + path)
                self._ignored_as_listed.append(prefix + entry.path)
                snapshot.unscanned[prefix + path] = None
            elif entry.path.endswith("/"):  # git lists an untracked folder only if it is a repository
                nested[path] = None
            else:
                self._uncommitted[prefix + path] = None
                if "D" in entry.code:
                    self._deleted.add(prefix + path)
        self._uncommitted |= dict.fromkeys([prefix + path for path in index["flagged"]])
        snapshot.scanned |= dict.fromkeys([prefix + path for path in index["missing"]])
        if folder and is_under(tree.common_dir, tree.root):
            # Deleting this repository would delete its objects too, so all its files need a copy.
            to_copy = list(index["expected"] or ())
        else:
            to_copy = files_not_in_status.files_with_unexpected_stat(tree, index)
        to_copy += index["converted"]
        snapshot.differs_from_blob |= {prefix + path: None for path in to_copy if path not in in_status}
        for path in nested:
            self._add_nested_repository(prefix + path)

    def _add_nested_repository(self, folder: str) -> None:
        outer = self._workspace.require_tree()
        tree = WorkTree(self.copier.absolute(folder), self._workspace.environ, outer.timeout)
        if not self.copier.folder_mode(folder):
            return
        if not os.path.exists(tree.git_dir + "/HEAD"):
            self._add_folder(folder)  # a submodule that is not checked out: git sees nothing in it
        elif tree.common_dir == outer.common_dir:
            self.snapshot.unscanned[folder] = None  # a linked work tree has its own sessions
        else:
            try:
                self._add_repository(folder, tree)
                self._uncommitted[folder + "/.git"] = None  # in a submodule this is a file, and is saved
            except GitError as error:
                self._skip(folder, error.message)

    def _files_replaced_by_symlink_loops(self) -> list[str]:
        """If a symlink to itself replaces a folder, git does not report the folder's files as deleted."""
        snapshot, paths = self.snapshot, []
        for link in [path for path in self._uncommitted if S_ISLNK((snapshot.files[path] or UNKNOWN).mode)]:
            try:
                os.stat(self.copier.absolute(link))
            except OSError as error:
                if error.errno == errno.ELOOP:
                    from hdr.snapshots.committed_files import list_commit

                    folder = snapshot.repository_folder_of(link)
                    inner = link[len(folder) :].lstrip("/")
                    committed = list_commit(self._workspace, snapshot.repositories[folder], [inner])
                    paths += [link + name[len(inner) :] for name in committed if name != inner]
        return paths

    def _skip(self, path: str, reason: str) -> None:
        self.snapshot.unscanned[path] = None
        self.snapshot.unsaved[path] = reason

    def _skip_largest_folder(self) -> None:
        """Skip the deepest folder that holds nearly as many uncommitted files as the largest one does."""
        counts: dict[str, int] = {}
        present = [path for path in self._uncommitted if path not in self._deleted]
        for path in present:
            for folder in parent_folders(path):
                counts[folder] = counts.get(folder, 0) + 1
        threshold = max(0.9 * max(counts.values(), default=0), MAX_FILES / 100)
        large = [folder for folder, count in counts.items() if count > threshold]
        skipped = dict.fromkeys([max(large, key=len)] if large else present[MAX_FILES:])
        for path in skipped:
            self._skip(path, f"more than {MAX_FILES:,} files are uncommitted")
        self._uncommitted = {path: None for path in self._uncommitted if not is_within(path, skipped)}

    def _add_folder(self, folder: str) -> None:
        is_outside = folder.startswith("/")
        disposable = not is_under(folder, self._workspace.home) if is_outside else is_output(folder)
        listing = self._list(folder, MAX_DISPOSABLE_FILES if disposable else MAX_FILES, ())
        if listing is None and self.data and self.data.watches(folder):
            return
        if listing is None or (disposable and self._total_size(listing[0]) > MAX_DISPOSABLE_BYTES):
            reason = DISPOSABLE_AND_LARGE if disposable else f"it holds more than {MAX_FILES:,} files"
            self._skip(folder, reason)
            return
        files, folder_modes = listing
        self.snapshot.unscanned.pop(folder, None)
        self.snapshot.scanned[folder] = None
        self.snapshot.folders |= folder_modes
        self._target_files |= dict.fromkeys(files)

    def _list(self, top: str, limit: int, skipped: Container[str]) -> tuple[list[str], dict[str, int]] | None:
        """The files and the folders' modes under `top`, or None if there are more than `limit` entries."""
        files: list[str] = []
        folder_modes: dict[str, int] = {}
        to_list, state = [top], self._workspace.state.folder.path
        while to_list:
            folder = to_list.pop()
            prefix = folder.rstrip("/") + "/" if folder else ""
            try:
                with os.scandir(self.copier.absolute(folder)) as entries:
                    for entry in entries:
                        if (limit := limit - 1) < 0:
                            return None
                        path = prefix + entry.name
                        if not entry.is_dir(follow_symlinks=False):
                            files.append(path)
                        elif not (is_git_data(entry.name) or path in skipped or entry.path == state):
                            folder_modes[path] = entry.stat(follow_symlinks=False).st_mode
                            to_list.append(path)
            except FileNotFoundError:
                continue
            except OSError:
                self._skip(folder, "it cannot be listed")
        return files, folder_modes

    def _total_size(self, paths: Iterable[str]) -> int:
        try:
            return sum([status.st_size for path in paths if (status := self.copier.stat(path))])
        except OSError:
            return 0
