"""`hdr run -- CMD`: shortening and masking where a hook cannot replace output."""

import os
import shlex
from contextlib import suppress

import click

from hdr.baseline.done import checks_in_force
from hdr.cli.common import say
from hdr.output import runner
from hdr.output.direct import Treatment
from hdr.output.reader import goes_to_reader
from hdr.output.status import status_line
from hdr.workspace import Workspace

NOT_FOUND, NOT_RUNNABLE = 127, 126


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--always", is_flag=True, help="Shorten and mask even what goes to a file or a program.")
@click.argument("words", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND [ARGUMENT]...")
def command(always: bool, words: tuple[str, ...]) -> None:
    """Run a command and print its output shortened and masked.

    The command runs as given, with no shell, and hdr ends with its exit status or signal.
    Output that is redirected or piped on stays as it is.

    \b
    Example:
      hdr run -- pytest -v
    """
    treated = [descriptor for descriptor in (1, 2) if always or goes_to_reader(descriptor, os.environ)]
    if root := click.get_current_context().find_root().obj:
        os.chdir(root)
    treatment = Treatment(shlex.join(words))
    try:
        code, ends_line = runner.run(words, treated, treatment)
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError)
        say(f"hdr: {words[0]}: {'command not found' if is_missing else error.strerror}", err=True)
        code, ends_line = NOT_FOUND if is_missing else NOT_RUNNABLE, True
    if 2 in treated and _is_awaited(treatment.workspace):
        with suppress(OSError):
            runner.write_all(2, (("" if ends_line else "\n") + status_line(runner.as_status(code))).encode())
    runner.end_as(code)


def _is_awaited(workspace: Workspace) -> bool:
    """Whether a check may need the exit status in words. Otherwise hdr adds nothing to the output."""
    try:
        return bool(checks_in_force(workspace))
    except Exception:  # the command's own status must still get through
        return True
