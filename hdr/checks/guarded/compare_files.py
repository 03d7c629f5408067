"""Compares the guarded files with the baseline. A file is read only if its signature has changed.

Every opaque call does this in both of its hooks. So the code that judges changes is imported only when
there are any.
"""

from __future__ import annotations

import os
import time

from hdr.checks.guarded.baseline import ABSENT, Baseline, is_same_version
from hdr.checks.guarded.guarded_paths import GuardedArea
from hdr.checks.protocol import Notes
from hdr.path_kinds import is_cache, is_output
from hdr.policy.active import active_policy, adopt_policy
from hdr.repo import GitError
from hdr.state.baseline_files import has_baseline, read_table, write_table
from hdr.state.session import MAX_IDLE_SECONDS, latest_session
from hdr.util.hints import TYPE_CHECKING
from hdr.util.paths import parent_folders
from hdr.workspace import Workspace
from hdr.worktree.calls import RunningCalls, Step, UnrecordedCalls
from hdr.worktree.file_stat import reliable_signature, signature
from hdr.worktree.movement import Movement

if TYPE_CHECKING:
    from hdr.checks.guarded.attribution import Attribution
    from hdr.checks.guarded.file_change import GuardedChange
    from hdr.state.notices import Notice

UNLISTED = "hdr may not list this guarded folder, so it cannot see new files in it"
# After this time, files that are new to the baseline are recorded by size and time only.
_MAX_READING_SECONDS = 5.0
_MAX_LISTING_SECONDS = 3.0  # the folders that are left then wait for the next comparison
_POLICY_ROW = "/"  # in the table of folders, it holds the digest of the policy that the table is for
# In the table of folders, each has its signature or one of these.
_TO_LIST = ""
_SKIPPED = "skipped"  # a cache or ignored output, which is never listed
_NEVER_LISTED = "unlisted"  # there was no time to list it, so the files found in it later need not be new


class BaselineComparison:
    """`run` updates the baseline in memory; `report_and_save` stores it. The caller locks the work tree."""

    def __init__(self, workspace: Workspace, session: str = "", *, writable: bool = True) -> None:
        self._session = session  # the key of the event's session; empty outside a hook
        self.baseline = Baseline(workspace, writable=writable)
        self.calls = RunningCalls(self.baseline.calls)
        self.calls.renew(session)
        self.attribution: Attribution | None = None  # None if there was nothing to attribute
        self._search: NewFileSearch | None = None  # None until `run` has succeeded
        self._ending: list[Step] = []
        self._settled_notices: list[Notice] = []

    @property
    def has_listed_all(self) -> bool:
        """False if there was no time to look for new files in every folder."""
        return self._search is not None and self._search.is_complete

    @property
    def unreadable_folders(self) -> list[str]:
        return self._search.unreadable if self._search else []

    def count_as_running(self, step: Step) -> None:
        """A call was running until now, even if it was overdue or hdr missed its start."""
        if self.calls.is_overdue(step):
            from hdr.checks.guarded.overdue_calls import judge_again

            self._settled_notices = judge_again(self.baseline, step)
        self.calls.add(step)
        self._ending.append(step)

    def run(self) -> None:
        baseline, guarded = self.baseline, self.baseline.guarded
        # No clock decides about a call that is just ending, since the clock may have been set back.
        ending = [(step.session, step.number) for step in self._ending]
        baseline.running_steps = [
            (step, float("inf") if (step.session, step.number) in ending else until)
            for step, until in self.calls.steps()
        ]
        unrecorded = UnrecordedCalls(baseline.workspace.tree_state).steps()
        baseline.running_steps += [(step, step.started + MAX_IDLE_SECONDS) for step in unrecorded]
        search = NewFileSearch(baseline)
        search.run()
        if search.policy_changed:
            for path in list(baseline.versions):
                if not guarded.covers(path) and path not in baseline.findings:
                    baseline.forget(path)
        changes = self._read_changes([*self._paths_with_new_signature(), *search.created])
        self._add_to_baseline([path for path in guarded.core_files if path not in baseline.versions])
        self._add_to_baseline(search.newly_guarded)
        movement = self._git_movement()
        has_new_commits = movement and (movement.new_commits or movement.new_commits_elsewhere)
        if changes or baseline.findings or has_new_commits or (search.policy_changed and guarded.decisions):
            from hdr.checks.guarded.attribution import Attribution

            self.attribution = Attribution(baseline, movement)
            self.attribution.run(changes)
        if movement:
            baseline.git_position = movement.position
            is_other_policy = guarded.policy.has_unaccepted_changes or guarded.policy.is_carried
            if baseline.writable and (movement.new_trees or (movement.checked_out and is_other_policy)):
                from hdr.checks.guarded.branch_policy import follow_movement

                follow_movement(baseline, movement)
        self._search = search
        if baseline.is_new and baseline.writable and os.path.isfile(f"{baseline.workspace.root}/.git"):
            from hdr.checks.guarded.forbidden_commits import inherit_findings

            inherit_findings(baseline)

    def report_and_save(self, notes: Notes, *, at_stop: bool = False) -> None:
        """Put the results in `notes`, and store the baseline."""
        if self.attribution or self.baseline.is_newly_lost:
            from hdr.checks.guarded.findings import report_comparison

            report_comparison(self.baseline, self.attribution, self._session, notes, at_stop=at_stop)
        for folder in self.unreadable_folders:
            notes.records.append({"type": "fault", "part": "baseline", "message": f"{folder}: {UNLISTED}"})
        self._adopt_policy_from_git()
        if self.attribution and self.attribution.forbidden:
            self.attribution.forbidden.save()
        self.baseline.save()
        # The folders come last: once they are stored, their new files are not looked for again.
        if self._search:
            self._search.save()
        for notice in self._settled_notices:
            from hdr.checks.notify import close

            close(
                self.baseline.workspace, notice, "cleared", notes if notice.session == self._session else None
            )

    def save_for_command(self) -> None:
        """Outside a hook, the results go to the journal of the latest session."""
        workspace, notes = self.baseline.workspace, Notes()
        self.report_and_save(notes)
        if notes.records and (session := latest_session(workspace.state, workspace.tree_state)):
            session.record(workspace.root, notes.records)

    def _adopt_policy_from_git(self) -> None:
        """A policy that Git checked out becomes the accepted one, once no edit is mixed in with it."""
        baseline = self.baseline
        if not baseline.guarded.policy.has_unaccepted_changes:
            baseline.has_policy_from_git, baseline.edited_policies = False, []
        is_edited = baseline.edited_policies or any(map(baseline.guarded.is_policy, baseline.findings))
        if baseline.has_policy_from_git and not is_edited:
            adopt_policy(baseline.workspace)
            baseline.has_policy_from_git = False

    def _paths_with_new_signature(self) -> list[str]:
        paths, versions = [], self.baseline.versions
        root = os.open(self.baseline.workspace.root, os.O_RDONLY)
        try:
            for path, known in self.baseline.signatures.items():
                try:
                    if signature(os.lstat(path, dir_fd=root)) != known:
                        paths.append(path)
                except OSError:
                    if versions[path] != ABSENT:
                        paths.append(path)
        finally:
            os.close(root)
        return paths

    def _read_changes(self, paths: list[str]) -> list[GuardedChange]:
        baseline, changes = self.baseline, []
        for path in paths:
            accepted = baseline.versions.get(path, ABSENT)
            state = baseline.read_file(path, previous=accepted)
            if is_same_version(accepted, state.version):
                baseline.accept(path, state.version, state.signature)
                continue
            from hdr.checks.guarded.file_change import GuardedChange

            changes.append(GuardedChange(baseline, path, state.version, state.changed_at, state.signature))
        return changes

    def _add_to_baseline(self, paths: list[str]) -> None:
        deadline = time.monotonic() + _MAX_READING_SECONDS
        for path in paths:
            state = self.baseline.read_file(path, skip_content=time.monotonic() > deadline)
            self.baseline.accept(path, state.version, state.signature, state.content)

    def _git_movement(self) -> Movement | None:
        """None if git fails. No change is then attributed to Git."""
        runs = [run for step, _ in self.baseline.running_steps for run in step.runs]
        try:
            return Movement(self.baseline.workspace.require_tree(), self.baseline.git_position, runs)
        except GitError:
            return None


def compare_in_memory(workspace: Workspace) -> BaselineComparison:
    """Compare and store nothing, which also works where hdr's state is read-only."""
    with workspace.tree_state.lock():
        comparison = BaselineComparison(workspace, writable=False)
        comparison.run()
    return comparison


def compare_for_command(workspace: Workspace, *, end_calls: bool = False) -> None:
    """Compare outside a hook, if there is a baseline. `end_calls` ends all running calls afterwards."""
    if has_baseline(workspace.tree_state):
        comparison = BaselineComparison(workspace)
        comparison.run()
        if end_calls:
            comparison.baseline.calls.clear()
        comparison.save_for_command()


def notice_policy_from_git(workspace: Workspace) -> None:
    """Before a command uses the policy, adopt one that Git has checked out. This takes the lock itself."""
    can_compare = workspace.tree and has_baseline(workspace.tree_state)
    if can_compare and active_policy(workspace).has_unaccepted_changes:
        try:
            with workspace.tree_state.lock():
                compare_for_command(workspace)
        except OSError:  # the state is read-only
            pass


class NewFileSearch:
    """Finds the guarded files that the baseline does not list yet, without Git's index.

    A file can appear only in a folder whose timestamps change. So hdr stores the signature of each folder
    that could hold a guarded file, and lists only the folders whose signature differs.
    """

    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._workspace, self._guarded = baseline, baseline.workspace, baseline.guarded
        columns = None if baseline.is_new else read_table(baseline.folder, "folders", width=2)
        self._folders: dict[str, str] = dict(zip(*columns, strict=True)) if columns else {}
        self.policy_changed = self._folders.pop(_POLICY_ROW, None) != self._guarded.policy_digest
        self._saved_folders = {} if self.policy_changed else dict(self._folders)
        self._ignored_paths: set[str] | None = None
        self._tracked_listing: str | None = None
        self.created: list[str] = []  # since the last comparison
        self.newly_guarded: list[str] = []  # not new, but outside what the last comparison covered
        self.is_complete = True
        self.unreadable: list[str] = []  # the guarded folders that cannot be listed

    def run(self) -> None:
        old_area, old_folders = None, self._folders
        if self.policy_changed:
            old_area, self._folders = self._stored_area(), {"": _TO_LIST}
        queue, deadline = self._changed_folders(), time.monotonic() + _MAX_LISTING_SECONDS
        while queue:
            folder = queue.pop()
            is_first_listing = self._folders[folder] == _NEVER_LISTED
            if time.monotonic() > deadline:
                self._folders[folder] = _NEVER_LISTED if old_area or is_first_listing else _TO_LIST
                self.is_complete &= self._folders[folder] == _NEVER_LISTED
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
        stored = {} if self._baseline.is_new else self._baseline.folder.read_or_empty("scope.json")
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
        except OSError as error:
            if isinstance(error, PermissionError) and self._guarded.area.covers_all_of(folder):
                self._folders[folder] = _TO_LIST
                self.unreadable.append(folder)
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
        area, (folder, name) = self._guarded.area, os.path.split(path)
        if path in self._guarded.core_files:  # the comparison always reads these
            return True
        # Unlike other output, a log cannot be made again.
        if not is_output(name) or name.endswith(".log") or area.mentions(path):
            return False
        return area.covers_all_of(folder) and self._is_generated(path)

    def _skips_folder(self, folder: str) -> bool:
        area, name = self._guarded.area, os.path.basename(folder)
        if area.mentions(folder) or (area.covers_all_of(folder) and not is_output(name)):
            return False
        return self._is_generated(folder)

    def _is_generated(self, path: str) -> bool:
        """Whether it is a cache that Git does not track, or anything else that Git ignores."""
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
    folder = next((parent for parent in parent_folders(path) if parent in folders), "")
    return folders.get(folder) not in (_SKIPPED, _NEVER_LISTED) and area.covers(path)
