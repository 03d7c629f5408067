"""What a step did to local data, in the terms in which `comparison` compares two snapshots."""

from __future__ import annotations

from hdr.harnesses import is_editor_or_harness_state
from hdr.snapshots.disk import Disk
from hdr.snapshots.local_data.index import Position, version_of
from hdr.snapshots.local_data.listing import NOT_LISTED_YET, TOO_MANY_FILES
from hdr.snapshots.local_data.watch import LocalData
from hdr.snapshots.model import UNLISTED_AND_CHANGED, UNLISTED_AND_GONE, DataChanges, is_unsaved


def changes_since(data: LocalData, position: Position, disk: Disk) -> DataChanges:
    """`data` is up to date."""
    changes = DataChanges()
    if (earlier := data.state_at(position)) is None:
        changes.unseen = dict.fromkeys(data.places, "hdr's record of it was lost during the call")
        return changes
    for path, old in earlier.files.items():
        new = data.index.entry(path)
        # An editor that is open writes there during any call, so only a deletion counts.
        if new is None or not is_editor_or_harness_state(path):
            changes.before[path] = version_of(old)
            if new:
                changes.after[path] = version_of(new)
            if old and is_unsaved(version_of(old)):
                changes.why_unsaved[path] = old[3]
    changes.folders = {
        path: mode for path, mode in earlier.folders.items() if mode or not is_editor_or_harness_state(path)
    }
    for folder, why in earlier.unlisted.items():
        if not disk.folder_mode(folder):
            changes.unseen[folder] = UNLISTED_AND_GONE
        elif why in (TOO_MANY_FILES, NOT_LISTED_YET):
            changes.unseen[folder] = UNLISTED_AND_CHANGED
    return changes
