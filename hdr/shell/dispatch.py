"""Passes a command to the code that knows what it prints, starts or changes in the shell."""

from __future__ import annotations

from hdr.shell.model import FIND_EXEC_ACTIONS, UNKNOWN
from hdr.shell.parser import DECLARATION_BUILTINS
from hdr.shell.walk_state import ALIAS_PREFIX, CommandContext, NextScopes

_PRINTERS = "echo printf cat tee pwd mktemp dirname basename realpath readlink git seq date base64".split()
_FOLDER_BUILTINS = ("cd", "pushd", "popd")
_BUILTINS = ("unset", "read", "mapfile", "readarray", "getopts", "let", "set", "shift", "trap", "alias")
_JUMPS = ("exit", "return", "break", "continue")
_SILENT = ("true", "false", ":", "test", "[", "mkdir", "sleep")


def walk_program(context: CommandContext) -> NextScopes:
    first, name, traits = context.command.words[0], context.command.name, context.command.entry.traits
    if context.scope.variables.get(ALIAS_PREFIX + first.text):
        from hdr.shell.shells import run_alias

        run_alias(context)
    if name in ("test", "[") and (context.scope.variables or context.walker.assigned):
        from hdr.shell.conditions import evaluate_test

        words = context.arguments[:-1] if name == "[" else context.arguments
        return evaluate_test(context.walker, context.scope, context.frame, words)
    if name in _SILENT:
        return ([context.scope], []) if name in ("true", ":") else context.unchanged
    if name in _FOLDER_BUILTINS:
        from hdr.shell.folders import change_folder

        return change_folder(context)
    prints_to_variable = name == "printf" and context.arguments and context.arguments[0].text == "-v"
    if name in DECLARATION_BUILTINS or name in _BUILTINS + _JUMPS or prints_to_variable:
        from hdr.shell.builtins import BUILTINS

        return BUILTINS[context.command.program](context)
    is_written_script = first.content is not None and "/" in first.text  # the same text has written it
    if "shell" in traits or name in ("eval", "source", ".") or is_written_script:
        from hdr.shell.shells import walk_shell

        return walk_shell(context)
    if name in _PRINTERS:
        if context.frame.captured_output is None and name != "tee":
            return context.unchanged
        from hdr.shell.outputs import write_output

        return write_output(context)
    if name in ("xargs", "parallel", "fd") or (name == "find" and _executes(context)):
        from hdr.shell.feeders import run_per_item

        return run_per_item(context)
    if "wrapper" in traits:
        from hdr.shell.wrappers import walk_wrapper

        return walk_wrapper(context)
    if "downloader" in traits and not context.frame.remote:
        from hdr.shell.outputs import record_download

        record_download(context)
    elif first.text == UNKNOWN and any("downloader" in command.entry.traits for command in first.origin):
        context.command.runs_unknown_code = first
    context.frame.record_output(UNKNOWN)
    return context.unchanged


def _executes(context: CommandContext) -> bool:
    return any(word.text in FIND_EXEC_ACTIONS for word in context.arguments)
