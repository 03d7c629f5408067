"""Plain data that the hook reads on every call, in `marshal`'s format: JSON is ten times as slow."""

from __future__ import annotations

import marshal
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from hdr.state.folder import Folder

_FORMAT_VERSION = 1
_MARSHAL_VERSION = 4  # every supported Python reads it
_SHARDS = 64


def load(folder: Folder, name: str) -> dict[str, Any]:
    """Empty where the file is missing, damaged or of another version."""
    raw = folder.read_bytes(name) or b""
    document: dict[str, Any] = marshal.loads(raw[5:]) if raw[:5] == _header(raw[5:]) else {}
    return document


def save(folder: Folder, name: str, document: dict[str, Any]) -> None:
    body = marshal.dumps(document, _MARSHAL_VERSION)
    folder.write_bytes(name, _header(body) + body)


def _header(body: bytes) -> bytes:
    return bytes([_FORMAT_VERSION]) + zlib.crc32(body).to_bytes(4)


class Table:
    """A dictionary on disk, in shards, so that a look-up stays cheap as it grows."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._shards: dict[str, dict[str, Any]] = {}
        self._changed: set[str] = set()

    def get(self, key: str, default: Any = None) -> Any:
        return self._shard(_shard_name(key)).get(key, default)

    def items(self) -> list[tuple[str, Any]]:
        return [item for name in self._folder.names() for item in self._shard(name).items()]

    def __contains__(self, key: str) -> bool:
        return key in self._shard(_shard_name(key))

    def __setitem__(self, key: str, value: object) -> None:
        name = _shard_name(key)
        self._shard(name)[key] = value
        self._changed.add(name)

    def rewrite(self, revise: Callable[[Any], Any]) -> None:
        """Pass every value through `revise`, and drop those that come back empty."""
        for name in self._folder.names():
            self._shards[name] = {key: new for key, old in self._shard(name).items() if (new := revise(old))}
            self._changed.add(name)

    def save(self) -> None:
        while self._changed:
            name = self._changed.pop()
            save(self._folder, name, self._shards[name])

    def _shard(self, name: str) -> dict[str, Any]:
        if name not in self._shards:
            self._shards[name] = load(self._folder, name)
        return self._shards[name]


def _shard_name(key: str) -> str:
    return str(zlib.crc32(key.encode(errors="surrogatepass")) % _SHARDS)
