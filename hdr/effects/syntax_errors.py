"""Tells a mistake in a command from text that only hdr cannot parse, by asking the shell's own parser."""

from __future__ import annotations

import os

from hdr.effects.model import Effect
from hdr.shell.model import UNKNOWN, BadSyntax, Unreadable
from hdr.util.child_process import ChildProcess

# With `-n` a shell only parses. The other options keep it from reading its start-up files, and let bash
# accept all that it can. What bash rejects, `sh` rejects too.
_BASH = ["bash", "--norc", "-O", "extglob", "-n"]
_PARSERS = {"bash": _BASH, "sh": _BASH, "dash": _BASH, "zsh": ["zsh", "-f", "-n"]}
# Homebrew's come first, since macOS's own bash 3.2 rejects what a newer one runs.
_FOLDERS = ("/opt/homebrew/bin", "/usr/local/bin", "/bin", "/usr/bin", "/run/current-system/sw/bin")
_TIMEOUT_SECONDS = 3


def unreadable_effect(cause: Unreadable) -> Effect:
    is_mistake = isinstance(cause, BadSyntax) and _is_rejected(cause.text, cause.shell)
    return Effect("act", name="shell.syntax-error" if is_mistake else "shell.unreadable", detail=str(cause))


def _is_rejected(text: str, shell: str) -> bool:
    """False also where the shell cannot be asked."""
    if shell not in _PARSERS or UNKNOWN in text:
        return False
    name, *options = _PARSERS[shell]
    for path in filter(os.path.isfile, [f"{folder}/{name}" for folder in _FOLDERS]):
        try:
            return ChildProcess([path, *options], {}).finish(os.fsencode(text), _TIMEOUT_SECONDS)[0] > 0
        except OSError:
            break
    return False
