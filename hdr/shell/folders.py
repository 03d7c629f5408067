"""Follows `cd`, `pushd` and `popd`."""

from __future__ import annotations

import os

from hdr.shell.model import UNKNOWN, Command, Word
from hdr.shell.walk_state import FOLDER_STACK, CommandContext, NextScopes

_MAX_GLOB_MATCHES = 8
_NEVER_CREATE_FOLDERS = ("cd", "pushd", "echo", "ls", "rm", "test", "[")
_LOOKBACK = 200  # how many earlier commands are searched for one that creates the folder


def change_folder(context: CommandContext) -> NextScopes:
    scope, name = context.scope, context.command.program
    operands = [word for word in context.arguments if word.text not in ("-L", "-P", "-e", "-@", "--")]
    stack = list(scope.variables.get(FOLDER_STACK, ()))
    here = Word(scope.cwd or UNKNOWN)
    if name != "cd" and (not operands or operands[0].text[:1] in ("+", "-")):
        if not stack and not operands:
            return [], [scope]
        target = Word(UNKNOWN) if operands else stack.pop(0)
    elif not operands:
        home = UNKNOWN if context.frame.remote else context.walker.environ.get("HOME") or UNKNOWN
        target = (scope.variables.get("HOME") or [Word(home)])[0]
    elif operands[0].text == "-":
        target = (scope.variables.get("OLDPWD") or [Word(UNKNOWN)])[0]
    else:
        target = operands[0]
    cwd = resolve_folder(target, scope.cwd)
    context.walker.examined.append(
        ("glob", f"{scope.cwd}\0{target.glob}") if target.glob else ("path", cwd or "")
    )
    if cwd and not context.frame.remote and any(word.text == "-P" for word in context.arguments):
        cwd = os.path.realpath(os.path.join(scope.cwd or "/", target.text))
    variables = {key: value for key, value in scope.variables.items() if key != "PWD"}
    variables |= {"OLDPWD": [here], FOLDER_STACK: [here, *stack] if name == "pushd" else stack}
    moved = scope.replace(cwd=cwd, variables=variables)
    failed = [scope] if cwd and _may_be_missing(context, cwd) else []
    return [moved], failed


def resolve_folder(word: Word, cwd: str | None) -> str | None:
    """Return the folder that `cd WORD` leads to. As in bash, `..` removes the name before it."""
    text = word.text
    if not word.known or not (cwd or text.startswith("/")):
        return None
    if word.glob:
        from hdr.shell.globs import expand_glob

        matches = expand_glob(word.glob, cwd or "/", _MAX_GLOB_MATCHES)
        if not matches or len(matches) > 1:
            return None
        text = matches[0]
    return os.path.normpath("/" + os.path.join(cwd or "/", text).lstrip("/"))


def _may_be_missing(context: CommandContext, folder: str) -> bool:
    """Whether the folder does not exist and no earlier command seems to create it, so `cd` may fail."""
    if context.frame.remote or folder in context.walker.temporary_paths or os.path.isdir(folder):
        return False
    name = os.path.basename(folder)
    return not any(
        _may_create_folders(command) or any(name in word.text for word in command.words[1:])
        for command in context.walker.commands[-_LOOKBACK:-1]
        if command.program not in _NEVER_CREATE_FOLDERS
    )


def _may_create_folders(command: Command) -> bool:
    """Whether it can create a folder that none of its arguments names."""
    is_clone = command.name == "git" and any(word.text == "clone" for word in command.words)
    return is_clone or "unpacker" in command.entry.traits
