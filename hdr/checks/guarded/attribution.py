"""Decides who made each change to a guarded file, and so whether it is accepted or becomes a finding."""

from __future__ import annotations

from hdr.checks.guarded.baseline import ABSENT, Baseline, is_same_version
from hdr.checks.guarded.file_change import GitChanges, GuardedChange, VersionAndContent
from hdr.checks.guarded.forbidden_commits import ForbiddenCommits, NewCommitScan
from hdr.repo import GitError
from hdr.state.baseline_files import BrokenRule, OpenFinding, SuspectCall
from hdr.util.hints import Iterable
from hdr.worktree.blobs import blob_contents, blobs_at
from hdr.worktree.changes import Origin, origin_of
from hdr.worktree.movement import Movement

_MAX_CLOSED_FINDINGS = _MAX_ADDED_BY_AGENTS = 100


class Attribution:
    """Applies the changes of one comparison to the baseline, and keeps the results for the messages."""

    def __init__(self, baseline: Baseline, movement: Movement | None) -> None:
        self._baseline, self._guarded, self._movement = baseline, baseline.guarded, movement
        self.forbidden: ForbiddenCommits | None = None  # None unless Git has done something
        self.opened: dict[str, OpenFinding] = {}  # by path
        self.closed: dict[str, OpenFinding] = {}
        self.accepted: list[GuardedChange] = []

    def run(self, changes: list[GuardedChange]) -> None:
        baseline, changed_paths = self._baseline, {change.path for change in changes}
        for path in baseline.findings.keys() - changed_paths:
            self._close_finding(path)
        for path in changed_paths:
            baseline.closed_findings.pop(path, None)
            baseline.removed_hooks.pop(path, None)
        # A decision can come to hold again through another file, so its findings are always judged again.
        changes = [c for c in changes if not self._is_known_finding(c) or self._guarded.decisions_on(c.path)]
        self._judge(changes)

        if git := self._ask_git([change for change in changes if change.rule_ids], changed_paths):
            changes = [change for change in changes if not self._handle_if_made_by_git(git, change)]
            # After a pull and an edit, the edit is what differs from the pulled file.
            self._judge([change for change in changes if self._accept_checkout(git, change)])

        for change in changes:
            if change.path in baseline.findings:
                self._update_finding(change)
            else:
                self._handle_new_change(change)
        update_decision_status(baseline, changed_paths)

    def _is_known_finding(self, change: GuardedChange) -> bool:
        finding = self._baseline.findings.get(change.path)
        return finding is not None and finding["seen"] == change.new_version

    def _judge(self, changes: list[GuardedChange]) -> None:
        if changes:
            from hdr.checks.guarded.rejudge import judge_changes

            judge_changes(self._baseline, changes)

    def _ask_git(self, changes: list[GuardedChange], changed_paths: set[str]) -> GitChanges | None:
        """Scan the new commits, and find what Git did to `changes`. None if Git cannot have made any."""
        if not (self._movement and self._movement.happened):
            return None
        try:
            self.forbidden = ForbiddenCommits(self._baseline.workspace)
            NewCommitScan(self._baseline, self._movement, self.forbidden).run(changed_paths)
            return GitChanges(self._baseline.workspace, self._movement, changes) if changes else None
        except GitError:
            return None

    def _handle_if_made_by_git(self, git: GitChanges, change: GuardedChange) -> bool:
        """Accept a change that Git made, or open a finding if its commit is forbidden. Else return False."""
        assert self.forbidden is not None
        if not change.rule_ids or self._is_known_finding(change):
            return False
        is_checkout, has_finding = git.is_checkout(change), change.path in self._baseline.findings
        if not (is_checkout or git.is_merge(change) or (not has_finding and git.is_sparse_checkout(change))):
            return False
        if violation := self.forbidden.violation_in(change.path, change.new_content, git.revisions):
            if is_checkout and (earlier := self.forbidden.last_allowed_version(change, git.head)):
                self._replace_old_version(change, earlier)
            self._open_finding(change, violation["objections"], change.suspect_calls + violation["suspects"])
        else:
            self._accept(change, "git")
            self._note_policy_change(change, from_commit=is_checkout and not git.may_come_from_stash(change))
        return True

    def _accept_checkout(self, git: GitChanges, change: GuardedChange) -> bool:
        """If the file was checked out and then edited, accept what was checked out. True if that was so."""
        assert self.forbidden is not None
        if not (checked_out := git.left_by_checkout(change)):
            return False
        _, content = checked_out
        if self.forbidden.violation_in(change.path, content, git.revisions):
            return False
        self._replace_old_version(change, checked_out)
        self._note_policy_change(change, from_commit=True)
        return True

    def _replace_old_version(self, change: GuardedChange, replacement: VersionAndContent) -> None:
        change.old_version, content = replacement
        self._baseline.set_version(change.path, change.old_version, content=content)

    def _note_policy_change(self, change: GuardedChange, *, from_commit: bool) -> None:
        """A commit's policy is adopted. One from an edit, a stash or an agent's reset waits for a person."""
        if not self._guarded.is_policy(change.path) or change.path.startswith("/"):
            return
        baseline = self._baseline
        baseline.edited_policies = [path for path in baseline.edited_policies if path != change.path]
        is_agents_reset = change.possible_authors and self._movement and self._movement.was_reset
        if from_commit and not is_agents_reset:
            baseline.has_policy_from_git = True
        else:
            baseline.edited_policies.append(change.path)

    def _update_finding(self, change: GuardedChange) -> None:
        """Keep a finding open while a rule still forbids the file's content."""
        earlier = self._baseline.findings[change.path]["objections"]
        if rules := change.broken_rules or [rule for rule in earlier if rule["needs_call"]]:
            self._open_finding(change, rules, change.suspect_calls)
        else:
            self._accept(change, "unknown")  # it may be the work of several calls, and of a person

    def _handle_new_change(self, change: GuardedChange) -> None:
        # While a call could have made a change, it counts as the call's, though a person could have too.
        by_call = bool(change.possible_authors)
        by_git = by_call and bool(change.forbidding) and self._is_allowed_discard(change)
        origin = origin_of(git=by_git, call=by_call or bool(change.overdue_calls), person=not by_call)
        if origin == "call" and change.forbidding:
            self._open_finding(change, change.broken_rules, change.suspect_calls)
        else:
            self._accept(change, origin)
        if origin in ("person", "unknown") and change.forbidding:
            self._note_policy_change(change, from_commit=False)

    def _is_allowed_discard(self, change: GuardedChange) -> bool:
        """Whether a git command that the gate allowed put back HEAD's file, or one side of a conflict."""
        path, tree = change.path, self._baseline.workspace.require_tree()
        steps = [step for step in change.possible_authors if step.has_target(change.absolute)]
        runs = [run for step in steps for run in step.runs]
        is_by_git = not path.startswith("/") and any(run.words[0] == "git" for run in runs)
        if self._movement is None or path in self._guarded.core_files or not is_by_git:
            return False
        revisions = ("HEAD", *self._movement.position["merging"])
        contents = blob_contents(tree, [blobs_at(tree, revision, [path]).get(path) for revision in revisions])
        sides = [change.as_checked_out(blob, content) for blob, content in contents.items()]
        return any(is_same_version(version, change.new_version) for version, _ in filter(None, sides))

    def _accept(self, change: GuardedChange, origin: Origin) -> None:
        baseline, path = self._baseline, change.path
        baseline.accept(path, change.new_version, change.signature, change.new_content)
        if path in baseline.findings:
            self._close_finding(path)
        change.origin = origin
        self.accepted.append(change)
        for hit in change.forbidding:
            if hit.effect.name == "hdr.hooks":
                baseline.removed_hooks[path] = hit.effect.detail
        # An added file stays the agent's own until it is deleted or a person changes it.
        is_exempt = origin == "call" and change.exemptions
        is_agents_own = change.possible_authors and origin != "git" and not is_exempt
        if path in baseline.added_by_agents and (change.new_version == ABSENT or not change.possible_authors):
            baseline.added_by_agents.remove(path)
        elif is_agents_own and change.kind == "added" and self._guarded.decisions_on(path):
            baseline.added_by_agents = [*baseline.added_by_agents, path][-_MAX_ADDED_BY_AGENTS:]

    def _open_finding(
        self, change: GuardedChange, rules: list[BrokenRule], suspects: list[SuspectCall]
    ) -> None:
        """Open a finding on the changed file, or update the one that is open."""
        findings, path = self._baseline.findings, change.path
        is_new_content = not self._is_known_finding(change)
        if path not in findings:
            findings[path] = self.opened[path] = change.as_finding(rules, [])
        finding = findings[path]
        if is_new_content:
            every = [*suspects, *finding["suspects"]]
            finding["suspects"] = list({key: (key, step, label) for key, step, label in every}.values())
            # A session that may have changed the file again is told again.
            sessions = {session for session, _, _ in suspects}
            finding["told"] = [session for session in finding["told"] if session not in sessions]
        finding.update({"objections": rules, "accepted": change.old_version, "seen": change.new_version})
        self._baseline.set_version(path, change.old_version)

    def _close_finding(self, path: str) -> None:
        self.closed[path] = finding = self._baseline.findings.pop(path)
        closed, rules, suspects = self._baseline.closed_findings, finding["objections"], finding["suspects"]
        closed[path] = {"objections": rules, "suspects": suspects, "seen": finding["seen"]}
        if len(closed) > _MAX_CLOSED_FINDINGS:
            del closed[next(iter(closed))]


def update_decision_status(baseline: Baseline, changed_paths: Iterable[str]) -> None:
    """Record which decisions hold on the accepted files. Only new and affected ones are evaluated."""
    guarded = baseline.guarded
    if not guarded.decisions:
        return
    from hdr.checks.decisions.evaluate import decision_key, evaluate
    from hdr.worktree.files import Files

    # A decision that an open finding has broken still holds on the accepted files.
    broken = {rule["id"] for finding in baseline.findings.values() for rule in finding["objections"]}
    affected = {decision["id"] for path in changed_paths for decision in guarded.decisions_on(path)} - broken
    earlier, baseline.decision_holds = baseline.decision_holds, {}
    for decision, _ in guarded.decisions:
        if (key := decision_key(decision)) in earlier and decision["id"] not in affected:
            baseline.decision_holds[key] = earlier[key]
        else:
            baseline.decision_holds[key] = evaluate(decision, Files(baseline.workspace.root)).holds
