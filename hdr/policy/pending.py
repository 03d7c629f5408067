"""What `hdr accept --policy` would let through."""

from hdr.policy.active import acceptance_of, active_policy
from hdr.policy.compile import compile_policy
from hdr.policy.loosening import loosenings
from hdr.policy.sources import read_sources
from hdr.workspace import Workspace


def pending(workspace: Workspace) -> list[str]:
    """Raises `PolicyError` where the files do not load."""
    files = read_sources(workspace)
    as_they_stand = compile_policy(files, acceptance_of(workspace, files).trusted())
    in_force = active_policy(workspace)
    changes = [change for kept in in_force.policies[:-1] for change in loosenings(kept, as_they_stand)]
    return list(dict.fromkeys([*changes, *as_they_stand.waiting.values()]))
