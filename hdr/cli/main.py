"""The command line for people. A command is `command` in the module of its name."""

import os
from importlib import import_module

import click

from hdr import __version__
from hdr.util.errors import HdrError
from hdr.util.text import printable

_GROUPS = {
    "Set up": ["init", "install", "uninstall", "off", "on", "doctor", "demo"],
    "Policy": ["explain", "validate", "waive", "accept", "task"],
    "Integrity": ["check", "restore", "log", "diff", "undo", "fork"],
    "Evidence": ["report", "replay", "export"],
    "Output": ["run", "expand"],
    "For harnesses": ["hook"],
}
# These share a module, in which each is a function of its own name.
_SHARED_MODULES = {"hook": "hook_and_run", "run": "hook_and_run", "on": "switch", "off": "switch"}
_EXAMPLES = [
    ("hdr demo", "Watch a scripted agent being guarded."),
    ("hdr init", "Guard this repository."),
    ("hdr explain 'rm -r src'", "See the verdict on a command, without running it."),
    ("hdr report", "See what the latest session did, and what needs you."),
    ("hdr undo", "Take back the last call that changed files."),
]


class LazyGroup(click.Group):
    """Loads a command only when it is used, and turns errors into a message and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _GROUPS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"hdr.cli.{_SHARED_MODULES.get(cmd_name, cmd_name)}")
        command: click.Command = getattr(module, cmd_name if cmd_name in _SHARED_MODULES else "command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _GROUPS.items():
            commands = [(name, self.get_command(ctx, name)) for name in names]
            with formatter.section(title):
                formatter.write_dl([(f"{name:9}", c.get_short_help_str(66)) for name, c in commands if c])
        with formatter.section("Examples"):
            formatter.write_dl(_EXAMPLES)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except HdrError as error:
            lines, status = [f"hdr: {error.message}", error.hint], error.exit_status
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f": {os.fsdecode(error.filename)}" if isinstance(error.filename, str | bytes) else ""
            lines, status = [f"hdr: {error.strerror or error}{where}"], 2
        click.echo(printable("\n".join(filter(None, lines)), keep="\n"), err=True)
        raise click.exceptions.Exit(status)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="hdr", message="%(prog)s %(version)s")
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False),
    metavar="DIR",
    help="Work as if started in this directory.",
)
@click.pass_context
def cli(ctx: click.Context, root: str | None) -> None:
    """A gatekeeper for coding agents: one policy before each tool call, after it, and in CI.

    Exit status: 0 fine, 1 a finding or refusal, 2 hdr could not do its job.
    """
    ctx.obj = root
