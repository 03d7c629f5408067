"""The files of the commits that a snapshot refers to."""

from __future__ import annotations

import time

from hdr.repo import GitError, WorkTree
from hdr.snapshots.model import UNKNOWN, checkout_mode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from hdr.snapshots.disk import Saver
    from hdr.snapshots.model import Snapshot, Version
    from hdr.workspace import Workspace

_BATCH_FILES = 1000
_BATCH_BYTES = 4 << 20


def object_reader(workspace: Workspace, objects: str) -> WorkTree:
    """A way to a nested repository's objects that works when its files are gone."""
    tree = workspace.require_tree()
    if not objects:
        return tree
    variables = {"GIT_OBJECT_DIRECTORY": objects, "GIT_NO_REPLACE_OBJECTS": "1"}
    return WorkTree(tree.root, {**workspace.environ, **variables}, tree.timeout)


def entries(
    workspace: Workspace, repository: Mapping[str, Any], paths: Sequence[str] = ()
) -> dict[str, tuple[str, str, str]]:
    """Mode, id and size of these files in a repository's commit, perhaps of others too; or of all."""
    if not repository["head"]:
        return {}
    files = object_reader(workspace, repository["objects"]).commit_files(
        repository["head"], paths, sizes=True
    )
    return {
        path: (file.mode, file.id, str(file.size)) for path, file in files.items() if not file.is_submodule
    }


def differing(
    workspace: Workspace, old: Mapping[str, Any] | None, new: Mapping[str, Any] | None
) -> list[str]:
    """The paths that may differ between the commits at which a repository stood."""
    sides = [side for side in (old, new) if side and side["head"]]
    if len(sides) == 2 and sides[0]["objects"] == sides[1]["objects"]:
        heads = [side["head"] for side in sides]
        reader = object_reader(workspace, sides[0]["objects"])
        return (
            reader.paths("diff-tree", "-r", "-z", "--name-only", *heads, "--") if heads[0] != heads[1] else []
        )
    return [path for side in sides for path in entries(workspace, side)]


def versions(
    workspace: Workspace, saver: Saver, snapshot: Snapshot, paths: Sequence[str]
) -> dict[str, Version | None]:
    """What clean files were in a snapshot. They are copied to the store, since git may drop the commit."""
    grouped: dict[str, list[str]] = {}
    for path in paths:
        grouped.setdefault(snapshot.repository_of(path), []).append(path)
    found: dict[str, Version | None] = {}
    for folder, members in grouped.items():
        try:
            found |= _versions_in(workspace, saver, snapshot, folder, members)
        except GitError as error:
            found |= dict.fromkeys(members, UNKNOWN)
            saver.gaps[folder] = error.message
    return found


def _versions_in(
    workspace: Workspace, saver: Saver, snapshot: Snapshot, folder: str, paths: Sequence[str]
) -> dict[str, Version | None]:
    repository, cut = snapshot.repositories[folder], len(folder) + bool(folder)
    listed = entries(workspace, repository, [path[cut:] for path in paths])
    reader = object_reader(workspace, repository["objects"])
    found: dict[str, Version | None] = dict.fromkeys(paths)
    batch: dict[str, tuple[int, str]] = {}
    batch_bytes = 0

    def copy_batch() -> None:
        began = time.monotonic()
        contents = reader.blobs([id for _, id in batch.values()])
        for path, (mode, id) in batch.items():
            if (content := contents[id]) is not None:
                found[path] = (mode, saver.store.put(content))
        batch.clear()
        saver.spend(began)

    for path in [path for path in paths if path[cut:] in listed]:
        git_mode, id, size = listed[path[cut:]]
        mode = checkout_mode(git_mode, snapshot.umask)
        found[path] = (mode, f"git:{id}:{repository['objects']}")
        if not size.isdigit():
            saver.gaps[path] = "this partial clone lacks its content"
        elif git_mode != "120000" and (repository["crlf"] or path in snapshot.converted):
            continue
        elif len(id) == 40 and saver.store.has(id):
            found[path] = (mode, id)
        elif saver.admit(int(size)) is None:
            batch[path] = (mode, id)
            batch_bytes += int(size)
            if len(batch) >= _BATCH_FILES or batch_bytes >= _BATCH_BYTES:
                copy_batch()
                batch_bytes = 0
    copy_batch()
    return found
