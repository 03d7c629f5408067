"""One comparison of the guarded files with the baseline. Stat first, and read only when in doubt."""

from __future__ import annotations

import os
import time

from hdr.checks.guarded.contents import ABSENT, Sight, is_same
from hdr.checks.guarded.discovery import Discovery
from hdr.checks.guarded.guards import Guards, full_path
from hdr.checks.guarded.ledger import Ledger
from hdr.repo import GitError
from hdr.worktree.calls import RunningCalls, Step
from hdr.worktree.file_stat import signature
from hdr.worktree.movement import Movement

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.checks.guarded.alteration import Alteration
    from hdr.checks.guarded.attribution import Attribution
    from hdr.workspace import Workspace

# After this many seconds, files that are seen for the first time are known by size and time alone.
_READING_PATIENCE = 5.0


class Comparison:
    """`run` changes the ledger in memory, and `save` stores it. The caller holds the work tree's lock."""

    def __init__(self, workspace: Workspace, *, writable: bool = True) -> None:
        self.workspace, self._writable = workspace, writable
        self.ledger = Ledger(workspace, writable=writable)
        self.guards = Guards(workspace)
        self.authors: list[Step] = []
        self._running: list[tuple[Step, float]] = []
        self.outcome: Attribution | None = None  # None where nothing has changed
        self._discovery: Discovery | None = None

    def run(self) -> None:
        ledger = self.ledger
        self._running = RunningCalls(ledger.calls).steps()
        self.authors = [step for step, _ in self._running]
        discovery = Discovery(self.workspace, ledger, self.guards)
        discovery.run()
        if discovery.scope_changed:
            for path in [path for path in ledger.versions if not self.guards.covers(path)]:
                if path not in ledger.findings:
                    ledger.forget(path)
        changes = self._changes([*self._touched(), *discovery.created])
        self._take_in([path for path in self.guards.fixed if path not in ledger.versions])
        self._take_in(discovery.first_seen)
        movement = self._movement()
        has_new_decisions = discovery.scope_changed and self.guards.decisions
        if (
            changes
            or ledger.findings
            or has_new_decisions
            or (movement and (movement.new_commits or movement.new_commits_elsewhere))
        ):
            from hdr.checks.guarded.attribution import Attribution

            self.outcome = Attribution(self, changes, movement)
            self.outcome.run()
        if movement:
            ledger.git = movement.position
        self._discovery = discovery
        if ledger.is_new and self._writable and os.path.isfile(f"{self.workspace.root}/.git"):
            from hdr.checks.guarded.inheritance import inherit_findings

            inherit_findings(self)

    def save(self) -> None:
        if self.outcome and self.outcome.taints:
            self.outcome.taints.save()
        self.ledger.save()
        # The folders come last: once they are stored, their new files are not looked for again.
        if self._discovery:
            self._discovery.save()

    def authors_of(self, path: str, moment: float) -> list[Step]:
        file = full_path(self.workspace, path)
        return [
            step for step, until in self._running if moment <= until and (step.opaque or step.names(file))
        ]

    def accept(self, path: str, version: str, signature: str = "", content: bytes | None = None) -> None:
        if version == ABSENT and not self.guards.is_fixed(path):
            self.ledger.forget(path)
        else:
            self.ledger.keep(path, version, signature, content)

    def note_decisions(self, changed: list[str]) -> None:
        if self.guards.decisions:
            from hdr.checks.guarded.holding import note_holding

            note_holding(self, changed)

    def _touched(self) -> list[str]:
        touched, versions = [], self.ledger.versions
        root = os.open(self.workspace.root, os.O_RDONLY)
        try:
            for path, known in self.ledger.signatures.items():
                try:
                    if signature(os.lstat(path, dir_fd=root)) != known:
                        touched.append(path)
                except OSError:
                    if versions[path] != ABSENT:
                        touched.append(path)
        finally:
            os.close(root)
        return touched

    def _changes(self, paths: list[str]) -> list[Alteration]:
        changes = []
        for path in paths:
            before = self.ledger.versions.get(path, ABSENT)
            sight = Sight(
                full_path(self.workspace, path), follow=self.guards.is_followed(path), previous=before
            )
            if is_same(before, sight.version):
                self.accept(path, sight.version, sight.signature)
                continue
            from hdr.checks.guarded.alteration import Alteration

            authors = self.authors_of(path, sight.changed_at)
            copies, after = self.ledger.copies, sight.version
            changes.append(
                Alteration(self.workspace, copies, path, before, after, authors, signature=sight.signature)
            )
        return changes

    def _take_in(self, paths: list[str]) -> None:
        give_up = time.monotonic() + _READING_PATIENCE
        for path in paths:
            hurry = time.monotonic() > give_up
            sight = Sight(full_path(self.workspace, path), follow=self.guards.is_followed(path), hurry=hurry)
            self.accept(path, sight.version, sight.signature, sight.content)

    def _movement(self) -> Movement | None:
        """None where git gives no answer: then it has brought nothing."""
        try:
            runs = [run for author in self.authors for run in author.runs]
            return Movement(self.workspace.require_tree(), self.ledger.git, runs)
        except GitError:
            return None
