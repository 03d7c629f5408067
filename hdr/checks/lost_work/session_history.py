"""What the recorded steps show about a file: which lines agents wrote, and where its content has gone."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from hdr.checks.lost_work.lines import MAX_TEXT_BYTES, Line, lines_of
from hdr.snapshots.copies import is_compressed
from hdr.snapshots.disk import Disk
from hdr.snapshots.file_history import content_of
from hdr.snapshots.git_store import ContentUnavailable, SnapshotStore
from hdr.snapshots.model import StepRecord, Version, content_id_of, is_stored, is_unsaved
from hdr.workspace import Workspace
from hdr.worktree.file_stat import without_change_time

_MAX_STEPS_OF_A_FILE = 40
_MAX_FILES_WITH_MOVED_LINES = 60


def content_key(version: Version) -> str:
    """It stays the same when the file is moved, even if the file is not saved."""
    return without_change_time(version.content_id) if is_unsaved(version) else version.content_id


class SessionHistory:
    def __init__(self, workspace: Workspace, session: str) -> None:
        self.store, self.disk = SnapshotStore(workspace), Disk(workspace.root)
        self._session = session
        self._lines: dict[str, list[Line] | None] = {}  # by content id
        self._replaced: dict[int, set[str]] = {}  # by a step's end, the contents that it replaced

    @cached_property
    def records(self) -> list[StepRecord]:
        """Those of all sessions, since agents of earlier ones may have written a file's lines."""
        return [record for record in self.store.log.read() if record.finished]

    @cached_property
    def _records_by_path(self) -> dict[str, list[StepRecord]]:
        by_path: dict[str, list[StepRecord]] = {}
        for record in self.records:
            for path in record.changes:
                by_path.setdefault(path, []).append(record)
        return by_path

    def size(self, path: str, version: Version | None) -> int:
        if version is None:
            return 0
        if is_unsaved(version):
            return int(version.content_id[1:].partition(":")[0] or 0)
        try:
            status = self.disk.try_stat(self.store.copies_folder.file(version.content_id))
            if status and not is_compressed(path, status.st_size):
                return status.st_size
            return len(content_of(self.store, path, version))
        except ContentUnavailable:
            return 0

    def lines(self, path: str, version: Version | None) -> list[Line] | None:
        """None if the version is binary, large or not saved."""
        if version is None:
            return []
        if version.content_id not in self._lines:
            try:
                is_small = not is_stored(version) or self.size(path, version) <= MAX_TEXT_BYTES
                lines = lines_of(content_of(self.store, path, version)) if is_small else None
            except ContentUnavailable:
                lines = None
            self._lines[version.content_id] = lines
        return self._lines[version.content_id]

    def lines_on_disk(self, path: str) -> list[Line]:
        try:
            status = self.disk.stat(path)
            is_small = status is not None and status.st_size <= MAX_TEXT_BYTES
            return (lines_of(self.disk.read(path, status)) if status and is_small else None) or []
        except OSError:
            return []

    def _earlier(self, path: str, record: StepRecord) -> list[StepRecord]:
        """The steps that changed a file before this one did."""
        records = self._records_by_path.get(path, [])
        ends = [number for number, each in enumerate(records) if each.ended == record.ended]
        return records[: ends[-1] if ends else None][-_MAX_STEPS_OF_A_FILE:]

    def _is_agents(self, path: str, earlier: StepRecord, record: StepRecord) -> bool:
        """Whether a step wrote what it left in a file. One with the same command is taken to have."""
        is_by_call = earlier.origin_of(path) == "call" or earlier.label == record.label
        if earlier.ended not in self._replaced:
            self._replaced[earlier.ended] = {content_key(old) for old, _ in earlier.changes.values() if old}
        new = earlier.changes[path][1]
        is_moved = new is not None and content_key(new) in self._replaced[earlier.ended]
        is_copied = new is not None and self._deleted_work.get(content_key(new), path) != path
        return is_by_call and not is_moved and not is_copied and not earlier.undoes

    @cached_property
    def _deleted_work(self) -> dict[str, str]:
        """By content, the first of a person's files that a step deleted."""
        deleted: dict[str, str] = {}
        for record in self.records:
            for path in record.persons_files:
                old, new = record.changes.get(path, (None, None))
                if old and not new:
                    deleted.setdefault(content_key(old), path)
        return deleted

    def is_made_by_same_command(self, path: str, record: StepRecord) -> bool:
        """Whether earlier runs of the step's command created the file, and nothing else has changed it."""
        if path not in record.changes:
            return False
        expected: Version | None = record.changes[path][0]
        for earlier in reversed(self._earlier(path, record)):
            old, new = earlier.changes[path]
            if earlier.label != record.label or new != expected or not self._is_agents(path, earlier, record):
                return False
            expected = old
        return expected is None

    def lines_by_agents(self, path: str, record: StepRecord) -> set[Line]:
        by_agents: set[Line] = set()
        others: set[Line] = set()
        for earlier in self._earlier(path, record):
            old, new = earlier.changes[path]
            others |= set(self.lines(path, old) or ()) - by_agents
            if self._is_agents(path, earlier, record):
                by_agents |= set(self.lines(path, new) or ()) - others
        return by_agents

    @cached_property
    def _session_changes(self) -> dict[str, tuple[Version | None, Version | None]]:
        """Each file before the session changed it and after, the last changed at the end."""
        changes: dict[str, tuple[Version | None, Version | None]] = {}
        for record in [record for record in self.records if record.session == self._session]:
            for path, (old, new) in record.changes.items():
                changes[path] = (changes.pop(path, (old, new))[0], new)
        return changes

    @cached_property
    def _paths_by_content(self) -> dict[str, set[str]]:
        paths: dict[str, set[str]] = {}
        for path, (old, new) in self._session_changes.items():
            if new and new != old:
                paths.setdefault(content_key(new), set()).add(path)
        return paths

    def is_at_other_path(self, path: str, version: Version) -> bool:
        """Whether the session has moved or copied a file's content to another file."""
        return any(other != path for other in self._paths_by_content.get(content_key(version), ()))

    @cached_property
    def _lines_gained(self) -> dict[str, Counter[Line]]:
        present = [(path, old, new) for path, (old, new) in self._session_changes.items() if new]
        return {
            path: Counter(self.lines(path, new) or ()) - Counter(self.lines(path, old) or ())
            for path, old, new in present[-_MAX_FILES_WITH_MOVED_LINES:]
        }

    def lines_gained_elsewhere(self, path: str, lines: Iterable[Line]) -> Counter[Line]:
        """Those of a file's lines that the session has added to other files."""
        wanted, gained = set(lines), Counter[Line]()
        for other, its_lines in self._lines_gained.items():
            if other != path:
                gained.update({line: its_lines[line] for line in wanted & its_lines.keys()})
        return gained

    def versions_after(self, path: str, step: int | None) -> Sequence[str]:
        """The content ids that later steps, such as an undo, have put at a path."""
        records = self._records_by_path.get(path, [])
        own = [
            n for n, record in enumerate(records) if (record.session, record.step) == (self._session, step)
        ]
        return [content_id_of(record.changes[path][1]) for record in records[own[-1] + 1 :]] if own else []
