"""Whose uncommitted work a file is: an agent's, or a person's.

A table maps each path to the last few contents that agents left there, each with its session. A
content enters it only if nothing of a person's went into it. The table also lists each content of a
person's that a step displaced, so that it is known again under another name.
"""

from __future__ import annotations

import os

from hdr.repo import GitError, WorkTree, find_root
from hdr.snapshots.disk import Disk
from hdr.snapshots.model import is_stored, is_within, name_of
from hdr.snapshots.store import Store, blob_id
from hdr.snapshots.table import Table
from hdr.state.session import Session
from hdr.worktree.calls import OpenCalls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from hdr.snapshots.model import Record, Snapshot, Version
    from hdr.workspace import Workspace

_MOST_CONTENTS = 8
_EMPTY = blob_id(b"")
_DISPLACED = "\0"  # no path begins so


def authors_table(store: Store) -> Table:
    return Table(store.folder / "authors")


class _Authors:
    def __init__(self, workspace: Workspace, store: Store, session: str) -> None:
        self.table = authors_table(store)
        self._state = workspace.state
        self._counts = {session: True}

    def contents(self, path: str) -> list[str]:
        """What this session, or one that has ended, left at a path."""
        return [name for name, key in self.table.get(path, {}).items() if self._is_ours(key)]

    def _is_ours(self, key: str) -> bool:
        if key not in self._counts:
            self._counts[key] = not Session(self._state, key).is_live
        return self._counts[key]


def agent_made(workspace: Workspace, session_key: str, paths: Iterable[str]) -> set[str]:
    """Those of the paths that were clean or absent before, and hold what an agent left there."""
    store, disk = Store(workspace), Disk(workspace.root)
    authors = _Authors(workspace, store, session_key)
    left = {path: contents for path in paths if (contents := authors.contents(path))}
    altered = {path for path, contents in left.items() if not disk.holds(path, contents)}
    return left.keys() - (altered and altered - _being_written(workspace, session_key))


def _being_written(workspace: Workspace, session_key: str) -> set[str]:
    """The files that a session's background calls named and may still be filling, such as a server's log."""
    calls = OpenCalls(Session(workspace.state, session_key)).all() if session_key else []
    return {workspace.relative(path) for call in calls if call.launched for path in call.step.targets}


def note_authors(
    workspace: Workspace, store: Store, record: Record, before: Snapshot, *, from_stash: bool
) -> None:
    """Credit a step's changes to its session, unless a person's work may be in them."""
    authors = _Authors(workspace, store, record.session)
    table, changes = authors.table, record.changes
    doubtful = {
        path: old
        for path, (old, _) in changes.items()
        if old and (path in before.files or not old[0]) and path not in before.converted
        if old[1] not in authors.contents(path)
    }
    persons = {
        path: doubtful[path] for path in doubtful.keys() - _committed(workspace, store, before, doubtful)
    }
    for _, name in persons.values():
        if name != _EMPTY:
            table[_DISPLACED + name] = {name: record.session}
    arrived = {new[1] for _, new in changes.values() if new}
    # A person's file went away and is nowhere as it was: any new content may be made from it.
    is_mixed = any(
        changes[path][1] is None and name not in arrived and not is_within(path, before.ignored)
        for path, (_, name) in persons.items()
    )
    harmless = {old[1] for path, (old, _) in changes.items() if old and path not in persons}
    for path, (_, new) in changes.items():
        name = name_of(new)
        if path in persons or record.unsure or from_stash or _DISPLACED + name in table:
            continue
        if not (is_mixed and new and name not in harmless):
            earlier = [item for item in table.get(path, {}).items() if item[0] != name]
            table[path] = dict([*earlier[1 - _MOST_CONTENTS :], (name, record.session)])
    table.save()


def _committed(
    workspace: Workspace, store: Store, before: Snapshot, files: Mapping[str, Version]
) -> set[str]:
    """Those of the files whose bytes were their commit's, line endings aside."""
    names: dict[str, dict[str, str]] = {}
    for path in [path for path, version in files.items() if is_stored(version)]:
        absolute = os.path.join(workspace.root, path)
        if root := find_root(os.path.dirname(absolute)):
            repository = before.repositories.get(
                workspace.relative(root) if root != workspace.root else "", {}
            )
            name = f"{repository.get('head', 'HEAD')}:./{os.path.relpath(absolute, root)}"
            if repository.get("head", "HEAD"):
                names.setdefault(root, {})[path] = name
    clean = set()
    for root, wanted in names.items():
        try:
            blobs = (
                workspace.require_tree() if root == workspace.root else WorkTree(root, workspace.environ)
            ).blobs(wanted.values())
        except GitError:
            continue
        for path, name in wanted.items():
            if (blob := blobs[name]) is not None:
                saved = store.get(files[path][1])
                if blob in (saved, saved.replace(b"\r\n", b"\n")):
                    clean.add(path)
    return clean
