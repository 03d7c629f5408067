"""Figures over time, in buckets that widen as the period grows."""

import time
from dataclasses import dataclass

from hdr.report.journals import Record
from hdr.report.times import moment_of

HOUR, DAY = 3600, 86400
# Each divides the next, so that buckets merge exactly.
WIDTHS = (
    1,
    5,
    15,
    30,
    60,
    300,
    900,
    1800,
    HOUR,
    3 * HOUR,
    6 * HOUR,
    DAY,
    *[7 * DAY * 2**n for n in range(16)],
)
MOST_BARS = 64
FEWEST_BARS = 12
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


class Buckets:
    def __init__(self) -> None:
        self._level = 0
        self._buckets: dict[int, dict[str, float]] = {}  # by start, in seconds of local time

    def add(self, record: Record) -> None:
        moment = moment_of(record["time"])
        if not 0 < moment < 2**35:
            return
        local = int(moment) + time.localtime(moment).tm_gmtoff
        bucket = self._buckets.setdefault(local - local % WIDTHS[self._level], {})
        figures: dict[str, float] = {"changed": record.get("changed", 0)}
        if record["type"] == "call" and record.get("verdict") in VERDICT_SERIES:
            figures[record["verdict"]] = 1
        if "ms" in record:
            figures |= {"ms": record["ms"], "hooks": 1}
        _merge(bucket, figures)
        if len(self._buckets) > MOST_BARS:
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
        bars = min(max(calls, 2 * FEWEST_BARS), MOST_BARS)
        while max(self._buckets) - min(self._buckets) >= bars * WIDTHS[self._level]:
            self._widen()
        for bucket in self._buckets.values():
            bucket["mean"] = round(bucket.get("ms", 0) / bucket.get("hooks", 1))
        every = _span(WIDTHS[self._level])
        return [
            self._chart(f"Calls per {every}", VERDICT_SERIES, ""),
            self._chart("Changes of files", {"changed": "changed"}, ""),
            self._chart("Mean hook time", {"mean": "ms"}, " ms"),
        ]

    def _chart(self, title: str, series: dict[str, str], unit: str) -> Chart:
        width, first = WIDTHS[self._level], min(self._buckets)
        starts = range(first, max(max(self._buckets) + width, first + FEWEST_BARS * width), width)
        peak = max(sum(bucket.get(name, 0) for name in series) for bucket in self._buckets.values())
        form = (
            "%H:%M:%S"
            if width < 60
            else "%H:%M"
            if width < 900
            else "%b %d %H:%M"
            if width < DAY
            else "%Y-%m-%d"
        )
        bars = []
        for start in starts:
            values = {name: v for name in series if (v := self._buckets.get(start, {}).get(name, 0)) > 0}
            top, parts = float(HEIGHT), []
            for name, value in values.items():
                top -= value * HEIGHT / max(peak, 1)
                parts.append((name, round(top, 2), round(value * HEIGHT / max(peak, 1), 2)))
            figures = ", ".join(f"{value:,.0f} {series[name]}" for name, value in values.items())
            bars.append(
                Bar(f"{time.strftime(form, time.gmtime(start))}: {figures or 'none recorded'}", parts)
            )
        used = {name for bar in bars for name, _, _ in bar.parts}
        legend = {name: text for name, text in series.items() if name in used and len(series) > 1}
        ends = [
            time.strftime(form, time.gmtime(moment)) for moment in (first, starts[-1] + width * (width < DAY))
        ]
        return Chart(title, legend, f"{peak:,.0f}{unit}" if peak > 0 else "none recorded", bars, *ends)


def _merge(bucket: dict[str, float], more: dict[str, float]) -> None:
    for name, value in more.items():
        bucket[name] = bucket.get(name, 0) + value


def _span(seconds: int) -> str:
    units = ((7 * DAY, "week"), (DAY, "day"), (HOUR, "hour"), (60, "minute"), (1, "second"))
    number, unit = next((seconds // size, name) for size, name in units if seconds >= size)
    return unit if number == 1 else f"{number} {unit}s"
