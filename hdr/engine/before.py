"""Before a call: the verdict first, then the record of it."""

from __future__ import annotations

from hdr.apply_policy import project_paths
from hdr.effects.model import CHANGING_KINDS
from hdr.engine.assess import assess
from hdr.engine.describe import Describer
from hdr.engine.steps import step_of
from hdr.events import Reply
from hdr.policy.active import active_policy, pin_unaccepted_policy
from hdr.state.home import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hdr.engine.assess import Assessment
    from hdr.engine.turn import Turn
    from hdr.events import Call
    from hdr.gate.verdict import Hit
    from hdr.state.questions import AskedCall
    from hdr.step import Step


class Ruling:
    """An assessment, as this harness and this person's approvals turn it into a reply."""

    def __init__(self, assessment: Assessment) -> None:
        self.assessment = assessment
        self.reply = Reply(command=assessment.verdict.command)
        self.notes: list[str] = []
        self.code = ""
        self.approved = False

    def mark(self, turn: Turn, call: Call, command: str) -> str:
        """The same for a repeat by a second registration, and another once a person has approved."""
        return digest(f"{_attempt(turn, call, command)} {self.reply.decision} {self.approved}")[:16]

    @property
    def questioned(self) -> list[str]:
        """The paths that the question named."""
        hits = [hit for hit in self.assessment.verdict.hits if hit.verdict == "ask"]
        return sorted({path for hit in hits for path in hit.paths})


def before(turn: Turn, call: Call) -> Reply:
    _notice_arrived_policy(turn)
    assessment = assess(call, turn.workspace, turn.session, can_rewrite=turn.event.can_rewrite)
    ruling = _rule(turn, call, assessment)
    if ruling.reply.decision != "pass" or assessment.plan.read_only:
        turn.settle(ruling.reply)
    is_first, step = True, None
    may_write = not assessment.plan.read_only and ruling.reply.decision != "deny"
    with turn.guard("journal"), turn.books(tree=may_write):
        is_first = turn.is_first(ruling.mark(turn, call, call.command))
        if is_first:
            step = _open(turn, call, ruling)
    if step and step.opaque and may_write:
        from hdr.engine import elsewhere

        with turn.guard("baseline"):
            elsewhere.begin(turn, step)
    if is_first:
        turn.notes.agent += ruling.notes
    return ruling.reply


def _attempt(turn: Turn, call: Call, command: str) -> str:
    edited = [edit.path for edit in call.edits]
    return f"before {call.id} {turn.event.call_nonce} {command} {call.paths} {edited}"


def _notice_arrived_policy(turn: Turn) -> None:
    """A policy that came by a person's pull or switch must count as first found before it is used."""
    policy = active_policy(turn.workspace)
    if (
        policy.has_unaccepted_changes
        and turn.workspace.tree
        and turn.is_news(f"compared {policy.policies[-1].digest}")
    ):
        from hdr.checks.guarded import watch

        with turn.guard("baseline"), turn.books():
            watch.look(turn.workspace, turn.session, turn.notes)


def _rule(turn: Turn, call: Call, assessment: Assessment) -> Ruling:
    ruling, verdict = Ruling(assessment), assessment.verdict
    if not verdict.hits:
        return ruling
    from hdr.gate import message

    place = project_paths(turn.workspace)
    if verdict.name == "ask":
        with turn.guard("questions"):
            _pose(turn, call, ruling)
    if verdict.stops and not ruling.approved:
        asks = verdict.name == "ask" and turn.event.can_ask
        reason = message.refusal(verdict, place, ruling.code, _way_back(turn, verdict.hits[0]))
        ruling.reply = Reply("ask", reason, command=verdict.command) if asks else Reply("deny", reason)
    if ruling.reply.decision != "deny":
        ruling.notes = message.warnings(verdict, place) + (
            [message.rewrite_note(verdict)] if verdict.command else []
        )
    return ruling


def _way_back(turn: Turn, hit: Hit) -> str:
    """An agent that is refused a file with an open finding is most likely trying to put it back."""
    if hit.effect.kind in CHANGING_KINDS and hit.rule.paths and turn.workspace.tree:
        from hdr.checks.guarded.findings import open_findings, restore_command

        with turn.guard("baseline"):
            opened = {path for finding in open_findings(turn.workspace) for path in finding.paths}
            if paths := [name for name in map(turn.workspace.relative, hit.paths) if name in opened]:
                return restore_command(turn.workspace, paths)
    return ""


def _pose(turn: Turn, call: Call, ruling: Ruling) -> None:
    from hdr.state.questions import Questions, code_for

    verdict, workspace = ruling.assessment.verdict, turn.workspace
    # A shell call's description and timeout may change between tries; what it does may not.
    content = call.command or [vars(edit) for edit in call.edits] or call.paths or call.urls or call.arguments
    question = repr((call.tool, content, call.cwd, verdict.rule_ids, ruling.questioned))
    about: AskedCall = {
        "root": workspace.root,
        "cwd": call.cwd,
        "session": turn.session.key,
        "summary": Describer(workspace).summary(call, ruling.assessment.plan),
        "rules": verdict.rule_ids,
        "paths": [
            Describer(workspace).clean(workspace.relative(path), 4096) for path in ruling.questioned[:200]
        ],
    }
    attempt = digest(turn.session.key + _attempt(turn, call, call.command))
    ruling.approved = Questions(workspace.state).ask(code_for(question), question, attempt, about)
    ruling.code = code_for(question)


def _open(turn: Turn, call: Call, ruling: Ruling) -> Step:
    workspace, session, reply = turn.workspace, turn.session, ruling.reply
    describer = Describer(workspace)
    record = describer.call_record(call, ruling.assessment)
    step = step_of(turn, call, ruling.assessment.plan, session.next_step(), reply.command)
    step.asked = ruling.questioned if reply.decision == "ask" else ()
    step.approved = ruling.questioned if ruling.approved else ()
    turn.forget(f"after {call.id} {turn.event.call_nonce}")
    marks = [ruling.mark(turn, call, call.command)]
    if reply.command:
        # A second plugin sees the command that the first one left.
        marks.append(ruling.mark(turn, call, reply.command))
        turn.is_first(marks[-1])
    if reply.decision != "deny":
        about: dict[str, Any] = {"root": workspace.root, "step": step.to_json(), "code": ruling.code}
        about |= {"asked": reply.decision == "ask", "agent": turn.event.subagent, "marks": marks}
        about |= {"rewritten": digest(reply.command)} if reply.command else {}
        turn.calls.put(call.id, about)
        if not step.read_only and workspace.tree:
            _begin(turn, step)
    reason = "" if describer.families_only else describer.clean(reply.reason or " ".join(ruling.notes), 1000)
    record |= {"reason": reason, "code": ruling.code or None, "approved": ruling.approved}
    turn.notes.record("call", step=step.number, agent=turn.event.subagent, **record, ms=turn.milliseconds)
    return step


def _begin(turn: Turn, step: Step) -> None:
    from hdr.checks.guarded import watch
    from hdr.snapshots import capture

    workspace = turn.workspace
    with turn.guard("baseline"):
        pin_unaccepted_policy(workspace)
        watch.begin(workspace, turn.session, step, turn.notes)
    with turn.guard("snapshots"):
        capture.before(
            workspace, turn.session, step, active_policy(workspace).settings["snapshots"], turn.notes
        )
