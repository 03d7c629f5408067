"""Claude Code: `~/.claude/projects/DASHED-PATH/SESSION.jsonl`, and `SESSION/subagents/` beside it."""

import os
import re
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

# Claude Code cuts longer names of folders short, and adds a hash.
_KEPT_OF_NAME = 150


def find(environ: Mapping[str, str], since: float, root: str | None) -> Iterator[Transcript]:
    home = environ.get("CLAUDE_CONFIG_DIR") or f"{home_of(environ)}/.claude"
    prefix = _dashed(root or "")[:_KEPT_OF_NAME]
    sessions: dict[str, Transcript] = {}
    folders = [folder.path for folder in entries_of(f"{home}/projects") if folder.name.startswith(prefix)]
    for path, modified in [file for folder in folders for file in recent_files(folder, since)]:
        transcript = Transcript("claude", os.path.basename(path).removesuffix(".jsonl"), "", modified, [path])
        first = first_with(transcript, "cwd")
        transcript.cwd = str(first.get("cwd") or _folder_named(os.path.basename(os.path.dirname(path))))
        # Older versions keep a subagent's file beside its parent's.
        is_subagents = transcript.id.startswith("agent-")
        transcript.id = str(first.get("sessionId")) if is_subagents else transcript.id
        sessions.setdefault(transcript.id, transcript).adopt(transcript, is_subagents=is_subagents)
    yield from sessions.values()


def _dashed(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)


def _folder_named(dashed: str, above: str = "/") -> str:
    """The folder that Claude Code names so, for a transcript that does not say where it ran."""
    for entry in entries_of(above):
        name = _dashed(entry.path)
        if name == dashed:
            return entry.path
        if dashed.startswith(name + "-") and (found := _folder_named(dashed, entry.path)):
            return found
    return ""


def _files(transcript: Transcript) -> Iterator[str]:
    yield from transcript.files
    for folder, _, _ in os.walk(transcript.path.removesuffix(".jsonl") + "/subagents"):
        yield from (path for path, _ in recent_files(folder, 0))


def calls(transcript: Transcript) -> Iterator[PastCall]:
    for path in _files(transcript):
        for entry in transcript.entries(path, b'"tool_use"'):
            try:
                for block in entry["message"]["content"] if entry.get("type") == "assistant" else ():
                    if block["type"] == "tool_use":
                        time, cwd = entry.get("timestamp", ""), entry.get("cwd", transcript.cwd)
                        yield PastCall(block["id"], time, cwd, block["name"], block["input"])
            except ODD_SHAPE:
                transcript.skipped += 1


def usage(transcript: Transcript) -> Usage:
    used = Usage()
    for path in _files(transcript):
        for entry in transcript.entries(path, b'"usage"', b'"cost-state"'):
            try:
                if entry["type"] == "cost-state":
                    used.cost = 0.0 if entry.get("hasUnknownModelCost") else float(entry["totalCostUSD"])
                elif entry["type"] == "assistant":
                    if path == transcript.path:
                        used.cost = 0.0  # the session went on after its cost was written
                    tokens = entry["message"]["usage"]
                    cached = tokens.get("cache_read_input_tokens"), tokens.get("cache_creation_input_tokens")
                    used.note(
                        entry["message"]["id"], tokens["input_tokens"], tokens["output_tokens"], *cached
                    )
            except ODD_SHAPE:
                continue
    return used
