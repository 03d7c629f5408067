"""`hdr run -- CMD`: shortening and masking where a hook cannot replace output."""

import os
import shlex
from contextlib import suppress

import click

from hdr.cli.common import say
from hdr.output import runner
from hdr.output.direct import Treatment
from hdr.output.reader import goes_to_reader
from hdr.output.status import status_line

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
    try:
        code, ends_line = runner.run(words, treated, Treatment(shlex.join(words)))
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError)
        say(f"hdr: {words[0]}: {'command not found' if is_missing else error.strerror}", err=True)
        code, ends_line = NOT_FOUND if is_missing else NOT_RUNNABLE, True
    if 2 in treated:
        with suppress(OSError):
            runner.write_all(2, (("" if ends_line else "\n") + status_line(runner.as_status(code))).encode())
    runner.end_as(code)
