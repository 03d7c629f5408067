"""One guarded file that differs from its accepted version."""

from __future__ import annotations

from hdr.checks.guarded.baseline import ABSENT, VIA_LINK, FileState, digest_of, mode_of
from hdr.checks.guarded.guarded_paths import absolute_path
from hdr.state.home import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.checks.guarded.baseline import Baseline
    from hdr.state.baseline_files import SuspectCall
    from hdr.worktree.calls import Step


class GuardedChange:
    """A change on disk, or in a commit if `committed_content` is given.

    Contents are read on demand, because a checkout can change thousands of files.
    """

    def __init__(
        self,
        baseline: Baseline,
        path: str,
        new_version: str,
        *,
        signature: str = "",
        committed_content: bytes | None = None,
    ) -> None:
        self.path = path
        self.absolute = absolute_path(baseline.workspace, path)
        self.old_version = baseline.versions.get(path, ABSENT)
        self.new_version = new_version
        self.signature = signature
        self.is_on_disk = committed_content is None
        self.possible_authors: list[Step] = []
        self._copies, self._committed_content = baseline.copies, committed_content

    def find_authors(self, running: Sequence[tuple[Step, float]], changed_at: float) -> None:
        """Select the calls that could have made it, from the running calls and the times when they expire."""
        self.possible_authors = [
            step
            for step, until in running
            if changed_at <= until and (step.opaque or step.names(self.absolute))
        ]

    @property
    def suspect_calls(self) -> list[SuspectCall]:
        """The possible authors, as a finding stores them."""
        return [(step.session, step.number, step.label) for step in self.possible_authors]

    @property
    def old_content(self) -> bytes | None:
        """None if there was no file, or hdr has no copy of it."""
        return None if self.old_version == ABSENT else self._copies.get(self.old_version)

    @property
    def new_content(self) -> bytes | None:
        """None if there is no file, or it is too large, or it has changed again."""
        if self.new_version == ABSENT:
            return None
        if not self.is_on_disk:
            return self._committed_content
        follow = mode_of(self.new_version) == VIA_LINK
        content = FileState(self.absolute, follow_symlink=follow, previous=self.new_version).content
        return content if content is not None and digest(content) == digest_of(self.new_version) else None

    @property
    def kind(self) -> str:
        if self.old_version == ABSENT:
            return "added"
        return "deleted" if self.new_version == ABSENT else "modified"

    @property
    def changes_only_mode(self) -> bool:
        return digest_of(self.old_version) == digest_of(self.new_version)
