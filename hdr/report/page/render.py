"""Fills the page's template. Everything that goes in is escaped, and its control characters spelled out."""

import base64
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files

import jinja2
from markupsafe import Markup

from hdr import __version__
from hdr.report import formatting
from hdr.report.formatting import local_minute, local_second
from hdr.report.journals import Journal, well_formed
from hdr.report.page.charts import TimeBuckets
from hdr.report.page.diffs import FileDiff, PageDiffs
from hdr.report.redaction import Redactor
from hdr.report.sections import Outline
from hdr.report.timeline import ReportTimeline, TimelineEntry
from hdr.state.records import Record
from hdr.util.text import pluralize, printable
from hdr.workspace import Workspace

_FILTERS = {
    "all": "All",
    "stopped": "Stopped",
    "changed": "Changed files",
    "flagged": "Flagged",
    "failed": "Failed",
}
_FLAGGED_LABELS = {"warn", "rewrite", "finding", "weakened", "fault", "held", "switch", "unknown"}


@dataclass
class _TimelineRow:
    """An entry of the timeline as the template shows it, with its texts redacted."""

    session: str
    number: object  # of the step, or "" if it is none
    label: str
    text: str
    details: list[list[str]]  # a name and a text
    tone: str
    tags: list[str]  # the filters that show it
    badges: list[tuple[str, str]]  # a text and its tone
    files: list[FileDiff]
    time: str
    clock: str
    is_call: bool
    is_alarming: bool
    is_open: bool = False


class Page:
    """Collects every record while the report is built, and then renders the page."""

    def __init__(self, workspace: Workspace) -> None:
        self._redactor = Redactor(workspace)
        self._diffs = PageDiffs(workspace, self._redactor)
        self._timeline, self._buckets = ReportTimeline(), TimeBuckets()

    def add(self, journal: Journal, record: Record) -> None:
        self._timeline.add(journal, record)
        self._buckets.add(record)

    def html(self, outline: Outline) -> str:
        entries = self._timeline.entries()
        spans_days = len({local_minute(entry.record["time"])[:10] for entry in entries}) > 1
        # The latest are built first, since the room for diffs is limited.
        steps = [self._row(entry, spans_days) for entry in entries[::-1]][::-1]
        for step in [step for step in steps if step.is_alarming][-2:]:
            step.is_open = True
        matches = {tag: sum(tag == "all" or tag in step.tags for step in steps) for tag in _FILTERS}
        environment = jinja2.Environment(
            autoescape=True,
            finalize=_printable,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["thousands"] = "{:,}".format
        page = environment.from_string(_asset("page.html")).render(
            outline=outline,
            tiles=_tiles(outline),
            needs=outline.report["needs_you"],
            charts=self._buckets.charts(),
            activity=outline.activity(),
            statistics=outline.statistics(),
            steps=steps,
            left_out=self._timeline.total - len(steps),
            filters=[(tag, name, matches[tag]) for tag, name in _FILTERS.items() if matches[tag]],
            sessions={key: number for number, key in enumerate(dict.fromkeys(s.session for s in steps))},
            style=_inline_asset("page.css"),
            script=_inline_asset("page.js"),
            version=__version__,
            generated=local_minute(outline.report["generated"]),
        )
        return page.lstrip() + "\n"

    def _row(self, entry: TimelineEntry, spans_days: bool) -> _TimelineRow:
        record, redact = entry.record, self._redactor.value
        labels = {caption.label for caption in (entry.caption, *entry.consequences)}
        tags = {
            "stopped": entry.is_stopped,
            "changed": entry.changes,
            "flagged": record.get("waivers") or entry.has_unknown_changes or labels & _FLAGGED_LABELS,
            "failed": entry.status == "failed",
        }
        self._redactor.use_project(record.get("root", ""))
        return _TimelineRow(
            session=redact(entry.journal.key),
            number=record.get("step", "") if record["type"] in ("call", "undo") else "",
            label=redact(entry.caption.label),
            text=redact(entry.caption.text),
            details=[[redact(name), redact(text)] for name, text in _details(entry)],
            tone=entry.caption.tone,
            tags=[tag for tag, applies in tags.items() if applies],
            badges=_badges(entry),
            files=self._diffs.of(entry),
            time=record["time"],
            clock=local_minute(record["time"])[5:] if spans_days else local_second(record["time"]),
            is_call=entry.call is not None,
            is_alarming="finding" in labels or "weakened" in labels,
        )


def _printable(value: object) -> object:
    is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(str(value), keep="\n\t") if is_plain_text else value


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _inline_asset(name: str) -> dict[str, Markup]:
    """Return the text and its hash. The content security policy lets only these exact bytes run."""
    text = _asset(name)
    digest = base64.b64encode(sha256(text.encode()).digest()).decode()
    return {"text": Markup(text), "hash": Markup(f"sha256-{digest}")}


def _tiles(outline: Outline) -> list[tuple[str, str, str]]:
    """Return the figure, the label and the tone of each tile at the top of the page."""
    totals, needs = outline.totals, len(outline.report["needs_you"])
    if not totals["sessions"]:
        return []
    is_exact = formatting.saw_all_changes(totals) and not totals["unlisted"]
    changed = formatting.format_count(totals["files_changed"], is_exact)
    tokens, cost = formatting.format_tokens_and_cost(totals)
    return [
        (f"{needs:,}", "thing needs you" if needs == 1 else "things need you", "bad" if needs else "good"),
        (changed, "file changed" if changed == "1" else "files changed", "" if is_exact else "warn"),
        (f"{totals['stopped']:,}", f"of {pluralize(totals['calls'], 'call')} stopped", ""),
        (tokens, f"tokens, cost {cost}", "dim" if tokens == formatting.UNKNOWN else ""),
    ]


def _badges(entry: TimelineEntry) -> list[tuple[str, str]]:
    badges = list(dict.fromkeys((caption.label, caption.tone) for caption in entry.consequences))
    if entry.call:
        badges += [(rule["id"], "dim") for rule in well_formed(entry.call.get("rules", ()), "id")[:1]]
    optional = {
        ("approved", "good"): entry.is_approved,
        ("waived", "info"): entry.record.get("waivers") and not entry.is_stopped,
        ("failed", "bad"): entry.status == "failed",
        ("changes unknown", "warn"): entry.has_unknown_changes,
        (pluralize(entry.changed_count, "file"), "info"): entry.changed_count,
    }
    return badges + [badge for badge, applies in optional.items() if applies]


def _details(entry: TimelineEntry) -> list[tuple[str, str]]:
    """Return the named texts that an entry shows when it is opened."""
    record = entry.record
    details = [(label.capitalize(), text) for label, text in entry.consequences]
    if record["type"] == "call":
        rules = well_formed(record.get("rules", ()), "id")
        waivers = well_formed(record.get("waivers", ()), "rule")
        details += [
            ("Rules", ", ".join(f"{rule['id']} ({rule.get('verdict')})" for rule in rules)),
            ("Reason", record.get("reason", "")),
            ("Ran as", record.get("rewritten") or ""),
            *[("Waiver", f"{waiver['rule']}: {waiver.get('justification')}") for waiver in waivers],
            ("Result", "" if entry.is_stopped else _describe_result(entry, record.get("agent", ""))),
            ("Not seen", "\n".join(map(str, entry.result.get("gaps", ()))) if entry.result else ""),
        ]
    elif record["type"] == "stop":
        details.append(("Reason", "\n".join(map(str, record.get("reasons", ())))))
    else:
        details.append(("Reason", str(record.get("message", ""))))
    return [(name, text) for name, text in details if text] or [("Session", entry.journal.key)]


def _describe_result(entry: TimelineEntry, subagent: str) -> str:
    result = entry.result
    parts = [
        entry.status + (f", exit status {result['exit']}" if result and "exit" in result else ""),
        f"in subagent {subagent}" if subagent else "",
        formatting.format_output_savings(result) if result else "",
    ]
    return ", ".join(filter(None, parts))
