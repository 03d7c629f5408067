"""Reads docs/tutorial.md: what its reader types, and what they are shown."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/tutorial.md"
CODE = re.compile(r"\b[0-9a-f]{8}\b")


def blocks(languages):
    return re.findall(rf"(?ms)^```({languages})\n(.*?)^```", PAGE.read_text())


def commands():
    """Each command with the output that the page shows. An `sh` block is pasted whole, and prints nothing."""
    for language, text in blocks("sh|console"):
        if language == "sh":
            yield text.rstrip("\n"), ""
        else:
            yield from re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$ |\Z)", text)


def match(shown, printed):
    """Compare without regard to line breaks. `…` stands for any text, and each code is a group."""
    parts = [CODE.sub("([0-9a-f]{8})", re.escape(" ".join(part.split()))) for part in shown.split("…")]
    return re.fullmatch(".*".join(parts), " ".join(printed.split()))
