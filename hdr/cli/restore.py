"""`hdr restore`."""

from dataclasses import asdict

import click

from hdr.baseline.restore import restore
from hdr.cli.common import current_workspace, json_option, print_json, resolve_argument, say

_SAID = {
    "restored": "Restored {path}.",
    "removed": "Removed {path}, which was not there before.",
    "unchanged": "Nothing to restore: no finding is open on {path}.",
}


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@json_option
def command(paths: tuple[str, ...], as_json: bool) -> None:
    """Put guarded files back as they were last accepted.

    A folder stands for every open finding in it. What is there now is kept, and the output says where.
    An agent may run this.
    """
    workspace = current_workspace()
    results = restore(workspace, [resolve_argument(workspace, path) for path in paths])
    if as_json:
        print_json({"files": [asdict(result) for result in results]})
    for result in results:
        if result.problem:
            say(f"hdr: cannot restore {result.path}: {result.problem}", err=True)
        elif not as_json:
            say(_SAID[result.action].format(path=result.path))
        if result.displaced and not as_json:
            say(f"  What stood there is kept in {result.displaced}")
    if any(result.problem for result in results):
        raise click.exceptions.Exit(2)
