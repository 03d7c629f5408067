"""The baseline of one work tree: the accepted version of each guarded file, and what is stored with them.

A guarded file's *version* is a string: `MODE:DIGEST`, or `ABSENT`. MODE is the permissions in octal, `link`
for a symlink, `via` for a file that is read through a symlink, or `unreadable`. DIGEST is the content's
SHA-256, or the size and time of a file that was not read.
"""

from __future__ import annotations

import os
import stat

from hdr.checks.guarded.guarded_paths import GuardedPaths, absolute_path
from hdr.path_kinds import is_sandbox_placeholder
from hdr.repo import StoredFile
from hdr.state import baseline_files
from hdr.state.baseline_files import ClosedFinding, OpenFinding, has_baseline, read_table, write_table
from hdr.state.home import DamagedState, Folder, digest
from hdr.util.hints import Iterable
from hdr.util.jsontext import JsonObject
from hdr.workspace import Workspace
from hdr.worktree.calls import RunningCall, Step
from hdr.worktree.file_stat import reliable_signature
from hdr.worktree.movement import Position

ABSENT = ""
UNKNOWN_ORIGIN = "origin.unknown"  # the kind of the notices of `overdue_calls`
LINK, VIA_LINK = "link", "via"
_MAX_COPIED_SIZE = 16 << 20
_MAX_HASHED_SIZE = 256 << 20
_MAX_COPIED_IN_ONE_COMPARISON = 256 << 20
_MAX_UNWRITTEN_BYTES = 2 << 20
_MAX_REMOVALS = 40  # of unused copies, in one comparison
# The keys of baseline.json, each with the attribute of `Baseline` that holds it and with its type.
_STORED: dict[str, tuple[str, type]] = {
    "calls": ("calls", list),
    "findings": ("findings", dict),
    "rejected": ("closed_findings", dict),
    "unhooked": ("removed_hooks", dict),
    "holding": ("decision_holds", dict),
    "git": ("git_position", dict),
    "unaccepted": ("edited_policies", list),
    "drafts": ("added_by_agents", list),
    "policy_arrived": ("has_policy_from_git", bool),
    "lost": ("was_lost", bool),
}


def mode_of(version: str) -> str:
    return version.partition(":")[0]


def digest_of(version: str) -> str:
    return version.partition(":")[2]


def version_of_blob(blob: StoredFile | None, content: bytes | None) -> str:
    if blob is None or content is None:
        return ABSENT
    return f"{LINK if blob.is_symlink else blob.mode[-3:]}:{digest(content)}"


def is_regular_file(version: str) -> bool:
    return mode_of(version).isdigit()


def is_same_version(one: str, other: str) -> bool:
    """As in Git, the owner's execute bit is the only permission that counts."""
    return digest_of(one) == digest_of(other) and _file_type(one) == _file_type(other)


def _file_type(version: str) -> str:
    mode = mode_of(version)
    if is_regular_file(version):
        return "executable" if int(mode, 8) & stat.S_IXUSR else "file"
    return "file" if mode == VIA_LINK else mode


class FileState:
    """What is at an absolute path now. A file that `previous` knows by size and time only is not read."""

    def __init__(
        self, file: str, *, follow_symlink: bool, previous: str = ABSENT, skip_content: bool = False
    ) -> None:
        self.version = ABSENT
        self.signature = ""
        self.content: bytes | None = None  # also None for a file that is too large to copy
        try:
            status = os.lstat(file)
            self.changed_at = status.st_ctime
            is_via_link = follow_symlink and stat.S_ISLNK(status.st_mode)
            if is_via_link:
                status = os.stat(file)
                self.changed_at = max(self.changed_at, status.st_ctime)
        except OSError:
            self.changed_at = _latest_time_of_removal(file)
            return
        if stat.S_ISDIR(status.st_mode) or is_sandbox_placeholder(file, status):
            return
        # A symlink's signature does not change with its target's content.
        self.signature = "" if is_via_link else reliable_signature(status)
        mode = VIA_LINK if is_via_link else f"{status.st_mode & 0o777:03o}"
        size_and_time = f"unread-{status.st_size}-{status.st_mtime_ns}"
        try:
            if stat.S_ISLNK(status.st_mode):
                self.content = os.fsencode(os.readlink(file))
                self.version = f"{LINK}:{digest(self.content)}"
            elif not stat.S_ISREG(status.st_mode):
                self.version = "unreadable:special"
            elif skip_content or status.st_size > _MAX_HASHED_SIZE or digest_of(previous) == size_and_time:
                self.version = f"{mode}:{size_and_time}"
            else:
                self.version = f"{mode}:{self._read_and_hash(file, status.st_size)}"
        except OSError:
            self.version = f"unreadable:{size_and_time}"

    def _read_and_hash(self, file: str, size: int) -> str:
        with open(os.open(file, os.O_RDONLY | os.O_NONBLOCK), "rb") as stream:
            if size > _MAX_COPIED_SIZE:
                from hashlib import file_digest

                return file_digest(stream, "sha256").hexdigest()
            self.content = stream.read()
            return digest(self.content)


def _latest_time_of_removal(path: str) -> float:
    """When the nearest folder above a missing path last changed."""
    while not os.path.isdir(path):
        path = os.path.dirname(path)
    return os.stat(path).st_ctime


class AcceptedCopies:
    """Accepted contents, each in a file named by its digest. Nothing is written unless `writable`."""

    def __init__(self, folder: Folder, *, writable: bool) -> None:
        self._folder, self._writable = folder, writable
        self._unwritten: dict[str, bytes] = {}
        self._unwritten_bytes = self._added_bytes = 0

    def add(self, version: str, content: bytes | None) -> None:
        if content is None or self._added_bytes > _MAX_COPIED_IN_ONE_COMPARISON:
            return
        self._unwritten[digest_of(version)] = content
        self._unwritten_bytes += len(content)
        self._added_bytes += len(content)
        if self._writable and self._unwritten_bytes > _MAX_UNWRITTEN_BYTES:
            self.flush()

    def flush(self) -> None:
        for name, content in self._unwritten.items():
            if self._folder.read_bytes(name) != content:
                self._folder.write_bytes(name, content)
        self._unwritten, self._unwritten_bytes = {}, 0

    def get(self, version: str) -> bytes | None:
        """None if there is no copy, or a damaged one."""
        name = digest_of(version)
        content = self._unwritten[name] if name in self._unwritten else self._folder.read_bytes(name)
        return content if content is not None and digest(content) == name else None

    def remove_all_but(self, versions: Iterable[str]) -> None:
        """Only a few copies go at a time, because removing files is slow on some file systems."""
        unused = set(self._folder.names()).difference(map(digest_of, versions))
        for name in list(unused)[:_MAX_REMOVALS]:
            self._folder.remove(name)


class Baseline:
    """Changed in memory, and stored by `save`. The caller holds the work tree's lock."""

    calls: list[RunningCall]
    findings: dict[str, OpenFinding]  # by path
    closed_findings: dict[str, ClosedFinding]  # by path; after a restore, the change may still be staged
    removed_hooks: dict[str, str]  # by settings file: how Git or a person took hdr's hooks out of it
    decision_holds: dict[str, bool]  # by `decision_key`: whether it holds on the accepted files
    git_position: Position
    edited_policies: list[str]  # policy files with an edit that waits for `hdr accept --policy`
    added_by_agents: list[str]  # files that agents have added under the paths of decisions
    has_policy_from_git: bool  # Git has checked out a policy that is not yet the accepted one
    was_lost: bool  # an earlier baseline was damaged or removed, and no person has reviewed the files since

    def __init__(self, workspace: Workspace, *, writable: bool = True) -> None:
        self.workspace, self.writable = workspace, writable
        self.guarded = GuardedPaths(workspace)
        self.folder = workspace.tree_state / baseline_files.BASELINE_FOLDER
        self.copies = AcceptedCopies(self.folder / "copies", writable=writable)
        # `calls` when the comparison began, each with the time until which it can have changed files.
        self.running_steps: list[tuple[Step, float]] = []

        document = self._read_document()
        self._saved_document = repr(document)
        for key, (attribute, kind) in _STORED.items():
            setattr(self, attribute, document[key] if document else kind())

        columns = read_table(self.folder, "files", width=3)
        paths, signatures, versions = columns or ([], [], [])
        self.versions = dict(zip(paths, versions, strict=True))
        # While a file has this signature, it is the accepted version. An empty one matches no file.
        self.signatures = dict(zip(paths, signatures, strict=True))
        self.is_new = columns is None
        self.is_newly_lost = (columns is None or document is None) and has_baseline(workspace.tree_state)
        self.was_lost |= self.is_newly_lost
        self._is_table_changed = self.is_new
        self._has_unused_copies = False
        if self.is_new:
            for path, finding in self.findings.items():
                self.set_version(path, finding["accepted"])

    def _read_document(self) -> JsonObject | None:
        """None if it is missing or damaged. Only the key `drafts` is optional."""
        try:
            stored = {"drafts": [], **(self.folder.read(baseline_files.BASELINE_DOCUMENT) or {})}
        except DamagedState:
            return None
        is_complete = all(isinstance(stored.get(key), kind) for key, (_, kind) in _STORED.items())
        return {key: stored[key] for key in _STORED} if is_complete else None

    def read_file(self, path: str, *, previous: str = ABSENT, skip_content: bool = False) -> FileState:
        file, follow = absolute_path(self.workspace, path), self.guarded.follows_symlink(path)
        return FileState(file, follow_symlink=follow, previous=previous, skip_content=skip_content)

    def accept(self, path: str, version: str, signature: str = "", content: bytes | None = None) -> None:
        """Take what is on disk as accepted. Of the files that do not exist, only core files stay listed."""
        if version == ABSENT and path not in self.guarded.core_files:
            self.forget(path)
        else:
            self.set_version(path, version, signature, content)

    def set_version(self, path: str, version: str, signature: str = "", content: bytes | None = None) -> None:
        """Set the accepted version. Without a signature, the next comparison reads the file."""
        if (self.versions.get(path), self.signatures.get(path)) == (version, signature):
            return
        if self.versions.get(path) != version:
            self._has_unused_copies |= bool(self.versions.get(path))
            self.copies.add(version, content)
        self.versions[path], self.signatures[path] = version, signature
        self._is_table_changed = True

    def forget(self, path: str) -> None:
        if path in self.versions:
            del self.versions[path], self.signatures[path]
            self._is_table_changed = self._has_unused_copies = True

    def save(self) -> None:
        """The table comes first: after a crash in between, a change is judged again, and none is missed."""
        self.copies.flush()
        if self._is_table_changed:
            rows = zip(self.signatures, self.signatures.values(), self.versions.values(), strict=True)
            write_table(self.folder, "files", rows)
            self._is_table_changed = False
        document = {key: getattr(self, attribute) for key, (attribute, _) in _STORED.items()}
        if (text := repr(document)) != self._saved_document:
            self.folder.write(baseline_files.BASELINE_DOCUMENT, document)
            self._saved_document = text
        if self.is_new or self.is_newly_lost:
            self.workspace.tree_state.write_bytes(baseline_files.BASELINE_MARKER, b"")
        if self._has_unused_copies:
            from hdr.state.notices import OpenNotices

            notices = OpenNotices(self.workspace.tree_state).all(UNKNOWN_ORIGIN)
            earlier = [version for notice in notices for version in notice.details["versions"].values()]
            self.copies.remove_all_but([*self.versions.values(), *earlier])
