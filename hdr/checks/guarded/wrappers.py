"""Wrappers that ran during a change and did not make it.

`uv run` may refresh the lockfile before it starts a program, so `unless_command = ["uv"]` covers it. That
is no cover for a script that sets out to edit the file.
"""

from __future__ import annotations

import os

from hdr.effects.model import Run
from hdr.util.paths import read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from hdr.worktree.calls import Step

_INTERPRETERS = ("python", "pypy", "node", "tsx", "ts-node", "ruby", "perl", "php", "sh", "bash", "zsh")
_LEAVES_LOCKFILE = ("--frozen", "--locked", "--no-sync")
_LARGEST_SCRIPT = 1 << 20


def bystanders(path: str, authors: Sequence[Step]) -> dict[Run, Run]:
    """Each such wrapper, with what is left of it without the command that it wraps."""
    name, found = os.path.basename(path), {}
    # A wrapper does its own work at its start, which for a background job is over by the next call.
    has_foreground = not all(author.background for author in authors)
    for author in authors:
        for wrapper, inner in _wrappings(author.runs):
            # Only the wrapper's words have the path of a script that is started directly.
            program = os.path.basename(_program(inner))
            at = [os.path.basename(word) for word in [*wrapper.words[1:], program]].index(program) + 1
            own, script = wrapper.words[:at], [*wrapper.words, program][at]
            is_idle = (author.background and has_foreground) or any(word in _LEAVES_LOCKFILE for word in own)
            if is_idle or any(name in word for word in inner.words) or _mentions(script, inner.cwd, name):
                found[wrapper] = Run(own, flags=wrapper.flags)
    return found


def _wrappings(runs: Sequence[Run]) -> Iterator[tuple[Run, Run]]:
    for index, run in enumerate(runs):
        if run.is_wrapper and (inner := next((each for each in runs[index:] if not each.is_wrapper), None)):
            yield run, inner


def _program(run: Run) -> str:
    """An interpreter's script, or else the program itself."""
    is_interpreter = run.words[0].rstrip("0123456789.") in _INTERPRETERS
    operands = [word for word in run.words[1:] if not word.startswith("-")]
    return operands[0] if is_interpreter and operands else run.words[0]


def _mentions(script: str, cwd: str | None, name: str) -> bool:
    """The script may be a Python module's name."""
    files = [os.path.join(cwd or "/", each) for each in (script, script.replace(".", "/") + ".py")]
    small = [file for file in files if os.path.isfile(file) and os.path.getsize(file) <= _LARGEST_SCRIPT]
    return any(os.fsencode(name) in (read_bytes(file) or b"") for file in small if os.access(file, os.R_OK))
