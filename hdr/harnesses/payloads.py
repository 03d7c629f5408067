"""What the adapters share: reading fields that may be missing or of another type, and making a Call."""

from __future__ import annotations

import os

from hdr.events import Call, Event
from hdr.harnesses.abilities import ABILITIES
from hdr.util import jsontext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from hdr.events import EventKind, Reply
    from hdr.util.edits import FileEdit

_MOST_SAVED_BYTES = 4 << 20
_MOST_SHOWN = 48_000


def text(fields: Mapping[str, Any], *keys: str) -> str:
    """The first of these fields that holds any text."""
    for key in keys:
        if isinstance(value := fields.get(key), str) and value:
            return value
    return ""


def table(value: object) -> dict[str, Any]:
    """An object, also one that arrives as JSON text. Anything else is empty."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = jsontext.loads(value)
        except ValueError:
            return {}
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def whole_number(value: object) -> int | None:
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 10:
        return int(value)
    return value if isinstance(value, int) and not isinstance(value, bool) else None


def text_of_blocks(content: object) -> str:
    """The text in a tool's result, which is a string or a list of content blocks."""
    if isinstance(content, str):
        return content
    return "\n".join([block["text"] for block in tables(content) if isinstance(block.get("text"), str)])


def blocks_with_text(content: object, replacement: str) -> list[dict[str, Any]]:
    """The blocks with their text replaced. Images and the like stay."""
    others = [block for block in tables(content) if not isinstance(block.get("text"), str)]
    return [{"type": "text", "text": replacement}, *others]


def saved_output(path: str) -> str:
    """The whole of an output that the harness cut and saved, or nothing where that is too large or gone."""
    try:
        if os.path.isfile(path) and os.path.getsize(path) <= _MOST_SAVED_BYTES:
            with open(path, "rb") as file:
                return file.read(_MOST_SAVED_BYTES).decode(errors="replace")
    except OSError:
        pass
    return ""


def fitted(output: str, saved_at: str) -> str:
    """A replacement that was made from `saved_output`, cut to what a plugin's harness would show."""
    if len(output) <= _MOST_SHOWN:
        return output
    head, tail = output[: _MOST_SHOWN // 4], output[-_MOST_SHOWN * 3 // 4 :]
    missing = len(output) - len(head) - len(tail)
    return f"{head}\n[{missing:,} characters left out. Full output: {saved_at}]\n{tail}"


def filled(**fields: object) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def own_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return "/"


def new_event(
    harness: str,
    kinds: Mapping[str, EventKind],
    name: str,
    payload: Mapping[str, Any],
    *,
    session: str,
    cwd: str,
) -> Event:
    """An event with the harness's abilities, and the fields that most harnesses name alike."""
    if not name:
        raise ValueError("the payload names no event")
    kind, able = kinds.get(name, "other"), ABILITIES[harness]
    if "\0" in cwd:
        raise ValueError("the working directory holds a NUL character")
    if not cwd.startswith("/"):
        cwd = os.path.normpath(os.path.join(own_folder(), cwd))
    event = Event(kind, harness, session or "unknown", cwd, payload)
    event.start_reason = text(payload, "source")
    event.subagent = text(payload, "agent_id")
    event.transcript = text(payload, "transcript_path")
    event.stop_was_blocked = payload.get("stop_hook_active") is True
    event.can_ask, event.can_rewrite, event.can_add_context = able.ask, able.rewrite, kind in able.tells
    return event


def specific_reply(event: Event, reply: Reply, **own: object) -> dict[str, Any]:
    """The reply shape of Claude Code, which Codex and Gemini CLI took over."""
    specific = filled(**own, additionalContext=event.can_add_context and reply.context)
    if specific:
        specific = {"hookEventName": text(event.payload, "hook_event_name") or "PreToolUse", **specific}
    return filled(hookSpecificOutput=specific, systemMessage=reply.notice)


def plugin_reply(reply: Reply, output: str | None) -> dict[str, Any]:
    """What plugins/ reads. It is always an object, so that silence counts as a failure."""
    answer = filled(command=reply.command, context=reply.context, notice=reply.notice)
    if reply.decision != "pass":
        answer |= {"decision": reply.decision, "reason": reply.reason}
    return answer if output is None else answer | {"output": output}


def rewritten(event: Event, reply: Reply) -> dict[str, Any] | None:
    """The call's whole input with the reply's command: a harness drops the keys that are left out."""
    if reply.command is None or reply.decision == "deny" or event.call is None:
        return None
    return {**event.call.arguments, "command": reply.command}


def _derived_id(native: str, arguments: Mapping[str, Any]) -> str:
    """An id for a call that has none. A harness may touch up the content before the after-event."""
    from hdr.state.home import digest

    subject = text(arguments, "command", "file_path") or jsontext.dumps(sorted(arguments.items()))
    return digest(f"{native} {text(arguments, 'dir_path')} {subject}")[:16]


def _read_by_mcp(name: str, arguments: Mapping[str, Any]) -> list[str]:
    """The files that an MCP tool is given, where its name says that it shows or sends them."""
    if not name.rpartition("/")[2].lower().startswith(("read", "view", "upload")):
        return []
    several = arguments.get("paths")
    given = [text(arguments, "path", "file_path"), *(several if isinstance(several, list) else ())]
    return [path for path in given if path and isinstance(path, str) and "\0" not in path]


class Tools:
    """A harness's tools by neutral name, and the keys of their arguments.

    Only a harness's own keys are read: it ignores others, so they must not change a verdict.
    Beside the neutral names, `patch` and `delete` are kinds of `edit`.
    """

    def __init__(
        self,
        names: Mapping[str, str],
        *,
        file: str,
        folder: str = "path",
        workdir: str = "",
        include: str = "glob",
        content: str = "content",
        old: str = "old_string",
        new: str = "new_string",
        every: str = "replace_all",
        patch: str = "",
        background: str = "",
    ) -> None:
        self._names = names
        self._file, self._folder, self._workdir = file.split(), folder.split(), workdir.split()
        self._content, self._old, self._new = content.split(), old.split(), new.split()
        self._include, self._patch = include.split(), patch.split()
        self._every, self._background = every, background

    def call(
        self,
        event: Event,
        id: str,
        native: str,
        given: object,
        *,
        mcp: str = "",
        normalise: Callable[[str], str] = str,
    ) -> Call:
        """Raises `ValueError` for a call that is still to run and lacks what a verdict needs."""
        arguments = table(given) or (
            {self._patch[0]: given} if self._patch and isinstance(given, str) else {}
        )
        if not id:
            id = _derived_id(native, arguments)
            # With no time to tell it from an equal call, it counts as a new one.
            event.call_nonce = str(event.payload.get("timestamp") or os.urandom(8).hex())
        if native.startswith("mcp__") and not mcp:
            mcp = native[5:].replace("__", "/", 1)
        call = Call(id, f"mcp:{mcp}" if mcp else self.kind(native), native, event.cwd, arguments=arguments)
        call.paths = _read_by_mcp(mcp, arguments)
        try:
            if not native:
                raise ValueError("the payload names no tool")
            self._fill(call, normalise)
        except ValueError:
            if event.kind == "before":
                raise
            call.tool = "other"
        return call

    def kind(self, native: str) -> str:
        return next((kind for kind, names in self._names.items() if native in names.split()), "other")

    def _fill(self, call: Call, normalise: Callable[[str], str]) -> None:
        arguments = call.arguments
        if call.tool == "shell":
            call.command = _command(call)
            if workdir := text(arguments, *self._workdir):
                call.cwd = os.path.normpath(os.path.join(call.cwd, workdir))
            call.background = arguments.get(self._background) is True
        elif call.tool in ("search", "list"):
            call.paths = [normalise(text(arguments, *self._folder) or ".")]
            call.include = text(arguments, *self._include)
        elif call.tool == "read":
            call.paths = [normalise(self._path(call))]
        elif call.tool == "web":
            words = [text(arguments, "url")] if "url" in arguments else text(arguments, "prompt").split()
            call.urls = [word for word in words if "url" in arguments or "://" in word]
        elif call.tool in ("write", "edit", "patch", "delete"):
            call.edits = self._edits(call, normalise)
            call.tool = "write" if call.tool == "write" else "edit"

    def _path(self, call: Call) -> str:
        if not (path := text(call.arguments, *self._file)):
            raise ValueError(f"the {call.native_tool} call has no `{self._file[0]}`")
        return path

    def _edits(self, call: Call, normalise: Callable[[str], str]) -> list[FileEdit]:
        from hdr.util.edits import FileEdit, parse_patch

        arguments = call.arguments
        if call.tool == "patch" or (self._patch and not text(arguments, *self._file)):
            if not (edits := parse_patch(text(arguments, *self._patch))):
                raise ValueError(f"the {call.native_tool} call names no file")
            return edits
        path = normalise(self._path(call))
        if call.tool == "delete":
            return [FileEdit(path, delete=True)]
        parts = [part for part in tables(arguments.get("edits")) or [dict(arguments)] if self._replaces(part)]
        if call.tool == "write" and (not parts or any(key in arguments for key in self._content)):
            return [FileEdit(path, content=text(arguments, *self._content))]
        if not parts:
            return [FileEdit(path, added=text(arguments, "new_source", *self._content))]
        pairs = [(text(part, *self._old), text(part, *self._new)) for part in parts]
        if len(pairs) == 1 and not pairs[0][0]:
            return [FileEdit(path, content=pairs[0][1])]  # this is how an edit makes a file
        return [FileEdit(path, replacements=pairs, replace_all=any(p.get(self._every) for p in parts))]

    def _replaces(self, part: Mapping[str, Any]) -> bool:
        return any(key in part for key in self._new)


def _command(call: Call) -> str:
    command = call.arguments.get("command")
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        from hdr.util.text import shell_word

        return " ".join([shell_word(word) for word in command])
    if not isinstance(command, str):
        raise ValueError(f"the {call.native_tool} call has no `command`")
    return command


def expand_home(path: str, environ: Mapping[str, str]) -> str:
    if path != "~" and not path.startswith("~/"):
        return path
    from hdr.util.paths import home_of

    return home_of(environ) + path[1:]
