"""`hdr tutorial`: a shell in a scratch repository, in which a person plays the agent."""

import shutil
import subprocess
from pathlib import Path

import click

from hdr.cli.common import say
from hdr.cli.demo.agent import PlayedAgent, show_call
from hdr.cli.demo.scratch import Scratch, new_scratch
from hdr.util.errors import HdrError

_HOME_PREFIX = "hdr-tutorial-"
_SHELL_VARIABLES = {"PS1": "tutorial$ ", "BASH_SILENCE_DEPRECATION_WARNING": "1"}
_WELCOME = """\
This shell is in a scratch repository with a scratch home. `exit` deletes both.
Play the agent with: agent 'git reset --hard'"""


@click.group(invoke_without_command=True, subcommand_metavar="")
@click.pass_context
def tutorial(ctx: click.Context) -> None:
    """Play the agent yourself, in a scratch repository.

    It opens a shell with a scratch home. There, `agent 'COMMAND'` sends a command to the real hook, and runs
    it unless hdr stops it. `agent --stop 'MESSAGE'` ends the agent's turn. `exit` deletes the repository and
    the home. The shell is not a sandbox.
    """
    if ctx.invoked_subcommand:
        return
    with new_scratch(_HOME_PREFIX) as scratch:
        scratch.add_program("agent", "hdr tutorial agent")
        say(_WELCOME)
        shell = ["bash", "--norc"] if shutil.which("bash") else ["sh"]
        subprocess.run(shell, cwd=scratch.root, env=scratch.environ | _SHELL_VARIABLES)
    say("The scratch repository is deleted.")


@tutorial.command(hidden=True)
@click.argument("text", metavar="'COMMAND'")
@click.option("--stop", is_flag=True, help="End the agent's turn, with the text as its last message.")
def agent(text: str, stop: bool) -> None:
    """Send a command to the hook as Claude Code would, and run it unless hdr stops it."""
    scratch, cwd = Scratch(Path.home()), Path.cwd()
    if not (scratch.home.name.startswith(_HOME_PREFIX) and cwd.is_relative_to(scratch.root)):
        raise HdrError(
            "`agent` works only in the repository that `hdr tutorial` opens", hint="Try `cd ~/shop`."
        )
    player, started = PlayedAgent(scratch, "tutorial", cwd), scratch.home / ".session-started"
    if not started.exists():
        player.start()
        started.touch()
    show_call(player.end_turn(text) if stop else player.run(text))
