"""The carried policy: the one that an agent started under, on a branch or in a work tree that has another.

It applies beside the accepted policy until a person moves HEAD or accepts the policy, or its sessions end.
"""

from __future__ import annotations

from hdr.policy.active import acceptance_of
from hdr.policy.sources import read_sources
from hdr.state.acceptance import NO_FILES
from hdr.state.session import Session
from hdr.util.hints import Iterable
from hdr.workspace import Workspace


def carry_policy(source: Workspace, target: Workspace, sessions: Iterable[str]) -> None:
    """Keep what applies in `source` in force in `target`, which may be the same work tree."""
    theirs, on_disk = acceptance_of(source, read_sources(source)), read_sources(target)
    acceptance = acceptance_of(target, on_disk)
    files = acceptance.carried() or theirs.carried() or theirs.project() or NO_FILES
    if files not in (NO_FILES, on_disk.project_files):
        acceptance.carry(files, {*acceptance.carrying_sessions(), *sessions})
        target.cached_policy = None


def drop_carried_policy(workspace: Workspace) -> None:
    acceptance_of(workspace, read_sources(workspace)).drop_carried()
    workspace.cached_policy = None


def follow_session(workspace: Workspace, session: Session) -> None:
    """A session has come from elsewhere. It brings the policy of its first work tree of this repository."""
    for root in session.data.get("roots", ()):
        first = Workspace(root, workspace.environ)
        if first.root == workspace.root:
            return
        if workspace.shares_repository_with(first):
            carry_policy(first, workspace, [session.key])
            return


def drop_if_sessions_ended(workspace: Workspace, starting: Session) -> None:
    """A new session starts under the branch's own policy, unless the agent may have started it."""
    keys = acceptance_of(workspace, read_sources(workspace)).carrying_sessions()
    if keys and starting.key not in keys and not any(Session(workspace.state, key).is_live for key in keys):
        drop_carried_policy(workspace)
