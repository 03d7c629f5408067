"""The verdict on a call, for the hook and for `hdr explain`. It changes nothing."""

from __future__ import annotations

from hdr.apply_policy import LiveFacts, judge_effects, unsure
from hdr.effects.model import Effect, Plan
from hdr.effects.plan import plan_call
from hdr.engine.turn import expect_snapshot
from hdr.events import READING_TOOLS, Call
from hdr.gate.verdict import Verdict
from hdr.policy.active import active_policy
from hdr.state.home import TASK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from hdr.state.session import Session
    from hdr.workspace import Workspace


class Assessment:
    def __init__(self, plan: Plan, effects: list[Effect], verdict: Verdict, facts: LiveFacts) -> None:
        self.plan = plan  # of the command that would run, which may be a rewritten one
        self.effects = effects  # all that were judged
        self.verdict = verdict
        self.facts = facts


def assess(
    call: Call, workspace: Workspace, session: Session | None = None, *, can_rewrite: bool = True
) -> Assessment:
    facts = LiveFacts(workspace, session.key if session else "")
    first = _assess(call, workspace, session, facts)
    rewrites = [hit for hit in first.verdict.hits if hit.verdict == "rewrite"]
    if not rewrites or first.verdict.name == "deny":
        return first
    from hdr.gate.rewrite import rewritten

    command = rewritten(call.command, rewrites) if can_rewrite else None
    if command is None:
        rule = rewrites[0].rule
        cause = f"The rule {rule.id} rewrites this command, and that cannot be done here. {rule.reason}"
        first.verdict = first.verdict.merged(unsure(cause, f"Write `{rule.to}` in the command yourself."))
        return first
    replacement = Call(
        call.id, call.tool, call.native_tool, call.cwd, command=command, background=call.background
    )
    second = _assess(replacement, workspace, session, facts)
    # One round only: a rewrite that feeds another could go on for ever.
    again = Verdict([hit for hit in second.verdict.hits if hit.verdict != "rewrite"], second.verdict.waived)
    verdict = first.verdict.merged(again)
    verdict.command = command
    return Assessment(second.plan, first.effects + second.effects, verdict, facts)


def _assess(call: Call, workspace: Workspace, session: Session | None, facts: LiveFacts) -> Assessment:
    policy = active_policy(workspace)
    troubles: list[Exception] = []
    try:
        plan = plan_call(call, workspace)
    except Exception as error:
        troubles.append(error)
        plan = Plan(
            [Effect("use", name=call.tool, detail=call.native_tool)], opaque=call.tool not in READING_TOOLS
        )
    if plan.opaque and workspace.in_hook:
        expect_snapshot(workspace)
    effects = list(plan.effects)
    if not plan.read_only:
        effects += _foreseen(workspace, session, plan, troubles)
    verdict = judge_effects(workspace, effects, facts=facts)
    if policy.is_unusable and not plan.read_only:
        cause = f"The policy does not load, so hdr cannot tell what it forbids: {policy.problems[0]}"
        verdict = verdict.merged(unsure(cause, "Ask the user to mend it; `hdr validate` lists the mistakes."))
    if troubles and not plan.read_only:
        from hdr.state.crash import describe

        verdict = verdict.merged(unsure(describe(troubles[0], workspace.state)))
    return Assessment(plan, effects, verdict, facts)


def _foreseen(
    workspace: Workspace, session: Session | None, plan: Plan, troubles: list[Exception]
) -> list[Effect]:
    """What follows from the plan, given the content of files and hdr's own state."""
    from hdr.checks.self_protection import check
    from hdr.secrets import masking

    parts: list[Callable[[], list[Effect]]] = [lambda: check.foresee(workspace, plan)]
    if workspace.tree_state.has(TASK):
        from hdr.checks.done import task

        parts.append(lambda: task.foresee(workspace, plan))
    if plan.targets:
        from hdr.checks.decisions import evaluate
        from hdr.checks.weakened_tests import review

        parts += [lambda: masking.foresee(workspace, plan), lambda: evaluate.foresee(workspace, plan)]
        parts += [lambda: review.foresee(workspace, session, plan)] if workspace.tree else []
    effects: list[Effect] = []
    for part in parts:
        try:
            effects += part()
        except Exception as error:
            troubles.append(error)
    return effects
