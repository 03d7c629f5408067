"""Passes an event to the function that handles its kind, and returns the reply."""

from __future__ import annotations

import os

from hdr.engine.context import EventContext
from hdr.events import Event, Reply, Result
from hdr.policy.active import active_policy
from hdr.policy.sources import PROJECT_FILE
from hdr.state.home import is_off
from hdr.util.hints import Callable, Mapping


def handle(event: Event, environ: Mapping[str, str], save_early_reply: Callable[[Reply], None]) -> Reply:
    """`save_early_reply` is given the reply as soon as it is known, in case the rest takes too long."""
    if event.kind == "other":
        return Reply()
    context = EventContext(event, environ, save_early_reply)
    if event.kind in ("session_start", "prompt"):
        # The context may have been compacted or rewound, so later output must not refer to earlier output.
        with context.catch_faults("output"):
            context.session.forget_outputs()
    if is_off(context.workspace.tree_state):
        _record_that_hdr_is_off(context)
        return context.with_notes(Reply())
    if event.kind == "session_start":  # before anything writes the journal's first line, which names it
        from hdr.engine.sandbox import find_sandbox

        with context.catch_faults("sandbox"):
            context.sandbox = find_sandbox(context)
    _carry_policy_from_other_tree(context)
    # Making the first baseline can take seconds, so judge a call first. The exception is a linked work tree
    # or a submodule, where `.git` is a file: making the baseline also decides which policy it inherits.
    has_git_file = os.path.isfile(f"{context.workspace.root}/.git")
    judge_first = event.kind == "before" and not has_git_file
    if not judge_first:
        _make_baseline_if_missing(context)
    try:
        reply = _handle_kind(context)
    finally:
        context.stop_git_processes()
    if judge_first:
        _make_baseline_if_missing(context)
    if event.kind in ("session_start", "before"):
        _mention_policy_state(context)
    if event.kind in ("before", "after") and active_policy(context.workspace).is_carried:
        _report_carried_policy(context)
    context.write_journal()
    return context.with_notes(reply)


def _handle_kind(context: EventContext) -> Reply:
    """Each handler is imported here, so that a hook loads only the one that it needs."""
    event = context.event
    if event.kind in ("before", "stop") and event.transcript and context.open_calls.has_any():
        from hdr.engine.refused_calls import end_refused_calls

        end_refused_calls(context)
    if event.kind == "before" and event.call:
        from hdr.engine.before import before_call

        return before_call(context, event.call)
    if event.kind in ("after", "batch_end"):
        from hdr.engine.after import after_call, end_batch

        reply = after_call(context, event.call, event.result or Result()) if event.call else Reply()
        end_batch(context)
        if event.ended_command:
            from hdr.engine.background import end_background_command

            end_background_command(context, event.ended_command)
        return reply
    if event.kind == "prompt":
        from hdr.engine.after import end_foreground_calls
        from hdr.engine.conversation import record_prompt

        end_foreground_calls(context)
        with context.catch_faults("journal"):
            record_prompt(context)
        return Reply()
    from hdr.engine.lifecycle import HANDLERS

    return HANDLERS[event.kind](context)


def _carry_policy_from_other_tree(context: EventContext) -> None:
    """At a session's first event in a work tree. A person who resumes it there has chosen that policy."""
    with context.catch_faults("policy"):
        roots = context.session.data.get("roots", ())
        if roots and context.workspace.root not in roots and context.event.kind != "session_start":
            from hdr.policy.carried import follow_session

            follow_session(context.workspace, context.session)


def _report_carried_policy(context: EventContext) -> None:
    workspace = context.workspace
    if context.once_per_session(f"carried {workspace.root}"):
        from hdr.checks.notify import notify
        from hdr.state.notices import Notice

        title = "The agent kept its earlier policy"
        message = "Its branch has a looser policy, or none. `hdr accept --policy` puts that one in force."
        notice = Notice("policy.carried", PROJECT_FILE, title, message)
        with context.catch_faults("policy"), context.locks():
            notify(workspace, context.session, context.notes, notice)


def _make_baseline_if_missing(context: EventContext) -> None:
    """This does not use `has_baseline`, which stays true after the baseline has been deleted."""
    workspace = context.workspace
    if workspace.tree and not (workspace.tree_state / "baseline").has("baseline.json"):
        context.refresh_checks()  # `GuardedFiles.refresh` makes it


def _record_that_hdr_is_off(context: EventContext) -> None:
    """Without this line in the journal, a report would call the session clean."""
    with context.catch_faults("journal"), context.locks(lock_tree=False):
        if context.once_per_session("off"):
            context.notes.records.append({"type": "switch", "on": False})
            context.notes.person.append("hdr is off in this project. `hdr on` turns it on.")


def _mention_policy_state(context: EventContext) -> None:
    """Say once that the policy files do not load, or wait for a person to accept them."""
    policy = active_policy(context.workspace)
    if policy.problems:
        until = "calls that write are stopped" if policy.is_unusable else "the accepted policy stays in force"
        text = f"hdr cannot load {policy.problems[0]}. Until that is fixed, {until}. See `hdr validate`."
    elif policy.waits_for_person:
        text = "hdr: a part of the policy waits for a person. `hdr accept --policy` shows and accepts it."
    else:
        return
    if context.once_per_session(f"{text}{policy.policies[-1].digest}"):
        context.notes.person.append(text)
        if policy.problems:
            context.notes.agent.append(text)
