"""The page's bar charts. Records are counted in time buckets that widen as the period grows."""

import time
from collections import defaultdict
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
VERDICT_WORDS = {"pass": "passed", "warn": "warned", "rewrite": "rewritten", "ask": "asked", "deny": "denied"}


@dataclass
class Chart:
    title: str
    series: dict[str, str]  # the word for each series
    unit: str
    bars: list[tuple[str, dict[str, float]]]  # a time, and the value of each series that is not zero then
    peak: float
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
        bucket = self._bucket_at(local)
        if isinstance(changed := record.get("changed"), int):
            bucket["changed"] += changed
        if record["type"] == "call" and record.get("verdict") in VERDICT_WORDS:
            bucket[record["verdict"]] += 1
        if isinstance(milliseconds := record.get("ms"), int | float):
            bucket["ms"] += milliseconds
            bucket["hooks"] += 1
        if len(self._buckets) > MAX_BARS:
            self._widen()

    def _bucket_at(self, moment: int) -> dict[str, float]:
        return self._buckets.setdefault(moment - moment % WIDTHS[self._level], defaultdict(int))

    def _widen(self) -> None:
        self._level += 1
        narrow, self._buckets = self._buckets, {}
        for start, bucket in narrow.items():
            for name, value in bucket.items():
                self._bucket_at(start)[name] += value

    def charts(self) -> list[Chart]:
        calls = sum(bucket.get(name, 0) for bucket in self._buckets.values() for name in VERDICT_WORDS)
        if not calls:
            return []
        bars = min(max(calls, 2 * MIN_BARS), MAX_BARS)
        while max(self._buckets) - min(self._buckets) >= bars * WIDTHS[self._level]:
            self._widen()
        for bucket in self._buckets.values():
            bucket["mean"] = round(bucket.get("ms", 0) / bucket.get("hooks", 1))
        every = _name_of_width(WIDTHS[self._level])
        return [
            self._chart(f"Calls per {every}", VERDICT_WORDS, ""),
            self._chart("Changes of files", {"changed": "changed"}, ""),
            self._chart("Mean hook time", {"mean": "ms"}, " ms"),
        ]

    def _chart(self, title: str, series: dict[str, str], unit: str) -> Chart:
        width, first = WIDTHS[self._level], min(self._buckets)
        starts = range(first, max(max(self._buckets) + width, first + MIN_BARS * width), width)
        form = next((form for limit, form in TIME_FORMATS.items() if width < limit), "%Y-%m-%d")
        bars = []
        for start in starts:
            bucket = self._buckets.get(start, {})
            values = {name: bucket[name] for name in series if bucket.get(name)}
            bars.append((time.strftime(form, time.gmtime(start)), values))
        peak = max(sum(values.values()) for _, values in bars)
        end = starts[-1] + width if width < DAY else starts[-1]
        return Chart(title, series, unit, bars, peak, time.strftime(form, time.gmtime(end)))


def _name_of_width(seconds: int) -> str:
    units = ((WEEK, "week"), (DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (1, "second"))
    number, unit = next((seconds // size, name) for size, name in units if seconds >= size)
    return unit if number == 1 else f"{number} {unit}s"
