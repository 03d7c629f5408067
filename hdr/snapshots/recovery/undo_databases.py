"""Undo takes back a SQLite database and its logs together or not at all: any mix of them is corrupt."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from hdr.path_kinds import database_files
from hdr.snapshots import databases
from hdr.snapshots.databases import DatabaseState
from hdr.snapshots.disk import Disk
from hdr.snapshots.git_store import ContentUnavailable, SnapshotStore
from hdr.snapshots.model import StepRecord, Version, VersionPair, content_id_of, is_stored, is_unsaved


@dataclass
class DatabaseUndo:
    files: list[str]
    changes: dict[str, VersionPair] = field(default_factory=dict)  # each file's current and wanted version
    why_not: str = ""


def plan_databases(
    store: SnapshotStore,
    records: Sequence[StepRecord],
    paths: Iterable[str],
    current_version: Callable[[str], Version | None],
) -> list[DatabaseUndo]:
    """One plan for each database that has a file among `paths`, which the records have changed."""
    disk, plans = Disk(store.workspace.root), []
    for database in sorted({database_files(path)[0] for path in paths}):
        files = database_files(database)
        its_records = [record for record in records if any(file in record.changes for file in files)]
        states = [databases.states_around(record, database) for record in its_records]
        has_log = any(state[log] for pair in states for state in pair for log in files[1:])
        if not has_log and not any(map(disk.try_stat, files[1:])):
            continue  # it is a single file, like any other
        versions = [state[database] for pair in states for state in pair]
        absolute = disk.absolute(database)
        if databases.is_database_file(absolute) or any(
            databases.is_database(store, database, v) for v in versions
        ):
            plan = DatabaseUndo(files)
            try:
                current = {file: current_version(file) for file in files}
                plan.why_not = _why_not(store, absolute, states, current)
            except OSError as error:
                plan.why_not = f"it cannot be read: {error.strerror}"
            if not plan.why_not:
                wanted = states[0][0]
                plan.changes = {
                    file: (current[file], wanted[file]) for file in files if current[file] != wanted[file]
                }
            plans.append(plan)
    return plans


def _why_not(
    store: SnapshotStore, path: str, states: list[tuple[DatabaseState, DatabaseState]], current: DatabaseState
) -> str:
    wanted, last = states[0][0], states[-1][1]
    if current == wanted:
        return ""
    if any(is_unsaved(wanted[file]) for file in wanted):
        return "not all of the database's files were saved"
    if any(map(is_unsaved, current.values())):
        return "the database cannot be set aside first: it is too large"
    if databases.is_in_use(path):
        return "a program has the database open; end that program, and undo again"
    for (_, after), (before, _) in zip(states, states[1:], strict=False):  # noqa: RUF007
        if after != before and not _have_same_content(store, after, before):
            return "the database was also changed between the steps"
    # An undo that was interrupted leaves some files as they were wanted.
    is_as_left = all(current[file] in (last[file], wanted[file]) for file in current)
    if not is_as_left and not _have_same_content(store, last, path):
        return "the database was changed later"
    try:
        for version in filter(is_stored, wanted.values()):
            store.get(content_id_of(version))
    except ContentUnavailable:
        return "a copy of one of the database's files is missing"
    return ""


def _have_same_content(store: SnapshotStore, one: DatabaseState, other: DatabaseState | str) -> bool:
    digest = databases.content_digest(store, one)
    return digest is not None and digest == databases.content_digest(store, other)
