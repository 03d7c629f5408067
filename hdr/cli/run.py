"""Runs the command of `hdr run`. It may wrap every command of an agent, so it loads no library."""

import os
from contextlib import suppress

from hdr.output import runner
from hdr.output.command_filter import CommandFilter, is_read_by_person_or_harness
from hdr.output.exit_status import status_line
from hdr.util.hints import NoReturn, Sequence
from hdr.util.text import printable, shell_word
from hdr.workspace import Workspace

NOT_FOUND, NOT_RUNNABLE = 127, 126


def run_and_exit(words: Sequence[str], *, always: bool = False) -> NoReturn:
    filtered = [fd for fd in (1, 2) if always or is_read_by_person_or_harness(fd, os.environ)]
    output_filter = CommandFilter(" ".join(map(shell_word, words)))
    try:
        code, ends_line = runner.run(words, filtered, output_filter)
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError)
        cause = "command not found" if is_missing else error.strerror
        _write_error(printable(f"hdr: {words[0]}: {cause}") + "\n")
        code, ends_line = NOT_FOUND if is_missing else NOT_RUNNABLE, True
    if 2 in filtered and _has_checks(output_filter.workspace):
        _write_error(("" if ends_line else "\n") + status_line(runner.shell_status(code)))
    runner.exit_like_command(code)


def _write_error(text: str) -> None:
    with suppress(OSError):
        runner.write_all(2, text.encode())


def _has_checks(workspace: Workspace) -> bool:
    """A check needs the exit status printed, to see whether it passed. Otherwise hdr adds nothing."""
    try:
        from hdr.checks.done.progress import checks_in_force

        return bool(checks_in_force(workspace))
    except Exception:  # the command's own status must still get through
        return True
