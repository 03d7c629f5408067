"""Whether Git changed a guarded file: by switch, pull, merge, rebase, stash or sparse checkout."""

from __future__ import annotations

import os

from hdr.checks.guarded.contents import ABSENT, digest_of, is_same, mode_of, version_in_git
from hdr.checks.guarded.revisions import blobs_at, contents_of, ids_on_disk, is_merge_of, left_out
from hdr.state.home import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.checks.guarded.alteration import Alteration
    from hdr.checks.guarded.revisions import Blob
    from hdr.checks.guarded.taints import Taints
    from hdr.workspace import Workspace
    from hdr.worktree.movement import GitSources, Movement

_SEARCHED_COMMITS = "-20"
_LFS_POINTER = b"version https://git-lfs"


class Arrivals:
    """What a movement of Git did to these changes' paths."""

    def __init__(self, workspace: Workspace, route: GitSources, changes: Sequence[Alteration]) -> None:
        self._tree, self._route = workspace.require_tree(), route
        self._names = {change.path: _name_in_git(workspace, change) for change in changes}
        paths = [name for name in self._names.values() if not name.startswith("/")]
        self._start = blobs_at(self._tree, route.old_head, paths)
        self._landing = blobs_at(self._tree, route.checked_out, paths) if route.checked_out else self._start
        self._merged: dict[str, list[Blob | None]] = {}
        for base, revision in self._sides():
            theirs, before = blobs_at(self._tree, revision, paths), blobs_at(self._tree, base, paths)
            for path in paths:
                if theirs.get(path) != before.get(path):
                    self._merged.setdefault(path, []).append(theirs.get(path))
        moved = [
            path for path in paths if route.sparse_changed or self._has_landed(path) or path in self._merged
        ]
        blobs = [side.get(path) for path in moved for side in (self._start, self._landing)]
        self._contents = contents_of(self._tree, blobs + [b for each in self._merged.values() for b in each])
        # Only a file that is not byte for byte the commit's needs Git's filters.
        landed = [c for c in changes if route.sparse_changed or self._has_landed(self._names[c.path])]
        unsure = [change for change in landed if not self._is_identical(change)]
        regular = [c for c in unsure if c.is_on_disk and mode_of(c.after).isdigit()]
        self._ids = ids_on_disk(self._tree, [self._names[change.path] for change in regular])
        self._left_out = left_out(self._tree) if route.sparse_changed else set()

    @property
    def revisions(self) -> list[str]:
        """Where anything that arrived came from."""
        return [self._route.checked_out or self._route.old_head, *self._route.merged, *self._route.stashes]

    def _sides(self) -> list[tuple[str, str]]:
        """Each revision that was merged into the files, after the base that its changes count from."""
        sides = [(f"{stash}^1", stash) for stash in set(self._route.stashes)]
        sides += [("", f"{stash}^3") for stash in set(self._route.stashes)]
        for commit in set(self._route.merged):
            base = self._tree.try_git("merge-base", self._route.old_head or commit, commit) or b""
            sides += [(base.decode().strip(), commit), (f"{commit}^1", commit)]
        return sides

    def _has_landed(self, name: str) -> bool:
        return self._landing.get(name) != self._start.get(name)

    def _is_identical(self, change: Alteration) -> bool:
        blob = self._landing.get(self._names[change.path])
        if blob is None:
            return change.after == ABSENT
        content = self._contents[blob]
        return content is not None and digest(content) == digest_of(change.after)

    def is_checked_out(self, change: Alteration) -> bool:
        """Whether HEAD moved to a commit that changes the file to exactly this."""
        return self._has_landed(self._names[change.path]) and self._is_as_committed(change)

    def is_sparse(self, change: Alteration) -> bool:
        """Whether a sparse checkout left out a file that Git holds as it was, or brought one back."""
        name = self._names[change.path]
        if not self._route.sparse_changed or name not in self._landing:
            return False
        if change.kind == "deleted":
            return name in self._left_out and self._was_clean(change)
        return change.kind == "added" and self._is_as_committed(change)

    def _is_as_committed(self, change: Alteration) -> bool:
        name = self._names[change.path]
        blob = self._landing.get(name)
        return (blob is not None and self._ids.get(name) == blob[1]) or self._is_identical(change)

    def is_merged(self, change: Alteration) -> bool:
        """Whether it is a merge, conflicts and all, of what the file held and what Git brought."""
        name = self._names[change.path]
        if name not in self._merged and not self._has_landed(name):
            return False
        sources = [self._contents[blob] for blob in (self._landing.get(name), *self._merged.get(name, []))]
        if not self._was_clean(change):
            sources.append(change.old)
        content = change.new
        return (content is not None or change.after == ABSENT) and is_merge_of(content, sources)

    def is_stashed(self, change: Alteration) -> bool:
        """Whether a stash holds or held an edit to the file."""
        return bool(self._route.stashes) and self._names[change.path] in self._merged

    def checked_out(self, change: Alteration) -> tuple[str, bytes | None] | None:
        """The version and content that HEAD's move left, before something else changed the file."""
        name = self._names.get(change.path)
        if name is None or not self._has_landed(name) or not self._was_clean(change):
            return None
        blob = self._landing.get(name)
        return _as_on_disk(change, blob, self._contents[blob])

    def last_untainted(self, change: Alteration, taints: Taints) -> tuple[str, bytes | None] | None:
        """The file on this branch, as it was before the change that is a finding."""
        name, landing = self._names[change.path], self._route.checked_out
        listing = (
            "--literal-pathspecs",
            "rev-list",
            "--first-parent",
            _SEARCHED_COMMITS,
            landing,
            "--",
            name,
        )
        for commit in (self._tree.try_git(*listing) or b"").decode().split():
            blob = blobs_at(self._tree, f"{commit}^", [name]).get(name)
            content = contents_of(self._tree, [blob])[blob]
            if not taints.find(change.path, content, [f"{commit}^"]):
                return _as_on_disk(change, blob, content)
        return None

    def _was_clean(self, change: Alteration) -> bool:
        committed, old = self._contents[self._start.get(self._names[change.path])], change.old
        return committed == old or (old is not None and committed == old.replace(b"\r\n", b"\n"))


def is_foreseen_discard(workspace: Workspace, movement: Movement, change: Alteration) -> bool:
    """Whether a git command that the gate let through put back HEAD's file, or one side of a conflict."""
    runs = [run for author in change.authors if author.names(change.full) for run in author.runs]
    if change.path.startswith("/") or not any(run.words[0] == "git" for run in runs):
        return False
    tree = workspace.require_tree()
    sides = [
        blobs_at(tree, side, [change.path]).get(change.path)
        for side in ("HEAD", *movement.position["merging"])
    ]
    held = [_as_on_disk(change, blob, content) for blob, content in contents_of(tree, sides).items()]
    return any(side and is_same(side[0], change.after) for side in held)


def _as_on_disk(
    change: Alteration, blob: Blob | None, content: bytes | None
) -> tuple[str, bytes | None] | None:
    """None where hdr cannot tell what a checkout makes of the blob."""
    if blob is None:
        return ABSENT, None
    if content is None or content.startswith(_LFS_POINTER):
        return None
    if b"\r\n" in (change.old or b"") and b"\r" not in content:
        content = content.replace(b"\n", b"\r\n")
    return version_in_git(blob[0], content), content


def _name_in_git(workspace: Workspace, change: Alteration) -> str:
    return (
        workspace.relative(os.path.realpath(change.full)) if mode_of(change.after) == "via" else change.path
    )
