"""The files that changed during one call, and where each change came from."""

from __future__ import annotations

from hdr.repo import GitError, WorkTree
from hdr.util.hints import TYPE_CHECKING, Literal, Mapping, fast_dataclass
from hdr.worktree.calls import Step

if TYPE_CHECKING:
    from hdr.state.records import ChangeKind, SnapshotStatus
    from hdr.worktree.movement import HeadMove


Origin = Literal["call", "git", "person", "unknown"]


def origin_of(*, git: bool, call: bool, person: bool) -> Origin:
    """`git`: Git is known to have brought the change. `call`, `person`: that one could have made it."""
    if git:
        return "git"
    if call == person:
        return "unknown"
    return "call" if call else "person"


@fast_dataclass
class Change:
    path: str  # from the work tree's root
    kind: ChangeKind
    origin: Origin


@fast_dataclass
class ChangeSet:
    """What the snapshots before and after a call show. It is made once, and passed to each check."""

    snapshot_status: SnapshotStatus = "none"  # how much hdr could see
    unsaved: list[str] = []  # the paths that it could not see, each with the reason
    changes: list[Change] = []
    git_moves: list[HeadMove] = []  # the call's switches, pulls and merges

    def paths(self, *origins: Origin) -> list[str]:
        """The changed paths of these origins, or all of them."""
        return [change.path for change in self.changes if not origins or change.origin in origins]

    def add(self, tree: WorkTree, step: Step, kinds: Mapping[str, ChangeKind], *, maybe_person: bool) -> None:
        """Add changed paths, each with its origin. With `maybe_person`, a person may have edited too."""
        from_git: set[str] = set()
        # Only a command can start git.
        if kinds and (step.runs or step.opaque):
            from hdr.worktree.movement import brought_by_git

            try:
                from_git, self.git_moves = brought_by_git(tree, step, list(kinds))
            except GitError:
                maybe_person = True
        for path, kind in kinds.items():
            origin = origin_of(git=path in from_git, call=True, person=maybe_person)
            self.changes.append(Change(path, kind, origin))
