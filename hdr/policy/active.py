"""The policy in force in a workspace, from a cache keyed by everything that it depends on."""

from __future__ import annotations

import marshal
import os
import sys

from hdr import __version__
from hdr.gate.compiled_policy import Policy
from hdr.policy.sources import PACKS_FOLDER, read_sources
from hdr.state.acceptance import HELD, Acceptance
from hdr.state.folder import StateError
from hdr.state.home import TASK, digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hdr.gate.compiled_policy import Done
    from hdr.gate.policy_data import DecisionData, PolicySettings
    from hdr.policy.sources import Sources
    from hdr.workspace import Workspace


class ActivePolicy:
    def __init__(self, data: dict[str, Any]) -> None:
        # The accepted policy first and, while the files differ, theirs last. The strictest verdict counts.
        self.policies = [Policy(policy) for policy in data["policies"]]
        self.accepted = self.policies[0]
        self.has_unaccepted_changes: bool = data["differs"]
        self.problems: list[str] = data["problems"]
        self.is_unusable: bool = data["blind"]  # a file does not load, and has no accepted version
        self.settings: PolicySettings = data["settings"]

    @property
    def decisions(self) -> list[DecisionData]:
        every = [decision for policy in self.policies for decision in policy.decisions]
        return list({(d["id"], repr(d["check"])): d for d in every}.values())

    @property
    def done(self) -> list[Done]:
        every = [check for policy in self.policies for check in policy.done]
        return list({repr(check.identity): check for check in every}.values())


def active_policy(workspace: Workspace) -> ActivePolicy:
    if not isinstance(workspace.cached_policy, ActivePolicy):
        workspace.cached_policy = ActivePolicy(_load(workspace))
    return workspace.cached_policy


def has_done_checks(workspace: Workspace) -> bool:
    """Whether the policy has `[[done]]` checks, or a task is open."""
    return bool(active_policy(workspace).done) or workspace.tree_state.has(TASK)


def acceptance_of(workspace: Workspace, sources: Sources) -> Acceptance:
    common_dir = workspace.tree.common_dir if workspace.tree else workspace.root
    return Acceptance(workspace.state, workspace.root, common_dir, sources.user_file)


def adopt_policy(workspace: Workspace) -> None:
    """Take the project's files as first found. Those that do not load leave the accepted ones in force."""
    from hdr.policy.resolve import adopt

    sources = read_sources(workspace)
    adopt(sources, acceptance_of(workspace, sources))
    workspace.cached_policy = None


def accept_policy(workspace: Workspace) -> None:
    """A person accepts the files as they now are. Raises `PolicyError`."""
    from hdr.policy.resolve import accept

    sources = read_sources(workspace)
    accept(sources, acceptance_of(workspace, sources))
    workspace.cached_policy = None


def pin_unaccepted_policy(workspace: Workspace) -> None:
    """Before a call that may write: what a person has added and not accepted must outlast the call too."""
    if active_policy(workspace).has_unaccepted_changes and not workspace.tree_state.has(HELD):
        sources = read_sources(workspace)
        acceptance_of(workspace, sources).hold(sources.project, sources.decisions)


def unpin_unaccepted_policy(workspace: Workspace) -> None:
    """After such a call: if it left the files alone, they are the person's to change again."""
    is_held = workspace.tree_state.has(HELD)
    if is_held or active_policy(workspace).has_unaccepted_changes:
        sources = read_sources(workspace)
        acceptance = acceptance_of(workspace, sources)
        if not is_held:
            # The call made this version, as `git stash` does, so the next call must not hold it.
            acceptance.hold(*(acceptance.project() or (None, {})))
        if acceptance.held() in (None, (sources.project, sources.decisions)):
            acceptance.release()


def _load(workspace: Workspace) -> dict[str, Any]:
    sources = read_sources(workspace)
    acceptance = acceptance_of(workspace, sources)
    cache, name = workspace.state.cache, os.path.basename(workspace.tree_state.path)
    try:
        stored = cache.read_bytes(name) or b""
        key = _key(sources, acceptance)
        if stored.startswith(key):
            data: dict[str, Any] = marshal.loads(stored[len(key) :])
            return data
    except (OSError, EOFError, ValueError, TypeError, StateError):
        pass
    from hdr.policy.resolve import resolve
    from hdr.programs.catalogue import built_in_catalogue

    built_in_catalogue(cache, store=workspace.in_hook)  # compiled now, so that no later call has to
    data, basis = resolve(sources, acceptance, remember=workspace.in_hook)
    try:
        # Only a hook's result is kept: a command for people has not recorded what it first found.
        if workspace.in_hook and basis == acceptance.raw():
            cache.write_bytes(name, _key(sources, acceptance) + marshal.dumps(data))
    except OSError:
        pass
    return data


def _key(sources: Sources, acceptance: Acceptance) -> bytes:
    packs = sorted([(entry.name, entry.stat().st_mtime_ns) for entry in os.scandir(PACKS_FOLDER)])
    held = acceptance.held()
    held = None if held == (sources.project, sources.decisions) else held
    parts = (__version__, sys.hexversion, packs, sources.content, acceptance.raw(), held)
    return digest(marshal.dumps(parts, 2)).encode()
