"""The lines of a journal as types: one for each value of `type`.

`hdr/report/journal.schema.json` describes every field, and a test keeps the two in agreement. This module
imports `typing`, so modules on the hook path import it only under `TYPE_CHECKING`.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NotRequired, TypedDict

VerdictName = Literal["pass", "warn", "rewrite", "ask", "deny"]
ResultStatus = Literal["ok", "failed", "running", "unknown", "refused"]
SnapshotStatus = Literal["complete", "partial", "failed", "none"]
FindingStatus = Literal["open", "restored", "accepted"]
WeakenedStatus = Literal["open", "cleared"]
NoticeStatus = Literal["open", "cleared", "accepted"]
CheckStatus = Literal["passed", "failed", "not-run", "unknown"]
ChangeKind = Literal["added", "modified", "deleted"]
ActivityKind = Literal["commit", "branch", "push", "stash", "worktree", "tests", "link"]
AcceptedBy = Literal["person", "git", "waiver", "approval", "command", "warning", "unknown"]


class CommonFields(TypedDict, total=False):
    """`Session.record` adds these to every line, so the code that builds a record leaves them out."""

    v: int
    seq: int
    time: str
    harness: str
    session: str
    root: str
    prev: str
    hash: str


class MatchedRule(TypedDict):
    id: str
    verdict: VerdictName
    paths: NotRequired[list[str]]


class UsedWaiver(TypedDict):
    rule: str
    justification: str
    expires: NotRequired[str | None]
    paths: NotRequired[list[str]]


class ChangedFile(TypedDict):
    path: str
    change: ChangeKind
    origin: NotRequired[Literal["call", "git", "person", "unknown"]]  # "call" if absent


class StartRecord(CommonFields):
    type: Literal["start"]
    source: NotRequired[str]
    transcript: NotRequired[str]
    version: str
    sandbox: NotRequired[str | None]


class PromptRecord(CommonFields):
    type: Literal["prompt"]
    text: str


class CallRecord(CommonFields):
    type: Literal["call"]
    step: int
    call: str
    agent: NotRequired[str]
    tool: str
    native: NotRequired[str]
    cwd: NotRequired[str]
    summary: str
    family: str
    read_only: NotRequired[bool]
    verdict: VerdictName
    rules: list[MatchedRule]
    waivers: NotRequired[list[UsedWaiver]]
    reason: NotRequired[str]
    code: NotRequired[str | None]
    approved: NotRequired[bool]
    rewritten: NotRequired[str | None]
    policy: NotRequired[str]
    # The effects and the gate own the layout of these two. Replay checks it as it reads them.
    effects: NotRequired[Sequence[Mapping[str, object]]]
    facts: NotRequired[Mapping[str, object]]
    outward: NotRequired[Sequence[Mapping[str, object]]]  # in a bundle, what is kept of `effects`
    ms: NotRequired[float]


class ResultRecord(CommonFields):
    type: Literal["result"]
    step: int
    call: str
    read_only: NotRequired[bool]
    status: ResultStatus
    exit: NotRequired[int | None]
    approved: NotRequired[bool]
    changes: NotRequired[list[ChangedFile]]
    changed: NotRequired[int]
    snapshot: SnapshotStatus
    gaps: NotRequired[list[str]]
    bytes_before: NotRequired[int]
    bytes_after: NotRequired[int]
    masked: NotRequired[int]
    ms: NotRequired[float]


class ActivityRecord(CommonFields):
    type: Literal["activity"]
    step: int
    kind: ActivityKind
    name: str
    text: NotRequired[str]
    status: NotRequired[str]
    branch: NotRequired[str]
    place: NotRequired[str]
    origin: NotRequired[Literal["unknown"]]
    replaces: NotRequired[str]
    still_failing: NotRequired[list[str]]


class FindingRecord(CommonFields):
    type: Literal["finding"]
    id: str
    paths: list[str]
    status: FindingStatus
    message: NotRequired[str]
    step: NotRequired[int | None]


class ChangeRecord(CommonFields):
    type: Literal["change"]
    paths: list[str]
    by: AcceptedBy
    rule: NotRequired[str]


class WeakenedRecord(CommonFields):
    type: Literal["weakened"]
    path: str
    test: str
    how: str
    step: NotRequired[int | None]
    status: WeakenedStatus


class CheckRecord(CommonFields):
    type: Literal["check"]
    id: str
    command: str
    status: CheckStatus
    step: NotRequired[int | None]
    due: NotRequired[bool]  # the agent has changed files that it covers. If absent, true
    dismissed: NotRequired[bool]  # by a person


class UncheckedRecord(CommonFields):
    type: Literal["unchecked"]
    rule: str
    path: str
    why: str
    status: WeakenedStatus


class NoticeCommand(TypedDict):
    words: list[str]  # such as `["hdr", "undo", "3"]` or `["git", "stash", "pop"]`
    paths: NotRequired[list[str]]  # from the root. The report appends them as its reader must type them
    effect: str  # such as "bring it back"


class NoticeRecord(CommonFields):
    type: Literal["notice"]
    kind: str
    code: str
    status: NoticeStatus
    title: str
    subject: str
    message: str
    needs_person: NotRequired[bool]
    paths: NotRequired[list[str]]
    step: NotRequired[int | None]
    commands: NotRequired[list[NoticeCommand]]


class UndoRecord(CommonFields):
    type: Literal["undo"]
    step: int
    undoes: list[int]
    changes: list[ChangedFile]
    changed: NotRequired[int]


class AcceptRecord(CommonFields):
    type: Literal["accept"]
    why: NotRequired[str]
    what: Literal["code", "declined", "path", "policy"]
    subject: str
    rules: NotRequired[list[str]]


class SwitchRecord(CommonFields):
    type: Literal["switch"]
    on: bool


class StopRecord(CommonFields):
    type: Literal["stop"]
    blocked: bool
    reasons: NotRequired[list[str]]
    last_message: NotRequired[str | None]
    sandbox: NotRequired[str | None]
    ms: NotRequired[float]


class EndRecord(CommonFields):
    type: Literal["end"]


class FaultRecord(CommonFields):
    type: Literal["fault"]
    part: str
    message: str


Record = (
    StartRecord
    | PromptRecord
    | CallRecord
    | ResultRecord
    | ActivityRecord
    | FindingRecord
    | ChangeRecord
    | WeakenedRecord
    | CheckRecord
    | UncheckedRecord
    | NoticeRecord
    | UndoRecord
    | AcceptRecord
    | SwitchRecord
    | StopRecord
    | EndRecord
    | FaultRecord
)
