"""The types of a report, as `hdr report --json` prints it."""

from typing import TYPE_CHECKING, Literal, NotRequired, TypedDict

from hdr.state.records import NoticeCommand

if TYPE_CHECKING:  # too slow to load for the card
    from hdr.harnesses.transcript import UsageTotals

# `pass` is a keyword, so this type cannot be written as a class.
Counts = TypedDict(
    "Counts",
    {
        "calls": int,
        "pass": int,
        "warn": int,
        "rewrite": int,
        "ask": int,
        "deny": int,
        "approved": int,  # of the calls asked about
        "waived": int,
        "failed": int,
        "changes": int,  # a file counts once for each step that changed it
        "unlisted": int,  # changed files that were counted but not named
        "unseen": int,  # calls that could write, and whose changes are not or not wholly known
        "unsaved_output": int,  # of those, the calls that lack only build output or temporary files
        "blind": int,  # periods with no record to trust: hdr was off, or the journal is damaged
        "bytes_before": int,
        "bytes_after": int,
        "masked": int,
        "stops_blocked": int,
        "faults": int,
        "unreadable": int,
        "stopped": int,  # denied, or asked about and not approved
    },
)


class Group(TypedDict, total=False):
    """A group of sessions has one of the three names. All sessions together have `files_changed`."""

    harness: str
    repository: str
    day: str
    files_changed: int


class Totals(Group, Counts):
    sessions: int
    usage: "SummedUsage"


class SummedUsage(TypedDict):
    """A figure is None where it is known for no session."""

    tokens: int | None
    input: int | None
    output: int | None
    cache_read: int | None
    cache_write: int | None
    cost_usd: float | None
    sessions_with_tokens: int
    sessions_with_cost: int


class SessionRow(Counts):
    session: str  # `Session.key`, here and below
    id: str
    harness: str
    root: str
    started: str
    time: str
    ended: bool
    confined: bool | None
    files_changed: int
    usage: "UsageTotals | None"


class UnguardedSession(TypedDict):
    harness: str
    id: str
    root: str
    time: str
    partly: bool


class FileRow(TypedDict):
    path: str
    change: str
    root: str
    step: int
    session: str
    origin: str  # "call", or "unknown" if a person may have made the change


class Occurrence(TypedDict):
    """Where and when something was recorded. `session` is added when sessions are summed up."""

    root: str
    time: str
    step: int | None
    session: NotRequired[str]


class StoppedCall(Occurrence):
    verdict: str
    summary: str
    reason: str
    code: str
    rules: list[str]
    accepted: bool
    passed_over: bool  # the agent has made other calls in a later turn


class WeakenedRow(Occurrence):
    path: str
    test: str
    how: str
    status: str


class CheckRow(Occurrence):
    id: str
    command: str
    status: str
    due: NotRequired[bool]
    dismissed: NotRequired[bool]


class AcceptedRow(Occurrence):
    by: str
    rule: str
    path: str


class SwitchRow(Occurrence):
    on: bool


class NotCheckedRow(Occurrence):
    rule: str
    path: str
    why: str
    status: str


class NoticeRow(Occurrence):
    kind: str
    code: str
    status: str
    title: str
    subject: str
    message: str
    needs_person: bool
    paths: list[str]
    commands: list[NoticeCommand]


class MessageRow(Occurrence):
    text: str


class ActivityRow(Occurrence):
    """A field that does not apply to the kind is empty."""

    kind: str  # as in the journal's `activity` line, or an action such as `deploy.run`, `host` or `process`
    name: str
    text: str
    status: str  # done, unchanged, passed, failed, unknown, or gone if it has since been removed
    branch: str
    place: str
    origin: str  # "call", or "unknown" if a person may have done it


class FaultRow(Occurrence):
    part: str
    message: str


class FindingRow(TypedDict):
    """`time`, `step` and `session` are None for an open finding that none of these sessions recorded."""

    root: str
    time: str | None
    step: int | None
    id: str
    status: str
    message: str
    path: str
    session: NotRequired[str | None]


class WaiverRow(TypedDict, total=False):
    rule: str
    justification: str
    expires: str | None
    root: str
    uses: int
    in_policy: bool | None  # None where the policy cannot be read
    expired: bool
    expiring: bool


class RuleRow(TypedDict):
    rule: str
    warn: int
    rewrite: int
    ask: int
    deny: int
    approved: int
    waived: int
    accepted: int
    fired: int
    overridden: int


class HookTimes(TypedDict):
    hooks: int
    median: int
    p95: int
    max: int
    total: int


class JournalProblem(TypedDict):
    """The optional fields are added where the problems of several journals are listed together."""

    line: int
    kind: str
    message: str
    file: NotRequired[str]
    time: NotRequired[str]
    session: NotRequired[str]
    command: NotRequired[str]


Action = Literal[
    "approve",
    "decline",
    "restore",
    "undo",
    "diff",
    "accept-notice",
    "accept-paths",
    "accept-policy",
    "dismiss-check",
]


class SuggestedCommand(TypedDict):
    command: str
    effect: str
    action: NotRequired[Action]  # what the command does with its need's `code`, `session` and `step`
    paths: NotRequired[list[str]]  # its arguments, from the root


class NeedOrigin(TypedDict, total=False):
    code: str  # of a question or a notice
    session: str
    step: int | None  # None: the whole session, or not known
    paths: list[str]  # those that a notice is about


class Need(NeedOrigin):
    """Something that waits for a person. `title` is hdr's text; `subject` and `detail` may be anyone's."""

    kind: str
    title: str
    subject: str
    detail: str
    root: str
    commands: list[SuggestedCommand]


class ReportScope(TypedDict):
    kind: str
    root: str | None
    since: str | None
    first: str | None
    last: str | None


class Report(TypedDict):
    version: int
    generated: str
    scope: ReportScope
    needs_you: list[Need]
    totals: Totals
    prompts: list[MessageRow]
    last_messages: list[MessageRow]
    commits: list[ActivityRow]
    branches: list[ActivityRow]
    pushes: list[ActivityRow]
    outward: list[ActivityRow]
    hosts: list[ActivityRow]
    dependencies: list[ActivityRow]
    left_behind: list[ActivityRow]
    test_runs: list[ActivityRow]
    files: list[FileRow]
    stopped: list[StoppedCall]
    findings: list[FindingRow]
    weakened_tests: list[WeakenedRow]
    notices: list[NoticeRow]
    checks: list[CheckRow]
    accepted_changes: list[AcceptedRow]
    waivers: list[WaiverRow]
    by_rule: list[RuleRow]
    by_harness: list[Totals]
    by_repository: list[Totals]
    by_day: list[Totals]
    hook_ms: HookTimes | None
    sessions: list[SessionRow]
    sessions_without_hdr: list[UnguardedSession]
    switches: list[SwitchRow]
    faults: list[FaultRow]
    not_checked: list[NotCheckedRow]
    gaps: list[str]
    journal_problems: list[JournalProblem]
