"""Proves that a sandbox works, by trying harmless things in it: making empty files, and opening one."""

import os
import re
import shlex
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from hdr.apply_policy import project_paths
from hdr.harnesses.sandbox import Confinement
from hdr.util.errors import HdrError
from hdr.workspace import Workspace


@dataclass
class ProbeResult:
    attempt: str
    worked: bool
    should_work: bool


def probe(workspace: Workspace, confinement: Confinement, run: Callable[[str], str]) -> list[ProbeResult]:
    """`run` runs a script in the sandbox, and returns its output. Raises `HdrError` if it did not run."""
    name = f".hdr-probe-{os.urandom(4).hex()}"
    writes = {
        "write in the project": (f"{workspace.root}/{name}", True),
        "write in hdr's state": (workspace.state.folder.file(name), False),
    }
    if workspace.home not in confinement.writable:
        writes["write in the home directory"] = (f"{workspace.home}/{name}", False)
    attempts = {text: (f": > {shlex.quote(path)}", should) for text, (path, should) in writes.items()}
    if secret := _a_hidden_file(confinement):
        # A sandbox may put an empty file in its place. Nothing is read from it.
        command = f"test -s {shlex.quote(secret)} && : < {shlex.quote(secret)}"
        attempts[f"open {project_paths(workspace).name(secret)}"] = (command, False)
    lines = [f'({command}) 2>/dev/null; echo "probe-status=$?"\n' for command, _ in attempts.values()]
    try:
        with tempfile.NamedTemporaryFile("w", suffix=".sh", errors="surrogateescape") as script:
            script.writelines(lines)
            script.flush()
            output = run(script.name)
    finally:
        for path, _ in writes.values():
            with suppress(FileNotFoundError):
                os.unlink(path)
    statuses = re.findall(r"probe-status=(\d+)", output)
    if len(statuses) != len(attempts):
        raise HdrError(f"the probe did not run: {' '.join(output.split())[-300:]}")
    return [
        ProbeResult(text, status == "0", should_work)
        for (text, (_, should_work)), status in zip(attempts.items(), statuses, strict=True)
    ]


def _a_hidden_file(confinement: Confinement) -> str | None:
    """One of the user's own, since a system's may be closed to them anyway."""
    for place in sorted(confinement.hidden, key=lambda path: path.startswith("/etc/")):
        below = [os.path.join(folder, name) for folder, _, names in os.walk(place) for name in sorted(names)]
        for path in [place, *below]:
            is_file = os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getsize(path) > 0
            if is_file and path not in confinement.readable:
                return path
    return None
