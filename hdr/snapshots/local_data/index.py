"""The stored index of local data: each file's current version, and what it was before recent changes."""

from __future__ import annotations

import os

from hdr.snapshots.local_data.quick_check import Listing
from hdr.snapshots.model import Version
from hdr.state import tables
from hdr.state.home import DATA_INDEX_FOLDER
from hdr.state.tables import Table
from hdr.util.hints import Iterator, TypedDict, fast_dataclass
from hdr.workspace import Workspace

LISTINGS_FILE = "listings"

# One file: its signature, mode and content id, and why it is not saved or must be read again.
Entry = tuple[str, int, str, str]
# A place in the series of changes: the id of the index, and the number of its latest set of changes.
Position = tuple[str, int]


def version_of(entry: Entry | None) -> Version | None:
    return Version(entry[1], entry[2]) if entry else None


class Listings(TypedDict):
    id: str  # a new one shows that the index was lost and made again
    folders: dict[str, Listing]
    unlisted: dict[str, tuple[str, str]]  # the folders that hdr does not look into: signature and reason
    unsaved: dict[str, dict[str, str]]  # by folder, a few of the files that are not saved, with the reason
    ignored_checksum: int  # of the paths that git listed as ignored, from which the next two are derived
    whole_folders: list[str]
    single_files: dict[str, bytes]  # by folder, the names joined by NUL
    limits: tuple[float, float]  # those under which files were left out


@fast_dataclass
class EarlierState:
    """What the files and folders that have changed were before. None stands for one that was absent."""

    files: dict[str, Entry | None] = {}
    folders: dict[str, int | None] = {}  # their modes
    unlisted: dict[str, str] = {}  # those that hdr does not look into, with the reason


class DataIndex:
    """The caller holds the work tree's lock while it writes."""

    def __init__(self, workspace: Workspace) -> None:
        self.folder = workspace.tree_state / DATA_INDEX_FOLDER
        self.entries: Table[dict[str, Entry]] = Table(self.folder / "files")  # by folder and then by name
        self._changes = self.folder / "changes"

    def load_listings(self) -> Listings:
        empty: Listings = {
            "id": "",
            "folders": {},
            "unlisted": {},
            "unsaved": {},
            "ignored_checksum": 0,
            "whole_folders": [],
            "single_files": {},
            "limits": (0, 0),
        }
        listings: Listings = tables.load(self.folder, LISTINGS_FILE)
        return listings or empty

    def entry(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        return (self.entries.get(folder) or {}).get(name)

    def all_entries(self) -> Iterator[tuple[str, Entry]]:
        for folder, entries in self.entries.items():
            yield from ((os.path.join(folder, name), entry) for name, entry in entries.items())

    def save(self, listings: Listings, earlier: EarlierState) -> None:
        """In this order, a process that is killed leaves changes to be found again, and loses none."""
        if earlier.files or earlier.folders or earlier.unlisted:
            tables.save(self._changes, str(self.latest_change() + 1), vars(earlier))
        self.entries.save()
        tables.save(self.folder, LISTINGS_FILE, listings)

    def latest_change(self) -> int:
        return max(map(int, self._changes.names()), default=0)

    def state_at(self, number: int) -> EarlierState | None:
        """What has changed after that set of changes. None if a later set is missing or damaged."""
        earlier = EarlierState()
        for later in range(self.latest_change(), number, -1):
            if not (stored := tables.load(self._changes, str(later))):
                return None
            earlier.files |= stored["files"]
            earlier.folders |= stored["folders"]
            earlier.unlisted |= stored["unlisted"]
        return earlier

    def forget_changes_before(self, number: int) -> None:
        for name in self._changes.names():
            if int(name) < number:
                self._changes.remove(name)
