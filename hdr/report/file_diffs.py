"""A file's change as lines to show, and which files are never shown. For the page and `hdr review`."""

import os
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
from hdr.snapshots.file_history import content_of
from hdr.snapshots.git_store import SnapshotStore
from hdr.snapshots.model import VersionPair
from hdr.util.errors import HdrError
from hdr.workspace import Workspace

_LINE_KINDS = {"+": "added", "-": "removed", " ": "kept"}


@dataclass
class FileDiff:
    path: str
    change: str
    lines: list[tuple[str, str]] = field(default_factory=list)  # place, added, removed or kept, and the text
    added: int = 0
    removed: int = 0
    note: str = ""

    def compare(self, before: str, after: str) -> None:
        """Both versions must have been redacted whole, since a hunk can begin inside a private key."""
        # A patch points into these bytes without keeping them alive, so they must be held in variables.
        old, new = before.encode(errors="replace"), after.encode(errors="replace")
        patch = pygit2.Patch.create_from(old, new)
        for hunk in patch.hunks:
            place = f"@@ -{hunk.old_start},{hunk.old_lines} +{hunk.new_start},{hunk.new_lines} @@"
            self.lines.append(("place", place))
            for line in hunk.lines:
                if line.origin in _LINE_KINDS:
                    self.lines.append((_LINE_KINDS[line.origin], line.origin + line.content.rstrip("\r\n")))
        _, self.added, self.removed = patch.line_stats
        if not self.lines:
            self.note = "No line differs, masked secrets aside."


class NotShown(HdrError):
    """Why a file's lines are not shown."""


class SavedSteps:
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

    def require_public(self, path: str, blobs: set[str]) -> None:
        """Raise if a file with this name, or with any of these contents, is not to be shown."""
        if self.is_secret(path) or blobs & self.secret_blobs:
            raise NotShown("the file may hold secrets")
        if any(self.store.copies_folder.has(id) and not self.store.has(id) for id in blobs):
            raise NotShown("Git ignores this data, so it may be private; `hdr diff` shows it")

    def contents(self, path: str, pair: VersionPair) -> tuple[bytes, bytes]:
        """Return a file's two versions, unless it is secret or private."""
        self.require_public(path, {version.content_id for version in pair if version})
        old, new = (content_of(self.store, path, version) if version else b"" for version in pair)
        return old, new


def as_text(content: bytes, max_bytes: int, advice: str = "`hdr diff` shows it") -> str:
    if b"\0" in content:
        raise NotShown("the file is binary")
    if len(content) > max_bytes:
        raise NotShown(f"the file is large; {advice}")
    return content.decode(errors="replace")
