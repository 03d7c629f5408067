"""Where each kind of hdr's files lives under `$XDG_STATE_HOME/hdr`."""

from __future__ import annotations

import os
import time

from hdr.state.folder import Folder
from hdr.util.hashes import hex_digest
from hdr.util.hints import Mapping
from hdr.util.paths import xdg_folder

# Files in a work tree's state folder.
TASK = "task.json"
_OFF_FILE = "off.json"


def digest(content: bytes | str) -> str:
    raw = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return hex_digest("sha256", raw)


def file_name(text: str) -> str:
    """Return the text if it is a safe file name, and otherwise a safe name made from it."""
    safe = "".join([c for c in text if c.isascii() and (c.isalnum() or c in "-_")])[:80]
    return text if safe == text and text else f"{safe[:40]}-{digest(text)[:12]}"


def _folder_name(path: str) -> str:
    return f"{file_name(os.path.basename(path).lstrip('.'))[:40]}-{digest(path)[:12]}"


class State:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.home = Folder(xdg_folder(environ, "XDG_STATE_HOME", ".local/state") + "/hdr")
        self.journals = self.home / "journals"  # KEY.jsonl for each session
        self.sessions = self.home / "sessions"  # KEY/: the journal's head, open calls
        self.trees = self.home / "trees"  # one folder for each work tree: baseline, snapshots
        self.output = self.home / "output"  # the originals of shortened output
        self.cache = self.home / "cache"  # can be removed at any time

    def tree(self, root: str) -> Folder:
        return self.trees / _folder_name(root)

    def repository(self, common_dir: str) -> Folder:
        """Return the folder for the state that a repository's linked work trees share."""
        return self.home / "repositories" / _folder_name(common_dir)

    def known_roots(self) -> list[str]:
        """Return the root of every project in which a hook has run."""
        documents = [(self.trees / name).read_or_empty("tree.json") for name in self.trees.names()]
        return [document["root"] for document in documents if document]


def is_off(tree: Folder) -> bool:
    """Whether `hdr off` is in effect for the work tree with this state folder."""
    return tree.has(_OFF_FILE)


def set_switch(tree: Folder, *, on: bool) -> None:
    if on:
        tree.remove(_OFF_FILE)
    else:
        tree.write(_OFF_FILE, {"since": time.time()})
