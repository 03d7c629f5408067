"""Whose each change is, and so whether it is accepted or a finding."""

from __future__ import annotations

import time

from hdr.baseline.alteration import Alteration
from hdr.baseline.contents import ABSENT, digest_of, is_same, version_in_git
from hdr.baseline.foresight import Files
from hdr.repo import GitError
from hdr.state.home import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from hdr.baseline.arrivals import Arrivals
    from hdr.baseline.blame import Ruling
    from hdr.baseline.compare import Comparison
    from hdr.baseline.movement import Movement
    from hdr.baseline.taints import Taints


class Attribution:
    """Applies a comparison's changes to its ledger, and keeps what there is to tell of them.

    A finding holds its `objections`, the `accepted` and the last `seen` version, its `suspects` (session,
    step and label of each call), and the sessions that were `told` of it and `blocked` at Stop for it.
    """

    def __init__(self, comparison: Comparison, changes: list[Alteration], movement: Movement | None) -> None:
        self._comparison, self._changes, self._movement = comparison, changes, movement
        self._ws, self._ledger, self._guards = comparison.ws, comparison.ledger, comparison.guards
        self._arrivals: Arrivals | None = None
        self.taints: Taints | None = None
        self._holds: dict[str, tuple[bool, str]] = {}
        self.opened: dict[str, dict[str, Any]] = {}
        self.closed: dict[str, dict[str, Any]] = {}
        self.accepted: list[tuple[Alteration, str, Ruling]] = []  # with `by`, as the journal has it
        self.warned: list[tuple[Alteration, Ruling]] = []

    def run(self) -> None:
        findings = self._ledger.findings
        for path in set(findings) - {change.path for change in self._changes}:
            self._close(path)
        for change in self._changes:
            self._ledger.rejected.pop(change.path, None)
        changes = [change for change in self._changes if not self._is_unchanged_finding(change)]
        rulings = self._rule_on(changes)
        if self._movement and self._movement.happened:
            try:
                self._consult_git(self._movement, [c for c in changes if rulings[c.path].rule_ids])
            except GitError:
                self._arrivals = None
        edited = [change for change in changes if not self._settle_by_git(change, rulings[change.path])]
        # After a pull and an edit, the edit is what differs from the pulled file.
        rulings |= self._rule_on([change for change in edited if self._start_from_checkout(change)])
        for change in edited:
            self._settle(change, rulings[change.path])
        self.note_decisions()

    def save(self) -> None:
        if self.taints:
            self.taints.save()

    def _is_unchanged_finding(self, change: Alteration) -> bool:
        """A decision can come to hold again through another file, so its findings are judged anew."""
        finding = self._ledger.findings.get(change.path)
        is_unchanged = finding is not None and finding["seen"] == change.after
        return is_unchanged and not self._guards.decisions_on(change.path)

    def _rule_on(self, changes: Sequence[Alteration]) -> dict[str, Ruling]:
        if not changes:
            return {}
        from hdr.baseline.blame import rulings_on

        # A call that may write a file does not excuse what an earlier one did to it.
        cases = [self._without_authors(c) if c.path in self._ledger.findings else c for c in changes]
        return rulings_on(self._ws, self._guards, cases, {case.path: self._broken_by(case) for case in cases})

    def _without_authors(self, change: Alteration) -> Alteration:
        content = None if change.is_on_disk else change.new
        copies = self._ledger.copies
        return Alteration(self._ws, copies, change.path, change.before, change.after, [], content=content)

    def _broken_by(self, change: Alteration) -> list[tuple[str, str]]:
        """The decisions on a path that held before and do not now, each with its fault."""
        broken = []
        for decision in self._guards.decisions_on(change.path):
            if self._ledger.holding.get(_key(decision)):
                holds, fault = self._evaluate(decision, change)
                if not holds:
                    broken.append((decision["id"], fault))
        return broken

    def _evaluate(self, decision: dict[str, Any], change: Alteration | None = None) -> tuple[bool, str]:
        from hdr.baseline.decisions import evaluate, evaluate_in

        if change and not change.is_on_disk:
            status, message = evaluate_in(_FilesWith(self._ws.root, change), decision)
            return status == "PASS", message.removeprefix(f"{decision['title']}: ")
        if (key := _key(decision)) not in self._holds:
            status, message = evaluate(self._ws, decision)
            self._holds[key] = status == "PASS", message.removeprefix(f"{decision['title']}: ")
        return self._holds[key]

    def note_decisions(self) -> None:
        """A decision that an open finding broke still holds on the accepted files."""
        holding, known = {}, self._ledger.holding
        at_fault = {
            each["id"] for finding in self._ledger.findings.values() for each in finding["objections"]
        }
        for decision, _ in self._guards.decisions:
            key = _key(decision)
            is_touched = any(decision in self._guards.decisions_on(change.path) for change in self._changes)
            is_current = key in known and (not is_touched or decision["id"] in at_fault)
            holding[key] = known[key] if is_current else self._evaluate(decision)[0]
        self._ledger.holding = holding

    def _consult_git(self, movement: Movement, changes: list[Alteration]) -> None:
        from hdr.baseline.taints import Taints

        self.taints = Taints(self._ws)
        for base, commit in movement.made:
            self._inspect(self.taints, movement, base, commit)
        if changes:
            from hdr.baseline.arrivals import Arrivals

            self._arrivals = Arrivals(self._ws, movement, changes)

    def _inspect(self, taints: Taints, movement: Movement, base: str, commit: str) -> None:
        """Remember what a new commit or stash holds that the gate would have stopped."""
        from hdr.baseline.revisions import changed_between, contents_of, is_merge_of

        ledger, tree, now = self._ledger, self._ws.require_tree(), time.time()
        blamed = ledger.rejected | ledger.findings
        if not blamed and not self._comparison.authors:
            return
        sides = {p: s for p, s in changed_between(tree, base, commit).items() if self._guards.covers(p)}
        contents = contents_of(tree, [blob for pair in sides.values() for blob in pair])
        changes = []
        for path, (old, new) in sides.items():
            before, content = ledger.versions.get(path, ABSENT), contents[new]
            after = version_in_git(new[0] if new else "", content)
            accepted = ledger.copies.get(before) if before else None
            if is_same(before, after) or is_merge_of(content, [accepted]):
                continue
            if path in blamed and digest_of(blamed[path]["seen"]) == digest_of(after):
                taints.add(commit, path, accepted, content, _remembered(blamed[path]))
            elif not (content and accepted and is_merge_of(content, [contents[old], accepted])):
                authors = self._comparison.authors_of(path, now)
                if authors or path in ledger.findings:
                    copies, held = ledger.copies, content or b""
                    changes.append(Alteration(self._ws, copies, path, before, after, authors, content=held))
        rulings = self._rule_on(changes)
        if stopped := [change for change in changes if rulings[change.path].stops]:
            from hdr.baseline.arrivals import Arrivals

            merges = Arrivals(self._ws, movement.route_from(base), stopped)
            for change in stopped:
                if not merges.is_merged(change):
                    finding = {"objections": rulings[change.path].objections, "suspects": _suspects(change)}
                    taints.add(commit, change.path, change.old, change.new, finding)

    def _taint_of(self, change: Alteration, content: bytes | None) -> dict[str, Any] | None:
        if not (self.taints and self._arrivals):
            return None
        return self.taints.find(change.path, content, self._arrivals.revisions)

    def _settle_by_git(self, change: Alteration, ruling: Ruling) -> bool:
        finding = self._ledger.findings.get(change.path)
        if not self._arrivals or not ruling.rule_ids or (finding and finding["seen"] == change.after):
            return False
        is_checked_out = self._arrivals.is_checked_out(change)
        if not is_checked_out and not self._arrivals.is_merged(change):
            return False
        if taint := self._taint_of(change, change.new):
            self._open(change, taint["objections"], taint["suspects"] + _suspects(change))
        else:
            self._accept(change, "git", ruling)
            if is_checked_out:
                self._note_arrival(change)
        return True

    def _start_from_checkout(self, change: Alteration) -> bool:
        found = self._arrivals.checked_out(change) if self._arrivals else None
        if found is None or self._taint_of(change, found[1]):
            return False
        change.before = found[0]
        self._ledger.keep(change.path, found[0], "", found[1])
        self._note_arrival(change)
        return True

    def _note_arrival(self, change: Alteration) -> None:
        if self._guards.is_policy(change.path):
            self._ledger.policy_arrived = True
            self._ledger.unaccepted = [path for path in self._ledger.unaccepted if path != change.path]

    def _settle(self, change: Alteration, ruling: Ruling) -> None:
        finding = self._ledger.findings.get(change.path)
        if finding:
            standing = [each for each in finding["objections"] if each["needs_call"]]
            if ruling.stops or standing:
                self._open(change, ruling.objections or standing, _suspects(change))
                return
            self._accept(change, "", ruling)
        elif not change.authors:
            self._accept(change, "person", ruling)
        elif ruling.stops:
            self._open(change, ruling.objections, _suspects(change))
            return
        else:
            self._accept(change, ruling.excuses[0][0] if ruling.excuses else "", ruling)
            if ruling.warnings:
                self.warned.append((change, ruling))
        if ruling.stops and self._guards.is_policy(change.path) and not change.path.startswith("/"):
            self._ledger.unaccepted = sorted({*self._ledger.unaccepted, change.path})

    def _accept(self, change: Alteration, by: str, ruling: Ruling) -> None:
        self._comparison.accept(change.path, change.after, change.signature, change.new)
        if change.path in self._ledger.findings:
            self._close(change.path)
        if by and ruling.rule_ids:
            self.accepted.append((change, by, ruling))

    def _open(self, change: Alteration, objections: list[dict[str, Any]], suspects: list[list[Any]]) -> None:
        finding = self._ledger.findings.get(change.path)
        if finding is None:
            finding = self.opened[change.path] = {"suspects": [], "told": [], "blocked": []}
        if finding.get("seen") != change.after:
            sessions = {suspect[0]: suspect for suspect in [*finding["suspects"], *suspects]}
            finding["suspects"] = list(sessions.values())
        finding |= {"objections": objections, "accepted": change.before, "seen": change.after}
        self._ledger.findings[change.path] = finding
        self._ledger.keep(change.path, change.before)

    def _close(self, path: str) -> None:
        self.closed[path] = finding = self._ledger.findings.pop(path)
        self._ledger.rejected[path] = _remembered(finding) | {"seen": finding["seen"]}


class _FilesWith(Files):
    """The work tree, with one file as a commit holds it."""

    def __init__(self, root: str, change: Alteration) -> None:
        super().__init__(root)
        self._change = change

    def read(self, path: str) -> bytes | None:
        return self._change.new if path == self._change.path else super().read(path)

    def exists(self, path: str) -> bool:
        return self._change.after != ABSENT if path == self._change.path else super().exists(path)


def _key(decision: dict[str, Any]) -> str:
    return f"{decision['id']} {digest(repr(decision['check']))[:12]}"


def _suspects(change: Alteration) -> list[list[Any]]:
    return [[author.session, author.number, author.label] for author in change.authors]


def _remembered(finding: dict[str, Any]) -> dict[str, Any]:
    return {"objections": finding["objections"], "suspects": finding["suspects"]}
