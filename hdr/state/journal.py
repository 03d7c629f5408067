"""A session's journal: append-only JSON Lines, each line chained to the one before.

A line ends with `,"hash":"HEX"}`. HEX is the SHA-256 of the line's bytes before that ending, and
those bytes hold the previous line's hash as `prev`.
"""

from __future__ import annotations

import os
import time

from hdr.state.home import Folder, digest
from hdr.util import jsontext
from hdr.util.hints import Mapping, Sequence, TypedDict
from hdr.util.jsontext import JsonObject


class JournalHead(TypedDict, total=False):
    """Where the journal ends. It is stored apart from the journal, so that a lost end can be noticed."""

    seq: int  # of the last line
    hash: str  # of the last line
    size: int  # of the file, in bytes


FORMAT_VERSION = 1
HASH_FIELD = b',"hash":"'
_TAIL_BYTES = 1 << 20


def timestamp(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment)) + f".{int(moment % 1 * 1000):03d}Z"


def encode_line(record: Mapping[str, object]) -> tuple[bytes, str]:
    """Return a record's line and its hash."""
    body = jsontext.dumps(record)[:-1].encode()
    line_hash = digest(body)
    return body + HASH_FIELD + line_hash.encode() + b'"}\n', line_hash


def append(folder: Folder, name: str, head: JournalHead, records: Sequence[JsonObject]) -> JournalHead:
    """Write the records after `head`, and return the new head. The caller holds the session's lock."""
    number, last_hash = head.get("seq", 0), head.get("hash", "")
    size = os.path.getsize(folder.file(name)) if folder.has(name) else 0
    lines = []
    if size and size != head.get("size", 0):
        # A crash cut a line, or came between the last write and its head: go on from the last whole line.
        with open(folder.file(name), "rb") as file:
            file.seek(max(0, size - _TAIL_BYTES))
            tail = file.read()
        found_number, found_hash = _last_number_and_hash(tail)
        is_torn = not tail.endswith(b"\n")
        head_line_is_torn = is_torn and found_number == number - 1
        if head_line_is_torn or found_number > number:
            number, last_hash = found_number, found_hash
        if is_torn:
            lines.append(b"\n")
    for record in records:
        number += 1
        common = {"v": FORMAT_VERSION, "seq": number, "time": timestamp(time.time())}
        line, last_hash = encode_line({**common, **record, "prev": last_hash})
        lines.append(line)
    written = b"".join(lines)
    folder.append_bytes(name, written)
    return {"seq": number, "hash": last_hash, "size": size + len(written)}


def last_step(path: str) -> int:
    """The highest step number near the end of a journal."""
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _TAIL_BYTES))
        numbers = [text.partition(b",")[0] for text in file.read().split(b',"step":')[1:]]
    return max([int(number) for number in numbers if number.isdigit()], default=0)


def _last_number_and_hash(tail: bytes) -> tuple[int, str]:
    for line in reversed(tail.split(b"\n")):
        try:
            record = jsontext.loads(line.decode())
            return int(record["seq"]), str(record["hash"])
        except (ValueError, TypeError, KeyError):
            continue
    return 0, ""
