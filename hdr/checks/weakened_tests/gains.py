"""Tells whether a lost assertion or test has moved: to another test, a table of cases or a helper."""

from collections import Counter

from hdr.checks.weakened_tests.assertions import (
    assertions_in,
    minus,
    names_in,
    of_kind,
    values_in,
)
from hdr.checks.weakened_tests.matching import MIN_SIMILARITY, Place
from hdr.checks.weakened_tests.model import (
    Test,
    TestCheck,
    plain_words,
)

SAME_TITLE = 0.75  # of the words of a test's name, which a rewritten test must have
_INDEX_ZERO = "'0"  # as in `items[0]`


class _GrownTest:
    """A test that is new or has gained checks."""

    def __init__(self, test: Test, was: Test, gained: list[TestCheck]) -> None:
        self.words = {*test.words, *(word for check in test.checks for word in check.words)}
        self.new_words = self.words.difference(was.words).union(*(check.words for check in gained))
        self.has_new_unlisted_cases = test.unlisted_cases and not was.unlisted_cases
        self.has_new_cases = bool(of_kind(gained, "case"))
        self.repeats_checks = self.has_new_unlisted_cases or bool(of_kind(gained, "case", "helper"))


class Gains:
    """The checks that tests have gained, to which a lost assertion may have moved."""

    def __init__(self, old: dict[Place, Test], new: dict[Place, Test], pairs: dict[Place, Place]) -> None:
        earlier = {after: old[before] for before, after in pairs.items()}
        self._checks = Counter[tuple[str, ...]]()
        self._grown: list[_GrownTest] = []
        self._added = [test for place, test in new.items() if place not in earlier and not test.skip]
        for place, test in new.items():
            was = earlier.get(place, Test(""))
            if test.skip > was.skip or was.is_equivalent(test):
                continue
            gained = minus(test.checks, was.checks)
            self._checks.update(check.words for check in gained)
            grown = _GrownTest(test, was, strong := of_kind(gained, "exact", "helper", "case"))
            if strong or grown.has_new_unlisted_cases:
                self._grown.append(grown)

    def uncovered(self, checks: list[TestCheck], test: Test) -> list[TestCheck]:
        """The checks of `test` that are made nowhere now. Two equal ones need two new ones."""
        seen, missing = Counter[tuple[str, ...]](), []
        for check in checks:
            seen[check.key] += 1
            if not (self.covers_check(check, test) and self._is_made(check, times=seen[check.key])):
                missing.append(check)
        return missing

    def _is_made(self, check: TestCheck, times: int) -> bool:
        if times == 1 or check.kind == "case" or any(grown.repeats_checks for grown in self._grown):
            return True
        essence = values_in(check.words) or set(names_in(check.words)[-1:])
        return sum(count for words, count in self._checks.items() if essence.issubset(words)) >= times

    def covers_check(self, check: TestCheck, test: Test) -> bool:
        """Whether a check that `test` had is now made elsewhere, or in another form."""
        if check.words in self._checks:
            return True
        values = values_in(check.words) - {_INDEX_ZERO}.intersection(check.subject)
        names, examined = names_in(check.words), names_in(check.subject or check.words)[-1:]
        for grown in self._grown:
            if not values and check.kind != "case" and names and grown.new_words.issuperset(names):
                return True
            if values and values <= grown.new_words:
                # The other test may call the examined value by another name, so compare the whole tests too.
                has_whole_test = values_in(test.words) <= grown.words and _shares_names(test, grown)
                if check.kind == "case" and not grown.words.isdisjoint(names_in(test.words)):
                    return True
                if has_whole_test or (check.kind != "case" and grown.words.issuperset(examined)):
                    return True
        return False

    def rewrites(self, path: str, test: Test) -> bool:
        """Whether new tests have nearly its name, use much the same names, and assert at least as much."""
        title, names = plain_words(test.name) - plain_words(path), set(names_in(test.words))
        successors = [
            each
            for each in self._added
            if len(title & plain_words(" ".join([*each.groups, each.name])))
            >= max(SAME_TITLE * len(title), 2)
            and len(names.intersection(each.words)) >= len(names) / 3
        ]
        asserted = [check for each in successors for check in of_kind(each.checks, "exact", "helper")]
        return len(asserted) >= max(len(assertions_in(test.checks)), 1)

    def covers_test(self, test: Test) -> bool:
        """Whether a test that is gone was split up, or merged into others, such as a parametrised one."""
        checks = of_kind(test.checks, "case") or assertions_in(test.checks)
        if checks and not self.uncovered(checks, test):
            return True
        values = values_in(test.words)
        return any(
            grown.has_new_unlisted_cases
            or (grown.has_new_cases and len(values & grown.new_words) >= MIN_SIMILARITY * len(values))
            for grown in self._grown
            if _shares_names(test, grown)
        )


def _shares_names(test: Test, grown: _GrownTest) -> bool:
    names = set(names_in(test.words))
    return bool(names) and len(names & grown.words) >= len(names) / 2
