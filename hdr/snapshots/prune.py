"""Keeping the store within its age and size. A session goes whole, and a live one never."""

from __future__ import annotations

import os
import time

from hdr.snapshots.disk import MEGABYTE
from hdr.snapshots.store import LATEST, Store, disk_bytes
from hdr.state.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    import pygit2

    from hdr.workspace import Workspace

_DAY = 86400
_CROWDED = 0.75  # of the store's cap: a new session needs room
_UNSWEPT = "unswept"  # is there from the first removal until the objects are gone too


def prune(workspace: Workspace, settings: Mapping[str, Any], *, spare: str = "") -> None:
    """`spare` is a session that is live, whatever it has saved of itself so far."""
    store = Store(workspace)
    keys = {*(store.folder / "sessions").names(), *(store.folder / "refs/heads").names()}
    oldest = time.time() - settings["keep_days"] * _DAY
    room = settings["max_store_mb"] * MEGABYTE * _CROWDED
    used = {key: _last_use(store, key) for key in keys}
    if store.size <= room and min(used.values(), default=oldest) >= oldest and not store.folder.has(_UNSWEPT):
        return
    sessions = {key: Session(workspace.state, key) for key in keys}
    seen = {key: max(used[key], session.data.get("seen", 0.0)) for key, session in sessions.items()}
    ended = sorted([key for key in keys if key != spare and not sessions[key].is_live], key=seen.__getitem__)
    expired = [key for key in ended if seen[key] < oldest]
    if expired or store.folder.has(_UNSWEPT) or (ended and store.size > room):
        _remove(store, [key for key in keys if key not in ended], ended[len(expired) :], keys, room)


def _last_use(store: Store, key: str) -> float:
    paths = (store.folder.file(f"refs/heads/{key}"), store.of_session(key).file("open"))
    return max([os.path.getmtime(path) for path in paths if os.path.exists(path)], default=0.0)


def _remove(store: Store, live: Sequence[str], ended: Sequence[str], keys: set[str], room: float) -> None:
    """Keep the live sessions, and of the `ended` ones the latest that fit."""
    import shutil

    import pygit2

    from hdr.snapshots.authorship import authors_table
    from hdr.snapshots.ledger import Ledger

    store.make()
    repository = pygit2.Repository(store.folder.path)
    sizes = _loose_objects(store)
    needed: set[str] = set()
    kept: list[str] = []
    size = 0
    for key in (*live, *reversed(ended)):
        more = _reachable(repository, key, needed)
        more_size = sum([sizes.get(id, 0) for id in more])
        if key not in live and size + more_size > room:
            break
        kept.append(key)
        needed |= more
        size += more_size
    # Whatever names an object goes before the object does.
    store.folder.write_bytes(_UNSWEPT, b"")
    store.folder.remove(LATEST)
    ledger = Ledger(store)
    ledger.replace([record for record in ledger.records() if record.session in kept])
    authors = authors_table(store)
    authors.rewrite(lambda contents: {name: key for name, key in contents.items() if key in kept})
    authors.save()
    for key in keys.difference(kept):
        shutil.rmtree(store.of_session(key).path, ignore_errors=True)
        (store.folder / "refs/heads").remove(key)
        if f"refs/heads/{key}" in repository.references:
            repository.references.delete(f"refs/heads/{key}")
    if kept:
        store.show_session(kept[0])
    for id in sizes.keys() - needed:
        os.unlink(store.path_of(id))
    store.save_size(size)
    store.folder.remove(_UNSWEPT)


def _loose_objects(store: Store) -> dict[str, int]:
    objects = store.folder / "objects"
    ids = [start + rest for start in objects.names() if len(start) == 2 for rest in (objects / start).names()]
    return {id: disk_bytes(os.path.getsize(store.path_of(id))) for id in ids}


def _reachable(repository: pygit2.Repository, key: str, known: set[str]) -> set[str]:
    """The objects of a session that are not `known` yet."""
    import pygit2

    reference = repository.references.get(f"refs/heads/{key}")
    waiting = [str(reference.target)] if reference else []
    found: set[str] = set()
    while waiting:
        id = waiting.pop()
        if id in found or id in known:
            continue
        found.add(id)
        try:
            item = repository.get(id)
        except (pygit2.GitError, OSError, ValueError):
            continue  # damaged: what lies under it is beyond reach already
        if isinstance(item, pygit2.Commit):
            waiting += [str(item.tree_id), *map(str, item.parent_ids)]
        elif isinstance(item, pygit2.Tree):
            waiting += [str(entry.id) for entry in item if entry.type_str == "tree"]
            found |= {str(entry.id) for entry in item if entry.type_str == "blob"} - known
    return found
