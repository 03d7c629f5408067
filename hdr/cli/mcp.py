"""`hdr mcp`."""

import os
import sys
from collections.abc import Sequence
from itertools import takewhile

import click

from hdr.cli.common import current_workspace
from hdr.mcp.guard import Guard
from hdr.mcp.hook_client import HookClient, tell_person
from hdr.mcp.relay import Relay
from hdr.repo import find_root


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--name", metavar="NAME", help="The server's name in rules. The default is what it calls itself."
)
@click.argument("words", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- SERVER [ARGUMENT]...")
def mcp(name: str | None, words: tuple[str, ...]) -> None:
    """Guard an MCP server on stdio, for a client that has no hooks.

    Put this before the server's command in the client's settings. Each tool call is judged and recorded, and
    its result is masked. All other messages pass as they are.

    \b
    Example:
      hdr --root ~/shop mcp -- npx -y @modelcontextprotocol/server-filesystem .
    """
    if name is not None and (not name or "/" in name):
        raise click.BadParameter("it must not be empty or hold a slash", param_hint="--name")
    folder = current_workspace().cwd
    if click.get_current_context().find_root().obj:
        os.chdir(folder)
    elif not find_root(folder):
        folder = _served_folder(words) or folder
    if not find_root(folder):
        tell_person(
            f"hdr: {folder} is not in a Git repository, so there is no project's policy and no undo. "
            "Name the project with `hdr --root DIR mcp`."
        )
    hook = HookClient(folder)
    try:
        status = Relay(words, Guard(hook, name=name, default_name=_name_in_command(words))).run()
    finally:
        hook.end()
    sys.exit(status)


def _served_folder(words: Sequence[str]) -> str | None:
    """Desktop clients start servers in `/`. A server of files gets its folders as its last arguments."""
    paths = [os.path.realpath(os.path.expanduser(word)) for word in reversed(words[1:]) if word]
    return next(filter(find_root, reversed(list(takewhile(os.path.isdir, paths)))), None)


def _name_in_command(words: Sequence[str]) -> str:
    """For a server that has not told its name. The first word may be only a launcher."""
    names = [os.path.basename(word).partition("@")[0] for word in words if not word.startswith("-")]
    return next((name for name in names if "mcp" in name or "server" in name), os.path.basename(words[0]))
