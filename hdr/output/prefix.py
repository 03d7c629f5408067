"""Treats a failed command's output under Claude Code, as called by `claude-shell.bash`.

The command has written straight to the file that Claude Code reads, so streaming, signals and the
exit status are as without hdr. Only the finished file is rewritten.
"""

import os
import shlex
import sys

from hdr.harnesses.registration import SHELL_PREFIX_NAME
from hdr.output import store
from hdr.output.direct import Treatment
from hdr.output.reader import is_claude_capture
from hdr.output.treat import LONGEST
from hdr.secrets.masking import mask
from hdr.state.home import is_off
from hdr.workspace import Workspace

VARIABLE = "CLAUDE_CODE_SHELL_PREFIX"
FILE_NAME = SHELL_PREFIX_NAME
# Of a failed command Claude Code reads this much, and shows about a third of it.
_READ = 30_000
_HEAD, _TAIL = 4000, 5500


def wrapper_text(*, treats: bool = True) -> str:
    """The script that the variable names. Without this Python it still runs every command.

    A running Claude Code goes on calling it after an uninstall, so that leaves one that `treats` nothing.
    """
    with open(f"{os.path.dirname(__file__)}/claude-shell.bash", encoding="utf-8") as template:
        return template.read().replace("@PYTHON@", shlex.quote(sys.executable if treats else ""))


def command_in(script: str) -> str:
    """The agent's own command, which Claude Code hands to `eval`. Where that is not found, the script."""
    try:
        backward = shlex.split(script)[::-1]
        return backward[backward.index("eval") - 1]
    except ValueError:
        return script


def rewrite(path: str, script: str) -> None:
    treatment = Treatment(command_in(script))
    workspace = treatment.workspace
    if is_off(workspace.tree_state) or os.path.getsize(path) > LONGEST:
        return
    with open(path, "rb") as file:
        raw = file.read()
    shown = treatment(raw)
    if len(shown) > _READ and treatment.shortens:
        shown = _with_true_end(workspace, raw, shown)
    if shown != raw:
        with open(path, "r+b") as file:
            file.seek(len(raw))
            shown += file.read()  # from something that the command left running
            file.seek(0)
            file.write(shown)
            file.truncate()


def _with_true_end(workspace: Workspace, raw: bytes, shown: bytes) -> bytes:
    original = store.as_bytes(mask(raw.decode(errors="surrogateescape"), workspace)[0])
    if not store.save(workspace, original, may_use_temp=True):
        return shown
    head = shown[: shown.rfind(b"\n", 0, _HEAD) + 1]
    tail = shown[-_TAIL:].partition(b"\n")[2] or shown[-_TAIL:]
    what = "the middle, diagnostics included, to fit Claude Code's limit"
    return (
        head
        + f"{store.marker(what, len(shown) - len(head) - len(tail), store.ref_of(original))}\n".encode()
        + tail
    )


if __name__ == "__main__" and is_claude_capture(1, os.environ):
    rewrite("/proc/self/fd/1", sys.argv[1])
