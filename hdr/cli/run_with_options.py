"""`hdr run` with options. `hdr.__main__` starts a plain `hdr run` without click."""

import os

import click

from hdr.cli.run import run_and_exit


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--always", is_flag=True, help="Shorten and mask even what goes to a file or a program.")
@click.argument("words", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND [ARGUMENT]...")
def run(always: bool, words: tuple[str, ...]) -> None:
    """Run a command and print its output shortened and masked.

    The command runs as given, with no shell, and hdr ends with its exit status or signal.
    Output that is redirected or piped on stays as it is.

    \b
    Example:
      hdr run -- pytest -v
    """
    if root := click.get_current_context().find_root().obj:
        os.chdir(root)
    run_and_exit(words, always=always)
