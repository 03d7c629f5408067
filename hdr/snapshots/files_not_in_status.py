"""Finds the files that a snapshot must save although `git status` reports no change to them.

Those are tracked files that a filter or line-ending rule converts, that have unusual permissions or that git
was told not to check.
"""

from __future__ import annotations

import os

from hdr.repo import GIT_SUBMODULE_MODE, WorkTree
from hdr.snapshots.model import checkout_mode
from hdr.util.hints import Iterator, TypedDict
from hdr.util.paths import parent_folders
from hdr.worktree.file_stat import signature_at


class IndexSummary(TypedDict):
    """What a repository's index says. Paths are relative to that repository's root."""

    mark: str  # the index's `stat` signature and the umask, for which this summary is valid
    submodules: list[str]
    flagged: list[str]  # files on disk that are marked assume-unchanged or skip-worktree
    missing: list[str]  # such paths that are not on disk, as outside a sparse checkout
    converted: list[str]  # files whose attributes ask for a filter or other line endings
    expected: dict[str, tuple[int, int]] | None  # in a small repository, each file's mode and size
    crlf: bool  # in a large one, whether git checks files out with CRLF line endings


# Up to this many files, each is compared with its blob's size and mode, which takes a few milliseconds.
SMALL_REPOSITORY_FILES = 2000
_EXCLUDE_UNCONVERTED = [
    f":(exclude,attr:!filter !ident !working-tree-encoding {eol})" for eol in ("!eol", "eol=lf")
]
# How entries of `git ls-files --stage -v` begin: a letter for the flags, and the mode.
_ORDINARY, _SUBMODULE, _FLAGGED = b"H ", b"H 160000", (b"h 1", b"S 1", b"s 1")


def summarize_index(tree: WorkTree, cached: IndexSummary | None, umask: int) -> IndexSummary:
    """List the index, unless the cached summary is still valid."""
    valid_for = f"{signature_at(tree.git_dir + '/index')} {umask}"
    if cached and cached["mark"] == valid_for and not any(_exists(tree, path) for path in cached["missing"]):
        return cached
    listing = b"\0" + tree.git("ls-files", "-z", "--stage", "-v")
    ordinary, total = listing.count(b"\0" + _ORDINARY), listing.count(b"\0") - 1
    flagged, missing = _flagged_and_missing(tree, listing) if ordinary < total else ([], [])
    is_small = ordinary + len(flagged) <= SMALL_REPOSITORY_FILES
    has_attributes = b".gitattributes\0" in listing or os.path.exists(tree.common_dir + "/info/attributes")
    return {
        "mark": valid_for,
        "submodules": [path for _, _, path in _index_entries(listing, _SUBMODULE)],
        "flagged": flagged,
        "missing": missing,
        "converted": tree.files([".", *_EXCLUDE_UNCONVERTED]) if is_small or has_attributes else [],
        "expected": _expected_modes_and_sizes(tree, listing, umask) if is_small else None,
        "crlf": not is_small and _checks_out_crlf(tree),
    }


def files_with_unexpected_stat(tree: WorkTree, index: IndexSummary) -> list[str]:
    """The files whose mode or size is not what a plain checkout gives."""
    paths = []
    root = os.open(tree.root, os.O_RDONLY)
    try:
        for path, expected in (index["expected"] or {}).items():
            try:
                status = os.lstat(path, dir_fd=root)
            except OSError:
                continue
            if (status.st_mode, status.st_size) != expected:
                paths.append(path)
    finally:
        os.close(root)
    return paths


def _exists(tree: WorkTree, path: str) -> bool:
    return os.path.lexists(f"{tree.root}/{path}")


def _index_entries(listing: bytes, start: bytes) -> Iterator[tuple[str, str, str]]:
    """The mode, id and path of the entries that begin with `start`, found without parsing the others."""
    offset = 0
    while (offset := listing.find(b"\0" + start, offset) + 1) > 0:
        fields, _, path = os.fsdecode(listing[offset : listing.index(b"\0", offset)]).partition("\t")
        _, mode, id, _ = fields.split(" ")
        yield mode, id, path


def _flagged_and_missing(tree: WorkTree, listing: bytes) -> tuple[list[str], list[str]]:
    """The flagged files that exist, and for the others the outermost path that does not."""
    present: list[str] = []
    missing: list[str] = []
    for start in _FLAGGED:
        for _, _, path in _index_entries(listing, start):
            if missing and path.startswith(missing[-1] + "/"):
                continue
            if _exists(tree, path):
                present.append(path)
            else:
                missing.append([p for p in (path, *parent_folders(path)) if not _exists(tree, p)][-1])
    return present, missing


def _expected_modes_and_sizes(tree: WorkTree, listing: bytes, umask: int) -> dict[str, tuple[int, int]]:
    entries = [entry for entry in _index_entries(listing, _ORDINARY + b"1") if entry[0] != GIT_SUBMODULE_MODE]
    request = "".join([id + "\n" for _, id, _ in entries]).encode()
    sizes = tree.git("cat-file", "--buffer", "--batch-check=%(objectsize)", stdin=request) if entries else b""
    return {
        path: (checkout_mode(mode, umask), int(size) if size.isdigit() else -1)
        for (mode, _, path), size in zip(entries, sizes.splitlines(), strict=True)
    }


def _checks_out_crlf(tree: WorkTree) -> bool:
    lines = (tree.try_git("config", "--get-regexp", r"^core\.(autocrlf|eol)$") or b"").lower().splitlines()
    settings = {line.partition(b" ")[0]: line.partition(b" ")[2] for line in lines}
    is_automatic = settings.get(b"core.autocrlf") in (b"", b"true", b"yes", b"on", b"1")
    return is_automatic or settings.get(b"core.eol") == b"crlf"
