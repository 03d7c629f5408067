"""Before a call: decide on it, and then record it. A failure to record never cancels a refusal."""

from __future__ import annotations

from hdr.apply_policy import project_paths
from hdr.effects.model import CHANGING_KINDS, LOOP_ACTION, Plan
from hdr.engine.assess import Assessment, assess
from hdr.engine.call_record import CallDescriber
from hdr.engine.context import EventContext
from hdr.engine.session_rules import session_effects
from hdr.events import Call, Reply
from hdr.gate.verdict import Hit
from hdr.policy.active import active_policy
from hdr.state.home import digest
from hdr.worktree.calls import OpenCall, Step, UnrecordedCalls

_MAX_REASON_LENGTH = 1000


class CallDecision:
    """The gate's verdict as a reply, given what the harness can do and what a person has approved."""

    def __init__(self, assessment: Assessment) -> None:
        self.assessment = assessment
        self.reply = Reply(command=assessment.verdict.command)
        self.warnings: list[str] = []  # for the agent, if the call goes ahead
        self.approval_code = ""  # with which a person can approve the call: `hdr accept CODE`
        self.is_approved = False  # a person has done so
        self.is_declined = False  # a person has said no to it, so nobody is asked again
        self.earlier_refusal = ""  # what a person said to this call, or to one like it

    @property
    def asked_paths(self) -> list[str]:
        hits = [hit for hit in self.assessment.verdict.hits if hit.verdict == "ask"]
        return sorted({path for hit in hits for path in hit.paths})


def before_call(context: EventContext, call: Call) -> Reply:
    _refresh_if_policy_changed(context)
    assessment = assess(
        call,
        context.workspace,
        context.session,
        can_rewrite=context.event.can_rewrite,
        more_effects=lambda plan: session_effects(context, call, plan),
    )
    if any(effect.name == LOOP_ACTION for effect in assessment.effects):
        from hdr.engine.loops import drop_repeated_warning

        drop_repeated_warning(assessment)
    decided = _decide(context, call, assessment)
    # A passing call that writes gets no early reply, so that hdr asks if its snapshot misses the deadline.
    if decided.reply.decision != "pass" or assessment.plan.read_only:
        context.save_early_reply(decided.reply)

    may_write = not assessment.plan.read_only and decided.reply.decision != "deny"
    is_new, step = True, None  # the values if the session cannot be locked
    with context.catch_faults("journal"), context.locks(lock_tree=may_write):
        is_new = context.remember_event(_event_key(context, call, decided, call.command))
        if is_new:
            if may_write and UnrecordedCalls(context.workspace.tree_state).steps():
                from hdr.engine.after import end_unrecorded_calls

                end_unrecorded_calls(context)  # first, so that the steps keep their order
            step = _start_step(context, call, decided)
    if may_write and context.workspace.tree and context.why_not_recorded:
        _ask_about_unrecorded_call(context, call, decided)
    if step and step.opaque and may_write:
        from hdr.engine import other_trees

        with context.catch_faults("baseline"):
            other_trees.before_call(context, step)
    if is_new:
        context.notes.agent += decided.warnings
    return decided.reply


def _ask_about_unrecorded_call(context: EventContext, call: Call, decided: CallDecision) -> None:
    """It could not be checked or undone. If it runs, its changes must not pass for a person's."""
    if context.event.can_ask:
        UnrecordedCalls(context.workspace.tree_state).add(context.session.key, call.id)
    if decided.reply.decision == "pass":
        reason = f"hdr cannot record this call, so it could not be undone. {context.why_not_recorded}"
        decided.reply = Reply(
            "ask" if context.event.can_ask else "deny", reason, command=decided.reply.command
        )
    context.save_early_reply(decided.reply)


def _refresh_if_policy_changed(context: EventContext) -> None:
    """If `git pull` or `git switch` changed the policy, have the check of guarded files accept it now."""
    policy = active_policy(context.workspace)
    if (policy.has_unaccepted_changes or policy.is_carried) and (tree := context.workspace.tree):
        from hdr.worktree.movement import head_signature

        if context.once_per_session(f"compared {policy.policies[-1].digest} {head_signature(tree)}"):
            context.refresh_checks()


def _decide(context: EventContext, call: Call, assessment: Assessment) -> CallDecision:
    decided, verdict = CallDecision(assessment), assessment.verdict
    if not verdict.hits:
        return decided
    from hdr.gate import message

    project = project_paths(context.workspace)
    if verdict.name == "ask":
        with context.catch_faults("questions"):
            _ask(context, call, decided)
    if verdict.refuses and not decided.is_approved:
        reason = message.refusal(
            verdict, project, decided.approval_code, _restore_hint(context, verdict.hits[0])
        )
        reason = f"{decided.earlier_refusal} {reason}".lstrip()
        if verdict.name == "ask" and context.event.can_ask and not decided.is_declined:
            decided.reply = Reply("ask", reason, command=verdict.command)
        else:
            decided.reply = Reply("deny", reason)
    if decided.reply.decision != "deny":
        decided.warnings = message.warnings(verdict, project)
        if decided.earlier_refusal and not decided.is_approved:  # only the person reads an `ask`'s reason
            decided.warnings.append(f"hdr: {decided.earlier_refusal}")
        if verdict.command:
            decided.warnings.append(message.rewrite_note(verdict))
    return decided


def _restore_hint(context: EventContext, hit: Hit) -> str:
    """The `hdr restore` command, if the hit's files have findings: the agent may be trying to undo them."""
    workspace = context.workspace
    if hit.effect.kind in CHANGING_KINDS and hit.rule.paths and workspace.tree:
        from hdr.checks.guarded.findings import restore_command
        from hdr.checks.guarded.open_findings import open_findings

        with context.catch_faults("baseline"):
            with_finding = {path for finding in open_findings(workspace) for path in finding.paths}
            if paths := [path for path in map(workspace.relative, hit.paths) if path in with_finding]:
                return restore_command(workspace, paths)
    return ""


def _ask(context: EventContext, call: Call, decided: CallDecision) -> None:
    """Give the call its approval code, and look up whether a person has answered it."""
    from hdr.engine.questions import ask

    attempt = digest(context.session.key + _attempt_key(context, call, call.command))
    outcome = ask(context, call, decided.assessment, decided.asked_paths, attempt)
    decided.approval_code, decided.is_approved = outcome.code, outcome.is_approved
    decided.earlier_refusal, decided.is_declined = outcome.earlier_refusal, outcome.is_declined


def _attempt_key(context: EventContext, call: Call, command: str) -> str:
    """The same if two registrations send one before-event, and different when the agent tries again."""
    edited = [edit.path for edit in call.edits]
    # An id that is a hash of the command changes when the first registration rewrites that command.
    subject = call.cwd if context.event.call_nonce and command else call.id
    return f"before {subject} {context.event.call_nonce} {command} {call.paths} {edited}"


def _event_key(context: EventContext, call: Call, decided: CallDecision, command: str) -> str:
    """Like `_attempt_key`, but an attempt that gets another answer, as after an approval, is a new event."""
    return digest(f"{_attempt_key(context, call, command)} {decided.reply.decision} {decided.is_approved}")


def _start_step(context: EventContext, call: Call, decided: CallDecision) -> Step:
    """Number the call and write its journal line. Unless it is denied, remember it until it ends."""
    reply, describer = decided.reply, CallDescriber(context.workspace)
    step = describer.step(context.session, call, decided.assessment.plan, reply.command)
    step.number = context.session.next_step()
    if context.workspace.tree and not step.read_only and (step.runs or step.opaque):
        from hdr.worktree.movement import head_log_size

        step.reflog_size = head_log_size(context.workspace.tree)
    step.asked_paths = decided.asked_paths if reply.decision == "ask" else ()
    step.approved_paths = decided.asked_paths if decided.is_approved else ()
    record = describer.journal_record(call, decided.assessment, step)

    # Some harnesses use a call's id again, and the next after-event with it then belongs to this call.
    context.forget_event(context.after_event_key(call))
    event_keys = [_event_key(context, call, decided, call.command)]
    if reply.command:
        # If hdr is registered twice, the second hook may see the command that the first one rewrote.
        event_keys.append(_event_key(context, call, decided, reply.command))
        context.remember_event(event_keys[-1])
    if reply.decision != "deny":
        open_call = OpenCall(step, context.workspace.root)
        open_call.approval_code, open_call.was_asked = decided.approval_code, reply.decision == "ask"
        open_call.subagent, open_call.event_keys = context.event.subagent, event_keys
        open_call.rewritten_digest = digest(reply.command) if reply.command else ""
        if open_call.was_asked and not step.read_only:
            from hdr.engine.asked_calls import predict_contents

            open_call.predicted = predict_contents(context.workspace, decided.assessment.plan)
        context.open_calls.save(open_call)
        if call.tool == "subagent":
            context.session.data["subagents"] = context.session.data.get("subagents", 0) + 1
        if not step.read_only and context.workspace.tree:
            _prepare_for_writes(context, step, decided.assessment.plan, is_asked=open_call.was_asked)

    if call.tool == "subagent":  # its answer is worded anew each time, so only the request is compared
        from hdr.engine.loops import note_result

        note_result(context, step, call, "", has_changes=False)

    if reply.decision != "pass" and not describer.omits_arguments:
        from hdr.engine.proposals import proposal_for
        from hdr.state.proposals import save_proposal

        with context.catch_faults("questions"):
            proposal = proposal_for(context.workspace, call, decided.assessment.plan)
            save_proposal(context.session, step.number, proposal)

    reason = reply.reason or " ".join(decided.warnings)
    record["reason"] = "" if describer.omits_arguments else describer.redacted(reason, _MAX_REASON_LENGTH)
    # Here `approved` means by `hdr accept`. In the call's `result` line it means at the harness's prompt.
    record["code"], record["approved"] = decided.approval_code or None, decided.is_approved
    record["agent"], record["ms"] = context.event.subagent, context.elapsed_ms
    context.notes.records.append(record)
    return step


def _prepare_for_writes(context: EventContext, step: Step, plan: Plan, *, is_asked: bool) -> None:
    from hdr.snapshots import capture

    workspace, session, notes = context.workspace, context.session, context.notes
    context.for_each_check(workspace, lambda check: check.before_call(step, session, notes))
    with context.catch_faults("snapshots"):
        settings = active_policy(workspace).settings["snapshots"]
        capture.before(workspace, step, settings, notes.person, removes_ignored=plan.removes_ignored)
        if is_asked:
            from hdr.snapshots.waiting import watch_targets

            watch_targets(workspace, step, plan)
