"""Explains to the agent a command that failed on the sandbox: which rule it met, and who can allow it."""

import os
import re

from hdr.apply_policy import project_paths
from hdr.harnesses.sandbox import Confinement
from hdr.sandbox.error_texts import HOST, READ, SSH, WRITE, has_error
from hdr.state.notices import Notice
from hdr.util.paths import expand_tilde, is_under
from hdr.workspace import Workspace

_PATH = re.compile(r"""(?:^|(?<=[\s'"‘`(]))(?:~|\.\.?)?/[^\s'"’`:,;()]+""")
_HOW_TO_ALLOW = "a person adds {addition} in .hdr/policy.toml, and runs `hdr accept --policy` and {restart}"


def explain_failure(
    workspace: Workspace, confinement: Confinement, output: str, cwd: str, restart: str
) -> Notice | None:
    """`restart` says how a person puts a changed policy in force."""

    def notice(rule: str, subject: str, news: str, addition: str) -> Notice:
        way = _HOW_TO_ALLOW.format(addition=addition, restart=restart)
        advice = f"Do not look for a way round it. If it is needed, tell the user: {way}."
        message = f"{news} To allow it, {way}."
        return Notice(rule, subject, "Stopped by the sandbox", message, f"hdr ({rule}): {news} {advice}")

    for line in output.splitlines():
        if has_error(line, HOST):
            rule = next(iter(confinement.host_rules), "sandbox.hosts")
            return notice(rule, "a host", "The sandbox refused a host.", "it to `hosts` under [sandbox]")
        paths = [os.path.join(cwd, expand_tilde(path, workspace.home)) for path in _PATH.findall(line)]
        paths += [f"{workspace.home}/.ssh"] if has_error(line, SSH) else []
        for path in map(os.path.realpath, paths):
            name = project_paths(workspace).name(path)
            place = next((place for place in confinement.hidden if is_under(path, place)), None)
            # A hook that runs inside the sandbox sees only an empty mount.
            is_there = place and (os.path.exists(path) or os.path.ismount(place))
            if place and is_there and has_error(line, READ + SSH):
                addition = f'"{name}" to `read` under [sandbox]'
                return notice(confinement.hidden[place], name, f"The sandbox hides {name}.", addition)
            if has_error(line, WRITE) and not _is_writable(confinement, path):
                news = f"The sandbox keeps {name} read-only. Work in the project or a temporary folder."
                return notice("sandbox.write", name, news, "its folder to `write` under [sandbox]")
    return None


def _is_writable(confinement: Confinement, path: str) -> bool:
    places = [place for place in (*confinement.writable, *confinement.read_only) if is_under(path, place)]
    return max(places, key=len, default=None) in confinement.writable
