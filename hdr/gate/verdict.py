"""The gate's result: the rules that matched a call, and the strictest of their verdicts."""

from __future__ import annotations

from hdr.effects.model import Effect
from hdr.gate.compiled_policy import Rule, Waiver
from hdr.util.hints import TYPE_CHECKING, Sequence, fast_dataclass

if TYPE_CHECKING:
    from hdr.state.records import VerdictName

VERDICTS: Sequence[VerdictName] = ("pass", "warn", "rewrite", "ask", "deny")  # the mildest first


@fast_dataclass
class Hit:
    """One rule that matched one effect."""

    rule: Rule
    effect: Effect
    paths: Sequence[str] = ()  # absolute: the files that the rule covers, or those at risk
    detail: str = ""
    lookup_error: str = ""  # the error that kept hdr from finding out whether the rule applies
    waiver: Waiver | None = None  # the one that covers it, or that did until it expired
    only_warns: bool = False  # the rule rewrites a command that is in a file

    @property
    def verdict(self) -> VerdictName:
        if self.rule.why_only_warns or self.only_warns:
            return "warn"
        return "ask" if self.lookup_error and self.rule.verdict == "deny" else self.rule.verdict


class Verdict:
    def __init__(self, hits: Sequence[Hit] = (), waived: Sequence[Hit] = ()) -> None:
        self.hits = sorted(hits, key=lambda hit: -VERDICTS.index(hit.verdict))  # the strictest first
        self.waived = list(waived)
        self.command: str | None = None  # the rewritten command

    @property
    def name(self) -> VerdictName:
        return self.hits[0].verdict if self.hits else "pass"

    @property
    def refuses(self) -> bool:
        return self.name in ("ask", "deny")

    @property
    def is_about_projects_scripts(self) -> bool:
        """Whether it asks only about commands in scripts that no agent wrote."""
        runs = [hit.effect.by for hit in self.hits if hit.verdict == "ask"]
        return self.name == "ask" and all(run and run.script and run.script.is_projects for run in runs)

    def merged(self, other: Verdict) -> Verdict:
        """Combine the verdicts of two policies. A hit stays waived only if neither policy still has it."""
        hits = [*self.hits, *other.hits]
        remaining = {(hit.rule.id, *hit.paths) for hit in hits}
        waived = [hit for hit in (*self.waived, *other.waived) if (hit.rule.id, *hit.paths) not in remaining]
        return Verdict(_distinct(Verdict(hits).hits), _distinct(waived))

    @property
    def rule_ids(self) -> list[str]:
        return list({hit.rule.id: None for hit in self.hits})


def _distinct(hits: Sequence[Hit]) -> list[Hit]:
    first: dict[tuple[str, int], Hit] = {}
    for hit in hits:
        first.setdefault((hit.rule.id, id(hit.effect)), hit)
    return list(first.values())
