"""The records of the snapshot store: a file's version, a snapshot, and a step's start and changes.

A path is relative to the work tree's root, or absolute if it lies outside. The root is the empty path.
"""

from __future__ import annotations

from stat import S_IFLNK, S_IFREG, S_ISLNK

from hdr.repo import GIT_SYMLINK_MODE
from hdr.util.hints import TYPE_CHECKING, Iterable, Mapping, Self, TypedDict, fast_dataclass
from hdr.util.jsontext import JsonObject
from hdr.util.paths import parent_folders

if TYPE_CHECKING:
    from hdr.state.records import ChangeKind, SnapshotStatus
    from hdr.worktree.changes import Origin

ROOT = ""  # the path of the work tree itself


class Repository(TypedDict):
    head: str | None  # the commit that is checked out
    objects: str  # the object folder of a nested repository; empty for the project
    crlf: bool  # whether git checks files out with CRLF line endings


DISPOSABLE_AND_LARGE = "too much to save, for build output or temporary files"
NOT_LISTED = "not listed"  # the reason of the entry that counts the unsaved paths beyond a limit
IGNORED_AND_GONE = "it was ignored, and is gone"  # only in the journals of hdr 0.1.0
# For a folder of local data that hdr does not look into.
UNLISTED_AND_GONE, UNLISTED_AND_CHANGED = "its files were not saved, and it is gone", "it changed unseen"
UNLISTED_REASONS = (UNLISTED_AND_GONE, UNLISTED_AND_CHANGED)
CHANGED_WHILE_ASKED = "it was changed while a question waited"
HISTORY_NOT_SAVED = "a repository's history is not saved"
# With these, something is gone that was never saved.
LOSS_REASONS = (*UNLISTED_REASONS, CHANGED_WHILE_ASKED, HISTORY_NOT_SAVED)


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


# The keys of a stored record are a released format, so an attribute that was renamed keeps its old key.
_OLD_KEYS = {
    "scanned": "covered",
    "unscanned": "unseen",
    "differs_from_blob": "converted",
    "unsaved": "gaps",
    "whole_tree": "whole",
    "log_position": "mark",
    "stash_signature": "stash",
    "snapshot_id": "tree",
    "whole_snapshot_id": "base",
    "whole_snapshot_ids": "snapshots",
    "head_move": "moved",
    "end_not_seen": "unsure",
    "changed_again_later": "overtaken",
}


class StoredRecord:
    def to_stored(self) -> JsonObject:
        return {_OLD_KEYS.get(name, name): value for name, value in vars(self).items()}

    def _fill_from(self, stored: JsonObject) -> Self:
        for name, default in vars(self).items():
            setattr(self, name, stored.get(_OLD_KEYS.get(name, name), default))
        return self


@fast_dataclass
class Snapshot(StoredRecord):
    """The commits that are checked out, and everything on disk that differs from them.

    A snapshot of the whole tree has `repositories`; one of a call's targets alone has none.
    Dictionaries whose values are None are ordered sets of paths.
    """

    umask: int
    branch: str | None = None
    repositories: dict[str, Repository] = {}  # by folder
    files: dict[str, Version | None] = {}
    folders: dict[str, int] = {}  # their modes
    has_all_folders: bool = False
    scanned: dict[str, None] = {}  # under these, a path that `files` lacks did not exist
    unscanned: dict[str, None] = {}  # under these, a path that `files` lacks is unknown
    differs_from_blob: dict[str, None] = {}  # clean to git, but with other bytes or another mode
    ignored: dict[str, None] = {}  # ignored paths that are not among the call's targets
    unsaved: dict[str, str] = {}  # by path, the reason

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


@fast_dataclass
class DataChanges:
    """What changed in the index of local data during a step."""

    before: dict[str, Version | None] = {}
    after: dict[str, Version | None] = {}  # it lacks the files that are gone, or are no longer local data
    folders: dict[str, int | None] = {}  # their modes before
    why_unsaved: dict[str, str] = {}  # for the files whose earlier version is not saved
    unseen: dict[str, str] = {}  # the folders that changed in an unknown way, with the reason


@fast_dataclass
class StepStart(StoredRecord):
    """What the snapshot before a step included and where it is, kept until the step's end is recorded."""

    step: int
    label: str
    started: int  # in nanoseconds
    targets: list[str] = []
    opaque: bool = False
    whole_tree: bool = False
    with_ignored: list[str] = []  # the targets whose ignored contents are saved too
    log_position: tuple[int, int] = (0, 0)  # where the step log ended
    stash_signature: str = ""
    snapshot_id: str = ""
    whole_snapshot_id: str = ""  # a snapshot of the whole tree from that moment, if one was taken
    data_position: tuple[str, int] | None = None  # where the index of local data stood, if it was updated
    # These two are for a call whose question waits; see `waiting.py`.
    linked: list[str] = []  # the targets that have a hard link in the store, named by position
    stale_in_index: list[str] | None = None  # the files that git would check out again, changed or not

    @classmethod
    def from_stored(cls, stored: JsonObject) -> StepStart:
        return cls(stored["step"], stored["label"], stored["started"])._fill_from(stored)


@fast_dataclass
class StepRecord(StoredRecord):
    """What one step changed. A step that went on in the background has several records."""

    session: str
    step: int
    label: str
    started: int  # in nanoseconds
    ended: int = 0
    status: SnapshotStatus = "complete"
    unsaved: dict[str, str] = {}  # by path, the reason
    changes: dict[str, VersionPair] = {}
    folders: dict[str, ModePair] = {}
    whole_snapshot_ids: list[str] = ["", ""]  # before and after; empty where none was taken
    head_move: list[list[str | None]] = []  # branch and commit before and after, if they differ
    opaque: bool = False
    end_not_seen: bool = False  # so some of the changes may be a person's
    changed_again_later: bool = False  # a later step changed its files before its own end was recorded
    undoes: list[int] = []  # the steps that it took back, if it is an undo
    scope: list[str] = []  # the paths that the undo was limited to
    finished: bool = True  # an undo is recorded before its first change, and again after its last
    origins: dict[str, Origin] = {}  # of the changes that are not surely the call's own
    was_asked: bool = False  # the time in which a question waited is part of the step
    database_files: dict[str, Version] = {}  # the unchanged files of the SQLite databases that it changed
    persons_files: list[str] = []  # the changed files that held a person's uncommitted work before
    # The files that the call both pulled and edited, as they would be with only Git's part.
    after_git: dict[str, Version | None] = {}

    def __post_init__(self) -> None:
        self.ended = self.ended or self.started

    def origin_of(self, path: str) -> Origin:
        return self.origins.get(path, "unknown" if self.end_not_seen and not self.undoes else "call")

    def started_before(self, other: StepRecord) -> bool:
        """Within a session the numbers decide, since a clock can be set back."""
        return self.step < other.step if self.session == other.session else self.started < other.started

    @property
    def may_have_lost_work(self) -> bool:
        return bool(self.persons_files) or any(why in LOSS_REASONS for why in self.unsaved.values())

    def to_stored(self) -> JsonObject:
        """Leaves out the fields that have their default values."""
        defaults = StoredRecord.to_stored(StepRecord("", -1, "", -1))
        return {key: value for key, value in super().to_stored().items() if value != defaults[key]}

    @classmethod
    def from_stored(cls, stored: JsonObject) -> StepRecord:
        record = cls(stored["session"], stored["step"], "", stored["started"])._fill_from(stored)
        pairs = stored.get("changes", {}).items()
        record.changes = {path: (load_version(old), load_version(new)) for path, (old, new) in pairs}
        record.database_files = {path: Version(*each) for path, each in record.database_files.items()}
        record.after_git = {path: load_version(each) for path, each in stored.get("after_git", {}).items()}
        return record


def describe_unsaved(unsaved: Mapping[str, str]) -> list[str]:
    return [f"{path or 'the work tree'} ({reason})" for path, reason in unsaved.items()]
