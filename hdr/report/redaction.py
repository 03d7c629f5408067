"""Records as they may leave this machine."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from hdr.report.journals import Journal, Record
from hdr.secrets.masking import redact
from hdr.workspace import Workspace

# These serve only on this machine, and name many of its files.
_LOCAL_FIELDS = ("effects", "facts", "transcript")
_PLAIN_FIELDS = ("time", "type", "prev", "hash")


class Redactor:
    """Redacts once more, with the secrets known by now, and writes the home directory as `~`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = self._project = workspace
        self._root = workspace.root
        home = re.escape(workspace.home) if workspace.home != "/" else "(?!)"
        self._home = re.compile(rf"(?<![\w.~-]){home}(?![\w-]|\.\w)")
        self._remembered = lru_cache(maxsize=4096)(self.text)

    def records(self, journal: Journal) -> Iterator[Record]:
        for record in journal.records():
            yield self.record(record)

    def record(self, record: Record) -> Record:
        self.enter(record.get("root", ""))
        kept = {name: value for name, value in record.items() if name not in _LOCAL_FIELDS}
        return {name: value if name in _PLAIN_FIELDS else self.value(value) for name, value in kept.items()}

    def enter(self, root: str) -> None:
        """From here on, this project's `.env` files say what is secret."""
        if root != self._root:
            self._root = root
            self._project = (
                Workspace(root, self._workspace.environ) if os.path.isdir(root) else self._workspace
            )
            self._remembered.cache_clear()

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._remembered(value)
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            if isinstance(value.get("root"), str):
                self.enter(value["root"])
            return {name: self.value(item) for name, item in value.items()}
        return value

    def text(self, text: str) -> str:
        return self._home.sub("~", redact(text, self._project))
