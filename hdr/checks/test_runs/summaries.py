"""Reads what test runners print. summaries.toml has the patterns."""

import functools
import os
import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hdr.util.escape_codes import strip_codes

# So that reading takes little time, whatever a test prints.
_MAX_OUTPUT, _MAX_LINE = 200_000, 400
_MAX_FAILING = 100
# A place in a traceback: `tests/a.py:12`, or `"tests/a.py", line 12`.
_PLACE = re.compile(r'(?<![\w./@-])([\w./@-]+\.[a-z]{1,5})(?::|", line |:line )\d')


@dataclass(frozen=True)
class Runner:
    programs: Sequence[str]
    passed: str
    failed: Sequence[str]
    failing: Sequence[str] = ()
    per_part: bool = False
    one_line: bool = False
    coverage_first: bool = False
    lints: bool = False


@functools.cache
def _load() -> tuple[list[Runner], dict[str, list[str]]]:
    with open(f"{os.path.dirname(__file__)}/summaries.toml", "rb") as file:
        document = tomllib.load(file)
    return [Runner(**fields) for fields in document["runner"]], document["general"]


def runner_named(program: str) -> Runner | None:
    return next((runner for runner in _load()[0] if program in runner.programs), None)


def all_runners(*, with_linters: bool) -> list[Runner]:
    return [runner for runner in _load()[0] if with_linters or not runner.lints]


class Output:
    """A call's output, read as that of the given runners."""

    def __init__(self, text: str, runners: Sequence[Runner]) -> None:
        self.line_count = len(text.strip("\n").split("\n"))
        self.is_whole = len(text) <= _MAX_OUTPUT
        lines = strip_codes(text[-_MAX_OUTPUT:]).split("\n")
        self._text = "\n".join(line.rstrip().rpartition("\r")[2][:_MAX_LINE] for line in lines)
        self._runners = runners

    def shows_failed_tests(self) -> bool:
        return self._has(pattern for runner in self._runners for pattern in runner.failed)

    def shows_failed_assertion(self) -> bool:
        return self._has(_load()[1]["failed_assertion"])

    def shows_failed_run(self) -> bool:
        return self._has(_load()[1]["failed"])

    def shows_no_start(self) -> bool:
        """Whether the command was mistyped or ran in the wrong folder, which says nothing of the tests."""
        return self._has(_load()[1]["not_started"]) and not (
            self.shows_failed_tests() or self.passing_summaries()
        )

    def shows_interruption(self) -> bool:
        return self._has(_load()[1]["interrupted"])

    def shows_failing_status_after(self, position: int) -> bool:
        return re.search("|".join(_load()[1]["printed_status"]), self._text[position:], re.M) is not None

    def passing_summaries(self) -> list[tuple[int, Runner]]:
        """Where each one ends, with its runner, in their order."""
        found = [(m.end(), r) for r in self._runners for m in re.finditer(r.passed, self._text, re.M)]
        return sorted(found, key=lambda summary: summary[0])

    def lines_after(self, position: int) -> list[str]:
        """The later lines, apart from those with which any run may close."""
        closing = re.compile("|".join(_load()[1]["closing"]))
        return [line for line in self._text[position:].split("\n") if not closing.search(line)]

    def failing(self) -> tuple[list[str], list[str]]:
        """The names of the failing tests, and the files or classes that the failures mention."""
        patterns = [pattern for runner in self._runners for pattern in runner.failing]
        found = [m.groupdict() for pattern in patterns for m in re.finditer(pattern, self._text, re.M)]
        tests = [test for groups in found if (test := groups.get("test"))]
        files = [file for groups in found if (file := groups.get("file"))]
        files = files or _PLACE.findall(self._text)
        return list(dict.fromkeys(tests))[:_MAX_FAILING], list(dict.fromkeys(files))[:_MAX_FAILING]

    def _has(self, patterns: Iterable[str]) -> bool:
        return re.search("|".join(patterns), self._text, re.M) is not None
