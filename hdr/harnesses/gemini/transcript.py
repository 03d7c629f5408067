"""Reads `~/.gemini/tmp/PROJECT/chats/session-*.jsonl`. A message is written again as it grows."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

from hdr.harnesses import HarnessFacts
from hdr.harnesses.transcript import SHAPE_ERRORS, PastCall, TokenUsage, Transcript, list_folder, recent_files
from hdr.util.jsontext import JsonObject
from hdr.util.paths import read_bytes


def find_sessions(environ: Mapping[str, str], since: float, root: str | None) -> Iterator[Transcript]:
    for folder in list_folder(HarnessFacts("gemini").user_folder(environ) + "/tmp"):
        for path, modified in recent_files(f"{folder.path}/chats", since, "session-"):
            cwd = os.fsdecode(read_bytes(f"{folder.path}/.project_root") or b"").strip()
            transcript = Transcript("gemini", "", cwd, modified, [path])
            header = transcript.first_entry_with("sessionId")
            transcript.id = str(header.get("sessionId", ""))
            if header.get("kind", "main") == "main":
                yield transcript


def read_calls(transcript: Transcript) -> Iterator[PastCall]:
    seen = set()
    for entry in transcript.entries(transcript.path, b'"toolCalls"'):
        with transcript.skipping_bad_entry():
            for call in entry.get("toolCalls", ()):
                if call["id"] not in seen:
                    seen.add(call["id"])
                    time = entry.get("timestamp", "")
                    yield PastCall(call["id"], time, transcript.cwd, call["name"], call["args"])


def read_usage(transcript: Transcript) -> TokenUsage:
    usage = TokenUsage()
    for entry in transcript.entries(transcript.path, b'"tokens"'):
        with suppress(*SHAPE_ERRORS):
            tokens = entry["tokens"]
            cached, output = tokens.get("cached", 0), tokens["output"] + tokens.get("thoughts", 0)
            usage.add(entry["id"], tokens["input"] + tokens.get("tool", 0) - cached, output, cached, 0)
    return usage


def before_payload(transcript: Transcript, call: PastCall) -> JsonObject:
    return call.command_hook_payload("BeforeTool", transcript)
