"""What hooks/ and plugins/ register, and how a harness finds the hdr executable."""

import json
import os
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import hdr
from hdr.harnesses.registration import registrations
from hdr.state.home import State
from hdr.util.errors import HdrError
from hdr.util.text import shell_word

PLUGIN_HARNESSES = ("opencode", "pi")
# How a shared file starts hdr: from PATH, or else through the link that `link_executable` makes.
PORTABLE = 'PATH="$PATH:${XDG_STATE_HOME:-$HOME/.local/state}/hdr/bin" hdr'
_PORTABLE_IN_PLUGIN = 'const HDR = "hdr"'


def shipped_text(name: str) -> str:
    """A file of hooks/ or plugins/: inside the package in a wheel, beside it in a checkout."""
    package = Path(hdr.__file__).parent
    folder = package / "shipped" if (package / "shipped").is_dir() else package.parent
    return (folder / name).read_text(encoding="utf-8")


def wanted_hooks(harness: str, pinned: str | None) -> dict[str, Any]:
    """The settings that register hdr, by its `pinned` path or else in the portable way."""
    settings: dict[str, Any] = json.loads(shipped_text(f"hooks/{harness}.json"))
    if pinned:
        for found in registrations(settings):
            command = found.handler["command"]
            found.handler["command"] = shell_word(pinned) + command[command.index(" hook --harness ") :]
    return settings


def wanted_plugin(harness: str, pinned: str | None) -> str:
    text = shipped_text(f"plugins/{harness}/hdr.ts")
    return text.replace(_PORTABLE_IN_PLUGIN, f"const HDR = {json.dumps(pinned or 'hdr')}")


def executable() -> str:
    """The path by which this hdr was started. A link stays a link, since it outlives an upgrade."""
    for path in (sys.argv[0], os.path.join(sysconfig.get_path("scripts"), "hdr")):
        if os.path.basename(path) == "hdr" and os.path.isfile(path) and os.access(path, os.X_OK):
            return os.path.abspath(path)
    raise HdrError(
        "the hdr executable was not found", hint="Install hdr with pipx, uv or pip, and run `hdr`."
    )


def link_path(environ: Mapping[str, str]) -> str:
    return (State(environ).home / "bin").file("hdr")


def link_executable(environ: Mapping[str, str], *, replace: bool) -> None:
    """Let `PORTABLE` find this hdr where PATH does not. A working link is replaced only on request."""
    link, target = link_path(environ), executable()
    if os.path.exists(link) and (not replace or os.path.samefile(link, target)):
        return
    (State(environ).home / "bin").make()
    draft = f"{link}.{os.getpid()}"
    os.symlink(target, draft)
    os.replace(draft, link)
