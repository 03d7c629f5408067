"""Gitignore patterns, compiled by pathspec and matched without it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


class PathSet:
    """Patterns from `hdr.policy.patterns.compile_paths`, as JSON values. The last one that matches counts.

    Each has its `text`, a `regex`, the `literal` text that every match contains (so that `re` is seldom
    imported), the `base` that every match lies in, whether it is `negated`, and its `form`:
    `project` (anchored at the root), `anywhere`, or `outside` (from `~/` or from `/`).
    """

    def __init__(self, patterns: Sequence[dict[str, Any]]) -> None:
        self.patterns = patterns

    @property
    def texts(self) -> list[str]:
        return list({pattern["text"]: None for pattern in self.patterns})

    @property
    def bases(self) -> list[str]:
        """The project's files and folders in which every match lies; an empty one stands for anywhere."""
        return [p["base"] for p in self.patterns if not p["negated"] and p["form"] != "outside"]

    def matches(self, path: str, *, ignore_case: bool = False, aliases: Sequence[str] = ()) -> bool:
        """`path` is from the project's root, from `~/` on, or absolute, and ends in `/` for a folder.

        `aliases` are its other names, which only the patterns for outside the project see.
        """
        is_outside = path.startswith(("/", "~/"))
        for pattern in reversed(self.patterns):
            if pattern["form"] == "outside":
                names = [*aliases, path] if is_outside else aliases
            else:
                names = (
                    [] if not path or (is_outside and pattern["form"] == "project") else [path.lstrip("/")]
                )
            for name in names:
                if pattern["literal"] in name.casefold() and _matches(pattern, name, ignore_case):
                    return not pattern["negated"]
        return False


def _matches(pattern: dict[str, Any], name: str, ignore_case: bool) -> bool:
    import re

    flags = re.DOTALL | (re.IGNORECASE if ignore_case else 0)
    if pattern["text"].replace("**", "*").count("*") > 3:
        from hdr.util import timed_regex

        return timed_regex.search(pattern["regex"], name, flags)
    return re.search(pattern["regex"], name, flags) is not None
