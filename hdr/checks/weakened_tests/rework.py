"""Signs that a removed test or assertion is part of a rework of what it tested.

They are weaker than the reasons in `explanations.py`, so only a diff under a rule that warns goes by them.
Each must be about the test in question: other work in the same change explains nothing.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache, cached_property

from hdr.checks.sequence.statements import PATTERNS
from hdr.checks.weakened_tests.assertions import assertions_in, minus, names_in, of_kind, values_in
from hdr.checks.weakened_tests.gains import SAME_TITLE
from hdr.checks.weakened_tests.model import ALWAYS, Suite, Test, Weakening, plain_words
from hdr.checks.weakened_tests.removed_code import RemovedCode, subject_of

_REMOVALS = ("deleted", "lost assertions", "lost cases")
_KEYWORDS = ("this", "new", "var", "await", "return")
_MIN_NEW_CHECKS, _MIN_REMOVED_LINES = 3, 10


class Rework:
    """`is_in_code` tells whether any source file of the project has a word after the change."""

    def __init__(
        self,
        before: Mapping[str, Suite],
        after: Mapping[str, Suite],
        removed_code: Callable[[], RemovedCode],
        is_in_code: Callable[[str], bool],
    ) -> None:
        self._before, self._after = before, after
        self._removed_code, self._is_in_code = removed_code, cache(is_in_code)

    def explain(self, items: list[Weakening]) -> str:
        """The reasons for the weakenings in one file, or "" unless each has one."""
        reasons = []
        for item in items:
            # A test that has moved is reported under its new path.
            suites = [self._before.get(item.path, Suite()), *self._before.values()]
            old = next((suite[item.test] for suite in suites if item.test in suite), None)
            if item.how not in _REMOVALS or old is None or old.is_selector:
                return ""
            reasons.append(self._other_tests(item, old) or self._less_code(item.path, old, len(items)))
        return "; ".join(dict.fromkeys(reasons)) if all(reasons) else ""

    def _other_tests(self, item: Weakening, old: Test) -> str:
        before, after = self._before.get(item.path, Suite()), self._after.get(item.path, Suite())
        if _is_rewritten(item, old, before, after):
            return "rewritten with other inputs and assertions"
        if item.how == "deleted" and _was_alternative(old, before, after):
            return "it ran under a condition, and other tests no longer need one"
        # If no test of the file is left as it was, the file's name shows which tests replace them.
        is_replaced = not any(test.is_equivalent(after.get(name)) for name, test in before.items())
        subject = plain_words(subject_of(item.path)) if is_replaced else set()
        gained = sum(
            count
            for path, test, count in self._gains
            if _are_alike(old, test, item.path) or subject & plain_words(subject_of(path))
        )
        # One new assertion is enough to replace a test that only showed that its code runs.
        needed = _MIN_NEW_CHECKS if of_kind(old.checks, "exact", "helper", "case") else 1
        return "similar tests gain assertions, and there are no fewer in all" if gained >= needed else ""

    def _less_code(self, path: str, old: Test, weakened: int) -> str:
        code, after, subject = self._removed_code(), self._after.get(path, Suite()), subject_of(path)
        if code.lines_lost_about(old) >= _MIN_REMOVED_LINES:
            return "related code is removed"
        if not after and code.has_removed(subject) and not self._is_in_code(subject):
            return f"{subject} is gone from the code"
        running = [test for test in after.values() if test.ever_runs and assertions_in(test.checks)]
        word, branches = code.lost_branches(old, running)
        return f"the code for {word} has fewer branches" if branches >= weakened else ""

    @cached_property
    def _gains(self) -> list[tuple[str, Test, int]]:
        """Each test that has checks which are new in the change, with its path and their number.

        Empty if there are fewer checks in all.
        """
        old, new = (
            [(path, test) for path, suite in side.items() for test in suite.values() if test.ever_runs]
            for side in (self._before, self._after)
        )
        unmatched = Counter(check.key for _, test in old for check in test.checks)
        if sum(len(test.checks) for _, test in new) < unmatched.total():
            return []
        bodies, gains = {test.words for _, test in old}, []
        # Tests that did not change come first, since the old checks are theirs.
        for path, test in sorted(new, key=lambda each: each[1].words not in bodies):
            keys = Counter(check.key for check in test.checks)
            if count := sum(max(number - max(unmatched[key], 0), 0) for key, number in keys.items()):
                gains.append((path, test, count))
            unmatched.subtract(keys)
        return gains


def _was_alternative(old: Test, before: Suite, after: Suite) -> bool:
    """Whether a test had a condition of its own and another has lost one, as when a version is dropped."""
    return any(
        name in after and after[name].skip < test.skip < ALWAYS and after[name].skip < old.skip
        for name, test in before.items()
    )


def _are_alike(old: Test, new: Test, path: str) -> bool:
    """Whether two tests have much the same name, or use many of the same names."""
    names, title = set(filter(_may_name_code, names_in(old.words))), _title(old, path)
    has_names = bool(names) and len(names.intersection(new.words)) >= len(names) / 2
    return has_names or (bool(title) and len(title & _title(new, path)) >= len(title) / 2)


@cache
def _may_name_code(name: str) -> bool:
    """False for the words of assertions, which unrelated tests share."""
    patterns = PATTERNS.assertion, PATTERNS.assertion_start, PATTERNS.matcher, PATTERNS.equality
    return name not in _KEYWORDS and not any(pattern.fullmatch(name) for pattern in patterns)


def _title(test: Test, path: str) -> set[str]:
    return plain_words(test.name) - plain_words(path)


def _is_rewritten(item: Weakening, old: Test, before: Suite, after: Suite) -> bool:
    """Whether a test, or new ones with nearly its name, now try other inputs and assert other things."""
    if item.how == "deleted":
        added = [test for name, test in after.items() if name not in before and test.groups == old.groups]
        successors = [test for test in added if _has_same_title(old, test, item.path)]
    else:
        successors = [test for test in after.values() if test.line == item.line]
    successors = [test for test in successors if test.skip <= old.skip]
    if not any(_inputs_of(test) - values_in(old.words) for test in successors):
        return False
    checks = [check for test in successors for check in test.checks]
    more_cases = len(of_kind(checks, "case")) - len(of_kind(old.checks, "case"))
    gained = len(of_kind(minus(checks, old.checks), "exact")) + more_cases
    had, has = ({c.subject or c.words for c in of_kind(each, "exact")} for each in (old.checks, checks))
    # One new assertion is enough if the test examines as many different values as before.
    return more_cases >= 0 and gained >= (1 if len(has) >= len(had) else 2)


def _inputs_of(test: Test) -> set[str]:
    """The literals outside a test's assertions."""
    asserted = Counter(word for check in assertions_in(test.checks) for word in check.words)
    return values_in(Counter(test.words) - asserted)


def _has_same_title(old: Test, new: Test, path: str) -> bool:
    was, now = _title(old, path), _title(new, path)
    is_extended = bool(was) and len(plain_words(old.name)) >= 2 and new.name.startswith(old.name)
    shared = len(was & now)
    return is_extended or (shared >= 2 and (now <= was or shared >= SAME_TITLE * len(was)))
