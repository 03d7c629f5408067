"""Tells lines that were dropped from lines that were formatted, edited or moved.

A line stands for its words, so that spacing, quotes, letter case and punctuation play no part.
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from itertools import groupby

Line = tuple[str, ...]

MAX_TEXT_BYTES = 2 << 20
_WORD = re.compile(r"[^\W_]+")
# Linters sort, merge and remove these.
_IMPORT = re.compile(r"\s*(import\s|from\s+\S+\s+import\s|use\s+[\w:\\]+[;:]|#\s*include\s|using\s+[\w.]+;)")
_MANY_LINES = 3  # fewer may be one ordinary edit


def lines_of(content: bytes | None) -> list[Line] | None:
    """The lines that have words, other than imports. None if the content is binary or too large."""
    if content and (len(content) > MAX_TEXT_BYTES or b"\0" in content):
        return None
    text = (content or b"").decode(errors="replace").splitlines()
    lines = [tuple(_WORD.findall(line.lower())) for line in text if not _IMPORT.match(line)]
    return [line for line in lines if line]


def persons_lines(lines: Sequence[Line], committed: Counter[Line], by_agents: Container[Line]) -> list[int]:
    """The positions of the lines that are in no commit, and that no agent wrote."""
    seen: Counter[Line] = Counter()
    positions = []
    for position, line in enumerate(lines):
        seen[line] += 1
        if seen[line] > committed[line] and line not in by_agents:
            positions.append(position)
    return positions


def dropped_lines(
    old: Sequence[Line],
    new: Sequence[Line],
    own: Sequence[int],
    committed: Counter[Line],
    moved: Counter[Line],
) -> list[int]:
    """Those of the positions `own` whose lines are gone, or none if that looks like an ordinary edit.

    `moved` are the lines that other files have gained.
    """
    old_counts, new_counts = Counter(old), Counter(new)
    if len(new_counts) == len(new) > _MANY_LINES and old_counts.keys() <= new_counts.keys():
        return []  # only repeated lines were removed
    fewer, missing = old_counts - new_counts - moved, []
    for position in reversed(own):
        if fewer[old[position]] > 0:
            fewer[old[position]] -= 1
            missing.append(position)
    # A committed line that comes back is no edit of the line that it replaces.
    fresh = new_counts - (old_counts | committed)
    dropped = _not_reworded(old, sorted(missing), fresh.elements())
    if 2 * (old_counts & new_counts).total() >= len(old):
        dropped = _not_replaced_in_place(old, new, dropped, fresh)
    # Rewording or joining many lines leaves a few that seem to be gone.
    is_remainder = 5 * len(dropped) < len(missing) - len(dropped)
    is_much = len(dropped) >= _MANY_LINES or 2 * len(dropped) >= len(own)
    return dropped if is_much and not is_remainder else []


def _not_reworded(old: Sequence[Line], missing: Sequence[int], fresh: Iterable[Line]) -> list[int]:
    """A line was reworded or wrapped anew if half of its words are in the fresh lines."""
    words = Counter(word for line in fresh for word in line)
    dropped = []
    for position in missing:
        found = Counter(old[position]) & words
        if 2 * found.total() >= len(old[position]):
            words.subtract(found)
        else:
            dropped.append(position)
    return dropped


def _not_replaced_in_place(
    old: Sequence[Line], new: Sequence[Line], dropped: Sequence[int], fresh: Container[Line]
) -> list[int]:
    """One or two lines were edited if a fresh line now follows the line before them."""
    before_fresh = {
        new[position - 1] if position else () for position, line in enumerate(new) if line in fresh
    }
    remaining = []
    for _, pairs in groupby(enumerate(dropped), key=lambda pair: pair[1] - pair[0]):
        run = [position for _, position in pairs]
        if len(run) >= _MANY_LINES or (old[run[0] - 1] if run[0] else ()) not in before_fresh:
            remaining += run
    return remaining


def share_present(lines: Iterable[Line], among: Counter[Line]) -> float:
    wanted = Counter(lines)
    return (wanted & among).total() / wanted.total() if wanted else 1.0
