"""Dictionaries that the hook reads on every call, saved with `marshal`: JSON is ten times as slow."""

from __future__ import annotations

import marshal
import zlib

from hdr.state.home import Folder
from hdr.util.hints import TYPE_CHECKING, Any, Callable, Mapping

if TYPE_CHECKING:
    from typing import Generic, TypeVar

    Value = TypeVar("Value")
else:
    Value, Generic = None, {None: object}  # makes `Generic[Value]` mean `object` without importing `typing`

_FORMAT_VERSION = 1
_MARSHAL_VERSION = 4  # every supported Python reads it
_SHARDS = 64


def load(folder: Folder, name: str) -> Any:
    """The dictionary that `save` wrote. It is empty if the file is missing, damaged or of another version."""
    raw = folder.read_bytes(name) or b""
    return marshal.loads(raw[5:]) if raw[:5] == _header(raw[5:]) else {}


def save(folder: Folder, name: str, document: Mapping[str, Any]) -> None:
    body = marshal.dumps(dict(document), _MARSHAL_VERSION)
    folder.write_bytes(name, _header(body) + body)


def _header(body: bytes) -> bytes:
    return bytes([_FORMAT_VERSION]) + zlib.crc32(body).to_bytes(4)


class Table(Generic[Value]):
    """A dictionary on disk, split into shards so that a look-up stays cheap as it grows."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._shards: dict[str, dict[str, Value]] = {}
        self._changed: set[str] = set()

    def get(self, key: str) -> Value | None:
        return self._shard(_shard_name(key)).get(key)

    def items(self) -> list[tuple[str, Value]]:
        return [item for name in self._folder.names() for item in self._shard(name).items()]

    def __setitem__(self, key: str, value: Value) -> None:
        name = _shard_name(key)
        self._shard(name)[key] = value
        self._changed.add(name)

    def rewrite(self, revise: Callable[[Value], Value]) -> None:
        """Pass every value through `revise`, and drop those that come back empty."""
        for name in self._folder.names():
            self._shards[name] = {key: new for key, old in self._shard(name).items() if (new := revise(old))}
            self._changed.add(name)

    def save(self) -> None:
        while self._changed:
            name = self._changed.pop()
            save(self._folder, name, self._shards[name])

    def _shard(self, name: str) -> dict[str, Value]:
        if name not in self._shards:
            self._shards[name] = load(self._folder, name)
        return self._shards[name]


def _shard_name(key: str) -> str:
    return str(zlib.crc32(key.encode(errors="surrogatepass")) % _SHARDS)
