"""Runs a registered command once, the way its harness would."""

import json
import subprocess

from hdr.install.shipped import PORTABLE
from hdr.util.text import shell_word, truncate
from hdr.workspace import Workspace

_PATIENCE = 30


def hook_command(harness: str, pinned: str | None) -> str:
    return f"{shell_word(pinned) if pinned else PORTABLE} hook --harness {harness}"


def probe(workspace: Workspace, command: str) -> str | None:
    """Why the command is no working hook, or None.

    The payload names no event, so it belongs to no session, and a working hook objects to it.
    """
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", command],
            input=b"{}",
            capture_output=True,
            cwd=workspace.root,
            env=dict(workspace.environ),
            timeout=_PATIENCE,
        )
    except subprocess.TimeoutExpired:
        return f"it gave no answer in {_PATIENCE} seconds"
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return f"it exited with status {done.returncode}: {truncate(complaint, 200)}"
    try:
        answered = bool(json.loads(done.stdout))
    except ValueError:
        answered = False
    return None if answered else "its answer is not that of hdr's hook"
