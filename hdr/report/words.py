"""Figures as people read them."""

from __future__ import annotations

from hdr.util.text import pluralize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

UNKNOWN = "unknown"


def size(number: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if abs(number) < 1000:
            return f"{number:.0f} {unit}" if unit == "bytes" else f"{number:.1f} {unit}"
        number /= 1000
    return f"{number:,.1f} GB"


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    if minutes < 90:
        return f"{minutes} min"
    return f"{minutes // 60} h {minutes % 60} min" if minutes < 48 * 60 else f"{round(minutes / 1440)} days"


def is_all_seen(counts: Mapping[str, int]) -> bool:
    return not (counts["unseen"] or counts["blind"])


def files_changed(files: int, counts: Mapping[str, int]) -> str:
    """Never "no files" where hdr did not see all that was done."""
    if not files:
        return "no files changed" if is_all_seen(counts) else "changes unknown"
    is_exact = is_all_seen(counts) and not counts["unlisted"]
    return f"{'' if is_exact else 'at least '}{pluralize(files, 'file')} changed"


def floor(number: int, is_exact: bool) -> str:
    """`3`, or `3+` where there may be more."""
    return f"{number:,}" if is_exact else f"{number:,}+" if number else UNKNOWN


def tokens_and_cost(usage: Mapping[str, Any], sessions: int) -> tuple[str, str]:
    """Each ends in `+` where it is known for only some of the sessions."""
    tokens = cost = UNKNOWN
    if usage["tokens"] is not None:
        tokens = rounded(usage["tokens"]) + "+" * (usage["sessions_with_tokens"] < sessions)
    if usage["cost_usd"] is not None:
        cost = dollars(usage["cost_usd"]) + "+" * (usage["sessions_with_cost"] < sessions)
    return tokens, cost


def output_saved(counts: Mapping[str, int]) -> str:
    saved = counts["bytes_before"] - counts["bytes_after"]
    parts = [f"{size(saved)} saved"] if saved > 0 else []
    if counts["masked"]:
        parts.append(f"{pluralize(counts['masked'], 'secret')} masked")
    return ", ".join(parts)


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"


def rounded(number: int) -> str:
    """`840`, `12.4k`, `3.1M`."""
    for least, unit in ((10**9, "B"), (10**6, "M"), (10**4, "k")):
        if number >= least:
            return f"{number / (1000 if unit == 'k' else least):.1f}{unit}"
    return f"{number:,}"
