"""Follows `source FILE` into a file on disk."""

from __future__ import annotations

from hdr.programs.catalogue import word_list
from hdr.shell.model import UNKNOWN, ScriptText, Unreadable, Word
from hdr.shell.parser import parse
from hdr.shell.walk_state import ARGUMENTS, ZSH, CommandContext, NextScopes, Scope, distinct_scopes

_MAX_SOURCED = 24  # in one text
_SOURCE = "BASH_SOURCE"


def source_file(context: CommandContext, path: str, scope: Scope) -> NextScopes:
    """A file that is past a limit stays opaque, and does not make the text that sources it unreadable."""
    walker = context.walker
    walker.examined.append(("sourced", path))
    may_read = sum(kind == "sourced" for kind, _ in walker.examined) <= _MAX_SOURCED
    is_recursive = path in walker.running_functions
    script = walker.read_sourced(path) if walker.read_sourced and may_read and not is_recursive else None
    context.frame.record_output(UNKNOWN)
    if script is None:
        return context.unchanged
    used = walker.visits, walker.budget.pieces, walker.may_have_exited
    outer_jumps, running = walker.jumps, list(walker.running_functions)
    walker.jumps = {}
    walker.running_functions.append(path)  # `return` ends a sourced file as it ends a function
    try:
        return _walk(context, script, scope)
    except Unreadable:
        walker.examined += [("sourced", path)] * _MAX_SOURCED
        return context.unchanged
    finally:
        walker.visits, walker.budget.pieces, walker.may_have_exited = used
        walker.jumps, walker.running_functions = outer_jumps, running


def _walk(context: CommandContext, script: ScriptText, scope: Scope) -> NextScopes:
    walker, endings = context.walker, word_list("secret_variable_endings")

    def restored(after: Scope) -> Scope:
        # A secret's value must not reach the words of later commands, where rules know it by its name.
        secrets = [name for name in after.differences(scope) if name.endswith(endings)]
        variables = dict(after.with_unknown(secrets).variables)
        for name in (_SOURCE, ARGUMENTS) if context.arguments[1:] else (_SOURCE,):
            variables[name] = context.scope.variables.get(name, [Word(UNKNOWN)])
        return after.replace(variables=variables)

    if not context.frame.source:  # typed commands have no arguments
        scope = scope.with_variable(ARGUMENTS, context.arguments[1:])
    with walker.budget.nested():
        tree = parse(
            script.text, walker.budget, None, forgiving=True, is_zsh=ZSH in scope.options, start=script.start
        )
        inner = scope.with_variable(_SOURCE, context.arguments[:1])
        succeeded, failed = walker.walk(tree, [inner], context.frame.at(script.start))
    ends = distinct_scopes([*map(restored, succeeded + failed + walker.jumps.get("return", []))])
    return (ends, ends) if ends else context.unchanged
