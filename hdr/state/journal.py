"""A session's journal: append-only JSON Lines, each line chained to the one before.

A line ends with `,"hash":"HEX"}`. HEX is the SHA-256 of the line's bytes before that ending, and
those bytes hold the previous line's hash as `prev`.
"""

from __future__ import annotations

import os
import time

from hdr.state.home import digest
from hdr.util import jsontext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from hdr.state.folder import Folder

FORMAT_VERSION = 1
HASH_MARK = b',"hash":"'
_TAIL_BYTES = 1 << 20


def timestamp(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment)) + f".{int(moment % 1 * 1000):03d}Z"


def seal(record: Mapping[str, Any]) -> tuple[bytes, str]:
    """A record's line and its hash."""
    body = jsontext.dumps(record)[:-1].encode()
    mark = digest(body)
    return body + HASH_MARK + mark.encode() + b'"}\n', mark


def append(
    folder: Folder, name: str, head: Mapping[str, Any], records: Iterable[Mapping[str, Any]]
) -> dict[str, Any]:
    """Write the records after `head`, and return the new head. The caller holds the session's lock."""
    number, last = head.get("seq", 0), head.get("hash", "")
    size = os.path.getsize(folder.file(name)) if folder.has(name) else 0
    lines = []
    if size and size != head.get("size", 0):
        # A crash cut a line, or came between the last write and its head: go on from the last whole line.
        tail = _tail(folder.file(name), size)
        link, is_torn = _last_link(tail), not tail.endswith(b"\n")
        number, last = link if is_torn and link[0] == number - 1 else max((number, last), link)
        if is_torn:
            lines.append(b"\n")
    for record in records:
        number += 1
        envelope = {"v": FORMAT_VERSION, "seq": number, "time": timestamp(time.time())}
        line, last = seal({**envelope, **record, "prev": last})
        lines.append(line)
    written = b"".join(lines)
    folder.append_bytes(name, written)
    return {"seq": number, "hash": last, "size": size + len(written)}


def _tail(path: str, size: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(max(0, size - _TAIL_BYTES))
        return file.read()


def _last_link(tail: bytes) -> tuple[int, str]:
    for line in reversed(tail.split(b"\n")):
        try:
            record = jsontext.loads(line.decode())
            return int(record["seq"]), str(record["hash"])
        except (ValueError, TypeError, KeyError):
            continue
    return 0, ""
