"""What `hdr check` found. Each check adds to one `CheckReport`."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from hdr.gate.verdict import Verdict

POLICY = "policy"  # the id of results about the policy itself, as in `--allow policy`
Level = Literal["error", "warning", "note", "none"]


@dataclass
class CheckResult:
    """An `error` fails the check. A `note` would, but for a waiver or `--allow`. `none` is a pass."""

    id: str  # of the rule or decision
    level: Level
    message: str
    source: str  # the file or pack that defines the rule
    paths: list[str] = field(default_factory=list)
    lines: dict[str, int] = field(default_factory=dict)  # by path
    advice: str = ""
    is_undecided: bool = False  # hdr could not tell whether the rule was kept

    @property
    def status(self) -> str:
        if self.level != "error":
            return "PASS"
        return "ERROR" if self.is_undecided else "FAIL"

    def lower_to(self, level: Level, why: str) -> None:
        self.level, self.advice = level, ""
        self.message = f"{self.message.rstrip('.')} ({why})"

    def apply_verdict(self, verdict: Verdict) -> None:
        """Lower the level if a waiver covers the result, or the policy only warns."""
        if not verdict.hits and verdict.waived and (waiver := verdict.waived[0].waiver):
            self.lower_to("note", f"waived: {waiver.justification}")
        elif verdict.name == "warn":
            self.level = "warning"


@dataclass(frozen=True)
class NotChecked:
    """A rule that could not be applied: to one file, or with no `path`, at all."""

    id: str
    source: str
    why: str
    path: str = ""


@dataclass
class CheckReport:
    subject: str  # what was judged, such as "the change since origin/main"
    base: str | None = None  # the commit whose policy judged
    merge_base: str | None = None
    results: list[CheckResult] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)
    is_complete: bool = True  # False if rules went unapplied because the policy does not load

    def add_not_checked(self, id: str, source: str, why: str, path: str = "") -> None:
        self.not_checked.append(NotChecked(id, source, why, path))

    def allow(self, ids: Collection[str]) -> None:
        for result in self.results:
            if result.level in ("error", "warning") and result.id in ids:
                result.lower_to("note", "allowed by --allow")

    def of_level(self, level: Level) -> list[CheckResult]:
        return [result for result in self.results if result.level == level]

    @property
    def exit_status(self) -> int:
        if not self.of_level("error"):
            return 0
        return 1 if self.is_complete else 2
