"""Code for the programs whose effects a catalogue entry cannot state. The entry names its `handler`."""

from __future__ import annotations

from hdr.effects.invocation import Invocation
from hdr.util.hints import Callable


def run_handler(invocation: Invocation) -> None:
    if no_handler := invocation.program.options("no_handler"):
        options = invocation.options() if invocation.program.opaque else invocation.parse_and_set_flags()
        if options.has(*no_handler):
            return
    load_handler(invocation.program.handler)(invocation)


def load_handler(name: str) -> Callable[[Invocation], None]:
    """Return `MODULE.FUNCTION`. Only that module is imported, so a call pays only for its own programs."""
    module_name, _, function = name.partition(".")
    module: object
    match module_name:
        case "variables":
            return _plan_variables
        case "python":
            return _plan_python
        case "git":
            from hdr.effects import git as module
        case "archives":
            from hdr.effects.handlers import archives as module
        case "awk":
            from hdr.effects.handlers import awk as module
        case "copying":
            from hdr.effects.handlers import copying as module
        case "databases":
            from hdr.effects.handlers import databases as module
        case "hdr_commands":
            from hdr.effects.handlers import hdr_commands as module
        case "interpreters":
            from hdr.effects.handlers import interpreters as module
        case "network":
            from hdr.effects.handlers import network as module
        case "processes":
            from hdr.effects.handlers import processes as module
        case "removing":
            from hdr.effects.handlers import removing as module
        case "system":
            from hdr.effects.handlers import system as module
        case "tasks":
            from hdr.effects.handlers import tasks as module
        case "text":
            from hdr.effects.handlers import text as module
        case "version_control":
            from hdr.effects.handlers import version_control as module
        case "writing":
            from hdr.effects.handlers import writing as module
    handler: Callable[[Invocation], None] = getattr(module, function)
    return handler


def _plan_variables(invocation: Invocation) -> None:
    """`echo` is common, and prints a variable only where one of its words is unknown."""
    if "prints-arguments" not in invocation.program.traits or not all(
        word.known for word in invocation.words
    ):
        from hdr.effects.exposure import plan_printed_variables

        plan_printed_variables(invocation)


def _plan_python(invocation: Invocation) -> None:
    """`python` is common, and needs a handler only where it runs Django's tool."""
    if invocation.words and invocation.words[0].text.endswith(("manage.py", "django-admin")):
        from hdr.effects.handlers.tasks import plan_tasks

        plan_tasks(invocation)
