"""pi: `~/.pi/agent/sessions/--DASHED-PATH--/TIME_ID.jsonl`."""

from collections.abc import Iterator, Mapping

from hdr.report.transcripts.model import (
    ODD_SHAPE,
    PastCall,
    Transcript,
    Usage,
    entries_of,
    first_with,
    recent_files,
)
from hdr.util.paths import home_of


def find(environ: Mapping[str, str], since: float, root: str | None) -> Iterator[Transcript]:
    home = environ.get("PI_CODING_AGENT_DIR") or f"{home_of(environ)}/.pi/agent"
    for folder in entries_of(f"{home}/sessions"):
        for path, modified in recent_files(folder.path, since):
            transcript = Transcript("pi", "", "", modified, [path])
            header = first_with(transcript, "cwd")
            transcript.id, transcript.cwd = str(header.get("id", "")), str(header.get("cwd", ""))
            yield transcript


def calls(transcript: Transcript) -> Iterator[PastCall]:
    for entry in transcript.entries(transcript.path, b'"toolCall"'):
        try:
            message = entry.get("message", {})
            for block in message["content"] if message.get("role") == "assistant" else ():
                if block["type"] == "toolCall":
                    time = entry.get("timestamp", "")
                    yield PastCall(block["id"], time, transcript.cwd, block["name"], block["arguments"])
        except ODD_SHAPE:
            transcript.skipped += 1


def usage(transcript: Transcript) -> Usage:
    used = Usage()
    for entry in transcript.entries(transcript.path, b'"usage"'):
        try:
            tokens = entry["message"]["usage"]
            cached = tokens.get("cacheRead"), tokens.get("cacheWrite")
            used.note(entry["id"], tokens["input"], tokens["output"], *cached)
            used.cost += tokens["cost"]["total"]
        except ODD_SHAPE:
            continue
    return used
