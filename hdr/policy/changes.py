"""Lists and accepts the changes to a policy that wait for a person."""

from hdr.policy.active import acceptance_of, active_policy, adopt_policy
from hdr.policy.loosening import loosenings
from hdr.policy.resolve import store_accepted
from hdr.policy.sources import read_sources
from hdr.workspace import Workspace


def pending_changes(workspace: Workspace) -> list[str]:
    """Describes each rewrite and loosening that is not accepted. Raises `PolicyError`."""
    from hdr.policy.compile import compile_policy  # slow to import, and most reports never get here

    sources = read_sources(workspace)
    on_disk = compile_policy(sources, acceptance_of(workspace, sources).trusted())
    earlier = active_policy(workspace).policies[:-1]
    waiting = list(on_disk.waiting.values())
    changes = [change for policy in earlier for change in loosenings(policy, on_disk, waiting)]
    return list(dict.fromkeys([*changes, *waiting]))


def accept_policy(workspace: Workspace) -> None:
    """Accepts the files as they are on disk. Raises `PolicyError`."""
    from hdr.policy.compile import compile_policy

    sources = read_sources(workspace)
    acceptance = acceptance_of(workspace, sources)
    acceptance.trust(compile_policy(sources, trusted=False).waiting)
    store_accepted(sources, acceptance)
    acceptance.unpin()
    acceptance.drop_carried()
    workspace.cached_policy = None


def accept_tightening(workspace: Workspace) -> None:
    """Accepts the files on disk if they loosen nothing. Their rewrites still wait, as in a fresh clone."""
    *earlier, on_disk = active_policy(workspace).policies
    if not any(loosenings(policy, on_disk) for policy in earlier):
        adopt_policy(workspace)
