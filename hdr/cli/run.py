"""Runs the command of `hdr run`. It may wrap every command of an agent, so it loads no library."""

from __future__ import annotations

import os

from hdr.output import runner
from hdr.output.command_filter import CommandFilter, is_read_by_person_or_harness
from hdr.output.exit_status import status_line
from hdr.util.text import printable, shell_word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import NoReturn

    from hdr.workspace import Workspace

NOT_FOUND, NOT_RUNNABLE = 127, 126


def run_and_exit(words: Sequence[str], *, always: bool = False) -> NoReturn:
    filtered = [
        descriptor for descriptor in (1, 2) if always or is_read_by_person_or_harness(descriptor, os.environ)
    ]
    output_filter = CommandFilter(" ".join(map(shell_word, words)))
    try:
        code, ends_line = runner.run(words, filtered, output_filter)
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError)
        _write_error(
            printable(f"hdr: {words[0]}: {'command not found' if is_missing else error.strerror}") + "\n"
        )
        code, ends_line = NOT_FOUND if is_missing else NOT_RUNNABLE, True
    if 2 in filtered and _has_checks(output_filter.workspace):
        _write_error(("" if ends_line else "\n") + status_line(runner.shell_status(code)))
    runner.exit_like_command(code)


def _write_error(text: str) -> None:
    try:
        runner.write_all(2, text.encode())
    except OSError:
        pass


def _has_checks(workspace: Workspace) -> bool:
    """A check needs the exit status printed, to see whether it passed. Otherwise hdr adds nothing."""
    try:
        from hdr.checks.done.progress import checks_in_force

        return bool(checks_in_force(workspace))
    except Exception:  # the command's own status must still get through
        return True
