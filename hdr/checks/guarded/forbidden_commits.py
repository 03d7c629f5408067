"""Forbidden commits: the commits and stashes that hold a change which the gate would have stopped.

hdr remembers them for the whole repository. Otherwise a commit on a side branch, followed by a merge or by
a new linked work tree, would turn any forbidden change into one that Git made.
"""

from __future__ import annotations

import os
import time

from hdr.checks.guarded.baseline import (
    ABSENT,
    VIA_LINK,
    Baseline,
    digest_of,
    is_regular_file,
    mode_of,
    version_of_blob,
)
from hdr.checks.guarded.file_change import GitChanges, GuardedChange, VersionAndContent, is_merge_of
from hdr.policy.active import acceptance_of
from hdr.policy.sources import MISSING, PROJECT_FILE, read_extended, read_sources, with_policy_text
from hdr.state.baseline_files import BrokenRule, SuspectCall, Violation
from hdr.state.home import digest
from hdr.util.hints import Callable, Sequence, TypedDict
from hdr.workspace import Workspace
from hdr.worktree.blobs import (
    Blob,
    blob_contents,
    blob_ids_on_disk,
    blobs_at,
    changed_blobs,
    latest_commits_of,
)
from hdr.worktree.movement import Movement


class ForbiddenChange(TypedDict):
    """One forbidden change to one file in one commit, as tainted.json stores it."""

    path: str
    commit: str  # the digest of its author's time and its subject, which survive a rebase or cherry-pick
    content: str  # the digest of the file's content; empty for a deleted file
    lines: tuple[list[str], list[str]]  # the digests of the added and of the removed lines, if few
    finding: Violation


_DOCUMENT = "tainted.json"
_MAX_CHANGES = 2000
_MAX_LINES = 200
_MAX_HISTORY = 5000


class ForbiddenCommits:
    def __init__(self, workspace: Workspace) -> None:
        self._tree = workspace.require_tree()
        self._folder = workspace.state.repository(self._tree.common_dir)
        self._stored = self._read()
        self._unsaved: list[ForbiddenChange] = []
        self._histories: dict[tuple[str, ...], set[str]] = {}

    @property
    def paths(self) -> set[str]:
        return {forbidden["path"] for forbidden in self._stored + self._unsaved}

    def add(
        self, commit: str, change: GuardedChange, rules: list[BrokenRule], calls: list[SuspectCall]
    ) -> None:
        (identity,) = self._history("-1", commit)
        old, new = _line_digests(change.old_content), _line_digests(change.new_content)
        self._unsaved.append(
            {
                "path": change.path,
                "commit": identity,
                "content": _content_digest(change.new_content),
                "lines": (sorted(new - old), sorted(old - new)) if len(old ^ new) <= _MAX_LINES else ([], []),
                "finding": {"objections": rules, "suspects": calls},
            }
        )

    def violation_in(self, path: str, content: bytes | None, revisions: Sequence[str]) -> Violation | None:
        """The newest forbidden change that the content contains, of those in the history of the revisions."""
        history = (f"-{_MAX_HISTORY}", *filter(None, revisions))
        for forbidden in reversed(self._stored + self._unsaved):
            is_contained = forbidden["path"] == path and _contains(content, forbidden)
            if is_contained and forbidden["commit"] in self._history(*history):
                return forbidden["finding"]
        return None

    def last_allowed_version(self, change: GuardedChange, head: str) -> VersionAndContent | None:
        """The changed file as it was on the branch of `head` before the forbidden change."""
        name = change.name_in_git()
        for commit in latest_commits_of(self._tree, name, "--first-parent", head):
            blob = blobs_at(self._tree, f"{commit}^", [name]).get(name)
            content = blob_contents(self._tree, [blob])[blob]
            if not self.violation_in(change.path, content, [f"{commit}^"]):
                return change.as_checked_out(blob, content)
        return None

    def save(self) -> None:
        if self._unsaved:
            with self._folder.lock():
                self._write((self._read() + self._unsaved)[-_MAX_CHANGES:])

    def forget(self, is_accepted: Callable[[str], bool]) -> dict[str, Violation]:
        """Remove the changes to accepted paths, and return their violations by path."""
        removed = {each["path"]: each["finding"] for each in self._stored if is_accepted(each["path"])}
        if removed:
            with self._folder.lock():
                self._write([forbidden for forbidden in self._read() if not is_accepted(forbidden["path"])])
        return removed

    def _read(self) -> list[ForbiddenChange]:
        return list(self._folder.read_or_empty(_DOCUMENT).get("taints", []))

    def _write(self, changes: list[ForbiddenChange]) -> None:
        self._folder.write(_DOCUMENT, {"taints": changes})
        self._stored, self._unsaved = changes, []

    def _history(self, *arguments: str) -> set[str]:
        """The commits that `git log` lists, each as `ForbiddenChange` identifies it."""
        if arguments not in self._histories:
            options = ("--no-show-signature", "--format=%at %s", "--ignore-missing")
            listing = self._tree.git("log", *options, *arguments, "--")
            self._histories[arguments] = {digest(line)[:24] for line in listing.split(b"\n") if line}
        return self._histories[arguments]


def _line_digests(content: bytes | None) -> set[str]:
    return {digest(line)[:12] for line in set((content or b"").splitlines())}


def _content_digest(content: bytes | None) -> str:
    return "" if content is None else digest(content.replace(b"\r\n", b"\n"))


def _contains(content: bytes | None, forbidden: ForbiddenChange) -> bool:
    """Whether it is the forbidden content, or has all of its added lines and none of its removed ones."""
    if _content_digest(content) == forbidden["content"]:
        return True
    added, removed = forbidden["lines"]
    if content is None or not forbidden["content"] or not (added or removed):
        return False
    lines = _line_digests(content)
    return lines.issuperset(added) and lines.isdisjoint(removed)


class NewCommitScan:
    """Looks for forbidden changes in the commits and stashes that were made since the last comparison."""

    def __init__(self, baseline: Baseline, movement: Movement, forbidden: ForbiddenCommits) -> None:
        self._baseline, self._movement, self._forbidden = baseline, movement, forbidden
        self._tree = baseline.workspace.require_tree()

    def run(self, changed_on_disk: set[str]) -> None:
        if not (self._baseline.running_steps or self._baseline.findings or self._baseline.closed_findings):
            return
        for base, commit in self._movement.new_commits:
            self._scan(base, commit, self._baseline.guarded.covers, changed_on_disk)
        # Another work tree has its own baseline, so only the policy is checked there.
        for base, commit in self._movement.new_commits_elsewhere:
            policy_files = (PROJECT_FILE, *self._baseline.guarded.policy.extended_files)
            self._scan(base, commit, policy_files.__contains__, changed_on_disk)

    def _scan(self, base: str, commit: str, covers: Callable[[str], bool], changed_on_disk: set[str]) -> None:
        blobs = {path: pair for path, pair in changed_blobs(self._tree, base, commit).items() if covers(path)}
        unchanged_on_disk = {path: new for path, (_, new) in blobs.items() if path not in changed_on_disk}
        for path in self._committed_as_accepted(unchanged_on_disk):
            del blobs[path]
        contents = blob_contents(self._tree, [blob for pair in blobs.values() for blob in pair])
        known, to_judge = self._baseline.closed_findings | self._baseline.findings, []
        for path, (old, new) in blobs.items():
            version = version_of_blob(new, contents[new])
            change = GuardedChange(self._baseline, path, version, time.time())
            change.committed_content = contents[new] or b""
            if change.changes_only_mode:
                continue
            if path in known and digest_of(known[path]["seen"]) == digest_of(version):
                self._forbidden.add(commit, change, known[path]["objections"], known[path]["suspects"])
            elif change.possible_authors or path in self._baseline.findings:
                # A person may have staged only a part of an edit that hdr has accepted.
                sides = [contents[old], accepted := change.old_content]
                if not (contents[new] and accepted and is_merge_of(contents[new], sides)):
                    to_judge.append(change)
        if to_judge:
            self._judge(base, commit, to_judge)

    def _committed_as_accepted(self, blobs: dict[str, Blob]) -> list[str]:
        """The paths whose blob is the accepted file, after Git's filters."""
        versions = {path: self._baseline.versions.get(path, ABSENT) for path in blobs}
        regular = [path for path, blob in blobs.items() if blob and is_regular_file(versions[path])]
        ids, paths = blob_ids_on_disk(self._tree, regular), []
        for path, blob in blobs.items():
            if blob is None:
                # `git rm --cached` leaves the file as it is.
                if not self._movement.checked_out and path not in self._baseline.closed_findings:
                    paths.append(path)
            elif ids.get(path) == blob.id or (blob.is_symlink and mode_of(versions[path]) == VIA_LINK):
                paths.append(path)
        return paths

    def _judge(self, base: str, commit: str, changes: list[GuardedChange]) -> None:
        from hdr.checks.guarded.rejudge import judge_changes

        judge_changes(self._baseline, changes)
        if forbidden := [change for change in changes if change.forbidding]:
            git = GitChanges(self._baseline.workspace, self._movement.sources_of_commit_on(base), forbidden)
            for change in forbidden:
                if not git.is_merge(change):
                    self._forbidden.add(commit, change, change.broken_rules, change.suspect_calls)


def inherit_findings(baseline: Baseline) -> None:
    """Open a finding for each forbidden change in a new linked work tree, whose files were all accepted."""
    forbidden, head = ForbiddenCommits(baseline.workspace), baseline.git_position.get("head")
    if not head:
        return
    for path in sorted(forbidden.paths - baseline.findings.keys()):
        state = baseline.read_file(path)
        if not (violation := forbidden.violation_in(path, state.content, ["HEAD"])):
            continue
        change = GuardedChange(baseline, path, state.version, state.changed_at)
        change.old_version = ABSENT  # the new baseline has the forbidden file
        if earlier := forbidden.last_allowed_version(change, head):
            change.old_version, content = earlier
            baseline.set_version(path, change.old_version, content=content)
            baseline.findings[path] = change.as_finding(violation["objections"], violation["suspects"])
            if baseline.guarded.is_policy(path):
                _replace_in_accepted_policy(baseline.workspace, path, content)


def _replace_in_accepted_policy(workspace: Workspace, path: str, content: bytes | None) -> None:
    sources = read_sources(workspace)
    acceptance = acceptance_of(workspace, sources)
    policy, decisions, extended = acceptance.project() or sources.project_files
    if path.lower() == PROJECT_FILE:
        policy = content
    elif path.lower().endswith(".toml"):
        extended[path] = content or MISSING
    elif content is None:
        decisions.pop(os.path.basename(path), None)
    else:
        decisions[os.path.basename(path)] = content
    # The earlier text may extend files that the forbidden one does not.
    known = with_policy_text(workspace, sources, policy).extended | extended
    acceptance.keep_project((policy, decisions, read_extended(policy, known.get)))
    workspace.cached_policy = None
