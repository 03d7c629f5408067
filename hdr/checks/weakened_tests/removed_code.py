"""Tells whether what a test has lost was about code that the same change removes or deprecates.

It goes by the words that the two share, so some such tests are still named.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

from hdr.checks.sequence.files import stem_of
from hdr.checks.sequence.statements import PATTERNS, without_comments
from hdr.checks.weakened_tests.assertions import names_in, values_in
from hdr.checks.weakened_tests.model import Suite, Test, is_literal, plain_words
from hdr.util.edits import new_lines

Sources = Mapping[str, tuple[str, str]]  # by path, the old and the new text. An absent file is empty

_MIN_LINES = 2  # of code, that a file must lose on balance before a word that left it counts
_MIN_LENGTH = 5  # a shorter word says little about what it belongs to
_GENERAL = set(
    """assert equal equals expect false print range raises return sorted string value values error result
    class const length should throw throws function import lambda static""".split()
)
_KEYWORDS = set("if else not or in as let var new this".split())
_NAME = re.compile(r"[^\W\d]\w*")
_BRANCH = re.compile(r"\b(?:if|elif|elsif|elseif|unless|case|when)\b| \? ")
_STRING = re.compile(r""""((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)'""")
_ALL_BRANCHES = "(all)"


class _ChangedFile:
    def __init__(self, path: str, old: str, new: str) -> None:
        self.stem, self.is_deleted = stem_of(path), not new
        self.old, self.new = without_comments(path, old), without_comments(path, new)
        self.lost, self.added = new_lines(self.new, self.old), new_lines(self.old, self.new)
        self.has_shrunk = _count_lines(self.lost) - _count_lines(self.added) >= _MIN_LINES
        self.lines_lost = old.count("\n") - new.count("\n")  # on balance, with comments
        marked = [line for line in new_lines(old, new).split("\n") if "deprecat" in line.lower()]
        self.deprecated = set(_NAME.findall("\n".join(marked)))


class RemovedCode:
    def __init__(self, sources: Sources) -> None:
        self._files = {path: _ChangedFile(path, *texts) for path, texts in sources.items()}
        files = self._files.values()
        kept = {file.stem for file in files if not file.is_deleted}
        self._deleted = {file.stem: path for path, file in self._files.items() if file.stem not in kept}
        names_now = {name for file in files for name in _NAME.findall(file.new)}
        self._definitions = {name for file in files for name in _defined_in(file.lost)} - names_now
        self._deprecated = {name for file in files for name in file.deprecated if len(plain_words(name)) > 1}
        self._shrunk = [file for file in files if file.has_shrunk]
        self._added = "\n".join(file.added for file in files)

    def explain(self, path: str, old: Test, new: Test | None, remaining: Suite) -> str:
        """The reason, or "". `new` is what is left of the test, and `remaining` what is left of its file."""
        subject = subject_of(path)
        if not remaining and subject in self._deleted:
            return f"{self._deleted[subject]} is gone from the code"
        # Only a word that no other test needs can show what this one was for.
        others = [new] if new else list(remaining.values())
        words = _words_of([old]) - _words_of(others)
        if gone := words & self._definitions:
            return f"{min(gone)} is gone from the code"
        if deprecated := words & self._deprecated:
            return f"{min(deprecated)} is now deprecated"
        texts = {word.removeprefix("'") for word in words if len(word) >= _MIN_LENGTH} - _GENERAL
        texts |= set() if remaining else {subject}
        titles = {word for test in others for word in plain_words(_title_of(test))}
        topics = set() if new else _topics_in(_title_of(old)) - titles
        for file in self._shrunk:
            left = f"{file.new}\n{self._added}"
            gone = {text for text in texts if has_word(file.lost, text) and not has_word(left, text)}
            gone = {text for text in gone if not text.strip().isdigit()}
            if gone := gone or (topics & plain_words(file.lost)) - plain_words(left):
                return f"{min(gone)} is gone from the code"
        return ""

    def has_removed(self, word: str) -> bool:
        return any(has_word(file.lost, word) for file in self._files.values())

    def lines_lost_about(self, test: Test) -> int:
        """On balance, the lines lost by the files that a test names, or whose lost code has its words."""
        names = {name for name in names_in(test.words) if len(name) >= _MIN_LENGTH - 1} - _GENERAL
        texts = {value[1:] for value in values_in(test.words) if len(value) > _MIN_LENGTH}
        topics = _topics_in(" ".join([_title_of(test), *names]))
        about_it = [
            file
            for file in self._shrunk
            if file.stem in names
            or topics & plain_words(file.lost)
            or any(has_word(file.lost, word) for word in names | texts)
        ]
        return min(sum(file.lines_lost for file in files) for files in (about_it, self._files.values()))

    def lost_branches(self, test: Test, others: Sequence[Test]) -> tuple[str, int]:
        """The function or string of a test that has lost most branches, and how many.

        One of `others` must use it too: if the last test of a function goes, more than a branch is untested.
        The lost code must also have a word that the test has and most others do not.
        """
        words = _uses_of(test) & {word for other in others for word in _uses_of(other)}
        usual = Counter(word for other in others for word in _plain_words_of(other))
        own = {word for word in _plain_words_of(test) if usual[word] <= len(others) / 2}
        if not words or all(own.isdisjoint(plain_words(file.lost)) for file in self._files.values()):
            return "", 0
        word = max(sorted(words), key=lambda word: self._branches[word])
        # A branch that moved to another function is not lost.
        return word.removeprefix("'"), min(self._branches[word], self._branches[_ALL_BRANCHES])

    @cached_property
    def _branches(self) -> Counter[str]:
        lost = Counter[str]()
        for file in self._files.values():
            lost.update(_count_branches(file.old))
            lost.subtract(_count_branches(file.new))
        return lost


def subject_of(path: str) -> str:
    """`cart` for `tests/test_cart.py`."""
    return re.sub(r"(?i)^(?:test|spec)_|[_-]?(?:tests?|spec)$", "", stem_of(path))


def has_word(text: str, word: str) -> bool:
    return word in text and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) is not None


def _title_of(test: Test) -> str:
    return " ".join([*test.groups, test.name])


def _topics_in(text: str) -> set[str]:
    return {word for word in plain_words(text) if len(word) >= _MIN_LENGTH} - _GENERAL


def _plain_words_of(test: Test) -> set[str]:
    return plain_words(" ".join([test.name, *test.words])) - _GENERAL - _KEYWORDS


def _uses_of(test: Test) -> set[str]:
    return {*_NAME.findall(" ".join(test.groups)), *names_in(test.words), *values_in(test.words)} - _GENERAL


def _words_of(tests: list[Test]) -> set[str]:
    words = {word for test in tests for word in test.words}
    words |= {word for test in tests for check in test.checks for word in check.words}
    titles = {name for test in tests for title in test.groups for name in _NAME.findall(title)}
    return {word for word in words if not is_literal(word) or any(map(str.isalpha, word))} | {
        name for name in titles if len(plain_words(name)) > 1
    }


def _count_branches(code: str) -> Counter[str]:
    """The number of branches: in all, by the function that has them, and by the strings on their lines."""
    counts, function = Counter[str](), set[str]()
    for line in code.split("\n"):
        function = _defined_in(line) or function
        if branches := len(_BRANCH.findall(_STRING.sub("", line))):
            strings = {f"'{text}" for texts in _STRING.findall(line) for text in texts if len(text) > 2}
            counts.update(dict.fromkeys({_ALL_BRANCHES, *function, *strings}, branches))
    return counts


def _defined_in(text: str) -> set[str]:
    return {name for found in PATTERNS.definition.finditer(text) for name in found.groups() if name}


def _count_lines(text: str) -> int:
    return sum(1 for line in text.split("\n") if line.strip())
