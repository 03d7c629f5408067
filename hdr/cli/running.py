"""The work of `hdr run`, apart from its options, so that the plain form starts with no library."""

from __future__ import annotations

import os

from hdr.output import runner
from hdr.output.direct import Treatment
from hdr.output.reader import goes_to_reader
from hdr.output.status import status_line
from hdr.util.text import printable, shell_word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import NoReturn

    from hdr.workspace import Workspace

NOT_FOUND, NOT_RUNNABLE = 127, 126


def run_and_exit(words: Sequence[str], *, always: bool = False) -> NoReturn:
    treated = [descriptor for descriptor in (1, 2) if always or goes_to_reader(descriptor, os.environ)]
    treatment = Treatment(" ".join(map(shell_word, words)))
    try:
        code, ends_line = runner.run(words, treated, treatment)
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError)
        _tell(printable(f"hdr: {words[0]}: {'command not found' if is_missing else error.strerror}") + "\n")
        code, ends_line = NOT_FOUND if is_missing else NOT_RUNNABLE, True
    if 2 in treated and _is_awaited(treatment.workspace):
        _tell(("" if ends_line else "\n") + status_line(runner.as_status(code)))
    runner.end_as(code)


def _tell(text: str) -> None:
    try:
        runner.write_all(2, text.encode())
    except OSError:
        pass


def _is_awaited(workspace: Workspace) -> bool:
    """Whether a check may need the exit status in words. Otherwise hdr adds nothing to the output."""
    try:
        from hdr.checks.done.progress import checks_in_force

        return bool(checks_in_force(workspace))
    except Exception:  # the command's own status must still get through
        return True
