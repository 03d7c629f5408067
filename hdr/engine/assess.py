"""Works out a call's effects and has the gate judge them, for the hook and for `hdr explain`."""

from __future__ import annotations

from hdr.apply_policy import LiveFacts, cannot_judge_verdict, judge_effects
from hdr.effects.model import Effect, Plan
from hdr.effects.plan import plan_call
from hdr.engine.context import start_git_status_early
from hdr.events import READING_TOOLS, Call
from hdr.gate.verdict import Verdict
from hdr.policy.active import active_policy
from hdr.state.session import Session
from hdr.util.hints import Callable, fast_dataclass
from hdr.workspace import Workspace


@fast_dataclass
class Assessment:
    plan: Plan  # of the command that would run, which may be a rewritten one
    effects: list[Effect]  # all that were judged: the plan's, and those that the checks predicted
    verdict: Verdict
    facts: LiveFacts  # what the gate looked up, such as the work that a delete would lose


def assess(
    call: Call,
    workspace: Workspace,
    session: Session | None = None,
    *,
    can_rewrite: bool = True,
    more_effects: Callable[[Plan], list[Effect]] = lambda plan: [],
) -> Assessment:
    """If a rule rewrites the command, the replacement is judged too, and the stricter verdict counts."""
    facts = LiveFacts(workspace, session.key if session else "")
    original = _assess_once(call, workspace, session, facts, more_effects)
    rewrites = [hit for hit in original.verdict.hits if hit.verdict == "rewrite"]
    if not rewrites or original.verdict.name == "deny":
        return original
    from hdr.gate.rewrite import rewritten

    command = rewritten(call.command, rewrites) if can_rewrite else None
    if command is None:
        rule = rewrites[0].rule
        cause = f"The rule {rule.id} rewrites this command, and that cannot be done here. {rule.reason}"
        original.verdict = original.verdict.merged(
            cannot_judge_verdict(cause, f"Write `{rule.to}` in the command yourself.")
        )
        return original
    new_call = Call(
        call.id,
        call.tool,
        call.native_tool,
        call.cwd,
        command=command,
        shell=call.shell,
        background=call.background,
    )
    replacement = _assess_once(new_call, workspace, session, facts, more_effects)
    # The replacement is not rewritten again: two rules could undo each other's rewrite for ever.
    other_hits = [hit for hit in replacement.verdict.hits if hit.verdict != "rewrite"]
    verdict = original.verdict.merged(Verdict(other_hits, replacement.verdict.waived))
    verdict.command = command
    return Assessment(replacement.plan, original.effects + replacement.effects, verdict, facts)


def _assess_once(
    call: Call,
    workspace: Workspace,
    session: Session | None,
    facts: LiveFacts,
    more_effects: Callable[[Plan], list[Effect]],
) -> Assessment:
    """An error does not end the judgement, since a rule may still deny the call. It only adds an `ask`."""
    policy = active_policy(workspace)
    errors: list[Exception] = []

    def is_wanted(effect: str) -> bool:
        """`hdr explain` shows every effect."""
        return not workspace.in_hook or any(each.has_rule_on(effect) for each in policy.policies)

    try:
        plan = plan_call(call, workspace, policy.programs, is_wanted=is_wanted)
    except Exception as error:
        errors.append(error)
        tool_use = Effect("use", name=call.tool, detail=call.native_tool)
        plan = Plan([tool_use], opaque=call.tool not in READING_TOOLS)
    effects = [effect for effect in plan.effects if not _wipes_own_database(effect, workspace, session)]
    try:
        if session and any(e.kind == "discard" and e.by and e.by.name == "hdr" for e in effects):
            from hdr.engine.agents_undo import narrow_undo

            effects = narrow_undo(effects, plan, workspace, session)
        effects += more_effects(plan)
    except Exception as error:
        errors.append(error)
    if plan.read_only:
        return Assessment(plan, effects, judge_effects(workspace, effects, facts=facts), facts)

    if plan.opaque and workspace.in_hook:
        start_git_status_early(workspace)
    from hdr.checks.registry import checks_of

    for check in checks_of(workspace):
        try:
            effects += check.predict(plan.without_removed_trees(), session)
        except Exception as error:
            errors.append(error)
    verdict = judge_effects(workspace, effects, facts=facts)
    if any(hit.effect.by and hit.effect.by.script for hit in verdict.hits):
        from hdr.engine.scripts import settle_script_hits

        verdict = settle_script_hits(verdict, workspace, session.key if session else "", facts)
    if policy.is_unusable:
        cause = f"The policy does not load, so hdr cannot tell what it forbids: {policy.problems[0]}"
        verdict = verdict.merged(
            cannot_judge_verdict(cause, "Ask the user to fix it; `hdr validate` lists the mistakes.")
        )
    if errors:
        from hdr.state.crash import describe

        verdict = verdict.merged(cannot_judge_verdict(describe(errors[0], workspace.state)))
    return Assessment(plan, effects, verdict, facts)


def _wipes_own_database(effect: Effect, workspace: Workspace, session: Session | None) -> bool:
    """Whether it empties a database file that is the agent's, which the agent could also delete."""
    if effect.name != "data.wipe" or not (effect.path and session):
        return False
    from hdr.losses.classify import loss_of

    return loss_of(Effect("delete", effect.path, name="remove"), workspace, session.key).kind == "agent"
