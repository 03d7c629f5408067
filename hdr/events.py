"""What a harness tells hdr and what hdr answers, in terms that belong to no harness."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any, Literal

    from hdr.util.edits import FileEdit

    EventKind = Literal[
        "session_start", "prompt", "before", "after", "batch_end", "stop", "session_end", "config", "other"
    ]

READING_TOOLS = ("read", "search", "list", "inert")


class Call:
    """One tool call. Paths are absolute or relative to `cwd`, after the harness's own normalisation.

    `tool` is `shell`, `read`, `search`, `list`, `write`, `edit`, `web`, `subagent`, `mcp:server/tool`,
    `inert` for one that cannot write, or `other` for one that may.
    """

    def __init__(
        self,
        id: str,
        tool: str,
        native: str,
        cwd: str,
        *,
        command: str = "",
        paths: Sequence[str] = (),
        include: str = "",
        edits: Sequence[FileEdit] = (),
        urls: Sequence[str] = (),
        background: bool = False,
        arguments: Mapping[str, Any] | None = None,
    ) -> None:
        self.id = id  # pairs the before- and after-event; made from the input where the harness has none
        self.tool = tool
        self.native = native  # the harness's own name for the tool
        self.cwd = cwd
        self.command = command
        self.paths = paths  # what `read`, `search` and `list` look at
        self.include = include  # the glob that limits a search
        self.edits = edits
        self.urls = urls
        self.background = background
        self.arguments = arguments or {}  # as the harness sent them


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
        costly: bool = False,
    ) -> None:
        self.output = output
        self.exit_status = exit_status  # None where the harness gave none
        self.failed = failed
        self.still_running = still_running  # it went to the background
        self.replaceable = replaceable  # a reply can change the text that the model reads
        self.costly = (
            costly  # replacing loses the exit status or reads as an error: only secrets are worth it
        )


class Event:
    def __init__(
        self,
        kind: EventKind,
        harness: str,
        session: str,
        cwd: str,
        *,
        call: Call | None = None,
        result: Result | None = None,
        ended: Sequence[str] = (),
        source: str = "",
        path: str = "",
        agent: str = "",
        transcript: str = "",
        stamp: str = "",
        can_ask: bool = False,
        can_rewrite: bool = False,
        can_tell: bool = True,
        continued: bool = False,
        background_running: bool | None = None,
        payload: Mapping[str, Any] | None = None,
    ) -> None:
        self.kind = kind
        self.harness = harness
        self.session = session  # a subagent's events carry its parent's
        self.cwd = cwd  # the session's directory, which names the project; a call has its own
        self.call = call
        self.result = result
        self.ended = ended  # batch_end: the ids of the calls that are over
        self.source = source  # session_start: startup, resume, clear, compact
        self.path = path  # config: the settings file that changed
        self.agent = agent  # the subagent, if one made the call
        self.transcript = transcript
        self.stamp = stamp  # tells equal calls apart where the harness has no call ids
        self.can_ask = can_ask  # `ask` reaches a person or refuses: the call never runs unasked
        self.can_rewrite = can_rewrite
        self.can_tell = can_tell  # the reply's `context` reaches the agent; if not, it waits for the next
        self.continued = continued  # stop: the agent is running because a Stop was blocked
        self.background_running = background_running  # stop: None where the harness does not say
        self.payload = payload or {}  # as received, for the adapter that encodes the reply


class Reply:
    """hdr's answer. The default is no objection, which grants nothing."""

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
        self.reason = reason
        self.command = command  # runs in place of the call's own
        self.output = output  # the model reads this in place of the call's own
        self.context = context  # for the agent
        self.notice = notice  # for the person
