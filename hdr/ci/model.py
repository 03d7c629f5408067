"""What `hdr check` found."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from hdr.gate.verdict import Verdict

POLICY = "policy"
Level = Literal["error", "warning", "note", "none"]


@dataclass
class Item:
    """An `error` fails the check. A `note` would, but for a waiver or `--allow`. `none` is what holds."""

    id: str
    level: Level
    message: str
    source: str
    paths: list[str] = field(default_factory=list)
    lines: dict[str, int] = field(default_factory=dict)
    advice: str = ""
    is_undecided: bool = False  # hdr could not tell whether it holds

    @property
    def status(self) -> str:
        return "PASS" if self.level != "error" else "ERROR" if self.is_undecided else "FAIL"

    def soften(self, level: Level, why: str) -> None:
        self.level, self.advice = level, ""
        self.message = f"{self.message.rstrip('.')} ({why})"

    def heed(self, verdict: Verdict) -> None:
        """Take the level that waivers and the policy's mode give it."""
        if not verdict.hits and verdict.waived and (waiver := verdict.waived[0].waiver):
            self.soften("note", f"waived: {waiver.justification}")
        elif verdict.name == "warn":
            self.level = "warning"


@dataclass
class Unchecked:
    """Something that this check cannot show."""

    id: str
    source: str
    why: str


@dataclass
class Outcome:
    subject: str  # what was judged, such as "the change since origin/main"
    items: list[Item] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    base: str | None = None  # the commit whose policy judged
    merge_base: str | None = None
    is_complete: bool = True  # False where a policy that does not load left rules unapplied

    def allow(self, ids: Collection[str]) -> None:
        for item in self.items:
            if item.level in ("error", "warning") and item.id in ids:
                item.soften("note", "allowed by --allow")

    def of_level(self, level: Level) -> list[Item]:
        return [item for item in self.items if item.level == level]

    @property
    def exit_status(self) -> int:
        return 0 if not self.of_level("error") else 1 if self.is_complete else 2
