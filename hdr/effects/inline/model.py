"""What a piece of code in Python, JavaScript or the like would do."""

from __future__ import annotations

from hdr.shell.model import Command, Word
from hdr.util.hints import Literal, fast_dataclass

AccessKind = Literal["read", "write", "delete"]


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
