"""The verdict of one policy on a call's effects."""

from __future__ import annotations

from hdr.gate.match import Matcher, candidates
from hdr.gate.verdict import Hit, Verdict
from hdr.gate.words import is_one_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.model import Effect
    from hdr.gate.facts import Facts
    from hdr.gate.match import Place
    from hdr.policy.model import Policy, Waiver


def judge(effects: Sequence[Effect], policy: Policy, facts: Facts, place: Place, today: str) -> Verdict:
    matcher = Matcher(effects, facts, place)
    hits: list[Hit] = []
    waived: list[Hit] = []
    for effect in effects:
        for rule in candidates(policy, effect):
            hit = matcher.hit(rule, effect)
            for waiver in policy.waivers_of(rule.id) if hit else ():
                if hit and (rule.is_projects or not waiver.waits) and not rule.is_core:
                    hit = _apply(waiver, hit, waived, place, today)
            if hit:
                hits.append(hit)
    return Verdict(hits, waived)


def _apply(waiver: Waiver, hit: Hit, waived: list[Hit], place: Place, today: str) -> Hit | None:
    """Move what the waiver covers to `waived`, and return what is left of the hit."""
    if waiver.commands and not is_one_of(waiver.commands, hit.effect.by):
        return hit
    covered = list(hit.paths)
    if paths := waiver.paths:
        ends = ("", "/") if hit.effect.recursive else ("",)
        covered = [p for p in covered if any(place.covers(paths, p + end, everywhere=True) for end in ends)]
        if not covered:
            return hit
    if waiver.has_expired(today):
        hit.waiver = waiver
        return hit
    lifted = Hit(hit.rule, hit.effect, covered, hit.detail)
    lifted.waiver = waiver
    waived.append(lifted)
    hit.paths = sorted(set(hit.paths) - set(covered))
    return hit if hit.paths else None
