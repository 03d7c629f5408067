"""Compares the guarded files with the baseline. A file is read only if its signature has changed.

Every opaque call does this in both of its hooks. So the code that judges changes is imported only when
there are any.
"""

from __future__ import annotations

import os
import time

from hdr.checks.guarded.baseline import ABSENT, Baseline, is_same_version
from hdr.checks.guarded.new_files import NewFileSearch
from hdr.repo import GitError
from hdr.worktree.calls import RunningCalls
from hdr.worktree.file_stat import signature
from hdr.worktree.movement import Movement

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.checks.guarded.attribution import Attribution
    from hdr.checks.guarded.file_change import GuardedChange
    from hdr.workspace import Workspace

# After this time, files that are new to the baseline are recorded by size and time only.
_MAX_READING_SECONDS = 5.0


class BaselineComparison:
    """`run` updates the baseline in memory, and `save` stores it. The caller holds the work tree's lock."""

    def __init__(self, workspace: Workspace, *, writable: bool = True) -> None:
        self.baseline = Baseline(workspace, writable=writable)
        self.calls = RunningCalls(self.baseline.calls)
        self.attribution: Attribution | None = None  # None if there was nothing to attribute
        self._search: NewFileSearch | None = None  # None until `run` has succeeded

    def run(self) -> None:
        baseline, guarded = self.baseline, self.baseline.guarded
        baseline.running_steps = self.calls.steps()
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
        self._search = search
        if baseline.is_new and baseline.writable and os.path.isfile(f"{baseline.workspace.root}/.git"):
            from hdr.checks.guarded.tainted_commits import inherit_findings

            inherit_findings(baseline)

    def save(self) -> None:
        if self.attribution and self.attribution.tainted:
            self.attribution.tainted.save()
        self.baseline.save()
        # The folders come last: once they are stored, their new files are not looked for again.
        if self._search:
            self._search.save()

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

            change = GuardedChange(baseline, path, state.version, state.changed_at)
            change.signature = state.signature
            changes.append(change)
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
