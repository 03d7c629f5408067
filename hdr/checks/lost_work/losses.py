"""Finds the work and the local data that one step made disappear.

After a call whose end hdr did not see, dropped lines count only in a file that the call names, since a person
may have edited the others.
"""

import os
import time
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from stat import S_ISREG
from typing import Literal

from hdr.checks.lost_work import kinds
from hdr.checks.lost_work.lines import Line, dropped_lines, lines_of, persons_lines
from hdr.checks.lost_work.session_history import SessionHistory
from hdr.path_kinds import database_files, is_dotenv, is_dotenv_template, is_written_by_hand
from hdr.repo import GitError, WorkTree, find_root
from hdr.snapshots import databases
from hdr.snapshots.git_store import blob_id
from hdr.snapshots.model import UNKNOWN, StepRecord, Version, is_unsaved
from hdr.util.paths import is_within
from hdr.worktree.movement import read_reflog

_MANY_ROWS = 10
_MAX_READING_SECONDS = 4.0  # after this, only sizes are compared
_MAX_COMMITS = 8
_ARCHIVE_ENDINGS = (".gz", ".xz", ".bz2", ".zst", ".zip", ".tgz", ".tar", ".7z", ".gpg", ".age")


@dataclass
class LostFile:
    path: str
    # `changed` is for a file that was not saved.
    how: Literal["deleted", "shrunk", "reverted", "replaced", "lines", "rows", "changed"]
    version: Version  # before the step
    count: int = 0  # of lines or rows
    lines: list[int] = field(default_factory=list)  # the positions of the person's lines that are gone
    rows: dict[str, int] = field(default_factory=dict)  # of each table before the step


def rows_lost(before: Mapping[str, int], after: Mapping[str, int]) -> int:
    """The rows of the tables that lost most of theirs, or 0 if they went to a new table.

    A few rows count only if their table is gone, or they were half of all.
    """
    lost = sum(count - after.get(name, 0) for name, count in before.items() if 2 * after.get(name, 0) < count)
    in_new_tables = sum(count for name, count in after.items() if name not in before)
    lost = max(0, lost - in_new_tables)
    is_dropped = any(count and name not in after for name, count in before.items())
    return lost if is_dropped or lost >= _MANY_ROWS or 2 * lost >= sum(before.values()) else 0


class LossFinder:
    """`is_whole_write`: the call wrote the files itself, so no program has merely generated them anew."""

    def __init__(self, history: SessionHistory, record: StepRecord, *, is_whole_write: bool) -> None:
        self._history, self._record, self._is_whole_write = history, record, is_whole_write
        self._workspace = history.store.workspace
        self._until = time.monotonic() + _MAX_READING_SECONDS
        self._ignored: Container[str] = ()
        self._committed: dict[str, list[bytes]] = {}

    def find(self, paths: Sequence[str], ignored: Container[str]) -> list[LostFile]:
        """`paths` held a person's work before the step."""
        self._ignored = ignored
        paths = [path for path in paths if self._may_be_work(path)]
        self._committed = self._committed_contents([database_files(p)[0] for p in paths if p not in ignored])
        losses: dict[str, LostFile] = {}
        databases_seen: dict[str, bool] = {}
        for path in paths:
            database = database_files(path)[0]
            if database not in databases_seen:
                databases_seen[database] = self._judge_database(database, losses)
            if not databases_seen[database] and (loss := self._loss_of_file(path)):
                losses[path] = loss
        return [loss for path, loss in losses.items() if not self._is_kept_elsewhere(loss)]

    def _may_be_work(self, path: str) -> bool:
        (old, new), is_ignored = self._record.changes[path], path in self._ignored
        if old and (old == UNKNOWN or not S_ISREG(old.mode) or (new and new.content_id == old.content_id)):
            return False
        return not kinds.is_regenerated(self._workspace.root, database_files(path)[0], is_ignored=is_ignored)

    def _judge_database(self, path: str, losses: dict[str, LostFile]) -> bool:
        """Whether the path is a SQLite database whose rows can be counted. Its loss, if any, is added."""
        store, (before, after) = self._history.store, databases.states_around(self._record, path)
        version = before[path]
        if not version or not databases.is_database(store, path, version) or time.monotonic() > self._until:
            return False
        if version.content_id in map(blob_id, self._committed.get(path, [])) and not any(
            [*before.values()][1:]
        ):
            return True
        if (rows := databases.row_counts(store, before)) is None:
            return False
        is_saved = not any(map(is_unsaved, after.values()))
        if after[path] is None:
            rows_now: dict[str, int] | None = {}
        else:
            rows_now = databases.row_counts(store, after if is_saved else self._history.disk.absolute(path))
        if rows_now is None and databases.is_database_file(self._history.disk.absolute(path)):
            return False
        if count := rows_lost(rows, rows_now or {}):
            losses[path] = LostFile(path, "rows" if after[path] else "deleted", version, count, rows=rows)
        return True

    def _loss_of_file(self, path: str) -> LostFile | None:
        old, new = self._record.changes[path]
        history, committed = self._history, self._committed.get(path, [])
        if old is None:
            return None
        if is_unsaved(old):
            return LostFile(path, "changed" if new else "deleted", old)
        if database_files(path)[0] != path and history.disk.try_stat(database_files(path)[0]):
            return None  # a database's log comes and goes
        if old.content_id in map(blob_id, committed) or (not committed and kinds.is_in_output_folder(path)):
            return None
        if new and self._is_replaced_by_other_file(path, old, new):
            return LostFile(path, "replaced", old)
        is_hand_written = (
            is_written_by_hand(path) if path in self._ignored else bool(committed) or not kinds.is_data(path)
        )
        by_lines = self._is_whole_write or is_hand_written or (new is None and path not in self._ignored)
        if by_lines and time.monotonic() < self._until:
            old_lines, new_lines = history.lines(path, old), history.lines(path, new)
            if old_lines and new_lines is not None:
                return self._loss_of_lines(path, old, old_lines, new_lines)
        if new and new.content_id in map(blob_id, committed):
            return LostFile(path, "reverted", old)
        size = history.size(path, old)
        if size and 2 * history.size(path, new) < size:
            return LostFile(path, "shrunk" if new else "deleted", old)
        return None

    def _is_replaced_by_other_file(self, path: str, old: Version, new: Version) -> bool:
        """Whether a person's other file was moved over it, or a template copied over their settings."""
        history, folder = self._history, os.path.dirname(path)
        if new.content_id in self._moved_contents:
            others = [os.path.basename(other) for other in self._moved_contents[new.content_id]]
            # `a.txt.new` or `a.bak` is a version of the same file, which is judged by its lines.
            return history.size(path, old) > 0 and _stem(path) not in map(_stem, others)
        if not is_dotenv(path):
            return False
        _, _, names = next(os.walk(history.disk.absolute(folder)), ("", [], []))
        names = list(filter(is_dotenv_template, names))
        if not any(history.disk.has_content(os.path.join(folder, name), [new.content_id]) for name in names):
            return False
        kept = {*(history.lines(path, new) or ()), *history.lines_by_agents(path, self._record)}
        return not kept.issuperset(history.lines(path, old) or ())

    @cached_property
    def _moved_contents(self) -> dict[str, list[str]]:
        """By content id, a person's files that are gone from their paths."""
        moved: dict[str, list[str]] = {}
        for path in self._record.persons_files:
            old, new = self._record.changes[path]
            if old and not new:
                moved.setdefault(old.content_id, []).append(path)
        return moved

    def _loss_of_lines(
        self, path: str, version: Version, old: list[Line], new: list[Line]
    ) -> LostFile | None:
        history, committed = self._history, Counter[Line]()
        for content in self._committed.get(path, []):
            committed |= Counter(lines_of(content) or ())
        is_deleted = self._record.changes[path][1] is None
        if is_deleted:
            new = [line for other in self._renamed_to(path) for line in history.lines_on_disk(other)]
        if not Counter(old) - (Counter(new) | committed):
            return None  # most calls end here, before any earlier step is read
        own = persons_lines(old, committed, history.lines_by_agents(path, self._record))
        dropped = dropped_lines(old, new, own, committed, history.lines_gained_elsewhere(path, old))
        if not dropped or (is_deleted and 2 * len(dropped) < len(own)):
            return None
        return LostFile(path, "deleted" if is_deleted else "lines", version, len(dropped), dropped)

    @cached_property
    def _added(self) -> dict[str, list[str]]:
        """The step's new files, by their name up to its first dot."""
        added: dict[str, list[str]] = {}
        for path in [path for path, (old, _) in self._record.changes.items() if old is None]:
            added.setdefault(_stem(path), []).append(path)
        return added

    def _renamed_to(self, path: str) -> list[str]:
        return self._added.get(_stem(path), [])[:_MAX_COMMITS]

    @cached_property
    def _archived(self) -> set[str]:
        """The paths after which a new archive is named: `data` for `data.tar.gz`."""
        names = set()
        for path in [path for paths in self._added.values() for path in paths]:
            while path.endswith(_ARCHIVE_ENDINGS):
                names.add(path := path.rpartition(".")[0])
        return names

    def _is_kept_elsewhere(self, loss: LostFile) -> bool:
        path, history = loss.path, self._history
        is_moved = history.is_at_other_path(path, loss.version)
        is_unpacked = path.endswith(_ARCHIVE_ENDINGS) and path.rpartition(".")[0] in self._record.changes
        is_archived = loss.how == "deleted" and (is_unpacked or is_within(path, self._archived))
        return is_moved or is_archived or history.is_made_by_same_command(path, self._record)

    def _committed_contents(self, paths: Sequence[str]) -> dict[str, list[bytes]]:
        """What each file is in the commits that were checked out during the step."""
        by_root: dict[str, list[str]] = {}
        for path in paths:
            root = find_root(os.path.dirname(f"{self._workspace.root}/{path}")) or self._workspace.root
            by_root.setdefault(root, []).append(path)
        contents = {}
        for root, its_paths in by_root.items():
            tree = self._workspace.require_tree()
            tree = tree if root == tree.root else WorkTree(root, self._workspace.environ)
            start = len(root) - len(self._workspace.root)
            with suppress(GitError):
                commits = self._commits(tree)
                blobs = tree.blobs(f"{commit}:{path[start:]}" for commit in commits for path in its_paths)
                for path in its_paths:
                    found = [blobs[f"{commit}:{path[start:]}"] for commit in commits]
                    contents[path] = [blob for blob in found if blob is not None]
        return contents

    def _commits(self, tree: WorkTree) -> list[str]:
        """A commit that the step made counts even if it then switched to another branch."""
        if not self._record.opaque:
            return ["HEAD"]
        entries = [
            entry for entry in read_reflog(tree, "HEAD") if entry.time >= self._record.started // 10**9
        ]
        earlier = [commit for _, commit in self._record.head_move[:1] if commit]
        return ["HEAD", *earlier, *[entry.commit for entry in entries if entry.makes_commit][:_MAX_COMMITS]]


def _stem(path: str) -> str:
    return os.path.basename(path).lstrip(".").partition(".")[0]
