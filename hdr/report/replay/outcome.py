"""What a replay found."""

from collections import Counter, deque

from hdr.report.replay.policies import Candidate
from hdr.report.summary import Item

MOST_LISTED = 20_000


class Outcome:
    """A call is `changed` where its new verdict is known, and `uncertain` where that rests on what is not."""

    def __init__(self, source: str, candidate: Candidate) -> None:
        self.counts = dict.fromkeys(("sessions", "calls", "changed", "uncertain", "skipped"), 0)
        self.notes = candidate.notes
        self._about = {"version": 1, "source": source, "policy": candidate.file}
        self._lists: dict[str, deque[Item]] = {
            name: deque(maxlen=MOST_LISTED) for name in ("changed", "uncertain")
        }
        self._rules: dict[str, Counter[str]] = {}

    def add(self, kind: str, call: Item) -> None:
        self.counts[kind] += 1
        self._lists[kind].append(call)
        before, after = set(call["rules_before"]), set(call["rules"])
        for rule in before ^ after or after:
            self._rules.setdefault(rule, Counter())[kind] += 1

    def to_json(self) -> Item:
        lists = {name: sorted(calls, key=lambda call: call["time"]) for name, calls in self._lists.items()}
        rules = sorted(
            self._rules.items(), key=lambda item: (-item[1]["changed"], -item[1]["uncertain"], item[0])
        )
        by_rule = [{"rule": rule, **{name: counts[name] for name in lists}} for rule, counts in rules]
        return {**self._about, "totals": self.counts, **lists, "by_rule": by_rule, "notes": list(self.notes)}
