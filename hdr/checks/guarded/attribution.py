"""Whose each change is, and so whether it is accepted or a finding."""

from __future__ import annotations

from hdr.repo import GitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from hdr.checks.guarded.alteration import Alteration
    from hdr.checks.guarded.arrivals import Arrivals
    from hdr.checks.guarded.blame import Ruling
    from hdr.checks.guarded.compare import Comparison
    from hdr.checks.guarded.taints import Taints
    from hdr.worktree.movement import Movement

_MOST_REJECTED = _MOST_DRAFTS = 100


class Attribution:
    """Applies a comparison's changes to its ledger, and keeps what there is to tell of them.

    A finding holds its `objections`, the `accepted` and the last `seen` version, its `suspects` (session,
    step and label of each call), and the sessions that were `told` of it and `blocked` at Stop for it.
    """

    def __init__(self, comparison: Comparison, changes: list[Alteration], movement: Movement | None) -> None:
        self._comparison, self._changes, self._movement = comparison, changes, movement
        self._ledger, self._guards = comparison.ledger, comparison.guards
        self._arrivals: Arrivals | None = None
        self.taints: Taints | None = None
        self.opened: dict[str, dict[str, Any]] = {}
        self.closed: dict[str, dict[str, Any]] = {}
        self.accepted: list[tuple[Alteration, str, Ruling]] = []  # with `by`, as the journal has it
        self.warned: list[tuple[Alteration, Ruling]] = []

    def run(self) -> None:
        altered = {change.path for change in self._changes}
        for path in self._ledger.findings.keys() - altered:
            self._close(path)
        for path in altered:
            self._ledger.rejected.pop(path, None)
            self._ledger.unhooked.pop(path, None)
        changes = [change for change in self._changes if not self._is_unchanged_finding(change)]
        rulings = self._rule_on(changes)
        if self._movement and self._movement.happened:
            try:
                self._consult_git(self._movement, [c for c in changes if rulings[c.path].rule_ids], altered)
            except GitError:
                self._arrivals = None
        edited = [change for change in changes if not self._settle_by_git(change, rulings[change.path])]
        # After a pull and an edit, the edit is what differs from the pulled file.
        rulings |= self._rule_on([change for change in edited if self._start_from_checkout(change)])
        for change in edited:
            self._settle(change, rulings[change.path])
        self._comparison.note_decisions(list(altered))

    def _is_unchanged_finding(self, change: Alteration) -> bool:
        """A decision can come to hold again through another file, so its findings are judged anew."""
        finding = self._ledger.findings.get(change.path)
        is_unchanged = finding is not None and finding["seen"] == change.after
        return is_unchanged and not self._guards.decisions_on(change.path)

    def _rule_on(self, changes: Sequence[Alteration]) -> dict[str, Ruling]:
        if not changes:
            return {}
        from hdr.checks.guarded.blame import rulings_on

        return rulings_on(self._comparison, changes)

    def _consult_git(self, movement: Movement, changes: list[Alteration], altered: set[str]) -> None:
        from hdr.checks.guarded.inspection import inspect_commits
        from hdr.checks.guarded.taints import Taints

        self.taints = Taints(self._comparison.workspace)
        inspect_commits(self._comparison, movement, self.taints, altered)
        if changes:
            from hdr.checks.guarded.arrivals import Arrivals

            self._arrivals = Arrivals(self._comparison.workspace, movement, changes)

    def _settle_by_git(self, change: Alteration, ruling: Ruling) -> bool:
        arrivals, taints, finding = self._arrivals, self.taints, self._ledger.findings.get(change.path)
        if not (arrivals and taints and ruling.rule_ids) or (finding and finding["seen"] == change.after):
            return False
        is_checked_out = arrivals.is_checked_out(change)
        if not (is_checked_out or arrivals.is_merged(change) or (not finding and arrivals.is_sparse(change))):
            return False
        if taint := taints.find(change.path, change.new, arrivals.revisions):
            if is_checked_out and (earlier := arrivals.last_untainted(change, taints)):
                self._start_from(change, *earlier)
            self._open(change, taint["objections"], change.suspects + taint["suspects"])
            return True
        self._accept(change, "git", ruling)
        self._note_policy(change, arrived=is_checked_out and not arrivals.is_stashed(change))
        return True

    def _start_from_checkout(self, change: Alteration) -> bool:
        arrivals, taints = self._arrivals, self.taints
        if not (arrivals and taints and (found := arrivals.checked_out(change))):
            return False
        if taints.find(change.path, found[1], arrivals.revisions):
            return False
        self._start_from(change, *found)
        self._note_policy(change, arrived=True)
        return True

    def _start_from(self, change: Alteration, version: str, content: bytes | None) -> None:
        change.before = version
        self._ledger.keep(change.path, version, "", content)

    def _note_policy(self, change: Alteration, *, arrived: bool) -> None:
        """A commit's policy counts as first found. An edit, a stash or an agent's reset has to wait."""
        if self._guards.is_policy(change.path) and not change.path.startswith("/"):
            arrived &= not (change.authors and self._movement and self._movement.was_reset)
            others = [path for path in self._ledger.unaccepted if path != change.path]
            self._ledger.unaccepted = others if arrived else [*others, change.path]
            self._ledger.policy_arrived |= arrived

    def _settle(self, change: Alteration, ruling: Ruling) -> None:
        if finding := self._ledger.findings.get(change.path):
            standing = [each for each in finding["objections"] if each["needs_call"]]
            if ruling.stops or standing:
                self._open(change, ruling.objections or standing, change.suspects)
            else:
                self._accept(change, "", ruling)
        elif not change.authors:
            self._accept(change, "person", ruling)
            if ruling.stops:
                self._note_policy(change, arrived=False)
        elif ruling.stops and self._is_discard(change):
            self._accept(change, "git", ruling)
        elif ruling.stops:
            self._open(change, ruling.objections, change.suspects)
        else:
            self._accept(change, ruling.excuses[0][0] if ruling.excuses else "", ruling)
            if ruling.warnings:
                self.warned.append((change, ruling))

    def _is_discard(self, change: Alteration) -> bool:
        from hdr.checks.guarded.arrivals import is_foreseen_discard

        movement = self._movement
        if movement is None or self._guards.is_fixed(change.path):
            return False
        return is_foreseen_discard(self._comparison.workspace, movement, change)

    def _accept(self, change: Alteration, by: str, ruling: Ruling) -> None:
        self._comparison.accept(change.path, change.after, change.signature, change.new)
        self._note_draft(change, is_agents=bool(change.authors) and not by)
        if change.path in self._ledger.findings:
            self._close(change.path)
        if by and ruling.rule_ids:
            self.accepted.append((change, by, ruling))
        for hit in ruling.stops:
            if hit.effect.name == "hdr.hooks":
                self._ledger.unhooked[change.path] = hit.effect.detail

    def _note_draft(self, change: Alteration, *, is_agents: bool) -> None:
        drafts = self._ledger.drafts
        if change.path in drafts and not (change.authors and change.after):
            drafts.remove(change.path)
        elif is_agents and change.kind == "added" and self._guards.decisions_on(change.path):
            drafts[:] = [*drafts, change.path][-_MOST_DRAFTS:]

    def _open(self, change: Alteration, objections: list[dict[str, Any]], suspects: list[list[Any]]) -> None:
        finding = self._ledger.findings.get(change.path)
        if finding is None:
            finding = self.opened[change.path] = {"suspects": [], "told": [], "blocked": []}
        if finding.get("seen") != change.after:
            sessions = {suspect[0]: suspect for suspect in [*suspects, *finding["suspects"]]}
            finding["suspects"] = list(sessions.values())
            # Whoever may have changed it yet again hears of it again.
            finding["told"] = [key for key in finding["told"] if all(s[0] != key for s in suspects)]
        finding |= {"objections": objections, "accepted": change.before, "seen": change.after}
        self._ledger.findings[change.path] = finding
        self._ledger.keep(change.path, change.before)

    def _close(self, path: str) -> None:
        self.closed[path] = finding = self._ledger.findings.pop(path)
        rejected = self._ledger.rejected
        rejected[path] = {key: finding[key] for key in ("objections", "suspects", "seen")}
        if len(rejected) > _MOST_REJECTED:
            del rejected[next(iter(rejected))]
