"""Finds the guarded files that the baseline does not list yet.

A file can appear only in a folder whose timestamps change. So hdr stores the signature of each folder that
could hold a guarded file, and lists only the folders whose signature differs. Git's index is not used.
"""

from __future__ import annotations

import os
import time

from hdr.checks.guarded.guarded_paths import GuardedArea
from hdr.repo import GitError
from hdr.state.baseline_files import read_table, write_table
from hdr.worktree.file_stat import reliable_signature, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from hdr.checks.guarded.baseline import Baseline
    from hdr.gate.policy_data import PathPattern

    class _StoredArea(TypedDict, total=False):
        patterns: list[list[PathPattern]]
        places: list[str]


_MAX_SECONDS = 3.0
_POLICY_ROW = "/"  # this row of the table holds the digest of the policy for which the table was made
# In the table, a folder has its signature or one of these.
_TO_LIST = ""
_SKIPPED = "skipped"  # a cache or ignored output, which is never listed
_NEVER_LISTED = "unlisted"  # there was no time to list it, so the files found in it later need not be new


class NewFileSearch:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._workspace, self._guarded = baseline, baseline.workspace, baseline.guarded
        columns = None if baseline.is_new else read_table(baseline.folder, "folders", 2)
        self._folders: dict[str, str] = dict(zip(*columns, strict=True)) if columns else {}
        self.policy_changed = self._folders.pop(_POLICY_ROW, None) != self._guarded.policy_digest
        self._saved_folders = {} if self.policy_changed else dict(self._folders)
        self._ignored_paths: set[str] | None = None
        self._tracked_listing: str | None = None
        self.created: list[str] = []  # since the last comparison
        self.newly_guarded: list[str] = []  # the last comparison would not have seen them

    def run(self) -> None:
        old_area, old_folders = None, self._folders
        if self.policy_changed:
            old_area, self._folders = self._stored_area(), {"": _TO_LIST}
        queue, deadline = self._changed_folders(), time.monotonic() + _MAX_SECONDS
        while queue:
            folder = queue.pop()
            is_first_listing = self._folders[folder] == _NEVER_LISTED
            if time.monotonic() > deadline:
                self._folders[folder] = _NEVER_LISTED if old_area or is_first_listing else _TO_LIST
                continue
            files, subfolders = self._list_new_entries(folder)
            self._folders.update(dict.fromkeys(subfolders, _NEVER_LISTED if is_first_listing else _TO_LIST))
            queue += subfolders
            for path in files:
                if is_first_listing or (old_area and not _would_have_found(path, old_area, old_folders)):
                    self.newly_guarded.append(path)
                else:
                    self.created.append(path)

    def save(self) -> None:
        if self.policy_changed:
            area = self._guarded.area
            self._baseline.folder.write("scope.json", {"patterns": area.patterns, "places": area.places})
        if self._folders != self._saved_folders:
            rows = [(_POLICY_ROW, self._guarded.policy_digest), *self._folders.items()]
            write_table(self._baseline.folder, "folders", rows)

    def _stored_area(self) -> GuardedArea:
        baseline = self._baseline
        stored: _StoredArea = {} if baseline.is_new else baseline.folder.read_or_empty("scope.json")
        return GuardedArea(stored.get("patterns", []), stored.get("places", []), self._workspace.ignores_case)

    def _changed_folders(self) -> list[str]:
        changed, prefix = [], self._workspace.root + "/"
        for folder, known in list(self._folders.items()):
            try:
                if known != _SKIPPED and signature(os.lstat(prefix + folder)) != known:
                    changed.append(folder)
            except OSError:
                del self._folders[folder]
        return changed

    def _list_new_entries(self, folder: str) -> tuple[list[str], list[str]]:
        """The guarded files and the subfolders in a folder that are not known yet."""
        prefix, absolute = f"{folder}/" if folder else "", f"{self._workspace.root}/{folder}"
        try:
            self._folders[folder] = reliable_signature(os.lstat(absolute))
            if os.path.islink(absolute):
                return [], []
            with os.scandir(absolute) as listing:
                entries = {prefix + entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
        except OSError:
            return [], []
        # A nested work tree has a baseline of its own.
        if folder and f"{prefix}.git" in entries:
            return [], []
        entries.pop(".git", None)
        files, subfolders, area = [], [], self._guarded.area
        for path, is_folder in entries.items():
            if not is_folder:
                if path not in self._baseline.versions and area.covers(path) and not self._skips_file(path):
                    files.append(path)
            elif path not in self._folders and area.may_cover_files_in(path):
                if self._skips_folder(path):
                    self._folders[path] = _SKIPPED
                else:
                    subfolders.append(path)
        return files, subfolders

    def _skips_file(self, path: str) -> bool:
        """A tool's output is not guarded merely because it is written into a guarded folder."""
        from hdr.path_kinds import is_output

        area, (folder, name) = self._guarded.area, os.path.split(path)
        if path in self._guarded.core_files:  # the comparison always reads these
            return True
        # Unlike other output, a log cannot be made again.
        if not is_output(name) or name.endswith(".log") or area.mentions(path):
            return False
        return area.covers_all_of(folder) and self._is_generated(path)

    def _skips_folder(self, folder: str) -> bool:
        from hdr.path_kinds import is_output

        area, name = self._guarded.area, os.path.basename(folder)
        if area.mentions(folder) or (area.covers_all_of(folder) and not is_output(name)):
            return False
        return self._is_generated(folder)

    def _is_generated(self, path: str) -> bool:
        """Whether it is a cache that Git does not track, or anything else that Git ignores."""
        from hdr.path_kinds import is_cache

        if not is_cache(os.path.basename(path)):
            return self._is_ignored(path)
        if self._tracked_listing is None:
            try:
                self._tracked_listing = "\0".join(["", *self._workspace.require_tree().files(), ""])
            except GitError:
                self._tracked_listing = ""
        return not any(f"\0{path}{end}" in self._tracked_listing for end in ("\0", "/"))

    def _is_ignored(self, path: str) -> bool:
        if self._ignored_paths is None:
            try:
                entries = self._workspace.require_tree().status(ignored=True).entries
            except GitError:
                entries = []
            self._ignored_paths = {entry.path.rstrip("/") for entry in entries if entry.code == "!!"}
        # An ignored folder that the policy mentions does not make its contents ignored.
        while path and not self._guarded.area.mentions(path):
            if path in self._ignored_paths:
                return True
            path = path.rpartition("/")[0]
        return False


def _would_have_found(path: str, area: GuardedArea, folders: dict[str, str]) -> bool:
    """Whether a search with this area and this table of folders would have found a file."""
    folder = path.rpartition("/")[0]
    while folder and folder not in folders:
        folder = folder.rpartition("/")[0]
    return folders.get(folder) not in (_SKIPPED, _NEVER_LISTED) and area.covers(path)
