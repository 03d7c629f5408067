"""Formats changes as a patch that `git apply` accepts. libgit2 finds the hunks."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from stat import S_IMODE
from typing import NamedTuple

import pygit2
from pygit2.enums import DiffOption

from hdr.path_kinds import is_git_data
from hdr.repo import GIT_SYMLINK_MODE
from hdr.snapshots.file_history import content_of
from hdr.snapshots.git_store import ContentUnavailable, SnapshotStore
from hdr.snapshots.model import Version, VersionPair, git_mode
from hdr.state.proposals import Proposal
from hdr.workspace import Workspace

_MAX_COPY_BYTES = 16 << 20  # of local data


class PatchSide(NamedTuple):
    mode: str  # as git writes it
    content: bytes


@dataclass
class Patch:
    text: bytes = b""
    left_out: dict[str, str] = field(default_factory=dict)  # by path, the reason


def make_patch(workspace: Workspace, changes: Mapping[str, VersionPair]) -> Patch:
    store, patch = SnapshotStore(workspace), Patch()
    algorithm = _hash_algorithm(workspace) if changes else ""
    parts = []
    for path, (before, after) in changes.items():
        if path.startswith("/") or is_git_data(path):
            patch.left_out[path] = "it lies outside the work tree"
            continue
        if any(_is_large_copy(store, version) for version in (before, after)):
            patch.left_out[path] = "it is too large for a patch"
            continue
        try:
            old = before and PatchSide(git_mode(before.mode), content_of(store, path, before))
            new = after and PatchSide(git_mode(after.mode), content_of(store, path, after))
        except ContentUnavailable as error:
            patch.left_out[path] = error.message
            continue
        if old and new and (old.mode == GIT_SYMLINK_MODE) != (new.mode == GIT_SYMLINK_MODE):
            parts += [file_patch(path, old, None, algorithm), file_patch(path, None, new, algorithm)]
        elif old != new:
            parts.append(file_patch(path, old, new, algorithm))
        elif before and after and before.mode != after.mode:
            modes = f"from {S_IMODE(before.mode):o} to {S_IMODE(after.mode):o}"
            patch.left_out[path] = f"only its mode changed, {modes}"
    patch.text = b"".join(parts)
    return patch


def proposed_patch(proposal: Proposal) -> Patch:
    """What a stopped call would have changed. Secrets in it are masked."""
    patch = Patch()
    for file in proposal["files"]:
        texts = (file["old"], file["new"])
        old, new = [
            None if text is None else PatchSide("100644", text.encode(errors="replace")) for text in texts
        ]
        if file["not_kept"]:
            patch.left_out[file["path"]] = file["not_kept"]
        elif old != new:
            patch.text += file_patch(file["path"].lstrip("/"), old, new, "sha1")
    return patch


def _is_large_copy(store: SnapshotStore, version: Version | None) -> bool:
    if not (version and store.copies_folder.has(version.content_id)):
        return False
    return os.path.getsize(store.copies_folder.file(version.content_id)) > _MAX_COPY_BYTES


def _hash_algorithm(workspace: Workspace) -> str:
    """`git apply` checks a binary file against the ids in the patch."""
    answer = workspace.require_tree().try_git("rev-parse", "--show-object-format")
    return "sha256" if answer == b"sha256\n" else "sha1"


def file_patch(path: str, old: PatchSide | None, new: PatchSide | None, algorithm: str) -> bytes:
    old_name, new_name = _quote("a/" + path), _quote("b/" + path)
    lines = [f"diff --git {old_name} {new_name}"]
    if old and new:
        lines += [f"old mode {old.mode}", f"new mode {new.mode}"] if old.mode != new.mode else []
    elif side := old or new:
        lines.append(f"{'deleted' if old else 'new'} file mode {side.mode}")
    body = _hunks(old.content if old else b"", new.content if new else b"")
    is_binary = body.startswith(b"GIT binary patch")
    if body or not (old and new):
        old_id, new_id = [_object_id(side, algorithm)[: None if is_binary else 7] for side in (old, new)]
        same_mode = f" {old.mode}" if old and new and old.mode == new.mode else ""
        lines.append(f"index {old_id}..{new_id}{same_mode}")
    if body and not is_binary:
        tab = "\t" if " " in path else ""
        lines.append(f"--- {old_name + tab if old else '/dev/null'}")
        lines.append(f"+++ {new_name + tab if new else '/dev/null'}")
    return "\n".join([*lines, ""]).encode() + body


def _hunks(old: bytes, new: bytes) -> bytes:
    if old == new:
        return b""
    with_header = pygit2.Patch.create_from(old, new, flag=DiffOption.SHOW_BINARY).data
    start = with_header.find(b"\n@@ ")
    return with_header[(start if start >= 0 else with_header.index(b"\nGIT binary patch\n")) + 1 :]


def _object_id(side: PatchSide | None, algorithm: str) -> str:
    if side is None:
        return "00" * hashlib.new(algorithm).digest_size
    return hashlib.new(algorithm, b"blob %d\0%s" % (len(side.content), side.content)).hexdigest()


def _quote(name: str) -> str:
    """Quote a name as git does, except that printable letters of any script stay."""
    escapes = {"\t": "\\t", "\n": "\\n", '"': '\\"', "\\": "\\\\"}
    escaped = "".join(
        escapes.get(c) or (c if c.isprintable() else "".join(f"\\{byte:03o}" for byte in os.fsencode(c)))
        for c in name
    )
    return name if escaped == name else f'"{escaped}"'
