"""Each step's changes as lines for the page.

Both versions of a file are redacted whole and then compared, since a hunk can begin inside a private key.
"""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import pygit2

from hdr.apply_policy import judge_effects
from hdr.effects.model import Effect
from hdr.gate.compiled_policy import Policy
from hdr.path_kinds import is_local_data
from hdr.policy.active import active_policy
from hdr.policy.compile import compile_policy
from hdr.policy.sources import Sources
from hdr.report.redaction import Redactor
from hdr.report.summary import Item
from hdr.report.timeline import Entry
from hdr.snapshots.history import content_of
from hdr.snapshots.ledger import Ledger
from hdr.snapshots.store import Store
from hdr.util.errors import HdrError
from hdr.util.text import pluralize, truncate
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.snapshots.model import Pair, Version

MOST_FILES = 30  # of one step
MOST_LINES = 400  # of one file
LONGEST_LINE = 400
LARGEST_FILE = 1 << 20
# For the whole page.
MOST_COMPARED = 1000
MOST_BYTES_READ = 30 << 20
MOST_LINES_SHOWN = 40_000
_KINDS = {"+": "added", "-": "removed", " ": "kept"}


class _NotShown(HdrError):
    """Why a file's lines are not on the page."""


class _Project:
    """The saved steps of one work tree."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.store = workspace, Store(workspace)
        self._is_secret: dict[str, bool] = {}

    @cached_property
    def changes(self) -> dict[tuple[str, int, str], "Pair"]:
        found: dict[tuple[str, int, str], Pair] = {}
        for record in Ledger(self.store).records():
            for path, (old, new) in record.changes.items():
                key = record.session, record.step, path
                found[key] = found[key][0] if key in found else old, new
        return found

    @cached_property
    def secret_contents(self) -> set[str]:
        """These stay secret when they are copied or moved to another name."""
        pairs = [pair for (_, _, path), pair in self.changes.items() if self.is_secret(path)]
        return {version[1] for pair in pairs for version in pair if version}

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


class Diffs:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._projects: dict[str, _Project] = {}
        self._compared = self._read = self._shown = 0

    def of(self, entry: Entry, redactor: Redactor) -> list[Item]:
        files = []
        for change in entry.changes[:MOST_FILES]:
            file: Item = {"path": redactor.value(change["path"]), "change": str(change.get("change", ""))}
            try:
                file |= self._diff(entry, change["path"], redactor)
            except (HdrError, OSError) as error:
                file |= {
                    "lines": [],
                    "note": redactor.value(f"Not shown: {getattr(error, 'message', error)}."),
                }
            files.append(file)
        if (more := max(entry.result.get("changed", 0), len(entry.changes)) - len(files)) > 0:
            files.append(
                {"path": "...", "change": f"and {pluralize(more, 'more file')}", "lines": [], "note": ""}
            )
        return files

    def _diff(self, entry: Entry, path: str, redactor: Redactor) -> Item:
        root = (entry.result or entry.record).get("root", "")
        if entry.journal.session is None:
            raise _NotShown("a bundle holds no file contents")
        if self._compared >= MOST_COMPARED or self._read > MOST_BYTES_READ or self._shown > MOST_LINES_SHOWN:
            raise _NotShown("the page has room only for later changes; `hdr diff` shows it")
        if root not in self._projects:
            self._projects[root] = _Project(Workspace(root, self._workspace.environ))
        project = self._projects[root]
        pair = project.changes.get((entry.journal.key, entry.record.get("step", 0), path))
        if pair is None:
            raise _NotShown("its snapshot is no longer kept")
        if project.is_secret(path) or any(
            version and version[1] in project.secret_contents for version in pair
        ):
            raise _NotShown("the file may hold secrets")
        self._compared += 1
        # A patch points into these bytes without holding on to them, so they need names of their own.
        old, new = (redactor.text(self._text(project, path, version)).encode() for version in pair)
        patch = pygit2.Patch.create_from(old, new)
        lines = list(_lines(patch))
        self._shown += min(len(lines), MOST_LINES)
        note = "" if lines else "No line differs, masked secrets aside."
        if len(lines) > MOST_LINES:
            note = f"{pluralize(len(lines) - MOST_LINES, 'more line')}: `hdr diff` shows them."
        _, added, removed = patch.line_stats
        return {"lines": lines[:MOST_LINES], "added": added, "removed": removed, "note": note}

    def _text(self, project: _Project, path: str, version: "Version | None") -> str:
        content = content_of(project.workspace, project.store, path, version) if version else b""
        self._read += len(content)
        if b"\0" in content:
            raise _NotShown("the file is binary")
        if len(content) > LARGEST_FILE:
            raise _NotShown("the file is large; `hdr diff` shows it")
        return content.decode(errors="replace")


def _lines(patch: pygit2.Patch) -> Iterator[tuple[str, str]]:
    for hunk in patch.hunks:
        yield "place", f"@@ -{hunk.old_start},{hunk.old_lines} +{hunk.new_start},{hunk.new_lines} @@"
        for line in hunk.lines:
            if line.origin in _KINDS:
                yield _KINDS[line.origin], line.origin + truncate(line.content.rstrip("\r\n"), LONGEST_LINE)
