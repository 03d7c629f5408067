"""Reads `~/.gemini/tmp/PROJECT/chats/session-*.jsonl`. A message is written again as it grows.

Older versions wrote one JSON document, `session-*.json`, in a folder named by the hash of the project's path.

Such a history is found only from inside that project, or if it holds a path there.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import PurePath

from hdr.harnesses import HarnessFacts
from hdr.harnesses.transcript import PastCall, TokenUsage, Transcript, list_folder, recent_files
from hdr.util.errors import HdrError
from hdr.util.jsontext import SHAPE_ERRORS, JsonObject, objects_in
from hdr.util.paths import current_folder, read_bytes
from hdr.util.text import pluralize


def find_sessions(environ: Mapping[str, str], since: float, root: str | None) -> Iterator[Transcript]:
    without_project = 0
    for folder in list_folder(HarnessFacts("gemini").user_folder(environ) + "/tmp"):
        for path, modified in recent_files(f"{folder.path}/chats", since, "session-", (".jsonl", ".json")):
            if os.path.exists(f"{path}l"):
                continue  # a newer version has converted it
            cwd = os.fsdecode(read_bytes(f"{folder.path}/.project_root") or b"").strip()
            transcript = Transcript("gemini", "", cwd, modified, [path])
            is_old = path.endswith(".json")
            header = _document(transcript) if is_old else transcript.first_entry_with("sessionId")
            if is_old and not cwd:
                transcript.cwd = _project_with_hash(folder.name, root, header)
                without_project += not transcript.cwd
            transcript.id = str(header.get("sessionId", ""))
            if header.get("kind", "main") == "main":
                yield transcript
    if without_project and root is None:
        count = pluralize(without_project, "older session")
        raise HdrError(f"the project of {count} of Gemini CLI is not known: run this in that project")


def _project_with_hash(wanted: str, root: str | None, document: JsonObject) -> str:
    """The hash is compared with that of each folder at or above this one, or a path in the session."""
    paths = {
        root or current_folder(),
        *re.findall(r'"(/[^"\\]{1,1000})"', json.dumps(document, ensure_ascii=False)),
    }
    folders = {str(folder) for path in map(PurePath, paths) for folder in (path, *path.parents)}
    hashes = {sha256(folder.encode(errors="replace")).hexdigest(): folder for folder in folders}
    return hashes.get(wanted, "")


def _document(transcript: Transcript) -> JsonObject:
    with transcript.skipping_bad_entry(), suppress(OSError):
        return dict(json.loads(read_bytes(transcript.path) or b""))
    return {}


def _messages(transcript: Transcript, key: str) -> Iterator[JsonObject]:
    """The messages that have the key."""
    if transcript.path.endswith(".json"):
        return (each for each in objects_in(_document(transcript).get("messages")) if key in each)
    return transcript.entries(transcript.path, f'"{key}"'.encode())


def read_calls(transcript: Transcript) -> Iterator[PastCall]:
    seen = set()
    for entry in _messages(transcript, "toolCalls"):
        with transcript.skipping_bad_entry():
            for call in entry.get("toolCalls", ()):
                if call["id"] not in seen:
                    seen.add(call["id"])
                    time = entry.get("timestamp", "")
                    yield PastCall(call["id"], time, transcript.cwd, call["name"], call["args"])


def read_usage(transcript: Transcript) -> TokenUsage:
    usage = TokenUsage()
    for entry in _messages(transcript, "tokens"):
        with suppress(*SHAPE_ERRORS):
            tokens = entry["tokens"]
            cached, output = tokens.get("cached", 0), tokens["output"] + tokens.get("thoughts", 0)
            usage.add(entry["id"], tokens["input"] + tokens.get("tool", 0) - cached, output, cached, 0)
    return usage


def before_payload(transcript: Transcript, call: PastCall) -> JsonObject:
    return call.command_hook_payload("BeforeTool", transcript)
