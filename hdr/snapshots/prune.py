"""Keeps the store within its age and size limits by removing whole sessions, but never a live one."""

from __future__ import annotations

import os
import time

from hdr.snapshots.disk import MEGABYTE
from hdr.snapshots.git_store import CACHE_FILE, SnapshotStore, size_on_disk
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING, Sequence
from hdr.workspace import Workspace

if TYPE_CHECKING:
    import pygit2

    from hdr.gate.policy_data import SnapshotSettings


_DAY = 86400
_TARGET_SHARE = 0.75  # of the store's size limit, to leave space for a new session
_IN_PROGRESS_FILE = "unswept"  # exists while sessions are being removed, so that an interrupted run resumes


def prune(workspace: Workspace, settings: SnapshotSettings, *, current_session: str = "") -> None:
    """`current_session` counts as live even if it has not saved its own state yet."""
    store = SnapshotStore(workspace)
    keys = {*(store.folder / "sessions").names(), *(store.folder / "refs/heads").names()}
    expiry = time.time() - settings["keep_days"] * _DAY
    max_size = (settings["max_store_mb"] * MEGABYTE - store.copies_size) * _TARGET_SHARE
    last_write = {key: _last_write(store, key) for key in keys}
    was_interrupted = store.folder.has(_IN_PROGRESS_FILE)
    if store.size <= max_size and min(last_write.values(), default=expiry) >= expiry and not was_interrupted:
        return
    sessions = {key: Session(workspace.state, key) for key in keys}
    last_use = {key: max(last_write[key], sessions[key].data.get("seen", 0.0)) for key in keys}
    live = [key for key in keys if key == current_session or sessions[key].is_live]
    ended = sorted(keys.difference(live), key=last_use.__getitem__)
    unexpired = [key for key in ended if last_use[key] >= expiry]
    if unexpired != ended or was_interrupted or (ended and store.size > max_size):
        _remove_sessions(store, keys, live, unexpired, max_size)


def _last_write(store: SnapshotStore, key: str) -> float:
    paths = (store.folder.file(f"refs/heads/{key}"), store.step_starts(key).path)
    return max([os.path.getmtime(path) for path in paths if os.path.exists(path)], default=0.0)


def _remove_sessions(
    store: SnapshotStore, keys: set[str], live: Sequence[str], unexpired: Sequence[str], max_size: float
) -> None:
    """Remove all sessions except the live ones, and the latest unexpired ones that fit in `max_size`."""
    import shutil

    import pygit2

    from hdr.snapshots.file_history import authors_table
    from hdr.snapshots.local_data.cleanup import remove_old_copies
    from hdr.snapshots.local_data.index import DataIndex

    store.prepare_for_writing()
    repository = pygit2.Repository(store.folder.path)
    sizes = _loose_object_sizes(store)
    needed: set[str] = set()
    kept: list[str] = []
    size = 0
    for key in (*live, *reversed(unexpired)):
        objects = _reachable_objects(repository, key, needed)
        objects_size = sum([sizes.get(id, 0) for id in objects])
        if key not in live and size + objects_size > max_size:
            break
        kept.append(key)
        needed |= objects
        size += objects_size
    # Everything that refers to an object is removed before the object is.
    store.folder.write_bytes(_IN_PROGRESS_FILE, b"")
    store.folder.remove(CACHE_FILE)
    store.log.replace([record for record in store.log.read() if record.session in kept])
    authors = authors_table(store)
    authors.rewrite(lambda contents: {id: key for id, key in contents.items() if key in kept})
    authors.save()
    for key in keys.difference(kept):
        shutil.rmtree(store.session_folder(key).path, ignore_errors=True)
        (store.folder / "refs/heads").remove(key)
        if f"refs/heads/{key}" in repository.references:
            repository.references.delete(f"refs/heads/{key}")
    if kept:
        store.point_head_at(kept[0])
    for id in sizes.keys() - needed:
        os.unlink(store.path_of(id))
    store.size = size
    store.save_size()
    remove_old_copies(store, DataIndex(store.workspace), 0)
    store.folder.remove(_IN_PROGRESS_FILE)


def _loose_object_sizes(store: SnapshotStore) -> dict[str, int]:
    objects = store.folder / "objects"
    ids = [start + rest for start in objects.names() if len(start) == 2 for rest in (objects / start).names()]
    return {id: size_on_disk(os.path.getsize(store.path_of(id))) for id in ids}


def _reachable_objects(repository: pygit2.Repository, key: str, known: set[str]) -> set[str]:
    """The objects of a session that are not in `known`."""
    import pygit2

    reference = repository.references.get(f"refs/heads/{key}")
    to_visit = [str(reference.target)] if reference else []
    found: set[str] = set()
    while to_visit:
        id = to_visit.pop()
        if id in found or id in known:
            continue
        found.add(id)
        try:
            item = repository.get(id)
        except (pygit2.GitError, OSError, ValueError):
            continue  # it is damaged, so what it refers to is already unreachable
        if isinstance(item, pygit2.Commit):
            to_visit += [str(item.tree_id), *map(str, item.parent_ids)]
        elif isinstance(item, pygit2.Tree):
            to_visit += [str(entry.id) for entry in item if entry.type_str == "tree"]
            found |= {str(entry.id) for entry in item if entry.type_str == "blob"} - known
    return found
