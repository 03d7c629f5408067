"""Gitignore patterns, compiled by pathspec and matched without it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


class PathSet:
    """Patterns from `hdr.policy.patterns.compile_paths`, as JSON values. The last one that matches counts.

    Each has its `text`, a `regex`, the `literal` text that every match contains (so that `re` is seldom
    imported), the `base` that every match lies in, and whether it is `negated`.

    A path is given from the project's root, from `~/` on, or absolute, and ends in `/` for a folder.
    """

    def __init__(self, patterns: Sequence[dict[str, Any]]) -> None:
        self.patterns = patterns

    @property
    def texts(self) -> list[str]:
        return [pattern["text"] for pattern in self.patterns]

    @property
    def bases(self) -> list[str]:
        """The files and folders in which every match lies; an empty one stands for anywhere."""
        return [pattern["base"] for pattern in self.patterns if not pattern["negated"]]

    def matches(self, path: str, *, ignore_case: bool = False) -> bool:
        folded = path.casefold()
        for pattern in reversed(self.patterns):
            if pattern["literal"] in folded:
                import re

                if re.search(pattern["regex"], path, re.DOTALL | (re.IGNORECASE if ignore_case else 0)):
                    return not pattern["negated"]
        return False
