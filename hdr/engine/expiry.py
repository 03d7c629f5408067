"""Removes the journals that a policy lets expire, and the state of work trees that are gone."""

import os
import shutil
import time
from contextlib import suppress

from hdr.gate.policy_data import PolicySettings
from hdr.identity import StoredTree
from hdr.policy.active import active_policy
from hdr.policy.sources import read_sources
from hdr.state.acceptance import NO_FILES, accepted_files, trusted_in
from hdr.state.home import TREE_DOCUMENT, WEAKENED_FOLDER, Folder, State
from hdr.state.notices import OpenNotices
from hdr.state.session import forget_sessions, sessions_of
from hdr.util.errors import HdrError
from hdr.workspace import Workspace

_DAY = 86400
# Findings and the accepted policy are small, so they wait this long for a disk that is not mounted.
_MIN_DAYS_FOR_FINDINGS = 60
_MAX_SECONDS = 2.0  # of one sweep. The next session goes on with the rest
_LAST_SWEEP = "swept"
_DISPLACED = "displaced"  # it can hold the only copy of what `hdr restore` replaced


def remove_expired(workspace: Workspace) -> None:
    """The caller holds no lock."""
    state = workspace.state
    _remove_old_journals(state, workspace.tree_state, workspace.root, active_policy(workspace).settings)
    today = str(int(time.time() // _DAY)).encode()
    if state.cache.read_bytes(_LAST_SWEEP) == today:
        return
    deadline = time.monotonic() + _MAX_SECONDS
    for name in state.trees.names():
        if time.monotonic() > deadline:
            return
        # Trouble with another project's state is no fault of this session's.
        with suppress(OSError, HdrError), state.trees.lock():
            if (stored := StoredTree(state.trees / name)).root and stored.is_gone():
                _expire_tree(workspace, stored)
    state.cache.write_bytes(_LAST_SWEEP, today)


def _expire_tree(workspace: Workspace, stored: StoredTree) -> None:
    state, folder = workspace.state, stored.folder
    sessions = [session for session in sessions_of(state, folder) if session.data]
    last_use = os.path.getmtime(folder.file("latest" if folder.has("latest") else TREE_DOCUMENT))
    days = (time.time() - max([last_use, *[each.data.get("seen", 0.0) for each in sessions]])) / _DAY
    if days < 1:
        return
    # This import loads tomllib and pathspec, which most sessions never need.
    from hdr.policy.compile import compile_policy

    # Its own policy says how long to keep things, not that of the project in which this session runs.
    sources = read_sources(workspace).with_project(accepted_files(folder) or NO_FILES)
    shared = stored.shared_folder(state)
    settings = compile_policy(sources, trusted_in(shared)).settings
    _remove_old_journals(state, folder, stored.root, settings)
    if days > settings["snapshots"]["keep_days"]:
        shutil.rmtree(folder.file("snapshots"), ignore_errors=True)
    if days > max(
        settings["snapshots"]["keep_days"], settings["journal"]["keep_days"] or 0, _MIN_DAYS_FOR_FINDINGS
    ):
        if folder.has(_DISPLACED):
            (state.folder / _DISPLACED).make()
            kept = f"{os.path.basename(folder.path)}-{time.time_ns()}"
            os.rename(folder.file(_DISPLACED), (state.folder / _DISPLACED).file(kept))
        if not os.path.exists(stored.git_dir):
            shutil.rmtree(shared.path, ignore_errors=True)
        state.cache.remove(os.path.basename(folder.path))
        shutil.rmtree(folder.path)


def _remove_old_journals(state: State, tree: Folder, root: str, settings: PolicySettings) -> None:
    """A session stays while something that it left needs a person."""
    if (days := settings["journal"]["keep_days"]) is None:
        return
    with tree.lock():
        needed = {*(tree / WEAKENED_FOLDER).names(), *[notice.session for notice in OpenNotices(tree).all()]}
        old = [
            session
            for session in sessions_of(state, tree)
            if session.key not in needed and not session.is_live and session.data.get("root") == root
            if time.time() - session.data.get("seen", 0.0) > days * _DAY
        ]
        forget_sessions(tree, {session.key for session in old})
        for session in old:
            # The head goes first: without its journal, it would be reported as damage.
            shutil.rmtree(session.folder.path, ignore_errors=True)
            state.journals.remove(os.path.basename(session.journal_path))
