"""Removes the copies of local data, and the records of its changes, that are no longer needed."""

from __future__ import annotations

import os

from hdr.snapshots.git_store import SnapshotStore, size_on_disk
from hdr.snapshots.local_data.index import DataIndex
from hdr.snapshots.model import content_id_of
from hdr.state import tables
from hdr.state.notices import OpenNotices

NEEDED_COPIES = "copies"  # in a notice's details: the content ids that must stay while it is open


def forget_old_changes(store: SnapshotStore, index: DataIndex) -> None:
    index.forget_changes_before(min([*_open_positions(store), index.latest_change()]))


def remove_old_copies(store: SnapshotStore, index: DataIndex, bytes_wanted: float) -> None:
    """Remove the copies that no step refers to, and then the oldest ones until `bytes_wanted` are free.

    These always stay: current versions, those from before a step that is open, and those of lost work.
    """
    folder = store.copies_folder
    if not (statuses := {id: os.stat(folder.file(id)) for id in folder.names()}):
        return
    stored = DataIndex(store.workspace)  # `index` may be part-way through an update
    needed = {entry[2] for each in (index, stored) for _, entry in each.all_entries()}
    for position in _open_positions(store):
        if earlier := index.state_at(position):
            needed |= {entry[2] for entry in earlier.files.values() if entry}
    for notice in OpenNotices(store.workspace.tree_state).all():
        needed.update(notice.details.get(NEEDED_COPIES, ()))
    last_use: dict[str, int] = {}
    originals: dict[tuple[str, str], str] = {}  # by session and path; `hdr undo --all` needs these
    for number, record in enumerate(store.log.read(), start=1):
        for path, (old, _) in record.changes.items():
            originals.setdefault((record.session, path), content_id_of(old))
        versions = [*record.database_files.values(), *[v for pair in record.changes.values() for v in pair]]
        last_use |= {content_id_of(version): number for version in versions}
    store.copies_size = sum([size_on_disk(status.st_size) for status in statuses.values()])
    kept_longest = set(originals.values())
    for id in sorted(statuses.keys() - needed, key=lambda id: (id in kept_longest, last_use.get(id, 0))):
        if id in last_use and bytes_wanted <= 0:
            break
        folder.remove(id)
        store.copies_size -= size_on_disk(statuses[id].st_size)
        bytes_wanted -= size_on_disk(statuses[id].st_size)
    store.save_size()


def _open_positions(store: SnapshotStore) -> set[int]:
    folders = [store.step_starts(session) for session in (store.folder / "sessions").names()]
    starts = [tables.load(folder, name) for folder in folders for name in folder.names()]
    return {start["data_position"][1] for start in starts if start.get("data_position")}
