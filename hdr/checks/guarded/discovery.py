"""Finding the guarded files that the baseline does not know yet.

A file can only appear in a folder whose timestamps change. So hdr keeps the signature of each folder
that could hold a guarded file, and lists only those that differ. Git's index plays no part.
"""

from __future__ import annotations

import os
import time

from hdr.checks.guarded.guards import Scope
from hdr.checks.guarded.ledger import read_table, write_table
from hdr.repo import GitError
from hdr.worktree.file_stat import reliable_signature, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.checks.guarded.guards import Guards
    from hdr.checks.guarded.ledger import Ledger
    from hdr.workspace import Workspace

_PATIENCE = 3.0
_KEY = "/"  # the row that names the policy for which the table was made
_SKIPPED = "skipped"
_UNLISTED = "unlisted"  # there was no time; what is found there later is seen for the first time


class Discovery:
    def __init__(self, workspace: Workspace, ledger: Ledger, guards: Guards) -> None:
        self._workspace, self._ledger, self._guards = workspace, ledger, guards
        names, signatures = (None if ledger.is_new else read_table(ledger.folder, "folders", 2)) or ([], [])
        self._folders = dict(zip(names, signatures, strict=True))
        self.scope_changed = self._folders.pop(_KEY, None) != guards.key
        self._saved = {} if self.scope_changed else dict(self._folders)
        self._ignored: set[str] | None = None
        self._tracked: str | None = None
        self.created: list[str] = []
        self.first_seen: list[str] = []  # not guarded until now, so nobody is to blame for them

    def run(self) -> None:
        earlier = None
        if self.scope_changed:
            stored = {} if self._ledger.is_new else self._ledger.folder.read_or_empty("scope.json")
            earlier = Scope(
                stored.get("patterns", []), stored.get("places", []), self._workspace.ignores_case
            )
            known, self._folders = self._folders, {"": ""}
        waiting, give_up = self._changed_folders(), time.monotonic() + _PATIENCE
        while waiting:
            folder = waiting.pop()
            was_unlisted = self._folders[folder] == _UNLISTED
            if time.monotonic() > give_up:
                self._folders[folder] = _UNLISTED if earlier or was_unlisted else ""
                continue
            files, inner = self._list(folder)
            self._folders.update(dict.fromkeys(inner, _UNLISTED if was_unlisted else ""))
            waiting += inner
            for path in files:
                is_first = was_unlisted or (earlier is not None and not _was_watched(path, earlier, known))
                (self.first_seen if is_first else self.created).append(path)

    def save(self) -> None:
        if self.scope_changed:
            scope = self._guards.scope
            self._ledger.folder.write("scope.json", {"patterns": scope.patterns, "places": scope.places})
        if self._folders != self._saved:
            write_table(self._ledger.folder, "folders", [(_KEY, self._guards.key), *self._folders.items()])

    def _changed_folders(self) -> list[str]:
        changed, start = [], self._workspace.root + "/"
        for folder, known in list(self._folders.items()):
            try:
                if known != _SKIPPED and signature(os.lstat(start + folder)) != known:
                    changed.append(folder)
            except OSError:
                del self._folders[folder]
        return changed

    def _list(self, folder: str) -> tuple[list[str], list[str]]:
        """The guarded files and the folders in it that are new."""
        start, full = f"{folder}/" if folder else "", f"{self._workspace.root}/{folder}"
        try:
            self._folders[folder] = reliable_signature(os.lstat(full))
            if os.path.islink(full):
                return [], []
            with os.scandir(full) as listing:
                entries = {start + entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
        except OSError:
            return [], []
        # A path is judged by the work tree that contains it.
        if folder and f"{start}.git" in entries:
            return [], []
        entries.pop(".git", None)
        files, inner, scope = [], [], self._guards.scope
        for path, is_folder in entries.items():
            if not is_folder:
                if path not in self._ledger.versions and scope.covers(path) and self._counts(path, folder):
                    files.append(path)
            elif path not in self._folders and scope.reaches(path):
                if self._is_entered(path):
                    inner.append(path)
                else:
                    self._folders[path] = _SKIPPED
        return files, inner

    def _counts(self, path: str, folder: str) -> bool:
        """A tool's by-product does not become guarded merely by landing in a guarded folder."""
        from hdr.path_kinds import is_output

        scope, name = self._guards.scope, os.path.basename(path)
        if self._guards.is_fixed(path):
            return False
        # No tool can make a log again.
        if not is_output(name) or name.endswith(".log") or scope.names(path):
            return True
        return not scope.covers_all_of(folder) or not self._is_byproduct(path)

    def _is_entered(self, folder: str) -> bool:
        from hdr.path_kinds import is_output

        scope, name = self._guards.scope, os.path.basename(folder)
        if scope.names(folder) or (scope.covers_all_of(folder) and not is_output(name)):
            return True
        return not self._is_byproduct(folder)

    def _is_byproduct(self, path: str) -> bool:
        """What is committed is none, whatever its name."""
        from hdr.path_kinds import is_cache

        if not is_cache(os.path.basename(path)):
            return self._is_ignored(path)
        if self._tracked is None:
            try:
                self._tracked = "\0".join(["", *self._workspace.require_tree().files(), ""])
            except GitError:
                self._tracked = ""
        return not any(f"\0{path}{end}" in self._tracked for end in ("\0", "/"))

    def _is_ignored(self, path: str) -> bool:
        if self._ignored is None:
            try:
                entries = self._workspace.require_tree().status(ignored=True).entries
            except GitError:
                entries = []
            self._ignored = {entry.path.rstrip("/") for entry in entries if entry.code == "!!"}
        scope = self._guards.scope
        # Inside an ignored folder that the policy names, the policy knows better than Git.
        while path and not scope.names(path):
            if path in self._ignored:
                return True
            path = path.rpartition("/")[0]
        return False


def _was_watched(path: str, scope: Scope, folders: dict[str, str]) -> bool:
    """Whether the earlier scope would have found this file."""
    folder = path.rpartition("/")[0]
    while folder and folder not in folders:
        folder = folder.rpartition("/")[0]
    return folders.get(folder) not in (_SKIPPED, _UNLISTED) and scope.covers(path)
