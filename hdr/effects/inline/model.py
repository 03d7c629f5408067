"""What hdr knows of code in Python, JavaScript or the like: its values, and what it would do."""

from __future__ import annotations

import os

from hdr.shell.model import UNKNOWN, Command, Word
from hdr.util.hints import Any, Literal, Sequence, fast_dataclass

AccessKind = Literal["read", "write", "delete"]

_MAX_TEXT_LENGTH = 100_000


class Value:
    """What is known of an expression: its text (perhaps with `UNKNOWN`), its items or its dotted name."""

    def __init__(
        self,
        text: str = UNKNOWN,
        *,
        items: Sequence[Value] | None = None,
        name: str = "",
        keyword: str = "",
        is_glob: bool = False,
        is_download: bool = False,
        is_environment: bool = False,
        file: str = "",
    ) -> None:
        self.text = text if len(text) <= _MAX_TEXT_LENGTH else UNKNOWN
        self.items = items
        self.name = name
        self.keyword = keyword  # its keyword, if it is a keyword argument or a member of an object
        self.is_glob = is_glob
        self.is_download = is_download  # it holds text from the network
        self.is_environment = is_environment  # it is made from all the environment's variables
        self.file = file  # the file whose content it holds

    @property
    def is_text(self) -> bool:
        return self.text != UNKNOWN or (bool(self.is_download or self.file) and not self.name)

    @property
    def holds_environment(self) -> bool:
        return self.is_environment or self.name in ("os.environ", "process.env")

    def replace(self, **changes: Any) -> Value:
        return Value(**self.__dict__ | changes)

    def as_list(self) -> Sequence[Value]:
        return [self] if self.items is None else self.items

    def combined(self, operator: str, right: Value) -> Value:
        """Return the value of `self OPERATOR right`, for `+`, `/` (on paths) and `%` (on format strings)."""
        if self.items is not None and operator == "+":
            return Value(items=[*self.items, *right.as_list()][:1000])
        if right.items is not None and operator != "%":
            flat_items = [item.replace(items=None) for item in right.items[:100]]
            return Value(items=[self.combined(operator, item) for item in flat_items])
        text = self.text + right.text
        if operator == "/":
            text = os.path.join(self.text, right.text)
        elif operator == "%":
            text = self.text
            for item in right.as_list():
                text = text.replace("%s", item.text, 1)
        is_download = self.is_download or right.is_download
        is_glob = self.is_glob or right.is_glob
        return Value(text, is_glob=is_glob, is_download=is_download, file=self.file or right.file)


@fast_dataclass
class FileAccess:
    kind: AccessKind
    how: str  # of a write or a deletion, such as `append` or `move`
    path: Word
    recursive: bool


@fast_dataclass
class InlineEffects:
    """What a piece of inline code would do."""

    files: list[FileAccess] = []
    commands: list[Command] = []
    databases: list[Word | None] = []  # the file of each connection, or None for a server
    empties_database: bool = False  # as in `redis.flushall()`
    queries: list[str] = []
    environment_sent_to: list[str] = []  # URLs, as in `requests.post(url, json=dict(os.environ))`
    runs_download: bool = False  # as in `exec(urlopen(...).read())`
    runs_input: bool = False  # as in `exec(sys.stdin.read())`
