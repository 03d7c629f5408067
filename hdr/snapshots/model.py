"""The records of the snapshot store: a file's version, a snapshot, and a step's start and changes.

A path is relative to the work tree's root, or absolute if it lies outside. The root is the empty path.
"""

from __future__ import annotations

from stat import S_IFLNK, S_IFREG, S_ISLNK

from hdr.util.hints import TYPE_CHECKING, Iterable, Mapping, TypedDict
from hdr.util.jsontext import JsonObject
from hdr.util.paths import parent_folders

if TYPE_CHECKING:
    from typing import ClassVar, Self

    from hdr.state.records import ChangeKind, SnapshotStatus


class Repository(TypedDict):
    head: str | None  # the commit that is checked out
    objects: str  # the object folder of a nested repository; empty for the project
    crlf: bool  # whether git checks files out with CRLF line endings


GIT_SYMLINK_MODE = "120000"
IGNORED_AND_GONE = "it was ignored, and is gone"


class Version(tuple[int, str]):
    """A file's `st_mode` and an id of its content. Where a version is None, there is no file.

    | Content id       | The content is                                                    |
    |------------------|-------------------------------------------------------------------|
    | 40 hex digits    | that blob of the snapshot store                                   |
    | `git:ID:OBJECTS` | what git checks out for blob ID of the project, or of a submodule |
    | `?SIGNATURE`     | not saved; its `stat` signature still shows whether it changed    |
    """

    def __new__(cls, mode: int, content_id: str) -> Self:
        return tuple.__new__(cls, (mode, content_id))

    @property
    def mode(self) -> int:
        return self[0]

    @property
    def content_id(self) -> str:
        return self[1]


VersionPair = tuple[Version | None, Version | None]  # a file before and after
ModePair = tuple[int | None, int | None]  # a folder's `st_mode` before and after; None if there is no folder
StoredVersion = tuple[int, str] | None  # `marshal` cannot save a subclass of tuple
UNSAVED_PREFIX = "?"
GIT_PREFIX = "git:"
UNKNOWN = Version(0, UNSAVED_PREFIX)  # it is not even known whether there was a file


def dump_version(version: Version | None) -> StoredVersion:
    return version and (version.mode, version.content_id)


def load_version(stored: StoredVersion) -> Version | None:
    return Version(*stored) if stored else None


def is_stored(version: Version | None) -> bool:
    return version is not None and not version.content_id.startswith((UNSAVED_PREFIX, GIT_PREFIX))


def is_unsaved(version: Version | None) -> bool:
    return version is not None and version.content_id.startswith(UNSAVED_PREFIX)


def is_in_git(version: Version) -> bool:
    return version.content_id.startswith(GIT_PREFIX)


def content_id_of(version: Version | None) -> str:
    return version.content_id if version else ""


def change_kind(pair: VersionPair) -> ChangeKind:
    return "added" if pair[0] is None else "deleted" if pair[1] is None else "modified"


def git_mode(mode: int) -> str:
    return GIT_SYMLINK_MODE if S_ISLNK(mode) else "100755" if mode & 0o100 else "100644"


def checkout_mode(mode: str, umask: int) -> int:
    """The `st_mode` that git gives a file of that Git mode."""
    if mode == GIT_SYMLINK_MODE:
        return S_IFLNK | 0o777
    return S_IFREG | (0o777 if mode == "100755" else 0o666) & ~umask


class StoredRecord:
    """Is saved as a dictionary. Its keys are a released format, so a renamed attribute keeps its old key."""

    _stored_keys: ClassVar[dict[str, str]]  # by attribute, the key where it is not the attribute's name

    def to_stored(self) -> JsonObject:
        return {self._stored_keys.get(name, name): value for name, value in vars(self).items()}

    def _fill_from(self, stored: JsonObject) -> Self:
        for name, default in vars(self).items():
            setattr(self, name, stored.get(self._stored_keys.get(name, name), default))
        return self


class Snapshot(StoredRecord):
    """The commits that are checked out, and everything on disk that differs from them.

    A snapshot of the whole tree has `repositories`; one of a call's targets alone has none.
    Dictionaries whose values are None are ordered sets of paths.
    """

    _stored_keys: ClassVar = {
        "scanned": "covered",
        "unscanned": "unseen",
        "differs_from_blob": "converted",
        "in_ignored_folders": "spares",
        "ignored_unsaved": "exposed",
        "unsaved": "gaps",
    }

    def __init__(self, umask: int) -> None:
        self.umask = umask
        self.branch: str | None = None
        self.repositories: dict[str, Repository] = {}  # by folder
        self.files: dict[str, Version | None] = {}
        self.folders: dict[str, int] = {}  # their modes
        self.has_all_folders = False
        self.scanned: dict[str, None] = {}  # under these, a path that `files` lacks did not exist
        self.unscanned: dict[str, None] = {}  # under these, a path that `files` lacks is unknown
        self.differs_from_blob: dict[str, None] = {}  # clean to git, but with other bytes or another mode
        self.ignored: dict[str, None] = {}  # ignored paths that are not among the call's targets
        self.in_ignored_folders: dict[str, None] = {}  # saved files for which only deletion is a change
        self.ignored_unsaved: list[str] = []  # ignored paths that are neither build output nor saved
        self.unsaved: dict[str, str] = {}  # by path, the reason

    def to_stored(self) -> JsonObject:
        return super().to_stored() | {"files": {path: dump_version(v) for path, v in self.files.items()}}

    @classmethod
    def from_stored(cls, stored: JsonObject) -> Snapshot:
        snapshot = cls(stored["umask"])._fill_from(stored)
        snapshot.files = {path: load_version(version) for path, version in stored["files"].items()}
        return snapshot

    def branch_and_commit(self) -> list[str | None] | None:
        return [self.branch, self.repositories[""]["head"]] if self.repositories else None

    def repository_folder_of(self, path: str) -> str:
        return next((folder for folder in parent_folders(path) if folder in self.repositories), "")

    def look_up(self, paths: Iterable[str]) -> tuple[dict[str, Version | None], list[str]]:
        """The versions that the snapshot itself knows, and the other paths, which are as committed."""
        known: dict[str, Version | None] = {}
        committed = []
        for path in paths:
            places = (path, *parent_folders(path))
            nearest = next((p for p in places if p in self.unscanned or p in self.scanned), None)
            if path in self.files:
                known[path] = self.files[path]
            elif nearest is not None:
                known[path] = UNKNOWN if nearest in self.unscanned else None
            elif self.repositories and not path.startswith("/"):
                committed.append(path)
            else:
                known[path] = UNKNOWN
        return known, committed


class StepStart(StoredRecord):
    """What the snapshot before a step included and where it is, kept until the step's end is recorded."""

    _stored_keys: ClassVar = {
        "whole_tree": "whole",
        "log_position": "mark",
        "stash_signature": "stash",
        "snapshot_id": "tree",
        "whole_snapshot_id": "base",
    }

    def __init__(self, step: int, label: str, started: int) -> None:
        self.step = step
        self.label = label
        self.started = started  # in nanoseconds
        self.targets: list[str] = []
        self.opaque = False
        self.whole_tree = False
        self.with_ignored: list[str] = []  # the targets whose ignored contents are saved too
        self.log_position = (0, 0)  # where the step log ended
        self.stash_signature = ""
        self.snapshot_id = ""
        self.whole_snapshot_id = ""  # a snapshot of the whole tree from that moment, if one was taken

    @classmethod
    def from_stored(cls, stored: JsonObject) -> StepStart:
        return cls(stored["step"], stored["label"], stored["started"])._fill_from(stored)


class StepRecord(StoredRecord):
    """What one step changed. A step that went on in the background has several records."""

    _stored_keys: ClassVar = {
        "unsaved": "gaps",
        "whole_snapshot_ids": "snapshots",
        "head_move": "moved",
        "end_not_seen": "unsure",
        "changed_again_later": "overtaken",
    }

    def __init__(self, session: str, step: int, label: str, started: int) -> None:
        self.session = session
        self.step = step
        self.label = label
        self.started = self.ended = started  # in nanoseconds
        self.status: SnapshotStatus = "complete"
        self.unsaved: dict[str, str] = {}  # by path, the reason
        self.changes: dict[str, VersionPair] = {}
        self.folders: dict[str, ModePair] = {}
        self.whole_snapshot_ids = ["", ""]  # before and after; empty where none was taken
        self.head_move: list[list[str | None]] = []  # branch and commit before and after, if they differ
        self.opaque = False
        self.end_not_seen = False  # so some of the changes may be a person's
        self.changed_again_later = False  # a later step changed its files before its own end was recorded
        self.undoes: list[int] = []  # the steps that it took back, if it is an undo
        self.scope: list[str] = []  # the paths that the undo was limited to
        self.finished = True  # an undo is recorded before its first change, and again after its last

    def to_stored(self) -> JsonObject:
        defaults = StoredRecord.to_stored(StepRecord("", -1, "", -1))
        return {key: value for key, value in super().to_stored().items() if value != defaults[key]}

    @classmethod
    def from_stored(cls, stored: JsonObject) -> StepRecord:
        record = cls(stored["session"], stored["step"], "", stored["started"])._fill_from(stored)
        pairs = stored.get("changes", {}).items()
        record.changes = {path: (load_version(old), load_version(new)) for path, (old, new) in pairs}
        return record


def describe_unsaved(unsaved: Mapping[str, str]) -> list[str]:
    return [f"{path or 'the work tree'} ({reason})" for path, reason in unsaved.items()]
