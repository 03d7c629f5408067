"""The files that changed during one call, and where each change came from."""

from __future__ import annotations

from hdr.repo import GitError
from hdr.util.hints import TYPE_CHECKING, Container, Literal, fast_dataclass
from hdr.util.paths import is_within, relative

if TYPE_CHECKING:
    from hdr.state.records import ChangedFile, ChangeKind, SnapshotStatus
    from hdr.worktree.evidence import WrittenFiles
    from hdr.worktree.movement import HeadMove


Origin = Literal["call", "git", "person", "unknown"]


def origin_of(*, git: bool, call: bool, person: bool) -> Origin:
    """`git`: Git is known to have brought the change. `call`, `person`: that one could have made it."""
    if git:
        return "git"
    if call == person:
        return "unknown"
    return "call" if call else "person"


def changed_file(path: str, kind: ChangeKind, origin: Origin) -> ChangedFile:
    """A change as the journal and `hdr log` list it."""
    listed: ChangedFile = {"path": path, "change": kind}
    if origin != "call":
        listed["origin"] = origin
    return listed


@fast_dataclass
class Change:
    path: str  # from the work tree's root
    kind: ChangeKind
    origin: Origin
    # Git put uncommitted work away or brought it back, as a stash does. No commit brought that change.
    moves_work: bool = False

    @property
    def recorded_origin(self) -> Origin:
        """The origin for reports and undo, which leave out only what came with a commit."""
        return "call" if self.moves_work else self.origin


@fast_dataclass
class ChangeSet:
    """What the snapshots before and after a call show. It is made once, and passed to each check."""

    snapshot_status: SnapshotStatus = "none"  # how much hdr could see
    unsaved: list[str] = []  # the paths that it could not see, each with the reason
    changes: list[Change] = []
    git_moves: list[HeadMove] = []  # the call's switches, pulls and merges
    may_have_lost_work: bool = (
        False  # it changed a person's uncommitted work, or local data that is not listed
    )
    log_position: tuple[int, int] = (0, 0)  # the call's records in the snapshots' log come after this

    def paths(self, *origins: Origin) -> list[str]:
        """The changed paths of these origins, or all of them."""
        return [change.path for change in self.changes if not origins or change.origin in origins]

    def add(
        self, files: WrittenFiles, uncommitted: Container[str], *, used_stash: bool, is_late: bool
    ) -> None:
        """Add the changed files, each with its origin.

        `uncommitted` are those that differed from their commit before the call. With `is_late`, hdr did not
        see the call end, so a person may have edited after it.
        """
        step, from_git, moved = files.step, set[str](), set[str]()
        # Only a command can start git.
        if step.runs or step.opaque:
            from hdr.worktree.movement import brought_by_git, moved_work

            try:
                from_git, self.git_moves = brought_by_git(files.tree, step, list(files.kinds), uncommitted)
                moved = moved_work(files.tree, step, from_git, uncommitted, used_stash=used_stash)
            except GitError:
                from_git, is_late = set(), True
            from_git |= {path for path in _in_removed_linked_trees(files) if path not in uncommitted}
        for path, kind in files.kinds.items():
            by_git = path in from_git
            maybe_person = not by_git and (is_late or not files.is_evidently_the_calls(path))
            origin = origin_of(git=by_git, call=True, person=maybe_person)
            self.changes.append(Change(path, kind, origin, moves_work=path in moved))


def _in_removed_linked_trees(files: WrittenFiles) -> list[str]:
    """The files that went with a linked work tree inside this one. They were another checkout's."""
    tree, deleted = files.tree, [path for path, kind in files.kinds.items() if kind == "deleted"]
    folders = {path.removesuffix("/.git") for path in deleted if path.endswith("/.git")}
    if folders and not any([*run.words[:3]] == ["git", "worktree", "remove"] for run in files.step.runs):
        # After `rm -r`, git still lists the work tree.
        folders &= {relative(root, tree.root) for root in tree.linked_roots()}
    return [path for path in deleted if folders and is_within(path, folders)]
