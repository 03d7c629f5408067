"""The folders under `$XDG_STATE_HOME/hdr`: what each is for, and how it is read, written and locked."""

from __future__ import annotations

import fcntl
import os
import time

from hdr.util import jsontext
from hdr.util.errors import HdrError
from hdr.util.hashes import hex_digest
from hdr.util.hints import Mapping
from hdr.util.jsontext import Json
from hdr.util.paths import read_bytes, write_atomically, xdg_folder

FORMAT_VERSION = 1  # of JSON documents and of the snapshot store
_LOCK_TIMEOUT_SECONDS = 12.0
# Files in a work tree's state folder.
TREE_DOCUMENT = "tree.json"
STAMP_PREFIX = "stamp-"
TASK = "task.json"
WEAKENED_FOLDER = "weakened"  # one document for each session that has weakened or unchecked tests
DATA_INDEX_FOLDER = "snapshots/data"  # it exists once the work tree has had local data
SANDBOX_FOLDER = "sandbox"  # one document for each harness whose sandbox hdr has turned on
SANDBOX_VARIABLE = "HDR_SANDBOX"  # `hdr sandbox run` sets it to the name of the sandbox
_OFF_FILE = "off.json"
# No variable moves it, because whoever sets the variable could then escape it.
ADMIN_POLICY = "/etc/hdr/policy.toml"


class StateError(HdrError):
    """A file of hdr's state is damaged, locked or from a newer hdr."""


class DamagedState(StateError):
    """The file cannot be parsed. Unlike a file from a newer hdr, it may be overwritten."""


def require_known_format(version: int, path: str) -> None:
    if version > FORMAT_VERSION:
        raise StateError(f"{path} was written by a newer hdr", hint="Upgrade hdr.")


class Folder:
    """The folder is created on the first write. Failures of the file system are raised as `OSError`."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __truediv__(self, name: str) -> Folder:
        return Folder(self.file(name))

    def file(self, name: str) -> str:
        return f"{self.path}/{name}"

    def has(self, name: str) -> bool:
        return os.path.exists(self.file(name))

    def names(self) -> list[str]:
        try:
            return sorted(name for name in os.listdir(self.path) if not name.startswith("."))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def make(self) -> None:
        if not os.path.isdir(self.path):
            Folder(os.path.dirname(self.path)).make()
            os.makedirs(self.path, mode=0o700, exist_ok=True)

    def read_bytes(self, name: str) -> bytes | None:
        return read_bytes(self.file(name))

    def write_bytes(self, name: str, content: bytes) -> None:
        self.make()
        write_atomically(self.file(name), content, mode=0o600)

    def append_bytes(self, name: str, content: bytes) -> None:
        self.make()
        with open(os.open(self.file(name), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
            file.write(content)

    def remove(self, name: str) -> None:
        try:
            os.unlink(self.file(name))
        except FileNotFoundError:
            pass

    def read(self, name: str) -> Json | None:
        """Return the JSON document, or None if it is missing."""
        raw = self.read_bytes(name)
        if raw is None:
            return None
        try:
            document = jsontext.loads(raw.decode())
            require_known_format(document["version"], self.file(name))
        except (ValueError, TypeError, KeyError, RecursionError):
            raise DamagedState(f"{self.file(name)} is damaged", hint="Remove it to start afresh.") from None
        return document

    def read_or_empty(self, name: str) -> Json:
        """Like `read`, but a missing or damaged document counts as an empty one."""
        try:
            return self.read(name) or {}
        except DamagedState:
            return {}

    def write(self, name: str, document: Mapping[str, object]) -> None:
        self.write_bytes(name, jsontext.dumps({**document, "version": FORMAT_VERSION}).encode())

    def lock(self) -> Lock:
        return Lock(self)


class Lock:
    """Locks a folder against other processes. It is reentrant, and is released if the process dies."""

    _held: set[str] = set()

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._descriptor: int | None = None
        self.waited = False  # whether another process held the lock first

    def __enter__(self) -> None:
        if self._folder.path in self._held:
            return
        self._folder.make()
        # The folder itself is locked, so that this works where the state is read-only.
        descriptor = os.open(self._folder.path, os.O_RDONLY)
        deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    os.close(descriptor)
                    message = f"another hdr process keeps {self._folder.path} locked"
                    raise StateError(message, hint="Wait for it, or end it.") from None
                self.waited = True
                time.sleep(0.005)
        self._descriptor = descriptor
        self._held.add(self._folder.path)

    def __exit__(self, *_: object) -> None:
        if self._descriptor is not None:
            self._held.discard(self._folder.path)
            os.close(self._descriptor)
            self._descriptor = None


def digest(content: bytes | str) -> str:
    raw = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return hex_digest("sha256", raw)


def file_name(text: str) -> str:
    """Return the text if it is a safe file name, and otherwise a safe name made from it."""
    safe = "".join([c for c in text if c.isascii() and (c.isalnum() or c in "-_")])[:80]
    return text if safe == text and text else f"{safe[:40]}-{digest(text)[:12]}"


def path_key(path: str) -> str:
    return digest(path)[:12]


def _folder_name(path: str) -> str:
    return f"{file_name(os.path.basename(path).lstrip('.'))[:40]}-{path_key(path)}"


def stamp_file(stamp: os.stat_result) -> str:
    """Inode numbers are used again, so the time is a part of it. The device is not: a mount can change it."""
    return f"{STAMP_PREFIX}{stamp.st_ino}-{stamp.st_ctime_ns}"


class State:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.folder = Folder(xdg_folder(environ, "XDG_STATE_HOME", ".local/state") + "/hdr")
        self.journals = self.folder / "journals"  # KEY.jsonl for each session
        self.sessions = self.folder / "sessions"  # KEY/: the journal's head, open calls
        self.trees = self.folder / "trees"  # one folder for each work tree: baseline, snapshots
        self.output = self.folder / "output"  # the originals of shortened output
        self.cache = self.folder / "cache"  # can be removed at any time

    def tree(self, root: str) -> Folder:
        return self.trees / _folder_name(root)

    def repository(self, common_dir: str) -> Folder:
        """Return the folder for the state that a repository's linked work trees share."""
        return self.folder / "repositories" / _folder_name(common_dir)

    def known_roots(self) -> list[str]:
        """Return the root of every project in which a hook has run."""
        documents = [(self.trees / name).read_or_empty(TREE_DOCUMENT) for name in self.trees.names()]
        return [document["root"] for document in documents if document and "replaced" not in document]


def has_admin_policy() -> bool:
    """Whether an administrator has set a policy. A folder that cannot be entered may hold one."""
    try:
        os.lstat(ADMIN_POLICY)
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True


def is_off(tree: Folder) -> bool:
    """Whether `hdr off` is in effect for the work tree with this state folder."""
    return tree.has(_OFF_FILE) and not has_admin_policy()


def set_switch(tree: Folder, *, on: bool) -> None:
    if on:
        tree.remove(_OFF_FILE)
    else:
        tree.write(_OFF_FILE, {"since": time.time()})
