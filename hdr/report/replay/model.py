"""The result of a replay, as `hdr replay --json` prints it."""

from collections import Counter, deque
from typing import Literal, NotRequired, TypedDict

from hdr.report.replay.policies import ReplayPolicies

_MAX_LISTED = 20_000
ReplaySource = Literal["journals", "transcripts"]


class ReplayedCall(TypedDict):
    session: str
    step: int | None
    time: str
    root: str
    summary: str | None
    before: str | None  # the verdict at the time; None for a call from a transcript
    after: str
    rules_before: list[str]
    rules: list[str]
    unknown: list[str]  # what else the new verdict depends on


class ReplayedRule(TypedDict):
    rule: str
    changed: int
    uncertain: int


class ReplayTotals(TypedDict):
    sessions: int
    calls: int
    changed: int
    uncertain: int
    skipped: int


class Replay(TypedDict):
    version: int
    source: ReplaySource
    policy: str | None
    totals: ReplayTotals
    changed: list[ReplayedCall]  # the new verdict is certain
    uncertain: list[ReplayedCall]
    by_rule: list[ReplayedRule]
    notes: list[str]
    by_harness: NotRequired[dict[str, int]]  # how many sessions; only for transcripts


class ReplayBuilder:
    def __init__(self, source: ReplaySource, policies: ReplayPolicies) -> None:
        self.totals = ReplayTotals(sessions=0, calls=0, changed=0, uncertain=0, skipped=0)
        self._source, self._policies = source, policies
        self._calls = {kind: deque[ReplayedCall](maxlen=_MAX_LISTED) for kind in ("changed", "uncertain")}
        self._rules: dict[str, Counter[str]] = {}

    def add(self, kind: Literal["changed", "uncertain"], call: ReplayedCall) -> None:
        self.totals[kind] += 1
        self._calls[kind].append(call)
        before, after = set(call["rules_before"]), set(call["rules"])
        for rule in before ^ after or after:
            self._rules.setdefault(rule, Counter())[kind] += 1

    def build(self) -> Replay:
        rules = [
            ReplayedRule(rule=rule, changed=counts["changed"], uncertain=counts["uncertain"])
            for rule, counts in self._rules.items()
        ]
        return {
            "version": 1,
            "source": self._source,
            "policy": self._policies.file,
            "totals": self.totals,
            "changed": sorted(self._calls["changed"], key=lambda call: call["time"]),
            "uncertain": sorted(self._calls["uncertain"], key=lambda call: call["time"]),
            "by_rule": sorted(rules, key=lambda row: (-row["changed"], -row["uncertain"], row["rule"])),
            "notes": list(self._policies.notes),
        }
