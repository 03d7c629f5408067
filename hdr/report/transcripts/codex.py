"""Codex: `$CODEX_HOME/sessions/YYYY/MM/DD/rollout-*.jsonl`, one for each thread, subagents' too."""

import json
import os
import shlex
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from hdr.harnesses.payloads import filled, table, text
from hdr.report.transcripts.model import ODD_SHAPE, PastCall, Transcript, Usage, recent_files
from hdr.util.paths import home_of

_CALL_MARKS = (b'_call"', b'"CommandExecution"', b'"FileChange"', b'"McpToolCall"', b'"turn_context"')
_ID_LENGTH = 36
_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "container.exec")
# No hook sees these: the script of code mode and its polling, and what is typed into a running shell.
_UNHOOKED = ("exec", "wait", "write_stdin")


def find(environ: Mapping[str, str], since: float, root: str | None) -> Iterator[Transcript]:
    home = environ.get("CODEX_HOME") or f"{home_of(environ)}/.codex"
    folders = [
        folder for top in ("sessions", "archived_sessions") for folder, _, _ in os.walk(f"{home}/{top}")
    ]
    sessions: dict[str, Transcript] = {}
    for path, modified in [file for folder in sorted(folders) for file in recent_files(folder, since)]:
        thread = Transcript("codex", "", "", modified, [path])
        if not (about := _header(thread)):
            continue
        thread.id, thread.cwd = str(about.get("session_id") or about["id"]), str(about.get("cwd", ""))
        sessions.setdefault(thread.id, thread).adopt(thread, is_subagents=about["id"] != thread.id)
    yield from sessions.values()


def _header(thread: Transcript) -> dict[str, Any]:
    """What the first line says. Where a file has lost that, its later lines say the same."""
    about: dict[str, Any] = {}
    for entry in thread.entries(thread.path, b'"payload"'):
        payload = table(entry.get("payload"))
        if entry.get("type") == "session_meta" and "id" in payload:
            return payload
        place = text(payload, "cwd") or text(table(payload.get("item")), "cwd")
        about = filled(id=text(payload, "thread_id"), cwd=_folder(place)) | about
        if len(about) == 2:
            break
    return about and {"id": os.path.basename(thread.path).removesuffix(".jsonl")[-_ID_LENGTH:]} | about


def _folder(place: str) -> str:
    return unquote(place.removeprefix("file://")) if place.startswith("file://") else place


def calls(transcript: Transcript) -> Iterator[PastCall]:
    # A direct call is written when it is made and when it ends; a subagent's file repeats its parent's.
    seen = set()
    for path in transcript.files:
        cwd = transcript.cwd
        for entry in transcript.entries(path, *_CALL_MARKS):
            try:
                payload = entry["payload"]
                if entry["type"] == "turn_context":
                    cwd = payload.get("cwd", cwd)
                    continue
                item = payload["item"] if payload.get("type") == "item_completed" else payload
                if made := _call(item):
                    id, (tool, arguments, workdir) = item.get("call_id") or item["id"], made
                    if id not in seen:
                        seen.add(id)
                        place = os.path.normpath(os.path.join(cwd, workdir or "."))
                        yield PastCall(id, entry.get("timestamp", ""), place, tool, arguments)
            except ODD_SHAPE:
                transcript.skipped += 1


def _call(item: dict[str, Any]) -> tuple[str, dict[str, Any], str | None] | None:
    """The tool and arguments as a hook gets them, and the call's own directory."""
    kind, name = item.get("type"), item.get("name")
    if name in _UNHOOKED:
        return None
    if kind == "function_call":
        arguments = json.loads(item["arguments"] or "{}")
        if name in _SHELL_TOOLS:
            return _shell(arguments.get("cmd") or arguments["command"], arguments.get("workdir"))
        if name == "apply_patch":
            return name, {"command": arguments["input"]}, None
        space = item.get("namespace") or ""
        joint = "__" if space.startswith("mcp__") and not space.endswith("__") else ""
        return f"{space}{joint}{name}", arguments, None
    if kind == "custom_tool_call":
        return item["name"], {"command": item["input"]}, None
    if kind == "local_shell_call":
        return _shell(item["action"]["command"], item["action"].get("working_directory"))
    if kind == "CommandExecution" and item.get("source") != "user_shell":
        return _shell(item["command"], _folder(item.get("cwd", "")))
    if kind == "FileChange":
        return "apply_patch", {"command": _patch(item["changes"])}, None
    if kind == "McpToolCall":
        return f"mcp__{item['server']}__{item['tool']}", item.get("arguments") or {}, None
    return None


def _shell(command: str | list[str], workdir: str | None) -> tuple[str, dict[str, Any], str | None]:
    if isinstance(command, list):
        if len(command) == 2 and command[0] == "apply_patch":
            return "apply_patch", {"command": command[1]}, workdir
        is_script = len(command) == 3 and command[0].endswith("sh") and command[1] in ("-c", "-lc")
        command = command[2] if is_script else shlex.join(command)
    return "Bash", {"command": command}, workdir


def _patch(changes: dict[str, Any]) -> str:
    """The patch that a script of code mode applied, of which only the outcome is kept."""
    lines = ["*** Begin Patch"]
    for path, change in changes.items():
        lines.append(f"*** {change['type'].capitalize()} File: {path}")
        if change.get("move_path"):
            lines.append(f"*** Move to: {change['move_path']}")
        if change["type"] == "add":
            lines += [f"+{line}" for line in change["content"].removesuffix("\n").split("\n")]
        lines += [line for line in change.get("unified_diff", "").split("\n") if line and line[0] != "\\"]
    return "\n".join([*lines, "*** End Patch\n"])


def usage(transcript: Transcript) -> Usage:
    by_response, by_thread = Usage(), Usage()  # older versions keep only a running total
    for path in transcript.files:
        for entry in transcript.entries(path, b'"token_usage_record"', b'"token_count"'):
            try:
                payload = entry["payload"]
                if entry["type"] == "token_usage_record":
                    key = [payload.get(name) for name in ("thread_id", "turn_id", "response_id")]
                    _note(by_response, key, payload["usage"])
                else:
                    _note(by_thread, path, payload["info"]["total_token_usage"])
            except ODD_SHAPE:
                continue
    return by_response if by_response.responses else by_thread


def _note(used: Usage, key: object, tokens: dict[str, int]) -> None:
    read, written = tokens.get("cached_input_tokens", 0), tokens.get("cache_write_input_tokens", 0)
    used.note(key, tokens["input_tokens"] - read - written, tokens["output_tokens"], read, written)
