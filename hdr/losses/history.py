"""Finds the commits and stashes that would become unreachable."""

from __future__ import annotations

from hdr.effects.model import NO_LOSS, DroppedRefs, DroppedStash, Loss
from hdr.repo import WorkTree
from hdr.shell.globs import matches
from hdr.util.paths import read_bytes
from hdr.util.text import pluralize, short_list
from hdr.workspace import Workspace

_MAX_COMPARED_FILES = 500
_MAX_COMPARED_COMMITS = 300
_MAX_EXAMINED_REFS = 20
_MAIN_BRANCHES = ("refs/heads/main", "refs/heads/master")


def loss_of_refs(dropped: DroppedRefs | DroppedStash, detail: str, workspace: Workspace) -> Loss:
    root = dropped.root
    if root is None:
        return Loss("unknown", (), detail)
    if not root:
        return NO_LOSS
    tree = workspace.tree_at(root)
    if isinstance(dropped, DroppedStash):
        return _loss_of_stash(dropped, detail, tree)
    return _loss_of_branches(dropped, tree)


def _loss_of_stash(dropped: DroppedStash, detail: str, tree: WorkTree) -> Loss:
    lost = Loss("history", (), detail)
    if dropped.after_push and tree.status().entries:
        return lost
    if (dropped.after_push and dropped.is_pushed_entry) or not _refs(tree, "refs/stash"):
        return NO_LOSS
    name = dropped.name
    stash = name and tree.commit_of(f"stash@{{{name}}}" if name.isdecimal() else name)
    if not stash:
        return NO_LOSS if name else lost
    # A stash whose every change is in HEAD, as after `git stash apply` and a commit, holds nothing more.
    changed = tree.changed_paths(f"{stash}^", stash)
    missing = set(tree.changed_paths("HEAD", stash))
    if missing.intersection(changed) and not _is_applied_on_disk(tree, stash, changed):
        return lost
    untracked = tree.commit_of(f"{stash}^3")  # the third parent, which `git stash -u` adds
    if not untracked:
        return NO_LOSS
    names = tree.git("ls-tree", "-rz", "--name-only", untracked).decode(errors="surrogateescape").split("\0")
    return NO_LOSS if _is_applied_on_disk(tree, untracked, names[:-1]) else lost


def _is_applied_on_disk(tree: WorkTree, commit: str, names: list[str]) -> bool:
    """Whether the files hold a commit's changes, as after `git stash apply` and any edits since."""
    if len(names) > _MAX_COMPARED_FILES:
        return False
    blobs = tree.blobs([f"{revision}:{name}" for name in names for revision in (f"{commit}^", commit)])
    versions = {name: (blobs[f"{commit}^:{name}"], blobs[f"{commit}:{name}"]) for name in names}
    try:
        return all(_holds_change(*versions[name], read_bytes(f"{tree.root}/{name}")) for name in names)
    except OSError:
        return False


def _holds_change(old: bytes | None, new: bytes | None, current: bytes | None) -> bool:
    """Whether `current` has each line that the change adds, and lacks each one that it removes."""
    if current == new:
        return True
    if new is None or current is None or b"\0" in new or b"\n>>>>>>> " in current:
        return False
    from collections import Counter

    before, after, now = [Counter((text or b"").splitlines()) for text in (old, new, current)]
    added, removed = after - before, before - after
    has_added = all(now[line] >= after[line] for line in added)
    return bool(added or removed) and has_added and all(now[line] <= after[line] for line in removed)


def _refs(tree: WorkTree, *patterns: str) -> list[str]:
    return tree.git("for-each-ref", "--format=%(refname)", *patterns).decode(errors="surrogateescape").split()


def _loss_of_branches(dropped: DroppedRefs, tree: WorkTree) -> Loss:
    patterns = dropped.patterns
    existing = [ref for ref in _refs(tree) if ref not in dropped.dropped_earlier or ref in patterns]
    removed = [ref for ref in existing if any(matches(pattern, ref) for pattern in patterns)]
    # An unknown name could be any branch, but is unlikely to be the main one.
    removed = [ref for ref in removed if ref in patterns or ref not in _MAIN_BRANCHES]
    if "refs/stash" in removed:
        return Loss("history", (), "every stash")
    remaining = [ref for ref in existing if ref not in removed and ref != "refs/stash"]
    remaining += [commit for name in dropped.kept if (commit := tree.commit_of(name))]
    if not _count_unique_commits(tree, removed, remaining):
        return NO_LOSS
    unmerged = []
    for ref in removed[:_MAX_EXAMINED_REFS]:
        commits = _count_unique_commits(tree, [ref], remaining)
        if commits and not _is_merged_as_copy(tree, ref, remaining):
            unmerged.append(f"{ref.split('/', 2)[-1]} ({pluralize(commits, 'commit')} found nowhere else)")
    if not unmerged and _count_unique_commits(tree, removed[_MAX_EXAMINED_REFS:], remaining):
        unmerged.append("commits found nowhere else")
    return Loss("history", (), short_list(unmerged, 2)) if unmerged else NO_LOSS


def _count_unique_commits(tree: WorkTree, refs: list[str], others: list[str]) -> int:
    """How many commits these refs hold and the others lack."""
    if not refs:
        return 0
    request = "\n".join([*refs, *["^" + other for other in others], ""])
    return int(tree.git("rev-list", "--count", "--stdin", stdin=request.encode(errors="surrogateescape")))


def _is_merged_as_copy(tree: WorkTree, ref: str, remaining: list[str]) -> bool:
    """Whether a squash or a rebase has put the branch's changes on the default branch or the current one."""
    from hdr.effects.git.branches import BranchState

    branch = tree.branch()
    names = [branch, *BranchState(tree, branch).default_branches()]
    targets = [each for each in remaining if each.startswith("refs/") and _branch_name(each) in names]
    commits = {
        tree.commit_of(target) for target in (targets if branch or ref == "HEAD" else [*targets, "HEAD"])
    }
    return any(_holds_changes(tree, target, ref) for target in commits if target)


def _branch_name(ref: str) -> str:
    return ref.split("/", 3)[-1] if ref.startswith("refs/remotes/") else ref.removeprefix("refs/heads/")


def _holds_changes(tree: WorkTree, target: str, ref: str) -> bool:
    base, tip = tree.merge_base(target, ref), tree.commit_of(ref)
    changed = tree.changed_paths(base, ref) if base else []
    if not changed:
        return False
    if not set(tree.changed_paths(target, ref)).intersection(changed):
        return True
    # The target has changed those files again, so look for the same patch among its commits.
    paths = [f":(literal){path}" for path in changed[:_MAX_COMPARED_FILES]]
    commits = tree.git("rev-list", "--no-merges", "--reverse", f"{base}..{target}", "--", *paths).split()
    theirs = _patch_ids(tree, commits[:_MAX_COMPARED_COMMITS])
    if theirs & _patch_ids(tree, [f"{tip} {base}".encode()]):
        return True
    own = _patch_ids(tree, tree.git("rev-list", "--no-merges", f"{target}..{ref}").split())
    return bool(own) and own <= theirs


def _patch_ids(tree: WorkTree, commits: list[bytes]) -> set[bytes]:
    """Each is a commit, which may be followed by another to compare it with in place of its parent."""
    request = b"\n".join([*commits, b""])
    patches = tree.git("diff-tree", "--stdin", "-p", "-U0", "--full-index", stdin=request)
    return set(tree.git("patch-id", "--stable", stdin=patches).split()[::2])


def loss_of_detached_head(tree: WorkTree) -> Loss | None:
    """The commits that only a linked work tree's HEAD holds. Its reflog goes with it."""
    if tree.branch() or not tree.commit_of("HEAD"):
        return None
    refs = _refs(tree)
    commits = _count_unique_commits(tree, ["HEAD"], refs)
    if not commits or _is_merged_as_copy(tree, "HEAD", refs):
        return None
    return Loss("history", [tree.root], f"it holds {pluralize(commits, 'commit')} that no branch has")


def loss_of_repository(root: str, workspace: Workspace) -> Loss:
    """The loss from removing a whole repository: the commits that none of its remotes has."""
    tree = workspace.tree_at(root)
    local = _refs(tree, "refs/heads", "refs/stash")
    if commits := _count_unique_commits(tree, local, _refs(tree, "refs/remotes")):
        return Loss("history", [root], f"it holds {pluralize(commits, 'commit')} that no remote has")
    return NO_LOSS
