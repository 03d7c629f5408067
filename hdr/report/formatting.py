"""Formats numbers, times, paths and suggested commands for people."""

import os
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

from hdr.repo import find_root
from hdr.report.model import Counts, Totals
from hdr.state.records import ResultRecord
from hdr.util.paths import with_tilde
from hdr.util.text import pluralize, shell_word

UNKNOWN = "unknown"
_SHOWN_ID_LENGTH = 13


def format_size(number: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if abs(number) < 1000:
            return f"{number:.0f} {unit}" if unit == "bytes" else f"{number:.1f} {unit}"
        number /= 1000
    return f"{number:,.1f} GB"


def format_duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    if minutes < 90:
        return f"{minutes} min"
    return f"{minutes // 60} h {minutes % 60} min" if minutes < 48 * 60 else f"{round(minutes / 1440)} days"


def format_dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"


def format_count(number: int, is_exact: bool) -> str:
    """Return `3`, or `3+` where there may be more."""
    if is_exact:
        return f"{number:,}"
    return f"{number:,}+" if number else UNKNOWN


def _abbreviate(number: int) -> str:
    """Return `840`, `12.4k` or `3.1M`."""
    for threshold, divisor, unit in ((10**9, 10**9, "B"), (10**6, 10**6, "M"), (10**4, 10**3, "k")):
        if number >= threshold:
            return f"{number / divisor:.1f}{unit}"
    return f"{number:,}"


def saw_all_changes(counts: Counts) -> bool:
    return not (counts["unseen"] or counts["blind"])


def format_files_changed(files: int, counts: Counts) -> str:
    """The text never says "no files" unless hdr saw everything that was done."""
    if not files:
        return "no files changed" if saw_all_changes(counts) else "changes unknown"
    is_exact = saw_all_changes(counts) and not counts["unlisted"]
    return f"{'' if is_exact else 'at least '}{pluralize(files, 'file')} changed"


def format_tokens_and_cost(totals: Totals) -> tuple[str, str]:
    """Each text ends in `+` if the figure is known for only some of the sessions."""
    usage, sessions = totals["usage"], totals["sessions"]
    tokens = cost = UNKNOWN
    if usage["tokens"] is not None:
        tokens = _abbreviate(usage["tokens"]) + ("+" if usage["sessions_with_tokens"] < sessions else "")
    if usage["cost_usd"] is not None:
        cost = format_dollars(usage["cost_usd"]) + ("+" if usage["sessions_with_cost"] < sessions else "")
    return tokens, cost


def format_output_savings(counts: Counts | ResultRecord) -> str:
    saved = counts.get("bytes_before", 0) - counts.get("bytes_after", 0)
    parts = [f"{format_size(saved)} saved"] if saved > 0 else []
    if counts.get("masked"):
        parts.append(f"{pluralize(counts['masked'], 'secret')} masked")
    return ", ".join(parts)


def session_title(harness: str, id: str) -> str:
    return f"{harness} session {id[:_SHOWN_ID_LENGTH]}"


def short_session_key(key: str) -> str:
    """The start of the key, which commands accept in its place."""
    harness, dash, id = key.partition("-")
    return harness + dash + id[:_SHOWN_ID_LENGTH]


def parse_time(timestamp: str) -> float:
    """Return the seconds since the epoch for an ISO time, or 0 if the text is not one."""
    try:
        return datetime.fromisoformat(timestamp).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0.0


def local_minute(timestamp: str) -> str:
    """Return a journal's UTC time as local time, in the form `2025-03-09 14:05`."""
    return _local_minute(timestamp[:16])


def local_second(timestamp: str) -> str:
    """Return a journal's UTC time as local time, in the form `14:05:09`."""
    return local_minute(timestamp)[11:] + timestamp[16:19]


@lru_cache(maxsize=256)
def _local_minute(minute: str) -> str:
    try:
        return datetime.fromisoformat(minute + "Z").astimezone().strftime("%Y-%m-%d %H:%M")
    except (ValueError, OverflowError, OSError):
        return UNKNOWN


def quote(word: str) -> str:
    """Like `shell_word`, but a control character survives being printed and pasted."""
    if word.isprintable():
        return shell_word(word)
    try:
        raw = os.fsencode(word)
    except UnicodeEncodeError:
        raw = word.encode(errors="replace")
    return "$'" + "".join([chr(b) if 32 <= b < 127 and b not in b"\\'" else f"\\x{b:02x}" for b in raw]) + "'"


def paths_or_folders(paths: list[str], limit: int = 8) -> list[str]:
    """Return the paths or, if there are too many for one command, the folders that contain them."""
    if len(paths) <= limit:
        return paths
    relative = [path for path in paths if not path.startswith("/")]
    absolute = [path for path in paths if path.startswith("/")]
    return [os.path.commonpath(group) or "." for group in (relative, absolute) if group]


class ReaderShell:
    """Writes commands that work from the reader's directory. With no `cwd`, each names its repository."""

    def __init__(self, cwd: str | None, home: str) -> None:
        self._cwd, self._home = cwd, home
        self._root = (find_root(cwd) or cwd) if cwd else None

    def short_path(self, path: str) -> str:
        return with_tilde(path, self._home)

    def hdr_command(self, root: str, *words: str, paths: Sequence[str] = ()) -> str:
        """Return an hdr command for the project at `root`. `paths` are given from that root."""
        is_here = root in (self._root, "")
        parts = ["hdr"] if is_here else ["hdr", "--root", self._quote_path(root)]
        parts += [quote(word) for word in words]
        for path in paths:
            if is_here and self._cwd and not path.startswith(("/", "~/")):
                path = os.path.relpath(os.path.join(root, path), self._cwd)
            parts.append(self._quote_path(f"./{path}" if path.startswith("-") or path.isdigit() else path))
        return " ".join(parts)

    def command_at(self, root: str, command: str) -> str:
        return command if root in (self._cwd, "") else f"(cd {self._quote_path(root)} && {command})"

    def _quote_path(self, path: str) -> str:
        path = self.short_path(path)
        return "~/" + quote(path[2:]) if path.startswith("~/") else quote(path)
