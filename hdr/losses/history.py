"""Commits and stashes that would be left with no name."""

from __future__ import annotations

from hdr.effects.model import DroppedStash, Loss
from hdr.losses.survey import survey_of
from hdr.shell.globs import matches
from hdr.util.paths import read_bytes
from hdr.util.text import pluralize, short_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.model import DroppedRefs
    from hdr.repo import WorkTree
    from hdr.workspace import Workspace

_MOST_COMPARED = 500
_MOST_EXAMINED = 20
_TRUNKS = ("refs/heads/main", "refs/heads/master")


def loss_of_refs(dropped: DroppedRefs | DroppedStash, detail: str, workspace: Workspace) -> Loss:
    root = dropped.root
    if root is None:
        return Loss("unknown", (), detail)
    if not root:
        return Loss("nothing")
    tree = survey_of(root, workspace).tree
    if isinstance(dropped, DroppedStash):
        return _loss_of_stash(dropped, detail, tree)
    return _loss_of_named(tree, dropped.patterns, dropped.kept, dropped.dropped_earlier)


def _loss_of_stash(dropped: DroppedStash, detail: str, tree: WorkTree) -> Loss:
    lost = Loss("history", (), detail)
    if dropped.after_push and tree.status().entries:
        return lost
    if (dropped.after_push and dropped.is_pushed_entry) or not _refs(tree, "refs/stash"):
        return Loss("nothing")
    name = dropped.name
    stash = name and tree.commit_of(f"stash@{{{name}}}" if name.isdecimal() else name)
    if not stash:
        return Loss("nothing") if name else lost
    # A stash whose every change is in HEAD, as after `git stash apply` and a commit, holds nothing more.
    changed = tree.paths("diff-tree", "-r", "-z", "--name-only", f"{stash}^", stash)
    missing = set(tree.paths("diff-tree", "-r", "-z", "--name-only", "HEAD", stash))
    if missing.intersection(changed):
        missing = _missing_on_disk(tree, stash, changed)
    return lost if missing.intersection(changed) or tree.commit_of(f"{stash}^3") else Loss("nothing")


def _missing_on_disk(tree: WorkTree, stash: str, names: list[str]) -> set[str]:
    """The files that do not hold the stash's bytes. Straight after `git stash apply` there are none."""
    if len(names) > _MOST_COMPARED:
        return set(names)
    blobs = tree.blobs([f"{stash}:{name}" for name in names])
    try:
        return {name for name in names if blobs[f"{stash}:{name}"] != read_bytes(f"{tree.root}/{name}")}
    except OSError:
        return set(names)


def _refs(tree: WorkTree, *patterns: str) -> list[str]:
    return tree.git("for-each-ref", "--format=%(refname)", *patterns).decode(errors="surrogateescape").split()


def _loss_of_named(tree: WorkTree, patterns: Sequence[str], kept: Sequence[str], gone: Sequence[str]) -> Loss:
    every = [ref for ref in _refs(tree) if ref not in gone or ref in patterns]
    going = [ref for ref in every if any(matches(pattern, ref) for pattern in patterns)]
    # A name that is not known may be any branch, but hardly the trunk.
    going = [ref for ref in going if ref in patterns or ref not in _TRUNKS]
    if "refs/stash" in going:
        return Loss("history", (), "every stash")
    staying = [ref for ref in every if ref not in going and ref != "refs/stash"]
    staying += [commit for name in kept if (commit := tree.commit_of(name))]
    unmerged = []
    for ref in going[:_MOST_EXAMINED] if _only_in(tree, going, staying) else []:
        if (commits := _only_in(tree, [ref], staying)) and not _is_merged_by_content(tree, ref):
            unmerged.append(f"{ref.split('/', 2)[-1]} ({pluralize(commits, 'commit')} found nowhere else)")
    if not unmerged and going[_MOST_EXAMINED:] and _only_in(tree, going[_MOST_EXAMINED:], staying):
        unmerged.append("commits found nowhere else")
    return Loss("history", (), short_list(unmerged, 2)) if unmerged else Loss("nothing")


def _only_in(tree: WorkTree, refs: list[str], others: list[str]) -> int:
    """How many commits these refs hold and the others lack."""
    if not refs:
        return 0
    request = "\n".join([*refs, *["^" + other for other in others], ""])
    return int(tree.git("rev-list", "--count", "--stdin", stdin=request.encode(errors="surrogateescape")))


def _is_merged_by_content(tree: WorkTree, ref: str) -> bool:
    """A squash or rebase merge leaves the branch's commits behind, but HEAD has its version of each file."""
    base = tree.try_git("merge-base", "HEAD", ref)
    if not base or tree.try_git("symbolic-ref", "-q", "HEAD") == f"{ref}\n".encode(errors="surrogateescape"):
        return False
    changed = tree.paths("diff-tree", "-r", "-z", "--name-only", base.decode().strip(), ref)
    differing = set(tree.paths("diff-tree", "-r", "-z", "--name-only", "HEAD", ref))
    return bool(changed) and not differing.intersection(changed)


def loss_of_repository(root: str, workspace: Workspace) -> Loss:
    """A whole repository goes. That costs no history where its remotes hold every commit."""
    tree = survey_of(root, workspace).tree
    local = _refs(tree, "refs/heads", "refs/stash")
    if commits := _only_in(tree, local, _refs(tree, "refs/remotes")):
        return Loss("history", [root], f"it holds {pluralize(commits, 'commit')} that no remote has")
    return Loss("nothing")
