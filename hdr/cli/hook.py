import click

from hdr.harnesses.registry import NAMES
from hdr.hook import run_hook


@click.command("hook")
@click.option("--harness", required=True, type=click.Choice(NAMES), help="The harness that is calling.")
def command(harness: str) -> None:
    """Answer one event of a harness: JSON in, JSON out.

    `hdr install` registers this command. It is not for typing.
    """
    run_hook([harness])
