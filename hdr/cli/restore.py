"""`hdr restore`."""

from dataclasses import asdict

import click

from hdr.checks.guarded.close_findings import restore
from hdr.checks.guarded.guarded_paths import GuardedPaths
from hdr.cli.common import GIT_TIMEOUT, current_workspace, json_option, print_json, resolve_argument, say
from hdr.repo import find_root
from hdr.workspace import Workspace

_MESSAGES = {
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
    by_root: dict[str, list[str]] = {}
    for path in [resolve_argument(workspace, path) for path in paths]:
        by_root.setdefault(_root_of(workspace, path), []).append(path)
    results = [
        result
        for root, named in by_root.items()
        for result in restore(Workspace(root, workspace.environ, GIT_TIMEOUT), named)
    ]
    if as_json:
        print_json({"files": [asdict(result) for result in results]})
    for result in results:
        if result.problem:
            say(f"hdr: cannot restore {result.path}: {result.problem}", err=True)
        elif not as_json:
            say(_MESSAGES[result.action].format(path=result.path))
        if result.displaced and not as_json:
            say(f"  What stood there is kept in {result.displaced}")
    if any(result.problem for result in results):
        raise click.exceptions.Exit(2)


def _root_of(workspace: Workspace, path: str) -> str:
    """Return the work tree of a path. The user's settings count as this one's, even in another repository."""
    root = find_root(path)
    if (
        root is None
        or root == workspace.root
        or workspace.relative(path) in GuardedPaths(workspace).core_files
    ):
        return workspace.root
    return root
