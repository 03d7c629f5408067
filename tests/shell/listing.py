"""Shows the commands of a text briefly."""

from hdr.shell.model import UNKNOWN
from hdr.shell.walker import commands_of

HOME = "/home/dev"


def commands(text, cwd="/", **environ):
    return commands_of(text, str(cwd), {"HOME": HOME, **environ})


def spelled(command):
    """Its words with `|` between them, and `?` for each unknown part."""
    return "|".join(word.text.replace(UNKNOWN, "?") for word in command.words)


def runs_of(program, text, cwd="/", **environ):
    return [command for command in commands(text, cwd, **environ) if command.program == program]


def zaps(text, cwd="/", **environ):
    """The arguments of each run of the made-up program `zap`."""
    return [spelled(command).partition("|")[2] for command in runs_of("zap", text, cwd, **environ)]
