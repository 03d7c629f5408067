"""`hdr hook` and `hdr run`. `hdr.__main__` starts their usual forms itself, without loading click."""

import os

import click

from hdr.cli.run import run_and_exit
from hdr.harnesses.registry import NAMES
from hdr.hook import run_hook


@click.command()
@click.option("--harness", required=True, type=click.Choice(NAMES), help="The harness that is calling.")
def hook(harness: str) -> None:
    """Answer one event of a harness: JSON in, JSON out.

    `hdr install` registers this command. It is not for typing.
    """
    run_hook([harness])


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
