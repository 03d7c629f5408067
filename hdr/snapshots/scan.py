"""Taking a snapshot: of the whole work tree, of a call's targets, or of both."""

from __future__ import annotations

import errno
import os
from stat import S_ISDIR, S_ISLNK

from hdr.path_kinds import is_output
from hdr.repo import GitError, WorkTree
from hdr.snapshots.disk import MEGABYTE
from hdr.snapshots.local import LocalData
from hdr.snapshots.model import UNKNOWN, Snapshot, is_git_data, is_unsaved, is_within, parents
from hdr.snapshots.survey import MOST_SWEPT, survey, unexpected
from hdr.util.paths import is_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from hdr.snapshots.disk import Saver
    from hdr.workspace import Workspace

MOST_FILES = 10_000  # uncommitted files in a snapshot, and files in one target
MOST_GENERATED = 500  # files in a target that is build output, or outside both project and home
MOST_GENERATED_BYTES = 16 * MEGABYTE
MOST_OPTIONAL_BYTES = 32 * MEGABYTE  # of ignored files, and of those that git can check out again
DISPOSABLE = "too much to save, for build output or temporary files"


def current_umask() -> int:
    umask = os.umask(0o077)
    os.umask(umask)
    return umask


class Scan:
    """Call `whole`, then `target` for each target, then `finish`."""

    def __init__(self, workspace: Workspace, saver: Saver) -> None:
        self.snapshot = Snapshot(current_umask())
        self.surveys: dict[str, Mapping[str, Any]] = {}
        self._workspace = workspace
        self._saver = saver
        self._dirty: dict[str, None] = {}
        self._named: dict[str, None] = {}
        self._ignored: list[str] = []

    def whole(self, surveys: Mapping[str, Any]) -> None:
        """Raises `GitError`, and has then changed nothing."""
        self._repository("", self._workspace.require_tree(), surveys)
        if is_under(self._workspace.state.home.path, self._workspace.root):
            state = self._workspace.relative(self._workspace.state.home.path)
            self._dirty = {path: None for path in self._dirty if not is_under(path, state)}
            self.snapshot.unseen[state] = None
        while len(self._dirty) > MOST_FILES:
            self._leave_out_a_crowd()
        if all(found["expected"] is not None for found in self.surveys.values()):
            self._all_folders()

    def target(self, path: str) -> None:
        snapshot = self.snapshot
        for folder in (path, *parents(path)):
            if status := self._folder_status(folder):
                snapshot.folders[folder] = status.st_mode
        is_folder = not path or path in snapshot.folders
        if not is_folder:
            self._named[path] = snapshot.covered[path] = None
            snapshot.unseen.pop(path, None)
        elif not snapshot.repositories or path.startswith("/") or is_within(path, snapshot.unseen):
            self._walk(path)

    def ignored_under(self, targets: Mapping[str, None]) -> None:
        """Treat what is ignored inside these folders as targets too."""
        for path in [path for path in self._ignored if is_within(path, targets)]:
            if path in self.snapshot.unseen and path not in self.snapshot.gaps:
                self.target(path)

    def finish(self) -> Snapshot:
        snapshot, saver = self.snapshot, self._saver
        snapshot.files = saver.save(self._named)
        snapshot.files |= saver.save([path for path in self._dirty if path not in self._named])
        snapshot.files |= dict.fromkeys(self._behind_loops())
        snapshot.gaps |= saver.gaps
        # The rest is saved where there is room, and is no gap where there is none.
        snapshot.ignored = {p: None for p in self._ignored if p in snapshot.unseen and p not in self._dirty}
        state = self._workspace.relative(self._workspace.state.home.path)
        local = LocalData(saver, [path for path in snapshot.ignored if not is_under(state, path)])
        self._save_what_fits(local.files)
        self._save_what_fits(snapshot.converted)
        spares = self._save_what_fits([path for paths in local.contents.values() for path in paths])
        snapshot.spares = dict.fromkeys(spares)
        snapshot.exposed = [
            place
            for place in local.places
            if any(path not in snapshot.files for path in local.contents.get(place, [place]))
        ]
        snapshot.folders |= local.folders
        saver.gaps.clear()
        return snapshot

    def _save_what_fits(self, paths: Iterable[str]) -> list[str]:
        files = self.snapshot.files
        versions = self._saver.save([path for path in paths if path not in files], most=MOST_OPTIONAL_BYTES)
        saved = {path: version for path, version in versions.items() if not is_unsaved(version)}
        files |= saved
        return list(saved)

    def _repository(self, folder: str, tree: WorkTree, surveys: Mapping[str, Any]) -> None:
        snapshot, prefix = self.snapshot, folder and folder + "/"
        status = tree.status(ignored=True)
        found = self.surveys[folder] = survey(tree, surveys.get(folder, {}), snapshot.umask)
        objects = folder and tree.common_dir + "/objects"
        snapshot.repositories[folder] = {"head": status.head, "objects": objects, "crlf": found["crlf"]}
        if not folder:
            snapshot.branch = status.branch
        nested = dict.fromkeys(found["submodules"])
        listed = set()
        for entry in status.entries:
            path = entry.path.rstrip("/")
            listed.add(path)
            if entry.code == "!!":
                self._ignored.append(prefix + path)
                snapshot.unseen[prefix + path] = None
            elif path != entry.path:
                nested[path] = None
            else:
                self._dirty[prefix + path] = None
        self._dirty |= dict.fromkeys([prefix + path for path in found["flagged"]])
        snapshot.covered |= dict.fromkeys([prefix + path for path in found["missing"]])
        # The objects of a repository inside the tree go with it, so its commit cannot stand for its files.
        is_embedded = bool(folder) and is_under(tree.common_dir, tree.root)
        hidden = (found["expected"] or ()) if is_embedded else unexpected(tree, found)
        snapshot.converted |= {prefix + p: None for p in (*hidden, *found["converted"]) if p not in listed}
        for path in nested:
            self._nested(prefix + path, surveys)

    def _nested(self, folder: str, surveys: Mapping[str, Any]) -> None:
        outer = self._workspace.require_tree()
        tree = WorkTree(self._saver.absolute(folder), self._workspace.environ, outer.timeout)
        if not self._folder_status(folder):
            return
        if not os.path.exists(tree.git_dir + "/HEAD"):
            self._walk(folder)  # a submodule that is not checked out: git sees nothing in it
        elif tree.common_dir == outer.common_dir:
            self.snapshot.unseen[folder] = None  # a linked work tree has its own sessions
        else:
            try:
                self._repository(folder, tree, surveys)
                self._dirty[folder + "/.git"] = None  # saved where it is a submodule's pointer
            except GitError as error:
                self._leave_out(folder, error.message)

    def _behind_loops(self) -> list[str]:
        """The tracked files of a folder that a looping symlink replaced, which git does not report."""
        snapshot, paths = self.snapshot, []
        for path in [path for path in self._dirty if S_ISLNK((snapshot.files[path] or UNKNOWN)[0])]:
            try:
                os.stat(self._saver.absolute(path))
            except OSError as error:
                if error.errno == errno.ELOOP:
                    from hdr.snapshots.commits import entries

                    folder = snapshot.repository_of(path)
                    inner = path[len(folder) :].lstrip("/")
                    found = entries(self._workspace, snapshot.repositories[folder], [inner])
                    paths += [path + name[len(inner) :] for name in found if name != inner]
        return paths

    def _leave_out(self, path: str, why: str) -> None:
        self.snapshot.unseen[path] = None
        self.snapshot.gaps[path] = why

    def _leave_out_a_crowd(self) -> None:
        """Give up the deepest folder that holds about as many files as the fullest one does."""
        counts: dict[str, int] = {}
        for path in self._dirty:
            for folder in parents(path):
                counts[folder] = counts.get(folder, 0) + 1
        fullest = max(counts.values(), default=0)
        crowded = [folder for folder, count in counts.items() if count > max(0.9 * fullest, MOST_FILES / 100)]
        crowd = dict.fromkeys([max(crowded, key=len)] if crowded else list(self._dirty)[MOST_FILES:])
        for path in crowd:
            self._leave_out(path, f"more than {MOST_FILES:,} files are uncommitted")
        self._dirty = {path: None for path in self._dirty if not is_within(path, crowd)}

    def _folder_status(self, path: str) -> os.stat_result | None:
        try:
            status = self._saver.stat(path) if path else None
        except OSError:
            return None
        return status if status and S_ISDIR(status.st_mode) else None

    def _all_folders(self) -> None:
        """git knows no folders, neither empty ones nor their modes."""
        if listed := self._list("", 2 * MOST_SWEPT, self.snapshot.unseen):
            self.snapshot.folders |= listed[1]
            self.snapshot.has_all_folders = True

    def _walk(self, folder: str) -> None:
        is_outside = folder.startswith("/")
        generated = not is_under(folder, self._workspace.home) if is_outside else is_output(folder)
        listed = self._list(folder, MOST_GENERATED if generated else MOST_FILES, {})
        if listed is None or (generated and self._size_of(listed[0]) > MOST_GENERATED_BYTES):
            self._leave_out(folder, DISPOSABLE if generated else f"it holds more than {MOST_FILES:,} files")
            return
        self.snapshot.unseen.pop(folder, None)
        self.snapshot.covered[folder] = None
        self.snapshot.folders |= listed[1]
        self._named |= dict.fromkeys(listed[0])

    def _list(
        self, top: str, most: int, skipped: Mapping[str, None]
    ) -> tuple[list[str], dict[str, int]] | None:
        """The files and folders under `top`, or None where there are too many."""
        files: list[str] = []
        folders: dict[str, int] = {}
        waiting = [top]
        while waiting:
            folder = waiting.pop()
            prefix = folder and folder.rstrip("/") + "/"
            try:
                with os.scandir(self._saver.absolute(folder)) as entries:
                    for entry in entries:
                        if (most := most - 1) < 0:
                            return None
                        if not entry.is_dir(follow_symlinks=False):
                            files.append(prefix + entry.name)
                        elif not (
                            is_git_data(entry.name)
                            or prefix + entry.name in skipped
                            or entry.path == self._workspace.state.home.path
                        ):
                            folders[prefix + entry.name] = entry.stat(follow_symlinks=False).st_mode
                            waiting.append(prefix + entry.name)
            except FileNotFoundError:
                continue
            except OSError:
                self._leave_out(folder, "it cannot be listed")
        return files, folders

    def _size_of(self, paths: Iterable[str]) -> int:
        try:
            return sum([status.st_size for path in paths if (status := self._saver.stat(path))])
        except OSError:
            return 0
