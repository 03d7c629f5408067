"""Gemini CLI: `~/.gemini/tmp/PROJECT/chats/session-*.jsonl`. A message is written again as it grows."""

import os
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
from hdr.util.paths import home_of, read_bytes


def find(environ: Mapping[str, str], since: float, root: str | None) -> Iterator[Transcript]:
    for folder in entries_of(f"{environ.get('GEMINI_CLI_HOME') or home_of(environ)}/.gemini/tmp"):
        for path, modified in recent_files(f"{folder.path}/chats", since, "session-"):
            cwd = os.fsdecode(read_bytes(f"{folder.path}/.project_root") or b"").strip()
            transcript = Transcript("gemini", "", cwd, modified, [path])
            header = first_with(transcript, "sessionId")
            transcript.id = str(header.get("sessionId", ""))
            if header.get("kind", "main") == "main":
                yield transcript


def calls(transcript: Transcript) -> Iterator[PastCall]:
    seen = set()
    for entry in transcript.entries(transcript.path, b'"toolCalls"'):
        try:
            for call in entry.get("toolCalls", ()):
                if call["id"] not in seen:
                    seen.add(call["id"])
                    time = entry.get("timestamp", "")
                    yield PastCall(call["id"], time, transcript.cwd, call["name"], call["args"])
        except ODD_SHAPE:
            transcript.skipped += 1


def usage(transcript: Transcript) -> Usage:
    used = Usage()
    for entry in transcript.entries(transcript.path, b'"tokens"'):
        try:
            tokens = entry["tokens"]
            cached, output = tokens.get("cached", 0), tokens["output"] + tokens.get("thoughts", 0)
            used.note(entry["id"], tokens["input"] + tokens.get("tool", 0) - cached, output, cached, 0)
        except ODD_SHAPE:
            continue
    return used
