"""Reads the files that a snapshot did not copy because they were as committed."""

from __future__ import annotations

import time

from hdr.repo import GIT_SYMLINK_MODE, GitError, StoredFile, WorkTree
from hdr.snapshots.disk import FileCopier
from hdr.snapshots.model import GIT_PREFIX, UNKNOWN, Repository, Snapshot, Version, checkout_mode
from hdr.util.hints import Sequence
from hdr.workspace import Workspace

_BATCH_FILES = 1000
_BATCH_BYTES = 4 << 20


def object_reader(workspace: Workspace, objects: str) -> WorkTree:
    """Runs git on a repository's object folder. That works even if a nested repository's files are gone."""
    tree = workspace.require_tree()
    if not objects:
        return tree
    variables = {"GIT_OBJECT_DIRECTORY": objects, "GIT_NO_REPLACE_OBJECTS": "1"}
    return WorkTree(tree.root, {**workspace.environ, **variables}, tree.timeout)


def list_commit(
    workspace: Workspace, repository: Repository, paths: Sequence[str] = ()
) -> dict[str, StoredFile]:
    """The files in a repository's commit: all of them, or at least those in `paths`."""
    if not repository["head"]:
        return {}
    reader = object_reader(workspace, repository["objects"])
    files = reader.commit_files(repository["head"], paths, sizes=True)
    return {path: file for path, file in files.items() if not file.is_submodule}


def version_in_git(repository: Repository, file: StoredFile, umask: int) -> Version:
    return Version(checkout_mode(file.mode, umask), f"{GIT_PREFIX}{file.id}:{repository['objects']}")


def paths_between_commits(workspace: Workspace, old: Repository | None, new: Repository | None) -> list[str]:
    """The paths that may differ between a repository's commit before a step and its commit after it."""
    if old and new and old["head"] and new["head"] and old["objects"] == new["objects"]:
        if old["head"] == new["head"]:
            return []
        return object_reader(workspace, old["objects"]).changed_paths(old["head"], new["head"])
    return [path for side in (old, new) if side for path in list_commit(workspace, side)]


def committed_versions(
    copier: FileCopier, snapshot: Snapshot, paths: Sequence[str]
) -> dict[str, Version | None]:
    """The versions of a snapshot's clean files. They are copied to the store, as git may drop the commit."""
    by_repository: dict[str, list[str]] = {}
    for path in paths:
        by_repository.setdefault(snapshot.repository_folder_of(path), []).append(path)
    versions: dict[str, Version | None] = {}
    for folder, its_paths in by_repository.items():
        try:
            versions |= _copy_from_repository(copier, snapshot, folder, its_paths)
        except GitError as error:
            versions |= dict.fromkeys(its_paths, UNKNOWN)
            copier.unsaved[folder] = error.message
    return versions


def _copy_from_repository(
    copier: FileCopier, snapshot: Snapshot, folder: str, paths: Sequence[str]
) -> dict[str, Version | None]:
    repository, prefix_length = snapshot.repositories[folder], len(folder) + 1 if folder else 0
    committed = list_commit(copier.workspace, repository, [path[prefix_length:] for path in paths])
    reader = object_reader(copier.workspace, repository["objects"])
    versions: dict[str, Version | None] = dict.fromkeys(paths)
    batch: dict[str, tuple[int, str]] = {}
    batch_bytes = 0

    def is_converted(path: str, file: StoredFile) -> bool:
        """The blob is then not what was on disk, so git will have to check it out."""
        return file.mode != GIT_SYMLINK_MODE and (repository["crlf"] or path in snapshot.differs_from_blob)

    def copy_batch() -> None:
        start = time.monotonic()
        contents = reader.blobs([id for _, id in batch.values()])
        for path, (mode, id) in batch.items():
            if (content := contents[id]) is not None:
                stored_id = copier.store.put(content)
                if not is_converted(path, committed[path[prefix_length:]]):
                    versions[path] = Version(mode, stored_id)
        batch.clear()
        copier.count_time_since(start)

    for path in [path for path in paths if path[prefix_length:] in committed]:
        file = committed[path[prefix_length:]]
        version = versions[path] = version_in_git(repository, file, snapshot.umask)
        if file.size is None:
            copier.unsaved[path] = "this partial clone lacks its content"
        elif len(file.id) == 40 and copier.store.has(file.id):
            versions[path] = version if is_converted(path, file) else Version(version.mode, file.id)
        elif copier.reserve(file.size) is None:
            batch[path] = (version.mode, file.id)
            batch_bytes += file.size
            if len(batch) >= _BATCH_FILES or batch_bytes >= _BATCH_BYTES:
                copy_batch()
                batch_bytes = 0
    copy_batch()
    return versions
