"""What a harness tells hdr (`Event`) and what hdr answers (`Reply`), in the same form for every harness.

A harness's adapter makes the `Event` from its own payload, and its own reply from the `Reply`.
The engine sees only these classes.
"""

from __future__ import annotations

from hdr.util.hints import TYPE_CHECKING, Literal, Mapping, Sequence, fast_dataclass
from hdr.util.jsontext import Json

if TYPE_CHECKING:
    from hdr.util.edits import FileEdit

DEADLINE_SECONDS = 22.0  # the harness's own timeout, as `hdr install` sets it, is 30 s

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


@fast_dataclass
class Call:
    """One tool call. Paths are absolute or relative to `cwd`.

    `tool` is hdr's name for the kind of tool: `shell`, `read`, `search`, `list`, `write`, `edit`, `web`,
    `subagent` or `mcp:server/tool`. Any other tool is `inert` if it cannot write files, and else `other`.
    """

    id: str  # the same in the call's `before` and `after` events
    tool: str
    native_tool: str  # the harness's own name for the tool, such as `Bash`
    cwd: str
    command: str = ""  # the text of a `shell` call
    shell: str = ""  # the shell that reads it, if that is not the user's own
    paths: Sequence[str] = ()  # what a `read`, `search` or `list` call looks at, or a subagent is given
    include: str = ""  # a `search` looks only at the files that match this glob
    edits: Sequence[FileEdit] = ()  # what a `write` or `edit` call changes
    urls: Sequence[str] = ()  # what a `web` call fetches
    background: bool = False  # the command keeps running after the call returns
    # What a harness's own tool does to a linked work tree. `discard` removes one that holds changes too.
    work_tree: Literal["", "add", "remove", "discard"] = ""
    arguments: Mapping[str, Json] = {}  # the tool's input, as the harness sent it


@fast_dataclass
class Result:
    """How a call ended."""

    output: str = ""
    exit_status: int | None = None  # None if the harness did not give one
    failed: bool = False
    still_running: bool = False  # the command went to the background
    background_id: str = ""  # the harness's name for that command, if a later event can tell of its end
    replaceable: bool = False  # `Reply.output` can replace what the model reads
    # The model would lose the exit status, or take the new output for an error.
    # hdr then replaces the output to mask a secret, but not to shorten it.
    replacing_is_lossy: bool = False
    may_be_cut: bool = False  # the harness may show the model only a part of a shell call's output
    duration_ms: int | None = None  # how long it ran, without any wait for a person's answer


@fast_dataclass
class Event:
    """One payload from a harness. The adapter sets those of the optional fields below that apply."""

    kind: EventKind
    harness: str
    session: str  # a subagent's events have the session id of its parent
    cwd: str  # the session's folder, which decides the project; `Call.cwd` can differ
    payload: Mapping[str, Json] = {}  # as received; only the adapter reads it

    # What the event is about.
    call: Call | None = None  # `before` and `after`
    result: Result | None = None  # `after`
    ended_calls: Sequence[str] = ()  # `batch_end` and `after`: the ids of other calls that are now over
    ended_command: Result | None = None  # `after`: the call shows how a command in the background ended
    person_answered: bool = False  # a person, and no setting, refused the calls that are over
    start_reason: str = ""  # `session_start`: startup, resume, clear or compact
    prompt: str = ""  # `prompt`: what the person wrote, if the harness says. It may hold secrets
    settings_file: str = ""  # `config`: the file that changed
    stop_was_blocked: bool = False  # `stop`: the agent has been running because a hook blocked its last stop
    background_running: bool | None = None  # `stop`: a background command still runs; None if not known
    last_message: str = ""  # `stop`: what the agent last said, if known. It may hold secrets

    # Where it comes from.
    subagent: str = ""  # the id of the subagent that made the call; empty for the main agent
    transcript: str = ""  # the path of the harness's own record of the session
    is_attended: bool = False  # the harness says that it asks a person for permission
    # If a harness has no call ids, `Call.id` is a hash of the call's input, so equal calls share it.
    # This timestamp or random text then tells them apart. It is empty for every other harness.
    call_nonce: str = ""

    # What the reply to this event can do.
    can_ask: bool = False  # `ask` is safe: the call runs only if a person approves it
    can_rewrite: bool = False  # the harness honours `Reply.command`
    can_add_context: bool = True  # `Reply.for_agent` reaches the agent; if not, a later reply carries it


@fast_dataclass
class Reply:
    """hdr's answer. `pass` means no objection: the harness's own permission rules still apply."""

    decision: Literal["pass", "ask", "deny"] = "pass"  # `deny` also blocks a stop or a change of settings
    reason: str = ""  # why hdr asks or denies
    command: str | None = None  # runs in place of the call's own command
    output: str | None = None  # the model reads this in place of the call's own output
    for_agent: str = ""  # a message that the model reads
    for_person: str = ""  # a message that the harness shows


def deadline_seconds(environ: Mapping[str, str]) -> float:
    """How long a hook may take. HDR_DEADLINE can only shorten it, to suit a shorter timeout."""
    try:
        return min(DEADLINE_SECONDS, max(0.1, float(environ.get("HDR_DEADLINE", "inf"))))
    except ValueError:
        return DEADLINE_SECONDS
