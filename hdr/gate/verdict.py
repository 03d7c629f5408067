"""What the gate says of a call."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.model import Effect
    from hdr.policy.model import Rule, Waiver

VERDICTS = ("pass", "warn", "rewrite", "ask", "deny")


class Hit:
    """One rule that matched one effect."""

    def __init__(self, rule: Rule, effect: Effect, paths: Sequence[str] = (), detail: str = "") -> None:
        self.rule = rule
        self.effect = effect
        self.paths = paths  # absolute: the files that the rule covers, or those at risk
        self.detail = detail
        self.verdict = rule.verdict  # softened to `warn` by `mode = "warn"`
        self.waiver: Waiver | None = None  # the one that covers it, or that did until it expired


class Verdict:
    def __init__(self, hits: Sequence[Hit] = (), waived: Sequence[Hit] = ()) -> None:
        self.hits = sorted(hits, key=lambda hit: -VERDICTS.index(hit.verdict))  # the strictest first
        self.waived = list(waived)
        self.command: str | None = None  # the rewritten command

    @property
    def name(self) -> str:
        return self.hits[0].verdict if self.hits else "pass"

    @property
    def stops(self) -> bool:
        return self.name in ("ask", "deny")

    @property
    def rule_ids(self) -> list[str]:
        return list({hit.rule.id: None for hit in self.hits})
