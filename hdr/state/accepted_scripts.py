"""The commands in a project's scripts that a person has allowed until the scripts change."""

from __future__ import annotations

from hdr.state.home import State
from hdr.util.hints import Sequence

_FILE = "accepted-scripts.json"
_MAX_KEYS = 2000


class AcceptedScripts:
    def __init__(self, state: State, root: str) -> None:
        self._folder = state.tree(root)

    def cover(self, keys: Sequence[str]) -> bool:
        return bool(keys) and set(keys) <= set(self._keys())

    def add(self, keys: Sequence[str]) -> None:
        with self._folder.lock():
            self._folder.write(_FILE, {"keys": list(dict.fromkeys([*self._keys(), *keys]))[-_MAX_KEYS:]})

    def remove(self, keys: Sequence[str]) -> None:
        with self._folder.lock():
            self._folder.write(_FILE, {"keys": [key for key in self._keys() if key not in keys]})

    def _keys(self) -> list[str]:
        return list(self._folder.read_or_empty(_FILE).get("keys", ()))
