"""The changes to a policy that wait for a person: `hdr accept --policy` lists and accepts them."""

from hdr.policy.active import acceptance_of, active_policy
from hdr.policy.compile import compile_policy
from hdr.policy.loosening import loosenings
from hdr.policy.resolve import store_accepted
from hdr.policy.sources import read_sources
from hdr.workspace import Workspace


def pending_changes(workspace: Workspace) -> list[str]:
    """Describes each rewrite and loosening that is not accepted. Raises `PolicyError`."""
    sources = read_sources(workspace)
    on_disk = compile_policy(sources, acceptance_of(workspace, sources).trusted())
    earlier = active_policy(workspace).policies[:-1]
    changes = [change for policy in earlier for change in loosenings(policy, on_disk)]
    return list(dict.fromkeys([*changes, *on_disk.waiting.values()]))


def accept_policy(workspace: Workspace) -> None:
    """Accepts the files as they are on disk. Raises `PolicyError`."""
    sources = read_sources(workspace)
    acceptance = acceptance_of(workspace, sources)
    acceptance.trust(compile_policy(sources, trusted=False).waiting)
    store_accepted(sources, acceptance)
    acceptance.release()
    workspace.cached_policy = None
