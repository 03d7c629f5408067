"""Separates Git's part from the call's in a file that one call both pulled and edited."""

from __future__ import annotations

from stat import S_ISREG

from hdr.repo import GitError
from hdr.snapshots.committed_files import version_in_git
from hdr.snapshots.file_history import content_of
from hdr.snapshots.git_store import ContentUnavailable, SnapshotStore
from hdr.snapshots.model import Snapshot, StepRecord, Version, git_mode
from hdr.util.hints import Sequence
from hdr.worktree.movement import HeadMove

_MAX_FILES = 200


def note_gits_part(
    store: SnapshotStore, record: StepRecord, before: Snapshot, moves: Sequence[HeadMove]
) -> None:
    """Fill in `after_git`. Where the two parts conflict, the whole change stays the call's."""
    tree = store.workspace.require_tree()
    own = {path: old for path, (old, _) in record.changes.items() if record.origin_of(path) != "git"}
    found: dict[str, Version | None] = {}
    if not (own and (project := before.repositories.get(""))):
        return
    try:
        for move in moves:
            paths = [path for path in tree.changed_paths(move.old, move.new) if path in own][:_MAX_FILES]
            commits = [tree.commit_files(commit, paths) for commit in (move.old, move.new) if paths]
            for path in paths:
                base, theirs = [
                    version_in_git(project, files[path], before.umask) if path in files else None
                    for files in commits
                ]
                try:
                    found[path] = own[path] = _with_change(store, path, own[path], base, theirs)
                except ContentUnavailable:
                    del own[path]
                    found.pop(path, None)
    except GitError:
        return
    record.after_git = {
        path: version for path, version in found.items() if version != record.changes[path][0]
    }


def _with_change(
    store: SnapshotStore, path: str, ours: Version | None, base: Version | None, theirs: Version | None
) -> Version | None:
    """`ours` with the change from `base` to `theirs`. Raises `ContentUnavailable` if they conflict."""
    old, current, new = [content_of(store, path, each) if each else None for each in (base, ours, theirs)]
    merged = new
    if current not in (old, new):
        from hdr.snapshots.recovery.merge import merge

        are_files = all(each and S_ISREG(each.mode) for each in (base, ours, theirs))
        if not are_files or (merged := merge(old or b"", current or b"", new or b"")) is None:
            raise ContentUnavailable(f"the changes to {path} conflict")
    if theirs is None or merged is None:
        return None
    keeps_mode = ours and base and git_mode(base.mode) == git_mode(theirs.mode)
    return Version(ours.mode if ours and keeps_mode else theirs.mode, store.put(merged))
