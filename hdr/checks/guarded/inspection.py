"""What a new commit or stash holds that the gate would have stopped."""

from __future__ import annotations

import time

from hdr.checks.guarded.alteration import Alteration
from hdr.checks.guarded.contents import ABSENT, digest_of, is_same, mode_of, version_in_git
from hdr.checks.guarded.revisions import changed_between, contents_of, ids_on_disk, is_merge_of
from hdr.policy.sources import PROJECT_FILE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.checks.guarded.compare import Comparison
    from hdr.checks.guarded.revisions import Blob
    from hdr.checks.guarded.taints import Taints
    from hdr.worktree.movement import Movement


def inspect_commits(comparison: Comparison, movement: Movement, taints: Taints, altered: set[str]) -> None:
    """`altered` are the paths that differ from the baseline on disk."""
    ledger, tree = comparison.ledger, comparison.workspace.require_tree()
    if not (comparison.authors or ledger.findings or ledger.rejected):
        return
    commits = [(base, commit, comparison.guards.covers) for base, commit in movement.new_commits]
    # Another work tree answers for its own files. Only the policy is too weighty to leave to it.
    commits += [
        (base, commit, lambda path: path == PROJECT_FILE) for base, commit in movement.new_commits_elsewhere
    ]
    for base, commit, counts in commits:
        sides = {path: blobs for path, blobs in changed_between(tree, base, commit).items() if counts(path)}
        for path in _as_accepted(comparison, movement, {p: sides[p][1] for p in sides.keys() - altered}):
            del sides[path]
        if changes := _unaccepted(comparison, taints, commit, sides):
            _judge(comparison, movement, taints, base, commit, changes)


def _as_accepted(comparison: Comparison, movement: Movement, blobs: dict[str, Blob | None]) -> list[str]:
    """The paths that were committed as they are accepted, whatever Git's filters made of their bytes."""
    modes = {path: mode_of(comparison.ledger.versions.get(path, ABSENT)) for path in blobs}
    regular = [path for path, blob in blobs.items() if blob and modes[path].isdigit()]
    ids = ids_on_disk(comparison.workspace.require_tree(), regular)
    found = []
    for path, blob in blobs.items():
        if blob is None:
            # `git rm --cached` leaves the file as it is.
            is_accepted = not movement.checked_out and path not in comparison.ledger.rejected
        else:
            is_accepted = ids.get(path) == blob[1] or (modes[path], blob[0]) == ("via", "120000")
        found += [path] * is_accepted
    return found


def _unaccepted(
    comparison: Comparison, taints: Taints, commit: str, sides: dict[str, tuple[Blob | None, Blob | None]]
) -> list[Alteration]:
    """The commit's own changes. One that is known as a finding is remembered at once."""
    workspace, ledger = comparison.workspace, comparison.ledger
    contents = contents_of(workspace.require_tree(), [blob for pair in sides.values() for blob in pair])
    known, changes = ledger.rejected | ledger.findings, []
    for path, (old, new) in sides.items():
        before, content = ledger.versions.get(path, ABSENT), contents[new]
        after = version_in_git(new[0] if new else "", content)
        authors = comparison.authors_of(path, time.time())
        change = Alteration(workspace, ledger.copies, path, before, after, authors, content=content or b"")
        if is_same(before, after) or change.keeps_content:
            continue
        accepted = change.old
        # A person may have staged only a part of their edit.
        is_part = bool(content and accepted) and is_merge_of(content, [contents[old], accepted])
        if path in known and digest_of(known[path]["seen"]) == digest_of(after):
            taints.add(commit, change, known[path]["objections"], known[path]["suspects"])
        elif not is_part and (authors or path in ledger.findings):
            changes.append(change)
    return changes


def _judge(
    comparison: Comparison,
    movement: Movement,
    taints: Taints,
    base: str,
    commit: str,
    changes: list[Alteration],
) -> None:
    from hdr.checks.guarded.arrivals import Arrivals
    from hdr.checks.guarded.blame import rulings_on

    rulings = rulings_on(comparison, changes)
    if stopped := [change for change in changes if rulings[change.path].stops]:
        merges = Arrivals(comparison.workspace, movement.sources_of_commit_on(base), stopped)
        for change in stopped:
            if not merges.is_merged(change):
                taints.add(commit, change, rulings[change.path].objections, change.suspects)
