"""Code for the programs whose effects a catalogue entry cannot state. The entry names its `handler`."""

from __future__ import annotations

from hdr.effects.invocation import Invocation
from hdr.util.hints import Callable


def load_handler(name: str) -> Callable[[Invocation], None]:
    """Import only the module that has the handler, so that a call pays only for the programs that it runs."""
    match name:
        case "git":
            from hdr.effects.git import plan_git

            return plan_git
        case "variables":
            return _plan_variables
        case "awk":
            from hdr.effects.handlers import awk

            return awk.HANDLERS[name]
        case "search" | "query" | "sed":
            from hdr.effects.handlers import text

            return text.HANDLERS[name]
        case "tee" | "create" | "truncate" | "dd":
            from hdr.effects.handlers import writing

            return writing.HANDLERS[name]
        case "patch" | "apply-patch":
            from hdr.effects.handlers import patches

            return patches.HANDLERS[name]
        case "copy" | "link" | "sync":
            from hdr.effects.handlers import copying

            return copying.HANDLERS[name]
        case "remove" | "shred" | "trash" | "find":
            from hdr.effects.handlers import removing

            return removing.HANDLERS[name]
        case "tar" | "zip" | "unzip" | "compress":
            from hdr.effects.handlers import archives

            return archives.HANDLERS[name]
        case "permissions" | "disk" | "openssl" | "bfg" | "hdr":
            from hdr.effects.handlers import system

            return system.HANDLERS[name]
        case "curl" | "wget" | "httpie" | "socket" | "forge" | "containers" | "kubernetes":
            from hdr.effects.handlers import network

            return network.HANDLERS[name]
        case "shell" | "python" | "deno" | "line-loop" | "windows-shell" | "windows-command":
            from hdr.effects.handlers import interpreters

            return interpreters.HANDLERS[name]
        case _:
            from hdr.effects.handlers import databases

            return databases.HANDLERS[name]


def _plan_variables(call: Invocation) -> None:
    """`echo` is common, and prints a variable only where one of its words is unknown."""
    if "prints-arguments" not in call.program.traits or not all(word.known for word in call.words):
        from hdr.effects.exposure import plan_printed_variables

        plan_printed_variables(call)
