"""The content of earlier versions, and what each file was before a session changed it."""

from __future__ import annotations

from stat import S_ISLNK

from hdr.repo import LFS_POINTER, GitError
from hdr.snapshots.disk import Disk
from hdr.snapshots.git_store import ContentUnavailable, SnapshotStore
from hdr.snapshots.model import (
    StepRecord,
    StoredVersion,
    Version,
    content_id_of,
    dump_version,
    is_stored,
    is_unsaved,
    load_version,
)
from hdr.state.session import Session
from hdr.state.tables import Table
from hdr.util.hints import Iterable, TypedDict
from hdr.workspace import Workspace


class _FileHistory(TypedDict):
    first: int  # when the first step that changed the file started
    original: StoredVersion  # the file before that step
    last: int  # the number of the last step that changed it
    before: StoredVersion  # the file before and after that step
    after: StoredVersion


def content_of(store: SnapshotStore, path: str, version: Version) -> bytes:
    """Raises `ContentUnavailable`. A version that only git has is run through the project's filters."""
    if is_stored(version):
        return store.get(version.content_id)
    if is_unsaved(version):
        raise ContentUnavailable(f"{path} was not saved")
    from hdr.snapshots.committed_files import object_reader

    _, id, objects = version.content_id.split(":", 2)
    options = ["blob"] if S_ISLNK(version.mode) else ["--filters", f"--path={path}"]
    try:
        content = object_reader(store.workspace, objects).git("cat-file", *options, id)
    except GitError as error:
        raise ContentUnavailable(f"git cannot give the earlier content of {path} ({error.message})") from None
    if content.startswith(LFS_POINTER):
        raise ContentUnavailable(
            f"git has only a pointer for {path}", hint="Run `git lfs fetch`, and try again."
        )
    return content


def _histories(store: SnapshotStore, session: str) -> Table[_FileHistory]:
    return Table(store.session_folder(session) / "changed")


def add_to_history(store: SnapshotStore, record: StepRecord) -> None:
    histories, step, start = _histories(store, record.session), record.step, record.started
    for path, pair in record.changes.items():
        old, new = map(dump_version, pair)
        history: _FileHistory = {"first": start, "original": old, "last": step, "before": old, "after": new}
        if (known := histories.get(path)) and known["first"] <= start:
            history["first"], history["original"] = known["first"], known["original"]
        histories[path] = history
    histories.save()


def contents_before_step(
    workspace: Workspace, session: Session, number: int, paths: Iterable[str]
) -> dict[str, bytes | None]:
    """The files before the step that has just changed them: None if absent, and no entry if unknown."""
    store = SnapshotStore(workspace)
    histories = _histories(store, session.key)
    contents = {}
    for path in paths:
        if (known := histories.get(path)) and known["last"] == number:
            version = load_version(known["before"])
            try:
                contents[path] = content_of(store, path, version) if version else None
            except ContentUnavailable:
                continue
    return contents


def changed_back(workspace: Workspace, session: Session, paths: Iterable[str]) -> set[str]:
    """Those of the paths that the session changed, and later changed back to their original version."""
    histories = _histories(SnapshotStore(workspace), session.key)
    changed = {path: known for path in paths if (known := histories.get(path))}
    return {path for path, known in changed.items() if known["after"] == known["original"]}


def still_changed(workspace: Workspace, session: Session) -> list[str]:
    """The project's files that the session changed, and that now differ from their original content."""
    disk = Disk(workspace.root)
    histories = _histories(SnapshotStore(workspace), session.key).items()
    originals = {path: load_version(known["original"]) for path, known in histories if path[0] != "/"}
    return sorted(path for path in originals if not disk.has_content(path, [content_id_of(originals[path])]))
