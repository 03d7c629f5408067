"""What a harness tells hdr (`Event`) and what hdr answers (`Reply`), in the same form for every harness.

A harness's adapter makes the `Event` from its own payload, and its own reply from the `Reply`.
The engine sees only these classes.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Literal

    from hdr.util.edits import FileEdit
    from hdr.util.jsontext import Json

    EventKind = Literal[
        "session_start",
        "prompt",  # the person sent a message
        "before",  # a tool call is about to run
        "after",  # a tool call has run
        "batch_end",  # some calls are over, including those that had no `after` event
        "stop",  # the agent wants to end its turn
        "session_end",
        "config",  # one of the harness's settings files changed
        "other",  # an event that hdr ignores
    ]

# The values of `Call.tool` for calls that cannot change anything.
READING_TOOLS = ("read", "search", "list", "inert")


class Call:
    """One tool call. Paths are absolute or relative to `cwd`.

    `tool` is hdr's name for the kind of tool: `shell`, `read`, `search`, `list`, `write`, `edit`, `web`,
    `subagent` or `mcp:server/tool`. Any other tool is `inert` if it cannot write files, and else `other`.
    """

    def __init__(
        self,
        id: str,
        tool: str,
        native_tool: str,
        cwd: str,
        *,
        command: str = "",
        paths: Sequence[str] = (),
        include: str = "",
        edits: Sequence[FileEdit] = (),
        urls: Sequence[str] = (),
        background: bool = False,
        arguments: Mapping[str, Json] | None = None,
    ) -> None:
        self.id = id  # the same in the call's `before` and `after` events
        self.tool = tool
        self.native_tool = native_tool  # the harness's own name for the tool, such as `Bash`
        self.cwd = cwd
        self.command = command  # the text of a `shell` call
        self.paths = paths  # what a `read`, `search` or `list` call looks at
        self.include = include  # a `search` looks only at the files that match this glob
        self.edits = edits  # what a `write` or `edit` call changes
        self.urls = urls  # what a `web` call fetches
        self.background = background  # the command keeps running after the call returns
        self.arguments = arguments or {}  # the tool's input, as the harness sent it


class Result:
    """How a call ended."""

    def __init__(
        self,
        output: str = "",
        *,
        exit_status: int | None = None,
        failed: bool = False,
        still_running: bool = False,
        replaceable: bool = False,
        replacing_is_lossy: bool = False,
    ) -> None:
        self.output = output
        self.exit_status = exit_status  # None if the harness did not give one
        self.failed = failed
        self.still_running = still_running  # the command went to the background
        self.replaceable = replaceable  # `Reply.output` can replace what the model reads
        # The model would lose the exit status, or take the new output for an error.
        # hdr then replaces the output to mask a secret, but not to shorten it.
        self.replacing_is_lossy = replacing_is_lossy


class Event:
    """One payload from a harness. The adapter sets those of the optional fields below that apply."""

    # What the event is about.
    call: Call | None = None  # `before` and `after`
    result: Result | None = None  # `after`
    ended_calls: Sequence[str] = ()  # `batch_end` and `after`: the ids of other calls that are now over
    start_reason = ""  # `session_start`: startup, resume, clear or compact
    settings_file = ""  # `config`: the file that changed
    stop_was_blocked = False  # `stop`: the agent has been running because a hook blocked its last stop
    background_running: bool | None = None  # `stop`: a background command still runs; None if not known

    # Where it comes from.
    subagent = ""  # the id of the subagent that made the call; empty for the main agent
    transcript = ""  # the path of the harness's own record of the session
    # If a harness has no call ids, `Call.id` is a hash of the call's input, so equal calls share it.
    # This timestamp or random text then tells them apart. It is empty for every other harness.
    call_nonce = ""

    # What the reply to this event can do.
    can_ask = False  # `ask` is safe: the call runs only if a person approves it
    can_rewrite = False  # the harness honours `Reply.command`
    can_add_context = True  # `Reply.context` reaches the agent; if not, hdr saves it for a later event

    def __init__(
        self, kind: EventKind, harness: str, session: str, cwd: str, payload: Mapping[str, Json] | None = None
    ) -> None:
        self.kind = kind
        self.harness = harness
        self.session = session  # a subagent's events have the session id of its parent
        self.cwd = cwd  # the session's folder, which decides the project; `Call.cwd` can differ
        self.payload = payload or {}  # as received; only the adapter reads it


class Reply:
    """hdr's answer. `pass` means no objection: the harness's own permission rules still apply."""

    def __init__(
        self,
        decision: Literal["pass", "ask", "deny"] = "pass",
        reason: str = "",
        *,
        command: str | None = None,
        output: str | None = None,
        context: str = "",
        notice: str = "",
    ) -> None:
        self.decision = decision  # `deny` also blocks a stop or a change of settings
        self.reason = reason  # why hdr asks or denies
        self.command = command  # runs in place of the call's own command
        self.output = output  # the model reads this in place of the call's own output
        self.context = context  # a message for the agent
        self.notice = notice  # a message for the person
