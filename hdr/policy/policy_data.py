"""The types of the plain data in a compiled policy, which is cached with `marshal`.

This module imports `typing`, so the hook path imports it only under `TYPE_CHECKING`.
"""

from typing import Literal, NotRequired, Required, TypedDict

from hdr.util.jsontext import Json

PathMatcher = Literal["read", "write", "create", "delete"]


class PathPattern(TypedDict):
    text: str  # as the policy spells it
    regex: str
    literal: str  # case-folded text that every match contains, so that `re` is seldom needed
    base: str  # the file or folder in which every match lies
    negated: bool
    form: str  # `project` (anchored at the root), `anywhere`, or `outside` (starting at `~/` or `/`)


class RuleFields(TypedDict, total=False):
    """A `[[rule]]` in which every matcher is a list, and every command is a list of words."""

    id: Required[str]
    verdict: Required[str]
    reason: Required[str]
    origin: Required[str]  # `pack`, `user`, `project` or `decision`
    source: Required[str]  # the pack's name, or the file
    instead: str
    to: str
    content: str
    read: list[PathPattern]
    write: list[PathPattern]
    create: list[PathPattern]
    delete: list[PathPattern]
    command: list[list[str]]
    unless_command: list[list[str]]
    flags: list[str]
    unless_flags: list[str]
    tool: list[str]
    host: list[str]
    effect: list[str]
    loss: list[str]
    softened: str  # why the rule only warns for now


class WaiverFields(TypedDict):
    rule: str
    justification: str
    origin: str
    source: str
    paths: NotRequired[list[PathPattern]]
    commands: NotRequired[list[list[str]]]
    expires: NotRequired[str]  # the last day on which it applies, as YYYY-MM-DD
    waits: NotRequired[bool]  # not accepted yet, so it covers only the project's own rules


class DoneFields(TypedDict):
    id: str
    command: str
    when: NotRequired[list[PathPattern]]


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


class Decision(TypedDict):
    """The latest entry of a decision record that is neither retired nor superseded."""

    id: str
    title: str
    rationale: str
    check: DecisionCheck
    source: str  # the record's file, from the project's root
    line: int  # of the check in that file


class OutputSettings(TypedDict):
    shorten: bool
    mask: bool
    drop: list[str]
    keep: list[str]


class JournalSettings(TypedDict):
    commands: Literal["full", "family"]


class SnapshotSettings(TypedDict):
    enabled: bool
    max_file_mb: float
    max_snapshot_mb: float
    max_store_mb: float
    keep_days: float


class PolicySettings(TypedDict):
    """`schemas/policy.json` describes each setting and holds its default."""

    output: OutputSettings
    journal: JournalSettings
    snapshots: SnapshotSettings


class PolicyData(TypedDict):
    digest: str
    mode: str  # `enforce` or `warn`
    rules: list[bytes]  # each a marshalled `RuleFields`, so that the hook loads only those it needs
    index: dict[str, list[int]]  # positions in `rules`, by the keys of `index_keys`
    literals: dict[str, list[tuple[str, int]]]  # for `read` and `change`: a pattern's literal, and its rule
    vocabulary: bytes  # marshalled: for each program, the words and flags that the policy names
    waivers: list[WaiverFields]
    done: list[DoneFields]
    decisions: list[Decision]
    settings: PolicySettings
    waiting: dict[str, str]  # descriptions of what a person has yet to accept, by fingerprint
    remarks: list[tuple[str, int, str]]  # file, line and cause of mistakes that do not stop it loading


class ActivePolicyData(TypedDict):
    """The cached form of an `ActivePolicy`."""

    policies: list[PolicyData]
    has_unaccepted_changes: bool
    is_unusable: bool
    problems: list[str]
    settings: PolicySettings
