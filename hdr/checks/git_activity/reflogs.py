"""The entries that a repository's reflogs gained during one call."""

from __future__ import annotations

import os

from hdr.repo import WorkTree
from hdr.util.hints import Mapping
from hdr.util.paths import read_bytes
from hdr.worktree.file_stat import changed_before
from hdr.worktree.movement import ReflogEntry, read_reflog


def log_sizes(tree: WorkTree) -> dict[str, int]:
    """By ref, with `HEAD` for this work tree's own."""
    return {ref: status.st_size for ref, (_, status) in _log_files(tree).items()}


def new_entries(tree: WorkTree, sizes: Mapping[str, int], started: float) -> dict[str, list[ReflogEntry]]:
    """By ref, the oldest first. For a ref without an earlier size, the entries' times in seconds decide."""
    if os.path.isdir(f"{tree.common_dir}/reftable"):  # only git can read these logs
        refs = ["HEAD", "refs/stash", f"refs/heads/{tree.branch()}"]
        refs += [ref for ref in tree.refs() if ref.startswith("refs/remotes/") and ref.endswith(refs[2][10:])]
        logs = {ref: read_reflog(tree, ref)[::-1] for ref in refs}
        return {ref: [entry for entry in log if entry.time >= int(started)] for ref, log in logs.items()}
    found = {}
    for ref, (file, status) in _log_files(tree).items():
        if changed_before(status, int(started * 1e9)):
            continue
        # Dropping a stash rewrites its log, so an earlier size says nothing there.
        size = None if ref == "refs/stash" and status.st_size <= sizes.get(ref, 0) else sizes.get(ref)
        lines = os.fsdecode((read_bytes(file) or b"")[size:]).split("\n")
        entries = filter(None, map(_parse, lines))
        is_exact = size is not None or len(sizes) > 1
        found[ref] = [entry for entry in entries if is_exact or entry.time >= int(started)]
    return found


def _parse(line: str) -> ReflogEntry | None:
    """A line is `OLD NEW NAME <ADDRESS> TIME ZONE`, a tab and a message. OLD stands in for the parent."""
    fields, _, message = line.replace("\0", "").partition("\t")
    words = fields.split(" ")
    if len(words) < 5 or not (words[-2].isdecimal() and (words[0] + words[1]).isalnum()):
        return None
    return ReflogEntry("\0".join([words[1], words[0], words[-2], message]))


def _log_files(tree: WorkTree) -> dict[str, tuple[str, os.stat_result]]:
    logs, files = f"{tree.common_dir}/logs/", {"HEAD": f"{tree.git_dir}/logs/HEAD"}
    for folder, _, names in os.walk(f"{logs}refs"):
        files |= {f"{folder}/{name}".removeprefix(logs): f"{folder}/{name}" for name in names}
    found = {}
    for ref, file in files.items():
        try:
            found[ref] = file, os.stat(file)
        except OSError:
            continue
    return found
