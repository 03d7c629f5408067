"""Reads `$CODEX_HOME/sessions/YYYY/MM/DD/rollout-*.jsonl`, one for each thread, subagents' too."""

import json
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from hdr.harnesses import HarnessFacts
from hdr.harnesses.adapter import without_empty
from hdr.harnesses.codex.code_mode import shell_calls
from hdr.harnesses.transcript import PastCall, TokenUsage, Transcript, recent_files
from hdr.util.jsontext import SHAPE_ERRORS, JsonObject, as_object, text_at

_CALL_MARKERS = (b'_call"', b'"CommandExecution"', b'"FileChange"', b'"McpToolCall"', b'"turn_context"')
_UUID_LENGTH = 36
_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "container.exec")
# No hook sees these: the script of code mode and its polling, and what is typed into a running shell.
_TOOLS_WITHOUT_HOOKS = ("exec", "wait", "write_stdin")


class _ToolUse(NamedTuple):
    tool: str  # as a hook gets it
    arguments: JsonObject
    workdir: str | None = None


class _Script:
    """A script of code mode. Codex records only the commands that ran, and some versions record none."""

    def __init__(self, transcript: Transcript, id: str, time: str, cwd: str, text: str) -> None:
        self._transcript, self._id, self._time, self._cwd = transcript, id, str(time), cwd
        self._calls = list(shell_calls(text))
        self.recorded: list[str] = []

    def unrecorded_calls(self) -> Iterator[PastCall]:
        for number, call in enumerate(self._calls):
            if call.command is None or call.workdir is None:
                self._transcript.skipped += not self.recorded
            elif call.command not in self.recorded:
                folder = os.path.normpath(os.path.join(self._cwd, call.workdir))
                yield PastCall(f"{self._id}-{number}", self._time, folder, "Bash", {"command": call.command})


def find_sessions(environ: Mapping[str, str], since: float, root: str | None) -> Iterator[Transcript]:
    user_folder = HarnessFacts("codex").user_folder(environ)
    tops = (f"{user_folder}/sessions", f"{user_folder}/archived_sessions")
    folders = [folder for top in tops for folder, _, _ in os.walk(top)]
    sessions: dict[str, Transcript] = {}
    for path, modified in [file for folder in sorted(folders) for file in recent_files(folder, since)]:
        thread = Transcript("codex", "", "", modified, [path])
        if not (header := _header(thread)):
            continue
        thread.id, thread.cwd = str(header.get("session_id") or header["id"]), str(header.get("cwd", ""))
        thread.merge_into(sessions, is_subagent=header["id"] != thread.id)
    yield from sessions.values()


def _header(thread: Transcript) -> JsonObject:
    """The thread's `id` and `cwd` from the first line, or from later lines if that one is lost."""
    header: JsonObject = {}
    for entry in thread.entries(thread.path, b'"payload"'):
        payload = as_object(entry.get("payload"))
        if entry.get("type") == "session_meta" and "id" in payload:
            return payload
        folder = text_at(payload, "cwd") or text_at(as_object(payload.get("item")), "cwd")
        header = without_empty(id=text_at(payload, "thread_id"), cwd=_as_path(folder)) | header
        if "id" in header and "cwd" in header:
            break
    id_in_file_name = thread.path.removesuffix(".jsonl").rpartition("/")[2][-_UUID_LENGTH:]
    return {"id": id_in_file_name} | header if header else {}


def _as_path(folder: str) -> str:
    return unquote(folder.removeprefix("file://")) if folder.startswith("file://") else folder


def read_calls(transcript: Transcript) -> Iterator[PastCall]:
    # A direct call is written when it is made and when it ends; a subagent's file repeats its parent's.
    seen = set()
    for path in transcript.files:
        cwd, script = transcript.cwd, _Script(transcript, "", "", "", "")
        for entry in transcript.entries(path, *_CALL_MARKERS):
            with transcript.skipping_bad_entry():
                payload = entry["payload"]
                if entry["type"] == "turn_context":
                    cwd = payload.get("cwd", cwd)
                    continue
                item = payload["item"] if payload.get("type") == "item_completed" else payload
                if item.get("name") == "exec" and item["call_id"] not in seen:
                    seen.add(item["call_id"])
                    yield from script.unrecorded_calls()
                    script = _Script(
                        transcript, item["call_id"], entry.get("timestamp", ""), cwd, item["input"]
                    )
                elif (use := _tool_use(item)) and (id := item.get("call_id") or item["id"]) not in seen:
                    seen.add(id)
                    script.recorded.append(text_at(use.arguments, "command"))
                    folder = os.path.normpath(os.path.join(cwd, use.workdir or "."))
                    yield PastCall(id, entry.get("timestamp", ""), folder, use.tool, use.arguments)
        yield from script.unrecorded_calls()


def _tool_use(item: JsonObject) -> _ToolUse | None:
    kind, name = item.get("type"), item.get("name")
    if name in _TOOLS_WITHOUT_HOOKS:
        return None
    if kind == "function_call":
        arguments = json.loads(item["arguments"] or "{}")
        if name in _SHELL_TOOLS:
            return _shell(arguments.get("cmd") or arguments["command"], arguments.get("workdir"))
        if name == "apply_patch":
            return _ToolUse(name, {"command": arguments["input"]})
        namespace = item.get("namespace") or ""
        separator = "__" if namespace.startswith("mcp__") and not namespace.endswith("__") else ""
        return _ToolUse(f"{namespace}{separator}{name}", arguments)
    if kind == "custom_tool_call":
        return _ToolUse(item["name"], {"command": item["input"]})
    if kind == "local_shell_call":
        return _shell(item["action"]["command"], item["action"].get("working_directory"))
    if kind == "CommandExecution" and item.get("source") != "user_shell":
        return _shell(item["command"], _as_path(item.get("cwd", "")))
    if kind == "FileChange":
        return _ToolUse("apply_patch", {"command": _patch(item["changes"])})
    if kind == "McpToolCall":
        return _ToolUse(f"mcp__{item['server']}__{item['tool']}", item.get("arguments") or {})
    return None


def _shell(command: str | list[str], workdir: str | None) -> _ToolUse:
    if isinstance(command, list):
        if len(command) == 2 and command[0] == "apply_patch":
            return _ToolUse("apply_patch", {"command": command[1]}, workdir)
        is_script = len(command) == 3 and command[0].endswith("sh") and command[1] in ("-c", "-lc")
        command = command[2] if is_script else shlex.join(command)
    return _ToolUse("Bash", {"command": command}, workdir)


def _patch(changes: JsonObject) -> str:
    """Rebuilds the patch that a script applied in code mode, where Codex records only the changes."""
    lines = ["*** Begin Patch"]
    for path, change in changes.items():
        lines.append(f"*** {change['type'].capitalize()} File: {path}")
        if change.get("move_path"):
            lines.append(f"*** Move to: {change['move_path']}")
        if change["type"] == "add":
            lines += [f"+{line}" for line in change["content"].removesuffix("\n").split("\n")]
        lines += [line for line in change.get("unified_diff", "").split("\n") if line and line[0] != "\\"]
    return "\n".join([*lines, "*** End Patch\n"])


def read_usage(transcript: Transcript) -> TokenUsage:
    by_response, by_thread = TokenUsage(), TokenUsage()  # older versions keep only a running total
    for path in transcript.files:
        for entry in transcript.entries(path, b'"token_usage_record"', b'"token_count"'):
            with suppress(*SHAPE_ERRORS):
                payload = entry["payload"]
                if entry["type"] == "token_usage_record":
                    key = [payload.get(name) for name in ("thread_id", "turn_id", "response_id")]
                    _add_tokens(by_response, key, payload["usage"])
                else:
                    _add_tokens(by_thread, path, payload["info"]["total_token_usage"])
    return by_response if by_response.responses else by_thread


def _add_tokens(usage: TokenUsage, key: object, tokens: dict[str, int]) -> None:
    read, written = tokens.get("cached_input_tokens", 0), tokens.get("cache_write_input_tokens", 0)
    usage.add(key, tokens["input_tokens"] - read - written, tokens["output_tokens"], read, written)


def before_payload(transcript: Transcript, call: PastCall) -> JsonObject:
    return call.command_hook_payload("PreToolUse", transcript) | {"workspace_cwd": transcript.cwd}
