"""The effects that the `session` pack judges. They depend on the session so far, not on the call alone."""

from __future__ import annotations

from hdr.effects.model import Effect, Plan
from hdr.engine.context import EventContext
from hdr.events import Call
from hdr.gate.matchers import matches_command
from hdr.policy.active import active_policy


def session_effects(context: EventContext, call: Call, plan: Plan) -> list[Effect]:
    workspace, effects = context.workspace, []
    policy = active_policy(workspace)
    if "repeats" in context.session.data:
        from hdr.engine.loops import loop_effects

        effects += loop_effects(context, call)
    if policy.limits and _could_change_something(call, plan):
        from hdr.engine.limits import limit_effects

        effects += limit_effects(context, call, policy.limits)
    for check in policy.done if workspace.tree else ():
        for run in plan.runs:
            if matches_command(check.before, run):
                from hdr.checks.done.before_command import predict_unchecked

                effects += predict_unchecked(workspace, context.session, plan, check, run)
    return effects


def _could_change_something(call: Call, plan: Plan) -> bool:
    """An action such as a push writes no file here, but changes something elsewhere."""
    acts = any(effect.kind == "act" for effect in plan.effects)
    return (
        not plan.read_only or acts or call.tool == "subagent" or any("writer" in r.traits for r in plan.runs)
    )
