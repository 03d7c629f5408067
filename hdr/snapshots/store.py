"""A bare Git repository, written as loose objects: importing pygit2 would cost more than a hook may.

Each session is a branch. Every file is renamed into place, and an object before whatever names it,
so a process that is killed leaves the store whole.
"""

from __future__ import annotations

import os
import time
import zlib
from hashlib import sha1

from hdr.snapshots.model import Snapshot, checkout_mode, git_mode, is_stored
from hdr.state.folder import StateError
from hdr.util import jsontext
from hdr.util.errors import HdrError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from hdr.snapshots.model import Record, Version
    from hdr.state.folder import Folder
    from hdr.workspace import Workspace

FORMAT_VERSION = 1
LATEST = "latest"  # the last whole snapshot and its caches, which name objects
_CONFIG = b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n[gc]\n\tauto = 0\n"
_FOLDER = "40000"
# git treats these names specially inside a tree, so they are stored with a `%` in front.
_RESERVED = (".git", "git~", "gitmod~", "gitatt~", "%")
# A fuller folder is split into `%0/` and so on, or one changed file would store all the names again.
_MOST_ENTRIES = 200
_PARTS = 64
_BLOCK = 4096


class Missing(HdrError):
    """Saved bytes cannot be read. That is never the same as an empty or absent file."""


def blob_id(content: bytes) -> str:
    hashed = sha1(b"blob %d\0" % len(content))
    hashed.update(content)
    return hashed.hexdigest()


def disk_bytes(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK


class Store:
    """The caller holds the work tree's lock while it writes."""

    def __init__(self, workspace: Workspace, *, durable: bool = False) -> None:
        self.folder = workspace.tree_state / "snapshots"
        self._durable = durable  # objects are on the disk, not just in its cache, when `put` returns
        self._size: int | None = None

    def of_session(self, key: str) -> Folder:
        return self.folder / "sessions" / key

    def make(self) -> None:
        for name in (self.folder / "drafts").names():
            (self.folder / "drafts").remove(name)  # of a process that was killed
        if not all(self.folder.has(name) for name in ("objects", "refs/heads", "drafts", "config")):
            self.folder.remove(LATEST)
            for name in ("objects", "refs/heads", "drafts"):
                (self.folder / name).make()
            self.folder.write_bytes("HEAD", b"ref: refs/heads/main\n")
            self.folder.write_bytes("config", _CONFIG)

    @property
    def size(self) -> int:
        """The disk space of the objects, counted as they are written."""
        if self._size is None:
            self._size = self.folder.read_or_empty("size.json").get("bytes", 0)
        return self._size

    def save_size(self, size: int) -> None:
        self._size = size
        self.folder.write("size.json", {"bytes": size})

    def path_of(self, id: str) -> str:
        return self.folder.file(f"objects/{id[:2]}/{id[2:]}")

    def has(self, id: str) -> bool:
        try:
            return os.stat(self.path_of(id)).st_size > 0  # a power cut can leave an empty file
        except FileNotFoundError:
            return False

    def put(self, content: bytes, kind: str = "blob") -> str:
        whole = b"%s %d\0%s" % (kind.encode(), len(content), content)
        id = sha1(whole).hexdigest()
        if self._is_whole(id) if self._durable else self.has(id):
            return id
        packed = zlib.compress(whole, 1 if _compresses(whole) else 0)
        draft, path = self.folder.file(f"drafts/{os.getpid()}"), self.path_of(id)
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(packed)
                if self._durable:
                    file.flush()
                    os.fsync(file.fileno())
            os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
            os.replace(draft, path)
        except BaseException:
            (self.folder / "drafts").remove(str(os.getpid()))
            raise
        self._size = self.size + disk_bytes(len(packed))
        return id

    def get(self, id: str) -> bytes:
        content = self._loose(id)
        if content is None and (self.folder / "objects/pack").names():
            import pygit2  # someone ran `git gc` here

            try:
                content = pygit2.Repository(self.folder.path)[id].read_raw()
            except (KeyError, pygit2.GitError):
                pass
        if content is None:
            raise Missing(f"object {id[:12]} of the snapshot store {self.folder.path} is missing or damaged")
        return content

    def _is_whole(self, id: str) -> bool:
        return self._loose(id) is not None

    def _loose(self, id: str) -> bytes | None:
        try:
            with open(self.path_of(id), "rb") as file:
                whole = zlib.decompress(file.read())
        except (FileNotFoundError, zlib.error):
            return None
        return whole.partition(b"\0")[2] if sha1(whole).hexdigest() == id else None

    def put_snapshot(self, snapshot: Snapshot) -> str:
        """A tree with `files/`, `outside/`, and in `snapshot.json` what a tree cannot say."""
        unusual = {
            path: version
            for path, version in snapshot.files.items()
            if not (version and is_stored(version))
            or version[0] != checkout_mode(git_mode(version[0]), snapshot.umask)
        }
        about = jsontext.dumps({**vars(snapshot), "files": unusual, "version": FORMAT_VERSION})
        entries = _placed(snapshot.files, "")
        entries["snapshot.json"] = (0o100644, self.put(about.encode()))
        return self._put_tree(entries)

    def get_snapshot(self, tree: str) -> Snapshot:
        entries = dict(self._walk(tree, ""))
        fields = jsontext.loads(self.get(entries.pop("snapshot.json")[1]).decode())
        if fields["version"] > FORMAT_VERSION:
            raise StateError(f"{self.folder.path} was written by a newer hdr", hint="Upgrade hdr.")
        snapshot = Snapshot.of(fields)
        snapshot.files = {
            path: version and (version[0], version[1]) for path, version in fields["files"].items()
        }
        for name, (mode, id) in entries.items():
            path = name[len("files/") :] if name.startswith("files/") else name[len("outside") :]
            snapshot.files.setdefault(path, (checkout_mode(mode, snapshot.umask), id))
        return snapshot

    def keep_changes(self, record: Record) -> None:
        """Commit both sides of a step's changes, as `before/` and `after/`."""
        before = _placed({path: pair[0] for path, pair in record.changes.items()}, "before/")
        after = _placed({path: pair[1] for path, pair in record.changes.items()}, "after/")
        self.commit(record.session, self._put_tree(before | after), f"Step {record.step}: {record.label}")

    def commit(self, session: str, tree: str, message: str) -> None:
        """Make a tree reachable, for as long as its session is kept."""
        parent = self._tip(session)
        signature = f"hdr <hdr@localhost> {int(time.time())} +0000"
        lines = [f"tree {tree}", *[f"parent {parent}"] * bool(parent)]
        lines += [f"author {signature}", f"committer {signature}", "", message.replace("\0", ""), ""]
        id = self.put("\n".join(lines).encode(errors="replace"), "commit")
        (self.folder / "refs/heads").write_bytes(session, f"{id}\n".encode())
        if not parent:
            self.show_session(session)
        self.save_size(self.size)

    def show_session(self, session: str) -> None:
        """Let a plain `git log` in the store show this session."""
        self.folder.write_bytes("HEAD", f"ref: refs/heads/{session}\n".encode())

    def _tip(self, session: str) -> str:
        loose = (self.folder.read_bytes(f"refs/heads/{session}") or b"").decode(errors="replace").strip()
        if len(loose) == 40 and (self.has(loose) or self.folder.has("packed-refs")):
            return loose
        packed = (self.folder.read_bytes("packed-refs") or b"").decode(errors="replace").splitlines()
        return next((line[:40] for line in packed if line.endswith(f" refs/heads/{session}")), "")

    def _put_tree(self, entries: Mapping[str, Version]) -> str:
        root: dict[str, Any] = {}
        for path, version in entries.items():
            *folders, name = path.split("/")
            node = root
            for folder in folders:
                # The slash sorts a folder as git does.
                node = node.setdefault(folder + "/", {})
            node[name] = version
        return self._put_node(root)

    def _put_node(self, node: Mapping[str, Any]) -> str:
        parts: dict[int, list[tuple[bytes, bytes]]] = {}
        for name, item in node.items():
            if name + "/" in node:
                continue  # it turned from a file into a folder between two looks
            mode, id = (_FOLDER, self._put_node(item)) if name[-1] == "/" else (git_mode(item[0]), item[1])
            raw = os.fsencode("%" + name if name.lower().startswith(_RESERVED) else name)
            part = zlib.crc32(raw) % _PARTS if len(node) > _MOST_ENTRIES else 0
            parts.setdefault(part, []).append(_entry(mode, raw, id))
        if len(node) <= _MOST_ENTRIES:
            return self._put_entries(parts.get(0, []))
        return self._put_entries(
            [_entry(_FOLDER, b"%%%d/" % part, self._put_entries(entries)) for part, entries in parts.items()]
        )

    def _put_entries(self, entries: list[tuple[bytes, bytes]]) -> str:
        return self.put(b"".join([entry for _, entry in sorted(entries)]), "tree")

    def _walk(self, tree: str, prefix: str) -> Iterator[tuple[str, tuple[str, str]]]:
        content, at = self.get(tree), 0
        while at < len(content):
            end = content.index(b"\0", at)
            mode, _, name = os.fsdecode(content[at:end]).partition(" ")
            path, id, at = prefix + name.removeprefix("%"), content[end + 1 : end + 21].hex(), end + 21
            if mode == _FOLDER:
                yield from self._walk(id, prefix if name[0] == "%" and name[1:].isdigit() else path + "/")
            else:
                yield path, (mode, id)


def _entry(mode: str, name: bytes, id: str) -> tuple[bytes, bytes]:
    """A tree's entry, after its key for sorting."""
    return name, b"%s %s\0%s" % (mode.encode(), name.rstrip(b"/"), bytes.fromhex(id))


def _placed(files: Mapping[str, Version | None], prefix: str) -> dict[str, Version]:
    return {
        prefix + ("outside" if path.startswith("/") else "files/") + path: version
        for path, version in files.items()
        if version and is_stored(version)
    }


def _compresses(content: bytes) -> bool:
    """Archives and media do not, and trying takes ten times as long as copying."""
    if len(content) < 1 << 18:
        return True
    sample = content[len(content) // 2 :][: 1 << 15]
    return len(zlib.compress(sample, 1)) < 0.9 * len(sample)
