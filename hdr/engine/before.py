"""Before a call: decide on it, and then record it. A failure to record never changes the decision."""

from __future__ import annotations

from hdr.apply_policy import project_paths
from hdr.effects.model import CHANGING_KINDS, Plan
from hdr.engine.assess import Assessment, assess
from hdr.engine.call_record import CallDescriber
from hdr.engine.context import EventContext
from hdr.events import Call, Reply
from hdr.gate.verdict import Hit
from hdr.policy.active import active_policy
from hdr.state.home import digest
from hdr.util.hints import TYPE_CHECKING
from hdr.worktree.calls import OpenCall, Step

if TYPE_CHECKING:
    from hdr.state.questions import AskedCall


_MAX_ASKED_PATHS = 200


class Answer:
    """The gate's verdict as a reply, given what the harness can do and what a person has approved."""

    def __init__(self, assessment: Assessment) -> None:
        self.assessment = assessment
        self.reply = Reply(command=assessment.verdict.command)
        self.warnings: list[str] = []  # for the agent, if the call goes ahead
        self.approval_code = ""  # with which a person can approve the call: `hdr accept CODE`
        self.is_approved = False  # a person has done so

    @property
    def asked_paths(self) -> list[str]:
        hits = [hit for hit in self.assessment.verdict.hits if hit.verdict == "ask"]
        return sorted({path for hit in hits for path in hit.paths})


def before_call(context: EventContext, call: Call) -> Reply:
    _refresh_if_policy_changed(context)
    assessment = assess(call, context.workspace, context.session, can_rewrite=context.event.can_rewrite)
    answer = _answer(context, call, assessment)
    # A passing call that writes needs its snapshot first. Until then, running out of time means `ask`.
    if answer.reply.decision != "pass" or assessment.plan.read_only:
        context.set_deadline_reply(answer.reply)

    may_write = not assessment.plan.read_only and answer.reply.decision != "deny"
    is_new, step = True, None  # these stay if the session cannot be locked
    with context.catch_faults("journal"), context.locks(tree=may_write):
        is_new = context.is_new_event(_event_key(context, call, answer, call.command))
        if is_new:
            step = _start_step(context, call, answer)
    if step and step.opaque and may_write:
        from hdr.engine import other_trees

        with context.catch_faults("baseline"):
            other_trees.before_call(context, step)
    if is_new:
        context.notes.agent += answer.warnings
    return answer.reply


def _refresh_if_policy_changed(context: EventContext) -> None:
    """A policy that a pull or a switch brought needs no acceptance. The checks find that out first."""
    policy = active_policy(context.workspace)
    has_changed = policy.has_unaccepted_changes and context.workspace.tree
    if has_changed and context.once_per_session(f"compared {policy.policies[-1].digest}"):
        context.refresh_checks()


def _answer(context: EventContext, call: Call, assessment: Assessment) -> Answer:
    answer, verdict = Answer(assessment), assessment.verdict
    if not verdict.hits:
        return answer
    from hdr.gate import message

    place = project_paths(context.workspace)
    if verdict.name == "ask":
        with context.catch_faults("questions"):
            _store_question(context, call, answer)
    if verdict.stops and not answer.is_approved:
        reason = message.refusal(
            verdict, place, answer.approval_code, _restore_hint(context, verdict.hits[0])
        )
        if verdict.name == "ask" and context.event.can_ask:
            answer.reply = Reply("ask", reason, command=verdict.command)
        else:
            answer.reply = Reply("deny", reason)
    if answer.reply.decision != "deny":
        answer.warnings = message.warnings(verdict, place)
        if verdict.command:
            answer.warnings.append(message.rewrite_note(verdict))
    return answer


def _restore_hint(context: EventContext, hit: Hit) -> str:
    """An agent that is refused a file with an open finding is most likely trying to put it back."""
    workspace = context.workspace
    if hit.effect.kind in CHANGING_KINDS and hit.rule.paths and workspace.tree:
        from hdr.checks.guarded.findings import restore_command
        from hdr.checks.guarded.open_findings import open_findings

        with context.catch_faults("baseline"):
            with_finding = {path for finding in open_findings(workspace) for path in finding.paths}
            if paths := [path for path in map(workspace.relative, hit.paths) if path in with_finding]:
                return restore_command(workspace, paths)
    return ""


def _store_question(context: EventContext, call: Call, answer: Answer) -> None:
    """Give the call its approval code, and look up whether a person has accepted that code."""
    from hdr.state.questions import Questions, code_for

    verdict, workspace = answer.assessment.verdict, context.workspace
    describer = CallDescriber(workspace)
    # A retry must get the same code. A shell call's description and timeout may differ, so they are left out.
    content = call.command or [vars(edit) for edit in call.edits] or call.paths or call.urls or call.arguments
    question = repr((call.tool, content, call.cwd, verdict.rule_ids, answer.asked_paths))
    paths = map(workspace.relative, answer.asked_paths[:_MAX_ASKED_PATHS])
    asked: AskedCall = {
        "root": workspace.root,
        "cwd": call.cwd,
        "session": context.session.key,
        "summary": describer.summary(call, answer.assessment.plan),
        "rules": verdict.rule_ids,
        "paths": [describer.redacted(path, 4096) for path in paths],
    }
    attempt = digest(context.session.key + _attempt_key(context, call, call.command))
    answer.is_approved = Questions(workspace.state).ask(code_for(question), question, attempt, asked)
    answer.approval_code = code_for(question)


def _attempt_key(context: EventContext, call: Call, command: str) -> str:
    """The same for both deliveries of one before-event, and different when the agent tries again."""
    edited = [edit.path for edit in call.edits]
    return f"before {call.id} {context.event.call_nonce} {command} {call.paths} {edited}"


def _event_key(context: EventContext, call: Call, answer: Answer, command: str) -> str:
    """Like `_attempt_key`, but an attempt that gets another answer, as after an approval, is a new event."""
    return digest(f"{_attempt_key(context, call, command)} {answer.reply.decision} {answer.is_approved}")[:16]


def _start_step(context: EventContext, call: Call, answer: Answer) -> Step:
    """Number the call and write its journal line. Unless it is denied, remember it until it ends."""
    reply, describer = answer.reply, CallDescriber(context.workspace)
    step = describer.step(context.session, call, answer.assessment.plan, reply.command)
    step.number = context.session.next_step()
    step.asked = answer.asked_paths if reply.decision == "ask" else ()
    step.approved = answer.asked_paths if answer.is_approved else ()
    record = describer.journal_record(call, answer.assessment, step)

    # Some harnesses use a call's id again, and the next after-event with it then belongs to this call.
    context.forget_event(context.after_event_key(call))
    event_keys = [_event_key(context, call, answer, call.command)]
    if reply.command:
        # If hdr is registered twice, the second hook may see the command that the first one rewrote.
        event_keys.append(_event_key(context, call, answer, reply.command))
        context.is_new_event(event_keys[-1])
    if reply.decision != "deny":
        open_call = OpenCall(step, context.workspace.root)
        open_call.code, open_call.asked = answer.approval_code, reply.decision == "ask"
        open_call.agent, open_call.marks = context.event.subagent, event_keys
        open_call.rewritten = digest(reply.command) if reply.command else ""
        context.open_calls.save(open_call)
        if not step.read_only and context.workspace.tree:
            _prepare_for_writes(context, step, answer.assessment.plan)

    reason = reply.reason or " ".join(answer.warnings)
    record["reason"] = "" if describer.omits_arguments else describer.redacted(reason, 1000)
    record["code"], record["approved"] = answer.approval_code or None, answer.is_approved
    record["agent"], record["ms"] = context.event.subagent, context.elapsed_ms
    context.notes.records.append(record)
    return step


def _prepare_for_writes(context: EventContext, step: Step, plan: Plan) -> None:
    from hdr.snapshots import capture

    workspace, session, notes = context.workspace, context.session, context.notes
    context.for_each_check(workspace, lambda check: check.before_call(step, session, notes))
    with context.catch_faults("snapshots"):
        settings = active_policy(workspace).settings["snapshots"]
        capture.before(workspace, step, settings, notes.person, removes_ignored=plan.removes_ignored)
