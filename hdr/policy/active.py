"""The policy that applies in a workspace. It is cached under a key made of everything that it depends on."""

from __future__ import annotations

import marshal
import os

from hdr.gate.compiled_policy import Done, Policy, lowest_limits, programs_of
from hdr.policy.sources import Sources, cache_key, read_sources
from hdr.state.acceptance import NO_FILES, PINNED_POLICY, Acceptance
from hdr.state.home import TASK, StateError
from hdr.util.hints import TYPE_CHECKING
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.gate.policy_data import ActivePolicyData, DecisionData


class ActivePolicy:
    def __init__(self, data: ActivePolicyData) -> None:
        # The accepted policy is first. If the files on disk differ from it, their policy is last.
        # A call is judged by each, and the strictest verdict counts.
        self.policies = [Policy(policy) for policy in data["policies"]]
        self.accepted = self.policies[0]
        self.has_unaccepted_changes = data["has_unaccepted_changes"]
        # If so, the first is the policy that an agent started under, on a branch with a stricter one.
        self.is_carried = data["is_carried"]
        self.problems = data["problems"]
        self.is_unusable = data["is_unusable"]  # a file does not load, and has no accepted version
        self.extended_files = data["extended_files"]
        self.settings = data["settings"]
        self.limits = lowest_limits(*[policy.data["limits"] for policy in self.policies])
        self.programs = programs_of(self.policies)  # for `plan_call`

    @property
    def waits_for_person(self) -> bool:
        """Whether the files load, and `hdr accept --policy` has something to accept."""
        return not self.problems and bool(self.has_unaccepted_changes or self.accepted.waiting)

    @property
    def decisions(self) -> list[DecisionData]:
        """Those of all the policies, without repeats."""
        every = [decision for policy in self.policies for decision in policy.decisions]
        return list({(decision["id"], repr(decision["check"])): decision for decision in every}.values())

    @property
    def done(self) -> list[Done]:
        """The done checks of all the policies, without repeats."""
        every = [check for policy in self.policies for check in policy.done]
        return list({repr(check.identity): check for check in every}.values())


def active_policy(workspace: Workspace) -> ActivePolicy:
    if not isinstance(workspace.cached_policy, ActivePolicy):
        workspace.cached_policy = ActivePolicy(_load(workspace))
    return workspace.cached_policy


def records_messages(workspace: Workspace) -> bool:
    """A journal that leaves out the arguments of commands leaves out prompts and messages too."""
    settings = active_policy(workspace).settings["journal"]
    return settings.get("messages", True) and settings["commands"] == "full"


def has_done_checks(workspace: Workspace) -> bool:
    """Whether the policy has `[[done]]` checks, or a task is open."""
    return bool(active_policy(workspace).done) or workspace.tree_state.has(TASK)


def acceptance_of(workspace: Workspace, sources: Sources) -> Acceptance:
    common_dir = workspace.tree.common_dir if workspace.tree else workspace.root
    return Acceptance(workspace.state, workspace.tree_state, common_dir, sources.user_file)


def adopt_policy(workspace: Workspace) -> None:
    """Accepts the project's files as in a fresh clone: their rewrites and loosenings still need a person.

    A file that does not load keeps its accepted version.
    """
    from hdr.policy.cache import PolicyCache
    from hdr.policy.resolve import adopt_project_files

    sources = read_sources(workspace)
    cache = PolicyCache(workspace.state.cache, store=workspace.in_hook)
    adopt_project_files(sources, acceptance_of(workspace, sources), cache)
    workspace.cached_policy = None


def pin_unaccepted_policy(workspace: Workspace) -> None:
    """Before a call that may write, stores a copy of policy files that are edited but not accepted.

    The copy goes on applying if the call changes the files, so an agent cannot remove a person's new rule.
    """
    if active_policy(workspace).has_unaccepted_changes and not workspace.tree_state.has(PINNED_POLICY):
        sources = read_sources(workspace)
        acceptance_of(workspace, sources).pin(sources.project_files)


def unpin_unaccepted_policy(workspace: Workspace) -> None:
    """After a call that left the policy files alone, drops the copy, so that the person can edit freely."""
    is_pinned = workspace.tree_state.has(PINNED_POLICY)
    if is_pinned or active_policy(workspace).has_unaccepted_changes:
        sources = read_sources(workspace)
        acceptance = acceptance_of(workspace, sources)
        if not is_pinned:
            # The call itself changed the files, as `git stash` does. Pin the accepted version, so that
            # the next call does not pin the agent's.
            acceptance.pin(acceptance.project() or NO_FILES)
        if acceptance.pinned() in (None, sources.project_files):
            acceptance.unpin()


def _load(workspace: Workspace) -> ActivePolicyData:
    sources = read_sources(workspace)
    acceptance = acceptance_of(workspace, sources)
    cache, name = workspace.state.cache, os.path.basename(workspace.tree_state.path)
    try:
        stored = cache.read_bytes(name) or b""
        key = _cache_key(sources, acceptance)
        if stored.startswith(key):
            data: ActivePolicyData = marshal.loads(stored[len(key) :])
            return data
    except (OSError, EOFError, ValueError, TypeError, StateError):
        pass
    from hdr.policy.cache import PolicyCache
    from hdr.policy.resolve import resolve
    from hdr.programs.catalogue import built_in_catalogue

    built_in_catalogue(cache, store=workspace.in_hook)  # compiled now, so that no later call has to
    # Only a hook caches. A cache from another command would keep the hook from storing what is accepted.
    policies = PolicyCache(cache, store=workspace.in_hook)
    data, acceptance_after = resolve(sources, acceptance, policies, store=workspace.in_hook)
    try:
        # Another process may have accepted something meanwhile, which makes the result stale.
        if workspace.in_hook and acceptance_after == acceptance.raw():
            cache.write_bytes(name, _cache_key(sources, acceptance) + marshal.dumps(dict(data)))
    except OSError:
        pass
    return data


def _cache_key(sources: Sources, acceptance: Acceptance) -> bytes:
    pinned = acceptance.pinned()
    if pinned == sources.project_files:
        pinned = None  # it changes nothing, so pinning need not cause a recompile
    return cache_key(sources.content, acceptance.raw(), pinned)
