"""`hdr restore`."""

import sys
from collections.abc import Iterator
from dataclasses import asdict

import click

from hdr.checks.guarded import close_findings
from hdr.checks.guarded.guarded_paths import GuardedPaths
from hdr.cli.common import (
    GIT_TIMEOUT,
    Line,
    current_workspace,
    json_option,
    print_json,
    resolve_argument,
    say_lines,
)
from hdr.repo import find_root
from hdr.workspace import Workspace

_RESTORE_MESSAGES = {
    "restored": "Restored {path}.",
    "removed": "Removed {path}, which was not there before.",
    "unchanged": "Nothing to restore: no finding is open on {path}.",
}


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@json_option
def restore(paths: tuple[str, ...], as_json: bool) -> None:
    """Put guarded files back as they were last accepted.

    A folder stands for every open finding in it. hdr keeps a copy of what it replaces, and says where.
    An agent may run this.
    """
    workspace = current_workspace()
    by_root: dict[str, list[str]] = {}
    for path in [resolve_argument(workspace, path) for path in paths]:
        by_root.setdefault(_root_of(workspace, path), []).append(path)
    results = [
        result
        for root, named in by_root.items()
        for result in close_findings.restore(Workspace(root, workspace.environ, GIT_TIMEOUT), named)
    ]
    if as_json:
        print_json({"files": [asdict(result) for result in results]})
    say_lines(line for line in restored_lines(results) if line.err or not as_json)
    if any(result.problem for result in results):
        sys.exit(2)


def restored_lines(results: list[close_findings.RestoredFile]) -> Iterator[Line]:
    for result in results:
        if result.problem:
            yield Line(f"hdr: cannot restore {result.path}: {result.problem}", err=True)
        else:
            yield Line(_RESTORE_MESSAGES[result.action].format(path=result.path))
        if result.displaced:
            yield Line(f"  The content that was there is kept in {result.displaced}")


def _root_of(workspace: Workspace, path: str) -> str:
    """Return the work tree of a path. The user's settings count as this one's, even in another repository."""
    root = find_root(path) or workspace.root
    if root != workspace.root and workspace.relative(path) in GuardedPaths(workspace).core_files:
        return workspace.root
    return root
