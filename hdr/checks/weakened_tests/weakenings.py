"""Finds the tests that got weaker between two states of a set of files.

Tests are first matched across moves and renames. An assertion counts as lost only if it did not move to
another test, a table of cases or a helper.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from hdr.checks.weakened_tests.assertions import (
    assertions_in,
    has_imported_helper,
    is_dropped_branch,
    is_from_fixture,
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
)
from hdr.checks.weakened_tests.gains import Gains
from hdr.checks.weakened_tests.matching import Place, match_tests
from hdr.checks.weakened_tests.model import (
    INHERITED,
    Suite,
    Test,
    Weakening,
)


def weakenings(before: Mapping[str, Suite], after: Mapping[str, Suite]) -> list[Weakening]:
    old, new = _tests_by_place(before), _tests_by_place(after)
    # A class with tests of its own may have a base class only for its helpers, so that base is not counted.
    groups_with_tests = {(place[0], test.groups) for place, test in old.items() if test.name != INHERITED}
    old = {p: t for p, t in old.items() if t.name != INHERITED or (p[0], t.groups) not in groups_with_tests}
    pairs = match_tests(old, new)
    gains = Gains(old, new, pairs)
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
        elif not (test.words or test.checks):
            continue  # it was empty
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


def _without_newly_skipped_rows(old: Test, new: Test) -> Test:
    was, now = ([row for row in of_kind(test.checks, "case") if row.conditions] for test in (old, new))
    skipped = minus(now, was)[len(minus(was, now)) :]  # a row that was skipped before may have been edited
    return replace(new, checks=[check for check in new.checks if check not in skipped])


def _how_weakened(old: Test, new: Test, gains: Gains) -> tuple[str, str] | None:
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
        is_from_fixture(check, old, new) or gains.covers_check(check, old) for check in of_kind(lost, "case")
    )
    if has_fewer_rows and not new.unlisted_cases and not have_rows_moved:
        return "lost cases", f"{len(new_rows)} of {len(old_rows)} left"
    return None
