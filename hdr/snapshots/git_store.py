"""The snapshot store: a bare Git repository with a branch for each session, and a log of all steps.

The hook writes loose objects itself, because importing pygit2 is too slow. Every file is renamed into place,
and an object is written before anything that refers to it, so a killed process leaves the store consistent.
"""

from __future__ import annotations

import os
import time
import zlib

from hdr.snapshots.model import (
    Snapshot,
    StepRecord,
    StepStart,
    Version,
    checkout_mode,
    git_mode,
    is_in_git,
    is_stored,
)
from hdr.state import tables
from hdr.state.home import FORMAT_VERSION, Folder, require_known_format
from hdr.util import jsontext
from hdr.util.errors import HdrError
from hdr.util.hashes import hex_digest
from hdr.util.hints import Callable, Iterable, Iterator, Mapping, cached_property
from hdr.workspace import Workspace

_TreeEntry = tuple[bytes, bytes]  # the key by which git sorts it, and the entry's bytes

CACHE_FILE = "latest"  # the last snapshot of the whole tree and its caches, which refer to objects
_STEP_LOG = "steps.jsonl"
_MANY_LINES = 50  # beyond this many lines, importing `json` is faster than `jsontext`
_CONFIG = b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n[gc]\n\tauto = 0\n"
_FOLDER_MODE = "40000"
# git treats these names specially inside a tree, so they are stored with a `%` in front.
_RESERVED_PREFIXES = (".git", "git~", "gitmod~", "gitatt~", "%")
# A larger folder is split into `%0/` and so on, or one changed file would store all the names again.
_MAX_TREE_ENTRIES = 200
_TREE_SHARDS = 64
_BLOCK_SIZE = 4096


class ContentUnavailable(HdrError):
    """A version's bytes cannot be read. That is never the same as an empty or absent file."""


def blob_id(content: bytes) -> str:
    return hex_digest("sha1", b"blob %d\0%s" % (len(content), content))


def size_on_disk(size: int) -> int:
    return (size + _BLOCK_SIZE - 1) // _BLOCK_SIZE * _BLOCK_SIZE


class SnapshotStore:
    """The caller holds the work tree's lock while it writes."""

    def __init__(self, workspace: Workspace, *, durable: bool = False) -> None:
        self.workspace = workspace
        self.folder = workspace.tree_state / "snapshots"
        self._temp_folder = self.folder / "drafts"
        self.draft_path = self._temp_folder.file(str(os.getpid()))
        self.copies_folder = self.folder / "copies"  # see `copies.py`
        self.log = StepLog(self.folder)
        self._durable = durable  # `put` verifies an existing object, and syncs a new one to the disk

    def session_folder(self, session: str) -> Folder:
        return self.folder / "sessions" / session

    def step_starts(self, session: str) -> Folder:
        """The folder with a `StepStart` for each step whose end is not recorded, named by its number."""
        return self.session_folder(session) / "open"

    def links(self, session: str, step: int) -> Folder:
        """The folder with hard links to the targets of a call whose question waits."""
        return self.session_folder(session) / "links" / str(step)

    def save_step_start(self, session: str, start: StepStart) -> None:
        tables.save(self.step_starts(session), str(start.step), start.to_stored())

    def load_step_start(self, session: str, step: int) -> StepStart | None:
        stored = tables.load(self.step_starts(session), str(step))
        return StepStart.from_stored(stored) if stored else None

    def prepare_for_writing(self) -> None:
        for name in self._temp_folder.names():
            self._temp_folder.remove(name)  # left by a process that was killed
        if not all(self.folder.has(name) for name in ("objects", "refs/heads", "drafts", "config")):
            self.folder.remove(CACHE_FILE)
            for name in ("objects", "refs/heads", "drafts"):
                (self.folder / name).make()
            self.point_head_at("main")
            self.folder.write_bytes("config", _CONFIG)

    @cached_property
    def size(self) -> int:
        """The disk space of the objects, counted as they are written."""
        return int(self._sizes.get("bytes", 0))

    @cached_property
    def copies_size(self) -> int:
        return int(self._sizes.get("copies", 0))

    @cached_property
    def _sizes(self) -> jsontext.Json:
        return self.folder.read_or_empty("size.json")

    def save_size(self) -> None:
        self.folder.write("size.json", {"bytes": self.size, "copies": self.copies_size})

    def remove_draft(self) -> None:
        self._temp_folder.remove(str(os.getpid()))

    def path_of(self, id: str) -> str:
        return self.folder.file(f"objects/{id[:2]}/{id[2:]}")

    def has(self, id: str) -> bool:
        try:
            return os.stat(self.path_of(id)).st_size > 0  # a power cut can leave an empty file
        except FileNotFoundError:
            return False

    def put(self, content: bytes, kind: str = "blob") -> str:
        with_header = b"%s %d\0%s" % (kind.encode(), len(content), content)
        id = hex_digest("sha1", with_header)
        exists = self._read_loose(id) is not None if self._durable else self.has(id)
        if exists:
            return id
        compressed = zlib.compress(with_header, 1 if _is_compressible(with_header) else 0)
        draft, path = self.draft_path, self.path_of(id)
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(compressed)
                if self._durable:
                    file.flush()
                    os.fsync(file.fileno())
            os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
            os.replace(draft, path)
        except BaseException:
            self.remove_draft()
            raise
        self.size += size_on_disk(len(compressed))
        return id

    def _read_copy(self, id: str) -> bytes | None:
        copy = self.copies_folder.read_bytes(id)
        if copy is None or blob_id(copy) == id:
            return copy
        try:
            copy = zlib.decompress(copy)  # a file of secrets
        except zlib.error:
            return None
        return copy if blob_id(copy) == id else None

    def get(self, id: str) -> bytes:
        content = self._read_loose(id)
        if content is None and (copy := self._read_copy(id)) is not None:
            return copy
        if content is None and (self.folder / "objects/pack").names():
            import pygit2  # someone ran `git gc` here

            try:
                content = pygit2.Repository(self.folder.path)[id].read_raw()
            except (KeyError, pygit2.GitError):
                pass
        if content is None:
            message = f"object {id[:12]} of the snapshot store {self.folder.path} is missing or damaged"
            raise ContentUnavailable(message)
        return content

    def _read_loose(self, id: str) -> bytes | None:
        try:
            with open(self.path_of(id), "rb") as file:
                with_header = zlib.decompress(file.read())
        except (FileNotFoundError, zlib.error):
            return None
        return with_header.partition(b"\0")[2] if hex_digest("sha1", with_header) == id else None

    def put_snapshot(self, snapshot: Snapshot) -> str:
        """Write a tree with `files/`, `outside/`, and a `snapshot.json` for what a tree cannot express."""
        objects = self._kept_as_objects(snapshot.files)
        unusual = {
            path: version
            for path, version in snapshot.files.items()
            if not (version and path in objects)
            or version.mode != checkout_mode(git_mode(version.mode), snapshot.umask)
        }
        metadata = jsontext.dumps(snapshot.to_stored() | {"files": unusual, "version": FORMAT_VERSION})
        files = _by_tree_path(objects, "")
        files["snapshot.json"] = Version(0o100644, self.put(metadata.encode()))
        return self._put_tree(files)

    def get_snapshot(self, tree: str) -> Snapshot:
        entries = {path: (mode, id) for path, mode, id in self._walk(tree, "")}
        _, metadata_id = entries.pop("snapshot.json")
        metadata = jsontext.loads(self.get(metadata_id).decode())
        require_known_format(metadata["version"], self.folder.path)
        snapshot = Snapshot.from_stored(metadata)
        for name, (mode, id) in entries.items():
            path = name.removeprefix("files/" if name.startswith("files/") else "outside")
            snapshot.files.setdefault(path, Version(checkout_mode(mode, snapshot.umask), id))
        return snapshot

    def commit_changes(self, record: StepRecord) -> None:
        """Commit both sides of a step's changes, as `before/` and `after/`."""
        before = self._kept_as_objects({path: old for path, (old, _) in record.changes.items()})
        after = self._kept_as_objects({path: new for path, (_, new) in record.changes.items()})
        after |= self._kept_as_objects(record.database_files)
        files = _by_tree_path(before, "before/") | _by_tree_path(after, "after/")
        files |= _by_tree_path(self._kept_as_objects(record.after_git), "after-git/")
        for path, (old, _) in record.changes.items():
            if old and is_in_git(old) and len(id := old.content_id.split(":")[1]) == 40 and self.has(id):
                files |= _by_tree_path({path: Version(old.mode, id)}, "unconverted/")
        self.commit(record.session, self._put_tree(files), f"Step {record.step}: {record.label}")

    def _kept_as_objects(self, files: Mapping[str, Version | None]) -> dict[str, Version]:
        """A tree can hold only these. The other files are not saved, or are saved as plain copies."""
        stored = {path: version for path, version in files.items() if version and is_stored(version)}
        if os.path.isdir(self.copies_folder.path):
            return {path: version for path, version in stored.items() if self.has(version.content_id)}
        return stored

    def commit(self, session: str, tree: str, message: str) -> None:
        """Make a tree reachable, for as long as its session is kept."""
        parent = self._branch_tip(session)
        author = f"hdr <hdr@localhost> {int(time.time())} +0000"
        lines = [f"tree {tree}", f"parent {parent}"] if parent else [f"tree {tree}"]
        lines += [f"author {author}", f"committer {author}", "", message.replace("\0", ""), ""]
        id = self.put("\n".join(lines).encode(errors="replace"), "commit")
        (self.folder / "refs/heads").write_bytes(session, f"{id}\n".encode())
        if not parent:
            self.point_head_at(session)
        self.save_size()

    def point_head_at(self, branch: str) -> None:
        """Choose the session that a plain `git log` in the store shows."""
        self.folder.write_bytes("HEAD", f"ref: refs/heads/{branch}\n".encode())

    def _branch_tip(self, session: str) -> str:
        loose = (self.folder.read_bytes(f"refs/heads/{session}") or b"").decode(errors="replace").strip()
        if len(loose) == 40 and (self.has(loose) or self.folder.has("packed-refs")):
            return loose
        packed = (self.folder.read_bytes("packed-refs") or b"").decode(errors="replace").splitlines()
        return next((line[:40] for line in packed if line.endswith(f" refs/heads/{session}")), "")

    def _put_tree(self, files: Mapping[str, Version]) -> str:
        items: dict[str, tuple[str, str]] = {}  # by name, the Git mode and the id
        folders: dict[str, dict[str, Version]] = {}
        for path, version in files.items():
            name, slash, rest = path.partition("/")
            if slash:
                folders.setdefault(name, {})[rest] = version
            else:
                items[name] = (git_mode(version.mode), version.content_id)
        is_split = len(items) + len(folders) > _MAX_TREE_ENTRIES
        for name, its_files in folders.items():
            items.pop(name, None)  # a file of that name became the folder during the scan
            items[name + "/"] = (_FOLDER_MODE, self._put_tree(its_files))  # the slash sorts it as git does
        shards: dict[int, list[_TreeEntry]] = {}
        for name, (mode, id) in items.items():
            escaped = os.fsencode("%" + name if name.lower().startswith(_RESERVED_PREFIXES) else name)
            shard = zlib.crc32(escaped) % _TREE_SHARDS if is_split else 0
            shards.setdefault(shard, []).append(_tree_entry(mode, escaped, id))
        if not is_split:
            return self._put_entries(shards.get(0, []))
        ids = {shard: self._put_entries(entries) for shard, entries in shards.items()}
        return self._put_entries([_tree_entry(_FOLDER_MODE, b"%%%d/" % shard, ids[shard]) for shard in ids])

    def _put_entries(self, entries: list[_TreeEntry]) -> str:
        return self.put(b"".join([entry for _, entry in sorted(entries)]), "tree")

    def _walk(self, tree: str, prefix: str) -> Iterator[tuple[str, str, str]]:
        """The path, Git mode and id of each file in a tree."""
        content, offset = self.get(tree), 0
        while offset < len(content):
            end = content.index(b"\0", offset)
            mode, _, name = os.fsdecode(content[offset:end]).partition(" ")
            path, id, offset = prefix + name.removeprefix("%"), content[end + 1 : end + 21].hex(), end + 21
            if mode == _FOLDER_MODE:
                is_shard = name[0] == "%" and name[1:].isdigit()
                yield from self._walk(id, prefix if is_shard else path + "/")
            else:
                yield path, mode, id


class StepLog:
    """The records of all steps in a work tree, as JSON Lines in the order in which they ended."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._path = folder, folder.file(_STEP_LOG)

    def append(self, record: StepRecord) -> None:
        self._folder.append_bytes(_STEP_LOG, _log_line(record))

    def replace(self, records: Iterable[StepRecord]) -> None:
        self._folder.write_bytes(_STEP_LOG, b"".join([_log_line(record) for record in records]))

    def end_position(self) -> tuple[int, int]:
        """The file's inode and size."""
        try:
            status = os.stat(self._path)
        except FileNotFoundError:
            return 0, 0
        return status.st_ino, status.st_size

    def read(self, since: tuple[int, int] = (0, 0)) -> list[StepRecord]:
        """The records after an earlier `end_position`, or all if the file has been replaced since."""
        (inode, size), (earlier_inode, offset) = self.end_position(), since
        if not inode or (inode, size) == since:
            return []
        with open(self._path, "rb") as file:
            file.seek(offset if earlier_inode == inode and offset < size else 0)
            lines = file.read().split(b"\n")
        loads: Callable[[str], jsontext.Json] = jsontext.loads
        if len(lines) > _MANY_LINES:
            from json import loads
        records = []
        for line in lines:
            try:
                if line.strip() and (stored := loads(line.decode())):
                    require_known_format(stored["v"], self._path)
                    records.append(StepRecord.from_stored(stored))
            except (ValueError, TypeError, KeyError):
                continue  # a crash cut the line short
        return records


def _log_line(record: StepRecord) -> bytes:
    # The newline comes first, so that an incomplete line does not corrupt the next one.
    return b"\n" + jsontext.dumps({"v": FORMAT_VERSION, **record.to_stored()}).encode()


def _tree_entry(mode: str, name: bytes, id: str) -> _TreeEntry:
    return name, b"%s %s\0%s" % (mode.encode(), name.rstrip(b"/"), bytes.fromhex(id))


def _by_tree_path(files: Mapping[str, Version], prefix: str) -> dict[str, Version]:
    """The files by their paths in a tree of the store."""
    return {
        prefix + ("outside" if path.startswith("/") else "files/") + path: version
        for path, version in files.items()
    }


def _is_compressible(content: bytes) -> bool:
    """Archives and media are not, and trying takes ten times as long as copying."""
    if len(content) < 1 << 18:
        return True
    sample = content[len(content) // 2 :][: 1 << 15]
    return len(zlib.compress(sample, 1)) < 0.9 * len(sample)
