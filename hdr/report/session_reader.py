"""Reads one session's journal into its tally and its story, and can keep those for the next report."""

import os
import pickle
from collections.abc import Callable
from functools import cache, partial

from hdr.policy.active import records_messages
from hdr.report.journals import Journal
from hdr.report.recheck import drop_unimportant_changes
from hdr.report.redaction import has_message, without_message
from hdr.report.sessions import GIT_SECONDS, SessionSelection
from hdr.report.story import Story
from hdr.report.tally import Tally
from hdr.state.records import Record
from hdr.util.errors import HdrError
from hdr.workspace import Workspace


class SessionReader:
    def __init__(
        self,
        workspace: Workspace,
        selection: SessionSelection,
        on_record: Callable[[Journal, Record], None] | None,
    ) -> None:
        self._selection, self._on_record = selection, on_record
        self._project = cache(partial(local_project, workspace, selection))
        self._shows_messages = cache(partial(_shows_messages, workspace, selection))

    def read(self, journal: Journal) -> tuple[Tally, Story]:
        tally, story = Tally(), Story()
        for stored in self._selection.records(journal):
            is_hidden = has_message(stored) and not self._shows_messages(stored.get("root", ""))
            record = without_message(stored) if is_hidden else stored
            tally.add(record)
            story.add(record)
            if self._on_record:
                self._on_record(journal, record)
        if not journal.is_intact:
            tally.count_unrecorded_period()
        if journal.session and tally.files and (project := self._project(tally.root)):
            drop_unimportant_changes(project, journal.session, tally)
        return tally, story


class ReadingCache:
    """Keeps what was read of each journal, in memory, until its file changes."""

    def __init__(self) -> None:
        # Pickled, because a report changes the rows that it is given.
        self._readings: dict[str, tuple[object, bytes]] = {}

    def __len__(self) -> int:
        return len(self._readings)

    def read(self, journal: Journal, reader: SessionReader) -> tuple[Tally, Story]:
        stamp = journal_stamp(journal.location), journal.head, journal.session and journal.session.moves()
        known, reading = self._readings.get(journal.key, (None, b""))
        if known == stamp:
            tally, story, journal.problems = pickle.loads(reading)
        else:
            tally, story = reader.read(journal)
            self._readings[journal.key] = stamp, pickle.dumps((tally, story, journal.problems))
        return tally, story


def journal_stamp(path: str) -> tuple[int, ...]:
    """Changes whenever the journal does."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_size, status.st_ctime_ns


def local_project(workspace: Workspace, selection: SessionSelection, root: str) -> Workspace | None:
    if not selection.is_local or not os.path.isdir(root):
        return None
    if root == workspace.root:
        return workspace
    return Workspace(root, workspace.environ, workspace.tree.timeout if workspace.tree else GIT_SECONDS)


def _shows_messages(workspace: Workspace, selection: SessionSelection, root: str) -> bool:
    """Switching messages off also hides those that were recorded before."""
    try:
        project = local_project(workspace, selection, root)
        return project is None or records_messages(project)
    except (HdrError, OSError):
        return False
