"""The command lines that confine a whole command, through bubblewrap or Anthropic's sandbox runtime."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace

from hdr.harnesses.profile import Profile, all_profiles
from hdr.harnesses.sandbox import Confinement, with_subdomains
from hdr.util.errors import HdrError
from hdr.util.paths import is_under, xdg_folder
from hdr.util.text import short_list
from hdr.workspace import Workspace

_INSTALL_COMMANDS = {
    "bwrap": "sudo apt-get install bubblewrap",
    "srt": "npm install -g @anthropic-ai/sandbox-runtime",
}
RUNNERS = tuple(_INSTALL_COMMANDS)
LIMITS = (
    "hdr's hook runs inside this sandbox, so hdr's state, and the harness's own folders and login, stay "
    "open to the commands in it."
)
_BUBBLEWRAP_LIMIT = "bubblewrap leaves the network and Unix sockets, such as Docker's, open."


def find_runner(workspace: Workspace, wanted: str | None) -> str:
    """A runner's path. One in the project is passed over, since the agent could have put it there."""
    folders = workspace.environ.get("PATH", "").split(":")
    path = ":".join(f for f in folders if f.startswith("/") and not is_under(f, workspace.root))
    names = [wanted] if wanted else list(RUNNERS) if sys.platform == "linux" else ["srt"]
    for name in names:
        if found := shutil.which(name, path=path):
            return found
    hint = " or ".join(f"`{_INSTALL_COMMANDS[name]}`" for name in names)
    raise HdrError(f"{' or '.join(names)} is needed, so nothing was run", hint=f"Install it with {hint}.")


def harness_in(command: Sequence[str]) -> Profile | None:
    """The harness that a command starts, also through a launcher such as `npx`."""
    names = [word.rpartition("/")[2].partition("@")[0] for word in command[:4]]
    return next((each for name in names for each in all_profiles() if name in each.facts.programs), None)


def for_whole_command(workspace: Workspace, confinement: Confinement, harness: Profile | None) -> Confinement:
    """Open what the hook and the harness need, as both run inside. The registrations stay read-only."""
    folders, registrations = [workspace.state.folder.path], []
    if harness:
        folders += [harness.facts.user_folder(workspace.environ), *_data_folders(workspace, harness)]
        registrations = list(filter(os.path.exists, harness.facts.user_paths(workspace.environ)))
    for folder in folders:
        if not os.path.lexists(folder) and not folder.endswith(".json"):
            os.makedirs(folder, mode=0o700)
    folders = [os.path.realpath(folder) for folder in folders]
    read_only = [*confinement.read_only, *map(os.path.realpath, registrations)]
    return replace(
        confinement,
        writable=[*confinement.writable, *folders],
        read_only=[path for path in read_only if path not in folders],
        hidden={
            p: rule for p, rule in confinement.hidden.items() if not any(is_under(p, f) for f in folders)
        },
    )


def _data_folders(workspace: Workspace, harness: Profile) -> list[str]:
    bases = {".local/share/": "XDG_DATA_HOME", ".local/state/": "XDG_STATE_HOME"}
    folders = []
    for name in harness.data_folders:
        base = next((base for base in bases if name.startswith(base)), "")
        parent = xdg_folder(workspace.environ, bases[base], base.rstrip("/")) if base else workspace.home
        folders.append(f"{parent}/{name.removeprefix(base)}")
    return folders


def remarks_on(runner: str, confinement: Confinement) -> list[str]:
    if os.path.basename(runner) != "bwrap":
        hosts = short_list(confinement.allowed_hosts) or "no host"
        return [LIMITS, f"srt allows {hosts}. Add others, such as the model's, to `hosts` under [sandbox]."]
    rules = ", ".join(confinement.host_rules)
    return [LIMITS, _BUBBLEWRAP_LIMIT + (f" Only the hook holds {rules}." if rules else "")]


def confined_command(
    workspace: Workspace, runner: str, confinement: Confinement, command: Sequence[str]
) -> list[str]:
    if os.path.basename(runner) == "bwrap":
        return [runner, *_bubblewrap_options(confinement), "--", *command]
    workspace.state.cache.write_bytes(name := "srt-settings.json", _runtime_settings(confinement).encode())
    return [runner, "--settings", workspace.state.cache.file(name), "-c", shlex.join(command)]


def _bubblewrap_options(confinement: Confinement) -> list[str]:
    """A later mount covers an earlier one, so shorter paths come first."""
    mounts = {path: ["--bind", path, path] for path in confinement.writable}
    mounts |= {path: ["--ro-bind", path, path] for path in (*confinement.read_only, *confinement.readable)}
    hidden_folders = list(filter(os.path.isdir, confinement.hidden))
    mounts |= {path: ["--ro-bind", os.devnull, path] for path in confinement.hidden}
    mounts |= {path: ["--tmpfs", path] for path in hidden_folders}
    # With its own process list, a command cannot reach the real files through /proc/PID/root.
    options = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-pid"]
    options += ["--die-with-parent", "--cap-drop", "ALL"]
    options += [word for path in sorted(filter(os.path.exists, mounts), key=len) for word in mounts[path]]
    return options + [word for path in hidden_folders for word in ("--remount-ro", path)]


def _runtime_settings(confinement: Confinement) -> str:
    writable, read_only = confinement.where_denial_wins()
    network = {
        "allowedDomains": with_subdomains(confinement.allowed_hosts),  # it has no pattern for every host
        "deniedDomains": with_subdomains(confinement.denied_hosts),
        "allowLocalBinding": True,
    }
    filesystem = {
        "allowWrite": writable,
        "denyWrite": read_only,
        "denyRead": list(confinement.hidden),
        "allowRead": confinement.readable,
    }
    return json.dumps({"network": network, "filesystem": filesystem, "allowPty": True})
