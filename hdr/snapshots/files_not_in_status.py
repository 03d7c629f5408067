"""Finds the files that a snapshot must save although `git status` reports no change to them.

Those are tracked files that a filter or line-ending rule converts, that have unusual permissions or that git
was told not to check, and ignored files of which there is no other copy.
"""

from __future__ import annotations

import os
from stat import S_ISDIR, S_IXUSR

from hdr.path_kinds import is_git_data, is_output, is_program, marked_folder
from hdr.repo import GIT_SUBMODULE_MODE, WorkTree
from hdr.snapshots.disk import MEGABYTE, Disk
from hdr.snapshots.model import checkout_mode
from hdr.util.hints import Iterable, Iterator, TypedDict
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
MAX_IGNORED_FILES = 200  # that git lists as ignored, and in one ignored folder
MAX_IGNORED_FILE_BYTES = MEGABYTE
_MAX_IGNORED_FOLDERS = 10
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


class IgnoredData:
    """Those of some ignored paths that are not build output, and which of them are small enough to save."""

    def __init__(self, disk: Disk, ignored: Iterable[str]) -> None:
        self.paths: list[str] = []  # files and folders of any size
        self.small_files: list[str] = []  # such as `.env`
        self.small_folders: dict[str, list[str]] = {}  # such as `data`, each with all its files
        self.folder_modes: dict[str, int] = {}  # of the small folders and the folders in them
        self._disk = disk
        self._folders_left = _MAX_IGNORED_FOLDERS
        paths = [path for path in ignored if not is_output(path)]
        for path in sorted(paths, key=lambda path: path.count("/"))[:MAX_IGNORED_FILES]:
            try:
                self._add(path)
            except OSError:
                continue

    def _add(self, path: str) -> None:
        status = self._disk.stat(path)
        if status and S_ISDIR(status.st_mode):
            if not is_output(path + "/") and not marked_folder(self._disk.root, path):
                self.paths.append(path)
                self._folders_left -= 1
                if self._folders_left >= 0:
                    self._add_folder_if_small(path, status.st_mode)
        elif status and not (status.st_mode & S_IXUSR and is_program(self._disk.absolute(path))):
            self.paths.append(path)
            if status.st_size <= MAX_IGNORED_FILE_BYTES:
                self.small_files.append(path)

    def _add_folder_if_small(self, top: str, mode: int) -> None:
        files: list[str] = []
        folders, to_list = {top: mode}, [top]
        while to_list:
            folder = to_list.pop()
            with os.scandir(self._disk.absolute(folder)) as entries:
                for entry in entries:
                    path, status = f"{folder}/{entry.name}", entry.stat(follow_symlinks=False)
                    is_full = len(files) + len(folders) > MAX_IGNORED_FILES
                    if is_full or status.st_size > MAX_IGNORED_FILE_BYTES or is_git_data(entry.name):
                        return
                    if S_ISDIR(status.st_mode):
                        folders[path] = status.st_mode
                        to_list.append(path)
                    else:
                        files.append(path)
        self.small_folders[top] = files
        self.folder_modes |= folders
