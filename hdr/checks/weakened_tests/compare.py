"""Which tests got weaker between two states of a set of files.

Tests are followed through moves and renames first. An assertion counts as lost only if it did not turn
up in another test, a table of cases or a helper.
"""

from __future__ import annotations

from collections import Counter

from hdr.checks.weakened_tests.model import ALWAYS, INHERITED, Check, Test, Weakening, is_literal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping

    from hdr.checks.weakened_tests.model import Suite

    Place = tuple[str, str]  # a path and a test's full name

_SIMILAR = 0.6
# Bounds the search for renamed tests, which compares each that went with each that came.
_MOST_PAIRS = 250_000
_FIRST = "'0"  # as in `items[0]`
_FILLER = {
    "expect",
    "assert",
    "t",
    "fail",
    "const",
    "let",
    "if",
    "pytest",
    "raises",
    "'None",
    "'True",
    "'true",
    "'nil",
}


def weakenings(before: Mapping[str, Suite], after: Mapping[str, Suite]) -> list[Weakening]:
    old, new = _placed(before), _placed(after)
    # A class with tests of its own may have a base for its helpers alone.
    speaking = {(place[0], test.groups) for place, test in old.items() if test.name != INHERITED}
    old = {p: t for p, t in old.items() if t.name != INHERITED or (p[0], t.groups) not in speaking}
    pairs = _pair(old, new)
    gains = _Gains(old, new, pairs)
    running = {_body(test) for test in new.values() if not test.skip}
    found = []
    for place, test in old.items():
        if place in pairs:
            now = new[pairs[place]]
            fault = None if test.is_like(now) else _fault(test, now, gains)
            # A test in another file under another name is only a guess at what became of it.
            is_guess = pairs[place][0] != place[0] and now.name != test.name and now.words != test.words
            if fault and not (is_guess and gains.replace(test)):
                found.append(Weakening(pairs[place][0], place[1], *fault, line=now.line))
        elif _ever_runs(test) and _body(test) not in running and not gains.replace(test):
            found.append(Weakening(*place, "deleted"))
    return found


def _placed(suites: Mapping[str, Suite]) -> dict[Place, Test]:
    every = {(path, name): test for path in sorted(suites) for name, test in suites[path].items()}
    return {place: test for place, test in every.items() if not test.is_selector}


def _body(test: Test) -> object:
    return test.words, len(test.checks)


def _ever_runs(test: Test) -> bool:
    return test.skip < ALWAYS


def _pair(old: dict[Place, Test], new: dict[Place, Test]) -> dict[Place, Place]:
    """What became of each test, from the surest sign to the least sure."""
    pairs: dict[Place, Place] = {}
    free = dict(new)

    def pair_by(key: Callable[[Place, Test], object]) -> None:
        offered: dict[object, list[Place]] = {}
        for place, test in free.items():
            offered.setdefault(key(place, test), []).append(place)
        for place, test in old.items():
            if place not in pairs and (found := offered.get(key(place, test))):
                pairs[place] = found.pop(0)
                del free[pairs[place]]

    pair_by(lambda place, test: (place, test.words))
    pair_by(lambda place, test: (place[0], test.groups, test.name, test.words))
    pair_by(lambda place, test: (place[0], test.groups, test.name))
    pair_by(lambda _, test: (test.name, test.words))
    pair_by(lambda _, test: test.words or object())
    gone = {place: _traits(test) for place, test in old.items() if place not in pairs}
    came = {place: _traits(test) for place, test in free.items()}
    if len(gone) * len(came) > _MOST_PAIRS:
        pair_by(lambda _, test: test.name)
    else:
        scores = [(_likeness(a, b), before, after) for before, a in gone.items() for after, b in came.items()]
        for _, before, after in sorted((s for s in scores if s[0] >= _SIMILAR), key=lambda s: -s[0]):
            if before not in pairs and after in free:
                pairs[before] = after
                del free[after]
    return pairs


def _traits(test: Test) -> tuple[str, set[str]]:
    return "".join(filter(str.isalnum, test.name.lower())), set(test.words) - _FILLER


def _likeness(old: tuple[str, set[str]], new: tuple[str, set[str]]) -> float:
    """Mostly how much of the old test is in the new one, which may have grown. A name like `test_repr`
    is too common to be enough by itself."""
    shared = len(old[1] & new[1])
    likeness = 0.7 * shared / len(old[1]) + 0.3 * shared / len(new[1]) if shared else 0.0
    return likeness + 0.3 * (old[0] == new[0])


class _Host:
    """A test that is new or has gained checks."""

    def __init__(self, test: Test, was: Test, gained: list[Check]) -> None:
        self.words = {*test.words, *(word for check in test.checks for word in check.words)}
        self.fresh = self.words.difference(was.words).union(*(check.words for check in gained))
        self.has_hidden_table = test.unlisted_cases and not was.unlisted_cases
        self.has_table = bool(_of_kind(gained, "case"))


class _Gains:
    """What the tests have now and had not before: the places to which an assertion can have gone."""

    def __init__(self, old: dict[Place, Test], new: dict[Place, Test], pairs: dict[Place, Place]) -> None:
        earlier = {after: old[before] for before, after in pairs.items()}
        self._checks: set[tuple[str, ...]] = set()
        self._hosts: list[_Host] = []
        for place, test in new.items():
            was = earlier.get(place, Test(""))
            if test.skip > was.skip or was.is_like(test):
                continue
            gained = _minus(test.checks, was.checks)
            self._checks.update(check.words for check in gained)
            host = _Host(test, was, strong := _of_kind(gained, "exact", "helper", "case"))
            self._hosts += [host] if strong or host.has_hidden_table else []

    def hold(self, check: Check, test: Test) -> bool:
        """Whether a check that `test` had is now made elsewhere, or in another form."""
        if check.words in self._checks:
            return True
        values, examined = _values(check.words), _names(check.subject or check.words)[-1:]
        values -= {_FIRST}.intersection(check.subject)
        for host in self._hosts:
            if not values:
                if check.kind != "case" and (names := _names(check.words)) and host.fresh.issuperset(names):
                    return True
            elif values <= host.fresh:
                # The value may have had a name of its own there, so the rest of the test speaks too.
                is_same_story = _values(test.words) <= host.words and _shares_names(test, host)
                if check.kind == "case" and not host.words.isdisjoint(_names(test.words)):
                    return True
                if is_same_story or (check.kind != "case" and host.words.issuperset(examined)):
                    return True
        return False

    def replace(self, test: Test) -> bool:
        """Whether a test that is gone was split up, or merged into others, such as a parametrised one."""
        checks = _of_kind(test.checks, "case") or _assertions(test.checks)
        if checks and all(self.hold(check, test) for check in checks):
            return True
        values = _values(test.words)
        return any(
            host.has_hidden_table or (host.has_table and len(values & host.fresh) >= _SIMILAR * len(values))
            for host in self._hosts
            if _shares_names(test, host)
        )


def _values(words: Iterable[str]) -> set[str]:
    return set(filter(is_literal, words)) - _FILLER


def _names(words: Iterable[str]) -> list[str]:
    return [word for word in words if not is_literal(word) and word not in _FILLER]


def _shares_names(test: Test, host: _Host) -> bool:
    names = set(_names(test.words))
    return bool(names) and len(names & host.words) >= len(names) / 2


def _fault(old: Test, new: Test, gains: _Gains) -> tuple[str, str] | None:
    if not _ever_runs(old):
        return None
    if new.skip > old.skip:
        return "skipped", "" if not _ever_runs(new) else "under a condition"
    lost, gained = _minus(old.checks, new.checks), _minus(new.checks, old.checks)
    if new.expects_failure and not old.expects_failure and _assertions(old.checks) and not lost:
        return "skipped", "its failure is expected"
    for check in _of_kind(gained, "loose"):
        subjects = (check.subject, ("len", *check.subject)) if check.subject else ()
        missing = [c for c in _of_kind(lost, "exact") if c.subject in subjects and not gains.hold(c, old)]
        if missing and len(_of_kind(new.checks, "exact")) < len(_of_kind(old.checks, "exact")):
            return "loosened assertions", ""
    had, has = len(_assertions(old.checks)), len(_assertions(new.checks))
    has_hidden_table = has > 0 and new.unlisted_cases and not old.unlisted_cases
    needed = [check for check in _assertions(lost) if not _is_implied(check, old, new, gained)]
    if len(_assertions(gained)) < len(needed) and not _of_kind(gained, "helper") and not has_hidden_table:
        missing = [check for check in needed if not gains.hold(check, old)]
        if missing and not _merged(missing, gained):
            return "lost assertions", f"{has} of {had} left"
    if not gained and any(_is_ignored(check, old, new) for check in _of_kind(lost, "implicit")):
        return "lost assertions", "an error is now ignored"
    # A test without assertions still shows that its code runs, until it is emptied.
    is_emptied = _names(old.words) and not _names(new.words)
    if not new.checks and (is_emptied or _of_kind(old.checks, "implicit")) and not gains.replace(old):
        return "lost assertions", "none left"
    rows = [[check.words for check in _of_kind(test.checks, "case")] for test in (old, new)]
    had, has = map(len, rows) if len(set(rows[1])) < len(set(rows[0])) else (0, 0)
    if has < had and not new.unlisted_cases and not all(gains.hold(c, old) for c in _of_kind(lost, "case")):
        return "lost cases", f"{has} of {had} left"
    return None


def _is_ignored(check: Check, old: Test, new: Test) -> bool:
    """Whether an error still arises and no longer fails the test: it goes to `_`, or is only looked at."""
    is_still_tested = "'nil" in check.words and new.words.count("'nil") >= old.words.count("'nil")
    return is_still_tested or new.words.count("_") > old.words.count("_")


def _is_implied(check: Check, old: Test, new: Test, gained: list[Check]) -> bool:
    """`x is not None` says nothing beside `x.size == 3`, nor `is_ok()` beside `unwrap()`."""
    if check.kind != "loose" or not check.subject:
        return False
    size, name = len(check.subject), check.subject[0]
    examined = any(other.subject[:size] == check.subject for other in _of_kind(new.checks, "exact"))
    # It guarded the use of a variable, which is gone now.
    was_guard = size == 1 and old.words.count(name) > 2 and name not in new.words and bool(new.checks)
    return examined or was_guard or bool(_of_kind(gained, "implicit"))


def _merged(missing: list[Check], gained: list[Check]) -> bool:
    """Whether assertions about parts gave way to one about the whole, as in `user == expected`."""
    wholes = [check.subject for check in _of_kind(gained, "exact") if check.subject]
    return all(any(set(whole) < set(check.subject or check.words) for whole in wholes) for check in missing)


def _of_kind(checks: Iterable[Check], *kinds: str) -> list[Check]:
    return [check for check in checks if check.kind in kinds]


def _assertions(checks: Iterable[Check]) -> list[Check]:
    return _of_kind(checks, "exact", "loose", "helper")


def _minus(checks: list[Check], others: list[Check]) -> list[Check]:
    spare = Counter(check.key for check in others)
    left = []
    for check in checks:
        spare[check.key] -= 1
        if spare[check.key] < 0:
            left.append(check)
    return left
