"""`hdr hook` in the help. A real call goes from `__main__` straight to `hdr.hook`."""

import click

from hdr.harnesses import NAMES
from hdr.hook import run_hook


@click.command()
@click.option("--harness", required=True, type=click.Choice(NAMES), help="The harness that is calling.")
def hook(harness: str) -> None:
    """Answer one event of a harness: JSON in, JSON out.

    `hdr install` registers this command, and the harness runs it.
    """
    run_hook([harness])
