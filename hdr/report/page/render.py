"""Fills the page's template. Everything that goes in is escaped, and its control characters spelled out."""

import base64
import time
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files

import jinja2
from markupsafe import Markup

from hdr import __version__
from hdr.gate.verdict import VERDICTS
from hdr.report import formatting
from hdr.report.formatting import parse_time
from hdr.report.journal_lines import well_formed
from hdr.report.journals import Journal
from hdr.report.page.diffs import PageDiffs
from hdr.report.redaction import Redactor
from hdr.report.sections import Outline
from hdr.report.timeline import ReportTimeline, TimelineEntry
from hdr.state.records import Record
from hdr.util.text import pluralize, printable
from hdr.workspace import Workspace

_MINUTE, _HOUR, _DAY, _WEEK = 60, 3600, 86400, 7 * 86400
# The widths of a bucket, in seconds. Each divides the next, so that buckets merge exactly.
_WIDTHS = [1, 5, 15, 30, _MINUTE, 5 * _MINUTE, 15 * _MINUTE, 30 * _MINUTE, _HOUR, 3 * _HOUR, 6 * _HOUR, _DAY]
_WIDTHS += [_WEEK * 2**n for n in range(16)]
# Buckets narrower than each width are labelled in that format, and wider ones by their date.
_TIME_FORMATS = {_MINUTE: "%H:%M:%S", 15 * _MINUTE: "%H:%M", _DAY: "%b %d %H:%M"}
_MAX_BARS = 64
_MIN_BARS = 12


class Page:
    """Collects every record while the report is built, and then renders the page."""

    def __init__(self, workspace: Workspace) -> None:
        self._redactor = Redactor(workspace)
        self._diffs = PageDiffs(workspace, self._redactor)
        self._timeline, self._buckets = ReportTimeline(), _TimeBuckets()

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
            bars=self._buckets.bars(),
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


@dataclass
class Bars:
    width: str  # such as "5 minutes"
    counts: list[tuple[str, dict[str, float]]]  # the time at which each bar starts, and its bucket
    end: str

    def peak(self, names: Collection[str]) -> float:
        """Return the height of the highest bar when these counts are stacked."""
        return max(sum(bucket.get(name, 0) for name in names) for _, bucket in self.counts)


class _TimeBuckets:
    """Counts records for the bar charts, in buckets that widen as the period grows."""

    def __init__(self) -> None:
        self._level = 0  # an index into `_WIDTHS`
        self._buckets: dict[int, dict[str, float]] = {}  # by start, in seconds of local time

    def add(self, record: Record) -> None:
        moment = parse_time(record["time"])
        if not 0 < moment < 2**35:
            return
        local = int(moment) + time.localtime(moment).tm_gmtoff
        bucket = self._bucket_at(local)
        if isinstance(changed := record.get("changed"), int):
            bucket["changed"] += changed
        if record["type"] == "call" and record.get("verdict") in VERDICTS:
            bucket[record["verdict"]] += 1
        if isinstance(milliseconds := record.get("ms"), int | float):
            bucket["ms"] += milliseconds
            bucket["hooks"] += 1
        if len(self._buckets) > _MAX_BARS:
            self._widen()

    def _bucket_at(self, moment: int) -> dict[str, float]:
        return self._buckets.setdefault(moment - moment % _WIDTHS[self._level], defaultdict(int))

    def _widen(self) -> None:
        self._level += 1
        narrow, self._buckets = self._buckets, {}
        for start, bucket in narrow.items():
            for name, value in bucket.items():
                self._bucket_at(start)[name] += value

    def bars(self) -> Bars | None:
        """Return one bar for each bucket from the first to the last, or None if there was no call."""
        calls = sum(bucket.get(name, 0) for bucket in self._buckets.values() for name in VERDICTS)
        if not calls:
            return None
        most_bars = min(max(calls, 2 * _MIN_BARS), _MAX_BARS)
        while max(self._buckets) - min(self._buckets) >= most_bars * _WIDTHS[self._level]:
            self._widen()
        for bucket in self._buckets.values():
            bucket["mean"] = round(bucket.get("ms", 0) / bucket.get("hooks", 1))
        width, first = _WIDTHS[self._level], min(self._buckets)
        starts = range(first, max(max(self._buckets) + width, first + _MIN_BARS * width), width)
        form = next((form for limit, form in _TIME_FORMATS.items() if width < limit), "%Y-%m-%d")
        counts = [(time.strftime(form, time.gmtime(start)), self._buckets.get(start, {})) for start in starts]
        end = starts[-1] + width if width < _DAY else starts[-1]
        return Bars(_name_of_width(width), counts, time.strftime(form, time.gmtime(end)))


def _name_of_width(seconds: int) -> str:
    units = ((_WEEK, "week"), (_DAY, "day"), (_HOUR, "hour"), (_MINUTE, "minute"), (1, "second"))
    number, unit = next((seconds // size, name) for size, name in units if seconds >= size)
    return unit if number == 1 else f"{number} {unit}s"
