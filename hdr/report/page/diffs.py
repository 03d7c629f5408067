"""Each step's changes as lines for the page, as far as it has room."""

from hdr.report.file_diffs import FileDiff, NotShown, SavedSteps, as_text
from hdr.report.redaction import Redactor
from hdr.report.timeline import TimelineEntry
from hdr.state.proposals import ProposedFile, proposal_of
from hdr.util.errors import HdrError
from hdr.util.text import pluralize, truncate
from hdr.workspace import Workspace

_MAX_FILES_PER_STEP = 30
_MAX_LINES_PER_FILE = 400
_MAX_LINE_LENGTH = 400
_MAX_FILE_BYTES = 1 << 20
# For the whole page.
_MAX_FILES = 1000
_MAX_BYTES = 30 << 20
_MAX_LINES = 40_000


class PageDiffs:
    def __init__(self, workspace: Workspace, redactor: Redactor) -> None:
        self._workspace, self._redactor = workspace, redactor
        self._projects: dict[str, SavedSteps] = {}
        self._files = self._bytes = self._lines = 0  # compared, read and shown so far

    def of(self, entry: TimelineEntry) -> list[FileDiff]:
        self._redactor.use_project(entry.record.get("root", ""))
        session, step = entry.journal.session, entry.record.get("step")
        if (
            entry.is_stopped
            and session
            and isinstance(step, int)
            and (proposal := proposal_of(session, step))
        ):
            return [self._proposed(file) for file in proposal["files"]]
        files = []
        for change in entry.changes[:_MAX_FILES_PER_STEP]:
            file = FileDiff(self._redactor.value(change["path"]), str(change.get("change", "")))
            try:
                self._fill(file, entry, change["path"])
            except (HdrError, OSError) as error:
                file.note = self._redactor.value(f"Not shown: {getattr(error, 'message', error)}.")
            files.append(file)
        return files

    def _proposed(self, proposed: ProposedFile) -> FileDiff:
        file = FileDiff(self._redactor.value(proposed["path"]), "proposed, and stopped")
        if proposed["not_kept"] or self._lines > _MAX_LINES:
            file.note = f"Not shown: {proposed['not_kept'] or 'the page has no room; `hdr diff` shows it'}."
        else:
            self._compare(file, proposed["old"] or "", proposed["new"] or "")
        return file

    def _fill(self, file: FileDiff, entry: TimelineEntry, path: str) -> None:
        record = entry.result or entry.record
        root = record.get("root", "")
        if entry.journal.session is None:
            raise NotShown("a bundle holds no file contents")
        if self._files >= _MAX_FILES or self._bytes > _MAX_BYTES or self._lines > _MAX_LINES:
            raise NotShown("the page has room only for later changes; `hdr diff` shows it")
        if root not in self._projects:
            self._projects[root] = SavedSteps(Workspace(root, self._workspace.environ))
        project = self._projects[root]
        pair = project.changes.get((entry.journal.key, record.get("step"), path))
        if pair is None:
            raise NotShown("its snapshot is no longer kept")
        old, new = project.contents(path, pair)
        self._bytes += len(old) + len(new)
        self._compare(file, as_text(old, _MAX_FILE_BYTES), as_text(new, _MAX_FILE_BYTES))

    def _compare(self, file: FileDiff, before: str, after: str) -> None:
        self._files += 1
        file.compare(self._redactor.text(before), self._redactor.text(after))
        if (more := len(file.lines) - _MAX_LINES_PER_FILE) > 0:
            file.note = f"{pluralize(more, 'more line')}: `hdr diff` shows them."
        shown = file.lines[:_MAX_LINES_PER_FILE]
        file.lines = [(kind, text[0] + truncate(text[1:], _MAX_LINE_LENGTH)) for kind, text in shown]
        self._lines += len(file.lines)
