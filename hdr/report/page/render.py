"""Fills the page's template. Everything that goes in is escaped, and its control characters spelled out."""

import base64
from hashlib import sha256
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from hdr import __version__
from hdr.report import words
from hdr.report.journals import Journal, Record
from hdr.report.page.charts import Buckets
from hdr.report.page.diffs import Diffs
from hdr.report.redaction import Redactor
from hdr.report.sections import Outline
from hdr.report.summary import Item
from hdr.report.timeline import TONES, Entry, Timeline
from hdr.report.times import local_minute, local_second
from hdr.util.text import pluralize, printable
from hdr.workspace import Workspace

FILTERS = {
    "all": "All",
    "stopped": "Stopped",
    "changed": "Changed files",
    "flagged": "Flagged",
    "failed": "Failed",
}
_FLAGS = ("warn", "rewrite", "finding", "weakened", "fault", "held", "switch")


class Page:
    """Is shown every record while the report is built, and then written."""

    def __init__(self, workspace: Workspace) -> None:
        self._redactor = Redactor(workspace)
        self._diffs = Diffs(workspace)
        self._timeline, self._buckets = Timeline(), Buckets()

    def watch(self, journal: Journal, record: Record) -> None:
        self._timeline.add(journal, record)
        self._buckets.add(record)

    def html(self, outline: Outline) -> str:
        entries = self._timeline.entries()
        has_days = len({local_minute(entry.record["time"])[:10] for entry in entries}) > 1
        # The latest first, since the room for diffs is limited.
        steps = [self._step(entry, has_days) for entry in entries[::-1]][::-1]
        alarming = [step for step in steps if step["is_alarming"]]
        for step in alarming[-2:]:
            step["is_open"] = True
        tagged = {tag: sum(tag == "all" or tag in step["tags"] for step in steps) for tag in FILTERS}
        environment = jinja2.Environment(
            autoescape=True,
            finalize=_as_text,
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
            work=outline.work(),
            statistics=outline.statistics(),
            steps=steps,
            left_out=self._timeline.total - len(steps),
            filters=[(tag, name, tagged[tag]) for tag, name in FILTERS.items() if tagged[tag]],
            sessions={key: number for number, key in enumerate(dict.fromkeys(s["session"] for s in steps))},
            style=_inline("page.css"),
            script=_inline("page.js"),
            version=__version__,
            generated=local_minute(outline.report["generated"]),
        )
        return page.lstrip() + "\n"

    def _step(self, entry: Entry, has_days: bool) -> Item:
        record, labels = entry.record, [entry.label, *[label for label, _ in entry.notes]]
        tags = {
            "stopped": entry.is_stopped,
            "changed": entry.changes,
            "flagged": record.get("waivers") or entry.is_unseen or any(label in _FLAGS for label in labels),
            "failed": entry.result.get("status") == "failed",
        }
        self._redactor.enter(record.get("root", ""))
        step: Item = self._redactor.value(
            {
                "session": entry.journal.key,
                "number": record.get("step", "") if record["type"] in ("call", "undo") else "",
                "label": entry.label,
                "text": entry.text,
                "facts": [list(fact) for fact in _facts(entry)],
            }
        )
        return step | {
            "tone": TONES.get(entry.label, "dim"),
            "tags": [tag for tag, holds in tags.items() if holds],
            "marks": _marks(entry),
            "files": self._diffs.of(entry, self._redactor),
            "time": record["time"],
            "clock": local_minute(record["time"])[5:] if has_days else local_second(record["time"]),
            "is_call": record["type"] == "call",
            "is_alarming": "finding" in labels or "weakened" in labels,
            "is_open": False,
        }


def _as_text(value: Any) -> Any:
    return (
        printable(value, keep="\n\t") if isinstance(value, str) and not isinstance(value, Markup) else value
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _inline(name: str) -> dict[str, Markup]:
    """The content security policy lets only these exact bytes run."""
    text = _asset(name)
    mark = base64.b64encode(sha256(text.encode()).digest()).decode()
    return {"text": Markup(text), "hash": Markup(f"sha256-{mark}")}


def _tiles(outline: Outline) -> list[tuple[str, str, str]]:
    totals, needs = outline.totals, len(outline.report["needs_you"])
    if not totals["sessions"]:
        return []
    is_exact = words.is_all_seen(totals) and not totals["unlisted"]
    figure = words.floor(totals["files_changed"], is_exact)
    tokens, cost = words.tokens_and_cost(totals["usage"], totals["sessions"])
    return [
        (f"{needs:,}", "thing needs you" if needs == 1 else "things need you", "bad" if needs else "good"),
        (figure, "file changed" if figure == "1" else "files changed", "" if is_exact else "warn"),
        (f"{totals['stopped']:,}", f"of {pluralize(totals['calls'], 'call')} stopped", ""),
        (tokens, f"tokens, cost {cost}", "dim" if tokens == words.UNKNOWN else ""),
    ]


def _marks(entry: Entry) -> list[tuple[str, str]]:
    marks = [(label, TONES.get(label, "dim")) for label in dict.fromkeys(label for label, _ in entry.notes)]
    marks += [(str(rule["id"]), "dim") for rule in entry.objects("rules", "id")[:1]]
    changed = max(entry.result.get("changed", 0), len(entry.changes))
    optional = {
        ("approved", "good"): entry.is_approved,
        ("waived", "info"): entry.record.get("waivers") and not entry.is_stopped,
        ("failed", "bad"): entry.result.get("status") == "failed",
        ("changes unknown", "warn"): entry.is_unseen,
        (pluralize(changed, "file"), "info"): changed,
    }
    return marks + [mark for mark, holds in optional.items() if holds]


def _facts(entry: Entry) -> list[tuple[str, str]]:
    record, result = entry.record, entry.result
    outcome = result.get("status", "unknown") + (
        f", exit status {result['exit']}" if "exit" in result else ""
    )
    saved = words.output_saved(
        {name: result.get(name, 0) for name in ("bytes_before", "bytes_after", "masked")}
    )
    agent = record.get("agent") and f"in subagent {record['agent']}"
    facts = [
        *[(label.capitalize(), text) for label, text in entry.notes],
        (
            "Rules",
            ", ".join(f"{rule['id']} ({rule.get('verdict')})" for rule in entry.objects("rules", "id")),
        ),
        (
            "Reason",
            record.get("reason") or record.get("message") or "\n".join(map(str, record.get("reasons", ()))),
        ),
        ("Ran as", record.get("rewritten")),
        *[("Waiver", f"{w['rule']}: {w.get('justification')}") for w in entry.objects("waivers", "rule")],
        (
            "Result",
            ", ".join(filter(None, [outcome, agent, saved]))
            if record["type"] == "call" and not entry.is_stopped
            else "",
        ),
        ("Not seen", "\n".join(map(str, result.get("gaps", ())))),
    ]
    return [(name, text) for name, text in facts if text] or [("Session", entry.journal.key)]
