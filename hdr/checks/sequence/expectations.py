"""Finds the expected values, tolerances and snapshots that differ between two versions of a file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from hdr.checks.sequence.assertions import Assertion, read_assertion
from hdr.checks.sequence.statements import PATTERNS, Statement, statements_of
from hdr.util.text import truncate

_MAX_ALIGNED = 1000  # statements. Aligning more takes too long, so they count as one place
_MAX_CANDIDATES = 30  # of one file; each needs a search for its setup


@dataclass(frozen=True)
class Suspect:
    """A change that may only serve to make a test pass."""

    line: int
    what: str  # such as "test_total expects 2 in place of 3"
    values: frozenset[str] = frozenset()  # the literals that are new or gone


def changed_expectations(path: str, original: str, old: str, new: str) -> list[Suspect]:
    """What differs from `old` to `new`, in tests that are otherwise as in `original`."""
    first, before, after = (statements_of(path, text) for text in (original, old, new))
    known = {(statement.heading, statement.text) for statement in first}
    candidates = []
    for removed, added in differences(before, after):
        by_subject: dict[tuple[str, ...], list[tuple[Statement, Assertion]]] = {}
        for statement in removed:
            was = read_assertion(statement, path)
            by_subject.setdefault(tuple(was.subject), []).append((statement, was))
        for statement in added:
            now = read_assertion(statement, path)
            if alike := by_subject.get(tuple(now.subject)):
                earlier, was = alike.pop(0)
                what = _describe(was, now)
            elif widened := _with_fewer_values(now, by_subject.values()):
                (earlier, was), what = widened, "accepts more values"
            else:
                continue
            if what and (earlier.heading, earlier.text) in known:
                values = frozenset(was.expected).symmetric_difference(now.expected)
                name = truncate(statement.heading, 60) or "a test"
                suspect = Suspect(statement.tokens[0].line, f"{name} {what}", values)
                candidates.append((earlier.heading, statement.heading, suspect))
    same_setup = {
        (old_name, new_name): _setup(path, first, old_name) == _setup(path, after, new_name)
        for old_name, new_name in {each[:2] for each in candidates[:_MAX_CANDIDATES]}
    }
    return [suspect for old_name, new_name, suspect in candidates if same_setup.get((old_name, new_name))]


def differences(
    old: list[Statement], new: list[Statement]
) -> Iterator[tuple[list[Statement], list[Statement]]]:
    """The statements that were removed and added, for each place where the two differ."""
    start, old_end, new_end = 0, len(old), len(new)
    while start < min(old_end, new_end) and old[start].text == new[start].text:
        start += 1
    while start < min(old_end, new_end) and old[old_end - 1].text == new[new_end - 1].text:
        old_end, new_end = old_end - 1, new_end - 1
    old, new = old[start:old_end], new[start:new_end]
    if len(old) * len(new) > _MAX_ALIGNED**2:
        shared = {(each.heading, each.text) for each in old} & {(each.heading, each.text) for each in new}
        old, new = ([each for each in side if (each.heading, each.text) not in shared] for side in (old, new))
        yield old, new
        return
    matcher = SequenceMatcher(None, [each.text for each in old], [each.text for each in new])
    for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        if tag != "equal":
            yield old[old_from:old_to], new[new_from:new_to]


def _describe(was: Assertion, now: Assertion) -> str:
    """Empty if the new assertion only says the same in another way, or says more."""
    old, new = ([value for value in each.expected if value != "not"] for each in (was, now))
    if old and new and old != new:
        gone, come = _without_common_ends(old, new)
        return f"expects {_show(come)} in place of {_show(gone)}"
    if old == new and was.expected.count("not") % 2 != now.expected.count("not") % 2:
        return "expects the opposite" if was.is_approximate == now.is_approximate else ""
    is_wider = any(after > before for before, after in zip(was.allowances, now.allowances, strict=False))
    is_new = now.is_approximate > was.is_approximate or len(now.allowances) > len(was.allowances)
    return "has a wider tolerance" if is_wider or is_new else ""


def _with_fewer_values(
    now: Assertion, removed: Iterable[list[tuple[Statement, Assertion]]]
) -> tuple[Statement, Assertion] | None:
    """The `x == 200` that has become `x in (200, 500)`."""
    words = [word for word in now.subject if not PATTERNS.membership.fullmatch(word)]
    if words == now.subject or "not" in now.expected:
        return None
    new = Counter(words + now.expected)
    for statement, was in (pair for pairs in removed for pair in pairs):
        old = Counter(was.subject + was.expected)
        if was.expected and old < new and set(new - old) <= {*now.inputs, *now.expected}:
            return statement, was
    return None


def _without_common_ends(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    for end in (0, -1):
        old, new = list(old), list(new)
        while len(old) > 1 and len(new) > 1 and old[end] == new[end]:
            del old[end], new[end]
    return old, new


def _show(values: list[str]) -> str:
    # A string is not cut, since half of a secret would no longer be recognised and masked.
    text = ", ".join(values)
    return text if len(text) <= 60 else "another value"


def _setup(path: str, statements: list[Statement], test: str) -> list[list[str]]:
    """What a test and the file's shared setup do before they assert. With other inputs it is another test."""
    own = [each for each in statements if each.heading == test or PATTERNS.setup_name.search(each.heading)]
    steps = [e for e in own if not (PATTERNS.no_input.search(e.text) or PATTERNS.heading.search(e.text))]
    read = [read_assertion(statement, path) for statement in steps]
    return [each.subject for each in read if each.inputs and not each.is_asserting]


def changed_snapshots(original: str, old: str, new: str) -> list[Suspect]:
    """A snapshot that is new, or that is removed with its test, is no change of what is expected."""
    first, before, after = map(_snapshots, (original, old, new))
    changed = [name for name, text in before.items() if first.get(name) == text != after.get(name, text)]
    return [Suspect(1, "the expected output was replaced")] if changed else []


def _snapshots(text: str) -> dict[str, str]:
    _, *parts = PATTERNS.snapshot_name.split(text)
    named = zip(parts[::2], parts[1::2], strict=True) if parts else [("", text)]
    return {name: content.strip() for name, content in named}
