"""Finds each test again after a change, which may have moved or renamed it."""

from collections.abc import Callable

from hdr.checks.weakened_tests.assertions import (
    COMMON_WORDS,
)
from hdr.checks.weakened_tests.model import (
    Test,
)

Place = tuple[str, str]  # a path and a test's full name

MIN_SIMILARITY = 0.6
# Limits the search for renamed tests, which compares each removed test with each added one.
_MAX_PAIRS = 250_000


def match_tests(old: dict[Place, Test], new: dict[Place, Test]) -> dict[Place, Place]:
    """Map the place of each old test to its new place, trying the most reliable keys first."""
    pairs: dict[Place, Place] = {}
    unmatched = dict(new)

    def pair_by(key: Callable[[Place, Test], object]) -> None:
        candidates: dict[object, list[Place]] = {}
        for place, test in unmatched.items():
            candidates.setdefault(key(place, test), []).append(place)
        for place, test in old.items():
            if place not in pairs and (found := candidates.get(key(place, test))):
                pairs[place] = found.pop(0)
                del unmatched[pairs[place]]

    pair_by(lambda place, test: (place, test.words))
    pair_by(lambda place, test: (place[0], test.groups, test.name, test.words))
    pair_by(lambda place, test: (place[0], test.groups, test.name))
    pair_by(lambda _, test: (test.name, test.words))
    pair_by(lambda _, test: test.words or object())
    removed = {place: _name_and_words(test) for place, test in old.items() if place not in pairs}
    added = {place: _name_and_words(test) for place, test in unmatched.items()}
    if len(removed) * len(added) > _MAX_PAIRS:
        pair_by(lambda _, test: test.name)
    else:
        scores = {(a, b): _similarity(removed[a], added[b]) for a in removed for b in added}
        similar = [pair for pair, score in scores.items() if score >= MIN_SIMILARITY]
        for before, after in sorted(similar, key=lambda pair: -scores[pair]):
            if before not in pairs and after in unmatched:
                pairs[before] = after
                del unmatched[after]
    return pairs


def _name_and_words(test: Test) -> tuple[str, set[str]]:
    return "".join(filter(str.isalnum, test.name.lower())), set(test.words) - COMMON_WORDS


def _similarity(old: tuple[str, set[str]], new: tuple[str, set[str]]) -> float:
    """Score mostly how much of the old test is in the new one, which may have grown.

    An equal name is not enough by itself, because names like `test_repr` are common.
    """
    shared = len(old[1] & new[1])
    similarity = 0.7 * shared / len(old[1]) + 0.3 * shared / len(new[1]) if shared else 0.0
    return similarity + 0.3 * (old[0] == new[0])
