"""Reads versions of a SQLite database. It opens only copies, never a database in the project."""

import fcntl
import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from urllib.parse import quote

from hdr.path_kinds import database_files
from hdr.snapshots.copies import blob_id_of_file, copy_file
from hdr.snapshots.file_history import content_of
from hdr.snapshots.git_store import ContentUnavailable, SnapshotStore
from hdr.snapshots.model import StepRecord, Version, is_stored

# The version of a database and of each of its logs, in the order of `database_files`.
DatabaseState = Mapping[str, Version | None]

_HEADER = b"SQLite format 3\0"
_HEADER_BYTES = 100  # it holds counters that differ between databases of equal content
_LOCK_OFFSET, _LOCK_BYTES = 0x40000000, 512  # where SQLite's connections put their locks
_MAX_COUNTING_SECONDS = 2.0


def states_around(record: StepRecord, path: str) -> tuple[DatabaseState, DatabaseState]:
    """A database before and after a step that changed one of its files."""
    pairs = {
        file: record.changes.get(file) or (record.database_files.get(file),) * 2
        for file in database_files(path)
    }
    return {file: pair[0] for file, pair in pairs.items()}, {file: pair[1] for file, pair in pairs.items()}


def is_database_file(path: str) -> bool:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return file.read(len(_HEADER)) == _HEADER
    except OSError:
        return False


def is_database(store: SnapshotStore, path: str, version: Version | None) -> bool:
    if version and is_stored(version) and store.copies_folder.has(version.content_id):
        return is_database_file(store.copies_folder.file(version.content_id))
    try:
        return version is not None and content_of(store, path, version).startswith(_HEADER)
    except ContentUnavailable:
        return False


def is_in_use(path: str) -> bool:
    """Whether a program holds a lock on the database. In WAL mode every open connection does."""
    try:
        with open(path, "r+b") as file:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, _LOCK_BYTES, _LOCK_OFFSET)
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False


def row_counts(store: SnapshotStore, state: DatabaseState | str) -> dict[str, int] | None:
    """By table. None if the database is damaged or not saved, or if counting takes too long."""
    until = time.monotonic() + _MAX_COUNTING_SECONDS
    tables = "select name from sqlite_master where type = 'table' and rootpage and name not glob 'sqlite_*'"
    try:
        with _single_file(store, state) as path:
            uri = f"file:{quote(os.fsencode(path))}?immutable=1"
            with closing(sqlite3.connect(uri, uri=True)) as database:
                database.set_progress_handler(lambda: time.monotonic() > until, 10_000)
                names = {name: name.replace('"', '""') for (name,) in database.execute(tables).fetchall()}
                return {
                    name: database.execute(f'select count(*) from "{quoted}"').fetchone()[0]
                    for name, quoted in names.items()
                }
    except (sqlite3.Error, ContentUnavailable, OSError):
        return None


def content_digest(store: SnapshotStore, state: DatabaseState | str) -> str | None:
    """The same for two states that differ only in how much of the log has been moved into the database.

    `state` may be the absolute path of a database. None if it cannot be read.
    """
    try:
        with _single_file(store, state) as path, open(path, "rb") as file:
            file.seek(_HEADER_BYTES)
            return blob_id_of_file(file, max(0, os.path.getsize(path) - _HEADER_BYTES))
    except (sqlite3.Error, ContentUnavailable, OSError):
        return None


@contextmanager
def _single_file(store: SnapshotStore, state: DatabaseState | str) -> Iterator[str]:
    """The path of a copy with its logs applied. It must not be changed."""
    sources: list[str | bytes | None]
    if isinstance(state, str):
        sources = [file if os.path.isfile(file) else None for file in database_files(state)]
    else:
        sources = [version and _source_of(store, file, version) for file, version in state.items()]
        if isinstance(sources[0], str) and not any(sources[1:]):
            yield sources[0]
            return
    with tempfile.TemporaryDirectory(prefix="hdr-database-") as folder:
        for copy, source in zip(database_files(f"{folder}/copy"), sources, strict=True):
            if isinstance(source, str):
                with open(source, "rb") as original:
                    copy_file(original, copy)
            elif source is not None:
                with open(copy, "wb") as file:
                    file.write(source)
        with closing(sqlite3.connect(f"{folder}/copy")) as database:
            database.execute("pragma synchronous = off")
            database.execute("select count(*) from sqlite_master").fetchall()
        yield f"{folder}/copy"


def _source_of(store: SnapshotStore, path: str, version: Version) -> str | bytes:
    """The path of a version's plain copy, or else its content."""
    if is_stored(version) and store.copies_folder.has(version.content_id):
        return store.copies_folder.file(version.content_id)
    return content_of(store, path, version)
