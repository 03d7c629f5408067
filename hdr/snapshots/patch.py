"""Changes as a patch that `git apply` takes. libgit2 finds the hunks."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pygit2
from pygit2.enums import DiffOption

from hdr.snapshots.history import content_of
from hdr.snapshots.model import git_mode, is_git_data
from hdr.snapshots.store import Missing, Store
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.snapshots.model import Pair

_Side = tuple[str, bytes] | None  # a Git mode and the content


@dataclass
class Patch:
    text: bytes = b""
    left_out: dict[str, str] = field(default_factory=dict)  # by path, why


def make_patch(workspace: Workspace, changes: Mapping[str, "Pair"]) -> Patch:
    store, patch = Store(workspace), Patch()
    algorithm = _hash_algorithm(workspace) if changes else ""
    parts = []
    for path, pair in changes.items():
        if path.startswith("/") or is_git_data(path):
            patch.left_out[path] = "it lies outside the work tree"
            continue
        try:
            old, new = [v and (git_mode(v[0]), content_of(workspace, store, path, v)) for v in pair]
        except Missing as error:
            patch.left_out[path] = error.message
            continue
        if old and new and (old[0] == "120000") != (new[0] == "120000"):
            parts += [_file_patch(path, old, None, algorithm), _file_patch(path, None, new, algorithm)]
        elif old != new:
            parts.append(_file_patch(path, old, new, algorithm))
        elif pair[0] and pair[1] and pair[0][0] != pair[1][0]:
            patch.left_out[path] = (
                f"only its mode changed, from {pair[0][0] & 0o7777:o} to {pair[1][0] & 0o7777:o}"
            )
    patch.text = b"".join(parts)
    return patch


def _hash_algorithm(workspace: Workspace) -> str:
    """`git apply` checks a binary file against the ids in the patch."""
    answer = workspace.require_tree().try_git("rev-parse", "--show-object-format")
    return "sha256" if answer == b"sha256\n" else "sha1"


def _file_patch(path: str, old: _Side, new: _Side, algorithm: str) -> bytes:
    names = _quoted("a/" + path), _quoted("b/" + path)
    lines = [f"diff --git {names[0]} {names[1]}"]
    if old and new:
        lines += [f"old mode {old[0]}", f"new mode {new[0]}"] if old[0] != new[0] else []
    elif side := old or new:
        lines.append(f"{'deleted' if old else 'new'} file mode {side[0]}")
    body = _hunks(old[1] if old else b"", new[1] if new else b"")
    is_binary = body.startswith(b"GIT binary patch")
    if body or not (old and new):
        ids = [_id(side, algorithm)[: None if is_binary else 7] for side in (old, new)]
        lines.append(f"index {ids[0]}..{ids[1]}" + (f" {old[0]}" if old and new and old[0] == new[0] else ""))
    if body and not is_binary:
        tab = "\t" * (" " in path)
        lines.append(f"--- {names[0] + tab if old else '/dev/null'}")
        lines.append(f"+++ {names[1] + tab if new else '/dev/null'}")
    return "\n".join([*lines, ""]).encode() + body


def _hunks(old: bytes, new: bytes) -> bytes:
    if old == new:
        return b""
    whole = pygit2.Patch.create_from(old, new, flag=DiffOption.SHOW_BINARY).data
    start = whole.find(b"\n@@ ")
    return whole[(start if start >= 0 else whole.index(b"\nGIT binary patch\n")) + 1 :]


def _id(side: _Side, algorithm: str) -> str:
    digest = hashlib.new(algorithm, b"blob %d\0%s" % (len(side[1]), side[1]) if side else b"").hexdigest()
    return digest if side else "0" * len(digest)


def _quoted(name: str) -> str:
    """As git quotes a name, except that printable letters of any script stay."""
    escapes = {"\t": "\\t", "\n": "\\n", '"': '\\"', "\\": "\\\\"}
    spelled = "".join(
        escapes.get(c) or (c if c.isprintable() else "".join(f"\\{byte:03o}" for byte in os.fsencode(c)))
        for c in name
    )
    return name if spelled == name else f'"{spelled}"'
