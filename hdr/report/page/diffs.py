"""Each step's changes as lines for the page.

Both versions of a file are redacted whole and then compared, since a hunk can begin inside a private key.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import pygit2

from hdr.apply_policy import judge_effects
from hdr.effects.model import Effect
from hdr.gate.compiled_policy import Policy
from hdr.path_kinds import is_local_data
from hdr.policy.active import active_policy
from hdr.policy.compile import compile_policy
from hdr.policy.sources import Sources
from hdr.report.redaction import Redactor
from hdr.report.timeline import TimelineEntry
from hdr.snapshots.file_history import content_of
from hdr.snapshots.git_store import SnapshotStore
from hdr.snapshots.model import Version, VersionPair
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
_CSS_CLASSES = {"+": "added", "-": "removed", " ": "kept"}


@dataclass
class FileDiff:
    path: str
    change: str
    lines: list[tuple[str, str]] = field(default_factory=list)  # a CSS class and the text
    added: int = 0
    removed: int = 0
    note: str = ""


class _NotShown(HdrError):
    """Why a file's lines are not on the page."""


class _SavedSteps:
    """The saved steps of one work tree."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.store = workspace, SnapshotStore(workspace)
        self._is_secret: dict[str, bool] = {}

    @cached_property
    def changes(self) -> dict[tuple[str, object, str], VersionPair]:
        """The versions before and after, by session, step and path."""
        found: dict[tuple[str, object, str], VersionPair] = {}
        for record in self.store.log.read():
            for path, (old, new) in record.changes.items():
                key = record.session, record.step, path
                found[key] = found[key][0] if key in found else old, new
        return found

    @cached_property
    def secret_blobs(self) -> set[str]:
        """The blob ids of secret files, which stay secret when they are copied or moved to another name."""
        pairs = [pair for (_, _, path), pair in self.changes.items() if self.is_secret(path)]
        return {version.content_id for pair in pairs for version in pair if version}

    @cached_property
    def _policies(self) -> list[Policy]:
        """The built-in rules count even where a project has switched them off."""
        return [compile_policy(Sources()), *active_policy(self.workspace).policies]

    def is_secret(self, path: str) -> bool:
        """Whether any rule objects to reading the file."""
        if path not in self._is_secret:
            reading = Effect("read", os.path.join(self.workspace.root, path))
            verdict = judge_effects(self.workspace, [reading], policies=self._policies)
            self._is_secret[path] = bool(verdict.hits or verdict.waived) or is_local_data(path)
        return self._is_secret[path]


class PageDiffs:
    def __init__(self, workspace: Workspace, redactor: Redactor) -> None:
        self._workspace, self._redactor = workspace, redactor
        self._projects: dict[str, _SavedSteps] = {}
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
            raise _NotShown("a bundle holds no file contents")
        if self._files >= _MAX_FILES or self._bytes > _MAX_BYTES or self._lines > _MAX_LINES:
            raise _NotShown("the page has room only for later changes; `hdr diff` shows it")
        if root not in self._projects:
            self._projects[root] = _SavedSteps(Workspace(root, self._workspace.environ))
        project = self._projects[root]
        pair = project.changes.get((entry.journal.key, record.get("step"), path))
        if pair is None:
            raise _NotShown("its snapshot is no longer kept")
        blobs = {version.content_id for version in pair if version}
        if project.is_secret(path) or blobs & project.secret_blobs:
            raise _NotShown("the file may hold secrets")
        if any(project.store.copies_folder.has(id) and not project.store.has(id) for id in blobs):
            raise _NotShown("Git ignores this data, so it may be private; `hdr diff` shows it")
        self._compare(file, self._text(project, path, pair[0]), self._text(project, path, pair[1]))

    def _compare(self, file: FileDiff, before: str, after: str) -> None:
        self._files += 1
        # A patch points into these bytes without keeping them alive, so they must be held in variables.
        old, new = (self._redactor.text(text).encode(errors="replace") for text in (before, after))
        patch = pygit2.Patch.create_from(old, new)
        lines = list(_patch_lines(patch))
        file.lines = lines[:_MAX_LINES_PER_FILE]
        self._lines += len(file.lines)
        _, file.added, file.removed = patch.line_stats
        if not lines:
            file.note = "No line differs, masked secrets aside."
        elif more := len(lines) - len(file.lines):
            file.note = f"{pluralize(more, 'more line')}: `hdr diff` shows them."

    def _text(self, project: _SavedSteps, path: str, version: Version | None) -> str:
        content = content_of(project.store, path, version) if version else b""
        self._bytes += len(content)
        if b"\0" in content:
            raise _NotShown("the file is binary")
        if len(content) > _MAX_FILE_BYTES:
            raise _NotShown("the file is large; `hdr diff` shows it")
        return content.decode(errors="replace")


def _patch_lines(patch: pygit2.Patch) -> Iterator[tuple[str, str]]:
    for hunk in patch.hunks:
        yield "place", f"@@ -{hunk.old_start},{hunk.old_lines} +{hunk.new_start},{hunk.new_lines} @@"
        for line in hunk.lines:
            if line.origin in _CSS_CLASSES:
                text = truncate(line.content.rstrip("\r\n"), _MAX_LINE_LENGTH)
                yield _CSS_CLASSES[line.origin], line.origin + text
