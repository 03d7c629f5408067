"""The result of a replay, as `hdr replay --json` prints it, and the policies that it judges by."""

from collections import Counter, deque
from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

from hdr.gate.compiled_policy import Policy
from hdr.policy.active import active_policy
from hdr.policy.compile import compile_policy
from hdr.policy.problems import PolicyError, Problem
from hdr.policy.sources import PROJECT_FILE, Sources, read_sources, with_policy_text
from hdr.state.acceptance import ACCEPTED_POLICY
from hdr.state.records import CallRecord
from hdr.util.errors import HdrError
from hdr.workspace import Workspace

_MAX_LISTED = 20_000
ReplaySource = Literal["journals", "transcripts"]


class ReplayPolicies:
    """Each project's active policy, or that policy with `file` in place of the project's `policy.toml`."""

    def __init__(self, workspace: Workspace, file: str | None) -> None:
        self.file = file
        self.notes: dict[str, None] = {}  # an ordered set of remarks for the end of the replay
        self._workspace = workspace
        self._content: bytes | None = None
        self._projects: dict[str, tuple[Workspace, list[Policy]]] = {}
        self._by_sources: dict[str, list[Policy]] = {}  # most projects have no policy of their own
        if file is not None:
            try:
                with open(file, "rb") as opened:
                    self._content = opened.read()
            except OSError as error:
                raise HdrError(f"{file} cannot be read ({error.strerror})") from None
            self.for_project(workspace.root)

    def note(self, text: str) -> None:
        self.notes[text] = None

    def for_project(self, folder: str) -> tuple[Workspace, list[Policy]]:
        if folder not in self._projects:
            workspace = Workspace(folder, self._workspace.environ)
            sources = read_sources(workspace)
            key = repr((sources.content, workspace.root if workspace.tree_state.has(ACCEPTED_POLICY) else ""))
            if key not in self._by_sources:
                self._by_sources[key] = (
                    self._active(workspace) if self.file is None else [self._proposed(workspace, sources)]
                )
            if self._by_sources[key][-1].decisions:
                self.note("A decision record about files counts only for calls that it judged at the time")
            self._projects[folder] = workspace, self._by_sources[key]
        return self._projects[folder]

    def _active(self, workspace: Workspace) -> list[Policy]:
        active = active_policy(workspace)
        if active.problems:
            self.note(f"{workspace.root}: a policy file is left out, since {active.problems[0]}")
        elif active.has_unaccepted_changes:
            advice = f"`hdr replay --policy {PROJECT_FILE}` tries the file alone"
            problem = "the policy differs from the accepted one, and the stricter counts"
            self.note(f"{workspace.root}: {problem}; {advice}")
        return active.policies

    def _proposed(self, workspace: Workspace, sources: Sources) -> Policy:
        """What the file loosens counts as accepted. What already waits for a person goes on waiting."""
        proposed = with_policy_text(workspace, sources, self._content)
        try:
            waiting = compile_policy(proposed, trusted=False).waiting
            newly_waiting = waiting.keys() - active_policy(workspace).accepted.waiting.keys()
            policy = compile_policy(proposed, trusted=newly_waiting)
        except PolicyError as error:
            named = {PROJECT_FILE: self.file or ""}
            problems = [Problem(named.get(p.file, p.file), p.line, p.cause) for p in error.problems]
            raise PolicyError(problems) from None
        for change in policy.waiting.values():
            self.note(f"Left out until `hdr accept --policy`: {change}")
        return policy


def was_judged_by(record: CallRecord, policies: Sequence[Policy]) -> bool:
    """Whether a recorded call was judged by just these policies."""
    return [record.get("policy")] == [policy.digest for policy in policies]


class ReplayedCall(TypedDict):
    session: str
    step: int | None
    time: str
    root: str
    summary: str | None
    before: str | None  # the verdict at the time; None for a call from a transcript
    after: str
    rules_before: list[str]
    rules: list[str]
    unknown: list[str]  # what else the new verdict depends on


class ReplayedRule(TypedDict):
    rule: str
    changed: int
    uncertain: int


class ReplayTotals(TypedDict):
    sessions: int
    calls: int
    changed: int
    uncertain: int
    skipped: int


class Replay(TypedDict):
    version: int
    source: ReplaySource
    policy: str | None
    totals: ReplayTotals
    changed: list[ReplayedCall]  # the new verdict is certain
    uncertain: list[ReplayedCall]
    by_rule: list[ReplayedRule]
    notes: list[str]
    by_harness: NotRequired[dict[str, int]]  # how many sessions; only for transcripts


class ReplayBuilder:
    def __init__(self, source: ReplaySource, policies: ReplayPolicies) -> None:
        self.totals = ReplayTotals(sessions=0, calls=0, changed=0, uncertain=0, skipped=0)
        self._source, self._policies = source, policies
        self._calls = {kind: deque[ReplayedCall](maxlen=_MAX_LISTED) for kind in ("changed", "uncertain")}
        self._rules: dict[str, Counter[str]] = {}

    def add(self, kind: Literal["changed", "uncertain"], call: ReplayedCall) -> None:
        self.totals[kind] += 1
        self._calls[kind].append(call)
        before, after = set(call["rules_before"]), set(call["rules"])
        for rule in before ^ after or after:
            self._rules.setdefault(rule, Counter())[kind] += 1

    def build(self) -> Replay:
        rules = [
            ReplayedRule(rule=rule, changed=counts["changed"], uncertain=counts["uncertain"])
            for rule, counts in self._rules.items()
        ]
        return {
            "version": 1,
            "source": self._source,
            "policy": self._policies.file,
            "totals": self.totals,
            "changed": sorted(self._calls["changed"], key=lambda call: call["time"]),
            "uncertain": sorted(self._calls["uncertain"], key=lambda call: call["time"]),
            "by_rule": sorted(rules, key=lambda row: (-row["changed"], -row["uncertain"], row["rule"])),
            "notes": list(self._policies.notes),
        }
