"""Figures as people read them."""

from __future__ import annotations

from hdr.text import count

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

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


def files_changed(files: int, counts: Mapping[str, int]) -> str:
    """Never "no files" where hdr did not see what a call did."""
    if not files and counts["unseen"]:
        return "changes unknown"
    exact = not counts["unseen"] and not counts["unlisted"]
    return f"{'' if exact else 'at least '}{count(files, 'file') if files else 'no files'} changed"


def output_saved(counts: Mapping[str, int]) -> str:
    saved = counts["bytes_before"] - counts["bytes_after"]
    parts = [f"{size(saved)} saved"] if saved > 0 else []
    if counts["masked"]:
        parts.append(f"{count(counts['masked'], 'secret')} masked")
    return ", ".join(parts)


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"


def rounded(number: int) -> str:
    """`840`, `12.4k`, `3.1M`."""
    for least, unit in ((10**9, "B"), (10**6, "M"), (10**4, "k")):
        if number >= least:
            return f"{number / (1000 if unit == 'k' else least):.1f}{unit}"
    return f"{number:,}"
