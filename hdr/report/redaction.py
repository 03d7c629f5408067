"""Makes records and reports safe to leave this machine."""

import os
import re
from functools import lru_cache
from typing import TypeVar, cast

from hdr.report.journal_lines import REQUIRED_FIELDS
from hdr.report.outward import outward_effects
from hdr.secrets.masking import redact
from hdr.state.records import Record
from hdr.util.jsontext import Json
from hdr.workspace import Workspace

T = TypeVar("T")
# These are of use only on this machine, and name many of its files.
_LOCAL_FIELDS = ("effects", "facts", "transcript")


def has_message(record: Record) -> bool:
    return record["type"] == "prompt" or "last_message" in record


def without_message(record: Record) -> Record:
    """A prompt's line stays, with no text, so that the lines keep their numbers."""
    if record["type"] == "prompt":
        return {**record, "text": ""}
    return cast(Record, {name: value for name, value in record.items() if name != "last_message"})


class Redactor:
    """Redacts once more, with the secrets known by now, and writes the home directory as `~`."""

    def __init__(self, workspace: Workspace, *, keeps_messages: bool = False) -> None:
        self._keeps_messages = keeps_messages  # in `record`: the prompts and the agent's last messages
        self._workspace = self._project = workspace
        self._root = workspace.root
        home = re.escape(workspace.home) if workspace.home != "/" else "(?!)"
        self._home = re.compile(rf"(?<![\w.~-]){home}(?![\w-]|\.\w)")
        self._cached_text = lru_cache(maxsize=4096)(self.text)

    def use_project(self, root: str) -> None:
        """From here on, this project's `.env` files say what is secret."""
        if root != self._root:
            self._root = root
            environ = self._workspace.environ
            self._project = Workspace(root, environ) if os.path.isdir(root) else self._workspace
            self._cached_text.cache_clear()

    def record(self, record: Record) -> Record:
        self.use_project(record.get("root", ""))
        if has_message(record) and not self._keeps_messages:
            record = without_message(record)
        elif record["type"] == "call" and (outward := outward_effects(record)):
            record = {**record, "outward": outward}
        kept = {name: value for name, value in record.items() if name not in _LOCAL_FIELDS}
        kept |= {name: self.value(value) for name, value in kept.items() if name not in REQUIRED_FIELDS}
        return cast(Record, kept)

    def value(self, value: T) -> T:
        """Return a copy of a JSON value with every text in it redacted."""
        copy: Json = value
        if isinstance(value, str):
            copy = self._cached_text(value)
        elif isinstance(value, list):
            copy = [self.value(item) for item in value]
        elif isinstance(value, dict):
            if isinstance(value.get("root"), str):
                self.use_project(value["root"])
            copy = {name: self.value(item) for name, item in value.items()}
        return cast(T, copy)

    def text(self, text: str) -> str:
        masked = redact(text, self._project)
        return self._home.sub("~", masked) if self._workspace.home in masked else masked
