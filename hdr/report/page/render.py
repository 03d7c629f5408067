"""Fills the page's template. Everything that goes in is escaped, and its control characters spelled out."""

import base64
from collections import Counter
from hashlib import sha256
from importlib.resources import files

import jinja2
from markupsafe import Markup

from hdr import __version__
from hdr.report import formatting
from hdr.report.journals import Journal, well_formed
from hdr.report.page.charts import TimeBuckets
from hdr.report.page.diffs import PageDiffs
from hdr.report.redaction import Redactor
from hdr.report.sections import Outline
from hdr.report.timeline import ReportTimeline, TimelineEntry
from hdr.state.records import Record
from hdr.util.text import pluralize, printable
from hdr.workspace import Workspace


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
        # The latest are compared first, since the room for diffs is limited.
        diffs = {entry: self._diffs.of(entry) for entry in reversed(entries)}
        environment = jinja2.Environment(
            autoescape=True,
            finalize=_printable,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters.update(thousands="{:,}".format, rounded="{:,.0f}".format, pluralize=pluralize)
        environment.filters.update(redact=self._redact, well_formed=well_formed)
        page = environment.from_string(_asset("page.html")).render(
            outline=outline,
            formatting=formatting,
            charts=self._buckets.charts(),
            entries=entries,
            diffs=diffs,
            tag_counts=Counter(tag for entry in entries for tag in entry.tags),
            left_out=self._timeline.total - len(entries),
            spans_days=len({formatting.local_minute(entry.record["time"])[:10] for entry in entries}) > 1,
            session_of={entry: self._redact(entry.journal.key, entry) for entry in entries},
            style=_inline_asset("page.css"),
            script=_inline_asset("page.js"),
            version=__version__,
        )
        return page.lstrip() + "\n"

    def _redact(self, text: str, entry: TimelineEntry) -> str:
        self._redactor.use_project(entry.record.get("root", ""))
        return self._redactor.value(text)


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
