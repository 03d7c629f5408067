"""Compiled policies, cached by their sources, so that work trees and clones with the same files share one."""

from __future__ import annotations

import marshal

from hdr.gate.compiled_policy import Policy
from hdr.policy.sources import Sources, cache_key
from hdr.state.home import Folder

_NAME_LENGTH = 2  # a file is named by the start of its key, so there are at most 256


class PolicyCache:
    def __init__(self, cache: Folder, *, store: bool) -> None:
        self._folder, self._store = cache / "policies", store

    def get(self, sources: Sources, trusted: list[str]) -> Policy | None:
        name, key = _name_and_key(sources, trusted)
        try:
            stored = self._folder.read_bytes(name) or b""
            return Policy(marshal.loads(stored[len(key) :])) if stored.startswith(key) else None
        except (OSError, EOFError, ValueError, TypeError, KeyError):
            return None

    def add(self, sources: Sources, trusted: list[str], policy: Policy) -> None:
        name, key = _name_and_key(sources, trusted)
        try:
            if self._store:
                self._folder.write_bytes(name, key + marshal.dumps(dict(policy.data)))
        except OSError:
            pass  # the next process compiles again


def _name_and_key(sources: Sources, trusted: list[str]) -> tuple[str, bytes]:
    user_file = None if sources.user is None else sources.user_file  # its rules name it as their source
    key = cache_key(sources.content, user_file, sorted(trusted))
    return key[:_NAME_LENGTH].decode(), key
