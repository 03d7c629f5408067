"""Passes a command to the code for each kind of outward action that it may be."""

from __future__ import annotations

from hdr.effects.invocation import Invocation
from hdr.effects.model import program_names


def plan_outward(invocation: Invocation) -> None:
    """Each kind of action has a quick test, so that a command loads only the code that it needs.

    `_may_act_outside` in `effects/commands.py` must hold wherever one of these tests does.
    """
    run, command, state = invocation.run, invocation.command, invocation.state
    may_match, program = invocation.planner.catalogue.may_match, program_names(run)[-1]
    text = " ".join(run.words[:12]).lower()
    may_deploy = run.opaque and ("deploy" in text or "prod" in text)
    if may_deploy or may_match("action", program, run.words):
        from hdr.effects.outward.commands import plan_actions

        plan_actions(invocation)
    is_asked_for = run.is_typed or state.is_wanted("package.add") or state.is_wanted("package.run")
    if is_asked_for and may_match("ecosystem", program, run.words):
        from hdr.effects.outward.packages import packages_of

        state.effects += packages_of(run, state.workspace)
    if "dependencies" in text and ("pkg set" in text or (program == "jq" and not command.output_shown)):
        from hdr.effects.outward.packages import packages_assigned

        state.effects += packages_assigned(run, state.workspace)
    if program in ("ssh", "sftp") and (command.piped_from or command.stdin or command.input_file):
        from hdr.effects.outward.copies import plan_sent_input

        plan_sent_input(invocation)
    if (run.opaque or "uploads" in run.traits or program == "git") and state.is_wanted("connect"):
        from hdr.effects.outward.hosts import plan_hosts

        plan_hosts(invocation)
