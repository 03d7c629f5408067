"""A report's headings and tables, which are the same for the terminal, Markdown and the HTML page."""

from collections.abc import Iterator

from hdr.report import formatting, model
from hdr.report.cells import Cell, Section, code_cell, dim_cell, number_cell, rules_cell, status_cell, table
from hdr.report.formatting import UNKNOWN, ReaderShell, format_duration, local_minute, parse_time
from hdr.report.journals import is_damage
from hdr.report.story_sections import StorySections
from hdr.util.text import pluralize

_CONFINEMENT = {True: ", confined by a sandbox", False: ", not confined by a sandbox", None: ""}


class Outline:
    """The content of a report, ready to be rendered. `limit` is how many rows a table shows."""

    def __init__(self, report: model.Report, shell: ReaderShell, limit: int) -> None:
        self.report, self.totals, self.limit = report, report["totals"], limit
        self._short_path = shell.short_path
        self._is_one_session = report["scope"]["kind"] in ("latest", "session")
        self._story = StorySections(report, shell.short_path, limit)
        self._is_one_project = len(report["by_repository"]) <= 1

    @property
    def subject(self) -> str:
        """Whose work the report is about, and where."""
        scope, sessions = self.report["scope"], self.totals["sessions"]
        text = pluralize(sessions, "session") if sessions else "No session recorded"
        if self._is_one_session and self.report["sessions"]:
            only = self.report["sessions"][0]
            text = formatting.session_title(only["harness"], only["id"])
        roots = [row["repository"] for row in self.report["by_repository"]] or [scope["root"] or ""]
        if where := f"{len(roots)} repositories" if len(roots) > 1 else self._short_path(roots[0]):
            text += f" in {where}"
        return f"{text} since {local_minute(scope['since'])}" if scope["since"] else text

    @property
    def period(self) -> str:
        first, last = self.report["scope"]["first"], self.report["scope"]["last"] or ""
        if not first:
            return ""
        if not self._is_one_session:
            return f"{local_minute(first)} to {local_minute(last)}"
        state = "ended" if self.report["sessions"][0]["ended"] else f"last seen {local_minute(last)}"
        duration = format_duration(parse_time(last) - parse_time(first))
        confinement = _CONFINEMENT[self.report["sessions"][0]["confined"]]
        return f"Began {local_minute(first)}, {duration}, {state}{confinement}"

    @property
    def advice(self) -> str:
        """What to show in place of the period when there is no session."""
        if self.report["scope"]["since"] or self.report["scope"]["kind"] not in ("latest", "all"):
            return "An agent may still have worked here without hdr."
        return "`hdr init` guards this repository. `hdr replay --transcripts` judges your past sessions."

    @property
    def headline(self) -> list[Cell]:
        """What needs the person, what changed and what was stopped."""
        totals, needs = self.totals, len(self.report["needs_you"])
        waiting = Cell(f"{pluralize(needs, 'thing')} {'needs' if needs == 1 else 'need'} you", tone="bad")
        if not totals["sessions"]:
            return [waiting] if needs else []
        changed = formatting.format_files_changed(totals["files_changed"], totals)
        # Build output that was too large to save is no reason for doubt.
        has_gap = totals["blind"] or totals["unseen"] > totals["unsaved_output"]
        calm = (
            Cell("Nothing that hdr saw needs you", tone="warn")
            if has_gap
            else Cell("Nothing needs you", tone="good")
        )
        return [
            waiting if needs else calm,
            Cell(changed, tone="" if formatting.saw_all_changes(totals) else "warn"),
            Cell(f"{totals['stopped']:,} of {pluralize(totals['calls'], 'call')} stopped"),
        ]

    @property
    def is_quiet(self) -> bool:
        """One session in which no rule spoke, so that its statistics fit in `usage_line`."""
        report = self.report
        return self._is_one_session and not (report["by_rule"] or report["sessions_without_hdr"])

    @property
    def usage_line(self) -> str:
        rows = self._usage_rows() if self.totals["sessions"] else []
        return " ".join(f"{name.text}: {value.text}." for name, value in rows if name.text != "Hook time")

    def story(self) -> list[Section]:
        """Return the sections on what was asked and done, the most important first."""
        report, story, limit = self.report, self._story, self.limit
        listed = [row for row in report["notices"] if row["status"] == "open" and not row["needs_person"]]
        checks = [*map(_check_row, report["checks"]), *story.test_rows()]
        checks.sort(key=lambda row: row[0].text == "passed")
        sections = [
            story.conversation(),
            story.outward(),
            table("Worth knowing", listed, _notice_row, limit),
            table("Checks", checks, list, limit),
            story.commits(),
            story.dependencies(),
            story.left_behind(),
        ]
        return [section for section in sections if section.rows]

    def activity(self) -> list[Section]:
        """Return the sections on what was changed, stopped and waived."""
        report, limit = self.report, self.limit
        stopped = table("Stopped", report["stopped"][::-1], self._stopped_row, limit)
        stopped.more = max(self.totals["stopped"] - len(stopped.rows), 0)
        files = sorted(report["files"], key=lambda file: (file["change"] != "deleted", self._path(file)))
        settled = [finding for finding in report["findings"] if finding["status"] != "open"]
        sections = [
            table("Changed", files, self._file_row, limit),
            stopped,
            table("Settled findings", settled, self._settled_row, limit),
            table("Accepted changes of guarded files", report["accepted_changes"], self._accepted_row, limit),
            table("Waivers", report["waivers"], self._waiver_row, len(report["waivers"])),
            Section("Not seen", [], [[Cell(line)] for line in self._unseen_lines()]),
        ]
        return [section for section in sections if section.rows]

    def statistics(self) -> list[Section]:
        report, limit = self.report, self.limit
        columns = "Rule Fired Denied Asked Warned Rewrote Overridden"
        sections = [table("Rules that fired most", report["by_rule"], _fired_row, limit, columns)]
        overridden = [row for row in report["by_rule"] if row["overridden"] > 1]
        overridden.sort(key=lambda row: -row["overridden"])
        columns = "Rule Fired Approved Waived Accepted"
        sections.append(table("Rules that people keep overriding", overridden, _override_row, limit, columns))
        if not self._is_one_session:
            groups = (report["by_harness"], report["by_repository"], report["by_day"][::-1])
            for kind, rows in zip(("harness", "repository", "day"), groups, strict=True):
                columns = f"{kind.capitalize()} Sessions Calls Stopped Changes Tokens Cost"
                sections.append(table(f"By {kind}", rows, self._group_row, limit, columns))
            columns = "Session Began Calls Stopped Files"
            sections.append(table("Latest sessions", report["sessions"][::-1], _session_row, limit, columns))
            sections[-1].more = self.totals["sessions"] - len(sections[-1].rows)
        unguarded = report["sessions_without_hdr"][::-1]
        sections.append(table("Sessions that ran without hdr", unguarded, self._unguarded_row, limit))
        if self.totals["sessions"]:
            sections.append(Section("Usage", [], self._usage_rows()))
        return [section for section in sections if section.rows]

    def _usage_rows(self) -> list[list[Cell]]:
        usage, hooks, sessions = self.totals["usage"], self.report["hook_ms"], self.totals["sessions"]
        tokens = cost = hook_time = UNKNOWN
        if usage["tokens"] is not None:
            cached = (usage["cache_read"] or 0) + (usage["cache_write"] or 0)
            parts = f"{usage['input']:,} in, {usage['output']:,} out, {cached:,} cached"
            tokens = f"{usage['tokens']:,} ({parts}){_unknown_for(usage['sessions_with_tokens'], sessions)}"
        if usage["cost_usd"] is not None:
            cost = formatting.format_dollars(usage["cost_usd"])
            cost += _unknown_for(usage["sessions_with_cost"], sessions)
        if hooks:
            total = format_duration(hooks["total"] / 1000)
            hook_time = f"median {hooks['median']:,} ms, 95% within {hooks['p95']:,} ms, {total} in all"
        saved = formatting.format_output_savings(self.totals)
        rows = [("Tokens", tokens), ("Cost", cost), ("Hook time", hook_time), ("Output", saved)]
        return [[Cell(name), Cell(text)] for name, text in rows if text]

    def _unseen_lines(self) -> Iterator[str]:
        if unseen := self.totals["unseen"]:
            yield f"What {pluralize(unseen, 'call')} changed is unknown, wholly or in part."
        if unlisted := self.totals["unlisted"]:
            yield f"{pluralize(unlisted, 'further change')} of files were counted but not named."
        yield from self.report["gaps"][: self.limit]
        for switch in self.report["switches"][-self.limit :]:
            if not switch["on"]:
                yield f"hdr was switched off at {local_minute(switch['time'])}."
        harmless = [problem for problem in self.report["journal_problems"] if not is_damage(problem)]
        for problem in harmless[: self.limit]:
            yield "Journal {session}, line {line}: {message}.".format(**problem)
        if unreadable := self.totals["unreadable"]:
            yield f"{pluralize(unreadable, 'record')} could not be understood."

    def _path(self, row: model.FileRow | model.FindingRow | model.AcceptedRow) -> str:
        is_unambiguous = self._is_one_project or row["path"].startswith(("/", "~/"))
        return self._short_path(row["path"] if is_unambiguous else f"{row['root']}/{row['path']}")

    def _file_row(self, file: model.FileRow) -> list[Cell]:
        note = dim_cell("by a call or a person" if file["origin"] == "unknown" else "")
        return [status_cell(file["change"]), code_cell(self._path(file)), note]

    def _stopped_row(self, call: model.StoppedCall) -> list[Cell]:
        when = dim_cell(f"step {call['step']}" if self._is_one_session else local_minute(call["time"]))
        return [when, status_cell(call["verdict"]), rules_cell(call["rules"]), code_cell(call["summary"])]

    def _settled_row(self, row: model.FindingRow) -> list[Cell]:
        cause = dim_cell(f"changed in step {row['step']}" if row["step"] else "")
        return [status_cell(row["status"]), rules_cell([row["id"]]), code_cell(self._path(row)), cause]

    def _accepted_row(self, change: model.AcceptedRow) -> list[Cell]:
        return [dim_cell(f"by {change['by']}"), rules_cell([change["rule"]]), code_cell(self._path(change))]

    def _waiver_row(self, waiver: model.WaiverRow) -> list[Cell]:
        uses = Cell(f"used by {pluralize(waiver['uses'], 'call')}") if waiver["uses"] else dim_cell("unused")
        if waiver["expired"] or waiver["expiring"]:
            end = Cell(f"{'expired' if waiver['expired'] else 'expires'} {waiver['expires']}", tone="warn")
        else:
            end = dim_cell(f"until {waiver['expires']}" if waiver["expires"] else "no expiry")
        where = "" if self._is_one_project else f" ({self._short_path(waiver['root'])})"
        return [code_cell(waiver["rule"]), uses, end, Cell(waiver["justification"] + where)]

    def _group_row(self, row: model.Totals) -> list[Cell]:
        name = row.get("harness") or row.get("repository") or row.get("day", "")
        counts = map(number_cell, (row["sessions"], row["calls"], row["stopped"]))
        changes = formatting.format_count(row["changes"], formatting.saw_all_changes(row))
        estimates = map(_estimate_cell, (changes, *formatting.format_tokens_and_cost(row)))
        return [code_cell(self._short_path(name)), *counts, *estimates]

    def _unguarded_row(self, session: model.UnguardedSession) -> list[Cell]:
        harness = Cell(session["harness"] + (", in part" if session["partly"] else ""))
        root = code_cell(self._short_path(session["root"]))
        return [dim_cell(local_minute(session["time"])), harness, code_cell(session["id"]), root]


def _estimate_cell(text: str) -> Cell:
    return Cell(text, "number", "dim" if text == UNKNOWN else "")


def _unknown_for(known: int, sessions: int) -> str:
    unknown = sessions - known
    return f"; unknown for {unknown:,} of {pluralize(sessions, 'session')}" if unknown > 0 else ""


def _notice_row(notice: model.NoticeRow) -> list[Cell]:
    return [Cell(notice["title"]), Cell(notice["message"])]


def _check_row(check: model.CheckRow) -> list[Cell]:
    note = " (dismissed)" if check.get("dismissed") else "" if check.get("due", True) else " (not due)"
    status = check["status"] if check["status"] == "passed" else check["status"] + note
    return [status_cell(status), code_cell(check["id"]), code_cell(check["command"]), Cell("")]


def _fired_row(row: model.RuleRow) -> list[Cell]:
    counts = (row["fired"], row["deny"], row["ask"], row["warn"], row["rewrite"], row["overridden"])
    return [code_cell(row["rule"]), *map(number_cell, counts)]


def _override_row(row: model.RuleRow) -> list[Cell]:
    counts = (row["fired"], row["approved"], row["waived"], row["accepted"])
    return [code_cell(row["rule"]), *map(number_cell, counts)]


def _session_row(row: model.SessionRow) -> list[Cell]:
    name = code_cell(formatting.short_session_key(row["session"]))
    counts = map(number_cell, (row["calls"], row["stopped"]))
    files = formatting.format_count(row["files_changed"], formatting.saw_all_changes(row))
    return [name, dim_cell(local_minute(row["started"])), *counts, _estimate_cell(files)]
