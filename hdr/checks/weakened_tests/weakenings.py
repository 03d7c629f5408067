"""Finds the tests that got weaker between two states of a set of files.

Tests are first matched across moves and renames. An assertion counts as lost only if it did not move to
another test, a table of cases or a helper.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

from hdr.checks.weakened_tests.assertions import (
    COMMON_WORDS,
    assertions_in,
    has_imported_helper,
    is_dropped_branch,
    is_ignored,
    is_implied,
    is_in_raises,
    is_merged,
    is_redundant,
    is_said_by,
    is_unrolled,
    minus,
    names_in,
    of_kind,
    values_in,
)
from hdr.checks.weakened_tests.model import (
    INHERITED,
    Suite,
    Test,
    TestCheck,
    Weakening,
    plain_words,
)

Place = tuple[str, str]  # a path and a test's full name

_MIN_SIMILARITY = 0.6
SAME_TITLE = 0.75  # of the words of a test's name, which a rewritten test must have
# Limits the search for renamed tests, which compares each removed test with each added one.
_MAX_PAIRS = 250_000
_INDEX_ZERO = "'0"  # as in `items[0]`


def weakenings(before: Mapping[str, Suite], after: Mapping[str, Suite]) -> list[Weakening]:
    old, new = _tests_by_place(before), _tests_by_place(after)
    # A class with tests of its own may have a base class only for its helpers, so that base is not counted.
    groups_with_tests = {(place[0], test.groups) for place, test in old.items() if test.name != INHERITED}
    old = {p: t for p, t in old.items() if t.name != INHERITED or (p[0], t.groups) not in groups_with_tests}
    pairs = _match_tests(old, new)
    gains = _Gains(old, new, pairs)
    running = {_body_key(test) for test in new.values() if not test.skip}
    old_twins, new_twins = (Counter((p[0], t.groups, t.name) for p, t in each.items()) for each in (old, new))
    found = []
    for place, test in old.items():
        if place in pairs:
            now = new[pairs[place]]
            twins = place[0], test.groups, test.name
            if now.ever_runs and new_twins[twins] > old_twins[twins]:
                now = replace(now, skip=test.skip)  # there is now a variant of it for each condition
            change = None if test.is_equivalent(now) else _how_weakened(test, now, gains)
            # A test in another file under another name may be a wrong match.
            is_guess = pairs[place][0] != place[0] and now.name != test.name and now.words != test.words
            if change and not (is_guess and gains.covers_test(test)):
                found.append(Weakening(pairs[place][0], place[1], *change, line=now.line))
        elif test.ever_runs and _body_key(test) not in running and not gains.covers_test(test):
            is_kept = _is_repeated(test, after.get(place[0], Suite())) or gains.rewrites(place[0], test)
            found += [] if is_kept else [Weakening(*place, "deleted")]
    return found


def _tests_by_place(suites: Mapping[str, Suite]) -> dict[Place, Test]:
    every = {(path, name): test for path in sorted(suites) for name, test in suites[path].items()}
    return {place: test for place, test in every.items() if not test.is_selector}


def _body_key(test: Test) -> object:
    return test.words, len(test.checks)


def _is_repeated(test: Test, suite: Suite) -> bool:
    """Whether another test of its group does all that it did."""
    return bool(assertions_in(test.checks)) and any(
        not minus(test.checks, other.checks) and not Counter(test.words) - Counter(other.words)
        for other in suite.values()
        if other.groups == test.groups and other.skip <= test.skip
    )


def _match_tests(old: dict[Place, Test], new: dict[Place, Test]) -> dict[Place, Place]:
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
        similar = [pair for pair, score in scores.items() if score >= _MIN_SIMILARITY]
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


class _GrownTest:
    """A test that is new or has gained checks."""

    def __init__(self, test: Test, was: Test, gained: list[TestCheck]) -> None:
        self.words = {*test.words, *(word for check in test.checks for word in check.words)}
        self.new_words = self.words.difference(was.words).union(*(check.words for check in gained))
        self.has_new_unlisted_cases = test.unlisted_cases and not was.unlisted_cases
        self.has_new_cases = bool(of_kind(gained, "case"))
        self.repeats_checks = self.has_new_unlisted_cases or bool(of_kind(gained, "case", "helper"))


class _Gains:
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
            or (grown.has_new_cases and len(values & grown.new_words) >= _MIN_SIMILARITY * len(values))
            for grown in self._grown
            if _shares_names(test, grown)
        )


def _shares_names(test: Test, grown: _GrownTest) -> bool:
    names = set(names_in(test.words))
    return bool(names) and len(names & grown.words) >= len(names) / 2


def _without_newly_skipped_rows(old: Test, new: Test) -> Test:
    was, now = ([row for row in of_kind(test.checks, "case") if row.conditions] for test in (old, new))
    skipped = minus(now, was)[len(minus(was, now)) :]  # a row that was skipped before may have been edited
    return replace(new, checks=[check for check in new.checks if check not in skipped])


def _how_weakened(old: Test, new: Test, gains: _Gains) -> tuple[str, str] | None:
    """Return the `how` and `detail` of a weakening, or None if the new test is no weaker."""
    if not old.ever_runs:
        return None
    if new.skip > old.skip:
        return "skipped", "under a condition" if new.ever_runs else ""
    if new.skip == old.skip:  # otherwise the test's own skip may have moved to its rows
        new = _without_newly_skipped_rows(old, new)
    lost, gained = minus(old.checks, new.checks), minus(new.checks, old.checks)
    if new.expects_failure and not old.expects_failure and assertions_in(old.checks) and not lost:
        return "skipped", "its failure is expected"
    if old.expects_failure and not new.expects_failure and assertions_in(new.checks):
        lost = [check for check in lost if check.subject != ("panic",)]  # its assertions must now hold
    if is_unrolled(old, new) or has_imported_helper(old, new, lost, gained):
        return None
    for check in of_kind(gained, "loose"):
        subjects = (check.subject, ("len", *check.subject)) if check.subject else ()
        missing = [
            c for c in of_kind(lost, "exact") if c.subject in subjects and not gains.covers_check(c, old)
        ]
        # Another new assertion may say what the loose one no longer does.
        said = {word for other in gained if other is not check for word in other.words}
        missing = [c for c in missing if not is_said_by(said, c, check)]
        if missing and len(of_kind(new.checks, "exact")) < len(of_kind(old.checks, "exact")):
            return "loosened assertions", ""
    had, has = len(assertions_in(old.checks)), len(assertions_in(new.checks))
    # A helper, or a table that cannot be counted, may stand for any number of assertions.
    is_uncountable = of_kind(gained, "helper") or (has > 0 and new.unlisted_cases and not old.unlisted_cases)
    needed = [check for check in assertions_in(lost) if not is_implied(check, old, new, gained)]
    needed = [check for check in needed if not is_redundant(check, old, new, gained)]
    needed = [check for check in needed if not is_dropped_branch(check, old, new)]
    if len(of_kind(new.checks, "case")) > max(len(of_kind(old.checks, "case")), 1):
        kept = {check.key for check in new.checks}
        needed = [check for check in needed if check.key not in kept]  # it now runs once for each row
    if len(assertions_in(gained)) < len(needed) and not is_uncountable:
        missing = gains.uncovered(needed, old)
        if missing and not is_merged(missing, needed, gained) and not is_in_raises(needed, gained, new):
            return "lost assertions", f"{has} of {had} left"
    if not gained and any(is_ignored(check, old, new) for check in of_kind(lost, "implicit")):
        return "lost assertions", "an error is now ignored"
    # A test without assertions still shows that its code runs, until it is emptied.
    is_emptied = names_in(old.words) and not names_in(new.words)
    if not new.checks and (is_emptied or of_kind(old.checks, "implicit")) and not gains.covers_test(old):
        return "lost assertions", "none left"
    old_rows, new_rows = ([check.words for check in of_kind(test.checks, "case")] for test in (old, new))
    has_fewer_rows = len(new_rows) < len(old_rows) and len(set(new_rows)) < len(set(old_rows))
    have_rows_moved = all(
        any(name in new.outside_fixtures for name in check.subject) or gains.covers_check(check, old)
        for check in of_kind(lost, "case")
    )
    if has_fewer_rows and not new.unlisted_cases and not have_rows_moved:
        return "lost cases", f"{len(new_rows)} of {len(old_rows)} left"
    return None
