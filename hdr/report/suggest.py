"""Commands that a person can paste where they stand."""

from __future__ import annotations

import os

from hdr.repo import find_root
from hdr.util.paths import is_under
from hdr.util.text import shell_word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def quote(word: str) -> str:
    """As `shell_word`, but a control character survives being printed and pasted."""
    if word.isprintable():
        return shell_word(word)
    try:
        raw = os.fsencode(word)
    except UnicodeEncodeError:
        raw = word.encode(errors="replace")
    return "$'" + "".join([chr(b) if 32 <= b < 127 and b not in b"\\'" else f"\\x{b:02x}" for b in raw]) + "'"


def covering(paths: list[str], most: int = 8) -> list[str]:
    """The paths, or where they are too many for a command, the folders that hold them."""
    if len(paths) <= most:
        return paths
    kinds = [[path for path in paths if path.startswith("/") is outside] for outside in (False, True)]
    return [os.path.commonpath(kind) or "." for kind in kinds if kind]


class Place:
    """Where the reader's shell is. With no `cwd`, every command names its repository."""

    def __init__(self, cwd: str | None, home: str) -> None:
        self.cwd, self.home = cwd, home
        self._root = (find_root(cwd) or cwd) if cwd else None

    def short(self, path: str) -> str:
        return "~" + path[len(self.home) :] if self.home != "/" and is_under(path, self.home) else path

    def hdr(self, root: str, *words: str, paths: Sequence[str] = ()) -> str:
        """An hdr command about the project at `root`, that ends in paths from that root."""
        is_here = root in (self._root, "")
        parts = ["hdr"] if is_here else ["hdr", "--root", self._word(root)]
        parts += [quote(word) for word in words]
        for path in paths:
            if is_here and self.cwd and not path.startswith(("/", "~/")):
                path = os.path.relpath(os.path.join(root, path), self.cwd)
            parts.append(self._word(f"./{path}" if path.startswith("-") or path.isdigit() else path))
        return " ".join(parts)

    def at_root(self, root: str, command: str) -> str:
        return command if root in (self.cwd, "") else f"(cd {self._word(root)} && {command})"

    def _word(self, path: str) -> str:
        path = self.short(path)
        return "~/" + quote(path[2:]) if path.startswith("~/") else quote(path)
