"""Lists each push in the report, and names the work of a person's that a commit took along."""

from __future__ import annotations

import os

from hdr.checks.protocol import EndedCall, Notes
from hdr.effects.git.branches import branches_before, steps_before
from hdr.effects.model import ANY_NAME, GitStep
from hdr.repo import WorkTree
from hdr.state.session import Session
from hdr.util.hints import TypedDict, cast
from hdr.util.text import short_list
from hdr.workspace import Workspace
from hdr.worktree.calls import Step
from hdr.worktree.movement import commits_logged, head_log_size

_FOLDER = "git"
_MAX_NAMED = 10
_MAX_PATHS = 200


class _Start(TypedDict):
    """What only the time before the call shows."""

    log_size: int  # of HEAD's reflog
    pushes: list[str]  # each as `main on origin`


def remember_start(workspace: Workspace, step: Step, session: Session) -> None:
    last = step.runs[-1].git
    steps = [*steps_before(last), last] if last else []
    pushes = [text for each in steps if each.subcommand == "push" and (text := _describe_push(each))]
    start: _Start = {"log_size": head_log_size(workspace.require_tree()), "pushes": pushes}
    (session.folder / _FOLDER).write(f"{step.number}.json", start)


def _describe_push(step: GitStep) -> str:
    from hdr.effects.git.pushes import Push

    if step.arguments.has("-n", "--dry-run"):
        return ""
    push = Push(step, branches_before(step))
    names = [
        (pushed.branch or pushed.ref).replace(ANY_NAME, "...")
        + (" (deleted)" if not pushed.source else " (forced)" if pushed.is_forced or pushed.has_lease else "")
        for pushed in push.refs
    ]
    return f"{short_list(names)} on {push.remote}" if names else ""


def tell_what_happened(workspace: Workspace, ended: EndedCall, session: Session, notes: Notes) -> None:
    folder, name = session.folder / _FOLDER, f"{ended.step.number}.json"
    start = cast(_Start, folder.read_or_empty(name))
    if not start:
        return
    folder.remove(name)
    if ended.ran is False:
        return
    if start["pushes"]:
        _list_pushes(workspace, ended, session, notes, start["pushes"])
    # Without snapshots hdr cannot tell an agent's work from a person's.
    if ended.changes.snapshot_status in ("complete", "partial"):
        for old, new in commits_logged(workspace.require_tree().git_dir, start["log_size"]):
            _name_persons_work(workspace, ended.step, session, notes, old, new)


def _list_pushes(
    workspace: Workspace, ended: EndedCall, session: Session, notes: Notes, pushes: list[str]
) -> None:
    from hdr.checks.notify import notify
    from hdr.state.notices import Notice

    result, number = ended.result, ended.step.number
    has_succeeded = result and not (result.failed or result.exit_status or result.still_running)
    for push in pushes:
        doubt = (
            "" if has_succeeded else " The call failed or its end was not seen, so check whether it arrived."
        )
        message = f"The agent pushed to {push}.{doubt}"
        notify(
            workspace,
            session,
            notes,
            Notice("git.push", f"{push}, step {number}", "A push", message, step=number),
        )


def _name_persons_work(
    workspace: Workspace, step: Step, session: Session, notes: Notes, old: str, new: str
) -> None:
    from hdr.snapshots.file_history import holding_persons_work

    tree = workspace.require_tree()
    changed = tree.changed_paths(old, new) if old.strip("0") else list(tree.commit_files(new))
    paths = sorted(holding_persons_work(workspace, session, changed))
    if not (paths := paths and _with_new_content(tree, paths, new)):
        return
    from hdr.checks.notify import notify
    from hdr.state.notices import Notice

    commit, names = new[:7], short_list(paths, _MAX_NAMED)
    notice = Notice(
        "git.commit-took-work",
        f"commit {commit}",
        "A commit took along uncommitted work",
        f"Commit {commit} holds uncommitted work that was not the agent's: {names}.",
        for_agent=(
            f"hdr: commit {commit} took along uncommitted work that you did not write: {names}."
            " Unless the user asked for that, take it out before you push: `git reset --soft HEAD~1`,"
            " then `git restore --staged FILE`, and commit again."
        ),
        paths=paths[:_MAX_PATHS],
        step=step.number,
    )
    notify(workspace, session, notes, notice)


def _with_new_content(tree: WorkTree, paths: list[str], commit: str) -> list[str]:
    """Leaves out submodules, what `git rm --cached` untracked, and what `git reset` took out of a commit."""
    stored = tree.commit_files(commit, paths)
    paths = [
        path
        for path in paths
        if not (stored[path].is_submodule if path in stored else os.path.lexists(f"{tree.root}/{path}"))
    ]
    if not (undone := tree.commit_of("ORIG_HEAD")) or undone == commit:
        return paths
    differing = set(tree.changed_paths(undone, commit))
    return [path for path in paths if path in differing]
