"""The base class of the adapters, and the parts of payloads and replies that several harnesses share."""

from __future__ import annotations

import os

from hdr.events import Call, Event, EventKind, Reply, Result
from hdr.util import jsontext
from hdr.util.hints import TYPE_CHECKING, Callable, Mapping, Sequence
from hdr.util.jsontext import Json, JsonObject, as_int, as_object, objects_in, strings_in, text_at, value_at
from hdr.util.paths import current_folder, expand_tilde, home_of, last_lines
from hdr.util.text import shell_word

if TYPE_CHECKING:
    from hdr.util.edits import FileEdit

# Of Claude Code, Codex and Qwen Code. No other harness tells its mode.
_ASKING_MODES = ("default", "acceptEdits", "auto_edit", "plan")
_MAX_SAVED_OUTPUT_BYTES = 4 << 20
_MAX_MESSAGE_BYTES = 1 << 18
_MAX_PLUGIN_OUTPUT = 48_000  # characters

Fields = Mapping[str, Json]


class Adapter:
    """Translates one harness's payloads and replies. Its `harness.toml` sets the attributes that differ."""

    can_ask = False  # see the fields of `Event` with these names
    can_rewrite = True
    context_events: Sequence[EventKind]  # the events whose reply can carry a message for the agent
    # The keys of the tools' arguments. List only those that the harness reads: a key that it ignores
    # must not change a verdict.
    file_keys: Sequence[str] = ("file_path",)
    folder_keys: Sequence[str] = ("path",)  # what a search or a listing looks at
    include_keys: Sequence[str] = ("glob",)  # limits a search to some files
    workdir_keys: Sequence[str] = ()  # where a command runs
    content_keys: Sequence[str] = ("content",)
    old_text_keys: Sequence[str] = ("old_string",)
    new_text_keys: Sequence[str] = ("new_string",)
    patch_keys: Sequence[str] = ()
    replace_all_key = "replace_all"
    fixed_shell = ""  # the shell that runs the agent's commands, if that is not the user's own
    background_key = ""  # true if a command is to run in the background
    added_tags: Sequence[str] = ()  # of the blocks that the harness itself puts at the start of a prompt
    compaction_entries: Sequence[str] = ()  # the types of a transcript's entries that record a compaction
    last_message_key = "last_assistant_message"  # of a stop's payload
    # For a payload without it: the key that says whose a transcript's entry is, and the keys to its content.
    transcript_role_key = ""
    transcript_agent_role = "assistant"
    transcript_content_keys: Sequence[str] = ("message", "content")

    def __init__(
        self,
        name: str,
        events: Mapping[EventKind, list[str]],
        tools: Mapping[str, list[str]],
        adapter_table: Fields,
    ) -> None:
        # The harness's own names for each value of `Event.kind`, and for each value of `Call.tool`.
        # The two further kinds of tool, `patch` and `delete`, become `edit`.
        # A tool that is not listed is `other`.
        self.name, self.event_names, self.tool_names = name, events, tools
        vars(self).update(adapter_table)

    def sender(self, payload: Fields) -> str:
        """The harness that sent the payload. It can be another one that runs this one's hooks."""
        return self.name

    def decode(self, payload: Fields, environ: Mapping[str, str]) -> Event:
        raise NotImplementedError

    def encode(self, event: Event, reply: Reply) -> JsonObject | None:
        raise NotImplementedError

    def calls_that_ended(
        self, event: Event, ids: Sequence[str], subagent: str, *, wait: bool
    ) -> dict[str, bool]:
        """Maps those of an agent's open calls that the transcript shows as over to `person_answered`.

        A refused call has no after-event. `wait` gives the harness a moment to write its record.
        """
        return {}

    def last_compaction(self, event: Event) -> int | None:
        """A number that changes whenever the agent's context is compacted. None if hdr cannot tell."""
        import mmap

        if not self.compaction_entries or not os.path.isfile(event.transcript):
            return None
        try:
            with (
                open(event.transcript, "rb") as file,
                mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as text,
            ):
                return max([text.rfind(f'type":"{name}"'.encode()) + 1 for name in self.compaction_entries])
        except (OSError, ValueError):  # an empty file cannot be mapped
            return None

    def new_event(self, event_name: str, payload: Fields, *, session: str, cwd: str) -> Event:
        """An event with the harness's abilities, and the fields that most harnesses name alike."""
        if not event_name:
            raise ValueError("the payload names no event")
        if "\0" in cwd:
            raise ValueError("the working directory holds a NUL character")
        if not cwd.startswith("/"):
            cwd = os.path.normpath(os.path.join(current_folder(), cwd))
        kinds = [kind for kind, names in self.event_names.items() if event_name in names]
        event = Event(kinds[0] if kinds else "other", self.name, session or "unknown", cwd, payload)
        event.start_reason = text_at(payload, "source")
        event.subagent = text_at(payload, "agent_id")
        event.transcript = text_at(payload, "transcript_path")
        event.is_attended = text_at(payload, "permission_mode") in _ASKING_MODES
        event.stop_was_blocked = payload.get("stop_hook_active") is True
        event.can_ask, event.can_rewrite = self.can_ask, self.can_rewrite
        event.can_add_context = event.kind in self.context_events
        if event.kind == "prompt":
            event.prompt = self._without_added_blocks(text_at(payload, "prompt"))
        elif event.kind == "stop":
            event.last_message = text_at(payload, self.last_message_key) or self.last_message_in(
                event.transcript
            )
        return event

    def _without_added_blocks(self, prompt: str) -> str:
        prompt = prompt.lstrip()
        while tag := next((tag for tag in self.added_tags if prompt.startswith(f"<{tag}>")), ""):
            prompt = prompt.partition(f"</{tag}>")[2].lstrip()
        return prompt

    def last_message_in(self, transcript: str) -> str:
        """The text of a transcript's last message, if that is the agent's."""
        for line in reversed(last_lines(transcript, _MAX_MESSAGE_BYTES) if self.transcript_role_key else []):
            entry = as_object(line.decode(errors="replace"))
            role = text_at(entry, self.transcript_role_key).removesuffix(".message")
            if role in (self.transcript_agent_role, "user"):
                return (
                    "" if role == "user" else text_of_blocks(value_at(entry, *self.transcript_content_keys))
                )
        return ""

    def new_call(
        self,
        event: Event,
        id: str,
        native_tool: str,
        tool_input: object,
        *,
        mcp: str = "",
        normalise: Callable[[str], str] = str,
    ) -> Call:
        """Raises `ValueError` if the call has yet to run and lacks an argument that a verdict needs.

        `mcp` is `server/tool` for an MCP tool. `normalise` changes a path as the harness will.
        """
        arguments = as_object(tool_input)
        if not arguments and self.patch_keys and isinstance(tool_input, str):
            arguments = {self.patch_keys[0]: tool_input}
        if not id:
            id = _id_from_input(native_tool, arguments)
            # Without a timestamp, an equal call counts as a new one.
            event.call_nonce = str(event.payload.get("timestamp") or os.urandom(8).hex())
        if native_tool.startswith("mcp__") and not mcp:
            mcp = native_tool.removeprefix("mcp__").replace("__", "/", 1)
        tool = f"mcp:{mcp}" if mcp else self.tool_kind(native_tool)
        call = Call(id, tool, native_tool, event.cwd, paths=_read_by_mcp(mcp, arguments), arguments=arguments)
        try:
            if not native_tool:
                raise ValueError("the payload names no tool")
            self._read_arguments(call, normalise)
        except ValueError:
            if event.kind == "before":
                raise
            call.tool = "other"
        return call

    def tool_kind(self, native_tool: str) -> str:
        return next((kind for kind, names in self.tool_names.items() if native_tool in names), "other")

    def _read_arguments(self, call: Call, normalise: Callable[[str], str]) -> None:
        arguments = call.arguments
        if call.tool == "shell":
            call.command, call.shell = _command(call), self.fixed_shell
            if workdir := text_at(arguments, *self.workdir_keys):
                call.cwd = os.path.normpath(os.path.join(call.cwd, workdir))
            call.background = arguments.get(self.background_key) is True
        elif call.tool in ("search", "list"):
            listed = [path for key in self.folder_keys for path in strings_in(arguments.get(key))]
            call.paths = [*map(normalise, listed or [text_at(arguments, *self.folder_keys) or "."])]
            call.include = text_at(arguments, *self.include_keys)
        elif call.tool == "read":
            call.paths = [normalise(self._file(call))]
        elif call.tool == "web" and "url" in arguments:
            call.urls = [text_at(arguments, "url")]
        elif call.tool == "web":
            call.urls = [word for word in text_at(arguments, "prompt").split() if "://" in word]
        elif call.tool in ("write", "edit", "patch", "delete"):
            call.edits = self._edits(call, normalise)
            call.tool = "write" if call.tool == "write" else "edit"

    def _file(self, call: Call) -> str:
        if not (path := text_at(call.arguments, *self.file_keys)):
            raise ValueError(f"the {call.native_tool} call has no `{self.file_keys[0]}`")
        return path

    def _edits(self, call: Call, normalise: Callable[[str], str]) -> list[FileEdit]:
        from hdr.util.edits import FileEdit, parse_patch

        arguments = call.arguments
        if call.tool == "patch" or (self.patch_keys and not text_at(arguments, *self.file_keys)):
            if not (edits := parse_patch(text_at(arguments, *self.patch_keys))):
                raise ValueError(f"the {call.native_tool} call names no file")
            return edits
        path = normalise(self._file(call))
        if call.tool == "delete":
            return [FileEdit(path, delete=True)]
        # A call has either a list of replacements, or the keys of a single one.
        parts = objects_in(arguments.get("edits")) or [dict(arguments)]
        parts = [part for part in parts if any(key in part for key in self.new_text_keys)]
        if call.tool == "write" and (not parts or any(key in arguments for key in self.content_keys)):
            return [FileEdit(path, content=text_at(arguments, *self.content_keys))]
        if not parts:  # such as the edit of a notebook's cell
            return [FileEdit(path, added=text_at(arguments, "new_source", *self.content_keys))]
        pairs = [(text_at(part, *self.old_text_keys), text_at(part, *self.new_text_keys)) for part in parts]
        old_text, new_text = pairs[0]
        if len(pairs) == 1 and not old_text:  # this is how an edit tool creates a file
            return [FileEdit(path, content=new_text)]
        replace_all = any(part.get(self.replace_all_key) for part in parts)
        return [FileEdit(path, replacements=pairs, replace_all=replace_all)]


def _command(call: Call) -> str:
    command = call.arguments.get("command")
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        return " ".join([shell_word(word) for word in command])
    if not isinstance(command, str):
        raise ValueError(f"the {call.native_tool} call has no `command`")
    return command


def _id_from_input(native_tool: str, arguments: Fields) -> str:
    """A file's content is left out, because a harness may adjust it before the `after` event."""
    from hdr.state.home import digest

    subject = text_at(arguments, "command", "file_path") or jsontext.dumps(sorted(arguments.items()))
    return digest(f"{native_tool} {text_at(arguments, 'dir_path')} {subject}")[:16]


def _read_by_mcp(name: str, arguments: Fields) -> list[str]:
    """The files that an MCP tool is given, if its name says that it shows or sends them."""
    if not name.rpartition("/")[2].lower().startswith(("read", "view", "upload")):
        return []
    given = [text_at(arguments, "path", "file_path"), *strings_in(arguments.get("paths"))]
    return [path for path in given if path and "\0" not in path]


def text_of_blocks(content: object) -> str:
    """The text in a tool's result, which is a string or a list of content blocks."""
    if isinstance(content, str):
        return content
    return "\n".join([block["text"] for block in objects_in(content) if isinstance(block.get("text"), str)])


def blocks_with_text(content: object, replacement: str) -> list[JsonObject]:
    """The content blocks with their text replaced. Other blocks, such as images, stay."""
    other_blocks = [block for block in objects_in(content) if not isinstance(block.get("text"), str)]
    return [{"type": "text", "text": replacement}, *other_blocks]


def read_saved_output(path: str) -> str:
    """The full output that a harness truncated and saved to a file; empty if it is too large or gone."""
    try:
        if os.path.isfile(path) and os.path.getsize(path) <= _MAX_SAVED_OUTPUT_BYTES:
            with open(path, "rb") as file:
                return file.read(_MAX_SAVED_OUTPUT_BYTES).decode(errors="replace")
    except OSError:
        pass
    return ""


def has_running_task(payload: Fields) -> bool | None:
    """Whether a stop's payload lists background work that still runs. None if it has no such list."""
    if not isinstance(tasks := payload.get("background_tasks"), list):
        return None
    return any(task.get("status", "running") in ("running", "pending") for task in objects_in(tasks))


def is_older(version: str, other: str) -> bool:
    """Compares versions such as `2.1.100`. An empty one is not known, and is neither older nor newer."""
    first, second = ([as_int(part) or 0 for part in each.split(".")] for each in (version, other))
    return bool(version and other) and first < second


def expand_home(path: str, environ: Mapping[str, str]) -> str:
    return expand_tilde(path, home_of(environ)) if path.startswith("~") else path


def without_empty(**fields: object) -> JsonObject:
    return {key: value for key, value in fields.items() if value}


def rewritten_input(event: Event, reply: Reply) -> JsonObject | None:
    """The call's whole input with the reply's command, since a harness drops the keys that are left out."""
    if reply.command is None or reply.decision == "deny" or event.call is None:
        return None
    return {**event.call.arguments, "command": reply.command}


def hook_specific_reply(event: Event, reply: Reply, **fields: object) -> JsonObject:
    """A reply in the `hookSpecificOutput` format, which several harnesses share."""
    specific = without_empty(**fields, additionalContext=event.can_add_context and reply.for_agent)
    if specific:
        specific = {"hookEventName": text_at(event.payload, "hook_event_name") or "PreToolUse", **specific}
    return without_empty(hookSpecificOutput=specific, systemMessage=reply.for_person)


def replacement_as_error(result: Result, output: str) -> str:
    """For a harness that gives a replaced output to the model as an error: first says how the call went."""
    outcome = "failed" if result.failed else "succeeded"
    return f"The call ran and {outcome}; hdr only edited its result.\n{output}"


def plugin_reply(reply: Reply, saved_output_path: str) -> JsonObject:
    """A reply for one of hdr's plugins. It is always an object, so that silence counts as a failure.

    If the harness had truncated the output and saved it, the replacement is truncated as well.
    """
    answer = without_empty(command=reply.command, context=reply.for_agent, notice=reply.for_person)
    if reply.decision != "pass":
        answer |= {"decision": reply.decision, "reason": reply.reason}
    output = reply.output
    if output and saved_output_path and len(output) > _MAX_PLUGIN_OUTPUT:
        head, tail = output[: _MAX_PLUGIN_OUTPUT // 4], output[-_MAX_PLUGIN_OUTPUT * 3 // 4 :]
        missing = len(output) - len(head) - len(tail)
        output = f"{head}\n[{missing:,} characters left out. Full output: {saved_output_path}]\n{tail}"
    return answer if output is None else answer | {"output": output}
