"""What `hdr init`, `hdr install` and `hdr uninstall` do around the registration itself."""

import os
from contextlib import nullcontext
from dataclasses import dataclass, field

from hdr.checks.guarded.findings import accept_path
from hdr.install import register
from hdr.install.advice import steps_left
from hdr.install.files import UserFile
from hdr.install.probe import hook_command, probe
from hdr.install.register import Outcome, Scope
from hdr.install.shipped import link_executable
from hdr.policy.active import acceptance_of
from hdr.policy.sources import read_sources
from hdr.policy.template import STARTER
from hdr.util.errors import HdrError
from hdr.workspace import Workspace

POLICY = ".hdr/policy.toml"


@dataclass(frozen=True)
class Registered:
    harness: str
    scope: Scope
    files: list[Outcome]
    steps_left: list[str] = field(default_factory=list)


def set_up(
    workspace: Workspace,
    harness: str,
    scope: Scope,
    *,
    by_person: bool,
    force: bool = False,
    shell_prefix: bool = False,
) -> Registered:
    """Try the command first, so that no harness is left with a hook that blocks every call."""
    paths = register.targets(workspace, harness, scope)
    pinned = register.pinned_path(workspace, scope, paths[0])
    if not pinned:
        link_executable(workspace.environ, replace=by_person)
    command = hook_command(harness, pinned)
    if problem := probe(workspace, command):
        raise HdrError(f"the hook `{command}` does not work: {problem}", hint="Nothing was registered.")
    files = register.install(workspace, harness, scope, force=force, shell_prefix=shell_prefix)
    return Registered(harness, scope, files, steps_left(workspace, harness, scope))


def take_down(workspace: Workspace, harness: str, scope: Scope, *, force: bool = False) -> Registered:
    """A person's doing, which must not be laid at the door of an agent's call that is running meanwhile."""
    with workspace.tree_state.lock() if workspace.tree else nullcontext():
        files = register.uninstall(workspace, harness, scope, force=force)
        for file in files if workspace.tree else ():
            accept_path(workspace, file.path)
    return Registered(harness, scope, files)


def write_starter_policy(workspace: Workspace, *, by_person: bool) -> Outcome:
    """In a new project the first hook finds it, with whatever the person has added by then.

    Where it stands in for a policy that was in force, only a person's command accepts it, and
    other changes that wait go on waiting.
    """
    path = f"{workspace.require_tree().root}/{POLICY}"
    if os.path.lexists(path):
        return Outcome(path, "unchanged")
    with workspace.tree_state.lock():
        UserFile(path, workspace.state.home / "backups").write(STARTER)
        acceptance = acceptance_of(workspace, read_sources(workspace))
        former, decisions = acceptance.project() or (None, {})
        if by_person and former is not None:
            acceptance.keep_project(STARTER.encode(), decisions)
    return Outcome(path, "created")
