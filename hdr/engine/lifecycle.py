"""The events of a session that are not tool calls: its start, its stops, its end and changed settings."""

import time

from hdr.checks import notify
from hdr.checks.protocol import Check
from hdr.checks.registry import checks_of
from hdr.engine import other_trees
from hdr.engine.after import end_calls, end_foreground_calls, end_unrecorded_calls
from hdr.engine.context import EventContext
from hdr.engine.conversation import short_copy
from hdr.engine.loops import forget_repeats
from hdr.engine.sandbox import find_sandbox
from hdr.events import Reply
from hdr.gate.compiled_policy import Policy, Rule
from hdr.gate.matchers import describe_matchers
from hdr.policy.active import active_policy
from hdr.policy.carried import drop_if_sessions_ended
from hdr.snapshots import capture
from hdr.snapshots.prune import prune
from hdr.state.home import digest
from hdr.state.questions import Questions
from hdr.util.text import short_list, truncate
from hdr.workspace import Workspace

# Some harnesses have no limit of their own on blocked stops in a row, so the agent could never stop.
MAX_BLOCKED_STOPS = 5
_REPEAT_SECONDS = 2.0  # an equal event within this time comes from a second registration
_MAX_BRIEFED_RULES = 12
_VERDICT_WORDS = {"deny": "refused", "ask": "needs a person's approval", "warn": "discouraged"}


def session_start(context: EventContext) -> Reply:
    workspace, is_new, briefing = context.workspace, True, ""
    if context.event.start_reason != "compact":
        end_foreground_calls(context)
    if workspace.tree:
        context.refresh_checks()
        with context.catch_faults("policy"):
            drop_if_sessions_ended(workspace, context.session)
    with context.catch_faults("journal"), context.locks():
        if workspace.tree:
            with context.catch_faults("snapshots"):
                settings = active_policy(workspace).settings["snapshots"]
                prune(workspace, settings)
                capture.save_local_data(workspace, context.session.key, settings)
        Questions(workspace.state).remove_expired()
    with context.catch_faults("journal"):
        from hdr.engine.expiry import remove_expired

        remove_expired(workspace)
    with context.catch_faults("briefing"):
        briefing = _briefing(workspace)
    with context.catch_faults("journal"), context.locks(lock_tree=False):
        # A new session already has its `start` line, from when it was first locked.
        is_resumed = "lifecycle" in context.session.data or context.session.data.get("steps")
        is_new = not _is_repeat(context, f"start {context.event.start_reason} {briefing}")
        if is_new and is_resumed:
            context.record_session_start()
    if is_new and briefing:
        context.notes.agent.insert(0, briefing)
    return Reply()


def _briefing(workspace: Workspace) -> str:
    """What the agent is told at the start, so that it need not learn the project's rules from refusals."""
    policies = active_policy(workspace).policies
    rules = {rule.id: (rule, policy) for policy in policies for rule in policy.rules if rule.origin != "pack"}
    lines = [_describe_rule(rule, policy) for rule, policy in rules.values()]
    if len(lines) > _MAX_BRIEFED_RULES:
        lines[_MAX_BRIEFED_RULES:] = [
            f"{len(lines) - _MAX_BRIEFED_RULES} more rules: `hdr explain` lists them."
        ]
    lines += [line for check in checks_of(workspace) for line in check.briefing()]
    return "\n- ".join(["hdr guards this project:", *lines]) if lines else ""


def _describe_rule(rule: Rule, policy: Policy) -> str:
    if rule.origin == "decision":
        return f"{rule.id} must stay true: {truncate(rule.reason, 200)}"
    today = time.strftime("%Y-%m-%d")
    waivers = [waiver for waiver in policy.waivers_of(rule.id) if not waiver.has_expired(today)]
    waived = [text for waiver in waivers if waiver.paths for text in waiver.paths.texts]
    exception = f", except {short_list(waived)}" if waived else ""
    verdict = _VERDICT_WORDS.get("warn" if rule.why_only_warns else rule.verdict, f"rewritten to `{rule.to}`")
    reason = truncate(" ".join(rule.reason.split()), 160)
    return f"{rule.id} ({verdict}): {truncate(describe_matchers(rule), 160)}{exception}. {reason}"


def stop(context: EventContext) -> Reply:
    workspace, session, notes = context.workspace, context.session, context.notes
    background_running = context.event.background_running

    def check_at_stop(check: Check) -> None:
        check.read_last_message(context.event.last_message, session, notes)
        check.at_stop(session, notes, background_running=background_running)

    with context.catch_faults("journal"):
        # A subagent is background work, so its calls stay open while the harness reports any such work.
        calls = [call for call in context.open_calls.all() if not (call.subagent and background_running)]
        end_calls(context, calls, background_too=not background_running)
    with context.catch_faults("baseline"):
        other_trees.at_stop(context, background_running=background_running)
    blocks: list[str] = []
    last_message = ""
    with context.catch_faults("journal"):
        last_message = short_copy(context, context.event.last_message)
    with context.catch_faults("journal"), context.locks():
        is_repeat = _is_repeat(context, f"stop {context.event.stop_was_blocked} {last_message}")
        if workspace.tree:
            end_unrecorded_calls(context)
            context.for_each_check(workspace, check_at_stop)
        if "sandbox" not in session.data:  # some harnesses show that only once a turn has begun
            with context.catch_faults("sandbox"):
                context.sandbox = find_sandbox(context)
                context.update_session(workspace)
        with context.catch_faults("notices"):
            notify.close_resolved(workspace, checks_of(workspace), session, notes)
            notify.remind_before_stop(workspace, session, notes)
        blocks = _reasons_to_block(context, is_repeat=is_repeat)
        if not blocks:
            forget_repeats(context)  # a person may well ask for the same call again
        if not is_repeat or notes.records or blocks:
            ms = context.elapsed_ms
            notes.records.append(
                {
                    "type": "stop",
                    "blocked": bool(blocks),
                    "reasons": notes.blocks,
                    "last_message": last_message or None,
                    "sandbox": context.sandbox,
                    "ms": ms,
                }
            )
    if blocks:
        reason, notes.agent = "\n".join(dict.fromkeys([*blocks, *notes.agent])), []
        return Reply("deny", reason)
    with context.catch_faults("report"):
        from hdr.report.card import card  # imported here, since only Stop needs it

        if summary := card(workspace, session):
            notes.person.append(summary)
    return Reply()


def _reasons_to_block(context: EventContext, *, is_repeat: bool) -> list[str]:
    """Count this stop, and return the checks' reasons unless too many stops in a row were blocked."""
    data, notes = context.session.data, context.notes
    count = data.get("blocks", 0)
    if not is_repeat and (count > MAX_BLOCKED_STOPS or not notes.blocks):
        count = 0  # the agent has stopped. A second registration finds no reason only because it is second
    data["blocks"] = count + 1 if notes.blocks else count
    if data["blocks"] <= MAX_BLOCKED_STOPS:
        return notes.blocks
    # The checks give each reason once, so the agent gets these with the next reply that can carry them.
    notes.agent += notes.blocks
    return []


def session_end(context: EventContext) -> Reply:
    workspace, session, notes = context.workspace, context.session, context.notes
    with context.catch_faults("journal"):
        end_calls(context, context.open_calls.all(), background_too=True)
    with context.catch_faults("baseline"):
        other_trees.at_stop(context, background_running=False)
    with context.catch_faults("journal"), context.locks():
        if not session.data.get("ended"):
            session.data["ended"] = True
            if workspace.tree:
                end_unrecorded_calls(context)
                context.for_each_check(workspace, lambda check: check.at_session_end(session, notes))
            notes.records.append({"type": "end"})
    return Reply()


def settings_changed(context: EventContext) -> Reply:
    for check in checks_of(context.workspace):
        if reason := check.refuse_settings(context.event.harness, context.event.settings_file):
            return Reply("deny", reason)
    return Reply()


def _is_repeat(context: EventContext, key: str) -> bool:
    """Whether a second registration is repeating the event. These events have no id, so timing decides."""
    data = context.session.data
    key = digest(f"{key} {data.get('steps', 0)}")[:12]
    last_key, last_time = data.get("lifecycle", ("", 0.0))
    data["lifecycle"] = (key, time.time())
    return key == last_key and time.time() - last_time < _REPEAT_SECONDS


HANDLERS = {
    "session_start": session_start,
    "stop": stop,
    "session_end": session_end,
    "config": settings_changed,
}
