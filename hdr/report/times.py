"""Journals keep UTC; people read local time."""

from __future__ import annotations

from datetime import datetime, timedelta
from functools import lru_cache

from hdr.util.errors import HdrError

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAYS_BACK = {"today": 0, "yesterday": 1}


def local_minute(stamp: str) -> str:
    """`2025-03-09 14:05` for a journal's time."""
    return _local_minute(stamp[:16])


def local_second(stamp: str) -> str:
    """`14:05:09`."""
    return local_minute(stamp)[11:] + stamp[16:19]


@lru_cache(maxsize=256)
def _local_minute(minute: str) -> str:
    try:
        return datetime.fromisoformat(minute + "Z").astimezone().strftime("%Y-%m-%d %H:%M")
    except (ValueError, OverflowError, OSError):
        return "unknown"


def moment_of(stamp: str) -> float:
    """Seconds since the epoch for an ISO time, and 0 where it is none."""
    try:
        return datetime.fromisoformat(stamp).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0.0


def parse_since(text: str) -> float:
    word, now = text.strip().lower(), datetime.now()
    try:
        if word in _DAYS_BACK:
            moment = datetime(now.year, now.month, now.day) - timedelta(days=_DAYS_BACK[word])
        elif word[:-1].isdigit() and word[-1] in _UNITS:
            moment = now - timedelta(**{_UNITS[word[-1]]: int(word[:-1])})
        else:
            moment = datetime.fromisoformat(word.upper())
        return max(moment.timestamp(), 1.0)
    except (ValueError, OverflowError, OSError):
        raise HdrError(
            f"--since does not understand {text!r}",
            hint="Give a span (30m, 12h, 7d, 4w), today, yesterday, or a time (2025-03-09T14:00).",
        ) from None
