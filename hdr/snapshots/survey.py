"""The tracked files that `git status` calls clean although their commit does not say what is on disk.

Those are files that a filter or line-ending rule converts, files with unusual permissions, and files
that git was told not to look at. The index is listed only when it has changed.
"""

from __future__ import annotations

import os

from hdr.snapshots.model import checkout_mode, parents
from hdr.worktree.file_stat import signature_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from hdr.repo import WorkTree

# Up to this many files, each is compared with its blob's size and mode, which takes a few milliseconds.
MOST_SWEPT = 2000
_UNCONVERTED = ":(exclude,attr:!filter !ident !working-tree-encoding {})"


def survey(tree: WorkTree, earlier: Mapping[str, Any], umask: int) -> Mapping[str, Any]:
    """What the index says, by paths from the root of `tree`:

    `submodules`; `flagged` files, which git does not look at; `missing` paths, as outside a sparse
    checkout; files that attributes mark as `converted`; in a small repository every file's `expected`
    mode and size; in a large one whether checkouts get `crlf` endings.
    """
    mark = f"{signature_at(tree.git_dir + '/index')} {umask}"
    if earlier.get("mark") == mark and not any(_exists(tree, path) for path in earlier["missing"]):
        return earlier
    listing = b"\0" + tree.git("ls-files", "-z", "--stage", "-v")
    ordinary = listing.count(b"\0H ")
    flagged, missing = _flagged(tree, listing) if ordinary < listing.count(b"\0") - 1 else ([], [])
    is_small = ordinary + len(flagged) <= MOST_SWEPT
    has_attributes = b".gitattributes\0" in listing or os.path.exists(tree.common_dir + "/info/attributes")
    return {
        "mark": mark,
        "submodules": [path for _, _, path in _entries(listing, b"H 160000")],
        "flagged": flagged,
        "missing": missing,
        "converted": _converted(tree) if is_small or has_attributes else [],
        "expected": _expected(tree, listing, umask) if is_small else None,
        "crlf": not is_small and _checks_out_crlf(tree),
    }


def unexpected(tree: WorkTree, found: Mapping[str, Any]) -> list[str]:
    """The files whose mode or size is not what a plain checkout gives."""
    paths = []
    root = os.open(tree.root, os.O_RDONLY)
    try:
        for path, expected in (found["expected"] or {}).items():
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


def _entries(listing: bytes, start: bytes) -> Iterator[tuple[str, str, str]]:
    """The mode, id and path of the entries that begin so, found without splitting the others."""
    at = 0
    while (at := listing.find(b"\0" + start, at) + 1) > 0:
        about, _, path = os.fsdecode(listing[at : listing.index(b"\0", at)]).partition("\t")
        _, mode, id, _ = about.split(" ")
        yield mode, id, path


def _flagged(tree: WorkTree, listing: bytes) -> tuple[list[str], list[str]]:
    present: list[str] = []
    missing: list[str] = []
    for tag in (b"h 1", b"S 1", b"s 1"):
        for _, _, path in _entries(listing, tag):
            if missing and path.startswith(missing[-1] + "/"):
                continue
            if _exists(tree, path):
                present.append(path)
            else:
                missing.append([place for place in (path, *parents(path)) if not _exists(tree, place)][-1])
    return present, missing


def _converted(tree: WorkTree) -> list[str]:
    plain = [_UNCONVERTED.format(ending) for ending in ("!eol", "eol=lf")]
    return tree.files([".", *plain])


def _expected(tree: WorkTree, listing: bytes, umask: int) -> dict[str, tuple[int, int]]:
    entries = [entry for entry in _entries(listing, b"H 1") if entry[0] != "160000"]
    request = "".join([id + "\n" for _, id, _ in entries]).encode()
    answer = (
        tree.git("cat-file", "--buffer", "--batch-check=%(objectsize)", stdin=request) if entries else b""
    )
    return {
        path: (checkout_mode(mode, umask), int(size) if size.isdigit() else -1)
        for (mode, _, path), size in zip(entries, answer.splitlines(), strict=True)
    }


def _checks_out_crlf(tree: WorkTree) -> bool:
    lines = (tree.try_git("config", "--get-regexp", r"^core\.(autocrlf|eol)$") or b"").lower().splitlines()
    settings = {line.partition(b" ")[0]: line.partition(b" ")[2] for line in lines}
    return (
        settings.get(b"core.autocrlf") in (b"", b"true", b"yes", b"on", b"1")
        or settings.get(b"core.eol") == b"crlf"
    )
