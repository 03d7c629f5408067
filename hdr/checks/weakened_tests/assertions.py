"""Compares the assertions of a test's two versions: which are lost, and which only have another form."""

import re
from collections import Counter
from collections.abc import Iterable

from hdr.checks.weakened_tests.model import (
    ERROR_DETAIL,
    RAISES,
    Test,
    TestCheck,
    is_assertion_name,
    is_literal,
    plain_words,
)

# Too common in tests to show that two tests are related.
COMMON_WORDS = set("expect assert t fail const let if pytest raises 'None 'True 'true 'nil".split())


def is_ignored(check: TestCheck, old: Test, new: Test) -> bool:
    """Whether an error still arises and no longer fails the test: it goes to `_`, or is only looked at."""
    is_still_tested = "'nil" in check.words and new.words.count("'nil") >= old.words.count("'nil")
    # In a test that also gains other names, a `_` may stand for any value.
    has_new_names = not {*old.words, "_"}.issuperset(names_in(new.words))
    return is_still_tested or (new.words.count("_") > old.words.count("_") and not has_new_names)


def is_implied(check: TestCheck, old: Test, new: Test, gained: list[TestCheck]) -> bool:
    """Whether another check implies a loose one, as `x.size == 3` implies `x is not None`."""
    if check.kind != "loose" or not check.subject:
        return False
    size, name = len(check.subject), check.subject[0]
    examined = any(other.subject[:size] == check.subject for other in of_kind(new.checks, "exact"))
    # It guarded the use of a variable, which is gone now.
    was_guard = size == 1 and old.words.count(name) > 2 and name not in new.words and bool(new.checks)
    return examined or was_guard or bool(of_kind(gained, "implicit"))


def is_dropped_branch(check: TestCheck, old: Test, new: Test) -> bool:
    """Whether it stood in one branch of an `if`, and the other, which asserts as much, now always runs."""
    for label in check.conditions:
        keyword, _, condition = label.partition(" ")
        if set(check.words) <= set(condition.split()):
            continue  # the `if` is itself the assertion, as in Go
        opposite = f"{'if' if keyword == 'else' else 'else'} {condition}"
        kept = [
            other
            for other in of_kind(old.checks, "exact")
            if opposite in other.conditions
            if any(c.key == other.key and len(c.conditions) < len(other.conditions) for c in new.checks)
        ]
        is_same_subject = any(set(names_in(check.words)).intersection(other.words) for other in kept)
        if is_same_subject and len(kept) >= sum(label in c.conditions for c in assertions_in(old.checks)):
            return True
    return False


def is_redundant(check: TestCheck, old: Test, new: Test, gained: list[TestCheck]) -> bool:
    """Whether a lost assertion was written twice in a row, or described an error that a result replaces."""
    if check.subject[:1] == ERROR_DETAIL:
        return bool(of_kind(gained, "exact")) and all(each.subject != RAISES for each in new.checks)
    # A call may give another result the second time, so this holds only for a variable of the test.
    is_variable = len(check.subject) == 1 and old.words.count(check.subject[0]) > 2
    if not is_variable or all(each.key != check.key for each in new.checks):
        return False
    spellings = [check.words, *((word, *check.words) for word in set(old.words) if is_assertion_name(word))]
    return any(_count(each * 2, old.words) > _count(each * 2, new.words) for each in spellings)


def _count(part: tuple[str, ...], words: tuple[str, ...]) -> int:
    return sum(words[start : start + len(part)] == part for start in range(len(words)))


def is_said_by(words: set[str], exact: TestCheck, loose: TestCheck) -> bool:
    """Whether the words of other assertions have what `exact` said and `loose` does not."""
    dropped = {*exact.words} - {*loose.words}
    errors = {word for word in dropped if exact.subject == RAISES and word.endswith(("Error", "Exception"))}
    return bool(words) and words >= (values_in(exact.words) or errors or dropped)


def is_merged(missing: list[TestCheck], lost: list[TestCheck], gained: list[TestCheck]) -> bool:
    """Whether assertions about parts were replaced by one about the whole, as in `user == expected`."""
    wholes = [check.subject for check in of_kind(gained, "exact") if check.subject]
    texts = "\n".join(word for check in of_kind(gained, "exact") for word in values_in(check.words))

    def is_part(check: TestCheck) -> bool:
        parts = [value[1:] for value in values_in(check.words)]
        times = sum(other.key == check.key for other in lost)
        is_in_text = bool(parts) and all(len(part) > 2 and texts.count(part) >= times for part in parts)
        return is_in_text or any(set(whole) < set(check.subject or check.words) for whole in wholes)

    return all(map(is_part, missing))


def has_imported_helper(old: Test, new: Test, lost: list[TestCheck], gained: list[TestCheck]) -> bool:
    """Whether calls of the file's own helper became calls of one elsewhere, as `f(x)` does `utils.f(x)`."""
    added = Counter(new.words) - Counter(old.words)
    is_only_qualified = len(added) == 1 and not Counter(old.words) - Counter(new.words)
    without = {tuple(word for word in check.words if word not in added) for check in gained}
    return is_only_qualified and len(lost) > len(gained) and any(check.words in without for check in lost)


def is_in_raises(lost: list[TestCheck], gained: list[TestCheck], new: Test) -> bool:
    """Whether assertions about an error became arguments of the call that expects it."""
    exact = of_kind(gained, "exact")
    arguments = {word for check in exact if check.subject == RAISES for word in check.words}
    # The escapes and wildcards of a pattern do not matter, but each word of a message does.
    said = _words_in_texts(arguments)

    def has_moved(check: TestCheck) -> bool:
        if message := _words_in_texts(check.words):
            return message <= said
        return len(arguments.intersection(check.words)) >= len(set(check.words)) / 2

    others = [check for check in lost if not has_moved(check)]
    if len(others) == len(lost):
        return False
    for check in exact:
        if replaced := next((each for each in others if each.subject == check.subject != ()), None):
            others.remove(replaced)
    if any(check.subject == RAISES for check in lost):
        return not others
    # The call did not raise before, so the rest may have examined a result that no longer exists.
    return not any(set(names_in(check.words)[:1]) & set(new.words) for check in others)


def _words_in_texts(words: Iterable[str]) -> set[str]:
    return {word for value in values_in(words) for word in re.findall(r"\w+", value.lower())} - {"0"}


def is_from_fixture(row: TestCheck, old: Test, new: Test) -> bool:
    """Whether a row's table gave way to a fixture with a similar name, whose values are in another file."""
    fixtures = set(new.outside_fixtures).difference(old.outside_fixtures)
    is_table_gone = all(other.subject != row.subject for other in of_kind(new.checks, "case"))
    return is_table_gone and bool(plain_words(" ".join(row.subject)) & plain_words(" ".join(fixtures)))


def is_unrolled(old: Test, new: Test) -> bool:
    """Whether a table of one row is gone, and with it the branches for other rows."""
    has_lost_table = len(of_kind(old.checks, "case")) == 1 and not of_kind(new.checks, "case")
    return has_lost_table and 2 * len(of_kind(new.checks, "exact")) >= max(len(assertions_in(old.checks)), 1)


def of_kind(checks: Iterable[TestCheck], *kinds: str) -> list[TestCheck]:
    return [check for check in checks if check.kind in kinds]


def assertions_in(checks: Iterable[TestCheck]) -> list[TestCheck]:
    return of_kind(checks, "exact", "loose", "helper")


def minus(checks: list[TestCheck], others: list[TestCheck]) -> list[TestCheck]:
    unmatched = Counter(check.key for check in others)
    left = []
    for check in checks:
        unmatched[check.key] -= 1
        if unmatched[check.key] < 0:
            left.append(check)
    return left


def values_in(words: Iterable[str]) -> set[str]:
    return set(filter(is_literal, words)) - COMMON_WORDS


def names_in(words: Iterable[str]) -> list[str]:
    return [word for word in words if not is_literal(word) and word not in COMMON_WORDS]
