"""Mistakes in a policy, each with its file and line."""

import tomllib
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from hdr.util.errors import HdrError

# The keys and list positions that lead from the top of a TOML or JSON document to one value.
KeyPath = tuple[str | int, ...]
ADVICE: dict[str, dict[str, str]] = tomllib.loads(Path(__file__).with_name("advice.toml").read_text("utf-8"))
_MAX_CHOICES_LISTED = 24
_MIN_LIKENESS = 0.7  # enough for a typing mistake. A wrong guess misleads more than a list of all choices


class Problem(NamedTuple):
    file: str
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}"


class PolicyError(HdrError):
    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


def suggestion(word: str, valid: Iterable[str]) -> str:
    """The end of a message about an unknown word: the closest valid word, or else all of them."""
    choices = sorted(valid)
    if close := get_close_matches(word.lower(), choices, n=1, cutoff=_MIN_LIKENESS):
        return f"; did you mean `{close[0]}`?"
    return f"; use one of {', '.join(choices)}" if 0 < len(choices) <= _MAX_CHOICES_LISTED else ""
