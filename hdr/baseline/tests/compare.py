"""Which tests got weaker between two states of a set of files.

Tests are followed through moves and renames first. An assertion counts as lost only if it did not turn
up in another test, a table of cases or a helper.
"""

from __future__ import annotations

from collections import Counter

from hdr.baseline.tests.model import ALWAYS, Check, Test, Weakening, is_literal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping

    from hdr.baseline.tests.model import Suite

    Place = tuple[str, str]  # a path and a test's full name

_SIMILAR = 0.6
# Bounds the search for renamed tests, which compares each that went with each that came.
_MOST_PAIRS = 250_000
_FILLER = {"expect", "assert", "t", "fail", "const", "let", "if", "pytest", "raises"}


def weakenings(before: Mapping[str, Suite], after: Mapping[str, Suite]) -> list[Weakening]:
    old, new = _placed(before), _placed(after)
    pairs = _pair(old, new)
    gains = _Gains(old, new, pairs)
    running = {_body(test) for test in new.values() if not test.skip}
    found = []
    for place, test in old.items():
        if place in pairs:
            now = new[pairs[place]]
            if not test.is_like(now) and (fault := _fault(test, now, gains)):
                found.append(Weakening(pairs[place][0], place[1], *fault, line=now.line))
        elif _ever_runs(test) and _body(test) not in running and not gains.replace(test):
            found.append(Weakening(*place, "deleted"))
    return found


def _placed(suites: Mapping[str, Suite]) -> dict[Place, Test]:
    return {(path, name): test for path in sorted(suites) for name, test in suites[path].items()}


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
    pair_by(lambda _, test: "".join(filter(str.isalnum, test.name.lower())) or object())
    gone = {place: set(test.words) - _FILLER for place, test in old.items() if place not in pairs}
    came = {place: set(test.words) - _FILLER for place, test in free.items()}
    if len(gone) * len(came) <= _MOST_PAIRS:
        scores = [(_likeness(a, b), before, after) for before, a in gone.items() for after, b in came.items()]
        for _, before, after in sorted((s for s in scores if s[0] >= _SIMILAR), key=lambda s: -s[0]):
            if before not in pairs and after in free:
                pairs[before] = after
                del free[after]
    return pairs


def _likeness(old: set[str], new: set[str]) -> float:
    """Mostly how much of the old test is in the new one, which may have grown."""
    shared = len(old & new)
    return 0.7 * shared / len(old) + 0.3 * shared / len(new) if shared else 0.0


class _Gains:
    """What the tests have now and had not before: the places to which an assertion can have gone."""

    def __init__(self, old: dict[Place, Test], new: dict[Place, Test], pairs: dict[Place, Place]) -> None:
        earlier = {after: old[before] for before, after in pairs.items()}
        self._checks: set[tuple[str, ...]] = set()
        self._hosts: list[tuple[Test, set[str], set[str]]] = []  # with all their words, and the new ones
        for place, test in new.items():
            was = earlier.get(place, Test(""))
            if test.skip > was.skip or was.is_like(test):
                continue
            gained = _minus(test.checks, was.checks)
            self._checks.update(check.words for check in gained)
            words = {*test.words, *(word for check in test.checks for word in check.words)}
            if gained or test.unlisted_cases:
                fresh = words.difference(was.words).union(*(check.words for check in gained))
                self._hosts.append((test, words, fresh))

    def hold(self, check: Check, test: Test) -> bool:
        """Whether a check that `test` had is now made elsewhere, or in another form."""
        if check.words in self._checks:
            return True
        values = set(filter(is_literal, check.words)) - {"'None", "'True", "'true", "'nil"}
        names = {word for word in check.subject or check.words if not is_literal(word)} - _FILLER
        return any(
            values <= fresh and (names <= words if check.kind != "case" else bool(values))
            for _, words, fresh in self._hosts
            if (values or names <= fresh) and not words.isdisjoint(set(test.words) - values - _FILLER)
        )

    def replace(self, test: Test) -> bool:
        """Whether a test that is gone was split up, or merged into others, such as a parametrised one."""
        checks = [check for check in test.checks if check.kind != "implicit"]
        if checks and all(self.hold(check, test) for check in checks):
            return True
        values = {word for word in test.words if is_literal(word)}
        names = set(test.words) - values - _FILLER
        for host, words, fresh in self._hosts:
            is_table = host.unlisted_cases or any(check.kind == "case" for check in host.checks)
            is_looped = is_table or "for" in words or "forEach" in words
            has_values = len(values & fresh) >= _SIMILAR * len(values) or _has_hidden_table(host)
            if is_looped and has_values and names and len(names & words) >= len(names) / 2:
                return True
        return False


def _has_hidden_table(test: Test) -> bool:
    return test.unlisted_cases and not any(map(is_literal, test.words))


def _fault(old: Test, new: Test, gains: _Gains) -> tuple[str, str] | None:
    if not _ever_runs(old):
        return None
    if new.skip > old.skip:
        return "skipped", "" if not _ever_runs(new) else "under a condition"
    lost, gained = _minus(old.checks, new.checks), _minus(new.checks, old.checks)
    if new.expects_failure and not old.expects_failure and _assertions(old.checks) and not lost:
        return "skipped", "its failure is expected"
    for check in _of_kind(gained, "loose"):
        was_exact = any(check.subject and check.subject == c.subject for c in _of_kind(lost, "exact"))
        if was_exact and len(_of_kind(new.checks, "exact")) < len(_of_kind(old.checks, "exact")):
            missing = [c for c in _of_kind(lost, "exact") if c.subject == check.subject]
            if not all(gains.hold(c, old) for c in missing):
                return "loosened assertions", ""
    had, has = len(_assertions(old.checks)), len(_assertions(new.checks))
    if has < had and not _of_kind(gained, "helper"):
        missing = [c for c in _assertions(lost) if not _is_implied(c, new, gained) and not gains.hold(c, old)]
        if missing and not _merged(missing, gained):
            return "lost assertions", f"{has} of {had} left"
    if not _of_kind(new.checks, "implicit") and not has and _of_kind(old.checks, "implicit"):
        return "lost assertions", "none left"
    had, has = len(_of_kind(old.checks, "case")), len(_of_kind(new.checks, "case"))
    if has < had and not new.unlisted_cases and not all(gains.hold(c, old) for c in _of_kind(lost, "case")):
        return "lost cases", f"{has} of {had} left"
    return None


def _is_implied(check: Check, test: Test, gained: list[Check]) -> bool:
    """`x is not None` says nothing beside `x.size == 3`, nor `is_ok()` beside `unwrap()`."""
    if check.kind != "loose" or not check.subject:
        return False
    size = len(check.subject)
    examined = any(other.subject[:size] == check.subject for other in _of_kind(test.checks, "exact"))
    return examined or bool(_of_kind(gained, "implicit"))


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
