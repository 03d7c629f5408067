"""What happened to a call while hdr's question waited at the harness's prompt. No event tells hdr that."""

from __future__ import annotations

import os

from hdr.effects.model import Plan
from hdr.policy.active import active_policy
from hdr.state.home import digest
from hdr.util.errors import HdrError
from hdr.util.paths import is_under, read_bytes
from hdr.workspace import Workspace
from hdr.worktree.calls import OpenCall

_MAX_PREDICTED_FILES = 20
_MAX_PREDICTED_BYTES = 16 << 20


def predict_contents(workspace: Workspace, plan: Plan) -> dict[str, str]:
    """By absolute path, the digest of what the call's edits would give if it ran at once."""
    edited = [effect.path for effect in plan.effects if effect.edit and effect.path]
    edited = [
        path for path in edited if not os.path.isfile(path) or os.path.getsize(path) <= _MAX_PREDICTED_BYTES
    ]
    if plan.opaque or not edited:
        return {}
    from hdr.worktree.files import FilesAfter, Unpredictable

    files, digests = FilesAfter(workspace.root, plan), {}
    for path in [path for path in edited if is_under(path, workspace.root)][:_MAX_PREDICTED_FILES]:
        try:
            digests[path] = digest(files.read(workspace.relative(path)) or b"")
        except (Unpredictable, HdrError, OSError):
            continue
    return digests


def not_as_predicted(call: OpenCall) -> list[str]:
    """The files that someone else must have edited too."""
    found = []
    for path, predicted in call.predicted.items():
        try:
            if digest(read_bytes(path) or b"") != predicted:
                found.append(path)
        except OSError:
            found.append(path)
    return found


def seems_to_have_run(workspace: Workspace, call: OpenCall, *, turn_goes_on: bool) -> bool:
    """Whether the files suggest that a call with no after-event ran. Its hook may have been killed."""
    from hdr.snapshots import capture

    step, settings = call.step, active_policy(workspace).settings["snapshots"]
    changes = capture.changes_so_far(workspace, step, settings)
    if not changes or not step.targets:
        # A person who refuses a call often interrupts the turn, and then edits files.
        return bool(changes) and step.opaque and turn_goes_on
    for path, (_, new) in changes.items():
        file = path if path.startswith("/") else f"{workspace.root}/{path}"
        if file in step.targets or (step.has_target(file) and new is None):
            return True
    # In a folder a person may have saved any file, but would hardly have made one equal to its commit.
    in_folders = {path for path in changes if step.has_target(f"{workspace.root}/{path}")}
    listed = [entry.path for entry in workspace.require_tree().status(ignored=True).entries if in_folders]
    folders = tuple([path for path in listed if path.endswith("/")])
    return any(not path.startswith(folders) for path in in_folders.difference(listed))
