"""Records what a text writes to files, because it may then run them."""

from __future__ import annotations

import os

from hdr.shell.model import UNKNOWN, Word
from hdr.shell.walk_state import Walker
from hdr.util.hints import Sequence

_LONGEST_PATH = 4096


def path_of(word: Word, cwd: str | None) -> str | None:
    """Return the absolute path that a word names, or None if it is not known."""
    if not word.known or not 0 < len(word.text) <= _LONGEST_PATH:
        return None
    if word.text.startswith("/"):
        return os.path.normpath("/" + word.text.lstrip("/"))
    return os.path.normpath(os.path.join(cwd, word.text)) if cwd else None


def content_of(walker: Walker, word: Word, cwd: str | None) -> Word | None:
    return word.content or walker.written_files.get(path_of(word, cwd) or "")


def with_contents(walker: Walker, words: Sequence[Word], cwd: str | None) -> list[Word]:
    """Return the words, with `content` set on each that names a file which the text has written."""
    contents = [content_of(walker, word, cwd) for word in words]
    return [word.replace(content=new) if new else word for word, new in zip(words, contents, strict=True)]


def record_write(
    walker: Walker, target: Word, cwd: str | None, content: Word, *, appends: bool = False
) -> None:
    path = path_of(target, cwd)
    if path is None or path.startswith("/dev/"):
        return
    if appends:
        earlier = walker.written_files.get(path) or Word(UNKNOWN + "\n" if os.path.exists(path) else "")
        content = Word(earlier.text + content.text, origin=[*earlier.origin[-20:], *content.origin])
    walker.budget.count(len(content.text) // 1000)
    walker.written_files[path] = content
