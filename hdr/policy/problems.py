"""Mistakes in a policy, each with its place."""

from __future__ import annotations

from hdr.util.errors import HdrError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence


class Problem:
    def __init__(self, file: str, line: int, cause: str) -> None:
        self.file = file
        self.line = line
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}"


class PolicyError(HdrError):
    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


def nearest(word: str, valid: Iterable[str]) -> str:
    """The end of a message about an unknown word."""
    from difflib import get_close_matches

    choices = sorted(valid)
    if close := get_close_matches(word.lower(), choices, n=1, cutoff=0.5):
        return f"; did you mean `{close[0]}`?"
    return f"; use one of {', '.join(choices)}" if 0 < len(choices) <= 24 else ""
