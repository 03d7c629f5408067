"""What hooks/ and plugins/ register, how a harness finds the hdr executable, and a test that it does.

`hdr_path` is hdr's absolute path, or None for the portable form that works on any machine.
"""

import json
import os
import re
import subprocess
import sys
import sysconfig

from hdr.harnesses.profile import HOOK_TIMEOUT, PLUGIN_FILE, registrations_in
from hdr.harnesses.shipped_files import PORTABLE_HDR, hook_arguments, shipped_text
from hdr.state.home import State, digest
from hdr.util.errors import HdrError
from hdr.util.jsontext import JsonObject
from hdr.util.text import shell_word, truncate
from hdr.workspace import Workspace

_DIGEST_LINE = "// Written by `hdr install`, format 1. Digest of the lines above: "
_NO_ANSWER = "hdr gave no answer"  # a shipped command prints this after the cause


def shipped_hooks(harness: str, hdr_path: str | None = None) -> JsonObject:
    """The settings that register hdr."""
    settings: JsonObject = json.loads(shipped_text(f"hooks/{harness}.json"))
    if hdr_path:
        for registration in registrations_in(settings):
            registration.handler["command"] = shell_word(hdr_path) + hook_arguments(registration.command)
    return settings


def shipped_plugin(harness: str, hdr_path: str | None) -> str:
    source = shipped_text(f"plugins/{harness}/{PLUGIN_FILE}")
    return with_digest(source.replace('const HDR = "hdr"', f"const HDR = {json.dumps(hdr_path or 'hdr')}"))


def hdr_path_in_plugin(text: str) -> str | None:
    found = re.search(r'const HDR = ("[^\n]*")', text)
    if not found or found[1] == '"hdr"':
        return None
    try:
        return str(json.loads(found[1]))
    except ValueError:
        return found[1]


def with_digest(source: str) -> str:
    """Adds a last line with a digest of the rest, which tells an outdated plugin from an edited one."""
    return f"{source}{_DIGEST_LINE}{digest(source)[:16]}\n"


def is_unedited_plugin(text: str) -> bool:
    """Whether some version of hdr wrote exactly this. Git may have changed the line endings."""
    text = text.replace("\r\n", "\n")
    return text == with_digest(text.rpartition(_DIGEST_LINE)[0])


def executable() -> str:
    """The path by which this hdr was started. A symlink is not resolved, since it outlives an upgrade."""
    for path in (sys.argv[0], os.path.join(sysconfig.get_path("scripts"), "hdr")):
        if os.path.basename(path) == "hdr" and os.path.isfile(path) and os.access(path, os.X_OK):
            return os.path.abspath(path)
    raise HdrError(
        "the hdr executable was not found", hint="Install hdr with pipx, uv or pip, and run `hdr`."
    )


def link_executable(state: State, *, replace: bool) -> None:
    """Let the portable command find this hdr. A link that works is replaced only with `replace`."""
    folder = state.folder / "bin"
    link, target = folder.file("hdr"), executable()
    if os.path.exists(link) and (not replace or os.path.samefile(link, target)):
        return
    folder.make()
    temporary = f"{link}.{os.getpid()}"
    os.symlink(target, temporary)
    os.replace(temporary, link)


def hook_command(harness: str, hdr_path: str | None) -> str:
    return f"{shell_word(hdr_path) if hdr_path else PORTABLE_HDR} hook --harness {harness}"


def probe_hook(workspace: Workspace, command: str) -> str | None:
    """Runs a hook's command as a harness would, and returns why it does not work, or None.

    The payload names no event, so it belongs to no session, and a working hook objects to it.
    """
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", command],
            input=b"{}",
            capture_output=True,
            cwd=workspace.root,
            env=dict(workspace.environ),
            timeout=HOOK_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        return f"it gave no answer in {HOOK_TIMEOUT} seconds"
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().split("\n")
        last_line = next((line for line in reversed(lines) if not line.startswith(_NO_ANSWER)), "")
        return f"it exited with status {done.returncode}: {truncate(last_line, 200)}"
    try:
        answered = bool(json.loads(done.stdout))
    except ValueError:
        answered = False
    return None if answered else "its answer is not that of hdr's hook"
