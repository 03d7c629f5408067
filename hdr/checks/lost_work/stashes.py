"""Tells the agent and the person of a stash that holds a person's work, until that work is back."""

from collections import Counter
from collections.abc import Sequence

from hdr.checks.lost_work.lines import lines_of, share_present
from hdr.checks.notify import close, notify
from hdr.checks.protocol import Notes
from hdr.repo import WorkTree
from hdr.state.notices import Notice, OpenNotices
from hdr.state.session import Session
from hdr.util.paths import read_bytes
from hdr.util.text import short_list
from hdr.workspace import Workspace
from hdr.worktree.calls import Step
from hdr.worktree.movement import git_subcommand, read_reflog

STASHED = "work.stashed"
_MAX_PATHS = 200


def new_stashes(tree: WorkTree, step: Step, paths: Sequence[str]) -> dict[str, list[str]]:
    """By the commit of each stash that a step made, those of the paths whose changes it holds."""
    stashes = {}
    for entry in read_reflog(tree, "refs/stash"):
        if entry.time >= int(step.started):
            held = set(tree.changed_paths(entry.parents[0], entry.commit))
            held.update(
                tree.commit_files(entry.parents[2]) if entry.parents[2:] else ()
            )  # the untracked ones
            if its_paths := [path for path in paths if path in held]:
                stashes[entry.commit] = its_paths
    return stashes


def tell_of_stash(
    workspace: Workspace, session: Session, notes: Notes, step: Step, commit: str, paths: Sequence[str]
) -> None:
    if all(notice.details["stash"] != commit for notice in OpenNotices(workspace.tree_state).all(STASHED)):
        name = _names(workspace.require_tree())[commit]
        notice = _notice(commit, name, paths[:_MAX_PATHS], step.number)
        notice.for_agent = (
            f"hdr: {name} now holds a person's uncommitted work ({short_list(paths)}). "
            f"Bring it back before you stop: `git stash pop {name}`."
        )
        notify(workspace, session, notes, notice)


def tell_of_dropped(workspace: Workspace, session: Session, notes: Notes, step: Step, log: bytes) -> None:
    """Name the stashes of the earlier `log` that a program has dropped without applying them."""
    if "stash" in map(git_subcommand, step.runs):
        return  # the gate has judged that
    tree = workspace.require_tree()
    known = {
        *_names(tree),
        *[each.details["stash"] for each in OpenNotices(workspace.tree_state).all(STASHED)],
    }
    for commit in [word.decode() for line in log.splitlines() for word in line.split()[1:2]]:
        if commit in known or not tree.commit_of(commit):
            continue
        paths = list(tree.changed_paths(f"{commit}^1", commit))
        paths += tree.commit_files(f"{commit}^3") if tree.commit_of(f"{commit}^3") else ()
        if not _is_in_work_tree(tree, commit, paths[:_MAX_PATHS]):
            notice = _notice(commit, "", paths[:_MAX_PATHS], step.number)
            notice.title, notice.before_stop = "A stash was dropped", ""
            notice.message = f"Step {step.number} dropped a stash with changes to {short_list(paths)}."
            store = ["git", "stash", "store", "-m", "restored", commit[:12]]
            notice.for_agent = (
                f"hdr: {notice.message} Unless the user asked for this, put it back with `{' '.join(store)}`."
            )
            notice.commands = [{"words": store, "effect": "put it back"}]
            notice.details["is_from_before"] = True
            notify(workspace, session, notes, notice)


def update_notices(workspace: Workspace, session: Session, notes: Notes, ended: Step | None) -> bool:
    """Close or reword the session's notices of stashes, and return whether any is still open.

    A stash that has left the list is settled, unless a program in the `ended` step dropped it past the gate.
    """
    tree, is_open = workspace.require_tree(), False
    names, is_unjudged = _names(tree), ended is not None and "stash" not in map(git_subcommand, ended.runs)
    for old in OpenNotices(workspace.tree_state).all(STASHED):
        if old.session != session.key or old.details.get("is_from_before"):
            continue
        commit, name = old.details["stash"], names.get(old.details["stash"], "")
        was_dropped = old.details["is_dropped"] or (is_unjudged and not name)
        if _is_in_work_tree(tree, commit, old.paths) or not (name or was_dropped):
            close(workspace, old, "cleared", notes)
            continue
        is_open, notice = True, _notice(commit, name, old.paths, old.step)
        notice.before_stop = old.before_stop and notice.before_stop
        if not name:
            notice.for_agent = f"hdr: {notice.message} Bring it back with `git stash apply {commit[:12]}`."
        notify(workspace, session, notes, notice)
    return is_open


def is_back(tree: WorkTree, notice: Notice) -> bool:
    commit = notice.details["stash"]
    if notice.details.get("is_from_before") and commit in _names(tree):
        return True
    is_removed_by_person = not notice.details["is_dropped"] and commit not in _names(tree)
    return is_removed_by_person or _is_in_work_tree(tree, commit, notice.paths)


def _names(tree: WorkTree) -> dict[str, str]:
    """By commit. A stash's name changes whenever another is made or removed."""
    commits = (tree.try_git("rev-list", "--walk-reflogs", "refs/stash", "--") or b"").decode().split()
    return {commit: f"stash@{{{number}}}" for number, commit in enumerate(commits)}


def _notice(commit: str, name: str, paths: Sequence[str], step: int | None) -> Notice:
    """`name` is empty for a stash that was dropped."""
    where = f"{name} ({commit[:12]})" if name else f"a stash that was then dropped ({commit[:12]})"
    command = f"git stash pop {name}" if name else f"git stash apply {commit[:12]}"
    return Notice(
        STASHED,
        f"{short_list(paths)}, in stash {commit[:12]}",
        "Uncommitted work is in a stash",
        f"Step {step} put uncommitted work in {where}, and it is not back in the work tree.",
        before_stop=(
            f"hdr: a person's uncommitted work ({short_list(paths)}) is still in {where}. "
            f"Bring it back with `{command}`. If it should stay there, tell the user where it is."
        ),
        needs_person=True,
        paths=list(paths),
        step=step,
        commands=[{"words": ["git", "stash", "apply", commit[:12]], "effect": "bring it back"}],
        details={"stash": commit, "is_dropped": not name},
    )


def _is_in_work_tree(tree: WorkTree, commit: str, paths: Sequence[str]) -> bool:
    """Whether each file has most of what the stash adds to it."""
    blobs = tree.blobs(f"{commit}{parent}:{path}" for parent in ("", "^1", "^3") for path in paths)
    for path in paths:
        stashed, base, untracked = [blobs[f"{commit}{parent}:{path}"] for parent in ("", "^1", "^3")]
        stashed = untracked if stashed is None else stashed
        now = read_bytes(f"{tree.root}/{path}")
        if now == stashed:
            continue
        if now is None or now == base:
            return False
        base_lines = Counter(lines_of(base) or ())
        added = Counter(lines_of(stashed) or ()) - base_lines
        if share_present(added.elements(), Counter(lines_of(now) or ()) - base_lines) < 0.5:
            return False
    return True
