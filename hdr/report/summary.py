"""Adds up the tallies and stories of many sessions, in bounded memory."""

import heapq
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from hdr.harnesses.transcript import UsageTotals
from hdr.report import model
from hdr.report.journals import Journal
from hdr.report.story import Story
from hdr.report.tally import MAX_FILES, MAX_ITEMS, FileHistory, Tally, sum_counts

MAX_SESSIONS = 1000
Row = TypeVar("Row", bound=model.Occurrence | model.FindingRow | model.JournalProblem | model.SessionRow)


def _time_of(row: Mapping[str, object]) -> str:
    return str(row["time"])


class LatestRows(Generic[Row]):
    """Keeps the newest row under each key, for the `limit` keys with the newest rows."""

    def __init__(self, limit: int = MAX_ITEMS) -> None:
        self._limit = limit
        self._rows: dict[str, Row] = {}

    def add(self, rows: Mapping[str, Row], session: str, key_prefix: str = "") -> None:
        for name, row in rows.items():
            key, row["session"] = key_prefix + name, session
            if key not in self._rows or _time_of(self._rows[key]) <= _time_of(row):
                self._rows.pop(key, None)
                self._rows[key] = row
            if len(self._rows) > 2 * self._limit:
                newest = heapq.nlargest(self._limit, self._rows.items(), key=lambda item: _time_of(item[1]))
                self._rows = dict(newest)

    def oldest_first(self) -> list[Row]:
        return sorted(self._rows.values(), key=_time_of)[-self._limit :]


class SessionGroup:
    """The sessions of one harness, repository or day, or all of them."""

    def __init__(self) -> None:
        self.sessions = self._with_tokens = self._with_cost = 0  # numbers of sessions
        self.counts: Counter[str] = Counter()
        self._tokens: Counter[str] = Counter()
        self._cost: float = 0

    def add(self, counts: Mapping[str, int], usage: UsageTotals | None) -> None:
        self.counts.update(counts)
        self.sessions += 1
        if usage:
            self._with_tokens += 1
            for name in ("tokens", "input", "output", "cache_read", "cache_write"):
                self._tokens[name] += usage[name]
            if usage["cost_usd"] is not None:
                self._with_cost += 1
                self._cost += usage["cost_usd"]

    def totals(self, group: model.Group) -> model.Totals:
        usage: model.SummedUsage = {
            "tokens": self._tokens.get("tokens"),
            "input": self._tokens.get("input"),
            "output": self._tokens.get("output"),
            "cache_read": self._tokens.get("cache_read"),
            "cache_write": self._tokens.get("cache_write"),
            "cost_usd": round(self._cost, 6) if self._with_cost else None,
            "sessions_with_tokens": self._with_tokens,
            "sessions_with_cost": self._with_cost,
        }
        return {**group, "sessions": self.sessions, **sum_counts([self.counts]), "usage": usage}


class Summary:
    """Adds up the tallies of many sessions. Every list is capped, so memory does not grow with history."""

    def __init__(self) -> None:
        self.total = SessionGroup()
        self.by_harness = defaultdict[str, SessionGroup](SessionGroup)
        self.by_repository = defaultdict[str, SessionGroup](SessionGroup)
        self.by_day = defaultdict[str, SessionGroup](SessionGroup)
        self.first = self.last = ""
        self.rules = defaultdict[str, Counter[str]](Counter)
        self.hook_ms: Counter[str] = Counter()
        self.files: dict[str, model.FileRow] = {}
        self.waivers: dict[str, model.WaiverRow] = {}
        self.gaps: dict[str, None] = {}
        self.sessions = LatestRows[model.SessionRow](MAX_SESSIONS)
        self.stopped = LatestRows[model.StoppedCall]()
        self.questions = LatestRows[model.StoppedCall]()
        self.problems = LatestRows[model.JournalProblem]()
        self.findings = LatestRows[model.FindingRow]()
        self.weakened = LatestRows[model.WeakenedRow]()
        self.notices = LatestRows[model.NoticeRow]()
        self.checks = LatestRows[model.CheckRow]()
        self.accepted = LatestRows[model.AcceptedRow]()
        self.switches = LatestRows[model.SwitchRow]()
        self.faults = LatestRows[model.FaultRow]()
        self.not_checked = LatestRows[model.NotCheckedRow]()
        self.prompts = LatestRows[model.MessageRow](MAX_SESSIONS)
        self.last_messages = LatestRows[model.MessageRow](MAX_SESSIONS)
        self._activities = defaultdict[str, LatestRows[model.ActivityRow]](LatestRows)  # by kind

    def add_story(self, session: str, story: Story, processes: Iterable[model.ActivityRow]) -> None:
        self.prompts.add(story.prompts, session, f"{session}\n")
        if story.last_message:
            self.last_messages.add({session: story.last_message}, session)
        for kind, key, row in story.rows():
            self._activities[kind].add({key: row}, session, f"{session}\n")
        self._activities["process"].add({row["name"]: row for row in processes}, session)

    def activity(self, kind: str) -> list[model.ActivityRow]:
        return self._activities[kind].oldest_first()

    def add(self, journal: Journal, tally: Tally, usage: UsageTotals | None) -> None:
        session = journal.key
        prefix = f"{session}\n"  # for steps and line numbers, which repeat from one session to the next
        for problem in journal.problems:
            located: model.JournalProblem = {**problem, "file": journal.location, "time": tally.last}
            self.problems.add({f"{problem['line']}\n{problem['kind']}": located}, session, prefix)
        if not tally.first:
            return
        self.first, self.last = min(self.first or tally.first, tally.first), max(self.last, tally.last)
        self._add_to_groups(tally, usage)
        self.hook_ms.update(tally.hook_ms)
        for id, counts in tally.rules.items():
            self.rules[id].update(counts)
        for key, waiver in tally.waivers.items():
            self.waivers[key] = {**waiver, "uses": waiver["uses"] + self.waivers.get(key, {}).get("uses", 0)}
        if len(self.gaps) < MAX_ITEMS:
            self.gaps |= tally.gaps
        self._add_files(tally.changed_files, session)
        self.findings.add(tally.findings, session)
        self.weakened.add(tally.weakened, session)
        self.notices.add(tally.notices, session)
        for key, check in tally.checks.items():
            # A failure that was not due must not take the place of another session's that was.
            is_apart = check["status"] != "passed" and not check.get("due", True)
            self.checks.add({key: check}, session, "not due " if is_apart else "")
        self.accepted.add(tally.accepted, session)
        self.faults.add(tally.faults, session)
        self.not_checked.add(tally.not_checked, session)
        self.stopped.add(tally.stopped, session, prefix)
        self.switches.add(tally.switches, session, prefix)
        session_row: model.SessionRow = {
            "session": session,
            "id": tally.id,
            "harness": tally.harness,
            "root": tally.root,
            "started": tally.first,
            "time": tally.last,
            "ended": tally.ended,
            "confined": tally.confined,
            "files_changed": len(tally.changed_files),
            **tally.counts,
            "usage": usage,
        }
        self.sessions.add({session: session_row}, session)

    def _add_to_groups(self, tally: Tally, usage: UsageTotals | None) -> None:
        """A session's tokens count toward the repository and the day in which it began."""
        counts: Counter[str] = Counter()
        days, roots = defaultdict[str, Counter[str]](Counter), defaultdict[str, Counter[str]](Counter)
        for key, cell in tally.cells.items():
            day, _, root = key.partition(" ")
            for total in (counts, days[day], roots[root]):
                total.update(cell)
        self.total.add(counts, usage)
        self.by_harness[tally.harness].add(counts, usage)
        for groups, parts in ((self.by_repository, roots), (self.by_day, days)):
            for position, (name, part) in enumerate(parts.items()):
                groups[name].add(part, usage if position == 0 else None)

    def _add_files(self, files: Iterable[FileHistory], session: str) -> None:
        for file in files:
            root, path, step, change = file["root"], file["path"], file["step"], file["change"]
            key = os.path.join(root, path)
            earlier = self.files.get(key)
            if earlier is None and len(self.files) >= MAX_FILES:
                self.total.counts["unlisted"] += 1
                continue
            if earlier and earlier["change"] == "added" and change == "modified":
                change = "added"
            origin = file.get("origin", earlier["origin"] if earlier else "call")
            self.files[key] = model.FileRow(
                path=path, change=change, root=root, step=step, session=session, origin=origin
            )

    def rule_rows(self) -> list[model.RuleRow]:
        rows = [_rule_row(id, counts) for id, counts in sorted(self.rules.items())]
        return sorted(rows, key=lambda row: -row["fired"])

    def hook_times(self) -> model.HookTimes | None:
        times = sorted((int(ms), hooks) for ms, hooks in self.hook_ms.items())
        number = sum(hooks for _, hooks in times)
        if not number:
            return None

        def quantile(share: float) -> int:
            left = number * share
            return next(ms for ms, hooks in times if (left := left - hooks) <= 0)

        median, p95, total = quantile(0.5), quantile(0.95), sum(ms * hooks for ms, hooks in times)
        return {"hooks": number, "median": median, "p95": p95, "max": quantile(1), "total": total}


def _rule_row(id: str, counts: Counter[str]) -> model.RuleRow:
    return {
        "rule": id,
        "warn": counts["warn"],
        "rewrite": counts["rewrite"],
        "ask": counts["ask"],
        "deny": counts["deny"],
        "approved": counts["approved"],
        "waived": counts["waived"],
        "accepted": counts["accepted"],
        "fired": sum(counts[name] for name in ("warn", "rewrite", "ask", "deny", "waived")),
        "overridden": sum(counts[name] for name in ("approved", "waived", "accepted")),
    }
