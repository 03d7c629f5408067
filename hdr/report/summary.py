"""What many sessions add up to. Every list is capped, so memory does not grow with history."""

import heapq
import os
from collections.abc import Iterable, Mapping
from typing import Any

from hdr.report.journals import Journal
from hdr.report.tally import COUNTS, MOST_FILES, MOST_ITEMS, Tally, add_counts, sum_counts

MOST_SESSIONS = 1000
USAGE_FIELDS = ("tokens", "input", "output", "cache_read", "cache_write", "cost_usd")
RULE_COUNTS = ("warn", "rewrite", "ask", "deny", "approved", "waived", "accepted")
Item = dict[str, Any]


class Latest:
    """The newest item under each key, for the `most` keys with the newest items."""

    def __init__(self, most: int = MOST_ITEMS) -> None:
        self._most = most
        self._items: dict[str, Item] = {}

    def put(self, key: str, item: Item) -> None:
        if key not in self._items or self._items[key]["time"] <= item["time"]:
            self._items.pop(key, None)
            self._items[key] = item
        if len(self._items) > 2 * self._most:
            self._items = dict(heapq.nlargest(self._most, self._items.items(), key=lambda kv: kv[1]["time"]))

    def items(self) -> list[Item]:
        """Oldest first."""
        return sorted(self._items.values(), key=lambda item: item["time"])[-self._most :]


class Group:
    """The sessions of one harness, repository or day, or all of them."""

    def __init__(self) -> None:
        self.counts: dict[str, int] = dict.fromkeys(COUNTS, 0)
        self.sessions = 0
        self.usage: dict[str, float] = {}
        self.known = {"tokens": 0, "cost_usd": 0}  # for how many sessions

    def add(self, counts: Mapping[str, int], usage: Mapping[str, Any] | None) -> None:
        add_counts(self.counts, counts)
        self.sessions += 1
        for name in USAGE_FIELDS:
            if usage and usage.get(name) is not None:
                self.usage[name] = self.usage.get(name, 0) + usage[name]
                if name in self.known:
                    self.known[name] += 1

    def to_json(self) -> Item:
        usage = {name: round(self.usage[name], 6) if name in self.usage else None for name in USAGE_FIELDS}
        known = {"sessions_with_tokens": self.known["tokens"], "sessions_with_cost": self.known["cost_usd"]}
        return {"sessions": self.sessions, **sum_counts([self.counts]), "usage": usage | known}


class Summary:
    def __init__(self) -> None:
        self.total = Group()
        self.groups: dict[str, dict[str, Group]] = {"harness": {}, "repository": {}, "day": {}}
        self.first = self.last = ""
        self.rules: dict[str, dict[str, int]] = {}
        self.hook_ms: dict[str, int] = {}
        self.files: dict[str, Item] = {}
        self.waivers: dict[str, Item] = {}
        self.gaps: dict[str, None] = {}
        self.sessions = Latest(MOST_SESSIONS)
        self.stopped, self.questions, self.damage = Latest(), Latest(), Latest()
        self.findings, self.weakened, self.checks = Latest(), Latest(), Latest()
        self.accepted, self.switches, self.faults = Latest(), Latest(), Latest()

    def absorb(self, journal: Journal, tally: Tally, usage: Mapping[str, Any] | None) -> None:
        session = {"session": journal.key}
        for problem in journal.problems:
            place = {"file": journal.place, "time": tally.last, **session}
            self.damage.put(f"{journal.key}\n{problem['line']}\n{problem['kind']}", problem | place)
        if not tally.first:
            return
        self.first, self.last = min(self.first or tally.first, tally.first), max(self.last, tally.last)
        self._group(tally, usage)
        add_counts(self.hook_ms, tally.hook_ms)
        for id, fired in tally.rules.items():
            add_counts(self.rules.setdefault(id, {}), fired)
        for key, waiver in tally.waivers.items():
            self.waivers[key] = waiver | {"uses": waiver["uses"] + self.waivers.get(key, {}).get("uses", 0)}
        if len(self.gaps) < MOST_ITEMS:
            self.gaps |= tally.gaps
        self._merge_files(tally.changed, session)
        for name in ("findings", "weakened", "checks", "accepted", "faults"):
            for key, item in getattr(tally, name).items():
                getattr(self, name).put(key, item | session)
        for name in ("stopped", "switches"):
            for key, item in getattr(tally, name).items():
                getattr(self, name).put(f"{journal.key}\n{key}", item | session)
        for call in tally.questions:
            self.questions.put(call["code"] or f"{journal.key}\n{call['step']}", call | session)
        about = {"id": tally.id, "harness": tally.harness, "root": tally.root, "started": tally.first}
        state = {"time": tally.last, "ended": tally.ended, "files_changed": len(tally.changed)}
        self.sessions.put(journal.key, session | about | state | tally.counts | {"usage": usage})

    def _group(self, tally: Tally, usage: Mapping[str, Any] | None) -> None:
        """A session's tokens count toward the repository and the day in which it began."""
        counts: dict[str, int] = {}
        parts: dict[str, dict[str, dict[str, int]]] = {"repository": {}, "day": {}}
        for key, cell in tally.cells.items():
            day, _, root = key.partition(" ")
            add_counts(counts, cell)
            add_counts(parts["day"].setdefault(day, {}), cell)
            add_counts(parts["repository"].setdefault(root, {}), cell)
        self.total.add(counts, usage)
        for kind, named in (parts | {"harness": {tally.harness: counts}}).items():
            for position, (name, part) in enumerate(named.items()):
                self.groups[kind].setdefault(name, Group()).add(part, None if position else usage)

    def _merge_files(self, files: Iterable[Item], session: Item) -> None:
        for file in files:
            key = os.path.join(file["root"], file["path"])
            before = self.files.get(key)
            if before is None and len(self.files) >= MOST_FILES:
                self.total.counts["unlisted"] += 1
                continue
            stays_new = before and before["change"] == "added" and file["change"] == "modified"
            named = {name: file[name] for name in ("path", "change", "root", "step")}
            self.files[key] = named | session | ({"change": "added"} if stays_new else {})

    def by(self, kind: str) -> list[Item]:
        rows = [{kind: name, **group.to_json()} for name, group in sorted(self.groups[kind].items())]
        return rows if kind == "day" else sorted(rows, key=lambda row: -row["calls"])

    def by_rule(self) -> list[Item]:
        rows = []
        for id, counted in sorted(self.rules.items()):
            row: Item = {"rule": id} | {name: counted.get(name, 0) for name in RULE_COUNTS}
            row["fired"] = sum(row[name] for name in ("warn", "rewrite", "ask", "deny", "waived"))
            row["overridden"] = sum(row[name] for name in ("approved", "waived", "accepted"))
            rows.append(row)
        return sorted(rows, key=lambda row: -row["fired"])

    def hook_time(self) -> Item | None:
        times = sorted((int(ms), hooks) for ms, hooks in self.hook_ms.items())
        number = sum(hooks for _, hooks in times)
        if not number:
            return None

        def within(share: float) -> int:
            left = number * share
            return next(ms for ms, hooks in times if (left := left - hooks) <= 0)

        total = sum(ms * hooks for ms, hooks in times)
        return {"hooks": number, "median": within(0.5), "p95": within(0.95), "max": within(1), "total": total}
