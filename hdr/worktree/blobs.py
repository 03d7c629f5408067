"""Files as commits hold them. Paths are from the work tree's root."""

from __future__ import annotations

import os

from hdr.repo import GitError, StoredFile, WorkTree
from hdr.util.hints import Sequence

Blob = StoredFile | None  # None stands for no file, and its content is None


def blobs_at(tree: WorkTree, revision: str, paths: Sequence[str]) -> dict[str, StoredFile]:
    """Those of the paths that a revision holds as files. A revision that does not exist holds none."""
    if not revision or not paths:
        return {}
    try:
        files = tree.commit_files(revision, paths)
    except GitError:
        if tree.commit_of(revision):
            raise
        return {}
    return {path: files[path] for path in paths if path in files and not files[path].is_submodule}


def changed_blobs(tree: WorkTree, base: str, commit: str) -> dict[str, tuple[Blob, Blob]]:
    """The old and the new blob of each file that differs. With no `base`, `commit` is a first commit."""
    revisions = (base, commit) if base else ("--root", "--no-commit-id", commit)
    listing = tree.try_git("diff-tree", "-r", "-z", "--no-renames", *revisions, "--") or b""
    cells, found = os.fsdecode(listing).split("\0"), {}
    for fields, path in zip(cells[:-1:2], cells[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = fields[1:].split(" ")
        old, new = StoredFile(old_mode, old_id), StoredFile(new_mode, new_id)
        if not (old.is_submodule or new.is_submodule):
            found[path] = (old if int(old_mode) else None, new if int(new_mode) else None)
    return found


def latest_commits_of(tree: WorkTree, path: str, *revisions: str) -> list[str]:
    """The 20 newest commits that change a path. `revisions` are arguments of `git rev-list`."""
    listing = tree.try_git("--literal-pathspecs", "rev-list", "-20", *revisions, "--", path)
    return (listing or b"").decode().split()


def blob_contents(tree: WorkTree, blobs: Sequence[Blob]) -> dict[Blob, bytes | None]:
    found = tree.blobs([blob.id for blob in blobs if blob])
    return {blob: found[blob.id] if blob else None for blob in blobs}


def blob_ids_on_disk(tree: WorkTree, paths: Sequence[str]) -> dict[str, str]:
    """The ids that `git add` would give these regular files, after its filters and line-ending conversion."""
    plain = [path for path in paths if path.isprintable() and not path.startswith('"')]
    request = b"".join([os.fsencode(path) + b"\n" for path in plain])
    ids = tree.git("hash-object", "--stdin-paths", stdin=request).decode().split() if plain else []
    return dict(zip(plain, ids, strict=True))
