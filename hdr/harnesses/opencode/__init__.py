"""opencode's adapter. plugins/opencode sends `{hook, input, output}` or `{hook, event}`, and the folder.

opencode has no Stop event, so the plugin acts on the end of the model's last step, and opencode does not wait
for it. If the plugin loses that race, the terminal UI gets a new turn and `opencode run` ends. The file to
which opencode saves a long output can lack its start.
"""

from __future__ import annotations

import os

from hdr.events import Event, Reply, Result
from hdr.harnesses.adapter import (
    Adapter,
    Fields,
    expand_home,
    plugin_reply,
    read_saved_output,
    text_of_blocks,
)
from hdr.repo import find_root
from hdr.util.hints import Mapping
from hdr.util.jsontext import JsonObject, as_int, object_at, strings_in, text_at


class OpencodeAdapter(Adapter):
    def decode(self, payload: Fields, environ: Mapping[str, str]) -> Event:
        name = text_at(payload, "hook")
        details, output = object_at(payload, "input"), object_at(payload, "output")
        if name == "event":
            name, details, output = _bus_event(object_at(payload, "event"))
        own_session, parent = text_at(details, "sessionID"), text_at(object_at(details, "info"), "parentID")
        session = text_at(payload, "rootSessionID") or parent or own_session
        event = self.new_event(name, payload, session=session, cwd=text_at(payload, "directory", "cwd"))
        if own_session and own_session != session:
            event.subagent = own_session
            if event.kind not in ("before", "after"):
                event.kind = "other"  # a subagent starts and stops within its parent's turn
        if event.kind in ("before", "after"):
            native_tool = text_at(details, "tool")
            arguments = output.get("args") if event.kind == "before" else details.get("args")
            mcp = self._mcp_name(native_tool, payload.get("mcpServers"))
            event.call = self.new_call(event, text_at(details, "callID"), native_tool, arguments, mcp=mcp)
            if native_tool == "task":
                prompt = text_at(event.call.arguments, "prompt")
                event.call.paths = _attached_files(prompt, event.cwd, environ)
        if event.kind == "prompt":
            event.prompt = text_of_blocks(output.get("parts"))
        elif name == "tool.error":
            event.result, event.can_add_context = Result(text_at(output, "error"), failed=True), False
        elif event.kind == "after":
            event.result = _result(output)
        return event

    def encode(self, event: Event, reply: Reply) -> JsonObject | None:
        return plugin_reply(reply, _saved_output_path(object_at(event.payload, "output")))

    def last_compaction(self, event: Event) -> int | None:
        """The plugin counts them, unless an earlier hdr wrote it."""
        return as_int(event.payload.get("compactions"))

    def _mcp_name(self, native_tool: str, servers: object) -> str:
        """An MCP tool is named `server_tool`, so only the configured servers tell it from others."""
        for server in sorted(strings_in(servers), key=len, reverse=True):
            prefix = "".join([c if c.isalnum() or c in "-_" else "_" for c in server]) + "_"
            if native_tool.startswith(prefix) and self.tool_kind(native_tool) == "other":
                return f"{server}/{native_tool.removeprefix(prefix)}"
        return ""


ADAPTER_CLASS = OpencodeAdapter


def _attached_files(prompt: str, cwd: str, environ: Mapping[str, str]) -> list[str]:
    """opencode reads each `@path` in a subagent's prompt from the project's root, with no tool call."""
    import re

    names = re.findall(r"(?<![\w`])@(\.?[^\s`,.]*(?:\.[^\s`,.]+)*)", prompt)
    paths = [os.path.join(find_root(cwd) or cwd, expand_home(name, environ)) for name in names]
    return list(dict.fromkeys(filter(os.path.isfile, paths)))


def _saved_output_path(output: Fields) -> str:
    """The file with a truncated command's full output. Unused after a timeout, which it omits."""
    metadata = object_at(output, "metadata")
    return "" if metadata.get("exit") is None else text_at(metadata, "outputPath")


def _bus_event(event: Fields) -> tuple[str, JsonObject, JsonObject]:
    """The name, input and output of an event from opencode's bus, which alone reports failed tools."""
    properties = object_at(event, "properties")
    part = object_at(properties, "part")
    state = object_at(part, "state")
    if state.get("status") == "error":
        return "tool.error", {**part, "args": state.get("input")}, state
    return text_at(event, "type"), properties, {}


def _result(output: Fields) -> Result:
    metadata = object_at(output, "metadata")
    status = as_int(metadata.get("exit"))
    shown = text_at(output, "output") or text_of_blocks(output.get("content"))
    whole = read_saved_output(_saved_output_path(output))
    return Result(
        # The saved file counts only if it ends as the shown text does.
        whole if whole.endswith(shown[-200:]) else shown,
        exit_status=status,
        failed=("exit" in metadata and status != 0) or output.get("isError") is True,
        replaceable=True,
        may_be_cut=bool(text_at(metadata, "outputPath")),
    )
