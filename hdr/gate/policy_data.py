"""The types of a compiled policy's plain data, which `hdr.policy` builds and caches.

This module imports `typing`, so modules on the hook path import it only under `TYPE_CHECKING`.
"""

from typing import Literal, NotRequired, Required, TypedDict

from hdr.state.records import VerdictName
from hdr.util.jsontext import Json

PathKey = Literal["read", "write", "create", "delete"]
MatcherKey = Literal[
    PathKey,
    "branch",
    "command",
    "flags",
    "tool",
    "host",
    "content",
    "effect",
    "env",
    "loss",
    "unattended",
    "unless_command",
    "unless_flags",
]


class PathPattern(TypedDict):
    """One gitignore pattern. Baselines and tasks store these, so the keys must keep their spelling."""

    text: str  # as the user wrote it
    regex: str
    literal: str  # text that every match contains, so that most paths are rejected without importing `re`
    base: str  # the file or folder that contains every match
    negated: bool
    form: Literal["project", "anywhere", "outside"]  # anchored at the root, not anchored, or at `~/` or `/`


class PlainRuleKeys(TypedDict, total=False):
    """The keys of a `[[rule]]` whose values are kept as they were written."""

    id: Required[str]
    verdict: Required["VerdictName"]
    reason: Required[str]
    instead: str
    to: str
    flags: list[str]
    unless_flags: list[str]
    tool: list[str]
    content: str
    effect: list[str]
    loss: list[str]
    branch: list[str]
    env: list[str]
    unattended: bool


class RuleData(PlainRuleKeys, total=False):
    """A compiled `[[rule]]`. Each command is a list of words."""

    origin: Required[str]  # `pack`, `admin`, `user`, `project` or `decision`
    source: Required[str]  # the pack's name, or the file
    floor: VerdictName  # set by the administrator's policy: no other file may lower, waive or soften it
    softened: str  # why the rule only warns for now
    read: list[PathPattern]
    write: list[PathPattern]
    create: list[PathPattern]
    delete: list[PathPattern]
    command: list[list[str]]
    unless_command: list[list[str]]
    host: list[str]


class WaiverData(TypedDict):
    """A `[[waiver]]`."""

    rule: str
    justification: str
    origin: str
    source: str
    expires: NotRequired[str]  # the last day on which it applies, in ISO form
    paths: NotRequired[list[PathPattern]]
    commands: NotRequired[list[list[str]]]
    waits: NotRequired[bool]  # no person has accepted it yet


class DoneData(TypedDict):
    """A `[[done]]`."""

    id: str
    command: str
    when: NotRequired[list[PathPattern]]
    before: NotRequired[list[list[str]]]  # the first words of each command


class DecisionCheck(TypedDict, total=False):
    """What must stay true. `decision.schema.json` says which keys each `kind` has."""

    kind: Required[str]
    path: str  # from the project's root
    pointer: str
    expected: Json
    sha256: str
    harnesses: list[str]
    events: list[str]
    tools: list[str]


class DecisionData(TypedDict):
    """The latest entry of a decision record that is in force."""

    id: str
    title: str
    rationale: str
    check: DecisionCheck
    source: str  # the record's file, from the project's root
    line: int  # of the check in that file


class OutputSettings(TypedDict):
    shorten: bool
    repeats: bool
    mask: bool
    drop: list[str]
    keep: list[str]


class JournalSettings(TypedDict):
    commands: str
    messages: NotRequired[bool]  # a policy that an earlier release stored lacks it
    keep_days: float | None  # None: journals stay


class SnapshotSettings(TypedDict):
    enabled: bool
    max_file_mb: float
    max_data_file_mb: float
    max_snapshot_mb: float
    max_store_mb: float
    keep_days: float


class PolicySettings(TypedDict):
    output: OutputSettings
    journal: JournalSettings
    snapshots: SnapshotSettings


class ProblemData(TypedDict):
    file: str
    line: int
    cause: str


class ProgramData(TypedDict):
    """A `[[program]]` or a `[[tool]]`, packed for `hdr.programs.catalogue`."""

    names: list[str]
    entry: bytes  # what applies. It equals `effects` until a person accepts the rest
    effects: bytes  # the part that only adds effects, and leaves the program opaque


class SandboxData(TypedDict):
    """The accepted entries of `[sandbox]`."""

    write: list[str]
    read: list[str]
    hosts: list[str]
    network: bool


class PolicyData(TypedDict):
    digest: str
    mode: str  # `enforce` or `warn`
    rules: list[bytes]  # each is a marshalled `RuleData`
    index: dict[str, list[int]]  # positions in `rules`, by the keys of `hdr.gate.judge.index_keys`
    literals: dict[str, list[tuple[str, int]]]  # for `read` and `change`: a pattern's literal, and its rule
    vocabulary: bytes  # marshalled: by program, the words and flags that rules and waivers name
    waivers: list[WaiverData]
    done: list[DoneData]
    limits: dict[str, float]  # for one session
    sandbox: SandboxData
    programs: list[ProgramData]
    decisions: list[DecisionData]
    settings: PolicySettings
    waiting: dict[str, str]  # descriptions of the changes that a person must accept, by fingerprint
    remarks: list[ProblemData]  # mistakes that do not prevent loading


class ActivePolicyData(TypedDict):
    """The cached form of `hdr.policy.active.ActivePolicy`."""

    policies: list[PolicyData]
    has_unaccepted_changes: bool
    is_carried: bool
    is_unusable: bool
    problems: list[str]
    extended_files: list[str]  # the paths that any version of the project's policy extends
    settings: PolicySettings
