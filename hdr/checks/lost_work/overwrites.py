"""Finds the writes that would replace content of which neither Git nor hdr would keep a copy."""

import os
from collections.abc import Sequence

from hdr.effects.model import Effect
from hdr.gate.policy_data import SnapshotSettings
from hdr.losses.classify import loss_of
from hdr.snapshots.disk import FileCopier
from hdr.snapshots.git_store import SnapshotStore
from hdr.snapshots.local_data.index import DataIndex, version_of
from hdr.snapshots.local_data.saving import BEING_WRITTEN, NOT_SAVED_YET, why_no_room
from hdr.snapshots.model import is_stored
from hdr.util.paths import is_under
from hdr.workspace import Workspace
from hdr.worktree.file_stat import signature


def unsaved_overwrites(
    workspace: Workspace, settings: SnapshotSettings, writes: Sequence[Effect], session_key: str
) -> list[Effect]:
    found = []
    for write in [write for write in writes if write.path and is_under(write.path, workspace.root)]:
        clobber = Effect("write", write.path, name="clobber", by=write.by)
        clobber.change = write.change
        if why := _why_unsaved(workspace, settings, clobber, session_key):
            found.append(Effect("act", write.path, name="files.overwrite-unsaved", detail=why, by=write.by))
    return found


def _why_unsaved(workspace: Workspace, settings: SnapshotSettings, write: Effect, session_key: str) -> str:
    assert write.path
    store, status = SnapshotStore(workspace), os.stat(write.path)
    if not (why := FileCopier(store, settings, {}).reserve(status.st_size)):
        return ""
    kind = loss_of(write, workspace, session_key).kind
    if kind != "local-data":
        return why if kind in ("person", "unknown") else ""
    entry = DataIndex(workspace).entry(workspace.relative(write.path))
    if entry and entry[0] == signature(status) and entry[3] not in (NOT_SAVED_YET, BEING_WRITTEN):
        return "" if is_stored(version_of(entry)) else entry[3]
    return why_no_room(store, settings, status.st_size, is_new=not is_stored(version_of(entry)))
