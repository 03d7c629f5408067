"""What a person is told of a sandbox: what it will do, what it cannot hold, and whether it is up to date."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path

from hdr.apply_policy import project_paths
from hdr.harnesses.sandbox import Confinement, all_sandboxes
from hdr.install.diagnoses import Diagnosis, diagnosis_of
from hdr.losses.places import package_caches
from hdr.policy.active import active_policy
from hdr.sandbox.confinement import confinement_of
from hdr.sandbox.switch import SandboxSwitch
from hdr.state.home import SANDBOX_FOLDER
from hdr.util.errors import HdrError
from hdr.util.paths import is_under
from hdr.util.text import short_list
from hdr.workspace import Workspace

_OBSTACLES = tomllib.loads(Path(__file__).with_name("obstacles.toml").read_text(encoding="utf-8"))
_MAX_NAMED = 12


def all_switches(workspace: Workspace) -> list[SandboxSwitch]:
    return [SandboxSwitch(workspace, sandbox) for sandbox in all_sandboxes().values()]


def enforced_lines(workspace: Workspace, confinement: Confinement, *, adds_places: bool) -> Iterator[str]:
    def named(paths: list[str]) -> str:
        return short_list([project_paths(workspace).name(path) for path in paths], _MAX_NAMED)

    if adds_places:
        unnamed = [*map(os.path.realpath, package_caches(workspace)), workspace.root]
        others = named([path for path in confinement.writable if path not in unnamed])
        yield "Commands can write only in the project, package caches" + (
            f" and {others}." if others else "."
        )
    else:
        yield "Your own sandbox goes on deciding where commands write and connect. hdr only takes away."
    present = [path for path in confinement.hidden if os.path.exists(path)]
    yield "They cannot read credential stores" + (f": {named(present)}." if present else ".")
    yield "They cannot change hdr's state, its program, its registrations or your own policy."
    if adds_places and confinement.has_allow_list:
        yield f"They can contact: {short_list(confinement.allowed_hosts, _MAX_NAMED) or 'no host'}."


def obstacle_lines(workspace: Workspace, confinement: Confinement) -> Iterator[str]:
    for name, work in _OBSTACLES.items():
        path = os.path.realpath(f"{workspace.home}/{name}")
        if os.path.exists(path) and any(is_under(path, place) for place in confinement.hidden):
            yield f'Hiding ~/{name} stops {work}. `read = ["~/{name}"]` under [sandbox] opens it.'


def packs_not_held(workspace: Workspace) -> list[str]:
    """The packs whose rules are about commands, and so are held only by the hook."""
    rules = active_policy(workspace).accepted.rules
    return list({rule.source: None for rule in rules if rule.origin == "pack" and not rule.paths})


def sandbox_diagnoses(workspace: Workspace) -> Iterator[Diagnosis]:
    if not (workspace.tree and (workspace.tree_state / SANDBOX_FOLDER).names()):
        return
    for switch in all_switches(workspace):
        try:
            if switch.is_on and not switch.is_current(switch.plan(confinement_of(workspace))):
                yield diagnosis_of("sandbox-stale", title=switch.title, path=switch.sandbox.file)
        except HdrError as error:
            yield diagnosis_of("sandbox-broken", title=switch.title, error=error.message, hint=error.hint)
