"""`hdr on`."""

import click

from hdr.cli.common import current_workspace, json_option
from hdr.cli.off import switch


@click.command("on")
@json_option
def command(as_json: bool) -> None:
    """Guard this project again after `hdr off`."""
    switch(current_workspace(), on=True, as_json=as_json)
