"""The bytes of earlier versions, and what a file was before a session first changed it."""

from __future__ import annotations

import os
from stat import S_ISLNK

from hdr.repo import GitError
from hdr.snapshots.disk import Disk
from hdr.snapshots.model import is_stored, is_unsaved, name_of
from hdr.snapshots.store import Missing, Store
from hdr.snapshots.table import Table
from hdr.util.paths import read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from hdr.snapshots.model import Record, Version
    from hdr.state.session import Session
    from hdr.workspace import Workspace

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def content_of(workspace: Workspace, store: Store, path: str, version: Version) -> bytes:
    """Raises `Missing`. A version that git holds is run through the project's filters."""
    if is_stored(version):
        return store.get(version[1])
    if is_unsaved(version):
        raise Missing(f"{path} was not saved")
    from hdr.snapshots.commits import object_reader

    _, id, objects = version[1].split(":", 2)
    how = ["blob"] if S_ISLNK(version[0]) else ["--filters", f"--path={path}"]
    try:
        content = object_reader(workspace, objects).git("cat-file", *how, id)
    except GitError as error:
        raise Missing(f"git cannot give the earlier content of {path} ({error.message})") from None
    if content.startswith(_LFS_POINTER):
        raise Missing(f"git has only a pointer for {path}", hint="Run `git lfs fetch`, and try again.")
    return content


def _changed_files(store: Store, session: str) -> Table:
    """By path: its `first` change's start and the `original`; its `last` step, `before` and `after`."""
    return Table(store.of_session(session) / "changed")


def note_changes(store: Store, record: Record) -> None:
    changed = _changed_files(store, record.session)
    for path, (old, new) in record.changes.items():
        known = changed.get(path)
        if known is None or known["first"] > record.started:
            known = {"first": record.started, "original": old}
        changed[path] = {**known, "last": record.step, "before": old, "after": new}
    changed.save()


def original(workspace: Workspace, session: Session, path: str) -> bytes | None:
    """A file before the session first changed it, or else as it is now. None: it was absent."""
    store = Store(workspace)
    known = _changed_files(store, session.key).get(path)
    if known is None:
        return read_bytes(os.path.join(workspace.root, path))
    return content_of(workspace, store, path, known["original"]) if known["original"] else None


def before_step(
    workspace: Workspace, session: Session, number: int, paths: Iterable[str]
) -> dict[str, bytes | None]:
    """Files as they were before the step that has just changed them. What is unknown is left out."""
    store = Store(workspace)
    changed = _changed_files(store, session.key)
    contents = {}
    for path in paths:
        if (known := changed.get(path)) and known["last"] == number:
            try:
                contents[path] = (
                    content_of(workspace, store, path, known["before"]) if known["before"] else None
                )
            except Missing:
                continue
    return contents


def changed_back(workspace: Workspace, session: Session, paths: Iterable[str]) -> set[str]:
    """Those of the paths that the session itself left as it found them."""
    changed = _changed_files(Store(workspace), session.key)
    found = {path: known for path in paths if (known := changed.get(path))}
    return {path for path, known in found.items() if known.get("after", ()) == known["original"]}


def net_changed(workspace: Workspace, session: Session) -> list[str]:
    """The project's files that the session changed, and that are not back as they were."""
    disk = Disk(workspace.root)
    changed = _changed_files(Store(workspace), session.key).items()
    return sorted(
        path
        for path, known in changed
        if not path.startswith("/") and not disk.holds(path, [name_of(known["original"])])
    )
