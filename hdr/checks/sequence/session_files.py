"""The files that a session has changed, as far as they matter to tests."""

import os
from collections.abc import Mapping

from hdr.checks.sequence.files import part_of
from hdr.checks.sequence.statements import PATTERNS, is_source, statements_of
from hdr.snapshots.file_history import content_of, versions_in_session
from hdr.snapshots.git_store import ContentUnavailable, SnapshotStore
from hdr.snapshots.model import StoredVersion, load_version
from hdr.state.session import Session
from hdr.util.paths import read_bytes
from hdr.util.text import decode_lossy
from hdr.workspace import Workspace
from hdr.worktree.files import ignored_or_cached

_MAX_BYTES = 1 << 19  # a larger file is generated, and would take too long to compare
_MAX_COMPARED = 30  # files. Any further ones count as changed
Versions = Mapping[str, StoredVersion]  # by path; a file that is missing is as the session found it


class SessionFiles:
    def __init__(self, workspace: Workspace, session: Session) -> None:
        self._workspace, self._store = workspace, SnapshotStore(workspace)
        every = versions_in_session(workspace, session)
        self.histories = {path: history for path, history in every.items() if _matters(path)}

    def versions_now(self) -> dict[str, StoredVersion]:
        return {
            path: each["after"] for path, each in self.histories.items() if each["after"] != each["original"]
        }

    def text(self, path: str, version: StoredVersion) -> str | None:
        """Empty if there was no file. None if it was not saved, or is too large."""
        try:
            loaded = load_version(version)
            return _decode(content_of(self._store, path, loaded)) if loaded else ""
        except ContentUnavailable:
            return None

    def text_on_disk(self, path: str) -> str | None:
        file = f"{self._workspace.root}/{path}"
        try:
            is_large = os.path.isfile(file) and os.path.getsize(file) > _MAX_BYTES
            return None if is_large else _decode(read_bytes(file) or b"")
        except OSError:
            return None

    def changed_since(self, versions: Versions) -> list[str]:
        """The files that differ by more than comments, layout and debug output. Deleted new files do not."""
        pairs = {
            path: (versions.get(path, each["original"]), each["after"])
            for path, each in self.histories.items()
            if each["original"] or each["after"]
        }
        # JSON turns a stored version into a list.
        paths = [path for path, (old, new) in pairs.items() if tuple(old or ()) != tuple(new or ())]
        ignored = ignored_or_cached(self._workspace, paths)
        paths = sorted(set(paths) - ignored)
        same = {
            p for p in paths[:_MAX_COMPARED] if is_same_code(p, *(self.text(p, each) for each in pairs[p]))
        }
        return [path for path in paths if path not in same]


def is_same_code(path: str, old: str | None, new: str | None) -> bool:
    if old is None or new is None:
        return False
    old, new = (PATTERNS.version_line.sub("", text) for text in (old, new))
    if not is_source(path):
        return old.split() == new.split()
    before, after = ([each.text for each in statements_of(path, text)] for text in (old, new))
    shorter, longer = sorted((before, after), key=len)
    known = set(shorter)
    return shorter == [each for each in longer if each in known or not PATTERNS.debug_output.search(each)]


def _matters(path: str) -> bool:
    return part_of(path) is not None or PATTERNS.dependency_path.search(path) is not None


def _decode(content: bytes) -> str | None:
    return decode_lossy(content) if len(content) <= _MAX_BYTES else None
