"""The records of all steps in a work tree, as JSON Lines in the order in which they ended."""

from __future__ import annotations

import os

from hdr.snapshots.model import Record
from hdr.snapshots.store import FORMAT_VERSION
from hdr.state.folder import StateError
from hdr.util import jsontext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any

    from hdr.snapshots.store import Store

_NAME = "steps.jsonl"
_MOST_BY_HAND = 50  # beyond this many lines, the import of `json` pays


class Ledger:
    def __init__(self, store: Store) -> None:
        self._folder = store.folder
        self.path = store.folder.file(_NAME)

    def append(self, record: Record) -> None:
        # The newline comes first, so that a line which a crash cut short spoils no other.
        self._folder.append_bytes(_NAME, _line(record))

    def replace(self, records: Iterable[Record]) -> None:
        self._folder.write_bytes(_NAME, b"".join([_line(record) for record in records]))

    def mark(self) -> tuple[int, int]:
        """Where the next record will go."""
        try:
            status = os.stat(self.path)
        except FileNotFoundError:
            return 0, 0
        return status.st_ino, status.st_size

    def records(self, since: Sequence[int] = (0, 0)) -> list[Record]:
        """All records; given a mark, at least those after it."""
        inode, size = self.mark()
        if not inode or (inode, size) == tuple(since):
            return []
        with open(self.path, "rb") as file:
            file.seek(since[1] if since[0] == inode and since[1] < size else 0)
            lines = file.read().split(b"\n")
        loads: Callable[[str], Any] = jsontext.loads
        if len(lines) > _MOST_BY_HAND:
            import json

            loads = json.loads
        return [record for line in lines if (record := self._parse(line, loads))]

    def _parse(self, line: bytes, loads: Callable[[str], Any]) -> Record | None:
        try:
            fields = loads(line.decode()) if line.strip() else None
            if fields and fields["v"] > FORMAT_VERSION:
                raise StateError(f"{self.path} was written by a newer hdr", hint="Upgrade hdr.")
            return Record.of(fields) if fields else None
        except (ValueError, TypeError, KeyError):
            return None


def _line(record: Record) -> bytes:
    return b"\n" + jsontext.dumps({"v": FORMAT_VERSION, **record.to_json()}).encode()
