"""Hands a command to the code that knows what it changes, prints or runs in turn."""

from __future__ import annotations

from hdr.shell.model import HOLE
from hdr.shell.scope import ALIAS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from hdr.shell.commands import Walker
    from hdr.shell.model import Command, Word
    from hdr.shell.scope import Frame, Outcome, Scope

SHELLS = frozenset("sh bash zsh dash ksh ash mksh pdksh yash posh rbash fish csh tcsh".split())
DOWNLOADERS = frozenset(["curl", "wget", "wget2", "fetch", "aria2c", "http", "https", "xh", "curlie", "lynx"])
_VERSIONED = ("ruby", "perl", "php", "bash", "ksh")
_PRINTERS = "echo printf cat tee pwd mktemp dirname basename realpath readlink git seq date base64".split()
_FOLDER_BUILTINS = ("cd", "pushd", "popd")
_DECLARING = ("export", "declare", "typeset", "local", "readonly")
_BUILTINS = ("unset", "read", "mapfile", "readarray", "getopts", "let", "set", "shift", "trap", "alias")
_JUMPS = ("exit", "return", "break", "continue")
_SILENT = ("true", "false", ":", "test", "[", "mkdir", "sleep")


class Call:
    """A command that has just been listed, with all that surrounds it."""

    def __init__(
        self, walker: Walker, command: Command, scope: Scope, frame: Frame, variables: Mapping[str, Word]
    ) -> None:
        self.walker = walker
        self.command = command
        self.scope: Scope = scope
        self.frame = frame
        self.variables = variables
        self.arguments: Sequence[Word] = command.words[1:]

    def variable(self, name: str) -> Word | None:
        """The value that the text has given a variable, for this command or before it."""
        return self.variables.get(name) or next(iter(self.scope.variables.get(name, ())), None)

    @property
    def unchanged(self) -> Outcome:
        return [self.scope], [self.scope]


def family(program: str) -> str:
    """`python` for `python3.12`, and so on."""
    program = program.removesuffix(".exe")
    bare = program.rstrip("0123456789.")
    return "python" if bare in ("python", "pypy") else bare if bare in _VERSIONED else program


def follow(call: Call) -> Outcome:
    first, name = call.command.words[0], family(call.command.program)
    if call.scope.variables.get(ALIAS + first.text):
        from hdr.shell.shells import run_alias

        run_alias(call)
    if name in ("test", "[") and (call.scope.variables or call.walker.assigned):
        from hdr.shell.conditions import tested

        return tested(call.scope, call.arguments[:-1] if name == "[" else call.arguments)
    if name in _SILENT:
        return ([call.scope], []) if name in ("true", ":") else call.unchanged
    if name in _FOLDER_BUILTINS:
        from hdr.shell.folders import change_folder

        return change_folder(call)
    if name in _DECLARING + _BUILTINS + _JUMPS or (name == "printf" and _has_option(call, "-v")):
        from hdr.shell.builtins import run_builtin

        return run_builtin(call)
    if name in SHELLS or name in ("eval", "source", ".") or _is_script(first):
        from hdr.shell.shells import run_shell

        return run_shell(call)
    if name in _PRINTERS:
        if call.frame.sink is None and name != "tee":
            return call.unchanged
        from hdr.shell.outputs import write_output

        return write_output(call)
    if name in ("xargs", "gxargs", "parallel", "fd", "fdfind") or (
        name in ("find", "gfind") and _executes(call)
    ):
        from hdr.shell.feeders import feed

        return feed(call)
    from hdr.shell.launchers import LAUNCHERS

    if name in LAUNCHERS:
        from hdr.shell.wrappers import unwrap

        return unwrap(call, name)
    if name in DOWNLOADERS:
        from hdr.shell.downloads import note_download

        note_download(call)
    elif first.text == HOLE and any(command.program in DOWNLOADERS for command in first.origin):
        call.command.runs_unknown_code = first
    call.frame.write(HOLE)
    return call.unchanged


def _has_option(call: Call, option: str) -> bool:
    return bool(call.arguments) and call.arguments[0].text == option


def _executes(call: Call) -> bool:
    return any(word.text in ("-exec", "-execdir", "-ok", "-okdir") for word in call.arguments)


def _is_script(word: Word) -> bool:
    """Whether this runs, by its path, a file that the same text has filled."""
    return word.content is not None and "/" in word.text
