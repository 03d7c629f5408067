"""A guarded file that differs from its accepted version, and whether Git made that change."""

from __future__ import annotations

import os

from hdr.checks.guarded.baseline import (
    ABSENT,
    VIA_LINK,
    Baseline,
    FileState,
    digest_of,
    is_regular_file,
    mode_of,
    version_of_blob,
)
from hdr.checks.guarded.guarded_paths import absolute_path
from hdr.repo import LFS_POINTER, WorkTree
from hdr.state.baseline_files import BrokenRule, OpenFinding, SuspectCall
from hdr.state.home import digest
from hdr.state.session import MAX_IDLE_SECONDS
from hdr.util.hints import TYPE_CHECKING, Literal, Sequence
from hdr.workspace import Workspace
from hdr.worktree.blobs import Blob, blob_contents, blob_ids_on_disk, blobs_at
from hdr.worktree.changes import Origin
from hdr.worktree.movement import GitSources

if TYPE_CHECKING:
    from hdr.gate.verdict import Hit

# Why a rule does not apply to a call's change: a waiver, a person's approval, or its `unless_command`.
Exemption = Literal["waiver", "approval", "command"]
VersionAndContent = tuple[str, bytes | None]

_CONFLICT_MARKERS, _CONFLICT_DIVIDER = (b"<<<<<<< ", b"||||||| ", b">>>>>>> "), b"======="


class GuardedChange:
    """A change on disk or in a commit. Contents are read on demand: a checkout can change thousands."""

    def __init__(
        self, baseline: Baseline, path: str, new_version: str, changed_at: float, signature: str = ""
    ) -> None:
        self._copies, self._workspace = baseline.copies, baseline.workspace
        self.path, self.absolute = path, absolute_path(baseline.workspace, path)
        self.old_version, self.new_version = baseline.versions.get(path, ABSENT), new_version
        self.signature = signature  # for a change on disk
        self.committed_content: bytes | None = None  # for a change in a commit
        calls = [(s, until) for s, until in baseline.running_steps if s.opaque or s.has_target(self.absolute)]
        self.possible_authors = [step for step, until in calls if changed_at <= until]
        # These may have crashed, or may still be running.
        self.overdue_calls = [
            s for s, until in calls if s.number and 0 < changed_at - until < MAX_IDLE_SECONDS
        ]
        # The rules that match, strictest first. `rejudge` sets them.
        self.forbidding: list[Hit] = []  # the gate would have asked or denied
        self.warnings: list[Hit] = []
        self.exemptions: dict[str, Exemption] = {}  # by the rule's id
        self.origin: Origin = "unknown"  # `attribution` sets it when it accepts the change

    @property
    def rule_ids(self) -> list[str]:
        return [hit.rule.id for hit in self.forbidding + self.warnings] + list(self.exemptions)

    @property
    def is_undecided(self) -> bool:
        """Whether it is forbidden to a call, and was accepted although one may have made it."""
        return self.origin == "unknown" and bool(self.forbidding and self.overdue_calls)

    @property
    def suspect_calls(self) -> list[SuspectCall]:
        return [(step.session, step.number, step.label) for step in self.possible_authors]

    @property
    def broken_rules(self) -> list[BrokenRule]:
        return [
            {
                "id": hit.rule.id,
                "source": hit.rule.source,
                "reason": hit.rule.reason,
                "detail": hit.effect.detail,
                "needs_call": bool(hit.rule.command or hit.rule.flags or hit.rule.tool),
            }
            for hit in self.forbidding
        ]

    def as_finding(self, rules: list[BrokenRule], suspects: list[SuspectCall]) -> OpenFinding:
        return {
            "objections": rules,
            "suspects": suspects,
            "accepted": self.old_version,
            "seen": self.new_version,
            "told": [],
            "blocked": [],
        }

    @property
    def old_content(self) -> bytes | None:
        """None if there was no file, or hdr has no copy of it."""
        return None if self.old_version == ABSENT else self._copies.get(self.old_version)

    @property
    def new_content(self) -> bytes | None:
        """None if there is no file, or it is too large, or it has changed again."""
        if self.new_version == ABSENT:
            return None
        if self.committed_content is not None:
            return self.committed_content
        follow = mode_of(self.new_version) == VIA_LINK
        content = FileState(self.absolute, follow_symlink=follow, previous=self.new_version).content
        return content if content is not None and digest(content) == digest_of(self.new_version) else None

    @property
    def kind(self) -> str:
        if self.old_version == ABSENT:
            return "added"
        return "deleted" if self.new_version == ABSENT else "modified"

    @property
    def changes_only_mode(self) -> bool:
        return digest_of(self.old_version) == digest_of(self.new_version)

    def name_in_git(self) -> str:
        """The path under which Git holds the content: for a file read through a symlink, its target."""
        is_via_link = mode_of(self.new_version) == VIA_LINK
        return self._workspace.relative(os.path.realpath(self.absolute)) if is_via_link else self.path

    def as_checked_out(self, blob: Blob, content: bytes | None) -> VersionAndContent | None:
        """What a checkout of a blob would put in the file's place, or None if hdr cannot tell."""
        if blob is None:
            return ABSENT, None
        if content is None or content.startswith(LFS_POINTER):
            return None
        if b"\r\n" in (self.old_content or b"") and b"\r" not in content:
            content = content.replace(b"\n", b"\r\n")
        return version_of_blob(blob, content), content


class GitChanges:
    """Whether Git made some changes, judged by what the commits and stashes in `sources` hold."""

    def __init__(self, workspace: Workspace, sources: GitSources, changes: Sequence[GuardedChange]) -> None:
        tree, self._sources = workspace.require_tree(), sources
        self.head = sources.checked_out or sources.old_head
        self.revisions = [self.head, *sources.merged, *sources.stashes]  # where a change can come from
        self._names = {change.path: change.name_in_git() for change in changes}
        names = [name for name in self._names.values() if not name.startswith("/")]
        # The blobs, by name: before HEAD moved, after it moved, and from each merged commit or stash.
        self._old = blobs_at(tree, sources.old_head, names)
        self._new = blobs_at(tree, sources.checked_out, names) if sources.checked_out else self._old
        self._merged: dict[str, list[Blob]] = {}
        for base, revision in _merged_revisions(tree, sources):
            theirs, before = blobs_at(tree, revision, names), blobs_at(tree, base, names)
            for name in names:
                if theirs.get(name) != before.get(name):
                    self._merged.setdefault(name, []).append(theirs.get(name))

        checked_out = {name for name in self._names.values() if sources.sparse_changed or self._differs(name)}
        affected = [name for name in names if name in checked_out or name in self._merged]
        blobs = [side.get(name) for name in affected for side in (self._old, self._new)]
        self._contents = blob_contents(tree, blobs + [b for each in self._merged.values() for b in each])
        # A file that is not byte for byte the commit's may still equal it after Git's filters.
        to_hash = [
            self._names[change.path]
            for change in changes
            if self._names[change.path] in checked_out and not self._is_identical_to_commit(change)
            if change.committed_content is None and is_regular_file(change.new_version)
        ]
        self._ids_on_disk = blob_ids_on_disk(tree, to_hash)
        self._index_flags = tree.flagged_files() if sources.sparse_changed else {}

    def is_checkout(self, change: GuardedChange) -> bool:
        """Whether HEAD moved to a commit that changes the file to exactly this."""
        return self._differs(self._names[change.path]) and self._equals_commit(change)

    def is_sparse_checkout(self, change: GuardedChange) -> bool:
        """Whether a sparse checkout removed an unedited file, or brought one back."""
        name = self._names[change.path]
        if not self._sources.sparse_changed or name not in self._new:
            return False
        if change.kind == "deleted":
            is_left_out = self._index_flags.get(name) in ("S", "s")  # the skip-worktree flag
            return is_left_out and self._was_unedited(change)
        return change.kind == "added" and self._equals_commit(change)

    def is_merge(self, change: GuardedChange) -> bool:
        """Whether the file is a merge, perhaps with conflicts, of what it held and what Git brought."""
        name = self._names[change.path]
        if name not in self._merged and not self._differs(name):
            return False
        sides = [self._contents[blob] for blob in (self._new.get(name), *self._merged.get(name, []))]
        if not self._was_unedited(change):
            sides.append(change.old_content)
        content = change.new_content
        return (content is not None or change.new_version == ABSENT) and is_merge_of(content, sides)

    def may_come_from_stash(self, change: GuardedChange) -> bool:
        return bool(self._sources.stashes) and self._names[change.path] in self._merged

    def left_by_checkout(self, change: GuardedChange) -> VersionAndContent | None:
        """What HEAD's move left in the file, before something else changed it."""
        name = self._names.get(change.path)
        if name is None or not self._differs(name) or not self._was_unedited(change):
            return None
        blob = self._new.get(name)
        return change.as_checked_out(blob, self._contents[blob])

    def _differs(self, name: str) -> bool:
        """Whether HEAD's move changed the file."""
        return self._new.get(name) != self._old.get(name)

    def _is_identical_to_commit(self, change: GuardedChange) -> bool:
        blob = self._new.get(self._names[change.path])
        if blob is None:
            return change.new_version == ABSENT
        content = self._contents[blob]
        return content is not None and digest(content) == digest_of(change.new_version)

    def _equals_commit(self, change: GuardedChange) -> bool:
        name = self._names[change.path]
        blob = self._new.get(name)
        return bool(blob and self._ids_on_disk.get(name) == blob.id) or self._is_identical_to_commit(change)

    def _was_unedited(self, change: GuardedChange) -> bool:
        """Whether the accepted content is that of the old HEAD, apart from line endings."""
        committed, accepted = self._contents[self._old.get(self._names[change.path])], change.old_content
        return committed in (accepted, accepted and accepted.replace(b"\r\n", b"\n"))


def is_merge_of(content: bytes | None, sides: Sequence[bytes | None]) -> bool:
    """Whether it has every line that all sides have, and otherwise only their lines and conflict markers."""
    if content is None or content in sides:
        return content in sides
    lines, in_common_ancestor = set(), False
    for line in content.splitlines():
        if line.startswith(_CONFLICT_MARKERS) or line == _CONFLICT_DIVIDER:
            in_common_ancestor = line.startswith(b"|")
        elif not in_common_ancestor:
            lines.add(line)
    lines_of_sides = [set((side or b"").splitlines()) for side in sides]
    common = set.intersection(*lines_of_sides) - {_CONFLICT_DIVIDER}
    return len(set(sides)) > 1 and common <= lines <= set.union(*lines_of_sides)


def _merged_revisions(tree: WorkTree, sources: GitSources) -> list[tuple[str, str]]:
    """Pairs of a base and a revision whose difference Git may have applied to the files."""
    # The third parent of a stash holds its untracked files.
    pairs = [(f"{stash}^1", stash) for stash in set(sources.stashes)]
    pairs += [("", f"{stash}^3") for stash in set(sources.stashes)]
    for commit in set(sources.merged):
        merge_base = tree.merge_base(sources.old_head or commit, commit)
        pairs += [(merge_base, commit), (f"{commit}^1", commit)]  # a merge; a cherry-pick
    return pairs
