"""The command line for people. Each command is a function of its own name."""

import os
from importlib import import_module

import click

from hdr import __version__
from hdr.cli.common import say_error
from hdr.util.errors import HdrError

GROUPS = {
    "Try it": ["demo", "tutorial"],
    "Set up": ["init", "install", "uninstall", "off", "on", "sandbox", "doctor"],
    "Policy": ["explain", "validate", "extend", "waive", "task", "check"],
    "What needs you": ["review", "accept", "decline", "restore"],
    "Steps": ["log", "diff", "undo", "fork"],
    "Reports": ["report", "compare", "replay", "export"],
    "Output": ["run", "expand"],
    "For harnesses": ["hook", "mcp"],
}
# Any other command is in the module of its own name.
_MODULE_OF = {
    **dict.fromkeys(["off", "on"], "switch"),
    "run": "run_with_options",
    "decline": "answers",
    "demo": "demo.command",
    "tutorial": "demo.tutorial",
    "review": "review.command",
}
_EXAMPLES = [
    ("hdr init", "Guard this repository."),
    ("hdr explain 'rm -r src'", "See the verdict on a command, without running it."),
    ("hdr report", "See what the latest session did."),
    ("hdr review", "Answer what needs you, with one key each."),
    ("hdr undo", "Take back the last call that changed files."),
]


class LazyGroup(click.Group):
    """Loads a command only when it is used, and turns errors into a message and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in GROUPS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"hdr.cli.{_MODULE_OF.get(cmd_name, cmd_name)}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in GROUPS.items():
            commands = [(name, self.get_command(ctx, name)) for name in names]
            with formatter.section(title):
                formatter.write_dl([(f"{name:9}", c.get_short_help_str(66)) for name, c in commands if c])
        with formatter.section("Examples"):
            formatter.write_dl(_EXAMPLES)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except HdrError as error:
            failure = error
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f": {os.fsdecode(error.filename)}" if isinstance(error.filename, str | bytes) else ""
            failure = HdrError(f"{error.strerror or error}{where}")
        say_error(failure)
        raise click.exceptions.Exit(failure.exit_status)


class _Folder(click.Path):
    """An MCP client starts hdr with no shell to expand `~`."""

    def convert(
        self, value: str | os.PathLike[str], param: click.Parameter | None, ctx: click.Context | None
    ) -> str | bytes | os.PathLike[str]:
        return super().convert(os.path.expanduser(value), param, ctx)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="hdr", message="%(prog)s %(version)s")
@click.option(
    "--root",
    type=_Folder(exists=True, file_okay=False),
    metavar="DIR",
    help="Work as if started in this directory.",
)
@click.pass_context
def cli(ctx: click.Context, root: str | None) -> None:
    """A gatekeeper for coding agents: one policy before each tool call, after it, and in CI.

    The exit status is 0 on success, 1 for a problem found or a request refused, and 2 if hdr could not do
    its job.
    """
    ctx.obj = root
