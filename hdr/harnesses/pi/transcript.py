"""Reads `~/.pi/agent/sessions/--DASHED-PATH--/TIME_ID.jsonl`.

It lacks the calls that a script of pi's `codemode` made.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from hdr.harnesses import HarnessFacts
from hdr.harnesses.transcript import PastCall, TokenUsage, Transcript, list_folder, recent_files
from hdr.util.jsontext import SHAPE_ERRORS, JsonObject


def find_sessions(environ: Mapping[str, str], since: float, root: str | None) -> Iterator[Transcript]:
    user_folder = HarnessFacts("pi").user_folder(environ)
    for folder in list_folder(f"{user_folder}/sessions"):
        for path, modified in recent_files(folder.path, since):
            transcript = Transcript("pi", "", "", modified, [path])
            header = transcript.first_entry_with("cwd")
            transcript.id, transcript.cwd = str(header.get("id", "")), str(header.get("cwd", ""))
            yield transcript


def read_calls(transcript: Transcript) -> Iterator[PastCall]:
    for entry in transcript.entries(transcript.path, b'"toolCall"'):
        with transcript.skipping_bad_entry():
            message = entry.get("message", {})
            for block in message["content"] if message.get("role") == "assistant" else ():
                if block["type"] == "toolCall":
                    time = entry.get("timestamp", "")
                    yield PastCall(block["id"], time, transcript.cwd, block["name"], block["arguments"])


def read_usage(transcript: Transcript) -> TokenUsage:
    usage = TokenUsage()
    for entry in transcript.entries(transcript.path, b'"usage"'):
        with suppress(*SHAPE_ERRORS):
            tokens = entry["message"]["usage"]
            cached = tokens.get("cacheRead"), tokens.get("cacheWrite")
            usage.add(entry["id"], tokens["input"], tokens["output"], *cached)
            usage.cost += tokens["cost"]["total"]
    return usage


def before_payload(transcript: Transcript, call: PastCall) -> JsonObject:
    event = {"toolName": call.tool, "toolCallId": call.id, "input": call.arguments}
    return {"hook": "tool_call", "event": event, "ctx": {"cwd": call.cwd, "sessionId": transcript.id}}
