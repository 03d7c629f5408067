"""Tells whether what a test has lost was about code that the same change removes or deprecates.

It goes by the words that the two share, so some such tests are still named.
"""

import re
from collections.abc import Mapping

from hdr.checks.sequence.files import stem_of
from hdr.checks.sequence.statements import PATTERNS, without_comments
from hdr.checks.weakened_tests.model import Suite, Test, is_literal, plain_words
from hdr.util.edits import new_lines

Sources = Mapping[str, tuple[str, str]]  # by path, the old and the new text. An absent file is empty

_MIN_LINES = 2  # that a file must lose on balance before a word that left it counts
_MIN_LENGTH = 5  # a shorter name says little about what it belongs to
_GENERAL = set(
    """assert equal equals expect false print range raises return sorted string value values error result
    class const length should throw throws function import lambda static""".split()
)
_NAME = re.compile(r"[^\W\d]\w*")


class RemovedCode:
    def __init__(self, sources: Sources) -> None:
        kept = {stem_of(path) for path, (_, new) in sources.items() if new}
        self._files = {stem_of(path): path for path in sources if stem_of(path) not in kept}
        self._definitions, self._deprecated = set[str](), set[str]()
        self._shrunk: list[tuple[str, str]] = []  # the lines that a file lost, and all that it has now
        code = {path: [without_comments(path, text) for text in pair] for path, pair in sources.items()}
        self._added = "\n".join(new_lines(old, new) for old, new in code.values())
        names_now = {name for _, new in code.values() for name in _NAME.findall(new)}
        for path, (old, new) in code.items():
            added, lost = new_lines(old, new), new_lines(new, old)
            self._definitions |= _defined_in(lost) - names_now
            if _count_lines(lost) - _count_lines(added) >= _MIN_LINES:
                self._shrunk.append((lost, new))
            for line in new_lines(*sources[path]).split("\n"):
                self._deprecated.update(_NAME.findall(line) if "deprecat" in line.lower() else ())

    def explain(self, path: str, old: Test, new: Test | None, remaining: Suite) -> str:
        """The reason, or "". `new` is what is left of the test, and `remaining` what is left of its file."""
        subject = re.sub(r"(?i)^(?:test|spec)_|[_-]?(?:tests?|spec)$", "", stem_of(path))
        if not remaining and subject in self._files:
            return f"{self._files[subject]} is gone from the code"
        # Only a word that no other test needs can show what this one was for.
        others = [new] if new else list(remaining.values())
        words = _words_of([old]) - _words_of(others)
        if gone := words & self._definitions:
            return f"{min(gone)} is gone from the code"
        if deprecated := {word for word in words & self._deprecated if len(plain_words(word)) > 1}:
            return f"{min(deprecated)} is now deprecated"
        texts = {word.removeprefix("'") for word in words if len(word) >= _MIN_LENGTH} - _GENERAL
        titles = {word for test in others for word in plain_words(" ".join([*test.groups, test.name]))}
        topics = plain_words(" ".join([*old.groups, old.name])) - titles - _GENERAL
        topics = {word for word in topics if len(word) >= _MIN_LENGTH and not new}
        for lost, now in self._shrunk:
            left = f"{now}\n{self._added}"
            gone = {text for text in texts | ({subject} if not remaining else set()) if _has(lost, text)}
            gone = {text for text in gone if not _has(left, text) and not text.strip().isdigit()}
            if gone := gone or (topics & plain_words(lost)) - plain_words(left):
                return f"{min(gone)} is gone from the code"
        return ""


def _words_of(tests: list[Test]) -> set[str]:
    words = {word for test in tests for word in test.words}
    words |= {word for test in tests for check in test.checks for word in check.words}
    titles = {name for test in tests for title in test.groups for name in _NAME.findall(title)}
    return {word for word in words if not is_literal(word) or any(map(str.isalpha, word))} | {
        name for name in titles if len(plain_words(name)) > 1
    }


def _defined_in(text: str) -> set[str]:
    return {name for found in PATTERNS.definition.finditer(text) for name in found.groups() if name}


def _count_lines(text: str) -> int:
    return sum(1 for line in text.split("\n") if line.strip())


def _has(text: str, word: str) -> bool:
    return word in text and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) is not None
