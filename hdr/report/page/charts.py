"""The page's bar charts. Records are counted in time buckets that widen as the period grows."""

import time
from dataclasses import dataclass

from hdr.report.formatting import parse_time
from hdr.state.records import Record

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 7 * 86400
# The widths of a bucket, in seconds. Each divides the next, so that buckets merge exactly.
WIDTHS = [1, 5, 15, 30, MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY]
WIDTHS += [WEEK * 2**n for n in range(16)]
# Buckets narrower than each width are labelled in that format, and wider ones by their date.
TIME_FORMATS = {MINUTE: "%H:%M:%S", 15 * MINUTE: "%H:%M", DAY: "%b %d %H:%M"}
MAX_BARS = 64
MIN_BARS = 12
HEIGHT = 100
VERDICT_SERIES = {
    "pass": "passed",
    "warn": "warned",
    "rewrite": "rewritten",
    "ask": "asked",
    "deny": "denied",
}


@dataclass
class Bar:
    title: str
    parts: list[tuple[str, float, float]]  # series, top, height


@dataclass
class Chart:
    title: str
    legend: dict[str, str]
    peak: str
    bars: list[Bar]
    start: str
    end: str


class TimeBuckets:
    def __init__(self) -> None:
        self._level = 0  # an index into `WIDTHS`
        self._buckets: dict[int, dict[str, float]] = {}  # by start, in seconds of local time

    def add(self, record: Record) -> None:
        moment = parse_time(record["time"])
        if not 0 < moment < 2**35:
            return
        local = int(moment) + time.localtime(moment).tm_gmtoff
        bucket = self._buckets.setdefault(local - local % WIDTHS[self._level], {})
        figures: dict[str, float] = {}
        if isinstance(changed := record.get("changed"), int):
            figures["changed"] = changed
        if record["type"] == "call" and record.get("verdict") in VERDICT_SERIES:
            figures[record["verdict"]] = 1
        if isinstance(milliseconds := record.get("ms"), int | float):
            figures |= {"ms": milliseconds, "hooks": 1}
        _merge(bucket, figures)
        if len(self._buckets) > MAX_BARS:
            self._widen()

    def _widen(self) -> None:
        self._level += 1
        narrow, self._buckets = self._buckets, {}
        for start, bucket in narrow.items():
            _merge(self._buckets.setdefault(start - start % WIDTHS[self._level], {}), bucket)

    def charts(self) -> list[Chart]:
        calls = sum(bucket.get(name, 0) for bucket in self._buckets.values() for name in VERDICT_SERIES)
        if not calls:
            return []
        bars = min(max(calls, 2 * MIN_BARS), MAX_BARS)
        while max(self._buckets) - min(self._buckets) >= bars * WIDTHS[self._level]:
            self._widen()
        for bucket in self._buckets.values():
            bucket["mean"] = round(bucket.get("ms", 0) / bucket.get("hooks", 1))
        every = _name_of_width(WIDTHS[self._level])
        return [
            self._chart(f"Calls per {every}", VERDICT_SERIES, ""),
            self._chart("Changes of files", {"changed": "changed"}, ""),
            self._chart("Mean hook time", {"mean": "ms"}, " ms"),
        ]

    def _chart(self, title: str, series: dict[str, str], unit: str) -> Chart:
        width, first = WIDTHS[self._level], min(self._buckets)
        starts = range(first, max(max(self._buckets) + width, first + MIN_BARS * width), width)
        peak = max(sum(bucket.get(name, 0) for name in series) for bucket in self._buckets.values())
        form = next((form for limit, form in TIME_FORMATS.items() if width < limit), "%Y-%m-%d")
        bars = []
        for start in starts:
            values = {name: v for name in series if (v := self._buckets.get(start, {}).get(name, 0)) > 0}
            top, parts = float(HEIGHT), []
            for name, value in values.items():
                top -= value * HEIGHT / max(peak, 1)
                parts.append((name, round(top, 2), round(value * HEIGHT / max(peak, 1), 2)))
            figures = ", ".join(f"{value:,.0f} {series[name]}" for name, value in values.items())
            title_of_bar = f"{time.strftime(form, time.gmtime(start))}: {figures or 'none recorded'}"
            bars.append(Bar(title_of_bar, parts))
        used = {name for bar in bars for name, _, _ in bar.parts}
        legend = {name: text for name, text in series.items() if name in used and len(series) > 1}
        end = starts[-1] + width if width < DAY else starts[-1]
        ends = [time.strftime(form, time.gmtime(moment)) for moment in (first, end)]
        return Chart(title, legend, f"{peak:,.0f}{unit}" if peak > 0 else "none recorded", bars, *ends)


def _merge(bucket: dict[str, float], more: dict[str, float]) -> None:
    for name, value in more.items():
        bucket[name] = bucket.get(name, 0) + value


def _name_of_width(seconds: int) -> str:
    units = ((WEEK, "week"), (DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (1, "second"))
    number, unit = next((seconds // size, name) for size, name in units if seconds >= size)
    return unit if number == 1 else f"{number} {unit}s"
