"""What hdr remembers of files: a version, a snapshot, and the record of a step.

A path is from the work tree's root, or absolute where it lies outside. A version is a file's
`st_mode` and one of these names for its bytes; None stands for "no file is there".

| Name               | The bytes are                                                         |
|--------------------|-----------------------------------------------------------------------|
| 40 hex digits      | that blob of the store                                                |
| `git:ID:OBJECTS`   | what git checks out for blob ID of the project, or of a submodule     |
| `?SIGNATURE`       | not saved; the signature of its `stat` still tells whether it changed |
"""

from __future__ import annotations

from stat import S_IFLNK, S_IFREG, S_ISLNK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable, Iterator, Mapping
    from typing import Any

    from hdr.state.records import ChangeKind, SnapshotStatus

    Version = tuple[int, str]
    Pair = tuple[Version | None, Version | None]

UNKNOWN = (0, "?")  # not even whether there was a file
VANISHED = "it was ignored, and is gone"


def is_stored(version: Version | None) -> bool:
    return version is not None and not version[1].startswith(("?", "git:"))


def is_unsaved(version: Version | None) -> bool:
    return version is not None and version[1].startswith("?")


def name_of(version: Version | None) -> str:
    return version[1] if version else ""


def git_mode(mode: int) -> str:
    return "120000" if S_ISLNK(mode) else "100755" if mode & 0o100 else "100644"


def checkout_mode(mode: str, umask: int) -> int:
    """The `st_mode` that git gives a file of that Git mode."""
    if mode == "120000":
        return S_IFLNK | 0o777
    return S_IFREG | (0o777 if mode == "100755" else 0o666) & ~umask


def kind_of(pair: Pair) -> ChangeKind:
    return "added" if pair[0] is None else "deleted" if pair[1] is None else "modified"


def parents(path: str) -> Iterator[str]:
    """The folders that hold a path, the nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def is_within(path: str, places: Container[str]) -> bool:
    """Whether `places` has the path or a folder above it. The empty path is the work tree."""
    if path in places or ("" in places and not path.startswith("/")):
        return True
    return any(folder in places for folder in parents(path))


def is_git_data(path: str) -> bool:
    return "/.git/" in f"/{path.lower()}/"


class Snapshot:
    """The commits that are checked out, and whatever on disk they do not account for."""

    def __init__(self, umask: int) -> None:
        self.umask = umask
        self.branch: str | None = None
        # By folder, "" for the project: `head`, `objects`, and whether checkouts get `crlf` endings.
        # There are none in a snapshot of targets alone.
        self.repositories: dict[str, dict[str, Any]] = {}
        self.files: dict[str, Version | None] = {}
        self.folders: dict[str, int] = {}
        self.has_all_folders = False
        # Ordered sets. Under a `covered` path, what `files` lacks is absent; under `unseen`, unknown.
        self.covered: dict[str, None] = {}
        self.unseen: dict[str, None] = {}
        self.converted: dict[str, None] = {}  # clean to git, yet not the bytes of their blobs
        self.ignored: dict[str, None] = {}  # ignored files that no target names
        self.spares: dict[str, None] = {}  # the files of small ignored folders: only removal is a change
        self.exposed: list[str] = []  # ignored files and folders that are no build output, and not saved
        self.gaps: dict[str, str] = {}  # why each is not saved

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> Snapshot:
        snapshot = cls(fields["umask"])
        vars(snapshot).update({name: fields[name] for name in vars(snapshot)})
        return snapshot

    def position(self) -> list[str | None] | None:
        """The project's branch and commit."""
        return [self.branch, self.repositories[""]["head"]] if self.repositories else None

    def repository_of(self, path: str) -> str:
        return next((folder for folder in parents(path) if folder in self.repositories), "")

    def versions(self, paths: Iterable[str]) -> tuple[dict[str, Version | None], list[str]]:
        """The versions that it knows itself, and the paths that are as a commit has them."""
        known: dict[str, Version | None] = {}
        committed = []
        for path in paths:
            place = next((p for p in (path, *parents(path)) if p in self.unseen or p in self.covered), None)
            if path in self.files:
                known[path] = self.files[path]
            elif place is not None:
                known[path] = UNKNOWN if place in self.unseen else None
            elif self.repositories and not path.startswith("/"):
                committed.append(path)
            else:
                known[path] = UNKNOWN
        return known, committed


class Record:
    """What one step changed. A step that went on in the background has several records."""

    def __init__(self, session: str, step: int, label: str, started: int) -> None:
        self.session = session
        self.step = step
        self.label = label
        self.started = started  # both in nanoseconds
        self.ended = started
        self.status: SnapshotStatus = "complete"
        self.gaps: dict[str, str] = {}
        self.changes: dict[str, Pair] = {}
        self.folders: dict[str, tuple[int | None, int | None]] = {}  # their modes before and after
        self.snapshots = ["", ""]  # the trees of the whole snapshots before and after, where taken
        self.moved: list[list[str | None]] = []  # branch and commit before and after, if they differ
        self.opaque = False
        self.unsure = False  # its end was not seen, so some changes may be a person's
        self.overtaken = False  # a later step changed its files again before its end was seen
        self.undoes: list[int] = []
        self.scope: list[str] = []  # the paths that an undo was limited to
        self.finished = True  # an undo is recorded before its first change, and again after its last

    def to_json(self) -> dict[str, Any]:
        defaults = vars(Record("", -1, "", -1))
        return {name: value for name, value in vars(self).items() if value != defaults[name]}

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> Record:
        record = cls(fields["session"], fields["step"], "", fields["started"])
        vars(record).update({name: fields[name] for name in vars(record) if name in fields})
        record.changes = {path: (_version(old), _version(new)) for path, (old, new) in record.changes.items()}
        return record

    def named_gaps(self) -> list[str]:
        return [f"{path or 'the work tree'} ({why})" for path, why in self.gaps.items()]


def _version(stored: Version | None) -> Version | None:
    return stored and (stored[0], stored[1])
