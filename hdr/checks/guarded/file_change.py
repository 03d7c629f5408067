"""One guarded file that differs from its accepted version."""

from __future__ import annotations

from hdr.checks.guarded.baseline import ABSENT, VIA_LINK, FileState, digest_of, mode_of
from hdr.checks.guarded.guarded_paths import absolute_path
from hdr.state.home import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from hdr.checks.guarded.baseline import Baseline
    from hdr.gate.verdict import Hit
    from hdr.state.baseline_files import BrokenRule, OpenFinding, SuspectCall
    from hdr.worktree.changes import Origin

    # Why a rule does not apply to a call's change: a waiver, a person's approval, or its `unless_command`.
    Exemption = Literal["waiver", "approval", "command"]


class GuardedChange:
    """A change on disk or in a commit. Contents are read on demand: a checkout can change thousands."""

    def __init__(self, baseline: Baseline, path: str, new_version: str, changed_at: float) -> None:
        self._copies = baseline.copies
        self.path, self.absolute = path, absolute_path(baseline.workspace, path)
        self.old_version, self.new_version = baseline.versions.get(path, ABSENT), new_version
        self.signature = ""  # for a change on disk
        self.committed_content: bytes | None = None  # for a change in a commit
        running = [step for step, until in baseline.running_steps if changed_at <= until]
        self.possible_authors = [step for step in running if step.opaque or step.names(self.absolute)]
        # The rules that match, strictest first. `rejudge` sets them.
        self.forbidding: list[Hit] = []  # the gate would have asked or denied
        self.warnings: list[Hit] = []
        self.exemptions: dict[str, Exemption] = {}  # by the rule's id
        self.origin: Origin = "unknown"  # `attribution` sets it when it accepts the change

    @property
    def rule_ids(self) -> list[str]:
        return [hit.rule.id for hit in self.forbidding + self.warnings] + list(self.exemptions)

    @property
    def suspect_calls(self) -> list[SuspectCall]:
        return [(step.session, step.number, step.label) for step in self.possible_authors]

    @property
    def broken_rules(self) -> list[BrokenRule]:
        return [
            {
                "id": hit.rule.id,
                "source": hit.rule.source,
                "reason": hit.rule.reason,
                "detail": hit.effect.detail,
                "needs_call": bool(hit.rule.command or hit.rule.flags or hit.rule.tool),
            }
            for hit in self.forbidding
        ]

    def as_finding(self, rules: list[BrokenRule], suspects: list[SuspectCall]) -> OpenFinding:
        return {
            "objections": rules,
            "suspects": suspects,
            "accepted": self.old_version,
            "seen": self.new_version,
            "told": [],
            "blocked": [],
        }

    @property
    def old_content(self) -> bytes | None:
        """None if there was no file, or hdr has no copy of it."""
        return None if self.old_version == ABSENT else self._copies.get(self.old_version)

    @property
    def new_content(self) -> bytes | None:
        """None if there is no file, or it is too large, or it has changed again."""
        if self.new_version == ABSENT:
            return None
        if self.committed_content is not None:
            return self.committed_content
        follow = mode_of(self.new_version) == VIA_LINK
        content = FileState(self.absolute, follow_symlink=follow, previous=self.new_version).content
        return content if content is not None and digest(content) == digest_of(self.new_version) else None

    @property
    def kind(self) -> str:
        if self.old_version == ABSENT:
            return "added"
        return "deleted" if self.new_version == ABSENT else "modified"

    @property
    def changes_only_mode(self) -> bool:
        return digest_of(self.old_version) == digest_of(self.new_version)
