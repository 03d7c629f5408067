"""Reads `~/.claude/projects/DASHED-PATH/SESSION.jsonl`, and `SESSION/subagents/` beside it."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from hdr.harnesses import HarnessFacts
from hdr.harnesses.transcript import PastCall, TokenUsage, Transcript, list_folder, recent_files
from hdr.util.jsontext import SHAPE_ERRORS, JsonObject

# Claude Code truncates longer folder names and adds a hash.
_NAME_PREFIX_LENGTH = 150


def find_sessions(environ: Mapping[str, str], since: float, root: str | None) -> Iterator[Transcript]:
    projects = list_folder(HarnessFacts("claude").user_folder(environ) + "/projects")
    prefix = _dashed(root or "")[:_NAME_PREFIX_LENGTH]
    sessions: dict[str, Transcript] = {}
    folders = [folder.path for folder in projects if folder.name.startswith(prefix)]
    for path, modified in [file for folder in folders for file in recent_files(folder, since)]:
        transcript = Transcript("claude", os.path.basename(path).removesuffix(".jsonl"), "", modified, [path])
        first = transcript.first_entry_with("cwd")
        transcript.cwd = str(first.get("cwd") or _find_folder(os.path.basename(os.path.dirname(path))))
        # Older versions keep a subagent's file beside its parent's.
        is_subagent = transcript.id.startswith("agent-")
        transcript.id = str(first.get("sessionId")) if is_subagent else transcript.id
        transcript.merge_into(sessions, is_subagent=is_subagent)
    yield from sessions.values()


def _dashed(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)


def _find_folder(dashed: str, above: str = "/") -> str:
    """The folder that has this dashed name, for a transcript that does not say where it ran."""
    for entry in list_folder(above):
        name = _dashed(entry.path)
        if name == dashed:
            return entry.path
        if dashed.startswith(name + "-") and (found := _find_folder(dashed, entry.path)):
            return found
    return ""


def _files(transcript: Transcript) -> Iterator[str]:
    yield from transcript.files
    for folder, _, _ in os.walk(transcript.path.removesuffix(".jsonl") + "/subagents"):
        yield from (path for path, _ in recent_files(folder, 0))


def read_calls(transcript: Transcript) -> Iterator[PastCall]:
    for path in _files(transcript):
        for entry in transcript.entries(path, b'"tool_use"'):
            with transcript.skipping_bad_entry():
                for block in entry["message"]["content"] if entry.get("type") == "assistant" else ():
                    if block["type"] == "tool_use":
                        time, cwd = entry.get("timestamp", ""), entry.get("cwd", transcript.cwd)
                        yield PastCall(block["id"], time, cwd, block["name"], block["input"])


def read_usage(transcript: Transcript) -> TokenUsage:
    usage = TokenUsage()
    for path in _files(transcript):
        for entry in transcript.entries(path, b'"usage"', b'"cost-state"'):
            with suppress(*SHAPE_ERRORS):
                if entry["type"] == "cost-state":
                    usage.cost = 0.0 if entry.get("hasUnknownModelCost") else float(entry["totalCostUSD"])
                elif entry["type"] == "assistant":
                    if path == transcript.path:
                        usage.cost = 0.0  # the session went on after its cost was written
                    id, tokens = entry["message"]["id"], entry["message"]["usage"]
                    cached = tokens.get("cache_read_input_tokens"), tokens.get("cache_creation_input_tokens")
                    usage.add(id, tokens["input_tokens"], tokens["output_tokens"], *cached)
    return usage


def before_payload(transcript: Transcript, call: PastCall) -> JsonObject:
    return call.command_hook_payload("PreToolUse", transcript)
