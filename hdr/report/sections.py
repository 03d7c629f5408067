"""A report's headings and tables, the same for the terminal, Markdown and the page."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from hdr.report import words
from hdr.report.journals import HARMLESS
from hdr.report.suggest import Place
from hdr.report.summary import Item
from hdr.report.times import local_minute, moment_of
from hdr.util.text import pluralize, short_list

TONES = {
    **dict.fromkeys(["deny", "deleted", "failed", "open"], "bad"),
    **dict.fromkeys(["ask", "warn", "not-run", "unknown", "modified"], "warn"),
    **dict.fromkeys(["pass", "added", "passed", "restored"], "good"),
}


@dataclass
class Cell:
    text: str
    kind: str = "text"  # or `code` for what a person or an agent typed, or `number`
    tone: str = ""  # good, warn, bad or dim


@dataclass
class Section:
    title: str
    columns: list[str]  # empty where the rows explain themselves
    rows: list[list[Cell]] = field(default_factory=list)
    more: int = 0  # rows left out


def code(text: str) -> Cell:
    return Cell(text, "code")


def rule_names(ids: list[str]) -> Cell:
    return Cell(short_list(ids, 2), "code", "dim")


def status(text: str) -> Cell:
    return Cell(text, tone=TONES.get(text, "dim"))


def number(value: int) -> Cell:
    return Cell(f"{value:,}", "number", "" if value else "dim")


def table(
    title: str, columns: str, items: list[Item], row: Callable[[Item], list[Cell]], most: int
) -> Section:
    return Section(
        title,
        columns.split("|") if columns else [],
        [row(i) for i in items[:most]],
        max(len(items) - most, 0),
    )


class Outline:
    """`most` is how many rows a table shows."""

    def __init__(self, report: Item, place: Place, most: int) -> None:
        self.report, self.place, self.most = report, place, most
        self.totals: Item = report["totals"]
        self.is_one_session = report["scope"]["kind"] in ("latest", "session")
        self.is_one_project = len(report["by_repository"]) <= 1

    @property
    def subject(self) -> str:
        """Whose work this is about, and where."""
        scope, roots = self.report["scope"], [row["repository"] for row in self.report["by_repository"]]
        where = (
            f"{len(roots)} repositories"
            if len(roots) > 1
            else self.place.short([*roots, scope["root"] or ""][0])
        )
        who = (
            pluralize(self.totals["sessions"], "session")
            if self.totals["sessions"]
            else "No session recorded"
        )
        if self.is_one_session and self.report["sessions"]:
            who = "{harness} session {id:.13}".format(**self.report["sessions"][0])
        since = f" since {local_minute(scope['since'])}" if scope["since"] else ""
        return f"{who}{f' in {where}' if where else ''}{since}"

    @property
    def period(self) -> str:
        first, last = self.report["scope"]["first"], self.report["scope"]["last"]
        if not first:
            return ""
        if not self.is_one_session:
            return f"{local_minute(first)} to {local_minute(last)}"
        state = "ended" if self.report["sessions"][0]["ended"] else f"last seen {local_minute(last)}"
        return f"Began {local_minute(first)}, {words.duration(moment_of(last) - moment_of(first))}, {state}"

    @property
    def advice(self) -> str:
        """For a report without a session."""
        if self.report["scope"]["since"] or self.report["scope"]["kind"] not in ("latest", "all"):
            return "That says nothing of work that hdr did not see."
        return "`hdr init` guards this repository. `hdr replay --transcripts` judges your past sessions."

    @property
    def headline(self) -> list[Cell]:
        """What needs me, what changed, what was stopped."""
        totals, needs = self.totals, len(self.report["needs_you"])
        waiting = Cell(f"{pluralize(needs, 'thing')} need{'s' * (needs == 1)} you", tone="bad")
        if not totals["sessions"]:
            return [waiting] if needs else []
        return [
            waiting if needs else Cell("Nothing needs you", tone="good"),
            Cell(
                words.files_changed(totals["files_changed"], totals),
                tone="" if words.is_all_seen(totals) else "warn",
            ),
            Cell(f"{totals['stopped']:,} of {pluralize(totals['calls'], 'call')} stopped"),
        ]

    def work(self) -> list[Section]:
        report, most = self.report, self.most
        stopped = table("Stopped", "", report["stopped"][::-1], self._stopped, most)
        stopped.more = max(self.totals["stopped"] - len(stopped.rows), 0)
        files = sorted(report["files"], key=lambda file: (file["change"] != "deleted", self._path(file)))
        settled = [finding for finding in report["findings"] if finding["status"] != "open"]
        sections = [
            table("Changed", "", files, self._file, most),
            stopped,
            table(
                "Checks",
                "",
                report["checks"],
                lambda c: [status(c["status"]), code(c["id"]), code(c["command"])],
                most,
            ),
            table("Settled findings", "", settled, self._settled, most),
            table("Accepted changes of guarded files", "", report["accepted_changes"], self._accepted, most),
            table("Waivers", "", report["waivers"], self._waiver, max(most, len(report["waivers"]))),
            Section("Not seen", [], [[Cell(line)] for line in self._unseen()]),
        ]
        return [section for section in sections if section.rows]

    def statistics(self) -> list[Section]:
        report, most = self.report, self.most
        habits = sorted([r for r in report["by_rule"] if r["overridden"] > 1], key=lambda r: -r["overridden"])
        sections = [
            table(
                "Rules that fired most",
                "Rule|Fired|Denied|Asked|Warned|Rewrote|Overridden",
                report["by_rule"],
                _rule,
                most,
            ),
            table(
                "Rules that people keep overriding",
                "Rule|Fired|Approved|Waived|Accepted",
                habits,
                _habit,
                most,
            ),
        ]
        if not self.is_one_session:
            for kind in ("harness", "repository", "day"):
                rows = report[f"by_{kind}"][:: -1 if kind == "day" else 1]
                columns = f"{kind.capitalize()}|Sessions|Calls|Stopped|Changes|Tokens|Cost"
                sections.append(table(f"By {kind}", columns, rows, self._group, most))
            columns = "Session|Began|Calls|Stopped|Files"
            sections.append(table("Latest sessions", columns, report["sessions"][::-1], _session, most))
            sections[-1].more = self.totals["sessions"] - len(sections[-1].rows)
        rows = report["sessions_without_hdr"][::-1]
        sections.append(table("Sessions that ran without hdr", "", rows, self._unguarded, most))
        if self.totals["sessions"]:
            sections.append(Section("Usage", [], [[Cell(name), Cell(text)] for name, text in self._usage()]))
        return [section for section in sections if section.rows]

    def _usage(self) -> Iterator[tuple[str, str]]:
        usage, hooks, sessions = self.totals["usage"], self.report["hook_ms"], self.totals["sessions"]
        tokens, cost = words.UNKNOWN, words.UNKNOWN
        if usage["tokens"] is not None:
            cached = usage["cache_read"] + usage["cache_write"]
            parts = f"{usage['input']:,} in, {usage['output']:,} out, {cached:,} cached"
            tokens = f"{usage['tokens']:,} ({parts}){_share(usage['sessions_with_tokens'], sessions)}"
        if usage["cost_usd"] is not None:
            cost = words.dollars(usage["cost_usd"]) + _share(usage["sessions_with_cost"], sessions)
        yield "Tokens", tokens
        yield "Cost", cost
        spread = "median {median:,} ms, 95% within {p95:,} ms".format(**hooks) if hooks else ""
        yield (
            "Hook time",
            f"{spread}, {words.duration(hooks['total'] / 1000)} in all" if hooks else words.UNKNOWN,
        )
        if saved := words.output_saved(self.totals):
            yield "Output", saved

    def _unseen(self) -> Iterator[str]:
        if unseen := self.totals["unseen"]:
            yield f"What {pluralize(unseen, 'call')} changed is unknown, wholly or in part."
        if unlisted := self.totals["unlisted"]:
            yield f"{pluralize(unlisted, 'further change')} of files were counted but not named."
        yield from self.report["gaps"][: self.most]
        for switch in self.report["switches"][-self.most :]:
            if not switch["on"]:
                yield f"hdr was switched off at {local_minute(switch['time'])}."
        for problem in [p for p in self.report["journal_problems"] if p["kind"] in HARMLESS][: self.most]:
            yield "Journal {session}, line {line}: {message}.".format(**problem)
        if unreadable := self.totals["unreadable"]:
            yield f"{pluralize(unreadable, 'record')} could not be understood."

    def _path(self, item: Item) -> str:
        is_plain = self.is_one_project or item["path"].startswith(("/", "~/"))
        return self.place.short(item["path"] if is_plain else f"{item['root']}/{item['path']}")

    def _file(self, file: Item) -> list[Cell]:
        return [status(file["change"]), code(self._path(file))]

    def _stopped(self, call: Item) -> list[Cell]:
        when = f"step {call['step']}" if self.is_one_session else local_minute(call["time"])
        return [
            Cell(when, tone="dim"),
            status(call["verdict"]),
            rule_names(call["rules"]),
            code(call["summary"]),
        ]

    def _settled(self, finding: Item) -> list[Cell]:
        cause = Cell(f"changed in step {finding['step']}" if finding["step"] else "", tone="dim")
        return [status(finding["status"]), rule_names([finding["id"]]), code(self._path(finding)), cause]

    def _accepted(self, change: Item) -> list[Cell]:
        return [
            Cell(f"by {change['by']}", tone="dim"),
            rule_names([change["rule"]]),
            code(self._path(change)),
        ]

    def _waiver(self, waiver: Item) -> list[Cell]:
        uses = (
            Cell(f"used by {pluralize(waiver['uses'], 'call')}")
            if waiver["uses"]
            else Cell("unused", tone="dim")
        )
        verb = "expired" if waiver["expired"] else "expires" if waiver["expiring"] else "until"
        end = Cell(
            f"{verb} {waiver['expires']}" if waiver["expires"] else "no expiry",
            tone="dim" if verb == "until" else "warn",
        )
        where = "" if self.is_one_project else f" ({self.place.short(waiver['root'])})"
        return [code(waiver["rule"]), uses, end, Cell(waiver["justification"] + where)]

    def _group(self, row: Item) -> list[Cell]:
        name = self.place.short(next(iter(row.values())))
        counts = map(number, (row["sessions"], row["calls"], row["stopped"]))
        changes = words.floor(row["changes"], words.is_all_seen(row))
        return [
            code(name),
            *counts,
            *map(_figure, (changes, *words.tokens_and_cost(row["usage"], row["sessions"]))),
        ]

    def _unguarded(self, session: Item) -> list[Cell]:
        when = Cell(local_minute(session["time"]), tone="dim")
        how = Cell(session["harness"] + (", in part" if session["partly"] else ""))
        return [when, how, code(session["id"]), code(self.place.short(session["root"]))]


def _figure(text: str) -> Cell:
    return Cell(text, "number", "dim" if text == words.UNKNOWN else "")


def _share(known: int, sessions: int) -> str:
    return (
        f"; unknown for {sessions - known:,} of {pluralize(sessions, 'session')}" if known < sessions else ""
    )


def _rule(row: Item) -> list[Cell]:
    return [
        code(row["rule"]),
        *[number(row[n]) for n in ("fired", "deny", "ask", "warn", "rewrite", "overridden")],
    ]


def _habit(row: Item) -> list[Cell]:
    return [code(row["rule"]), *[number(row[n]) for n in ("fired", "approved", "waived", "accepted")]]


def _session(row: Item) -> list[Cell]:
    name = row["session"][: len(row["harness"]) + 14]
    began = Cell(local_minute(row["started"]), tone="dim")
    files = words.floor(row["files_changed"], words.is_all_seen(row))
    return [code(name), began, number(row["calls"]), number(row["stopped"]), _figure(files)]
