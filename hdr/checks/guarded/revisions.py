"""Guarded files as commits hold them."""

from __future__ import annotations

import os

from hdr.repo import GitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.repo import WorkTree

Blob = tuple[str, str]  # Git's mode and object id


def blobs_at(tree: WorkTree, revision: str, paths: Sequence[str]) -> dict[str, Blob]:
    """Those of the paths that a revision holds as files. One that does not exist holds none."""
    if not revision or not paths:
        return {}
    try:
        files = tree.commit_files(revision, paths)
    except GitError:
        if tree.commit_of(revision):
            raise
        return {}
    return {
        path: (file.mode, file.id) for path in paths if (file := files.get(path)) and not file.is_submodule
    }


def changed_between(tree: WorkTree, base: str, commit: str) -> dict[str, tuple[Blob | None, Blob | None]]:
    """The files that differ, with what each side holds. With no `base`, all that a first commit holds."""
    sides = (base, commit) if base else ("--root", "--no-commit-id", commit)
    cells = os.fsdecode(tree.try_git("diff-tree", "-r", "-z", "--no-renames", *sides, "--") or b"").split(
        "\0"
    )
    found = {}
    for about, path in zip(cells[:-1:2], cells[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = about[1:].split(" ")
        if "160000" not in (old_mode, new_mode):
            old = (old_mode, old_id) if int(old_mode) else None
            found[path] = (old, (new_mode, new_id) if int(new_mode) else None)
    return found


def contents_of(tree: WorkTree, blobs: Sequence[Blob | None]) -> dict[Blob | None, bytes | None]:
    found = tree.blobs([blob[1] for blob in blobs if blob])
    return {blob: found[blob[1]] if blob else None for blob in blobs}


def ids_on_disk(tree: WorkTree, paths: Sequence[str]) -> dict[str, str]:
    """The ids that regular files would get if they were added, line endings and filters considered."""
    plain = [path for path in paths if path.isprintable() and not path.startswith('"')]
    request = b"".join([os.fsencode(path) + b"\n" for path in plain])
    ids = tree.git("hash-object", "--stdin-paths", stdin=request).decode().split() if plain else []
    return dict(zip(plain, ids, strict=True))


def left_out(tree: WorkTree) -> set[str]:
    """The files that the index marks as outside a sparse checkout."""
    return {path for path, tag in tree.flagged_files().items() if tag in "Ss"}


def lines_of(content: bytes | None) -> set[bytes]:
    return set((content or b"").splitlines())


def is_merge_of(content: bytes | None, sources: Sequence[bytes | None]) -> bool:
    """Whether it has only the sources' lines and conflict markers, and every line that they all have."""
    if content is None or content in sources:
        return content in sources
    lines, in_base = set(), False
    for line in content.splitlines():
        if line.startswith((b"<<<<<<< ", b"||||||| ", b">>>>>>> ")) or line == b"=======":
            in_base = line.startswith(b"|")
        elif not in_base:
            lines.add(line)
    sides = [lines_of(source) for source in sources]
    is_whole = set.intersection(*sides) - {b"======="} <= lines
    return len(set(sources)) > 1 and is_whole and lines <= set.union(*sides)
